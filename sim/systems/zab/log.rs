//! What a server keeps on disk: its history, and two epochs.

use super::messages::Vote;
use crate::{prelude::*, systems::replication::Proposal};
use std::{fmt, future::pending};

const FILE: &str = "zab";

/// A proposal's number: the epoch of the leader that made it, and a count within that epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Zxid {
    pub epoch: u64,
    pub counter: u64,
}

impl fmt::Display for Zxid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.epoch, self.counter)
    }
}

/// How recent a server's history is. The order of the fields is the order of comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Recency {
    /// The epoch of the last leader whose history the server took on.
    pub epoch: u64,
    pub last: Zxid,
}

impl fmt::Display for Recency {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "epoch {}, zxid {}", self.epoch, self.last)
    }
}

#[derive(Clone)]
pub(super) struct Entry<C> {
    pub zxid: Zxid,
    pub proposal: Proposal<C>,
}

#[derive(Clone)]
enum Record<C> {
    Entry(Entry<C>),
    KeepOnly(usize),
    AcceptedEpoch(u64),
    CurrentEpoch(u64),
}

/// A sync under way, and the last entry that it covers.
struct Flush {
    through: Zxid,
    done: Box<dyn Future<Output = ()> + Unpin>,
}

pub(super) struct Log<C> {
    node: Node,
    entries: Vec<Entry<C>>,
    accepted_epoch: u64,
    current_epoch: u64,
    flush: Option<Flush>,
    shown_committed: u64,
}

impl<C: Clone + 'static> Log<C> {
    pub async fn recover(node: Node) -> Self {
        let (entries, accepted_epoch, current_epoch, flush, shown_committed) = Default::default();
        let mut log = Self { node, entries, accepted_epoch, current_epoch, flush, shown_committed };
        node.records(FILE).into_iter().for_each(|record| log.replay(record));
        // A crash can leave writes that are readable and not yet durable.
        node.sync().await;
        log
    }

    fn replay(&mut self, record: Record<C>) {
        match record {
            Record::Entry(entry) => self.entries.push(entry),
            Record::KeepOnly(count) => self.entries.truncate(count),
            Record::AcceptedEpoch(epoch) => self.accepted_epoch = epoch,
            Record::CurrentEpoch(epoch) => self.current_epoch = epoch,
        }
    }

    fn write(&mut self, record: Record<C>) {
        self.node.append(FILE, record.clone());
        self.replay(record);
    }

    pub fn entries(&self) -> &[Entry<C>] {
        &self.entries
    }

    /// How many entries there are up to and including `zxid`.
    pub fn count_through(&self, zxid: Zxid) -> usize {
        self.entries.partition_point(|entry| entry.zxid <= zxid)
    }

    pub fn last(&self) -> Zxid {
        self.entries.last().map_or(Zxid::default(), |entry| entry.zxid)
    }

    pub fn recency(&self) -> Recency {
        Recency { epoch: self.current_epoch, last: self.last() }
    }

    pub fn own_vote(&self) -> Vote {
        Vote { recency: self.recency(), leader: self.node.id() }
    }

    /// The latest epoch that this server has promised itself to.
    pub fn accepted_epoch(&self) -> u64 {
        self.accepted_epoch
    }

    /// Promises, durably, to follow no leader of an earlier epoch.
    pub async fn accept_epoch(&mut self, epoch: u64) {
        self.write(Record::AcceptedEpoch(epoch));
        self.node.sync().await;
    }

    /// Takes on the history of the leader of `epoch`, durably: the first `keep` entries, and then
    /// `entries`. The epoch is written last, since it vouches for the history in elections.
    pub async fn adopt(&mut self, epoch: u64, keep: usize, entries: Vec<Entry<C>>) {
        self.write(Record::KeepOnly(keep));
        entries.into_iter().for_each(|entry| self.write(Record::Entry(entry)));
        self.write(Record::CurrentEpoch(epoch));
        self.show();
        self.node.sync().await;
    }

    /// Adds an entry. [`Self::flushed`] tells when it is durable.
    pub fn append(&mut self, entry: Entry<C>) {
        self.write(Record::Entry(entry));
        self.show();
        if self.flush.is_none() {
            self.start_flush();
        }
    }

    /// Moves the mark that pictures put after the last committed entry.
    pub fn show_committed(&mut self, count: u64) {
        self.shown_committed = count;
        self.show();
    }

    fn show(&self) {
        let cell = |index: u64| self.entries[index as usize - 1].zxid.epoch;
        let length = self.entries.len() as u64;
        let log = || Sketch::log(length, self.shown_committed, |it| (cell(it), cell(it))).on_disk();
        self.node.sketch("log epochs", log);
        self.node.sketch("epoch", || Sketch::text(self.current_epoch).on_disk());
        self.node.sketch("last zxid", || Sketch::text(self.last()).on_disk());
    }

    fn start_flush(&mut self) {
        self.flush = Some(Flush { through: self.last(), done: Box::new(self.node.sync()) });
    }

    /// Waits until more entries are durable, and gives the last of them. Entries that came during
    /// one sync share the next. Dropping the future loses nothing.
    pub async fn flushed(&mut self) -> Zxid {
        let Some(Flush { through, done }) = &mut self.flush else { return pending().await };
        let through = *through;
        done.await;
        self.flush = None;
        if self.last() > through {
            self.start_flush();
        }
        through
    }

    /// Stops waiting for a sync, which the next role must not take for its own.
    pub fn forget_flush(&mut self) {
        self.flush = None;
    }
}
