//! Log replication and the commit rule: sections 5.3 and 5.4.2 of the paper.

use super::{
    CommitRule, Role, Server,
    messages::{Append, Body},
    storage::Entry,
};
use crate::{
    models::elections::replication::{Proposal, Reached, StateMachine},
    prelude::*,
};
use std::rc::Rc;

events! {
    /// A new leader has put an empty entry in its own log, and is about to send it.
    "term.opened" pub(super) struct Opened { index: u64, term: u64 }
        => ("writes entry {index}, of term {term}");
    /// A new leader has committed an entry, with none of its own term committed before.
    "leader.committed" pub(super) struct FirstCommit { index: u64, term: u64 }
        => ("has entry {index}, of term {term}, on a majority: committed");
    /// A leader has put a command in its own log, and is about to send it.
    "entry.appended" routine pub(super) struct Appended { index: u64, term: u64 }
        => ("appends entry {index}, of term {term}");
    /// A follower drops the end of its log, because the leader's differs.
    "log.truncated" pub(super) struct Truncated { index: u64, term: u64, leader: NodeId }
        => ("discards its log from entry {index}, of term {term}, for {leader}'s");
}

/// What a leader knows of one follower.
pub(super) struct Progress {
    follower: NodeId,
    /// The last entry sent. Later ones follow without waiting for an answer.
    sent: u64,
    /// The last entry that the follower is known to hold.
    matched: u64,
    heard: Time,
}

impl Progress {
    pub fn new(follower: NodeId, last: u64, now: Time) -> Self {
        Self { follower, sent: last, matched: 0, heard: now }
    }
}

/// The leader.
impl<M: StateMachine> Server<'_, M> {
    pub(super) async fn append(&mut self, proposal: Option<Proposal<M::Command>>) {
        let (index, term) = (self.storage.last().index + 1, self.storage.term());
        let is_empty = proposal.is_none();
        self.storage.put(index, Rc::new(Entry { term, proposal }));
        self.node.sync().await;
        if is_empty {
            self.node.emit(Opened { index, term }).await;
        } else {
            self.node.emit(Appended { index, term }).await;
        }
        self.peers().for_each(|peer| self.send_entries(peer));
        self.commit_by_counting().await;
    }

    pub(super) async fn heartbeat(&mut self) {
        let Role::Leader(followers) = &self.role else { return };
        let now = self.node.monotonic();
        let lately = now - self.settings.election_timeout.shortest();
        let in_touch = 1 + followers.iter().filter(|follower| follower.heard >= lately).count();
        if self.settings.check_quorum && in_touch < self.servers.majority() {
            return self.become_follower(None).await;
        }
        self.node.witness(Reached { follower: self.node.id(), voters: self.servers });
        self.deadline = now + self.settings.heartbeat;
        self.peers().for_each(|peer| self.send_entries(peer));
    }

    fn progress(&mut self, peer: NodeId) -> Option<&mut Progress> {
        let Role::Leader(followers) = &mut self.role else { return None };
        followers.iter_mut().find(|progress| progress.follower == peer)
    }

    fn send_entries(&mut self, peer: NodeId) {
        let (last, batch) = (self.storage.last().index, self.settings.batch);
        let Some(progress) = self.progress(peer) else { return };
        let sent = progress.sent.min(last);
        progress.sent = last.min(sent + batch as u64);
        let (previous, entries) = (self.storage.position(sent), self.storage.after(sent, batch));
        self.send(peer, Body::Append(Append { previous, entries, committed: self.committed }));
    }

    pub(super) fn back_up(&mut self, peer: NodeId, index: u64) {
        let now = self.node.monotonic();
        let Some(progress) = self.progress(peer) else { return };
        (progress.sent, progress.heard) = (progress.sent.min(index), now);
        self.send_entries(peer);
    }

    pub(super) async fn advance(&mut self, peer: NodeId, matched: u64) {
        let (now, last) = (self.node.monotonic(), self.storage.last().index);
        let Some(progress) = self.progress(peer) else { return };
        (progress.matched, progress.heard) = (progress.matched.max(matched), now);
        progress.sent = progress.sent.max(matched);
        let is_behind = progress.sent < last;
        self.node.witness(Reached { follower: peer, voters: self.servers });
        self.commit_by_counting().await;
        if is_behind {
            self.send_entries(peer);
        }
    }

    async fn commit_by_counting(&mut self) {
        let Role::Leader(followers) = &self.role else { return };
        let is_on_majority = |&index: &u64| {
            let copies = 1 + followers.iter().filter(|follower| follower.matched >= index).count();
            copies >= self.servers.majority()
        };
        let uncommitted = self.committed + 1..=self.storage.last().index;
        let Some(index) = uncommitted.take_while(is_on_majority).last() else { return };
        // An earlier term's entry can be on a majority and still be overwritten: a server whose
        // last entry has a later term can win their votes (figure 8).
        let term = self.storage.position(index).term;
        let is_own = term == self.storage.term();
        if !is_own && self.rules.commit_rule == CommitRule::OwnTerm {
            return;
        }
        let is_first = self.storage.position(self.committed).term < self.storage.term();
        self.commit(index).await;
        if is_first {
            self.node.emit(FirstCommit { index, term }).await;
        }
        if is_own {
            self.replica.lead().await;
        }
    }
}

/// Every server.
impl<M: StateMachine> Server<'_, M> {
    pub(super) async fn accept(&mut self, leader: NodeId, append: Append<M::Command>) {
        self.become_follower(Some(leader)).await;
        self.reset_election_timer();
        let is_routine = append.is_routine();
        let Append { previous, entries, committed } = append;
        if self.storage.position(previous.index) != previous {
            let retry_after = Some(self.likely_match(previous.index));
            return self.send(leader, Body::Rejected { retry_after });
        }

        let matched = previous.index + entries.len() as u64;
        let mut has_written = false;
        for (index, entry) in (previous.index + 1..).zip(entries) {
            match self.storage.entry(index).map(|held| held.term) {
                // A late or repeated message must not cut off what came after it.
                Some(term) if term == entry.term => continue,
                Some(term) => self.node.emit(Truncated { index, term, leader }).await,
                None => {}
            }
            self.storage.put(index, entry);
            has_written = true;
        }
        if has_written {
            self.node.sync().await;
        }
        self.send(leader, Body::Accepted { matched, is_routine });
        self.commit(committed.min(matched)).await;
    }

    /// Where the logs may last agree, given that they differ at `index`. It skips a whole term.
    fn likely_match(&self, index: u64) -> u64 {
        let Some(conflict) = self.storage.entry(index) else { return self.storage.last().index };
        let may_agree =
            |&at: &u64| at <= self.committed || self.storage.position(at).term != conflict.term;
        (0..index).rev().find(may_agree).unwrap_or(0)
    }

    async fn commit(&mut self, index: u64) {
        self.committed = self.committed.max(index);
        while self.replica.applied() < self.committed
            && let Some(entry) = self.storage.entry(self.replica.applied() + 1)
        {
            self.replica.apply(entry.term, entry.proposal.as_ref()).await;
        }
    }
}
