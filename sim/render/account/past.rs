//! What could have had a bearing on a record: its past, and what it is about.

use crate::kernel::trace::{Trace, What, concerns};
use serde_json::Value;
use std::ops::Range;

/// How many links of one chain of causes are followed, and how many events are taken from it.
const LINKS: usize = 40;
const NEAREST: usize = 3;
const HANDED_DOWN: u8 = 4;

/// For each record in `range`, whether it happened before one of `roots`: earlier on the same
/// node, which covers its timers and its disk, or by way of messages and faults.
pub(super) fn past(
    trace: &Trace,
    range: Range<usize>,
    roots: impl Iterator<Item = usize>,
) -> Vec<bool> {
    let mut is_past = vec![false; range.len()];
    for root in roots.filter(|root| range.contains(root)) {
        is_past[root - range.start] = true;
    }
    let mut is_reached = vec![false; trace.nodes.len()];
    for index in range.clone().rev() {
        let record = &trace.records[index];
        // A loss changes nothing at either end, and is in the past of both.
        let (node, sender) = match record.what {
            What::Lost(message) => (None, Some(trace.messages[message].from)),
            _ => (record.node, None),
        };
        let is_on_path = [record.node, sender].into_iter().flatten().any(|it| is_reached[it]);
        let is_root = is_past[index - range.start];
        is_past[index - range.start] |= is_on_path;
        if is_root || is_on_path && node.is_some() {
            node.into_iter().for_each(|node| is_reached[node] = true);
            if let Some(cause) = record.cause.filter(|cause| range.contains(cause)) {
                is_past[cause - range.start] = true;
            }
            if let What::FaultBegan(firing) = record.what {
                let hit = &trace.firings[firing].fault.nodes;
                (0..is_reached.len()).for_each(|node| is_reached[node] |= hit.covers(node));
            }
        }
    }
    is_past
}

/// The events that led straight to a record, and the remarks that were made on the way.
pub(super) fn direct_causes(trace: &Trace, record: usize) -> Vec<usize> {
    let records = &trace.records;
    let chain = std::iter::successors(Some(record), |&at| records[at].cause).take(LINKS);
    let (mut found, mut hops) = (Vec::new(), 0);
    for link in chain {
        hops += usize::from(matches!(records[link].what, What::Received(_)));
        // A remark is no link itself, and stands just before the sending that it explains.
        let remark = link.checked_sub(1).filter(|&before| {
            // Beyond one request and its answer lie earlier tries.
            hops <= 2
                && matches!(records[before].what, What::Event { is_remark: true, .. })
                && records[before].cause == records[link].cause
        });
        let event = matches!(records[link].what, What::Event { .. }) && link != record;
        found.extend(event.then_some(link).into_iter().chain(remark));
        if found.len() >= NEAREST {
            break;
        }
    }
    found
}

/// Whether each of some records concerns a subject. One that does not say takes after its cause,
/// for a few messages: a long-lived task goes from one subject to the next.
pub(crate) struct Topics {
    start: usize,
    /// Each with the number of messages that it has been handed down over.
    verdicts: Vec<Option<(bool, u8)>>,
}

impl Topics {
    pub fn new(trace: &Trace, subject: &[(&'static str, Value)], range: Range<usize>) -> Self {
        let mut topics = Self { start: range.start, verdicts: Vec::new() };
        for record in trace.records[range].iter().filter(|_| !subject.is_empty()) {
            let inherited = || {
                let (verdict, hops) = topics.inherited(record.cause?)?;
                let hops = hops + u8::from(matches!(record.what, What::Sent(_)));
                (hops <= HANDED_DOWN).then_some((verdict, hops))
            };
            topics.verdicts.push(concerns(subject, record).map(|it| (it, 0)).or_else(inherited));
        }
        topics
    }

    pub fn of(&self, record: usize) -> Option<bool> {
        Some(self.inherited(record)?.0)
    }

    fn inherited(&self, record: usize) -> Option<(bool, u8)> {
        *self.verdicts.get(record.checked_sub(self.start)?)?
    }
}
