//! Chooses a story's lines, and folds the repeats among them.

use super::{
    Detail, Replayed, View, faults,
    focus::{self, Folded, Group, Limits, words},
    listed,
};
use crate::{
    kernel::{
        Time,
        criteria::InvariantKind,
        trace::{Record, Trace, What},
    },
    render::tables::numbers::counted,
};

/// A story that is any longer is cut down to the events around its violations and faults.
const SHORT: usize = 20;
const LIMITS: Limits = Limits { most: 32, repeats: 3, aftermath: 4, skips_start: false };
/// Of the runs of routine events, only this many of the longest are told.
const MOST_RUNS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Event,
    Routine,
    Fault,
    Violation,
    Omission,
}

pub(super) struct Line {
    pub time: Time,
    /// The record that it tells of or follows.
    record: usize,
    pub node: Option<usize>,
    pub text: String,
    pub kind: Kind,
}

pub(super) fn lines(run: Replayed, view: &View, detail: Detail) -> Vec<Line> {
    let trace = run.trace;
    let in_view = trace.violations.iter().filter(|it| view.has_time(it.time));
    let (mut lines, violations) = match detail {
        Detail::Brief => (brief(trace, view), focus::firsts(in_view)),
        Detail::Events | Detail::Messages => {
            let is_told = |&index: &usize| match &trace.records[index].what {
                What::Event { name, .. } => !faults::is_echo(name),
                What::Sent(_) | What::Received(_) => detail == Detail::Messages,
                What::Lost(_) if detail == Detail::Messages => true,
                _ => focus::is_notable(trace, &trace.records[index]),
            };
            let told = view
                .records(trace)
                .map(|(index, _)| index)
                .filter(is_told)
                .map(|index| line(trace, &[index]));
            (told.collect(), in_view.collect())
        }
    };
    let invariants = &run.variant.model.criteria.invariants;
    for violation in violations {
        // That something never happened is known only at the end.
        let is_liveness = invariants
            .iter()
            .any(|it| it.name == violation.invariant && it.kind == InvariantKind::Liveness);
        let (time, record) = match is_liveness {
            true => (violation.until, usize::MAX),
            false => (violation.time, violation.record.unwrap_or(0)),
        };
        let text = format!("✗ {}: {}", violation.invariant, violation.summary);
        lines.push(Line { time, record, node: None, text, kind: Kind::Violation });
    }
    lines.sort_by_key(|line| (line.time, line.record));
    lines
}

fn brief(trace: &Trace, view: &View) -> Vec<Line> {
    let Folded { notable, routine } = focus::fold(trace, view);
    let firsts: Vec<usize> = notable.iter().map(|group| group[0]).collect();
    let mut kept = match view.has_window() || firsts.len() <= SHORT {
        true => firsts.clone(),
        false => focus::nearest(trace, &firsts, LIMITS),
    };
    kept.sort_unstable();
    let is_kept = |record: usize| kept.binary_search(&record).is_ok();

    let mut lines = Vec::new();
    for stretch in notable.chunk_by(|a, b| is_kept(a[0]) == is_kept(b[0])) {
        let first = stretch[0][0];
        // To say that one line is left out would take a line.
        if is_kept(first) || stretch.len() == 1 {
            lines.extend(stretch.iter().map(|group| line(trace, group)));
        } else {
            lines.push(omission(trace, stretch));
        }
    }
    let follows_kept = |run: &&Group| {
        let before = firsts.partition_point(|&first| first < run[0]);
        firsts.get(before.saturating_sub(1)).is_none_or(|&first| is_kept(first))
    };
    lines.extend(routine.iter().filter(follows_kept).take(MOST_RUNS).map(|run| line(trace, run)));
    lines
}

fn line(trace: &Trace, group: &[usize]) -> Line {
    let record = &trace.records[group[0]];
    let (node, text) = folded_sentence(trace, group);
    let kind = match record.what {
        What::FaultBegan(_) | What::FaultEnded(_) | What::Lost(_) => Kind::Fault,
        What::Event { name: "node.resumed" | "node.restarted", .. } => Kind::Fault,
        What::Event { routine: true, .. } if group.len() > 1 => Kind::Routine,
        What::Sent(_) | What::Received(_) => Kind::Routine,
        _ => Kind::Event,
    };
    Line { time: record.time, record: group[0], node, text, kind }
}

/// The [`sentence`] of a group's first record, with a count of the rest.
pub(crate) fn folded_sentence(trace: &Trace, group: &[usize]) -> (Option<usize>, String) {
    let record = &trace.records[group[0]];
    let (node, mut text) = sentence(trace, record);
    let rest: Vec<_> = group[1..].iter().map(|&index| &trace.records[index]).collect();
    if let Some(last) = rest.last() {
        let (more, length) = (rest.len(), last.time - record.time);
        let span = if length > Time::ZERO { format!(" in {length:#}") } else { String::new() };
        if last.node != record.node {
            let others: Vec<_> = rest.iter().filter_map(|it| it.node).collect();
            let verb = if more == 1 { "does" } else { "do" };
            text += &format!(" (so {verb} {}{span})", listed(trace, &others));
        } else if words(record).is_some() && rest.iter().all(|it| words(it) == words(record)) {
            text += &format!(" ({}{span})", counted(group.len() as u64, "time"));
        } else {
            text += &format!(" (and {more} more like it{span})");
        }
    }
    (node, text)
}

fn omission(trace: &Trace, groups: &[Group]) -> Line {
    let record = groups[0][0];
    let is_fault = |group: &&Group| matches!(trace.records[group[0]].what, What::FaultBegan(_));
    let faults = groups.iter().filter(is_fault).count() as u64;
    let mut text =
        format!("… {}", counted(groups.iter().map(Vec::len).sum::<usize>() as u64, "event"));
    if faults > 0 {
        text += &format!(", with {}", counted(faults, "fault"));
    }
    Line { time: trace.records[record].time, record, node: None, text, kind: Kind::Omission }
}

/// Whom a record is about, and what it says of them. A fault with no one subject has none.
pub(crate) fn sentence(trace: &Trace, record: &Record) -> (Option<usize>, String) {
    let name = |node: usize| &trace.nodes[node];
    let text = match &record.what {
        What::Event { text, .. } => text.clone(),
        What::Sent(index) => {
            let message = &trace.messages[*index];
            format!("sends {}: {}", name(message.to), message.text)
        }
        What::Received(index) => {
            let message = &trace.messages[*index];
            format!("receives from {}: {}", name(message.from), message.text)
        }
        What::Lost(index) => {
            let message = &trace.messages[*index];
            let reason = message.lost.unwrap_or("lost");
            format!("never gets “{}” from {}: {reason}", message.text, name(message.from))
        }
        What::FaultBegan(index) => {
            let firing = &trace.firings[*index];
            return (faults::subject(trace, firing), faults::beginning(trace, firing));
        }
        What::FaultEnded(index) => {
            let firing = &trace.firings[*index];
            return (faults::subject(trace, firing), faults::ending(trace, firing));
        }
        What::State { name, value } => format!("has {name} = {value}"),
        What::Value { name, value } => format!("has {name} = {value}"),
        What::Clock { wall, rate, .. } => {
            format!("has a wall clock {:#} from true time, at {rate}× speed", *wall - record.time)
        }
    };
    (record.node, text)
}
