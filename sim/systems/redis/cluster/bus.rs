//! What the nodes of a Redis Cluster say to one another.

use crate::prelude::*;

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

messages! {
    const MESSAGES;
    pub(super) enum Bus {
        /// A node's heartbeat, with who owns the slots and whom it suspects.
        "ping" Ping(gossip: Gossip) => ("PING") routine;
        /// The answer to a ping, or a new master's announcement.
        "pong" Pong(gossip: Gossip) => ("PONG") routine;
        /// Most masters have found a node down.
        "fail" Fail(node: NodeId) => ("FAIL {node}");
        /// A replica asks to replace its master.
        "vote-request" VoteRequest { epoch: u64, replaces: Ownership }
            => ("vote for me in epoch {epoch}");
        /// A master agrees to that.
        "vote" Vote { epoch: u64 };
    }
}

pub(super) fn declare(about: &mut About) {
    about
        .leaves_out("The cluster bus's connections, and its sampling: each ping tells all.")
        .messages(MESSAGES);
}
