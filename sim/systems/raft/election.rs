//! Leader election: sections 5.2 and 5.4.1 of the paper, and 9.6 of the dissertation.

use super::{Role, Server, appending::Progress, messages::Rpc, storage::Position};
use crate::{
    checks::consensus::{Campaigning, Elected},
    prelude::*,
    systems::replication::StateMachine,
};
use std::collections::BTreeSet;

events! {
    pub(super) const EVENTS;
    /// A server has sent its vote to a candidate.
    "vote.granted" pub(super) struct Voted { candidate: NodeId, term: u64 }
        => ("votes for {candidate} in term {term}");
}

events! {
    pub(super) const REMARKS;
    /// A server refuses a candidate its vote.
    "vote.refused" struct Refused { candidate: NodeId, term: u64, because: &'static str }
        => ("refuses {candidate} its vote in term {term}: {because}");
    /// A server says that it would not vote for another.
    "pre-vote.refused" struct Discouraged { asker: NodeId, because: &'static str }
        => ("refuses {asker} its pre-vote: {because}");
}

const NEWER_LOG: &str = "its own log is newer";
const OLD_TERM: &str = "that term is over";

impl<M: StateMachine> Server<'_, M> {
    pub(super) fn reset_election_timer(&mut self) {
        let timeout = self.node.draw("election-timeout", &self.settings.election_timeout);
        self.deadline = self.node.monotonic() + timeout;
    }

    /// Whether it leads, or heard its leader so lately that no follower should have timed out.
    pub(super) fn has_leader(&self) -> bool {
        let shortest = self.settings.election_timeout.shortest();
        self.is_leader()
            || self.leader_heard.is_some_and(|at| self.node.monotonic() < at + shortest)
    }

    pub(super) async fn time_out(&mut self) {
        if !self.settings.pre_vote {
            return self.campaign().await;
        }
        self.take_role(Role::PreCandidate(BTreeSet::new()), None);
        self.reset_election_timer();
        let term = self.storage.term() + 1;
        for peer in self.peers() {
            self.send(peer, Rpc::RequestPreVote { term, last: self.storage.last() });
        }
        self.count_pre_vote(self.node.id(), term).await;
    }

    pub(super) fn answer_pre_vote(&self, asker: NodeId, term: u64, last: Position) {
        let refusal = (self.has_leader().then_some("it still hears its leader"))
            .or((term <= self.storage.term()).then_some(OLD_TERM))
            .or((last < self.storage.last()).then_some(NEWER_LOG));
        refusal.into_iter().for_each(|because| self.node.remark(Discouraged { asker, because }));
        let granted = refusal.is_none();
        let term = if granted { term } else { self.storage.term() };
        self.send(asker, Rpc::PreVote { term, granted });
    }

    pub(super) async fn count_pre_vote(&mut self, voter: NodeId, term: u64) {
        let Role::PreCandidate(voters) = &mut self.role else { return };
        if term == self.storage.term() + 1 {
            voters.insert(voter);
            if voters.len() >= self.servers.majority() {
                self.campaign().await;
            }
        }
    }

    async fn campaign(&mut self) {
        let term = self.storage.term() + 1;
        if let Role::Candidate(voters) = &self.role {
            let (got, needed) = (voters.len(), self.servers.majority());
            self.node.detail(format_args!("it got {got} of the {needed} votes that it needed"));
        }
        self.storage.set_ballot(term, Some(self.node.id()));
        self.take_role(Role::Candidate(BTreeSet::new()), None);
        self.node.emit(Campaigning { term }).await;
        self.sync_vote().await;
        self.reset_election_timer();
        for peer in self.peers() {
            self.send(peer, Rpc::RequestVote { term, last: self.storage.last() });
        }
        self.count_vote(self.node.id()).await;
    }

    pub(super) async fn answer_vote(&mut self, candidate: NodeId, term: u64, last: Position) {
        let refusal = match self.storage.vote() {
            _ if term != self.storage.term() => Some(OLD_TERM),
            Some(vote) if vote != candidate => Some("it has voted already"),
            // A committed entry is on a majority, so a candidate that lacks it meets this refusal.
            _ => (last < self.storage.last()).then_some(NEWER_LOG),
        };
        if let Some(because) = refusal {
            self.node.remark(Refused { candidate, term, because });
            return self.send(candidate, Rpc::Vote { term: self.storage.term(), granted: false });
        }
        self.storage.set_ballot(term, Some(candidate));
        self.sync_vote().await;
        self.reset_election_timer();
        self.send(candidate, Rpc::Vote { term, granted: true });
        self.node.emit(Voted { candidate, term }).await;
    }

    /// Any two majorities share a server. That gives one leader a term only if it remembers.
    async fn sync_vote(&self) {
        if self.rules.sync_vote {
            self.node.sync().await;
        }
    }

    pub(super) async fn count_vote(&mut self, voter: NodeId) {
        let Role::Candidate(voters) = &mut self.role else { return };
        voters.insert(voter);
        if voters.len() < self.servers.majority() {
            return;
        }
        let (now, last) = (self.node.monotonic(), self.storage.last().index);
        let followers = self.peers().map(|peer| Progress::new(peer, last, now)).collect();
        self.take_role(Role::Leader(followers), None);
        self.deadline = now + self.settings.heartbeat;
        self.node.set_role("leader", true);
        let ending = self.storage.last().term;
        if ending > 0 {
            self.node
                .detail(format_args!("its log ends in term {ending}, and no voter's is newer"));
        }
        self.node.emit(Elected { term: self.storage.term() }).await;
        // Until an entry of its own term commits, a leader cannot know which earlier ones have.
        self.append(None).await;
    }
}
