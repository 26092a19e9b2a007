//! Which messages to draw: the exchanges that led to the steps shown.

use crate::kernel::trace::{Record, Trace, What};
use std::collections::BTreeSet;

/// How many messages back an event's causes are followed.
const HOPS: usize = 2;
/// How many records of one task may lie between a cause and its effect.
const STEPS: usize = 24;

/// At most `most` messages between the nodes that `has_lane`, for `steps` in falling order of
/// importance. Each is a record, and whether what it sends is part of what it says.
pub(super) fn choose(
    trace: &Trace,
    steps: &[(usize, bool)],
    has_lane: impl Fn(usize) -> bool,
    most: usize,
) -> Vec<usize> {
    let is_drawable = |&message: &usize| {
        let (from, to) = (trace.messages[message].from, trace.messages[message].to);
        from != to && has_lane(from) && has_lane(to)
    };
    let mut chosen = BTreeSet::new();
    for &(record, sends) in steps {
        let (exchange, most) = match trace.records[record].what {
            // It is the step itself.
            What::Lost(message) | What::Sent(message) | What::Received(message) => {
                (vec![message], usize::MAX)
            }
            _ if sends => {
                ([exchange(trace, &causes(trace, record)), sent_with(trace, record)].concat(), most)
            }
            _ => (exchange(trace, &causes(trace, record)), most),
        };
        let new: BTreeSet<_> =
            exchange.into_iter().filter(is_drawable).filter(|it| !chosen.contains(it)).collect();
        // Half of an exchange would read as if the rest had not been sent.
        if chosen.len() + new.len() <= most {
            chosen.extend(new);
        }
    }
    chosen.into_iter().collect()
}

/// The messages that a node sent just before or just after one of its events.
fn sent_with(trace: &Trace, record: usize) -> Vec<usize> {
    let own = &trace.records[record];
    let sent = |other: &Record| match other.what {
        What::Sent(message) if (other.node, other.time) == (own.node, own.time) => Some(message),
        _ => None,
    };
    let before = trace.records[..record].iter().rev().map_while(sent);
    before.chain(trace.records[record + 1..].iter().map_while(sent)).collect()
}

/// The messages that led straight to a record, the latest first.
pub(super) fn causes(trace: &Trace, record: usize) -> Vec<usize> {
    let mut messages = Vec::new();
    let (mut at, mut time) = (record, trace.records[record].time);
    for _ in 0..STEPS {
        let Some(cause) = trace.records[at].cause else { break };
        let earlier = &trace.records[cause];
        match earlier.what {
            What::Received(message) => {
                let transit = &trace.messages[message];
                // After a wait longer than a few journeys, it was a timer that moved the node.
                if time - earlier.time > (transit.ended.unwrap_or(time) - transit.sent) * 4 {
                    break;
                }
                messages.push(message);
                time = transit.sent;
                if messages.len() == HOPS {
                    break;
                }
            }
            What::Event { routine: false, .. } if earlier.node == trace.records[record].node => {
                break;
            }
            _ => {}
        }
        at = cause;
    }
    messages
}

/// The first message back to a request's sender, if it was sent soon after the request came.
fn reply(trace: &Trace, request: usize) -> Option<usize> {
    let asked = &trace.messages[request];
    let soon = asked.ended? + (asked.ended? - asked.sent) * 4;
    let later =
        (request + 1..trace.messages.len()).take_while(|&it| trace.messages[it].sent <= soon);
    let mut back = later
        .filter(|&it| (trace.messages[it].from, trace.messages[it].to) == (asked.to, asked.from));
    back.find(|&it| {
        let chain =
            std::iter::successors(Some(trace.messages[it].record), |&at| trace.records[at].cause);
        let mut taken = chain.take(STEPS).filter_map(|at| match trace.records[at].what {
            What::Received(message) => Some(message),
            _ => None,
        });
        taken.next() == Some(request)
    })
}

/// `messages`, and if they are a request and its answer, the same with every node that was asked.
fn exchange(trace: &Trace, messages: &[usize]) -> Vec<usize> {
    let all = &trace.messages;
    let &[answer, request] = messages else { return messages.to_vec() };
    let first = &all[request];
    if all[answer].to != first.from {
        return vec![answer];
    }
    let at_once = all.partition_point(|it| it.sent < first.sent)
        ..all.partition_point(|it| it.sent <= first.sent);
    let broadcast = at_once.filter(|&it| (all[it].from, all[it].kind) == (first.from, first.kind));
    let replied = broadcast.flat_map(|request| [Some(request), reply(trace, request)]);
    replied.flatten().chain([answer]).collect()
}
