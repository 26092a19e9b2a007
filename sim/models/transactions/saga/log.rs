//! The saga log: how far each saga may have got.

use super::{Name, Saga, Terms, shared_log};
use crate::prelude::*;
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

pub(super) const FILE: &str = "saga-log";

/// In the order in which a saga passes them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    /// Written before the step is sent, so this step and those before it may have happened.
    Taking(usize),
    /// In the manual queue.
    Parked,
    Committed,
    /// The customer has been told, and nothing is left to do.
    Closed,
}

#[derive(Clone, Copy)]
pub(super) struct Entry<T> {
    pub saga: Saga<T>,
    pub progress: Progress,
}

pub(super) struct Index<T> {
    /// The furthest entry of each saga that is not closed.
    open: BTreeMap<Name, Entry<T>>,
    closed: BTreeSet<Name>,
}

impl<T: Terms> Index<T> {
    /// Reads the log on this node's disk.
    pub async fn read(node: Node) -> Self {
        let mut index = Self { open: BTreeMap::new(), closed: BTreeSet::new() };
        let entries = node.records(FILE);
        if !entries.is_empty() {
            // A crash may have come between a write and its sync.
            node.sync().await;
        }
        entries.into_iter().for_each(|entry| index.add(entry));
        index
    }

    pub fn add(&mut self, entry: Entry<T>) {
        let name = entry.saga.name;
        if entry.progress == Progress::Closed {
            self.open.remove(&name);
            self.closed.insert(name);
        } else if !self.closed.contains(&name) {
            let known = self.open.entry(name).or_insert(entry);
            known.progress = known.progress.max(entry.progress);
        }
    }

    pub fn unfinished(&self) -> Vec<Entry<T>> {
        self.open.values().copied().collect()
    }

    pub fn last_number(&self) -> u32 {
        self.open.keys().next_back().max(self.closed.last()).map_or(0, |name| name.number)
    }
}

/// Where an orchestrator writes.
#[derive(Clone, Copy)]
pub(super) enum Log {
    None,
    /// Its own disk.
    Local,
    /// A server that orchestrators share, under the lease with this epoch.
    Shared {
        server: NodeId,
        epoch: u64,
    },
}

/// Another orchestrator has taken over, and the log has refused an entry.
pub(super) struct Deposed;

impl Log {
    /// Returns once the entry is durable.
    pub async fn write<T: Terms>(
        self,
        node: Node,
        entry: Entry<T>,
        timeout: Time,
    ) -> Result<(), Deposed> {
        match self {
            Self::None => {}
            Self::Local => {
                node.append(FILE, entry);
                node.sync().await;
            }
            Self::Shared { server, epoch } => {
                shared_log::append(node, server, epoch, entry, timeout).await?;
            }
        }
        Ok(())
    }
}

impl<T: Terms> fmt::Display for Entry<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.progress {
            Progress::Taking(step) => T::STEPS[step].action,
            Progress::Parked => "manual",
            Progress::Committed => "commit",
            Progress::Closed => "close",
        };
        write!(f, "{what} #{}", self.saga.name.number)
    }
}
