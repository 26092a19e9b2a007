//! What `cache-ring` is judged on: the load on its servers, and the age of what clients read.

use super::{
    client::{ReadBegan, ReadDone, ReadFailed, WriteDone},
    keys::{Content, Version},
};
use crate::{
    prelude::*,
    systems::cache::capacity::{Arrived, Overloaded},
};
use std::collections::BTreeMap;

/// Curves and peaks are averages over windows this long.
const WINDOW: Time = Time::millis(500);

/// A client has sent a request to a cache or the database.
pub(super) struct Requested {
    pub server: NodeId,
}

/// The database has carried out a write.
pub(super) struct Stored(pub Content);

/// The content of the read or write whose end the client is about to announce.
pub(super) struct Concerns(pub Content);

pub(super) fn declare(about: &mut About) {
    about
        .safety(
            "no-database-overload",
            "database request",
            "the database sheds a query: its queue is full",
        )
        .safety("no-cache-overload", "cache request", "a cache sheds a request: its queue is full")
        .safety(
            "fresh-reads",
            "read",
            "a read misses a write that was acknowledged before the read began",
        )
        .metric("hit_rate", Fold::Mean, Unit::Fraction, "The share of reads that a cache answers.")
        .metric(
            "database_load",
            Fold::Max,
            Unit::Count,
            "Queries a second that are sent to the database, in its busiest half second.",
        )
        .metric(
            "cache_load",
            Fold::Max,
            Unit::Count,
            "Requests a second that are sent to the busiest cache, in its busiest half second.",
        )
        .metric("reads", Fold::Sum, Unit::Count, "Reads that got a value.")
        .metric(
            "failed_reads",
            Fold::Sum,
            Unit::Count,
            "Reads that got none. A client that cannot start fails as many as it would have got.",
        )
        .metric("stale_reads", Fold::Sum, Unit::Count, "Reads that got a replaced value.")
        .metric(
            "staleness",
            Fold::Max,
            Unit::Seconds,
            "The longest that a value had been replaced when a stale read got it.",
        )
        .metric("failed_writes", Fold::Sum, Unit::Count, "Writes that were not acknowledged.");
}

/// Checks for overload, and draws the hit rate and the load over time.
pub(super) struct Load {
    db: NodeId,
    window_end: Time,
    /// Counted as they are sent, so that a dead server does not look lightly loaded.
    requests: BTreeMap<NodeId, u32>,
    reads: u32,
    hits: u32,
    /// When each server last shed a request.
    last_shed: BTreeMap<NodeId, Time>,
}

impl Load {
    pub fn new(db: NodeId) -> Self {
        let (requests, last_shed) = Default::default();
        Self { db, window_end: WINDOW, requests, reads: 0, hits: 0, last_shed }
    }

    fn close_window(&mut self, judge: &mut Judge) {
        let per_second = |count: Option<u32>| f64::from(count.unwrap_or(0)) / WINDOW.as_secs();
        let database = per_second(self.requests.remove(&self.db));
        let cache = per_second(std::mem::take(&mut self.requests).into_values().max());
        judge.measure("database_load", database);
        judge.measure("cache_load", cache);
        if self.reads > 0 && self.window_end <= judge.duration() {
            judge.plot("hit rate (%)", 100.0 * f64::from(self.hits) / f64::from(self.reads));
            judge.plot("database queries a second", database);
            judge.plot("busiest cache's requests a second", cache);
        }
        (self.reads, self.hits) = (0, 0);
        self.window_end = WINDOW * (judge.now().as_micros() / WINDOW.as_micros() + 1);
    }

    fn check_arrival(&mut self, server: NodeId, shed: bool, judge: &mut Judge) {
        let invariant =
            if server == self.db { "no-database-overload" } else { "no-cache-overload" };
        judge.tested(invariant);
        let now = judge.now();
        // One spell of shedding is one violation.
        if shed && self.last_shed.insert(server, now).is_none_or(|last| now - last > WINDOW) {
            let summary = format_args!("{server} gets more than it can serve, and sheds requests");
            judge.cite::<Overloaded>(server, now).violated(invariant, &[server], summary);
        }
    }

    fn count_read(&mut self, is_hit: bool, judge: &mut Judge) {
        self.reads += 1;
        self.hits += u32::from(is_hit);
        judge.measure("hit_rate", f64::from(is_hit));
    }
}

impl Checker for Load {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if seen.time >= self.window_end {
            self.close_window(judge);
        }
        if let Some(&Requested { server }) = seen.get() {
            *self.requests.entry(server).or_default() += 1;
        } else if let Some(&Arrived { shed }) = seen.get() {
            self.check_arrival(seen.node, shed, judge);
        } else if let Some(&ReadDone { source, .. }) = seen.get() {
            self.count_read(source != self.db, judge);
            judge.measure("reads", 1.0);
        } else if seen.is::<ReadFailed>() {
            self.count_read(false, judge);
            judge.measure("failed_reads", 1.0);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        if !self.requests.is_empty() {
            self.close_window(judge);
        }
    }
}

/// An acknowledged write.
struct Write {
    place: usize,
    version: Version,
    writer: NodeId,
    cache: NodeId,
    time: Time,
}

/// Checks `fresh-reads`. A database that loses its disk gives out the same versions again, so
/// this tells writes apart by their content, and orders them as they were carried out.
#[derive(Default)]
pub(super) struct Freshness {
    /// Each write's place in that order, from 1.
    places: BTreeMap<Content, usize>,
    /// The place of the content last heard of. What nobody wrote comes before every write.
    place: usize,
    /// For each item, the acknowledged writes that came after all those before them.
    writes: BTreeMap<usize, Vec<Write>>,
    /// For each read under way, how many of its item's writes came before it.
    owed: BTreeMap<(NodeId, u64), usize>,
}

impl Checker for Freshness {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(&ReadBegan { read, item }) = seen.get() {
            self.owed.insert((seen.node, read), self.writes.get(&item).map_or(0, Vec::len));
        } else if let Some(&ReadFailed { read, .. }) = seen.get() {
            self.owed.remove(&(seen.node, read));
        } else if let Some(&Stored(content)) = seen.get() {
            self.places.insert(content, self.places.len() + 1);
        } else if let Some(Concerns(content)) = seen.get() {
            self.place = self.places.get(content).copied().unwrap_or_default();
        } else if let Some(&WriteDone { item, version, cache }) = seen.get() {
            let place = self.place;
            let writes = self.writes.entry(item).or_default();
            if writes.last().is_none_or(|last| last.place < place) {
                writes.push(Write { place, version, writer: seen.node, cache, time: seen.time });
            }
        } else if let Some(&ReadDone { read, item, version, source }) = seen.get()
            && let Some(owed @ 1..) = self.owed.remove(&(seen.node, read))
        {
            judge.tested("fresh-reads");
            let (writes, place) = (&self.writes[&item][..owed], self.place);
            let Some(missed) = writes.get(writes.partition_point(|write| write.place <= place))
            else {
                return;
            };
            let (reader, age) = (seen.node, seen.time - missed.time);
            judge.measure("stale_reads", 1.0);
            judge.measure("staleness", age.as_secs());
            judge.about("item", item).cite::<WriteDone>(missed.writer, missed.time);
            judge.cite::<ReadDone>(reader, seen.time).violated(
                "fresh-reads",
                &[reader],
                format_args!(
                    "{reader} reads version {version} of art-{item} from {}, {age:#} after {} wrote version {} to {}",
                    if source == reader { &"its own memory" as &dyn std::fmt::Display } else { &source },
                    missed.writer,
                    missed.version,
                    missed.cache,
                ),
            );
        }
    }
}
