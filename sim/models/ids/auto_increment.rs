//! A table split over shards, each of which numbers its own rows.
//!
//! `stride` is MySQL's `auto_increment_increment`, and a shard's first id its `auto_increment_offset`.

use crate::{
    checks::uniqueness::{Issued, Refused},
    model::validation::require_period,
    prelude::*,
    workloads::ids::{
        self, every,
        waits::{Waits, wait_for},
    },
};
use std::rc::Rc;

const FILE: &str = "counter";

messages! {
    const MESSAGES;
    /// Adds a row.
    #[derive(Copy)]
    "insert" struct Insert -> Inserted => ("INSERT");
    /// The new row's id.
    #[derive(Copy)]
    "inserted" struct Inserted(id: u64) => ("id {id}");
}

parameters! {
    /// Auto-increment columns on several shards.
    pub(super) struct AutoIncrement {
        /// How many clients insert rows.
        clients: usize [1..=100, shrinks] = 2,
        /// How many shards the table has.
        shards: usize [1..=100, shrinks] = 3,
        /// How far each counter steps. The shards take the offsets from 1 to `stride` in turn.
        stride: u64 [1..=1_000_000] = 1,
        /// The time from one of a client's inserts to its next.
        interval: Time = Time::millis(50),
        /// How long a client waits for a shard.
        timeout: Time = Time::millis(50),
    }
}

impl AutoIncrement {
    async fn insert(&self, node: Node, shards: Group) {
        let shard = shards.get(node.random_below("shard", shards.len()));
        let connection = node.connect(shard);
        let insert = async { node.call(connection, Insert, self.timeout).await.ok() };
        if wait_for(node, insert).await.is_none() {
            node.emit(Refused { count: 1 }).await;
        }
        node.close(connection);
    }

    async fn serve(&self, node: Node, shards: Group) {
        let position = shards.position(node.id()).unwrap_or_default() as u64;
        let mut next = node.load(FILE).unwrap_or(position % self.stride + 1);
        loop {
            let request = node.receive::<Insert>().await;
            let id = next;
            next += self.stride;
            // The counter commits with the row, so a restart does not go back.
            node.save(FILE, next);
            node.sync().await;
            node.show("next id", next);
            node.detail(format_args!("its own counter, in steps of {}", self.stride));
            node.emit(Issued { id, count: 1 }).await;
            node.send(request.reply_to, Inserted(id));
        }
    }
}

impl Model for AutoIncrement {
    const NAME: &'static str = "auto-increment";

    fn declare(about: &mut About) {
        about
            .summary("Each shard of a table numbers its rows from a counter of its own.")
            .follows("MySQL 8's InnoDB, whose counter survives a restart.")
            .leaves_out("The rows themselves, replicas, and moving rows between shards.")
            .node("client-N", "Inserts a row into a random shard every `interval`.")
            .node("shard-N", "A database with a durable counter.")
            .task("main", "A node's own loop.")
            .messages(MESSAGES);
        ids::declare_checkers(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = cluster.group("client", self.clients);
        let shards = cluster.group("shard", self.shards);
        ids::add_checkers(cluster, clients, self.timeout, Waits::default());
        let model = self.clone();
        cluster.run(clients, "main", async move |node| {
            every(node, model.interval, async || model.insert(node, shards).await).await;
        });
        cluster.run(shards, "main", async move |node| self.serve(node, shards).await);
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("interval", self.interval)?;
        require_period("timeout", self.timeout)
    }

    fn duration(&self) -> Time {
        Time::secs(1)
    }
}
