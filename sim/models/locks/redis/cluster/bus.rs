//! What the nodes of a Redis Cluster say to one another.

use crate::prelude::*;
use std::fmt;

/// Who owns a range of slots. Of two such claims, that of the later epoch stands.
#[derive(Clone, Copy)]
pub(super) struct Ownership {
    pub master: NodeId,
    pub epoch: u64,
}

/// All that a node knows, which goes with each ping and pong.
#[derive(Clone)]
pub(super) struct Gossip {
    pub epoch: u64,
    pub owners: Vec<Ownership>,
    pub suspects: Vec<NodeId>,
    /// How far its replication has got.
    pub offset: u64,
}

#[derive(Clone)]
pub(super) enum Bus {
    Ping(Gossip),
    Pong(Gossip),
    /// Most masters cannot reach this node.
    Fail(NodeId),
    /// A replica stands for election in `epoch`, in place of the master that it `replaces`.
    VoteRequest {
        epoch: u64,
        replaces: Ownership,
    },
    Vote {
        epoch: u64,
    },
}

pub(super) fn declare(about: &mut About) {
    about
        .leaves_out("The cluster bus's connections, and its sampling: each ping tells all.")
        .message("ping", "A node's heartbeat, with who owns the slots and whom it suspects.")
        .message("pong", "The answer to a ping, or a new master's announcement.")
        .message("fail", "Most masters have found a node down.")
        .message("vote-request", "A replica asks to replace its master.")
        .message("vote", "A master agrees to that.");
}

impl Message for Bus {
    fn kind(&self) -> &'static str {
        match self {
            Self::Ping(_) => "ping",
            Self::Pong(_) => "pong",
            Self::Fail(_) => "fail",
            Self::VoteRequest { .. } => "vote-request",
            Self::Vote { .. } => "vote",
        }
    }

    fn is_routine(&self) -> bool {
        matches!(self, Self::Ping(_) | Self::Pong(_))
    }
}

impl fmt::Display for Bus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ping(_) => f.write_str("PING"),
            Self::Pong(_) => f.write_str("PONG"),
            Self::Fail(node) => write!(f, "FAIL {node}"),
            Self::VoteRequest { epoch, .. } => write!(f, "vote for me in epoch {epoch}"),
            Self::Vote { .. } => f.write_str("vote"),
        }
    }
}
