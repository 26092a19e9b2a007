//! What Raft and ZAB share: the state machine that they drive, its clients, and the checkers.
//!
//! A service implements [`StateMachine`] and is called through a [`Client`]. A consensus protocol
//! keeps a [`Replica`] of it on each server, and puts the replica's [`Proposal`]s in one order:
//!
//! ```text
//! loop {
//!     match race(node.receive::<PeerMessage>(), replica.input()).await {
//!         Either::First(message) => ...,     // calls replica.lead, follow and apply
//!         Either::Second(input) => replica.handle(input).await,
//!     }
//!     while let Some(proposal) = replica.next_proposal() { ... }
//! }
//! ```

mod checkers;
mod client;
mod machine;
pub(crate) mod register;
mod replica;

pub(crate) use checkers::{Campaigning, Committed, Elected, Reached, SteppedDown, add_checkers};
pub(crate) use client::Client;
pub(crate) use machine::{Caller, Context, Handling, StateMachine};
pub(crate) use replica::{Proposal, Replica};

use crate::prelude::*;

/// Declares the shared events, invariants, metrics and the `redirect` message. A model declares
/// the kinds of its own commands and replies.
pub(crate) fn declare(about: &mut About) {
    about.message("redirect", "A server that does not lead names the one that it thinks does.");
    checkers::declare(about);
}
