//! What clients and servers say to one another, and what goes into the log.

use super::{Folder, Znode};
use crate::prelude::*;
use std::fmt;

/// A request that must go through the log.
#[derive(Clone, Copy, Hash)]
pub(super) enum Write {
    /// Takes up `session` on this connection, or opens a new one.
    Connect {
        client: NodeId,
        session: Option<u64>,
        timeout: Time,
    },
    Create {
        folder: Folder,
        prefix: &'static str,
        guid: Option<u64>,
    },
    Delete(Znode),
}

#[derive(Clone)]
pub(super) enum Ask {
    Write(Write),
    Children {
        folder: Folder,
        watch: bool,
    },
    /// Sets a watch on the node, if it exists.
    Watch(Znode),
    Ping,
}

#[derive(Clone)]
pub(super) enum Reply {
    Connected {
        session: u64,
    },
    SessionExpired,
    Created(Znode),
    Deleted,
    Children(Vec<Znode>),
    Exists(bool),
    Pong,
    /// Nobody waits for this one: a watch has fired.
    Notification,
}

/// An entry of the log.
#[derive(Clone, Hash)]
pub(super) enum Transaction {
    /// `link` names the client's connection, so that the server that has it can answer.
    Write {
        link: u64,
        write: Write,
    },
    Expire {
        session: u64,
    },
    /// It does nothing if a child has been created since the leader looked.
    DeleteContainer(Folder),
}

pub(super) fn declare(about: &mut About) {
    about
        .message("connect", "A client opens a session, or takes it up on a new connection.")
        .message("connected", "The session is open.")
        .message("session-expired", "The session is gone, and its nodes with it.")
        .message("create", "A client asks for an ephemeral sequential node.")
        .message("created", "Tells the client the node's name.")
        .message("delete", "A client deletes a node.")
        .message("deleted", "The node is gone, if it was there.")
        .message("get-children", "A client lists a folder, and may set a watch on it.")
        .message("children", "The folder's nodes.")
        .message("watch", "A client sets a watch on one node.")
        .message("exists", "Says whether there was a node to watch.")
        .message("notification", "A watch has fired. It fires only once.")
        .message("session-ping", "An idle client keeps its session alive.")
        .message("session-pong", "The server's answer.");
}

impl Write {
    fn kind(&self) -> &'static str {
        match self {
            Self::Connect { .. } => "connect",
            Self::Create { .. } => "create",
            Self::Delete(_) => "delete",
        }
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Delete(znode) => write!(f, "delete {znode}"),
            _ => f.write_str(self.kind()),
        }
    }
}

impl Message for Ask {
    fn kind(&self) -> &'static str {
        match self {
            Self::Write(write) => write.kind(),
            Self::Children { .. } => "get-children",
            Self::Watch(_) => "watch",
            Self::Ping => "session-ping",
        }
    }

    fn is_routine(&self) -> bool {
        matches!(self, Self::Ping | Self::Children { .. } | Self::Write(Write::Connect { .. }))
    }
}

impl Request for Ask {
    type Reply = Reply;
}

impl fmt::Display for Ask {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Write(write) => write.fmt(f),
            Self::Children { watch: true, .. } => f.write_str("list and watch"),
            Self::Children { watch: false, .. } => f.write_str("list"),
            Self::Watch(znode) => write!(f, "watch {znode}"),
            Self::Ping => f.write_str("ping"),
        }
    }
}

impl Message for Reply {
    fn kind(&self) -> &'static str {
        match self {
            Self::Connected { .. } => "connected",
            Self::SessionExpired => "session-expired",
            Self::Created(_) => "created",
            Self::Deleted => "deleted",
            Self::Children(_) => "children",
            Self::Exists(_) => "exists",
            Self::Pong => "session-pong",
            Self::Notification => "notification",
        }
    }

    fn is_routine(&self) -> bool {
        !matches!(self, Self::SessionExpired | Self::Created(_) | Self::Notification)
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Connected { session } => write!(f, "session {session}"),
            Self::SessionExpired => f.write_str("session expired"),
            Self::Created(znode) => write!(f, "created {znode}"),
            Self::Children(children) => match &children[..] {
                [] => f.write_str("no nodes"),
                [only] => write!(f, "only {only}"),
                _ => write!(f, "{} nodes", children.len()),
            },
            Self::Exists(false) => f.write_str("no such node"),
            Self::Pong => f.write_str("pong"),
            _ => f.write_str(self.kind()),
        }
    }
}

/// It only ever travels inside ZAB's own messages.
impl Message for Transaction {
    fn kind(&self) -> &'static str {
        "propose"
    }

    fn is_routine(&self) -> bool {
        true
    }
}

impl fmt::Display for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Write { write, .. } => write.fmt(f),
            Self::Expire { session } => write!(f, "expire session {session}"),
            Self::DeleteContainer(_) => f.write_str("delete container"),
        }
    }
}
