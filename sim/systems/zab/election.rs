//! Fast leader election. Each server votes for the best candidate that it has heard of, and
//! decides for itself when the election is over.

use super::{
    Incoming, Peer, VoteOrder,
    messages::{Notification, Role, Vote},
};
use crate::{checks::consensus::Campaigning, prelude::*, systems::replication::StateMachine};
use std::collections::BTreeMap;

events! {
    pub(super) const EVENTS;
    /// A server ends its election. The nominee leads only once a majority accepts its epoch.
    "leader.nominated" pub(super) struct Nominated { leader: NodeId }
        => ("settles on {leader} as leader");
}

/// What one election has heard.
#[derive(Default)]
struct Tally {
    /// The other voters' votes in this round.
    votes: BTreeMap<NodeId, Vote>,
    /// The voters that have a leader already, from whatever round.
    settled: BTreeMap<NodeId, Notification>,
}

impl<M: StateMachine> Peer<'_, M> {
    /// Gives the server that should lead.
    pub(super) async fn elect(&mut self) -> NodeId {
        let (node, settings) = (self.node, self.settings);
        let round = self.stance.round + 1;
        self.stance = Notification { role: Role::Looking, round, vote: self.log.own_vote() };
        self.show_role(Bar::Phase, format_args!("looking"));
        if self.is_voter(node.id()) {
            node.detail(self.stance.vote.recency);
            node.emit(Campaigning { term: self.log.accepted_epoch() + 1 }).await;
        }
        self.broadcast();

        let (mut tally, mut backoff) = (Tally::default(), settings.finalize_wait);
        let mut quiet_since = node.monotonic();
        loop {
            let has_majority = self.has_majority(&tally, self.stance.vote);
            let wait = if has_majority { settings.finalize_wait } else { backoff };
            match self.next(quiet_since + wait, None).await {
                Incoming::Vote(from, heard) if heard.role == Role::Looking => {
                    self.weigh(&mut tally, from, heard);
                }
                Incoming::Vote(from, heard) => {
                    if self.can_join(&mut tally, from, heard) {
                        (self.stance.round, self.stance.vote) = (heard.round, heard.vote);
                        break;
                    }
                }
                Incoming::Deadline if has_majority => break,
                Incoming::Deadline => {
                    self.broadcast();
                    backoff = (backoff * 2).min(settings.max_backoff);
                }
                Incoming::Packet(link, _) => {
                    node.close(link);
                    continue;
                }
                _ => continue,
            }
            quiet_since = node.monotonic();
        }

        let leader = self.stance.vote.leader;
        self.stance.role = if leader == node.id() { Role::Leading } else { Role::Following };
        match (self.stance.vote.recency, self.log.recency()) {
            (chosen, own) if chosen < own => {
                node.detail(format_args!("for its id: it has {chosen}, against {own} here"));
            }
            (chosen, _) => node.detail(chosen),
        }
        node.emit(Nominated { leader }).await;
        leader
    }

    /// Takes in the vote of a server that is looking too.
    fn weigh(&mut self, tally: &mut Tally, from: NodeId, heard: Notification) {
        tally.settled.remove(&from);
        if heard.round < self.stance.round {
            return self.tell(from);
        }
        let is_new_round = heard.round > self.stance.round;
        if is_new_round {
            (self.stance.round, self.stance.vote) = (heard.round, self.log.own_vote());
            tally.votes.clear();
        }
        let is_better = match self.settings.vote_order {
            VoteOrder::History => heard.vote > self.stance.vote,
            VoteOrder::Id => heard.vote.leader > self.stance.vote.leader,
        };
        if is_better {
            self.stance.vote = heard.vote;
        }
        if is_new_round || is_better {
            self.broadcast();
        }
        tally.votes.insert(from, heard.vote);
    }

    /// Takes in the word of a server that has a leader. True if a majority is behind that leader.
    fn can_join(&self, tally: &mut Tally, from: NodeId, heard: Notification) -> bool {
        let (leader, is_this_round) = (heard.vote.leader, heard.round == self.stance.round);
        tally.settled.insert(from, heard);
        if is_this_round {
            tally.votes.insert(from, heard.vote);
        }
        // Followers go on naming a leader for a while after it has died, so it must speak itself.
        let is_leading = match tally.settled.get(&leader) {
            Some(own_word) => own_word.role == Role::Leading,
            None => leader == self.node.id() && is_this_round,
        };
        let behind = tally.settled.values().filter(|other| other.vote.leader == leader).count();
        let has_won = is_this_round && self.has_majority(tally, heard.vote);
        is_leading && (has_won || behind >= self.voters.majority())
    }

    fn has_majority(&self, tally: &Tally, vote: Vote) -> bool {
        let own = self.is_voter(self.node.id()) && self.stance.vote == vote;
        let others = tally.votes.values().filter(|&&other| other == vote).count();
        others + usize::from(own) >= self.voters.majority()
    }

    /// A server that has a leader says so to any that is looking. An observer's vote is only
    /// ever such a question.
    pub(super) fn hear(&mut self, received: Received<Notification>) -> Incoming<M::Command> {
        let Received { from, body: heard, reply_to, .. } = received;
        // Two servers that connect to each other at once both keep the same one of the two.
        let known = self.channels.get(&from).copied().filter(|&known| self.node.is_open(known));
        let new_channel = reply_to.connection().filter(|&channel| Some(channel) > known);
        self.channels.extend(new_channel.map(|channel| (from, channel)));
        match (self.stance.role, heard.role) {
            (Role::Looking, _) if self.is_voter(from) => {
                // The sender may have been down when this server last voted.
                if new_channel.is_some_and(|channel| self.node.is_open(channel)) {
                    self.tell(from);
                }
                return Incoming::Vote(from, heard);
            }
            (Role::Following | Role::Leading, Role::Looking) => self.tell(from),
            _ => {}
        }
        Incoming::Handled
    }

    fn broadcast(&mut self) {
        let me = self.node.id();
        self.voters.iter().filter(|&voter| voter != me).for_each(|voter| self.tell(voter));
    }

    fn tell(&mut self, server: NodeId) {
        let node = self.node;
        let channel = self.channels.get(&server).copied().filter(|&known| node.is_open(known));
        let channel = channel.unwrap_or_else(|| node.connect(server));
        self.channels.insert(server, channel);
        node.send(channel, self.stance);
    }
}
