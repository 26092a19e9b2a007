//! A client's connection to whichever server it believes to be the master.
//!
//! After Redis's `sentinel-clients.md`: it asks a Sentinel, and stays with that server until the
//! connection fails or the server calls itself a replica.

use super::{Command, Error, Reply, sentinel::WhoIsMaster};
use crate::prelude::*;
use std::cell::Cell;

/// What a client is told of a [`Deployment`](super::Deployment).
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(super) first_master: NodeId,
    pub(super) sentinels: Group,
    pub(super) timeout: Time,
    /// How many replicas must confirm a write, and how soon.
    pub(super) wait: Option<(usize, Time)>,
}

/// A master's reply to a write.
pub(crate) struct Written {
    pub reply: Reply,
    /// Whether as many replicas have it as `wait` asks.
    pub is_confirmed: bool,
}

/// The tasks of one process can share it.
pub(crate) struct Client {
    node: Node,
    address: Address,
    connection: Cell<Option<Connection>>,
    /// Counts through the Sentinels.
    sentinel: Cell<usize>,
}

impl Client {
    pub fn new(node: Node, address: Address) -> Self {
        Self { node, address, connection: Cell::new(None), sentinel: Cell::new(node.id().index()) }
    }

    /// Sends a command once. If no reply comes, it may still have run.
    pub async fn call(&self, command: Command) -> Result<Reply, NoReply> {
        self.call_on(self.connect().await?, command, self.address.timeout).await
    }

    /// Sends a command and then, if it `took_effect` and `wait` is set, WAIT.
    pub async fn write(
        &self,
        command: Command,
        took_effect: impl Fn(Reply) -> bool,
    ) -> Result<Written, NoReply> {
        // WAIT must use the same connection: another may lead to a master that never saw the write.
        let (connection, limit) = (self.connect().await?, self.address.timeout);
        let reply = self.call_on(connection, command, limit).await?;
        let Some((replicas, timeout)) = self.address.wait.filter(|_| took_effect(reply)) else {
            return Ok(Written { reply, is_confirmed: true });
        };
        let count = self.call_on(connection, Command::Wait { replicas, timeout }, limit + timeout);
        let is_confirmed = matches!(count.await, Ok(Reply::Integer(n)) if n >= replicas as i64);
        Ok(Written { reply, is_confirmed })
    }

    async fn call_on(
        &self,
        connection: Connection,
        command: Command,
        limit: Time,
    ) -> Result<Reply, NoReply> {
        let reply = self.node.call(connection, command, limit).await;
        if matches!(reply, Err(NoReply) | Ok(Reply::Error(Error::ReadOnly))) {
            self.node.close(connection);
        }
        reply
    }

    async fn connect(&self) -> Result<Connection, NoReply> {
        let open = || self.connection.get().filter(|&connection| self.node.is_open(connection));
        if let Some(connection) = open() {
            return Ok(connection);
        }
        let master = self.find_master().await?;
        // Another task may have connected meanwhile.
        let connection = open().unwrap_or_else(|| self.node.connect(master));
        self.connection.set(Some(connection));
        Ok(connection)
    }

    async fn find_master(&self) -> Result<NodeId, NoReply> {
        let Address { first_master, sentinels, timeout, .. } = self.address;
        if sentinels.is_empty() {
            return Ok(first_master);
        }
        for _ in sentinels.iter() {
            // Taking them in turn keeps one that is out of date from misleading it for good.
            let turn = self.sentinel.replace(self.sentinel.get() + 1);
            let sentinel = sentinels.get(turn % sentinels.len());
            if let Ok(hello) = self.node.call(sentinel, WhoIsMaster, timeout).await {
                return Ok(hello.master);
            }
        }
        Err(NoReply)
    }
}
