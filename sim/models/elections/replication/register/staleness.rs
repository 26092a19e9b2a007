//! `no-stale-answer`, judged by values alone.
//!
//! Every answer shows a value that the register held at some moment of its operation. Once a later
//! operation has begun and ended, that sighting is out of date. An answer is stale if it rests on a
//! value that no current sighting, and no change in flight, accounts for.
//!
//! This is weaker than `linearizable`, which also orders overlapping operations. In return it
//! needs no search, and counts every stale answer.

use super::{CLIENT, Invoked, Operation, Returned};
use crate::prelude::*;
use std::collections::BTreeMap;

/// A place in the order of requests and answers, which tells apart those of one instant.
type Moment = u64;

/// The value that an answered operation showed, and when that operation began.
#[derive(Clone, Copy, Default)]
struct Sighting {
    began: Moment,
    value: u64,
}

struct Open {
    began: Moment,
    operation: Operation,
    /// Of the operations that had ended when this one began, the last to begin.
    floor: Sighting,
}

pub(super) struct Staleness {
    now: Moment,
    newest: Sighting,
    /// When each value was last in an answer. A write whose outcome is unknown may take effect at
    /// any time, so its value is never out of date.
    shown: BTreeMap<u64, Moment>,
    unknown_increments: u64,
    open: BTreeMap<NodeId, Open>,
}

impl Default for Staleness {
    fn default() -> Self {
        let (newest, shown) = (Sighting::default(), BTreeMap::from([(0, 0)]));
        Self { now: 0, newest, shown, unknown_increments: 0, open: BTreeMap::new() }
    }
}

impl Staleness {
    /// Whether the register may have held `value` at some moment after `since`.
    fn may_have_held(&self, value: u64, since: Moment) -> bool {
        let in_flight = || self.open.values().map(|open| open.operation);
        let increments = in_flight().filter(|it| matches!(it, Operation::Increment)).count() as u64;
        let bases = value.saturating_sub(increments + self.unknown_increments)..=value;
        self.shown.range(bases.clone()).any(|(_, &shown)| shown >= since)
            || in_flight().any(|it| matches!(it, Operation::Write(base) if bases.contains(&base)))
    }

    fn answer(&mut self, client: NodeId, value: u64, judge: &mut Judge) {
        let Some(Open { began, operation, floor }) = self.open.remove(&client) else { return };
        judge.tested("no-stale-answer");
        let is_fresh = match operation {
            Operation::Read => self.may_have_held(value, floor.began),
            Operation::Write(written) => value == written,
            Operation::Increment => value > 0 && self.may_have_held(value - 1, floor.began),
        };
        if !is_fresh {
            let summary = format_args!(
                "{client} is told {value}, though a client had been told {} before it asked to \
                 {operation}",
                floor.value
            );
            return judge.violated("no-stale-answer", &[client], summary);
        }
        self.now += 1;
        let shown = self.shown.entry(value).or_default();
        *shown = self.now.max(*shown);
        if began > self.newest.began {
            self.newest = Sighting { began, value };
        }
    }
}

impl Checker for Staleness {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(&Invoked { operation }) = seen.get() {
            self.now += 1;
            self.open.insert(seen.node, Open { began: self.now, operation, floor: self.newest });
        } else if let Some(&Returned { value, .. }) = seen.get() {
            self.answer(seen.node, value, judge);
        } else if seen.is::<Crashed>() || matches!(seen.get(), Some(Cancelled { task: CLIENT })) {
            match self.open.remove(&seen.node).map(|open| open.operation) {
                Some(Operation::Write(value)) => _ = self.shown.insert(value, Moment::MAX),
                Some(Operation::Increment) => self.unknown_increments += 1,
                Some(Operation::Read) | None => {}
            }
        }
    }
}
