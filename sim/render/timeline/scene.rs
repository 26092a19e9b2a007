//! What a timeline shows of a run.

use super::arrows;
use crate::{
    kernel::{
        Time,
        trace::{Trace, Violation, What},
    },
    render::story::{
        Replayed, View, faults,
        focus::{self, Folded, Limits},
    },
};

/// Unless the user names them, no more nodes than this get a lane.
const MOST_LANES: usize = 10;
const MOST_ROUTINE_RUNS: usize = 4;

pub(crate) struct Scene<'a> {
    pub trace: &'a Trace,
    /// When the run ended.
    pub end: Time,
    /// Nodes, from the top.
    pub lanes: Vec<usize>,
    /// The records to mark and label, each with its repeats.
    pub events: Vec<Vec<usize>>,
    /// More of them, to label if the axis has room for them anyway.
    pub spare: Vec<Vec<usize>>,
    /// Runs of routine events, the longest first.
    pub routine: Vec<Vec<usize>>,
    pub messages: Vec<usize>,
    pub violations: Vec<&'a Violation>,
    /// The firings that come first when there is not room for all.
    pub suspects: Vec<usize>,
    /// The times that need room on the axis, in order.
    pub moments: Vec<Time>,
}

impl<'a> Scene<'a> {
    /// A scene with about `most` labelled events.
    pub fn new(run: Replayed<'a>, view: &View, most: usize, has_arrows: bool) -> Self {
        let (trace, end) = (run.trace, run.outcome.end);
        let Folded { notable, mut routine } = focus::fold(trace, view);
        let firsts: Vec<usize> = notable.iter().map(|group| group[0]).collect();
        let limits = match view.has_window() {
            true => Limits { most, repeats: most, aftermath: most, skips_start: false },
            false => {
                Limits { most, repeats: 2, aftermath: 0, skips_start: firsts.len() > 3 * most }
            }
        };
        let ranked = focus::nearest(trace, &firsts, limits);
        let mut runners_up = focus::nearest(
            trace,
            &firsts,
            Limits { most: 2 * most, repeats: 4, aftermath: most, ..limits },
        );
        runners_up.retain(|record| !ranked.contains(record));
        let violations = focus::firsts(trace.violations.iter().filter(|it| view.has_time(it.time)));

        let suspects = focus::suspects(trace);
        let lanes = lanes(trace, view, &ranked, &violations, &suspects);
        let has_lane =
            |record: &usize| trace.records[*record].node.is_some_and(|it| lanes.contains(&it));
        // Nodes that do the same are each marked on their own lane.
        let by_node = |chosen: &[usize]| -> Vec<Vec<usize>> {
            let same_node = |a: &usize, b: &usize| trace.records[*a].node == trace.records[*b].node;
            let groups = chosen.iter().filter_map(|first| firsts.binary_search(first).ok());
            let parts = groups.flat_map(|group| notable[group].chunk_by(same_node));
            parts.filter(|part| has_lane(&part[0])).map(<[usize]>::to_vec).collect()
        };
        let (mut events, mut spare) = (by_node(&ranked), by_node(&runners_up));
        routine.retain(|run| has_lane(&run[0]));
        routine.truncate(MOST_ROUTINE_RUNS);

        let marked: Vec<usize> = events.iter().map(|group| group[0]).collect();
        let mut messages =
            arrows::choose(trace, &marked, &lanes, if has_arrows { 3 * most } else { 0 });
        messages.retain(|&it| view.has_time(trace.messages[it].sent));
        let is_event =
            |group: &Vec<usize>| matches!(trace.records[group[0]].what, What::Event { .. });
        events.retain(is_event);
        spare.retain(is_event);

        let faults = ranked.iter().filter(|&&record| trace.records[record].node.is_none());
        let mut moments: Vec<Time> =
            marked.iter().chain(faults).map(|&record| trace.records[record].time).collect();
        moments.extend(violations.iter().flat_map(|it| [it.time, it.until]));
        for message in messages.iter().map(|&it| &trace.messages[it]) {
            moments.extend([message.sent, message.ended.unwrap_or(end)]);
        }
        moments.retain(|&time| view.has_time(time));
        moments.extend(view.to.map(|to| to.min(end)).filter(|&to| view.has_time(to)));
        widen(&mut moments, view, end);
        Self { trace, end, lanes, events, spare, routine, messages, violations, suspects, moments }
    }
}

/// With little to mark, shows more of the run, so that its routine and its bars can be seen.
fn widen(moments: &mut Vec<Time>, view: &View, end: Time) {
    moments.sort_unstable();
    moments.dedup();
    if moments.len() < 6 {
        moments.extend([Time::ZERO, end].into_iter().filter(|&time| view.has_time(time)));
    }
    // The window may lie after the end of the run.
    moments.extend(view.from);
    moments.sort_unstable();
}

fn lanes(
    trace: &Trace,
    view: &View,
    ranked: &[usize],
    violations: &[&Violation],
    suspects: &[usize],
) -> Vec<usize> {
    let chosen = view.chosen(trace);
    let mut is_active = vec![false; trace.nodes.len()];
    trace.records.iter().filter_map(|record| record.node).for_each(|node| is_active[node] = true);

    let culprits = violations.iter().flat_map(|it| it.nodes.iter().copied().take(MOST_LANES / 2));
    let victims = suspects
        .iter()
        .flat_map(|&it| faults::victims(trace, &trace.firings[it]).into_iter().take(3));
    let actors = ranked.iter().filter_map(|&record| trace.records[record].node);
    let others = (0..trace.nodes.len()).filter(|&node| is_active[node] || !view.nodes.is_empty());
    let most = if view.nodes.is_empty() { MOST_LANES } else { usize::MAX };
    let mut lanes = Vec::new();
    for node in culprits.chain(victims).chain(actors).chain(others) {
        if chosen[node] && lanes.len() < most && !lanes.contains(&node) {
            lanes.push(node);
        }
    }
    lanes.sort_unstable();
    lanes
}
