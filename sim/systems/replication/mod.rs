//! What Raft and ZAB share: the state machine that they drive, and its clients.
//!
//! A service implements [`StateMachine`], and is called through a [`Client`].

mod client;
mod machine;
mod replica;

pub use client::Client;
pub use machine::{Caller, Context, Handling, StateMachine};
pub(crate) use replica::{Proposal, Replica};

use crate::{checks::consensus, prelude::*};

/// Declares the shared events, invariants, metrics and the `redirect` message. A model declares
/// the kinds of its own commands and replies.
pub(crate) fn declare(about: &mut About) {
    about.messages(client::MESSAGES);
    consensus::declare(about);
}
