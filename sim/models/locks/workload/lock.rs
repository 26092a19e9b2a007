//! What the workload asks of a lock.

use crate::prelude::*;
use serde::Serialize;
use std::fmt;

/// The number of a lock, or of a value in the store: 0 if it is the only one, else from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct Key(pub u32);

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            0 => f.write_str("the lock"),
            number => write!(f, "lock {number}"),
        }
    }
}

/// Whether others may hold the lock at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mode {
    Exclusive,
    Shared,
}

/// What a client asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub key: Key,
    pub mode: Mode,
    /// Stands for the thread that asks. It is random, and one round's tries and nested
    /// acquisitions all have the same.
    pub thread: u64,
}

/// What a client gets.
pub(crate) struct Grant<H> {
    /// The fencing token, if the lock issues them.
    pub token: Option<u64>,
    /// Whatever the lock needs in order to release.
    pub handle: H,
}

/// One client's side of a lock. It lives until the client crashes.
pub(crate) trait Lock: 'static {
    type Handle: 'static;

    /// Tries once. A lock with a queue waits in it. After None the workload waits for `retry`
    /// and tries again, or gives up.
    async fn acquire(&mut self, node: Node, claim: Claim) -> Option<Grant<Self::Handle>>;

    /// Gives a grant back. A client that forgets to do so just drops the handle.
    async fn release(&mut self, node: Node, claim: Claim, handle: Self::Handle);
}
