//! How each node stands at one moment of a run.

use super::{story::faults, tables::distinct};
use crate::kernel::{
    Crashed, Event, Sketch, Time,
    plan::Target,
    sketch::{Form, Readings},
    trace::{Firing, Interval, Record, Trace, What},
};

pub(super) struct NodeState<'a> {
    /// What the faults in force do to it: "down", "paused".
    pub troubles: Vec<String>,
    /// Whether its process is down or paused.
    pub is_stopped: bool,
    pub bars: Vec<&'a Interval>,
    /// In the order in which it first showed them.
    pub parts: Vec<(&'static str, &'a Sketch)>,
    pub clocks: Readings,
}

/// What a node's clocks read at `time`, after `records`.
pub(super) fn readings(records: &[Record], node: usize, time: Time) -> Readings {
    let set = records.iter().rev().find_map(|record| match record.what {
        What::Clock { wall, monotonic, rate } if record.node == Some(node) => {
            let passed = (time - record.time).scaled(rate);
            Some(Readings { wall: wall + passed, monotonic: monotonic + passed })
        }
        _ => None,
    });
    set.unwrap_or(Readings { wall: time, monotonic: time })
}

/// How many records have been made once all that belongs to the one at `index` is done.
pub(super) fn settled(trace: &Trace, index: usize) -> usize {
    let belongs = |record: &&Record| {
        record.time == trace.records[index].time
            && match record.what {
                What::Event { name, is_remark, .. } => is_remark || faults::is_echo(name),
                What::FaultBegan(_) | What::FaultEnded(_) => false,
                _ => true,
            }
    };
    index + 1 + trace.records[index + 1..].iter().take_while(belongs).count()
}

/// A node at `time`, after the first `count` records.
pub(super) fn state(trace: &Trace, node: usize, count: usize, time: Time) -> NodeState<'_> {
    let (past, future) = trace.records.split_at(count);
    let (mut parts, mut firings) = (Vec::<(_, Option<&Sketch>)>::new(), Vec::new());
    for record in past {
        match &record.what {
            What::FaultBegan(firing) => firings.push(*firing),
            What::FaultEnded(firing) => firings.retain(|it| it != firing),
            _ if record.node != Some(node) => {}
            What::State { name, sketch, .. } => match parts.iter_mut().find(|it| it.0 == *name) {
                Some(part) => part.1 = Some(sketch),
                None => parts.push((*name, Some(sketch))),
            },
            What::Event { name: Crashed::NAME, .. } => {
                parts.iter_mut().for_each(|part| part.1 = part.1.filter(|it| it.is_on_disk));
            }
            _ => {}
        }
    }
    let firings =
        firings.into_iter().map(|it| &trace.firings[it]).filter(|Firing { fault, .. }| {
            let is_everywhere = fault.effect.is_network() && fault.nodes == Target::All;
            fault.nodes.covers(node) && !fault.effect.is_instant() && !is_everywhere
        });
    let is_crash = |record: &Record| {
        record.node == Some(node) && matches!(record.what, What::Event { name: Crashed::NAME, .. })
    };
    // A crash later in the same instant has not ended its bars yet.
    let is_about_to_crash = future.iter().take_while(|it| it.time == time).any(is_crash);
    let is_open = |bar: &&Interval| {
        bar.node == node
            && bar.start <= time
            && bar.end.is_none_or(|end| end > time || end == time && is_about_to_crash)
    };
    let parts = parts.into_iter().filter_map(|(name, sketch)| Some((name, sketch?)));
    NodeState {
        troubles: distinct(firings.clone().map(|it| faults::trouble(&it.fault.effect))),
        is_stopped: firings.clone().any(faults::stops_process),
        bars: trace.intervals.iter().filter(is_open).collect(),
        parts: parts.filter(|(_, sketch)| sketch.form != Form::Nothing).collect(),
        clocks: readings(past, node, time),
    }
}
