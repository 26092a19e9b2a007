//! The one queue of all that is due: deliveries, timers, syncs and faults.

mod backlog;
#[cfg(test)]
mod tests;
mod wheel;

use super::{
    Time,
    random::{fold, stable_hash},
};
use backlog::Backlog;
use std::{cmp::Ordering, hash::Hash};
use wheel::Wheel;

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
    #[inline(never)]
    fn order(&self) -> (u8, u64, u64) {
        let hash = || fold(self.key, fold(self.key, self.time.as_micros() as u64)) >> 39;
        match self.due {
            Due::FaultEnd(_) => (0, self.key, self.serial),
            Due::FaultStart(_) => (1, self.key, self.serial),
            _ => (2, hash(), self.serial),
        }
    }
}

/// The entry that is due first is the greatest, as a heap wants it.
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

    #[inline(always)]
    fn gt(&self, other: &Self) -> bool {
        self.time < other.time || self.time == other.time && self.order() < other.order()
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Entry {}

#[derive(Default)]
pub(super) struct Agenda {
    wheel: Wheel,
    backlog: Backlog,
    serial: u64,
}

impl Agenda {
    /// Gives the entry's serial number.
    #[inline(always)]
    pub fn add(&mut self, time: Time, lane: Lane, due: Due) -> u64 {
        self.serial += 1;
        match self.wheel.claim(time) {
            Some(place) => *place = Entry { time, key: lane.0, serial: self.serial, due },
            None => self.add_to_backlog(time, lane, due),
        }
        self.serial
    }

    #[inline(never)]
    fn add_to_backlog(&mut self, time: Time, lane: Lane, due: Due) {
        self.backlog.add(Entry { time, key: lane.0, serial: self.serial, due });
    }

    pub fn add_fault(&mut self, time: Time, rank: usize, due: Due) {
        self.add(time, Lane(rank as u64), due);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Entry> {
        if let Some(entry) = self.wheel.pop_before(self.backlog.first()) {
            return Some(entry);
        }
        let entry = self.backlog.pop()?;
        self.wheel.turn_to(entry.time);
        Some(entry)
    }

    /// Drops the entries that are `stale`, if there may be many by now.
    #[inline(always)]
    pub fn tidy(&mut self, stale: impl Fn(&Entry) -> bool) {
        if self.backlog.is_crowded() {
            self.backlog.sweep(|entry| !stale(entry));
        }
    }
}
