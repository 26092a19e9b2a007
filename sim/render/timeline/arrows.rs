//! Which messages to draw: the exchanges that led to the events shown, and those that they began.

use crate::kernel::trace::{Trace, What};
use std::collections::{BTreeMap, BTreeSet};

/// How many messages back an event's causes are followed.
const HOPS: usize = 2;
/// How many records of one task may lie between a cause and its effect.
const STEPS: usize = 24;

/// At most `most` messages between `lanes`, for `records` in falling order of importance.
pub(super) fn choose(trace: &Trace, records: &[usize], lanes: &[usize], most: usize) -> Vec<usize> {
    let effects = Effects::new(trace);
    let is_drawable = |&message: &usize| {
        let (from, to) = (trace.messages[message].from, trace.messages[message].to);
        from != to && lanes.contains(&from) && lanes.contains(&to)
    };
    let mut chosen = BTreeSet::new();
    let mut add = |exchange: Vec<usize>, most: usize| {
        let new: BTreeSet<_> =
            exchange.into_iter().filter(is_drawable).filter(|it| !chosen.contains(it)).collect();
        // Half of an exchange would read as if the rest had not been sent.
        if chosen.len() + new.len() <= most {
            chosen.extend(new);
        }
    };
    for &record in records {
        add(effects.exchange(&causes(trace, record)), most);
    }
    for &record in records {
        let sent = effects.by_record.get(&record).into_iter().flatten().copied();
        let first: Vec<_> = sent.filter(|&it| !trace.messages[it].routine).take(1).collect();
        // Consequences are drawn only while the picture is still sparse.
        add(effects.exchange(&first), most / 2);
    }
    chosen.into_iter().collect()
}

/// The messages that led straight to a record, the latest first.
fn causes(trace: &Trace, record: usize) -> Vec<usize> {
    if let What::Lost(message) = trace.records[record].what {
        return vec![message];
    }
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

/// What each record made its task send.
struct Effects<'a> {
    trace: &'a Trace,
    /// By the last event that is not routine, or the last receipt, before the sending.
    by_record: BTreeMap<usize, Vec<usize>>,
    /// By the request: the first message back to its sender from the task that took it.
    replies: BTreeMap<usize, usize>,
}

impl<'a> Effects<'a> {
    fn new(trace: &'a Trace) -> Self {
        let (mut by_record, mut replies) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for (index, message) in trace.messages.iter().enumerate() {
            let earlier = |&record: &usize| trace.records[record].cause;
            let mut is_claimed = false;
            for cause in std::iter::successors(Some(message.record), earlier).take(STEPS) {
                let record = &trace.records[cause];
                match record.what {
                    What::Event { routine: false, .. }
                        if !is_claimed && record.time == message.sent =>
                    {
                        by_record.entry(cause).or_default().push(index);
                        is_claimed = true;
                    }
                    What::Received(request) => {
                        let asked = &trace.messages[request];
                        let journey = asked.ended.unwrap_or(record.time) - asked.sent;
                        if asked.from == message.to && message.sent - record.time <= journey * 4 {
                            replies.entry(request).or_insert(index);
                        }
                        break;
                    }
                    _ => {}
                }
            }
        }
        Self { trace, by_record, replies }
    }

    /// `messages`, the rest of the earliest one's broadcast, and the replies to it.
    fn exchange(&self, messages: &[usize]) -> Vec<usize> {
        let Some(&earliest) = messages.last() else { return Vec::new() };
        let all = &self.trace.messages;
        let first = &all[earliest];
        let at_once = all.partition_point(|it| it.sent < first.sent)
            ..all.partition_point(|it| it.sent <= first.sent);
        let broadcast =
            at_once.filter(|&it| (all[it].from, all[it].kind) == (first.from, first.kind));
        let replied = |request| {
            let reply =
                self.replies.get(&request).copied().filter(|&it| !all[it].routine || first.routine);
            [Some(request), reply]
        };
        broadcast.flat_map(replied).flatten().chain(messages.iter().copied()).collect()
    }
}
