//! Workers insert rows into one table, and its primary index pays for the order of their keys.

mod schemes;
mod tree;

use super::segments::{self, Buffers};
use crate::{
    checks::serving::{Demand, Serving, Step},
    model::validation::require_period,
    prelude::*,
    systems::snowflake::Generator,
    workloads::ids::every,
};
use schemes::{Id, Scheme, Source};
use std::{
    collections::{BTreeMap, VecDeque},
    rc::Rc,
};
use tree::{Split, Tree};

const LOG: &str = "rows";

events! {
    const EVENTS;
    /// A worker has made a primary key.
    "key.made" routine struct Made { id: Id } => ("makes key {id}");
    /// A leaf of the index was full, and has been cut in two.
    "page.split" routine struct PageSplit { page: usize, kept: usize, moved: usize }
        => ("splits page {page}: {kept} keys stay and {moved} move");
}

messages! {
    const MESSAGES;
    /// Adds a row.
    #[derive(Copy)]
    "insert" struct Insert(id: Id) => ("INSERT {id}") routine;
}

parameters! {
    /// Primary keys and the index that holds them.
    pub(super) struct Locality {
        /// Where primary keys come from.
        scheme: Scheme = Scheme::UuidV4,
        /// How many workers insert rows.
        workers: usize [1..=900, shrinks] = 4,
        /// The time from one of a worker's rows to its next.
        interval: Time = Time::millis(10),
        /// Under `segments`, how many ids a segment has.
        step: u64 [1..=1_000_000_000] = 1000,
        /// How many keys fit in a page.
        page_size: usize [4..=10_000] = 50,
        /// Where a full leaf is cut.
        split: Split = Split::Rightmost,
        /// How many leaves stay in memory. The least recently used makes way.
        pool: usize [1..=10_000] = 16,
    }
}

impl Locality {
    async fn work(&self, node: Node, db: NodeId, counter: NodeId) {
        let mut source = Source::start(node, self.scheme, self.step, counter).await;
        every(node, self.interval, async || {
            node.witness(Step::Asked(inserts_of(node.id())));
            if let Some(id) = source.next(node).await {
                node.emit(Made { id }).await;
                node.send(db, Insert(id));
            }
            // A worker waits for no answer. The table says when the row is in.
            node.witness(Step::Unserved(inserts_of(node.id())));
        })
        .await;
    }

    async fn serve(&self, node: Node) {
        let mut tree = Tree::new(self.page_size, self.split);
        for Id(key) in node.records(LOG) {
            tree.insert(key);
        }
        let mut pool = Pool { size: self.pool, pages: VecDeque::new() };
        loop {
            let Received { from, body: Insert(id), .. } = node.receive().await;
            node.append(LOG, id);
            let insertion = tree.insert(id.0);
            node.witness(Step::Served(inserts_of(from)));
            node.measure("rows", 1.0);
            node.measure("page_misses", f64::from(!pool.touch(insertion.leaf)));
            node.measure("fill", tree.fill());
            if let Some((sibling, kept)) = insertion.split {
                pool.touch(sibling);
                let moved = self.page_size + 1 - kept;
                node.measure("page_splits", 1.0);
                node.measure("keys_moved", moved as f64);
                node.plot("how full the index's pages are (%)", 100.0 * tree.fill());
                node.plot(
                    "where new keys land (0 is the first page, 100 the last)",
                    100.0 * insertion.place,
                );
                let left = kept as f64 / (kept + moved) as f64;
                node.plot("how full a split leaves its page (%)", 100.0 * left);
                node.emit(PageSplit { page: insertion.leaf, kept, moved }).await;
            }
        }
    }
}

fn inserts_of(worker: NodeId) -> Demand {
    Demand { client: worker, kind: "insert" }
}

/// The leaves in memory, the most recently used first.
struct Pool {
    size: usize,
    pages: VecDeque<usize>,
}

impl Pool {
    /// Brings `page` to the front, and says whether it was in memory.
    fn touch(&mut self, page: usize) -> bool {
        let found = self.pages.iter().position(|&held| held == page);
        self.pages.remove(found.unwrap_or(self.size - 1));
        self.pages.push_front(page);
        found.is_some()
    }
}

impl Model for Locality {
    const NAME: &'static str = "id-locality";

    fn declare(about: &mut About) {
        about
            .summary("Workers insert rows under four kinds of key into a table's B+ tree.")
            .follows("RFC 9562 for UUIDs, and PostgreSQL for the `rightmost` split.")
            .leaves_out("The width of a key: a page holds as many UUIDs as 64-bit numbers.")
            .leaves_out(
                "InnoDB's split at the insertion point, which helps any rising run of keys.",
            )
            .leaves_out("The time that reading and writing pages takes: they are only counted.")
            .node("worker-N", "Makes a key and inserts a row every `interval`.")
            .node("db", "Holds the table.")
            .node("counter", "The database that segments come from.")
            .task("main", "A node's own loop.")
            .messages(MESSAGES)
            .events(EVENTS)
            .safety("unique-ids", "key", "a key is made a second time, by any worker")
            .metric("page_splits", Fold::Sum, Unit::Count, "Leaves that were cut in two.")
            .metric("fill", Fold::Last, Unit::Fraction, "How full the leaves are at the end.")
            .metric(
                "page_misses",
                Fold::Mean,
                Unit::Fraction,
                "The share of inserts whose leaf is not in memory.",
            )
            .metric("keys_moved", Fold::Sum, Unit::Count, "Keys copied to a new leaf by splits.")
            .metric("rows", Fold::Sum, Unit::Count, "Inserts that reached the table.");
        Serving::declare(about);
        Generator::declare(about);
        Buffers::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let workers = cluster.group("worker", self.workers);
        let (db, counter) = (cluster.node("db"), cluster.node("counter"));
        cluster.check(Serving::new(workers, &["main"], segments::Settings::default().timeout));
        let model = self.clone();
        cluster.run(workers, "main", async move |node| model.work(node, db, counter).await);
        cluster.run(db, "main", async move |node| self.serve(node).await);
        cluster.run(counter, "main", segments::serve);
        cluster.check(Unique::default());
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("interval", self.interval)
    }

    fn duration(&self) -> Time {
        Time::secs(10)
    }
}

/// Checks `unique-ids`. It knows who first made each key.
#[derive(Default)]
struct Unique(BTreeMap<Id, NodeId>);

impl Checker for Unique {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let Some(&Made { id }) = seen.get() else { return };
        judge.tested("unique-ids");
        if let Some(first) = self.0.insert(id, seen.node) {
            let summary = format_args!("{} makes key {id}, which {first} made before", seen.node);
            judge.violated("unique-ids", &[seen.node], summary);
        }
    }
}
