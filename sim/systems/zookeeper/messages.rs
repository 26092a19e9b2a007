//! What clients and servers say to one another, and what goes into the log.

use super::{Data, Folder, Znode};
use crate::prelude::*;
use std::rc::Rc;

messages! {
    pub(super) const MESSAGES;
    /// A request that must go through the log.
    #[derive(Hash)]
    pub(super) enum Write {
        /// A client opens a session, or takes it up on a new connection.
        "connect" Connect { client: NodeId, session: Option<u64>, timeout: Time } routine;
        /// A client asks for an ephemeral sequential node.
        "create" Create { folder: Folder, prefix: &'static str, guid: Option<u64> };
        /// A client deletes a node.
        "delete" Delete(znode: Znode) => ("delete {znode}");
        /// A client sets a folder's data, perhaps only if it has a certain version.
        "set-data" SetData { folder: Folder, text: Rc<str>, version: Option<u64> } => ("set {text}");
    }

    pub(super) enum Ask -> Reply {
        { write.kind() } Write(write: Write) => ("{write}") routine if write.is_routine();
        /// A client lists a folder, and may set a watch on it.
        "get-children" Children { folder: Folder, watch: bool }
            => { if *watch { "list and watch" } else { "list" } } routine;
        /// A client reads a folder's data.
        "get-data" Data(folder: Folder);
        /// A client sets a watch on one node.
        "watch" Watch(znode: Znode) => ("watch {znode}");
        /// An idle client keeps its session alive.
        "session-ping" Ping => ("ping") routine;
    }

    pub(super) enum Reply {
        /// The session is open.
        "connected" Connected { session: u64 } => ("session {session}") routine;
        /// The session is gone, and its nodes with it.
        "session-expired" SessionExpired => ("session expired");
        /// Tells the client the node's name.
        "created" Created(znode: Znode) => ("created {znode}");
        /// The node is gone, if it was there.
        "deleted" Deleted routine;
        /// The folder's nodes.
        "children" Children(children: Vec<Znode>) => {
            match &children[..] {
                [] => "no nodes".into(),
                [only] => format!("only {only}"),
                _ => format!("{} nodes", children.len()),
            }
        } routine;
        /// A folder's data, or that it has another version than a write expected.
        "data" Data(data: Data) => ("version {}", data.version);
        "data" BadVersion => ("bad version");
        /// Says whether there was a node to watch.
        "exists" Exists(exists: bool) => { if *exists { "exists" } else { "no such node" } } routine;
        /// A watch has fired. It fires only once.
        "notification" Notification;
        /// The server's answer to a ping.
        "session-pong" Pong => ("pong") routine;
    }

    // An entry of the log. It only ever travels inside ZAB's own messages.
    #[derive(Hash)]
    "propose" pub(super) enum Transaction {
        /// `link` names the client's connection, so that the server that has it can answer.
        Write { link: u64, write: Write } => ("{write}") routine;
        Expire { session: u64 } => ("expire session {session}") routine;
        /// It does nothing if a child has been created since the leader looked.
        DeleteContainer(folder: Folder) => ("delete container") routine;
    }
}
