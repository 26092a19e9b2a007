//! Which moments of a run matter, and which events tell of them.

use super::faults;
use crate::kernel::{
    Time,
    trace::{Record, Trace, Violation, What},
};

/// How many of a run's faults a story or a picture follows.
const FAULTS_FOLLOWED: usize = 3;

/// The first violation of each invariant, in order of time.
pub(crate) fn first_violations(trace: &Trace) -> Vec<&Violation> {
    let mut firsts: Vec<&Violation> = Vec::new();
    for violation in &trace.violations {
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

/// The `most` of `candidates` (records, in order) that lie nearest to the moments that matter:
/// the first violations, and where the suspect faults begin and end.
pub(crate) fn nearest(trace: &Trace, candidates: &[usize], most: usize) -> Vec<usize> {
    if candidates.len() <= most {
        return candidates.to_vec();
    }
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
    let last = violations.iter().map(|violation| violation.until).max();
    let mut culprits: Vec<usize> = violations.iter().flat_map(|it| it.nodes.clone()).collect();
    for (index, record) in trace.records.iter().enumerate() {
        match record.what {
            What::FaultBegan(firing) if suspects.contains(&firing) => {
                anchors.push((place(index), 6, 4));
                culprits.extend(faults::victims(trace, &trace.firings[firing]));
            }
            What::FaultEnded(firing)
                if suspects.contains(&firing) && last.is_none_or(|last| record.time <= last) =>
            {
                anchors.push((place(index), 12, 4));
            }
            _ => {}
        }
    }
    if anchors.is_empty() {
        anchors.push((0, 1, 1));
    }

    let cost = |at: usize| {
        let steps = anchors.iter().map(|&(anchor, back, on)| match at <= anchor {
            true => (anchor - at) * back,
            false => (at - anchor) * on,
        });
        let is_bystander =
            trace.records[candidates[at]].node.is_some_and(|node| !culprits.contains(&node));
        steps.min().unwrap_or(0) * if is_bystander { 3 } else { 2 }
    };
    let mut places: Vec<usize> = (0..candidates.len()).collect();
    places.sort_by_cached_key(|&at| cost(at));
    places.truncate(most);
    places.sort_unstable();
    places.into_iter().map(|at| candidates[at]).collect()
}
