//! A client that finds the leader, and sends a command until it is answered.
//!
//! Requests are numbered so that servers can apply each once (Ongaro, "Consensus: Bridging Theory
//! and Practice", section 6.3).

use super::StateMachine;
use crate::prelude::*;
use std::{fmt, marker::PhantomData};

/// Names one request through all of its retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RequestId {
    pub stream: u64,
    pub serial: u64,
}

pub(super) struct Ask<M: StateMachine> {
    pub id: RequestId,
    pub command: M::Command,
}

impl<M: StateMachine> Clone for Ask<M> {
    fn clone(&self) -> Self {
        Self { id: self.id, command: self.command.clone() }
    }
}

impl<M: StateMachine> fmt::Display for Ask<M> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.command.fmt(f)
    }
}

impl<M: StateMachine> Message for Ask<M> {
    fn kind(&self) -> &'static str {
        self.command.kind()
    }

    fn is_routine(&self) -> bool {
        self.command.is_routine()
    }
}

impl<M: StateMachine> Request for Ask<M> {
    type Reply = Answer<M::Reply>;
}

#[derive(Clone)]
pub(super) enum Answer<R> {
    Reply(R),
    Redirect(Option<NodeId>),
}

impl<R: Message> fmt::Display for Answer<R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Reply(reply) => reply.fmt(f),
            Self::Redirect(Some(leader)) => write!(f, "ask {leader}"),
            Self::Redirect(None) => f.write_str("no leader"),
        }
    }
}

impl<R: Message> Message for Answer<R> {
    fn kind(&self) -> &'static str {
        match self {
            Self::Reply(reply) => reply.kind(),
            Self::Redirect(_) => "redirect",
        }
    }

    fn is_routine(&self) -> bool {
        match self {
            Self::Reply(reply) => reply.is_routine(),
            Self::Redirect(_) => true,
        }
    }
}

/// One stream of requests, one at a time. Tasks that call at the same time each need their own.
pub(crate) struct Client<M> {
    node: Node,
    servers: Group,
    /// How long to wait for one server before trying the next.
    timeout: Time,
    server: NodeId,
    last: RequestId,
    machine: PhantomData<M>,
}

impl<M: StateMachine> Client<M> {
    /// `timeout` is how long to wait for one server before trying the next.
    pub fn new(node: Node, servers: Group, timeout: Time) -> Self {
        let server = servers.get(node.random_below("first-server", servers.len()));
        let last = RequestId { stream: node.random("request-stream"), serial: 0 };
        Self { node, servers, timeout, server, last, machine: PhantomData }
    }

    /// Has the next command go to `server` first.
    pub fn starting_at(self, server: NodeId) -> Self {
        Self { server, ..self }
    }

    /// Another stream, for another task, which starts at the same server.
    pub fn fork(&self) -> Self {
        Self { server: self.server, ..Self::new(self.node, self.servers, self.timeout) }
    }

    /// Sends `command` until it is answered. It takes effect once. If the future is dropped, as by
    /// `node.timeout`, it may still take effect, but never after this client's next command.
    pub async fn call(&mut self, command: M::Command) -> M::Reply {
        self.last.serial += 1;
        loop {
            if let Some(reply) = self.send(command.clone(), self.timeout).await {
                return reply;
            }
        }
    }

    /// Follows redirections, but gives up when a server is silent for `limit` or knows no leader.
    /// The outcome is then unknown, and sending the command again may apply it twice.
    pub async fn call_once(&mut self, command: M::Command, limit: Time) -> Option<M::Reply> {
        self.last.serial += 1;
        self.send(command, limit).await
    }

    async fn send(&mut self, command: M::Command, limit: Time) -> Option<M::Reply> {
        let ask = Ask::<M> { id: self.last, command };
        // Servers with old news can point at each other.
        for _ in 0..self.servers.len() {
            let asked = self.server;
            // Move on first, so that a caller who drops this future does not stay with a dead server.
            self.server = self.after(asked);
            match self.node.call(asked, ask.clone(), limit).await.ok()? {
                Answer::Reply(reply) => {
                    self.server = asked;
                    return Some(reply);
                }
                Answer::Redirect(Some(leader)) => self.server = leader,
                Answer::Redirect(None) => break,
            }
        }
        self.node.sleep(self.timeout / 4).await;
        None
    }

    fn after(&self, server: NodeId) -> NodeId {
        let next = self.servers.position(server).map_or(0, |position| position + 1);
        self.servers.get(next % self.servers.len())
    }
}
