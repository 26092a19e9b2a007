//! The state machine of an etcd server: leases, keys and their revisions.
//!
//! Leases are in the log, but their deadlines are not: only the leader keeps time.

use super::messages::{Command, Name, Reply};
use crate::{
    models::{
        elections::replication::{Caller, Context, Handling, StateMachine},
        locks::workload::{Expired, Granted, Key, Removed},
    },
    prelude::*,
};
use std::collections::{BTreeMap, BTreeSet};

/// How often the leader looks for leases that have run out.
const SCAN: Time = Time::millis(500);

events! {
    /// The leader has granted a lease or renewed it.
    "lease.renewed" routine pub(super) struct LeaseRenewed { lease: u64, owner: NodeId }
        => ("renews {owner}'s lease");
    /// A lease has run out and is revoked, with its keys.
    "lease.ended" pub(super) struct LeaseEnded { lease: u64, owner: NodeId }
        => ("revokes {owner}'s lease {lease}");
    /// A new leader cannot know how much of each lease was left, and starts them all again.
    "lease.extended" pub(super) struct LeasesExtended { extra: Time }
        => ("gives every lease its full TTL again, plus {extra}");
}

/// Tells the checkers which leases a new leader has found in its log.
pub(super) struct Inherited(pub BTreeSet<u64>);

/// Whole seconds, and at least one and a half election timeouts.
pub(super) fn granted_ttl(asked: Time, election_timeout: Time) -> Time {
    let micros = asked.max(election_timeout * 3 / 2).as_micros() as u64;
    Time::secs(micros.div_ceil(1_000_000) as i64)
}

struct Lease {
    owner: NodeId,
    ttl: Time,
}

#[derive(Clone, Copy)]
struct Contender {
    name: Name,
    owner: NodeId,
}

pub(super) struct Etcd {
    election_timeout: Time,
    /// Counts changes to keys.
    revision: u64,
    leases: BTreeMap<u64, Lease>,
    /// The keys, by their create revision.
    keys: BTreeMap<u64, Contender>,
    /// Not replicated: the revision that each client watches at this server.
    watches: BTreeMap<NodeId, (u64, Caller)>,
    /// Only on the leader: when each lease runs out. One that is being revoked has no deadline.
    deadlines: BTreeMap<u64, Time>,
    next_scan: Time,
}

impl Etcd {
    pub fn new(election_timeout: Time) -> Self {
        Self {
            election_timeout,
            revision: 1,
            leases: BTreeMap::new(),
            keys: BTreeMap::new(),
            watches: BTreeMap::new(),
            deadlines: BTreeMap::new(),
            next_scan: Time::ZERO,
        }
    }

    /// The keys of one lock, oldest first.
    fn queue(&self, lock: Key) -> impl DoubleEndedIterator<Item = (u64, Contender)> {
        let keys = self.keys.iter().map(|(&revision, &contender)| (revision, contender));
        keys.filter(move |(_, contender)| contender.name.lock == lock)
    }

    fn find(&self, name: Name) -> Option<u64> {
        self.queue(name.lock).find(|(_, key)| key.name == name).map(|(revision, _)| revision)
    }

    fn before(&self, lock: Key, revision: u64) -> Option<u64> {
        self.queue(lock).map(|(created, _)| created).rfind(|&created| created < revision)
    }

    async fn renew(&mut self, context: &Context<Self>, lease: u64) -> Reply {
        let Some(&Lease { owner, ttl }) = self.leases.get(&lease) else { return Reply::NotFound };
        if context.is_leading {
            self.deadlines.insert(lease, context.node.monotonic() + ttl);
            context.node.emit(LeaseRenewed { lease, owner }).await;
        }
        Reply::Lease { lease, ttl }
    }

    async fn put(&mut self, context: &Context<Self>, name: Name) -> Reply {
        let Some(&Lease { owner, .. }) = self.leases.get(&name.lease) else {
            return Reply::NotFound;
        };
        let revision = self.find(name).unwrap_or_else(|| {
            self.revision += 1;
            self.revision
        });
        self.keys.insert(revision, Contender { name, owner });
        let before = self.before(name.lock, revision);
        if before.is_none() {
            self.report_holder(context, name.lock).await;
        }
        Reply::Created { revision, before }
    }

    async fn revoke(&mut self, context: &Context<Self>, lease: u64) {
        let Some(Lease { owner, .. }) = self.leases.remove(&lease) else { return };
        self.deadlines.remove(&lease);
        if context.is_leading {
            context.node.emit(LeaseEnded { lease, owner }).await;
        }
        let attached = self.keys.iter().filter(|(_, key)| key.name.lease == lease);
        let attached: Vec<_> = attached.map(|(&created, key)| (created, key.name.lock)).collect();
        self.revision += u64::from(!attached.is_empty());
        for (created, key) in attached {
            if context.is_leading && self.before(key, created).is_none() {
                context.node.emit(Expired { key, holder: owner }).await;
            }
            self.remove(context, key, created).await;
        }
    }

    async fn delete(&mut self, context: &Context<Self>, name: Name, by: NodeId) {
        let Some(created) = self.find(name) else { return };
        self.revision += 1;
        if context.is_leading {
            let holder = self.keys[&created].owner;
            context.node.emit(Removed { key: name.lock, holder, by }).await;
        }
        self.remove(context, name.lock, created).await;
    }

    async fn remove(&mut self, context: &Context<Self>, lock: Key, created: u64) {
        self.keys.remove(&created);
        if self.before(lock, created).is_none() {
            self.report_holder(context, lock).await;
        }
        for (_, (_, caller)) in self.watches.extract_if(.., |_, watch| watch.0 == created) {
            caller.reply(context, Reply::Deleted);
        }
    }

    /// etcd knows nothing of locks. This tells stories and pictures whose key is the oldest.
    async fn report_holder(&self, context: &Context<Self>, key: Key) {
        if context.is_leading
            && let Some(holder) = self.draw_holder(context.node, key)
        {
            context.node.emit(Granted { key, holder }).await;
        }
    }

    fn draw_holder(&self, node: Node, lock: Key) -> Option<NodeId> {
        let Some((revision, Contender { owner, .. })) = self.queue(lock).next() else {
            node.end(lock);
            return None;
        };
        node.begin(lock, Bar::Grant(owner), format_args!("{owner}, revision {revision}"));
        Some(owner)
    }
}

impl StateMachine for Etcd {
    type Command = Command;
    type Reply = Reply;

    async fn apply(&mut self, context: &mut Context<Self>, command: &Command) -> Reply {
        let found =
            |key: Option<u64>| key.map_or(Reply::NotFound, |revision| Reply::Found { revision });
        let reply = match *command {
            Command::Grant { owner, ttl } => {
                let ttl = granted_ttl(ttl, self.election_timeout);
                self.leases.insert(context.index, Lease { owner, ttl });
                self.renew(context, context.index).await
            }
            Command::Revoke { lease } => {
                self.revoke(context, lease).await;
                Reply::Deleted
            }
            Command::Put(name) => self.put(context, name).await,
            Command::Get(name) => found(self.find(name)),
            Command::GetBefore { lock, revision } => found(self.before(lock, revision)),
            Command::Delete { name, by } => {
                self.delete(context, name, by).await;
                Reply::Deleted
            }
            Command::KeepAlive { .. } | Command::Watch { .. } => {
                unreachable!("`intercept` keeps these out of the log")
            }
        };
        context.node.show("revision", self.revision);
        reply
    }

    async fn intercept(
        &mut self,
        context: &mut Context<Self>,
        caller: Caller,
        command: &Command,
    ) -> Handling {
        match *command {
            Command::KeepAlive { lease } if context.is_leading => {
                let now = context.node.monotonic();
                let is_live = self.deadlines.get(&lease).is_some_and(|&deadline| now < deadline);
                let reply =
                    if is_live { self.renew(context, lease).await } else { Reply::NotFound };
                caller.reply(context, reply);
            }
            // A server that lags behind has yet to see the key, let alone its deletion.
            Command::Watch { revision }
                if self.revision < revision || self.keys.contains_key(&revision) =>
            {
                self.watches.insert(caller.node(), (revision, caller));
            }
            Command::Watch { .. } => caller.reply(context, Reply::Deleted),
            _ => return Handling::Replicate,
        }
        Handling::Done
    }

    async fn on_lead(&mut self, context: &mut Context<Self>) {
        let (node, extra) = (context.node, self.election_timeout);
        let now = node.monotonic();
        self.deadlines = self.leases.iter().map(|(&id, it)| (id, now + it.ttl + extra)).collect();
        self.next_scan = now + SCAN;
        node.witness(Inherited(self.leases.keys().copied().collect()));
        for key in self.keys.values() {
            self.draw_holder(node, key.name.lock);
        }
        if !self.leases.is_empty() {
            node.emit(LeasesExtended { extra }).await;
        }
    }

    fn on_step_down(&mut self, context: &mut Context<Self>) {
        self.deadlines.clear();
        self.keys.values().for_each(|key| context.node.end(key.name.lock));
    }

    fn alarm(&self) -> Option<Time> {
        Some(self.next_scan)
    }

    async fn on_alarm(&mut self, context: &mut Context<Self>) {
        let now = context.node.monotonic();
        self.next_scan = now + SCAN;
        for (lease, _) in self.deadlines.extract_if(.., |_, deadline| *deadline <= now) {
            context.propose(Command::Revoke { lease });
        }
    }
}
