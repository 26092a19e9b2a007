//! The events of the lock models, and the steps between them.

use super::{Key, Mode};
use crate::prelude::*;
use std::fmt::{self, Display};

/// `prefix` and the value, or nothing if there is no value.
pub(crate) fn clause<T: Display>(prefix: &'static str, value: Option<T>) -> impl Display {
    fmt::from_fn(move |f| value.as_ref().map_or(Ok(()), |value| write!(f, "{prefix}{value}")))
}

/// Says which value is meant, if the store has several.
pub(super) fn at(key: Key) -> impl Display {
    clause(" at key ", (key.0 > 0).then_some(key.0))
}

/// What a client does that no event tells of. Only the checkers see it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    AsksForLock,
    StartsWork,
    EndsWork,
    /// It has made all the rounds that it was to make.
    Retires,
}

events! {
    /// A client sets out to take the lock and do its work.
    "round.begun" routine pub(crate) struct Begun {} => ("begins a round");
    /// A client has finished its round, or given it up.
    "round.ended" routine pub(crate) struct Ended {} => ("ends its round");
    /// A try for the lock came to nothing.
    "lock.refused" routine pub(crate) struct Refused { key: Key } => ("does not get {key}");
    /// A client believes that it holds the lock.
    "lock.acquired" pub(crate) struct Acquired { key: Key, mode: Mode, token: Option<u64> } => (
        "acquires {key}{}{}",
        if *mode == Mode::Shared { " to read" } else { "" },
        clause(", token ", *token)
    );
    /// A client has taken a lock that it already holds.
    "lock.reentered" pub(crate) struct Reentered { key: Key } => ("takes {key} again, nested");
    /// A client no longer relies on the lock, and is about to give it back.
    "lock.releasing" pub(crate) struct Releasing { key: Key } => ("releases {key}");
    /// The work ended with an error.
    "work.failed" pub(crate) struct Failed {} => ("fails in its work");
    /// A client has read the store.
    "store.read" pub(crate) struct Read { key: Key, value: u64 } => ("reads {value}{}", at(*key));
    /// A client has heard that the store accepted its write.
    "store.written" pub(crate) struct Written { key: Key, value: u64 }
        => ("writes {value}{}", at(*key));
    /// A client has heard that the store refused its read or write.
    "store.refused" pub(crate) struct Fenced { key: Key, reason: super::store::Refusal }
        => ("is refused by the store{}: {reason}", at(*key));
    /// The store has accepted a write.
    "store.applied" routine pub(crate) struct Applied {
        key: Key,
        writer: NodeId,
        value: u64,
        /// How many writes the value has had, with this one.
        version: u64,
        /// The version that the writer read.
        based_on: u64,
        /// Whether this is a job's result, which should be written only once.
        once: bool,
    } => ("stores {value}{} for {writer}", at(*key));

    /// A server has granted the lock.
    "lock.granted" routine pub(crate) struct Granted { key: Key, holder: NodeId }
        => ("grants {key} to {holder}");
    /// A server has ended a lease that ran out.
    "lock.expired" pub(crate) struct Expired { key: Key, holder: NodeId }
        => ("expires {holder}'s lease{}", clause(" on ", (key.0 > 0).then_some(key)));
    /// A server has removed a lock at a client's request.
    "lock.removed" routine pub(crate) struct Removed { key: Key, holder: NodeId, by: NodeId }
        => ("removes {holder}'s hold on {key}, as {by} asks");
}
