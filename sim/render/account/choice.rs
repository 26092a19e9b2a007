//! Chooses the steps that join what is pinned into a story.
//!
//! It knows no protocol. A step earns its place by being rare or brought about by a fault, by
//! naming the subject or a culprit, by leading straight to something pinned, and by lying near it.

use super::{
    Account, Role, Step, Topics,
    brief::{Brief, is_routine, name_of},
    groups::{self, Group},
    past::{direct_causes, past},
};
use crate::{
    kernel::{
        Event, Restarted, Resumed,
        trace::{Record, STATE_LOST, Trace, What, concerns},
    },
    render::{replayed::Replayed, story::faults},
    scenario::View,
};
use std::collections::{BTreeMap, BTreeSet};

/// A step that is worth less than this is left out, even if there is room for it.
const WORTH_TELLING: f64 = 4.5;
/// Routine events are a run when there are this many.
const RUN: usize = 5;
/// The most steps that a subject with a short life has.
const SHORT_LIFE: usize = 24;
/// Only this many of the best are weighed against one another.
const SHORTLIST: usize = 400;

struct Chooser<'a> {
    brief: &'a Brief,
    trace: &'a Trace,
    /// The culprits, and the victims of the faults, with their names in events' fields.
    actors: BTreeMap<usize, &'a str>,
    topics: Topics,
    direct: BTreeSet<usize>,
    unusual: &'a BTreeSet<&'static str>,
}

impl Brief {
    /// The account, with `most` steps unless more are pinned.
    pub fn fill(self, run: Replayed, view: &View, most: usize) -> Account {
        let (trace, range) = (run.trace, self.range(run.trace));
        let victims = self.firings.iter().map(|&it| faults::victims(trace, &trace.firings[it]));
        let victims = victims.filter(|nodes| nodes.len() < trace.nodes.len()).flatten();
        let actors = victims.chain(self.culprits.iter().copied());
        let decisive = self.pinned.iter().filter(|(_, role)| **role >= Role::Counterpart);
        let chooser = Chooser {
            brief: &self,
            trace,
            actors: actors.map(|node| (node, run.variant.model.nodes[node].as_str())).collect(),
            topics: Topics::new(trace, &self.subject, range.clone()),
            unusual: run.unusual,
            direct: decisive.flat_map(|(&record, _)| direct_causes(trace, record)).collect(),
        };

        let roots = self.pinned.iter().filter(|it| *it.1 != Role::Sequel).map(|it| *it.0);
        let last = roots.clone().max();
        let past = (self.is_cut_to_past && self.stretch.is_none())
            .then(|| past(trace, range.clone(), roots.chain(self.favoured.iter().copied())));
        let (chosen, start) = (run.chosen(view), range.start);
        let hidden = run.hidden(view);
        let is_candidate = |&index: &usize| {
            let record = &trace.records[index];
            let is_hidden = hidden.contains(&index)
                || matches!(record.what, What::Lost(it) if hidden.contains(&trace.messages[it].record));
            record.node.is_none_or(|node| chosen[node])
                && match self.pinned.get(&index) {
                    Some(role) => *role == Role::Witness || !is_hidden,
                    None => {
                        !is_hidden
                            && record.time <= self.until.max(view.to.unwrap_or_default())
                            && (past.as_ref().is_none_or(|past| past[index - start])
                                || Some(index) < last
                                    && (record.node.is_some_and(|it| self.culprits.contains(&it))
                                        || chooser.topics.of(index) == Some(true)))
                            && chooser.can_tell(index)
                    }
                }
        };
        let candidates: Vec<_> = range.filter(is_candidate).collect();
        let leads = |index| self.is_full || self.pinned.contains_key(&index);
        let is_apart = |index| {
            chooser.direct.contains(&index)
                && matches!(
                    trace.records[index].what,
                    What::Event { routine: true, is_remark: true, .. }
                        | What::Event { routine: false, .. }
                )
        };
        let groups = groups::fold(trace, &candidates, |index| leads(index) || is_apart(index));
        let steps = chooser.choose(groups, most);
        let Self { violations, mends, firings, subject, .. } = self;
        Account { violations, mends, steps, firings: firings.into_iter().collect(), subject }
    }
}

impl Chooser<'_> {
    fn can_tell(&self, index: usize) -> bool {
        let (brief, record) = (self.brief, &self.trace.records[index]);
        let tells_any_fault = brief.stretch.is_some();
        match record.what {
            What::Event { name, .. } if faults::is_echo(name) => false,
            What::Event { name: Resumed::NAME | Restarted::NAME | STATE_LOST, .. } => {
                tells_any_fault || brief.favoured.contains(&index)
            }
            What::Event { .. } => concerns(&brief.subject, record) != Some(false),
            What::Lost(message) => {
                brief.is_full
                    || !self.trace.messages[message].routine && self.topics.of(index) != Some(false)
            }
            What::Received(message) => !brief.is_full && self.trace.is_repeat(message),
            What::Sent(_) => brief.is_full,
            What::FaultBegan(_) => tells_any_fault,
            What::FaultEnded(firing) => {
                !faults::stops_process(&self.trace.firings[firing])
                    && (tells_any_fault || brief.favoured.contains(&index))
            }
            _ => false,
        }
    }

    /// What makes groups alike.
    fn kind(&self, group: &Group) -> &'static str {
        name_of(&self.trace.records[group[0]]).unwrap_or_default()
    }

    fn names_an_actor(&self, record: &Record) -> bool {
        let is_actor = |node| self.actors.contains_key(&node);
        record.node.is_some_and(is_actor)
            || match &record.what {
                What::Event { fields, .. } => {
                    let mut values = fields.as_object().into_iter().flat_map(|it| it.values());
                    values.any(|value| self.actors.values().any(|name| value == name))
                }
                What::Lost(message) => is_actor(self.trace.messages[*message].from),
                _ => false,
            }
    }

    fn is_on_subject(&self, group: &Group) -> bool {
        concerns(&self.brief.subject, &self.trace.records[group[0]]) == Some(true)
    }

    /// Whether only the faults bring its kind about, and seldom. What they make a node try again
    /// and again is no turning point.
    fn is_turning_point(&self, group: &Group, alike: usize) -> bool {
        self.unusual.contains(self.kind(group)) && alike < RUN
    }

    /// `alike` is how many groups are of its kind, itself among them.
    fn worth(&self, group: &Group, alike: usize) -> f64 {
        let (head, record) = (group[0], &self.trace.records[group[0]]);
        let rarity = [2.5, 2.0, 1.0, 1.0].get(alike - 1).copied().unwrap_or(0.0);
        let on_subject = 1.5 * f64::from(self.is_on_subject(group));
        let own = match record.what {
            What::Event { routine: false, is_remark, .. } => {
                4.0 + f64::from(is_remark) + rarity + on_subject
            }
            What::Event { is_remark, .. } if group.len() >= RUN => {
                // Retries show that a node is stuck. They seldom explain what it goes on to do.
                f64::from(is_remark)
                    + on_subject
                    + if self.brief.is_cut_to_past { 0.0 } else { 2.5 }
            }
            What::Event { is_remark, .. } => 2.0 * f64::from(is_remark),
            // That a dead node hears nothing goes without saying.
            What::Lost(message)
                if self.trace.messages[message].lost == Some("receiver is down") =>
            {
                0.0
            }
            What::Lost(_) => 2.0 + 5.0 * f64::from(self.topics.of(head) == Some(true)),
            What::Received(_) => 1.0 + 6.0 * f64::from(self.topics.of(head) == Some(true)),
            _ => 4.0,
        };
        let is_in =
            |set: &BTreeSet<usize>| f64::from(group.iter().take(RUN).any(|it| set.contains(it)));
        own + 1.5 * f64::from(self.names_an_actor(record))
            + 1.5 * f64::from(self.is_turning_point(group, alike) && !is_routine(record))
            + 2.5 * is_in(&self.direct)
            + 3.0 * is_in(&self.brief.favoured)
            - 4.0 * f64::from(self.topics.of(head) == Some(false))
    }

    /// For each group, what it loses by lying far from anything pinned, or before it all.
    fn remoteness(&self, groups: &[Group], alike: &BTreeMap<&str, usize>) -> Vec<f64> {
        let is_anchor = |group: &Group| {
            self.brief.pinned.contains_key(&group[0]) || self.brief.favoured.contains(&group[0])
        };
        // Routine events come in their thousands, and must not push the rest apart.
        let places: Vec<usize> = groups
            .iter()
            .scan(0, |place, group| {
                *place += usize::from(!is_routine(&self.trace.records[group[0]]));
                Some(*place)
            })
            .collect();
        let anchors: Vec<_> = (0..groups.len()).filter(|&at| is_anchor(&groups[at])).collect();
        let loss = |at: usize| {
            let next = anchors.partition_point(|&anchor| anchor < at);
            let near = &anchors[next.saturating_sub(1)..anchors.len().min(next + 1)];
            let distance = near.iter().map(|&anchor| places[anchor].abs_diff(places[at])).min();
            let is_early = next == 0 && !anchors.is_empty();
            let loss = 0.8 * libm::log2(1.0 + distance.unwrap_or(places[at]) as f64);
            let is_turning = self.is_turning_point(&groups[at], alike[self.kind(&groups[at])]);
            2.0 * f64::from(is_early) + if is_turning { loss.min(2.5) } else { loss }
        };
        (0..groups.len()).map(loss).collect()
    }

    fn choose(&self, mut groups: Vec<Group>, most: usize) -> Vec<Step> {
        let (brief, records) = (self.brief, &self.trace.records);
        groups.sort_unstable();
        let role = |group: &Group| brief.pinned.get(&group[0]).copied();
        if brief.stretch.is_some() && !brief.is_full {
            groups
                .retain(|it| role(it).is_some() || !is_routine(&records[it[0]]) || it.len() >= RUN);
        }
        let mut alike = BTreeMap::<_, usize>::new();
        groups.iter().for_each(|group| *alike.entry(self.kind(group)).or_default() += 1);
        let remoteness = self.remoteness(&groups, &alike);
        let (mut chosen, rest): (Vec<_>, Vec<_>) = (0..groups.len()).partition(|&at| {
            role(&groups[at]).is_some() || groups.len() <= most && brief.stretch.is_some()
        });
        // A subject with a short life, such as one order, is told from start to finish.
        let is_own = |group: &Group| self.is_on_subject(group) && !is_routine(&records[group[0]]);
        let is_short = groups.iter().filter(|it| is_own(it)).count() <= SHORT_LIFE;
        let worth = |at: usize| {
            let loss =
                if is_short && is_own(&groups[at]) { remoteness[at] / 4.0 } else { remoteness[at] };
            self.worth(&groups[at], alike[self.kind(&groups[at])]) - loss
        };
        let mut rest: Vec<_> = rest.into_iter().map(|at| (worth(at), at)).collect();
        rest.sort_by(|one, other| other.0.total_cmp(&one.0));
        rest.truncate(SHORTLIST);

        // With nothing to explain, a run is shown for what it is, however ordinary.
        let is_open =
            brief.stretch.is_some() || brief.violations.is_empty() && brief.mends.is_empty();
        let least = if is_open { -2.0 } else { WORTH_TELLING };
        while chosen.len() < most {
            // What has been seen already teaches less the next time.
            let staleness = |group: &Group| -> f64 {
                let is_run = |group: &Group| group.len() >= RUN && is_routine(&records[group[0]]);
                let words = |group: &Group| groups::words(&records[group[0]]);
                let is_echo = |told: &Group| group.len() > 1 && words(told) == words(group);
                let cost = |told: &Group| match self.kind(told) == self.kind(group) {
                    true if is_run(told) && is_run(group) => 5.0,
                    true if is_echo(told) && words(group).is_some() => 4.0,
                    true if is_short && is_own(group) => 0.2,
                    true if records[told[0]].node == records[group[0]].node => 2.0,
                    true => 0.7,
                    false => 2.5 * f64::from(is_run(told) && is_run(group) && role(told).is_none()),
                };
                chosen.iter().map(|&told| cost(&groups[told])).sum::<f64>()
                    * if is_open { 0.4 } else { 1.0 }
            };
            let now = rest
                .iter()
                .enumerate()
                .map(|(place, &(worth, at))| (worth - staleness(&groups[at]), place));
            let best = now.min_by(|one, other| other.0.total_cmp(&one.0));
            let Some((_, place)) =
                best.filter(|(worth, _)| *worth >= least || brief.stretch.is_some())
            else {
                break;
            };
            chosen.push(rest.remove(place).1);
        }
        chosen.sort_unstable();
        let step = |at: usize| Step {
            role: role(&groups[at]).unwrap_or(Role::Context),
            records: groups[at].clone(),
        };
        chosen.into_iter().map(step).collect()
    }
}
