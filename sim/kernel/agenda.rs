//! The one queue of all that is due: deliveries, timers, syncs and faults.

use super::{Time, choices::Site, digest::stable_hash};
use std::{cmp::Reverse, collections::BinaryHeap, hash::Hash};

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
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Due {
    Boot(u32),
    Arrival(u32),
    Timer(u32),
    Sync(u32),
    FaultStart(u32),
    FaultEnd(u32),
}

/// Entries are carried out in the order of their fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub time: Time,
    /// Faults come first, ends before starts. So the order is the same whether a fault was drawn
    /// or written out.
    class: u8,
    /// A fault's place among the faults, or a lane's among the lanes.
    rank: u32,
    pub serial: u64,
    pub due: Due,
}

#[derive(Default)]
pub(super) struct Agenda {
    entries: BinaryHeap<Reverse<Entry>>,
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
        self.entries.push(Reverse(Entry { time, class, rank, serial: self.serial, due }));
        self.serial
    }

    pub fn pop(&mut self) -> Option<Entry> {
        self.entries.pop().map(|Reverse(entry)| entry)
    }

    /// Cancelled timers stay on the agenda. This sweeps them out before they outnumber the rest.
    pub fn tidy(&mut self, is_stale: impl Fn(&Entry) -> bool) {
        if self.entries.len() > 2 * self.swept + 16 {
            self.entries.retain(|Reverse(entry)| !is_stale(entry));
            self.swept = self.entries.len();
        }
    }
}
