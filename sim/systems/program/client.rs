//! A client's requests to a program.

use super::Body;
use crate::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{cell::Cell, rc::Rc};

pub(crate) enum Reply {
    Done(Body),
    /// Nothing was done.
    Error,
    /// The outcome is unknown.
    Silence,
}

/// What all the clients of a run share. No `msg_id` is used twice, even across a restart.
#[derive(Clone)]
pub(crate) struct Caller {
    pub servers: Group,
    timeout: Time,
    last_id: Rc<Cell<u64>>,
}

impl Caller {
    pub fn new(servers: Group, timeout: Time) -> Self {
        Self { servers, timeout, last_id: Rc::default() }
    }

    /// Any server may be asked anything.
    pub fn pick(&self, node: Node) -> NodeId {
        self.servers.get(node.random_below("server", self.servers.len()))
    }

    pub fn after(&self, server: NodeId) -> NodeId {
        self.servers.get(self.servers.position(server).map_or(0, |at| at + 1) % self.servers.len())
    }

    /// Sends a request, and gives its `msg_id`.
    pub fn tell(&self, node: Node, server: NodeId, kind: &'static str, mut fields: Value) -> u64 {
        self.last_id.update(|id| id + 1);
        fields["msg_id"] = json!(self.last_id.get());
        node.send(server, Body::new(kind, fields));
        self.last_id.get()
    }

    /// Sends a request once. A node may wait for only one at a time.
    pub async fn call(
        &self,
        node: Node,
        server: NodeId,
        kind: &'static str,
        fields: Value,
    ) -> Reply {
        #[derive(Deserialize)]
        struct Header {
            in_reply_to: u64,
        }
        let id = self.tell(node, server, kind, fields);
        let reply = async {
            loop {
                let Received { from, body, .. } = node.receive::<Body>().await;
                match body.kind {
                    _ if body.read::<Header>(node, from).await.in_reply_to != id => {}
                    "error" => return Reply::Error,
                    answer if answer.strip_suffix("_ok") == Some(kind) => return Reply::Done(body),
                    other => {
                        let what =
                            format!("answered `{kind}` with `{other}`, not `{kind}_ok` or `error`");
                        return node.blame_program(from, what).await;
                    }
                }
            }
        };
        node.timeout(self.timeout, reply).await.unwrap_or(Reply::Silence)
    }
}
