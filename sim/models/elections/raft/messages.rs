//! What Raft servers send each other.

use super::storage::{Entry, Position};
use crate::prelude::*;
use std::{fmt, rc::Rc};

pub(super) fn declare(about: &mut About) {
    about
        .message("request-pre-vote", "A server asks whether it would get a vote.")
        .message("pre-vote", "The answer, which promises nothing.")
        .message("request-vote", "A candidate asks for a vote.")
        .message("vote", "A vote, granted or refused.")
        .message("append", "A leader sends entries of its log.")
        .message("heartbeat", "An append with no entries.")
        .message("accepted", "A follower's log agrees with the leader's up to some index.")
        .message("rejected", "An append does not fit the follower's log, or its term is over.");
}

/// A message and its sender's term.
#[derive(Clone)]
pub(super) struct Packet<C> {
    pub term: u64,
    pub body: Body<C>,
}

#[derive(Clone)]
pub(super) enum Body<C> {
    /// With the position of the sender's last entry.
    RequestPreVote(Position),
    PreVote {
        granted: bool,
    },
    /// With the position of the candidate's last entry.
    RequestVote(Position),
    Vote {
        granted: bool,
    },
    Append(Append<C>),
    Accepted {
        matched: u64,
        is_routine: bool,
    },
    /// With the index after which to try again; none if it is the term that is wrong.
    Rejected {
        retry_after: Option<u64>,
    },
}

#[derive(Clone)]
pub(super) struct Append<C> {
    /// The entry just before these, which the follower must already hold.
    pub previous: Position,
    pub entries: Vec<Rc<Entry<C>>>,
    pub committed: u64,
}

impl<C: Message> Append<C> {
    pub fn is_routine(&self) -> bool {
        self.entries.iter().all(|entry| entry.proposal.as_ref().is_some_and(|it| it.is_routine()))
    }
}

impl<C> fmt::Display for Packet<C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let term = self.term;
        match &self.body {
            Body::RequestPreVote(_) => write!(f, "could I win term {term}?"),
            Body::PreVote { granted: true } => f.write_str("you could"),
            Body::PreVote { granted: false } => f.write_str("you could not"),
            Body::RequestVote(_) => write!(f, "vote for me in term {term}"),
            Body::Vote { granted: true } => write!(f, "yes, term {term}"),
            Body::Vote { granted: false } => write!(f, "no, term {term}"),
            Body::Append(Append { previous: Position { index, .. }, entries, .. }) => {
                match entries.len() as u64 {
                    0 => write!(f, "heartbeat, term {term}"),
                    1 => write!(f, "append entry {}", index + 1),
                    count => write!(f, "append entries {} to {}", index + 1, index + count),
                }
            }
            Body::Accepted { matched, .. } => write!(f, "have up to {matched}"),
            Body::Rejected { retry_after: Some(index) } => write!(f, "resend from {}", index + 1),
            Body::Rejected { retry_after: None } => write!(f, "it is term {term} now"),
        }
    }
}

impl<C: Message> Message for Packet<C> {
    fn kind(&self) -> &'static str {
        match &self.body {
            Body::RequestPreVote(_) => "request-pre-vote",
            Body::PreVote { .. } => "pre-vote",
            Body::RequestVote(_) => "request-vote",
            Body::Vote { .. } => "vote",
            Body::Append(append) if append.entries.is_empty() => "heartbeat",
            Body::Append(_) => "append",
            Body::Accepted { .. } => "accepted",
            Body::Rejected { .. } => "rejected",
        }
    }

    fn is_routine(&self) -> bool {
        match &self.body {
            Body::Append(append) => append.is_routine(),
            Body::Accepted { is_routine, .. } => *is_routine,
            _ => false,
        }
    }
}
