//! What a Raft server keeps on disk: its term, its vote and its log.

use crate::{prelude::*, systems::replication::Proposal};
use std::rc::Rc;

/// One entry of the log. A new leader's first has no proposal.
pub(super) struct Entry<C> {
    pub term: u64,
    pub proposal: Option<Proposal<C>>,
}

/// Where an entry stands. Of two logs, the one whose last position is greater is more up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub term: u64,
    pub index: u64,
}

#[derive(Clone, Copy, Default)]
struct Ballot {
    term: u64,
    vote: Option<NodeId>,
}

/// Every change is written at once. Callers sync before they make a promise that rests on it.
pub(super) struct Storage<C> {
    node: Node,
    ballot: Ballot,
    log: Vec<Rc<Entry<C>>>,
    shown_committed: u64,
}

impl<C: 'static> Storage<C> {
    pub async fn recover(node: Node) -> Self {
        let mut log = Vec::new();
        for (index, entry) in node.records::<(u64, Rc<Entry<C>>)>("log") {
            log.truncate(index as usize - 1);
            log.push(entry);
        }
        let ballot = node.load("ballot").unwrap_or_default();
        let storage = Self { node, ballot, log, shown_committed: 0 };
        // A crash can leave writes that are readable and that a power loss would still undo.
        node.sync().await;
        storage.show_ballot();
        storage.show_log();
        storage
    }

    pub fn term(&self) -> u64 {
        self.ballot.term
    }

    pub fn vote(&self) -> Option<NodeId> {
        self.ballot.vote
    }

    pub fn set_ballot(&mut self, term: u64, vote: Option<NodeId>) {
        self.ballot = Ballot { term, vote };
        self.node.save("ballot", self.ballot);
        self.show_ballot();
    }

    /// The entry at `index`, counted from 1.
    pub fn entry(&self, index: u64) -> Option<&Rc<Entry<C>>> {
        self.log.get(index.checked_sub(1)? as usize)
    }

    /// Up to `limit` entries that follow `index`.
    pub fn after(&self, index: u64, limit: usize) -> Vec<Rc<Entry<C>>> {
        self.log.iter().skip(index as usize).take(limit).cloned().collect()
    }

    /// The position at `index`, with term 0 if there is no entry.
    pub fn position(&self, index: u64) -> Position {
        Position { term: self.entry(index).map_or(0, |entry| entry.term), index }
    }

    pub fn last(&self) -> Position {
        self.position(self.log.len() as u64)
    }

    /// Puts `entry` at `index`, in place of all that was there and beyond.
    pub fn put(&mut self, index: u64, entry: Rc<Entry<C>>) {
        self.node.append("log", (index, entry.clone()));
        self.log.truncate(index as usize - 1);
        self.log.push(entry);
        self.show_log();
    }

    /// Moves the mark that pictures put after the last committed entry.
    pub fn show_committed(&mut self, index: u64) {
        if std::mem::replace(&mut self.shown_committed, index) != index {
            self.show_log();
        }
    }

    fn show_ballot(&self) {
        let Ballot { term, vote } = self.ballot;
        self.node.sketch("term", || Sketch::text(term).on_disk());
        self.node.sketch("vote", || vote.map_or(Sketch::text("none"), Sketch::text).on_disk());
    }

    fn show_log(&self) {
        let cell = |index| (self.position(index).term, self.position(index).term);
        let log = || Sketch::log(self.last().index, self.shown_committed, cell).on_disk();
        self.node.sketch("log terms", log);
    }
}
