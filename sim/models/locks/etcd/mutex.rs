//! The client's side: a session that keeps one lease alive, and the mutex recipe.

use super::{
    EtcdLock,
    messages::{Command, Name, Reply},
    server::Etcd,
};
use crate::{
    models::{
        elections::replication::Client,
        locks::workload::{Claim, Grant, Lock},
    },
    prelude::*,
};
use std::{cell::Cell, rc::Rc};

events! {
    /// A client's key is not the oldest, so it watches the one before it.
    "lock.queued" pub(super) struct Queued { revision: u64, before: u64 }
        => ("waits with revision {revision}, behind revision {before}");
    /// A client's library has found its lease gone, or could not renew it in time. Work that is
    /// under way goes on.
    "session.lost" pub(super) struct SessionLost { lease: u64 } => ("gives up on lease {lease}");
}

pub(super) struct Mutex {
    client: Client<Etcd>,
    ttl: Time,
    recheck: bool,
    watch_timeout: Time,
    /// The session's lease. The keep-alive task clears it when it gives up.
    lease: Rc<Cell<Option<u64>>>,
}

impl Mutex {
    pub fn new(node: Node, servers: Group, model: &EtcdLock) -> Self {
        Self {
            client: Client::new(node, servers, model.request_timeout),
            ttl: model.workload.ttl,
            recheck: model.recheck,
            watch_timeout: model.request_timeout * 4,
            lease: Rc::default(),
        }
    }

    async fn session(&mut self, node: Node) -> Option<u64> {
        if self.lease.get().is_none()
            && let Reply::Lease { lease, ttl } =
                self.client.call(Command::Grant { owner: node.id(), ttl: self.ttl }).await
        {
            self.lease.set(Some(lease));
            let (client, current) = (self.client.fork(), self.lease.clone());
            node.spawn("keep-alive", async move {
                keep_alive(node, client, lease, ttl).await;
                if current.get() == Some(lease) {
                    current.set(None);
                }
                node.emit(SessionLost { lease }).await;
            });
        }
        self.lease.get()
    }

    /// Waits until no key of the lock is older than `revision`.
    async fn wait_for_turn(&mut self, name: Name, revision: u64, mut before: u64) {
        loop {
            let watch = Command::Watch { revision: before };
            while self.client.call_once(watch, self.watch_timeout).await.is_none() {}
            // The deleted key may have been a waiter's, with the holder's still before it.
            match self.client.call(Command::GetBefore { lock: name.lock, revision }).await {
                Reply::Found { revision } => before = revision,
                _ => return,
            }
        }
    }
}

/// Renews the lease until it is gone, or a whole TTL has passed with no answer.
async fn keep_alive(node: Node, mut client: Client<Etcd>, lease: u64, ttl: Time) {
    loop {
        node.sleep(ttl / 3).await;
        let renewal = node.timeout(ttl - ttl / 3, client.call(Command::KeepAlive { lease })).await;
        if !matches!(renewal, Some(Reply::Lease { .. })) {
            return;
        }
    }
}

impl Lock for Mutex {
    type Handle = Name;

    async fn acquire(&mut self, node: Node, claim: Claim) -> Option<Grant<Name>> {
        let name = Name { lock: claim.key, lease: self.session(node).await? };
        let Reply::Created { revision, before } = self.client.call(Command::Put(name)).await else {
            self.lease.set(None);
            return None;
        };
        if let Some(before) = before {
            node.emit(Queued { revision, before }).await;
            self.wait_for_turn(name, revision, before).await;
            // That nobody is ahead does not show that this client is still in the queue.
            if self.recheck && matches!(self.client.call(Command::Get(name)).await, Reply::NotFound)
            {
                self.lease.set(None);
                return None;
            }
        }
        Some(Grant { token: Some(revision), handle: name })
    }

    async fn release(&mut self, node: Node, _: Claim, name: Name) {
        self.client.call(Command::Delete { name, by: node.id() }).await;
    }
}
