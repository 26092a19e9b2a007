//! The one queue of all that is due: deliveries, timers, syncs and faults.

use super::{Time, random::stable_hash};
use std::{cmp::Ordering, collections::BinaryHeap};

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
const SOON: usize = 32;

pub(super) struct Agenda {
    /// The next entries, the very next last. All come before any that is `later`.
    soon: Vec<Entry>,
    later: BinaryHeap<Entry>,
    seed: u64,
    serial: u64,
}

impl Agenda {
    pub fn new(seed: u64) -> Self {
        Self { soon: Vec::with_capacity(SOON + 1), later: BinaryHeap::new(), seed, serial: 0 }
    }

    /// Entries of one `lane` (a link, a node) that fall on one microsecond keep their order.
    /// Between lanes a keyed hash decides, so that no third party can swap two of them.
    #[inline]
    pub fn add(&mut self, time: Time, lane: u64, due: Due) -> u64 {
        let hash = stable_hash((self.seed, lane, time));
        self.insert(time, FIRST_LANE_RANK | hash >> (SERIAL_BITS + 1), due)
    }

    /// Faults come before all else in their microsecond, ends first, then by `rank`. The order is
    /// thus the same whether a fault was drawn or written out.
    pub fn add_fault(&mut self, time: Time, rank: usize, due: Due) {
        let starts = if matches!(due, Due::FaultStart(_)) { FIRST_LANE_RANK / 2 } else { 0 };
        self.insert(time, starts + rank as u64, due);
    }

    #[inline]
    fn insert(&mut self, time: Time, rank: u64, due: Due) -> u64 {
        self.serial += 1;
        let key = (time.as_micros() as u128) << 64 | u128::from(rank << SERIAL_BITS | self.serial);
        let entry = Entry { key, due };
        if self.later.peek().is_some_and(|first| first.key < key) {
            self.later.push(entry);
            return self.serial;
        }
        let mut place = self.soon.len();
        self.soon.push(entry);
        let soon = &mut self.soon[..=place];
        while place > 0 && soon[place - 1].key < key {
            soon[place] = soon[place - 1];
            place -= 1;
        }
        soon[place] = entry;
        if self.soon.len() > SOON {
            self.later.push(self.soon.remove(0));
        }
        self.serial
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Entry> {
        self.soon.pop().or_else(|| self.later.pop())
    }

    pub fn len(&self) -> usize {
        self.soon.len() + self.later.len()
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Entry) -> bool) {
        self.soon.retain(&mut keep);
        self.later.retain(keep);
    }
}
