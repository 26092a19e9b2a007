//! Chooses a story's lines, and folds the repeats among them.

use super::{Detail, View, faults, focus, listed};
use crate::{
    kernel::{
        Time,
        trace::{Record, Trace, What},
    },
    render::tables::numbers::counted,
};
use std::collections::BTreeMap;

/// A story that is any longer is cut down to the events around its violations and faults.
const MOST_EVENTS: usize = 36;
/// Routine events earn a line when a node has this many of a kind in a row.
const ROUTINE_RUN: usize = 3;
/// Of the runs of routine events, only this many of the longest are told.
const MOST_RUNS: usize = 6;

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

/// Records told in one line.
type Group = Vec<usize>;

pub(super) fn lines(trace: &Trace, view: &View, detail: Detail) -> Vec<Line> {
    let chosen = view.chosen(trace);
    let records = (0..trace.records.len()).filter(|&index| {
        let record = &trace.records[index];
        view.has_time(record.time) && record.node.is_none_or(|node| chosen[node])
    });
    let records: Vec<usize> = records.collect();
    let (mut lines, violations) = match detail {
        Detail::Brief => (brief(trace, &records, view), focus::first_violations(trace)),
        Detail::Events | Detail::Messages => {
            let is_told = |&index: &usize| match &trace.records[index].what {
                What::Event { name, .. } => !faults::is_echo(name),
                What::Sent(_) | What::Received(_) => detail == Detail::Messages,
                What::Lost(_) if detail == Detail::Messages => true,
                _ => focus::is_notable(trace, &trace.records[index]),
            };
            let told = records.into_iter().filter(is_told).map(|index| line(trace, &[index]));
            (told.collect(), trace.violations.iter().collect())
        }
    };
    lines.extend(violations.into_iter().filter(|it| view.has_time(it.time)).map(|it| Line {
        time: it.time,
        record: it.record.unwrap_or(0),
        node: None,
        text: format!("✗ {}: {}", it.invariant, it.summary),
        kind: Kind::Violation,
    }));
    lines.sort_by_key(|line| (line.time, line.record));
    lines
}

fn brief(trace: &Trace, records: &[usize], view: &View) -> Vec<Line> {
    let culprits: Vec<usize> =
        focus::first_violations(trace).iter().filter_map(|it| it.record).collect();
    let (notable, runs) = group(trace, records, &culprits);
    let firsts: Vec<usize> = notable.iter().map(|group| group[0]).collect();
    let most = if view.has_window() { usize::MAX } else { MOST_EVENTS };
    let kept = focus::nearest(trace, &firsts, most);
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
    let follows_kept = |run: &Group| {
        let before = firsts.partition_point(|&first| first < run[0]);
        firsts.get(before.saturating_sub(1)).is_none_or(|&first| is_kept(first))
    };
    let mut runs: Vec<_> = runs.into_iter().filter(follows_kept).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    lines.extend(runs.iter().take(MOST_RUNS).map(|run| line(trace, run)));
    lines
}

/// The notable records with their repeats, and the runs of routine events between them.
fn group(trace: &Trace, records: &[usize], culprits: &[usize]) -> (Vec<Group>, Vec<Group>) {
    let (mut notable, mut runs) = (Vec::<Group>::new(), Vec::new());
    // For each node: its latest group of events, and the routine ones since, by name.
    let mut latest = vec![None::<usize>; trace.nodes.len()];
    let mut routine = vec![BTreeMap::<&str, Group>::new(); trace.nodes.len()];
    let mut losses = BTreeMap::<(usize, &str), usize>::new();
    let mut end_run = |by_name: &mut BTreeMap<&str, Group>| {
        let longest = std::mem::take(by_name).into_values().max_by_key(Vec::len);
        runs.extend(longest.filter(|run| run.len() >= ROUTINE_RUN));
    };
    for &index in records {
        let record = &trace.records[index];
        let is_culprit = culprits.contains(&index);
        let is_notable = focus::is_notable(trace, record);
        match (&record.what, record.node) {
            (What::Event { name, .. }, _) if faults::is_echo(name) => {}
            (What::Event { name, .. }, Some(node)) if !is_notable && !is_culprit => {
                routine[node].entry(name).or_default().push(index);
            }
            (What::Event { .. }, Some(node)) => {
                end_run(&mut routine[node]);
                let says_the_same = |group: &usize| {
                    let first = &trace.records[notable[*group][0]];
                    !is_culprit && words(first) == words(record)
                };
                // A node may repeat itself, or echo the line before.
                let repeated = latest[node].filter(says_the_same).filter(|&group| {
                    notable[group].iter().all(|&it| trace.records[it].node == record.node)
                });
                let echoed = notable.len().checked_sub(1).filter(says_the_same).filter(|&group| {
                    let nodes = || notable[group].iter().map(|&it| trace.records[it].node);
                    nodes().all(|it| it != record.node) && nodes().nth(1) != nodes().next()
                });
                let group = repeated.or(echoed).unwrap_or_else(|| {
                    notable.push(Vec::new());
                    notable.len() - 1
                });
                notable[group].push(index);
                latest[node] = Some(group);
            }
            (What::Lost(message), Some(node)) if is_notable => {
                let reason = trace.messages[*message].lost.unwrap_or_default();
                let group = *losses.entry((node, reason)).or_insert_with(|| {
                    notable.push(Vec::new());
                    notable.len() - 1
                });
                notable[group].push(index);
            }
            (What::FaultBegan(_) | What::FaultEnded(_), _) => {
                // What happens on the two sides of a fault is no repeat.
                routine.iter_mut().for_each(&mut end_run);
                latest.fill(None);
                losses.clear();
                notable.extend(is_notable.then(|| vec![index]));
            }
            _ => {}
        }
    }
    routine.iter_mut().for_each(end_run);
    (notable, runs)
}

fn words(record: &Record) -> Option<&str> {
    match &record.what {
        What::Event { text, .. } => Some(text),
        _ => None,
    }
}

fn line(trace: &Trace, group: &[usize]) -> Line {
    let record = &trace.records[group[0]];
    let (node, mut text) = sentence(trace, record);
    let kind = match record.what {
        What::FaultBegan(_) | What::FaultEnded(_) | What::Lost(_) => Kind::Fault,
        What::Event { name: "node.resumed" | "node.restarted", .. } => Kind::Fault,
        What::Event { routine: true, .. } if group.len() > 1 => Kind::Routine,
        What::Sent(_) | What::Received(_) => Kind::Routine,
        _ => Kind::Event,
    };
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
    Line { time: record.time, record: group[0], node, text, kind }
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
            format!("never gets {}'s {} ({reason})", name(message.from), message.text)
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
