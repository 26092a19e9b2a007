//! The lock and the read-write lock of ZooKeeper's "Recipes and Solutions".
//!
//! Each contender creates an ephemeral sequential node, and the nodes form a queue. As with
//! Curator's mutex, a holder is not interrupted when its session is lost.

use super::workload::{Claim, Expired, Grant, Key, Lock, Mode, Offers, Removed, Workload};
use crate::{
    models::elections::zookeeper::{Change, Ensemble, Folder, Meaning, Session, Znode},
    prelude::*,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, rc::Rc};

const EXCLUSIVE: &str = "lock";
const SHARED: &str = "read";

events! {
    /// A client knows its place in the queue.
    "lock.queued" struct Queued { name: String } => ("joins the queue as {name}");
    /// A client's connection broke before it learnt whether its node was created.
    "lock.create-lost" struct CreateLost {} => ("does not know whether its node was created");
    /// A client has set a watch, and waits for it to fire.
    "lock.waiting" routine struct Waiting { behind: String, owner: NodeId }
        => ("waits behind {behind}, which is {owner}'s");
}

/// What a waiting client watches.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Watch {
    /// The nearest node ahead of it that it must wait for.
    #[default]
    Predecessor,
    /// The whole list of nodes, so that every change wakes every waiter.
    Parent,
}

/// A lock on ZooKeeper.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct ZooKeeperLock {
    #[serde(flatten)]
    workload: Workload,
    /// The session timeout that clients ask for; `ttl` unless set. They get between 2 and 20 ticks.
    session_timeout: Option<Time>,
    /// What a waiting client watches.
    watch: Watch,
    /// Whether a client puts a random id in its node's name, to find it again after a lost reply.
    protect: bool,
    #[serde(flatten)]
    ensemble: Ensemble,
}

/// The last of the nodes ahead of `own` that keep it from the lock. Readers pass readers.
fn blocker(children: &[Znode], own: Znode) -> Option<Znode> {
    let ahead = children.iter().filter(|other| other.sequence < own.sequence);
    ahead.copied().rfind(|other| own.prefix == EXCLUSIVE || other.prefix == EXCLUSIVE)
}

struct Recipe {
    session: Rc<Session>,
    watch: Watch,
    protect: bool,
    /// The thread that holds each lock. Re-entry is the client's own affair.
    held: BTreeMap<Key, (u64, Znode)>,
}

impl Recipe {
    async fn enqueue(&self, node: Node, claim: Claim) -> Znode {
        let folder = Folder(claim.key.0);
        let prefix = if claim.mode == Mode::Shared { SHARED } else { EXCLUSIVE };
        let guid = self.protect.then(|| node.random("guid"));
        loop {
            if let Some(own) = self.session.create(folder, prefix, guid).await {
                return own;
            }
            node.emit(CreateLost {}).await;
            if self.protect
                && let Some(own) = self.list(folder).await.into_iter().find(|own| own.guid == guid)
            {
                return own;
            }
        }
    }

    async fn list(&self, folder: Folder) -> Vec<Znode> {
        loop {
            if let Some(children) = self.session.children(folder, false).await {
                return children;
            }
        }
    }

    /// False if the node went with its session before its turn came.
    async fn await_turn(&self, node: Node, own: Znode) -> bool {
        let session = &self.session;
        loop {
            // Waking proves nothing: the node ahead may have been a waiter that died.
            let children = self.list(own.folder).await;
            if !children.contains(&own) {
                return false;
            }
            let Some(ahead) = blocker(&children, own) else { return true };
            let news = session.news();
            let is_still_ahead = match self.watch {
                Watch::Predecessor => session.watch(ahead).await,
                Watch::Parent => {
                    session.children(own.folder, true).await.map(|now| now.contains(&ahead))
                }
            };
            if is_still_ahead == Some(true) {
                node.emit(Waiting { behind: ahead.to_string(), owner: ahead.creator }).await;
                session.news_since(news).await;
            }
        }
    }
}

impl Lock for Recipe {
    /// The node to delete. A nested acquisition has none.
    type Handle = Option<Znode>;

    async fn acquire(&mut self, node: Node, claim: Claim) -> Option<Grant<Self::Handle>> {
        if let Some(&(thread, own)) = self.held.get(&claim.key)
            && thread == claim.thread
        {
            return Some(Grant { token: Some(own.sequence), handle: None });
        }
        let own = self.enqueue(node, claim).await;
        node.emit(Queued { name: own.to_string() }).await;
        self.await_turn(node, own).await.then(|| {
            self.held.insert(claim.key, (claim.thread, own));
            Grant { token: Some(own.sequence), handle: Some(own) }
        })
    }

    async fn release(&mut self, _: Node, claim: Claim, handle: Self::Handle) {
        if let Some(own) = handle {
            self.held.remove(&claim.key);
            self.session.delete(own).await;
        }
    }
}

impl Meaning for Recipe {
    async fn report(node: Node, change: Change, znode: Znode, children: &[Znode]) {
        let (key, holder) = (Key(znode.folder.0), znode.creator);
        match change {
            Change::DeletedBy(by) => node.emit(Removed { key, holder, by }).await,
            Change::Expired if blocker(children, znode).is_none() => {
                node.emit(Expired { key, holder }).await;
            }
            Change::Created | Change::Expired => {}
        }
    }

    fn draw(node: Node, folder: Folder, children: &[Znode]) {
        let key = Key(folder.0);
        let Some(first) = children.first() else { return node.end(key) };
        let bar = Bar::Grant(first.creator);
        match children.iter().take_while(|child| child.prefix == SHARED).count() {
            0 | 1 => node.begin(key, bar, format_args!("{}: {first}", first.creator)),
            readers => node.begin(key, bar, format_args!("{readers} readers")),
        }
    }
}

impl ZooKeeperLock {
    fn session_timeout(&self) -> Time {
        self.ensemble.negotiate(self.session_timeout.unwrap_or(self.workload.ttl))
    }
}

impl Model for ZooKeeperLock {
    const NAME: &'static str = "zookeeper-lock";

    fn declare(about: &mut About) {
        Workload::declare(about);
        about
            .summary("Clients queue as ephemeral sequential nodes, whose numbers are the tokens.")
            .leaves_out("A limit on waiting or on retries: a client queues until its turn comes.")
            .node("zk-N", "A ZooKeeper server. Client N tries server N first, counting round.")
            .event::<Queued>()
            .event::<CreateLost>()
            .event::<Waiting>()
            .event::<Expired>()
            .event::<Removed>();
        Ensemble::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = self.workload.add_clients(cluster);
        let servers = cluster.group("zk", self.ensemble.servers);
        let (timeout, watch, protect) = (self.session_timeout(), self.watch, self.protect);
        self.ensemble.run::<Recipe>(cluster, servers);
        self.workload.run(cluster, clients, move |node| {
            let first = clients.position(node.id()).unwrap_or_default();
            let session = Session::open(node, servers, first, timeout);
            Recipe { session, watch, protect, held: BTreeMap::new() }
        });
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate(Offers { tokens: true, shared: true })?;
        self.ensemble.validate()
    }

    fn settle(&self) -> Time {
        let ttl = self.session_timeout();
        self.ensemble.settle(ttl) + Workload { ttl, ..self.workload.clone() }.settle()
    }
}
