//! A client that finds the leader, and sends a command until it is answered.
//!
//! Requests are numbered so that servers can apply each once (Ongaro, "Consensus: Bridging Theory
//! and Practice", section 6.3).

use super::StateMachine;
use crate::prelude::*;
use std::marker::PhantomData;

/// Names one request through all of its retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RequestId {
    pub stream: u64,
    pub serial: u64,
}

messages! {
    pub(super) const MESSAGES;
    { command.kind() } pub(super) struct Ask<C: Message, R: Message> {
        id: RequestId,
        command: C,
        reply: PhantomData<R>,
    } -> Answer<R> => ("{command}") routine if command.is_routine();

    pub(super) enum Answer<R: Message> {
        { reply.kind() } Reply(reply: R) => ("{reply}") routine if reply.is_routine();
        /// A server that does not lead names the one that it thinks does.
        "redirect" Redirect(leader: Option<NodeId>)
            => { leader.map_or("no leader".into(), |leader| format!("ask {leader}")) } routine;
    }
}

/// One stream of requests, one at a time. Tasks that call at the same time each need their own.
pub struct Client<M> {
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
        let ask = Ask { id: self.last, command, reply: PhantomData };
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
