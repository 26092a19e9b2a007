//! A client's requests. Each is repeated until it is answered, and takes effect once.

use super::{
    messages::{Command, Entry, Path, Reply},
    server::Etcd,
};
use crate::{prelude::*, systems::replication};

/// What a client is told of the servers.
#[derive(Clone, Copy)]
pub struct Address {
    pub(super) servers: Group,
    pub(super) timeout: Time,
}

/// A lease that etcd has granted.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Lease {
    /// What keys are attached to.
    pub id: u64,
    /// It may be longer than was asked.
    pub ttl: Time,
}

/// One task's client. Reads are linearizable.
pub struct Client {
    node: Node,
    timeout: Time,
    log: replication::Client<Etcd>,
}

impl Client {
    /// It starts at a random server.
    pub fn new(node: Node, Address { servers, timeout }: Address) -> Self {
        Self { node, timeout, log: replication::Client::new(node, servers, timeout) }
    }

    /// A client for another task, which starts at the same server.
    pub fn fork(&self) -> Self {
        Self { log: self.log.fork(), ..*self }
    }

    /// Asks for a lease.
    pub async fn grant(&mut self, ttl: Time) -> Lease {
        match self.log.call(Command::Grant { owner: self.node.id(), ttl }).await {
            Reply::Lease { lease, ttl } => Lease { id: lease, ttl },
            other => unreachable!("a grant is never answered with {other}"),
        }
    }

    /// Renews a lease once. False if it has run out.
    pub async fn keep_alive(&mut self, lease: u64) -> bool {
        matches!(self.log.call(Command::KeepAlive { lease }).await, Reply::Lease { .. })
    }

    /// What the key holds, if it exists.
    pub async fn get(&mut self, key: &str) -> Option<Entry> {
        self.find(Command::Get(Path(key.into()))).await
    }

    /// Writes a key, and gives its new revision. None if the lease is gone.
    pub async fn put(&mut self, key: &str, value: &str, lease: Option<u64>) -> Option<u64> {
        self.write(key, None, value, lease).await
    }

    /// The same, in a transaction that first compares the key's `mod_revision`. That is 0 for a key
    /// that does not exist. None if it differs.
    pub async fn put_if(
        &mut self,
        key: &str,
        mod_revision: u64,
        value: &str,
        lease: Option<u64>,
    ) -> Option<u64> {
        self.write(key, Some(mod_revision), value, lease).await
    }

    /// Deletes a key, if it exists.
    pub async fn delete(&mut self, key: &str) {
        self.log.call(Command::Delete { key: Path(key.into()), by: self.node.id() }).await;
    }

    /// The mutex's transaction. It creates the key of `prefix` and the lease's number, unless that
    /// exists. It gives the create revisions of that key and of the one before it under `prefix`,
    /// or None if the lease is gone.
    pub async fn enqueue(&mut self, prefix: &str, lease: u64) -> Option<(u64, Option<u64>)> {
        match self.log.call(Command::Enqueue { prefix: Path(prefix.into()), lease }).await {
            Reply::Queued { revision, before } => Some((revision, before)),
            _ => None,
        }
    }

    /// The newest key under `prefix` that was created before `revision`.
    pub async fn last_before(&mut self, prefix: &str, revision: u64) -> Option<Entry> {
        self.find(Command::GetBefore { prefix: Path(prefix.into()), revision }).await
    }

    /// Waits for the deletion of the key that was created at `revision`.
    pub async fn deleted(&mut self, revision: u64) {
        while self.log.call_once(Command::Watch { revision }, self.timeout * 4).await.is_none() {}
    }

    async fn find(&mut self, command: Command) -> Option<Entry> {
        match self.log.call(command).await {
            Reply::Found(entry) => Some(entry),
            _ => None,
        }
    }

    async fn write(
        &mut self,
        key: &str,
        expected: Option<u64>,
        value: &str,
        lease: Option<u64>,
    ) -> Option<u64> {
        let (key, value, by) = (Path(key.into()), value.into(), self.node.id());
        match self.log.call(Command::Put { key, value, lease, expected, by }).await {
            Reply::Written { revision } => Some(revision),
            _ => None,
        }
    }
}
