//! What Chubby's client library and master say to each other.

use crate::{
    checks::exclusion::{Key, Mode},
    prelude::*,
};

messages! {
    pub(super) const MESSAGES;
    #[derive(Copy, Debug, Hash)]
    pub(super) enum Command {
        /// A client asks for a session.
        "open-session" Open { owner: NodeId };
        /// A client asks for more lease. The master holds it for a while.
        "keep-alive" KeepAlive {
            session: u64,
            /// What remains of the lease by the client's reckoning.
            left: Time,
        } routine;
        /// A client asks for a lock.
        "try-acquire" TryAcquire { session: u64, key: Key, mode: Mode } routine;
        /// A client gives a lock back.
        "release" Release { session: u64, key: Key, by: NodeId };
        // Only the master asks for these two. One ends the lock-delay that began at index `since`.
        "expire" Expire { session: u64 };
        "reopen" Reopen { key: Key, since: u64 };
    }
    #[derive(Copy, Debug)]
    pub(super) enum Reply {
        /// A session is opened, or its lease extended.
        "lease" Lease {
            session: u64,
            /// It counts from when the request reached the master.
            length: Time,
        } routine;
        /// The lock is granted.
        "sequencer" Sequencer { generation: u64 } => ("sequencer {generation}");
        /// The lock is held, or in its lock-delay.
        "busy" Busy routine;
        /// The answer to a release.
        "released" Released;
        /// The session has expired.
        "no-session" NoSession;
    }
}
