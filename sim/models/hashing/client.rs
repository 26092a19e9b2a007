//! An application server. It reads through the caches, and writes to the database and then to them.

use super::{
    audit::{Concerns, Requested},
    cache_ring::CacheRing,
    database::{Query, Row},
    keys::{Key, Value, Version},
    membership::{GetView, View},
};
use crate::{
    checks::serving::{Demand, Step},
    prelude::*,
    systems::cache::{Answer, Command},
};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

events! {
    const EVENTS;
    /// A client starts to read an item.
    "read.began" routine pub(super) struct ReadBegan { read: u64, item: usize }
        => ("asks for art-{item}");
    /// A read got a value from `source`: a cache, the database or the client's own memory.
    "read.done" routine pub(super) struct ReadDone { read: u64, item: usize, version: Version, source: NodeId }
        => ("reads version {version} of art-{item} from {source}");
    /// A read got no value from a cache or from the database.
    "read.failed" routine pub(super) struct ReadFailed { read: u64, item: usize }
        => ("cannot read art-{item}");
    /// The database and the item's `cache` have both acknowledged a write.
    "write.done" routine pub(super) struct WriteDone { item: usize, version: Version, cache: NodeId }
        => ("has written version {version} of art-{item} to the database and {cache}");
    /// A client starts to route by a newer list of caches.
    "view.adopted" struct Adopted { epoch: u64 } => ("starts to use view {epoch}");
}

pub(super) fn declare(about: &mut About) {
    about
        .node("client-N", "Reads and writes items at random times.")
        .task("request", "One read or write.")
        .task("refresh", "A client's polling of the registry.")
        .events(EVENTS);
}

struct Client {
    node: Node,
    model: Rc<CacheRing>,
    db: NodeId,
    view: RefCell<View>,
    /// The in-process cache: each item's value, and until when it may be used.
    local: RefCell<BTreeMap<usize, (Value, Time)>>,
}

pub(super) async fn run(node: Node, model: Rc<CacheRing>, registry: NodeId, db: NodeId) {
    let Some(view) = first_view(node, &model, registry).await else { return };
    node.begin("view", Bar::Belief, &view);
    let gap = Dist::Exp(Time::secs(model.clients as i64) / i64::from(model.rate));
    let client = Rc::new(Client { node, model, db, view: view.into(), local: RefCell::default() });
    node.spawn("refresh", client.clone().refresh(registry));

    // Users do not wait for one another, so a slow answer does not thin the traffic.
    for read in 0.. {
        node.sleep(node.draw("arrival", &gap)).await;
        if !node.takes_new_work() {
            return;
        }
        let (model, any) = (&client.model, node.random_below("item", client.model.keys));
        let item = if node.chance("hot", model.hot_share) { 0 } else { any };
        if node.chance("write", model.write_share) {
            node.spawn("request", client.clone().write(item));
        } else {
            node.spawn("request", client.clone().read(read, item));
        }
    }
}

/// Asks until the registry answers, or new work stops.
async fn first_view(node: Node, model: &CacheRing, registry: NodeId) -> Option<View> {
    let reads = Demand { client: node.id(), kind: "read" };
    let reads_a_second = f64::from(model.rate) * (1.0 - model.write_share) / model.clients as f64;
    loop {
        node.witness(Step::Asked(reads));
        let answer = node.call(registry, GetView, model.timeout).await;
        node.witness(Step::Unserved(reads));
        if answer.is_ok() || !node.takes_new_work() {
            return answer.ok();
        }
        // Its users go without meanwhile.
        node.measure("failed_reads", reads_a_second * model.timeout.as_secs());
    }
}

impl Client {
    async fn refresh(self: Rc<Self>, registry: NodeId) {
        let (node, period) = (self.node, self.model.refresh);
        // Clients were not started together, so their polls are out of step.
        node.sleep(node.draw("phase", &Dist::Uniform(Time::ZERO, period))).await;
        while node.takes_new_work() {
            let next = node.sleep(period);
            if let Ok(view) = node.call(registry, GetView, self.model.timeout).await
                && view.epoch != self.view.borrow().epoch
            {
                let epoch = view.epoch;
                node.begin("view", Bar::Belief, &view);
                self.view.replace(view);
                node.emit(Adopted { epoch }).await;
            }
            next.await;
        }
    }

    fn cache_of(&self, key: Key) -> NodeId {
        self.view.borrow().placement.owner(key.hashed())
    }

    async fn ask(&self, cache: NodeId, command: Command<Key, Value>) -> Option<Answer<Value>> {
        self.node.witness(Requested { server: cache });
        self.node.call(cache, command, self.model.timeout).await.ok()
    }

    /// Stores a value in a cache, without waiting for the answer.
    fn fill(&self, cache: NodeId, key: Key, value: Value) {
        self.node.witness(Requested { server: cache });
        self.node.send(cache, Command::Set(key, value));
    }

    async fn query(&self, query: Query) -> Option<Value> {
        self.node.witness(Requested { server: self.db });
        let Row(value) = self.node.call(self.db, query, self.model.timeout).await.ok()?;
        value
    }

    async fn read(self: Rc<Self>, read: u64, item: usize) {
        let node = self.node;
        let demand = Demand { client: node.id(), kind: "read" };
        node.witness(Step::Asked(demand));
        node.emit(ReadBegan { read, item }).await;
        let found = self.look_up(item).await;
        node.witness(Step::ended(demand, found.is_some()));
        let Some((value, source)) = found else {
            return node.emit(ReadFailed { read, item }).await;
        };
        node.witness(Concerns(value.content));
        node.emit(ReadDone { read, item, version: value.version, source }).await;
    }

    /// The item's value, and who said so.
    async fn look_up(&self, item: usize) -> Option<(Value, NodeId)> {
        let node = self.node;
        if let Some(&(value, until)) = self.local.borrow().get(&item)
            && node.monotonic() < until
        {
            return Some((value, node.id()));
        }
        let copies = self.model.copies_of(item).count();
        let key =
            Key { item, copy: if copies > 0 { node.random_below("copy", copies + 1) } else { 0 } };
        let cache = self.cache_of(key);
        let (value, source) = match self.ask(cache, Command::Get(key)).await {
            Some(Answer::Hit(value)) => (value, cache),
            // A cache that is busy or dead sends its readers to the database, too.
            other => {
                let value = self.query(Query::Select(item)).await?;
                if other == Some(Answer::Miss) {
                    self.fill(cache, key, value);
                }
                (value, self.db)
            }
        };
        if let OrNone(Some(ttl)) = self.model.local_ttl {
            self.local.borrow_mut().insert(item, (value, node.monotonic() + ttl));
        }
        Some((value, source))
    }

    /// A write that fails part of the way is not acknowledged, so no reader is owed it.
    async fn write(self: Rc<Self>, item: usize) {
        let node = self.node;
        let demand = Demand { client: node.id(), kind: "write" };
        let fail = || {
            node.witness(Step::Unserved(demand));
            node.measure("failed_writes", 1.0);
        };
        node.witness(Step::Asked(demand));
        let content = node.random("content");
        let Some(value) = self.query(Query::Update(item, content)).await else { return fail() };
        self.local.borrow_mut().remove(&item);
        let (key, cache) = (Key::of(item), self.cache_of(Key::of(item)));
        if self.ask(cache, Command::Set(key, value)).await == Some(Answer::Done) {
            node.witness(Step::Served(demand));
            node.witness(Concerns(content));
            node.emit(WriteDone { item, version: value.version, cache }).await;
        } else {
            fail();
        }
        for copy in self.model.copies_of(item) {
            self.fill(self.cache_of(copy), copy, value);
        }
    }
}
