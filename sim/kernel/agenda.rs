//! The one queue of all that is due: deliveries, timers, syncs and faults.

use super::{Time, choices::Site, digest::stable_hash};
use std::{cmp::Ordering, collections::BinaryHeap, hash::Hash};

/// A link or a node, whose entries keep their order when they fall on one microsecond.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub site: Site,
    pub key: u64,
}

impl Lane {
    pub fn new(seed: u64, site: Site, name: impl Hash) -> Self {
        Self { site, key: stable_hash((seed, name)) }
    }
}

/// Something due, as an index into the part of the world that owns it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Due {
    Boot(u32),
    Arrival(u32),
    Timer(u32),
    Sync(u32),
    FaultStart(u32),
    FaultEnd(u32),
}

/// A rank has this many bits. A serial number has those that are left: a run would need hours to
/// use them up.
pub(super) const RANK_BITS: u32 = 25;
const SERIAL_BITS: u32 = 62 - RANK_BITS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Entry {
    pub time: Time,
    /// Its class, its rank and its serial number, packed so that entries compare with no branch.
    /// By class, faults come first, ends before starts: so the order is the same whether a fault
    /// was drawn or written out. A rank is a fault's place among the faults, or a lane's among the
    /// lanes.
    order: u64,
    pub due: Due,
}

impl Entry {
    pub fn serial(&self) -> u64 {
        self.order % (1 << SERIAL_BITS)
    }
}

/// The greatest is due first.
impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |it: &Self| i128::from(it.time.as_micros()) << 64 | i128::from(it.order);
        key(other).cmp(&key(self))
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Default)]
pub(super) struct Agenda {
    entries: BinaryHeap<Entry>,
    serial: u64,
    /// How many entries there were after the last sweep.
    swept: usize,
}

impl Agenda {
    /// Gives the entry's serial number.
    pub fn add(&mut self, time: Time, rank: u32, due: Due) -> u64 {
        let class = match due {
            Due::FaultEnd(_) => 0,
            Due::FaultStart(_) => 1,
            _ => 2,
        };
        self.serial += 1;
        let order = (class << RANK_BITS | u64::from(rank)) << SERIAL_BITS | self.serial;
        self.entries.push(Entry { time, order, due });
        self.serial
    }

    pub fn pop(&mut self) -> Option<Entry> {
        self.entries.pop()
    }

    /// Removes the entries of which `pick` makes something, and gives that with its time, in order.
    pub fn take<T>(&mut self, pick: impl Fn(Due) -> Option<T>) -> Vec<(Time, T)> {
        let mut taken: Vec<_> = self.entries.iter().filter(|it| pick(it.due).is_some()).collect();
        taken.sort_unstable_by(|one, other| other.cmp(one));
        let taken = taken.into_iter().filter_map(|it| Some((it.time, pick(it.due)?))).collect();
        self.entries.retain(|entry| pick(entry.due).is_none());
        taken
    }

    /// Cancelled timers stay on the agenda. This sweeps them out before they outnumber the rest.
    pub fn tidy(&mut self, is_stale: impl Fn(&Entry) -> bool) {
        if self.entries.len() > 2 * self.swept + 16 {
            self.entries.retain(|entry| !is_stale(entry));
            self.swept = self.entries.len();
        }
    }
}
