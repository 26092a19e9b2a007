//! The messages of the commit protocols.

use super::{Decision, Txn};
use crate::prelude::*;
use std::fmt;

#[derive(Clone, Copy, Debug)]
pub(super) enum Wire {
    Prepare { txn: Txn, change: i64 },
    Vote { txn: Txn, yes: bool },
    Decide { txn: Txn, decision: Decision },
    Ack { txn: Txn },
    Query { txn: Txn },
    Answer { txn: Txn, decision: Decision },
    // Only three-phase commit sends the rest.
    Precommit { txn: Txn },
    Retreat { txn: Txn },
    InDoubt { txn: Txn, can_lead: bool },
}

pub(super) fn declare(about: &mut About) {
    about
        .message("prepare", "The coordinator asks for a vote.")
        .message("vote", "A participant's yes or no.")
        .message("commit", "The decision to commit.")
        .message("abort", "The decision to abort.")
        .message("ack", "A participant has done as it was told.")
        .message("query", "A participant in doubt asks how a transaction ended.")
        .message("answer", "The reply to a query.");
}

impl Message for Wire {
    fn kind(&self) -> &'static str {
        match self {
            Self::Prepare { .. } => "prepare",
            Self::Vote { .. } => "vote",
            Self::Decide { decision: Decision::Commit, .. } => "commit",
            Self::Decide { decision: Decision::Abort, .. } => "abort",
            Self::Ack { .. } => "ack",
            Self::Query { .. } => "query",
            Self::Answer { .. } | Self::InDoubt { .. } => "answer",
            Self::Precommit { .. } => "precommit",
            Self::Retreat { .. } => "retreat",
        }
    }

    fn is_routine(&self) -> bool {
        matches!(self, Self::Query { .. })
    }
}

impl Request for Wire {
    type Reply = Self;
}

impl fmt::Display for Wire {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Prepare { txn, change } => write!(f, "prepare T{txn} ({change:+})"),
            Self::Vote { txn, yes } => write!(f, "{} to T{txn}", if *yes { "yes" } else { "no" }),
            Self::Decide { txn, decision } => write!(f, "{decision} T{txn}"),
            Self::Ack { txn } => write!(f, "ack T{txn}"),
            Self::Query { txn } => write!(f, "how did T{txn} end?"),
            Self::Answer { txn, decision } => write!(f, "T{txn}: {decision}"),
            Self::Precommit { txn } => write!(f, "precommit T{txn}"),
            Self::Retreat { txn } => write!(f, "retreat T{txn}"),
            Self::InDoubt { txn, .. } => write!(f, "T{txn}: in doubt"),
        }
    }
}
