//! The one queue of all that is due: deliveries, timers, syncs and faults.

use super::{
    Time,
    random::{fold, stable_hash},
};
use std::{cmp::Ordering, collections::BinaryHeap, hash::Hash};

/// A link or a node, whose entries keep their order when they fall on one microsecond.
#[derive(Clone, Copy, Default)]
pub(super) struct Lane(u64);

impl Lane {
    pub fn new(seed: u64, name: impl Hash) -> Self {
        Self(stable_hash((seed, name)))
    }
}

/// Something due, as an index into the part of the world that owns it.
#[derive(Clone, Copy)]
pub(super) enum Due {
    Boot(u32),
    Arrival(u32),
    Timer(u32),
    Sync(u32),
    FaultStart(u32),
    FaultEnd(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Time, then rank, then serial number.
    key: u128,
    pub due: Due,
}

const SERIAL_BITS: u32 = 38;
/// Ranks below this are the faults'.
const FIRST_LANE_RANK: u64 = 1 << (63 - SERIAL_BITS);

impl Entry {
    pub fn time(&self) -> Time {
        Time::micros((self.key >> 64) as i64)
    }

    pub fn serial(&self) -> u64 {
        self.key as u64 & ((1 << SERIAL_BITS) - 1)
    }
}

impl Ord for Entry {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl PartialOrd for Entry {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Entry {}

/// Most entries are due soon after they are added, and a short sorted list takes and gives those
/// at a third of a heap's cost.
const SOON: usize = 64;

#[derive(Default)]
pub(super) struct Agenda {
    /// The next entries, the very next last. All come before any that is `later`.
    soon: Vec<Entry>,
    later: BinaryHeap<Entry>,
    /// How long `later` may grow before it is swept again.
    room: usize,
    serial: u64,
}

impl Agenda {
    /// Between lanes a keyed hash decides, so that no third party can swap two of them.
    #[inline]
    pub fn add(&mut self, time: Time, lane: Lane, due: Due) -> u64 {
        let hash = fold(lane.0, fold(lane.0, time.as_micros() as u64));
        self.insert(time, FIRST_LANE_RANK | hash >> (SERIAL_BITS + 1), due)
    }

    /// Faults come before all else in their microsecond, ends first, then by `rank`. The order is
    /// thus the same whether a fault was drawn or written out.
    pub fn add_fault(&mut self, time: Time, rank: usize, due: Due) {
        let starts = if matches!(due, Due::FaultStart(_)) { FIRST_LANE_RANK / 2 } else { 0 };
        self.insert(time, starts + rank as u64, due);
    }

    #[inline(always)]
    fn insert(&mut self, time: Time, rank: u64, due: Due) -> u64 {
        self.serial += 1;
        let key = (time.as_micros() as u128) << 64 | u128::from(rank << SERIAL_BITS | self.serial);
        let entry = Entry { key, due };
        if self.later.peek().is_some_and(|first| first.key < key) {
            self.later.push(entry);
            return self.serial;
        }
        self.soon.push(entry);
        let mut places = self.soon.iter_mut().rev();
        let mut hole = places.next().expect("it was just pushed");
        for earlier in places.take_while(|other| other.key < key) {
            *hole = *earlier;
            hole = earlier;
        }
        *hole = entry;
        if self.soon.len() > SOON {
            self.spill();
        }
        self.serial
    }

    #[cold]
    fn spill(&mut self) {
        self.later.extend(self.soon.drain(..self.soon.len().saturating_sub(SOON / 2)));
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Entry> {
        self.soon.pop().or_else(|| self.later.pop())
    }

    /// Cancelled timers stay on the agenda. This says when to sweep them out: before they push live
    /// entries onto the heap, and before they outnumber the rest of it.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.soon.len() > SOON * 3 / 4 || self.later.len() > self.room
    }

    #[cold]
    pub fn sweep(&mut self, keep: impl Fn(&Entry) -> bool) {
        self.soon.retain(&keep);
        self.spill();
        if self.later.len() > self.room {
            self.later.retain(keep);
            self.room = 256 + 2 * self.later.len();
        }
    }
}
