//! How a replica takes over a failed master's slots. The masters that vote know nothing of which
//! writes it has.

use super::{
    bus::{Bus, Ownership},
    member::View,
};
use crate::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// A replica waits this long, and up to as long again, for the news of the failure to spread.
const DELAY: Time = Time::millis(500);
/// It waits this much longer for each fellow replica that has more of the master's writes.
const DELAY_PER_RANK: Time = Time::secs(1);

events! {
    const EVENTS;
    /// Most masters have voted for this replica to replace its master.
    "cluster.elected" struct Elected { epoch: u64 } => ("wins the masters' vote, epoch {epoch}");
}

#[derive(Default)]
pub(super) struct Election {
    /// When this replica's latest election begins, or began.
    starts: Option<Time>,
    /// Its epoch, once it has asked for votes.
    epoch: Option<u64>,
    votes: BTreeSet<NodeId>,
    /// When this master last voted to replace each other.
    voted_at: BTreeMap<NodeId, Time>,
}

impl Election {
    pub fn declare(about: &mut About) {
        about
            .leaves_out("`cluster-replica-validity-factor`: a replica stands however stale it is.")
            .events(EVENTS);
    }
}

impl View {
    fn election_timeout(&self) -> Time {
        (self.settings.node_timeout * 2).max(Time::secs(2))
    }

    /// Its master, if this is a replica and that has failed.
    fn failed_master(&self) -> Option<Ownership> {
        Some(self.owner_for(self.node.id())).filter(|it| self.peer(it.master).failed_at.is_some())
    }

    pub async fn stand_for_election(&mut self) {
        let Some(replaces) = self.failed_master() else { return };
        let (node, now) = (self.node, self.node.monotonic());
        match self.election.starts.filter(|&starts| now - starts <= self.election_timeout() * 2) {
            None => {
                let is_ahead = |&other: &NodeId| {
                    other != replaces.master
                        && self.owner_for(other).master == replaces.master
                        && self.peer(other).offset > self.offset()
                };
                let rank = self.others().filter(is_ahead).count() as i64;
                let delay = node.draw("election", &Dist::Uniform(DELAY, DELAY * 2));
                self.election.starts = Some(now + delay + DELAY_PER_RANK * rank);
                self.election.epoch = None;
            }
            Some(starts) if now >= starts && self.election.epoch.is_none() => {
                self.record.epoch += 1;
                let epoch = self.record.epoch;
                self.election.epoch = Some(epoch);
                self.election.votes.clear();
                self.save().await;
                self.broadcast(&Bus::VoteRequest { epoch, replaces });
            }
            Some(_) => {}
        }
    }

    pub async fn consider(&mut self, candidate: NodeId, epoch: u64, replaces: Ownership) {
        let (now, owner) = (self.node.monotonic(), self.owner_for(candidate));
        self.record.epoch = self.record.epoch.max(epoch);
        let has_just_voted = |&voted: &Time| now - voted < self.settings.node_timeout * 2;
        let agrees = self.is_master(self.node.id())
            && epoch == self.record.epoch
            && epoch > self.record.last_vote
            && replaces.epoch >= owner.epoch
            && self.peer(replaces.master).failed_at.is_some()
            && !self.election.voted_at.get(&replaces.master).is_some_and(has_just_voted);
        if agrees {
            self.record.last_vote = epoch;
            self.election.voted_at.insert(replaces.master, now);
            self.save().await;
            self.node.send(candidate, Bus::Vote { epoch });
        }
    }

    pub async fn count_vote(&mut self, voter: NodeId, epoch: u64) {
        let (me, now) = (self.node.id(), self.node.monotonic());
        let is_open = self.election.starts.is_some_and(|at| now - at <= self.election_timeout());
        if self.election.epoch != Some(epoch) || !is_open || self.failed_master().is_none() {
            return;
        }
        self.election.votes.insert(voter);
        if self.election.votes.len() >= self.settings.majority() {
            self.node.emit(Elected { epoch }).await;
            self.record.owners[self.settings.shard_of(me)] = Ownership { master: me, epoch };
            self.save().await;
            self.assume_role().await;
            self.broadcast(&Bus::Pong(self.gossip()));
        }
    }
}
