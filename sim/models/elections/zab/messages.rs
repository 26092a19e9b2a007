//! What ZAB's servers say to one another, always over connections.

use super::log::{Entry, Recency, Zxid};
use crate::prelude::*;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Vote {
    pub recency: Recency,
    pub leader: NodeId,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Looking,
    Following,
    Leading,
}

/// Where its sender stands in the election.
#[derive(Clone, Copy, Debug)]
pub(super) struct Notification {
    pub role: Role,
    /// Counts elections. It is kept in memory only, and is not an epoch.
    pub round: u64,
    pub vote: Vote,
}

impl Message for Notification {
    fn kind(&self) -> &'static str {
        "vote"
    }
}

impl fmt::Display for Notification {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Vote { recency: Recency { epoch, last }, leader } = self.vote;
        match self.role {
            Role::Looking => write!(f, "vote {leader} (epoch {epoch}, zxid {last})"),
            Role::Following => write!(f, "I follow {leader}"),
            Role::Leading => f.write_str("I lead"),
        }
    }
}

/// What passes between a leader and a follower or an observer, in the order of first use.
#[derive(Clone)]
pub(super) enum Packet<C> {
    FollowerInfo {
        accepted_epoch: u64,
    },
    NewEpoch(u64),
    /// It is no promise if the sender had accepted this epoch before, perhaps from a rival.
    AckEpoch {
        recency: Recency,
        is_promise: bool,
    },
    /// ZooKeeper's TRUNC, DIFF and NEWLEADER in one.
    NewLeader {
        keep_through: Zxid,
        entries: Vec<Entry<C>>,
    },
    AckNewLeader(Zxid),
    UpToDate {
        committed: Zxid,
    },
    Forward(C),
    Propose(Entry<C>),
    /// Covers all earlier proposals too, and so does `Commit`.
    Ack(Zxid),
    Commit(Zxid),
    Inform(Entry<C>),
    Ping,
    Pong {
        sessions: Vec<u64>,
    },
}

pub(super) fn declare(about: &mut About) {
    about
        .message("vote", "Says whom a server votes for, follows, or that it leads.")
        .message("follower-info", "Tells a nominee the latest epoch that a server has accepted.")
        .message("new-epoch", "A nominee proposes its epoch.")
        .message("ack-epoch", "A server accepts the epoch, and says how recent its history is.")
        .message("new-leader", "Tells a server what to cut from its log, and what to add.")
        .message("ack-new-leader", "A server has the leader's history on disk.")
        .message("up-to-date", "Lets a server serve clients.")
        .message("forward", "Passes a client's write to the leader.")
        .message("propose", "A leader's new entry.")
        .message("ack", "A follower has the entries so far on disk.")
        .message("commit", "A majority has the entries so far.")
        .message("inform", "A committed entry, for an observer.")
        .message("ping", "A leader's heartbeat.")
        .message("pong", "Its answer, which names the sessions that were heard from.");
}

impl<C: Message> Message for Packet<C> {
    fn kind(&self) -> &'static str {
        match self {
            Self::FollowerInfo { .. } => "follower-info",
            Self::NewEpoch(_) => "new-epoch",
            Self::AckEpoch { .. } => "ack-epoch",
            Self::NewLeader { .. } => "new-leader",
            Self::AckNewLeader(_) => "ack-new-leader",
            Self::UpToDate { .. } => "up-to-date",
            Self::Forward(_) => "forward",
            Self::Propose(_) => "propose",
            Self::Ack(_) => "ack",
            Self::Commit(_) => "commit",
            Self::Inform(_) => "inform",
            Self::Ping => "ping",
            Self::Pong { .. } => "pong",
        }
    }

    fn is_routine(&self) -> bool {
        match self {
            Self::Forward(command) => command.is_routine(),
            Self::Propose(entry) | Self::Inform(entry) => entry.proposal.is_routine(),
            Self::Ack(_) | Self::Commit(_) | Self::Ping | Self::Pong { .. } => true,
            _ => false,
        }
    }
}

impl<C: Message> fmt::Display for Packet<C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = self.kind();
        match self {
            Self::FollowerInfo { accepted_epoch } => write!(f, "accepted epoch {accepted_epoch}"),
            Self::NewEpoch(epoch) => write!(f, "new epoch {epoch}"),
            Self::AckEpoch { recency, .. } => write!(f, "ack epoch; last zxid {}", recency.last),
            Self::NewLeader { keep_through, entries } => {
                write!(f, "keep up to {keep_through}, add {}", entries.len())
            }
            Self::Forward(command) => write!(f, "{kind} {command}"),
            Self::Propose(entry) | Self::Inform(entry) => {
                write!(f, "{kind} {}: {}", entry.zxid, entry.proposal)
            }
            Self::Ack(zxid) | Self::Commit(zxid) => write!(f, "{kind} {zxid}"),
            _ => f.write_str(kind),
        }
    }
}
