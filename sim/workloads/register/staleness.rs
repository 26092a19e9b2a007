//! `no-stale-answer`, judged by values alone.
//!
//! Every answer shows a value that the register held at some moment of its operation. A value is
//! out of date once an operation that began after it was made has shown another. An answer is stale
//! if it rests on such a value, and no change in flight can have made that value again.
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
    /// Who was told it, and when. Nobody is told the first value.
    told: Option<(NodeId, Time)>,
}

/// Of the answered operations, the last to begin, and the last that showed another value.
#[derive(Clone, Copy, Default)]
struct Latest(Sighting, Sighting);

impl Latest {
    fn other_than(self, value: u64) -> Sighting {
        if self.0.value == value { self.1 } else { self.0 }
    }

    fn note(&mut self, new: Sighting) {
        if new.began > self.0.began {
            *self = Self(new, self.other_than(new.value));
        } else if new.began > self.1.began && new.value != self.0.value {
            self.1 = new;
        }
    }
}

struct Open {
    began: Moment,
    operation: Operation,
    /// What clients had been told when it began.
    known: Latest,
}

pub(super) struct Staleness {
    now: Moment,
    latest: Latest,
    /// The last moment at which each value may have been made. A write whose outcome is unknown may
    /// take effect at any time.
    made: BTreeMap<u64, Moment>,
    unknown_increments: u64,
    open: BTreeMap<NodeId, Open>,
}

impl Default for Staleness {
    fn default() -> Self {
        let (latest, made) = (Latest::default(), BTreeMap::from([(0, 0)]));
        Self { now: 0, latest, made, unknown_increments: 0, open: BTreeMap::new() }
    }
}

impl Staleness {
    fn is_current(&self, value: u64, known: Latest) -> bool {
        self.made.get(&value).is_some_and(|&made| made >= known.other_than(value).began)
    }

    /// Whether changes that have had no answer can have made `value`.
    fn may_be_new(&self, value: u64, known: Latest) -> bool {
        let in_flight = || self.open.values().map(|open| open.operation);
        let increments = in_flight().filter(|it| matches!(it, Operation::Increment)).count() as u64;
        let lowest = value.saturating_sub(increments + self.unknown_increments);
        self.made.range(lowest..value).any(|(&base, _)| self.is_current(base, known))
            || in_flight()
                .any(|it| matches!(it, Operation::Write(base) if (lowest..=value).contains(&base)))
    }

    fn answer(&mut self, client: NodeId, value: u64, judge: &mut Judge) {
        let Some(Open { began, operation, known }) = self.open.remove(&client) else { return };
        judge.tested("no-stale-answer");
        let may_hold = |value| self.is_current(value, known) || self.may_be_new(value, known);
        let is_fresh = match operation {
            Operation::Read => may_hold(value),
            Operation::Write(written) => value == written,
            Operation::Increment => value.checked_sub(1).is_some_and(may_hold),
        };
        if !is_fresh {
            let found = value.saturating_sub(u64::from(matches!(operation, Operation::Increment)));
            let newer = known.other_than(found);
            for (client, time) in newer.told.into_iter().chain([(client, judge.now())]) {
                judge.cite::<Returned>(client, time);
            }
            let summary = format_args!(
                "{client} is told {value}, though a client had been told {} before it asked to \
                 {operation}",
                newer.value
            );
            return judge.violated("no-stale-answer", &[client], summary);
        }
        self.now += 1;
        if !matches!(operation, Operation::Read) || self.may_be_new(value, known) {
            let made = self.made.entry(value).or_default();
            *made = self.now.max(*made);
        }
        self.latest.note(Sighting { began, value, told: Some((client, judge.now())) });
    }
}

impl Checker for Staleness {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(&Invoked { operation }) = seen.get() {
            self.now += 1;
            self.open.insert(seen.node, Open { began: self.now, operation, known: self.latest });
        } else if let Some(&Returned { value, .. }) = seen.get() {
            self.answer(seen.node, value, judge);
        } else if seen.ends(CLIENT) {
            match self.open.remove(&seen.node).map(|open| open.operation) {
                Some(Operation::Write(value)) => _ = self.made.insert(value, Moment::MAX),
                Some(Operation::Increment) => self.unknown_increments += 1,
                Some(Operation::Read) | None => {}
            }
        }
    }
}
