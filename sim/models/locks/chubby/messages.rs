//! What Chubby's client library and master say to each other.

use crate::{
    models::locks::workload::{Key, Mode},
    prelude::*,
};
use std::fmt;

pub(super) fn declare(about: &mut About) {
    about
        .message("open-session", "A client asks for a session.")
        .message("keep-alive", "A client asks for more lease. The master holds it for a while.")
        .message("try-acquire", "A client asks for a lock.")
        .message("release", "A client gives a lock back.")
        .message("lease", "A session is opened, or its lease extended.")
        .message("sequencer", "The lock is granted.")
        .message("busy", "The lock is held, or in its lock-delay.")
        .message("released", "The answer to a release.")
        .message("no-session", "The session has expired.");
}

#[derive(Clone, Copy, Debug, Hash)]
pub(super) enum Command {
    Open {
        owner: NodeId,
    },
    /// `left` is what remains of the lease by the client's reckoning.
    KeepAlive {
        session: u64,
        left: Time,
    },
    TryAcquire {
        session: u64,
        key: Key,
        mode: Mode,
    },
    Release {
        session: u64,
        key: Key,
        by: NodeId,
    },
    /// Only the master asks for this.
    Expire {
        session: u64,
    },
    /// Only the master asks for this: it ends the lock-delay that began at the index `since`.
    Reopen {
        key: Key,
        since: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Reply {
    /// `length` counts from when the request reached the master.
    Lease {
        session: u64,
        length: Time,
    },
    Sequencer {
        generation: u64,
    },
    Busy,
    Released,
    NoSession,
}

impl Message for Command {
    fn kind(&self) -> &'static str {
        match self {
            Self::Open { .. } => "open-session",
            Self::KeepAlive { .. } => "keep-alive",
            Self::TryAcquire { .. } => "try-acquire",
            Self::Release { .. } => "release",
            Self::Expire { .. } => "expire",
            Self::Reopen { .. } => "reopen",
        }
    }

    fn is_routine(&self) -> bool {
        matches!(self, Self::KeepAlive { .. } | Self::TryAcquire { .. })
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.kind())
    }
}

impl Message for Reply {
    fn kind(&self) -> &'static str {
        match self {
            Self::Lease { .. } => "lease",
            Self::Sequencer { .. } => "sequencer",
            Self::Busy => "busy",
            Self::Released => "released",
            Self::NoSession => "no-session",
        }
    }

    fn is_routine(&self) -> bool {
        matches!(self, Self::Lease { .. } | Self::Busy)
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sequencer { generation } => write!(f, "sequencer {generation}"),
            _ => f.write_str(self.kind()),
        }
    }
}
