//! The part of etcd's API that the mutex uses.

use crate::{models::locks::workload::Key, prelude::*};
use std::fmt;

pub(super) fn declare(about: &mut About) {
    about
        .message("lease-grant", "A client asks for a lease.")
        .message("keep-alive", "A client renews its lease. This is not written to the log.")
        .message("put", "A client creates its key, and asks for the one before it.")
        .message("get", "A client asks for its own key, or the one before it.")
        .message("watch", "A client asks to hear when a key is deleted.")
        .message("delete", "A client deletes its key.")
        .message("lease", "A lease is granted or renewed.")
        .message("not-found", "The lease or the key is gone.")
        .message("created", "The answer to a put.")
        .message("found", "The answer to a get.")
        .message("deleted", "The answer to a watch or a delete.");
}

/// A contender's key, which etcd spells `LOCK/LEASE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Name {
    pub lock: Key,
    pub lease: u64,
}

#[derive(Clone, Copy, Debug, Hash)]
pub(super) enum Command {
    Grant {
        owner: NodeId,
        ttl: Time,
    },
    KeepAlive {
        lease: u64,
    },
    /// Only the leader asks for this.
    Revoke {
        lease: u64,
    },
    /// A transaction: create the key unless it exists, and find the one before it.
    Put(Name),
    Get(Name),
    /// The newest key of `lock` that was created before `revision`.
    GetBefore {
        lock: Key,
        revision: u64,
    },
    /// Waits for the deletion of the key that was created at `revision`.
    Watch {
        revision: u64,
    },
    Delete {
        name: Name,
        by: NodeId,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Reply {
    Lease {
        lease: u64,
        ttl: Time,
    },
    NotFound,
    /// The create revisions of the key and of the one before it.
    Created {
        revision: u64,
        before: Option<u64>,
    },
    Found {
        revision: u64,
    },
    Deleted,
}

impl Message for Command {
    fn kind(&self) -> &'static str {
        match self {
            Self::Grant { .. } => "lease-grant",
            Self::KeepAlive { .. } => "keep-alive",
            Self::Revoke { .. } => "lease-revoke",
            Self::Put(_) => "put",
            Self::Get(_) | Self::GetBefore { .. } => "get",
            Self::Watch { .. } => "watch",
            Self::Delete { .. } => "delete",
        }
    }

    fn is_routine(&self) -> bool {
        matches!(self, Self::KeepAlive { .. } | Self::Watch { .. })
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Grant { ttl, .. } => write!(f, "grant a {ttl} lease"),
            Self::KeepAlive { lease } => write!(f, "keep lease {lease} alive"),
            Self::Revoke { lease } => write!(f, "revoke lease {lease}"),
            Self::Put(_) => f.write_str("put my key"),
            Self::Get(_) => f.write_str("get my key"),
            Self::GetBefore { revision, .. } => write!(f, "any key before {revision}?"),
            Self::Watch { revision } => write!(f, "watch revision {revision}"),
            Self::Delete { .. } => f.write_str("delete my key"),
        }
    }
}

impl Message for Reply {
    fn kind(&self) -> &'static str {
        match self {
            Self::Lease { .. } => "lease",
            Self::NotFound => "not-found",
            Self::Created { .. } => "created",
            Self::Found { .. } => "found",
            Self::Deleted => "deleted",
        }
    }

    fn is_routine(&self) -> bool {
        matches!(self, Self::Lease { .. })
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Lease { lease, ttl } => write!(f, "lease {lease}, {ttl}"),
            Self::NotFound => f.write_str("not found"),
            Self::Created { revision, before: None } => write!(f, "revision {revision}, first"),
            Self::Created { revision, before: Some(before) } => {
                write!(f, "revision {revision}, behind {before}")
            }
            Self::Found { revision } => write!(f, "revision {revision}"),
            Self::Deleted => f.write_str("deleted"),
        }
    }
}
