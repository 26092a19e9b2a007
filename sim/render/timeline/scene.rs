//! What a timeline shows of an account: its lanes, marks, arrows and bars.

use super::arrows;
use crate::{
    kernel::{
        Bar, Time,
        plan::{Effect, Target},
        trace::{Interval, Trace, Violation, What},
    },
    render::{
        account::{Account, Role, Topics},
        replayed::Replayed,
        story::{faults, folded_sentence},
    },
    scenario::View,
};
use serde_json::Value;
use std::{collections::BTreeSet, ops::RangeInclusive};

/// Unless the user names them, no more nodes than this get a lane.
pub(crate) const MOST_LANES: usize = 10;
/// Nodes that only pass messages on get a lane while there are fewer than this.
const FEW_LANES: usize = 7;
const SMALL_GROUP: RangeInclusive<usize> = 4..=5;
const FEW_KEYS: usize = 3;
const MOST_ARROWS: usize = 26;
/// How many messages of the kinds that `show` names are drawn.
const MOST_SHOWN: usize = 60;
/// How many nodes that do the same are each marked.
const MOST_ECHOES: usize = 5;

/// One node's part in a step.
pub(crate) struct Mark {
    /// Its place in the account.
    pub step: usize,
    pub record: usize,
    pub node: usize,
    pub text: String,
    pub role: Role,
    /// False if it repeats what another node has done.
    pub is_first: bool,
}

/// A partition that is drawn between the lanes of its two sides.
#[derive(Clone, Copy)]
pub(crate) struct Wall {
    pub firing: usize,
    /// How many lanes are above it.
    pub above: usize,
}

pub(crate) struct Scene<'a> {
    pub run: Replayed<'a>,
    pub account: &'a Account,
    /// Nodes, from the top.
    pub lanes: Vec<usize>,
    pub marks: Vec<Mark>,
    /// A lecturer's words, each with its record.
    pub notes: Vec<(usize, String)>,
    pub messages: Vec<usize>,
    pub wall: Option<Wall>,
    /// The times that need room on the axis, in order. Never empty.
    pub moments: Vec<Time>,
    /// The end of the run, or of the window.
    pub limit: Time,
}

impl<'a> Scene<'a> {
    pub fn new(run: Replayed<'a>, account: &'a Account, view: &View, most_lanes: usize) -> Self {
        let trace = run.trace;
        let (lanes, marks, notes, messages, moments) = Default::default();
        let limit = view.to.unwrap_or(run.outcome.end);
        let mut scene =
            Self { run, account, lanes, marks, notes, messages, wall: None, moments, limit };
        let shown = scene.shown_messages(view);
        scene.lanes = scene.choose_lanes(view, &shown, most_lanes);
        scene.wall = scene.part_lanes();
        scene.marks = (0..account.steps.len()).flat_map(|step| scene.marks_of(step)).collect();
        for (selector, text) in &view.notes {
            let selected = run.selected(selector);
            let mut steps = account.steps.iter().map(|step| step.records[0]);
            let record = steps
                .find(|&step| selected.iter().any(|&it| it == step || is_echo_of(trace, it, step)));
            scene.notes.extend(record.map(|record| (record, run.variant.caption(text))));
        }

        let has_lane = |node: usize| scene.lanes.contains(&node);
        let mut messages = arrows::choose(trace, &scene.ranked(), has_lane, MOST_ARROWS);
        let is_drawable =
            |&it: &usize| has_lane(trace.messages[it].from) && has_lane(trace.messages[it].to);
        messages.extend(shown.into_iter().filter(is_drawable));
        let hidden = run.hidden(view);
        messages.retain(|&it| {
            view.has_time(trace.messages[it].sent) && !hidden.contains(&trace.messages[it].record)
        });
        scene.messages = BTreeSet::from_iter(messages).into_iter().collect();
        scene.moments = scene.find_moments(view);
        scene
    }

    pub fn trace(&self) -> &'a Trace {
        self.run.trace
    }

    pub fn violations(&self) -> impl Iterator<Item = &'a Violation> + use<'a> {
        let trace = self.trace();
        self.account.violations.iter().map(|&index| &trace.violations[index])
    }

    /// The steps that arrows may lead to, the most important first.
    fn ranked(&self) -> Vec<(usize, bool)> {
        let mut steps: Vec<_> = self.account.steps.iter().collect();
        steps.sort_by_key(|step| std::cmp::Reverse(step.role));
        let ranked = steps.into_iter().flat_map(|step| {
            let what = &self.trace().records[step.records[0]].what;
            let is_remark = matches!(what, What::Event { is_remark: true, .. });
            let is_run =
                step.records.len() > 1 && matches!(what, What::Event { routine: true, .. });
            let is_told = !is_run || step.role > Role::Context;
            is_told.then_some((step.records[0], is_remark || step.role == Role::Cause))
        });
        ranked.collect()
    }

    fn shown_messages(&self, view: &View) -> Vec<usize> {
        let (start, end) =
            self.account.span(self.run).unwrap_or((Time::ZERO, self.run.outcome.end));
        let span = view.from.unwrap_or(start)..=view.to.unwrap_or(end);
        let records = view.show.iter().flat_map(|selector| self.run.selected(selector));
        let sent = records.map(|index| &self.trace().records[index]).filter_map(|record| {
            match record.what {
                What::Sent(message) if span.contains(&record.time) => Some(message),
                _ => None,
            }
        });
        sent.take(MOST_SHOWN).collect()
    }

    fn choose_lanes(&self, view: &View, shown: &[usize], most: usize) -> Vec<usize> {
        let (trace, chosen) = (self.trace(), self.run.chosen(view));
        let ends = |message: usize| [trace.messages[message].from, trace.messages[message].to];
        let mut steps: Vec<_> = self.account.steps.iter().collect();
        steps.sort_by_key(|step| std::cmp::Reverse(step.role));
        let actors = steps.iter().flat_map(|step| match trace.records[step.records[0]].what {
            What::Lost(message) | What::Sent(message) => ends(message).to_vec(),
            _ => self.owners(step.records[0]).into_iter().take(3).collect(),
        });
        let culprits = self.violations().flat_map(|it| it.nodes.iter().copied().take(3));
        let echoes = steps.iter().flat_map(|step| step.records.iter().take(MOST_ECHOES));
        let echoes = echoes.filter_map(|&record| trace.records[record].node);
        let first =
            actors.chain(culprits).chain(shown.iter().flat_map(|&it| ends(it))).chain(echoes);
        let decisive =
            steps.iter().filter(|step| step.role >= Role::Counterpart).flat_map(|step| {
                arrows::choose(trace, &[(step.records[0], false)], |_| true, MOST_ARROWS)
            });
        let cut = self.partition().into_iter().flat_map(|firing| {
            let fault = &trace.firings[firing].fault;
            [&fault.nodes, &fault.peers]
                .into_iter()
                .map(|side| faults::covered(trace, side))
                .flat_map(|side| if side.len() <= 3 { side } else { side[..1].to_vec() })
        });
        let others = decisive.filter(|&it| !trace.messages[it].routine).flat_map(ends).chain(cut);
        let named = (0..chosen.len()).filter(|_| !view.nodes.is_empty() || steps.is_empty());

        let mut lanes = Vec::new();
        let most_named = if view.nodes.is_empty() || most < MOST_LANES { most } else { usize::MAX };
        let wanted =
            first.map(|it| (it, most_named)).chain(others.map(|it| (it, most.min(FEW_LANES))));
        for (node, most) in wanted.chain(named.map(|it| (it, most_named))) {
            if chosen[node] && lanes.len() < most && !lanes.contains(&node) {
                lanes.push(node);
            }
        }
        // Where most of a small group is drawn, a reader counts its majority, and needs the rest.
        let kin = |node: usize| self.run.variant.model.nodes[node].rsplit_once('-').map(|it| it.0);
        for node in
            lanes.clone().into_iter().filter(|&it| view.nodes.is_empty() && kin(it).is_some())
        {
            let group: Vec<_> =
                (0..chosen.len()).filter(|&other| kin(other) == kin(node)).collect();
            let rest: Vec<_> = group.iter().copied().filter(|it| !lanes.contains(it)).collect();
            if SMALL_GROUP.contains(&group.len())
                && 2 * rest.len() < group.len()
                && lanes.len() + rest.len() < most
            {
                lanes.extend(rest);
            }
        }
        lanes.sort_unstable();
        lanes
    }

    /// The nodes on whose lanes a record can be marked.
    fn owners(&self, record: usize) -> Vec<usize> {
        let trace = self.trace();
        let (What::FaultBegan(firing) | What::FaultEnded(firing)) = trace.records[record].what
        else {
            return Vec::from_iter(trace.records[record].node);
        };
        let fault = &trace.firings[firing].fault;
        let [nodes, peers] = [&fault.nodes, &fault.peers].map(|side| faults::covered(trace, side));
        match fault.effect.is_network() {
            false => nodes,
            // It hits every link, and belongs to the first on which it matters.
            true if nodes.len().min(peers.len()) == trace.nodes.len() => {
                let later = self.account.steps.iter().filter(|step| step.records[0] > record);
                later.filter_map(|step| trace.records[step.records[0]].node).take(1).collect()
            }
            true if peers.len() < nodes.len() => peers,
            true => nodes,
        }
    }

    fn partition(&self) -> Option<usize> {
        let is_cut =
            |&it: &usize| matches!(self.trace().firings[it].fault.effect, Effect::Partition { .. });
        self.account.firings.iter().copied().find(is_cut)
    }

    /// Orders the lanes so that the sides of the first partition lie together, and the nodes that
    /// reach both come last.
    fn part_lanes(&mut self) -> Option<Wall> {
        let firing = self.partition()?;
        let fault = &self.trace().firings[firing].fault;
        let side = |node: usize| match (fault.nodes.covers(node), fault.peers.covers(node)) {
            (true, false) => Some(true),
            (false, true) => Some(false),
            (true, true) => Some(fault.peers == Target::All),
            (false, false) => None,
        };
        let top = self.lanes.iter().find_map(|&node| side(node))?;
        self.lanes.iter().find(|&&node| side(node) == Some(!top))?;
        self.lanes.sort_by_key(|&node| (side(node) != Some(top), side(node).is_none()));
        Some(Wall { firing, above: self.lanes.partition_point(|&node| side(node) == Some(top)) })
    }

    fn marks_of(&self, step: usize) -> Vec<Mark> {
        let (trace, records) = (self.trace(), &self.account.steps[step].records);
        let role = self.account.steps[step].role;
        let parts: Vec<(usize, usize, String)> = match trace.records[records[0]].what {
            What::Sent(_) if role == Role::Context => Vec::new(),
            What::FaultBegan(firing) => {
                let is_shared = !trace.firings[firing].fault.effect.is_network();
                let owners =
                    self.owners(records[0]).into_iter().filter(|it| self.lanes.contains(it));
                let caption = |node| faults::lane_caption(trace, &trace.firings[firing], node);
                let owners = owners.take(if is_shared { usize::MAX } else { 1 });
                owners.map(|node| (records[0], node, caption(node))).collect()
            }
            What::FaultEnded(_) => {
                let owner = self.owners(records[0]).into_iter().find(|it| self.lanes.contains(it));
                Vec::from_iter(
                    owner.map(|node| (records[0], node, folded_sentence(trace, records).1)),
                )
            }
            _ => {
                let runs =
                    records.chunk_by(|&a, &b| trace.records[a].node == trace.records[b].node);
                let runs = runs.filter_map(|run| Some((run, trace.records[run[0]].node?)));
                let runs = runs.filter(|(_, node)| self.lanes.contains(node));
                runs.map(|(run, node)| (run[0], node, folded_sentence(trace, run).1)).collect()
            }
        };
        let mark =
            |(at, (record, node, text))| Mark { step, record, node, text, role, is_first: at == 0 };
        parts.into_iter().enumerate().map(mark).collect()
    }

    fn find_moments(&self, view: &View) -> Vec<Time> {
        let (trace, end) = (self.trace(), self.run.outcome.end);
        let mut moments: Vec<_> =
            self.marks.iter().map(|it| trace.records[it.record].time).collect();
        moments.extend(self.violations().flat_map(|it| [it.time, it.until]));
        for message in self.messages.iter().map(|&it| &trace.messages[it]) {
            moments.extend([message.sent, message.ended.unwrap_or(end)]);
        }
        // A run of repeats needs its length, and an operation that is a witness needs its start.
        let steps = self.account.steps.iter();
        let last = moments.iter().copied().max().unwrap_or_default();
        moments.extend(steps.map(|step| {
            let time = trace.records[step.records[step.records.len() - 1]].time;
            if step.role == Role::Remedy { time } else { time.min(last) }
        }));
        moments.extend(trace.intervals.iter().filter(|it| self.is_witness(it)).map(|it| it.start));
        moments.retain(|&time| view.has_time(time));
        moments.extend(view.to.map(|to| to.min(end)).filter(|&to| view.has_time(to)));
        if BTreeSet::from_iter(&moments).len() < 3 {
            moments.extend([Time::ZERO, end].into_iter().filter(|&time| view.has_time(time)));
        }
        // The window may lie after the end of the run.
        moments.extend(view.from);
        moments.extend(moments.is_empty().then_some(Time::ZERO));
        moments.sort_unstable();
        moments.dedup();
        moments
    }

    /// Whether it is the start of the partition that is drawn as a wall.
    pub fn is_on_wall(&self, mark: &Mark) -> bool {
        matches!(self.trace().records[mark.record].what,
            What::FaultBegan(it) if self.wall.is_some_and(|wall| wall.firing == it))
    }

    /// Whether it is an operation whose answer the violation names.
    pub fn is_witness(&self, bar: &Interval) -> bool {
        bar.result.is_some()
            && self.marks.iter().any(|mark| {
                (mark.role, mark.node) == (Role::Witness, bar.node)
                    && bar.end == Some(self.trace().records[mark.record].time)
            })
    }

    /// The bars of its lanes between two times.
    pub fn all_bars(&self, start: Time, end: Time) -> impl Iterator<Item = &'a Interval> + Clone {
        self.trace().intervals.iter().filter(move |bar| {
            self.lanes.contains(&bar.node)
                && bar.start <= end
                && bar.end.is_none_or(|it| it > start && it > bar.start)
        })
    }

    /// Those of them that do not belong to another subject, each with whether a step
    /// falls on it.
    pub fn bars(&self, start: Time, end: Time) -> Vec<(&'a Interval, bool)> {
        let trace = self.trace();
        let at = |time: Time| trace.records.partition_point(|it| it.time < time);
        let topics = Topics::new(trace, &self.account.subject, 0..at(end + Time::micros(1)));
        let topic = |bar: &Interval, time: Time| {
            let then = at(time)..at(time + Time::micros(1));
            then.filter(|&it| trace.records[it].node == Some(bar.node))
                .filter_map(|it| topics.of(it))
                .max()
        };
        let is_on_subject = |bar: &&Interval| {
            // Only a numbered key is one subject's. Any other, such as a role, lasts through many.
            let names_it =
                |(_, value): &(&str, Value)| value.as_str().is_some_and(|it| it == bar.key);
            topic(bar, bar.start) != Some(false)
                || !bar.key.contains(|char: char| char.is_ascii_digit())
                || self.account.subject.iter().any(names_it)
        };
        let is_key = |bar: &Interval| {
            let holder = if let Bar::Grant(holder) = bar.bar { holder.index() } else { bar.node };
            let mut marks = self
                .marks
                .iter()
                .filter(|it| it.role > Role::Context && [bar.node, holder].contains(&it.node));
            marks.any(|mark| {
                let time = trace.records[mark.record].time;
                bar.start <= time && bar.end.is_none_or(|end| time <= end)
            })
        };
        let bars = self.all_bars(start, end).filter(is_on_subject);
        // Of the many keys that one server grants, only those that a step is about are followed.
        let is_marked = |bar: &Interval| {
            let mut marks = self.marks.iter().filter(|mark| mark.node == bar.node);
            marks
                .any(|it| [Some(bar.start), bar.end].contains(&Some(trace.records[it.record].time)))
        };
        let grants = bars.clone().filter(|bar| matches!(bar.bar, Bar::Grant(_)));
        let keys: BTreeSet<_> = grants.clone().map(|bar| &bar.key).collect();
        let marked: BTreeSet<_> = grants.filter(|bar| is_marked(bar)).map(|bar| &bar.key).collect();
        let bars = bars.filter(|bar| {
            keys.len() <= FEW_KEYS
                || marked.is_empty()
                || !keys.contains(&bar.key)
                || marked.contains(&bar.key)
        });
        bars.map(|bar| (bar, is_key(bar))).collect()
    }
}

/// Whether the record at `event` is the kernel's word on the fault at `fault`.
fn is_echo_of(trace: &Trace, event: usize, fault: usize) -> bool {
    let record = &trace.records[event];
    record.cause == Some(fault)
        && matches!(record.what, What::Event { name, .. } if faults::is_echo(name))
}
