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
    pub time: Time,
    /// A lane's key, or a fault's rank.
    key: u64,
    pub serial: u64,
    pub due: Due,
}

impl Entry {
    /// Its place among the entries of its microsecond.
    ///
    /// Faults come first, ends before starts, then by rank. The order is thus the same whether a
    /// fault was drawn or written out. Between lanes a keyed hash decides, so that no third party
    /// can swap two of them.
    fn order(&self) -> (u8, u64, u64) {
        let hash = || fold(self.key, fold(self.key, self.time.as_micros() as u64)) >> 39;
        match self.due {
            Due::FaultEnd(_) => (0, self.key, self.serial),
            Due::FaultStart(_) => (1, self.key, self.serial),
            _ => (2, hash(), self.serial),
        }
    }
}

impl Ord for Entry {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.time.cmp(&self.time).then_with(|| other.order().cmp(&self.order()))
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
        self.cmp(other).is_eq()
    }
}

impl Eq for Entry {}

/// Most entries are due soon after they are added, and a short sorted list takes and gives those
/// at a third of a heap's cost.
const SOON: usize = 64;

pub(super) struct Agenda {
    /// The next entries, the very next last. All come before any that is `later`.
    soon: Vec<Entry>,
    later: BinaryHeap<Entry>,
    /// How long `later` may grow before it is swept again.
    room: usize,
    serial: u64,
}

impl Default for Agenda {
    fn default() -> Self {
        Self { soon: Vec::with_capacity(SOON / 2), later: BinaryHeap::new(), room: 0, serial: 0 }
    }
}

impl Agenda {
    /// Gives the entry's serial number.
    #[inline(always)]
    pub fn add(&mut self, time: Time, lane: Lane, due: Due) -> u64 {
        self.serial += 1;
        let (key, serial) = (lane.0, self.serial);
        if self.later.peek().is_some_and(|first| first.time <= time) || self.soon.len() >= SOON {
            self.add_slowly(time, key, due);
            return serial;
        }
        self.soon.push(Entry { time, key, serial, due });
        let (mut hole, mut ahead) = self.soon.split_last_mut().expect("it was just pushed");
        let mut is_tied = false;
        while let [rest @ .., next] = ahead {
            if next.time >= time {
                is_tied = next.time == time;
                break;
            }
            *hole = *next;
            (hole, ahead) = (next, rest);
        }
        *hole = Entry { time, key, serial, due };
        if is_tied {
            self.break_tie();
        }
        serial
    }

    pub fn add_fault(&mut self, time: Time, rank: usize, due: Due) {
        self.add(time, Lane(rank as u64), due);
    }

    /// Moves the newest entry behind those of its microsecond that precede it.
    #[inline(never)]
    fn break_tie(&mut self) {
        let place = self.soon.iter().rposition(|entry| entry.serial == self.serial);
        let place = place.expect("it was just added");
        let behind = self.soon[..place].partition_point(|other| *other < self.soon[place]);
        self.soon[behind..=place].rotate_right(1);
    }

    #[inline(never)]
    fn add_slowly(&mut self, time: Time, key: u64, due: Due) {
        let entry = Entry { time, key, serial: self.serial, due };
        if self.later.peek().is_some_and(|first| *first > entry) {
            return self.later.push(entry);
        }
        self.soon.insert(self.soon.partition_point(|other| *other < entry), entry);
        if self.soon.len() > SOON {
            self.spill();
        }
    }

    #[cold]
    fn spill(&mut self) {
        self.later.extend(self.soon.drain(..self.soon.len().saturating_sub(SOON / 2)));
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Entry> {
        if self.soon.is_empty() {
            self.bring_forward();
        }
        self.soon.pop()
    }

    #[inline(never)]
    fn bring_forward(&mut self) {
        self.soon.extend(self.later.pop());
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
