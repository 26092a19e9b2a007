//! The saga log: how far each saga may have got.

use super::{Name, Saga, Terms, shared_log};
use crate::prelude::*;
use std::{collections::BTreeMap, fmt};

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

/// Each saga's furthest entry.
pub(super) struct Index<T>(BTreeMap<Name, Entry<T>>);

impl<T: Terms> Index<T> {
    /// Reads the log on this node's disk.
    pub async fn read(node: Node) -> Self {
        let (mut index, entries) = (Self(BTreeMap::new()), node.records(FILE));
        if !entries.is_empty() {
            // A crash may have come between a write and its sync.
            node.sync().await;
        }
        entries.into_iter().for_each(|entry| index.add(entry));
        index
    }

    pub fn add(&mut self, entry: Entry<T>) {
        let known = self.0.entry(entry.saga.name).or_insert(entry);
        known.progress = known.progress.max(entry.progress);
    }

    pub fn unfinished(&self) -> Vec<Entry<T>> {
        self.0.values().filter(|entry| entry.progress != Progress::Closed).copied().collect()
    }

    pub fn last_number(&self) -> u32 {
        self.0.keys().next_back().map_or(0, |name| name.number)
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
