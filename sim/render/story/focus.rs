//! Which moments of a run matter, and which events tell of them.

use super::{View, faults};
use crate::kernel::{
    Bar, Time,
    plan::Effect,
    trace::{Record, Trace, Violation, What},
};
use std::collections::BTreeMap;

/// Routine events are a run when a node has this many of a kind in a row.
pub(crate) const ROUTINE_RUN: usize = 5;
/// How many of a run's faults a story or a picture follows.
const FAULTS_FOLLOWED: usize = 3;

/// The first violation of each invariant, in order of time.
pub(crate) fn first_violations(trace: &Trace) -> Vec<&Violation> {
    firsts(&trace.violations)
}

/// The first of each invariant among `violations`.
pub(crate) fn firsts<'a>(
    violations: impl IntoIterator<Item = &'a Violation>,
) -> Vec<&'a Violation> {
    let mut firsts: Vec<&Violation> = Vec::new();
    for violation in violations {
        if firsts.iter().all(|first| first.invariant != violation.invariant) {
            firsts.push(violation);
        }
    }
    firsts
}

/// The firings most likely to explain the first violation: those in force then or lately, with
/// a leaning to its nodes. With no violation, the first few.
pub(crate) fn suspects(trace: &Trace) -> Vec<usize> {
    let mut suspects: Vec<usize> = (0..trace.firings.len()).collect();
    if let Some(violation) = trace.violations.first() {
        let last = first_violations(trace).last().map_or(violation.time, |last| last.time);
        suspects.retain(|&index| trace.firings[index].time <= last);
        suspects.sort_by_key(|&index| {
            let firing = &trace.firings[index];
            let since = (violation.time - firing.end.unwrap_or(violation.time)).max(Time::ZERO);
            let is_near = violation.nodes.iter().any(|&node| firing.fault.nodes.covers(node));
            let distance = since * if is_near { 1 } else { 3 };
            (firing.time > violation.time, distance, !is_near, -firing.time)
        });
        // Among many faults, those that were over by then are likely to be bystanders.
        if suspects.len() > FAULTS_FOLLOWED {
            let is_in_force = |index: &&usize| {
                let firing = &trace.firings[**index];
                firing.time <= violation.time && firing.end.is_none_or(|end| end >= violation.time)
            };
            suspects.truncate(suspects.iter().filter(is_in_force).count().max(2));
        }
    }
    suspects.truncate(FAULTS_FOLLOWED);
    suspects.sort_unstable();
    suspects
}

/// Whether a reader would want to hear of it, wherever in the run it is.
pub(crate) fn is_notable(trace: &Trace, record: &Record) -> bool {
    match &record.what {
        What::Event { name, routine, .. } => !routine && !faults::is_echo(name),
        What::Lost(message) => !trace.messages[*message].routine,
        What::FaultBegan(_) => true,
        What::FaultEnded(firing) => !faults::stops_process(&trace.firings[*firing]),
        _ => false,
    }
}

/// How much of a run to keep.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub most: usize,
    /// How often one node's event of one name is told.
    pub repeats: usize,
    /// How many events after the last violation show what came of it.
    pub aftermath: usize,
    /// Whether a run with no fault and no violation is entered half way, past its start-up.
    pub skips_start: bool,
}

/// Those of `candidates` (records, in order) that lie nearest to the moments that matter:
/// the first violations, and where the suspect faults begin and end. The nearest comes first.
pub(crate) fn nearest(trace: &Trace, candidates: &[usize], limits: Limits) -> Vec<usize> {
    let (violations, suspects) = (first_violations(trace), suspects(trace));
    let place = |record: usize| candidates.partition_point(|&it| it <= record).saturating_sub(1);
    let place_at = |time: Time| {
        candidates.partition_point(|&it| trace.records[it].time <= time).saturating_sub(1)
    };

    // Each anchor is a place among the candidates, and the cost of a step back and a step on.
    let mut anchors: Vec<(usize, usize, usize)> = Vec::new();
    for (rank, violation) in violations.iter().enumerate() {
        let back = if rank == 0 { 2 } else { 4 };
        anchors.push((place(violation.record.unwrap_or(0)), back, 12));
        if violation.until > violation.time {
            anchors.push((place_at(violation.until), 12, 24));
        }
    }
    // What the culprits believed at the time began somewhere, perhaps long before.
    if let Some(first) = violations.first() {
        let beliefs = trace.intervals.iter().filter(|it| {
            it.bar == Bar::Belief
                && first.nodes.contains(&it.node)
                && it.start <= first.time
                && it.end.is_none_or(|end| end > first.time)
        });
        anchors.extend(beliefs.take(3).map(|belief| (place_at(belief.start), 24, 12)));
    }
    let last = violations.iter().map(|violation| violation.until).max();
    let mut end = last.map_or(usize::MAX, |last| place_at(last) + 1 + limits.aftermath);
    let mut culprits: Vec<usize> = violations.iter().flat_map(|it| it.nodes.clone()).collect();
    for (index, record) in trace.records.iter().enumerate() {
        match record.what {
            What::FaultBegan(firing) if suspects.contains(&firing) => {
                anchors.push((place(index), 6, 4));
                culprits.extend(faults::victims(trace, &trace.firings[firing]));
            }
            What::FaultEnded(firing) if suspects.contains(&firing) => {
                // What a culprit does when it wakes shows whether a remedy contains the damage.
                let fault = &trace.firings[firing].fault;
                let wakes_culprit = matches!(fault.effect, Effect::Pause { .. })
                    && violations.iter().flat_map(|it| &it.nodes).any(|&it| fault.nodes.covers(it));
                if last.is_none_or(|last| record.time <= last) {
                    anchors.push((place(index), 16, 4));
                } else if wakes_culprit {
                    anchors.push((place(index), 24, 24));
                    end = end.max(place(index) + 1);
                }
                let stale = trace.intervals.iter().filter(|it| {
                    it.bar == Bar::Belief && fault.nodes.covers(it.node) && it.start <= record.time
                });
                let mut given_up = stale.filter_map(|it| it.end).filter(|&it| it >= record.time);
                if wakes_culprit && let Some(time) = given_up.next() {
                    anchors.push((place_at(time), 4, 24));
                    end = end.max(place_at(time) + 1);
                }
            }
            _ => {}
        }
    }
    if anchors.is_empty() {
        anchors.push((if limits.skips_start { candidates.len() / 2 } else { 0 }, 1, 1));
    }

    let cost = |at: usize| {
        let steps = anchors.iter().map(|&(anchor, back, on)| match at <= anchor {
            true => (anchor - at) * back,
            false => (at - anchor) * on,
        });
        let record = &trace.records[candidates[at]];
        let weight = match record.node {
            _ if matches!(record.what, What::Lost(_)) => 5,
            Some(node) if !culprits.contains(&node) => 3,
            _ => 2,
        };
        steps.min().unwrap_or(0) * weight
    };
    let mut places: Vec<_> = (0..candidates.len().min(end)).map(|at| (cost(at), at)).collect();
    places.sort_unstable();

    // What a node has been seen to do already teaches less the next time.
    let mut told = BTreeMap::<_, usize>::new();
    places.retain_mut(|(cost, at)| {
        let record = &trace.records[candidates[*at]];
        let name = match record.what {
            What::Event { name, .. } => name,
            What::FaultBegan(_) | What::FaultEnded(_) => return true,
            _ => "lost",
        };
        let times = told.entry((record.node, name)).or_default();
        *times += 1;
        *cost *= 2 * *times - 1;
        *cost == 0 || *times <= limits.repeats
    });
    places.sort_unstable();
    places.into_iter().take(limits.most).map(|(_, at)| candidates[at]).collect()
}

/// Records told as one.
pub(crate) type Group = Vec<usize>;

/// A run with its repeats folded.
pub(crate) struct Folded {
    /// The notable records, in order, each with its repeats.
    pub notable: Vec<Group>,
    /// The runs of routine events between them, the longest first.
    pub routine: Vec<Group>,
}

/// Folds the records in view. The act that breaks an invariant is notable even if routine, and so
/// is one that sets off a suspect fault.
pub(crate) fn fold(trace: &Trace, view: &View) -> Folded {
    let culprits = firsts(trace.violations.iter().filter(|it| view.has_time(it.time)));
    let mut culprits: Vec<usize> = culprits
        .iter()
        .filter_map(|it| it.record.filter(|&at| trace.records[at].time == it.time))
        .collect();
    let suspects = suspects(trace);
    culprits.extend(trace.records.iter().filter_map(|record| match record.what {
        What::FaultBegan(firing) if suspects.contains(&firing) => record.cause,
        _ => None,
    }));
    let (mut notable, mut runs) = (Vec::<Group>::new(), Vec::new());
    // For each node: its latest group of events, and the routine ones since, by name.
    let mut latest = vec![None::<usize>; trace.nodes.len()];
    let mut routine = vec![BTreeMap::<&str, Group>::new(); trace.nodes.len()];
    let mut losses = BTreeMap::<(usize, &str), usize>::new();
    let mut end_run = |by_name: &mut BTreeMap<&str, Group>| {
        let longest = std::mem::take(by_name).into_values().max_by_key(Vec::len);
        runs.extend(longest.filter(|run| run.len() >= ROUTINE_RUN));
    };
    for (index, record) in view.records(trace) {
        let is_culprit = culprits.contains(&index);
        let is_notable = is_notable(trace, record);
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
    // A run that only keeps step with the notable events, as a server's grants do, adds nothing.
    let place = |record: usize| notable.partition_point(|group| group[0] < record);
    runs.retain(|run| run.len() > place(run[run.len() - 1]) - place(run[0]));
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    Folded { notable, routine: runs }
}

pub(super) fn words(record: &Record) -> Option<&str> {
    match &record.what {
        What::Event { text, .. } => Some(text),
        _ => None,
    }
}
