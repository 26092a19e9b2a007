//! Clients, the caches that they spread keys over, and a database that only copes while those hit.

use super::{
    audit::{self, Freshness, Load},
    census, client, database,
    keys::{Key, Value},
    membership::{self, MISSES},
};
use crate::{
    checks::serving::Serving,
    prelude::*,
    systems::cache::{self, capacity::Capacity, placement::Method},
};
use std::rc::Rc;

/// The most points on a ring, all caches together.
const MAX_POINTS: usize = 1_000_000;

parameters! {
    pub(super) enum Names {
        /// Drawn in each seed, as addresses differ between deployments.
        Random,
        /// A, B, C and so on, so that every seed has the same ring.
        Letters,
    }

    /// Caches in front of a database.
    pub(super) struct CacheRing {
        /// How keys are placed on caches.
        pub placement: Method = Method::Modulo,
        /// How many caches there are at first.
        pub nodes: usize [1..=500, shrinks] = 3,
        /// How many caches join, empty, in mid-run.
        pub add: usize [0..=400, shrinks],
        /// When they join. Left out, it is half of `duration`.
        pub add_at: Option<Time>,
        /// How many points, or virtual nodes, each cache has on a ring.
        pub points: usize [1..=10_000] = 150,
        /// The names that a ring and rendezvous hashing hash for the caches.
        pub names: Names = Names::Random,
        /// How many items there are: `art-0`, `art-1` and so on.
        pub keys: usize [1..=1_000_000] = 1000,
        /// Whether the first caches start with their keys loaded.
        pub warm: bool = true,
        /// How many application servers there are. With none, keys are only counted.
        pub clients: usize [0..=90, shrinks] = 2,
        /// Requests a second, from all clients together.
        pub rate: u32 [1..=100_000] = 400,
        /// The share of requests that are writes.
        pub write_share: f64 [0..=1],
        /// The share of requests that go to the hot key, `art-0`. The rest are spread over all
        /// keys.
        pub hot_share: f64 [0..=1],
        /// How many copies of the hot key there are, under suffixes. A read picks the key or any
        /// copy. A write updates the copies after it has been acknowledged.
        pub hot_copies: usize [0..=1000],
        /// How long a client keeps what it has read in its own memory.
        pub local_ttl: OrNone<Time> = OrNone(None),
        /// Requests a second that one cache can serve.
        pub cache_capacity: u32 [1..=100_000] = 100_000,
        /// Queries a second that the database can serve.
        pub db_capacity: u32 [1..=100_000] = 160,
        /// How much work a server queues before it sheds requests.
        pub max_backlog: Time = Time::millis(200),
        /// How long a client waits for any answer.
        pub timeout: Time = Time::millis(250),
        /// How often a client asks the registry which caches are in service.
        pub refresh: Time = Time::millis(250),
        /// How long a cache is silent before the registry takes it out of service.
        pub down_after: Time = Time::secs(1),
    }
}

impl CacheRing {
    /// The suffixed copies of `item`. Only the hot key has any.
    pub fn copies_of(&self, item: usize) -> impl Iterator<Item = Key> + use<> {
        (1..=if item == 0 { self.hot_copies } else { 0 }).map(move |copy| Key { item, copy })
    }
}

impl Model for CacheRing {
    const NAME: &'static str = "cache-ring";

    fn declare(about: &mut About) {
        about
            .summary("Clients spread keys over caches, and go to a small database on a miss.")
            .follows("Lamping and Veach for `jump`, and Redis Cluster's key slots for `slots`.")
            .leaves_out("Expiry and eviction: a cache keeps a key until it crashes.")
            .leaves_out("Migration: a key that moves is fetched from the database again.")
            .leaves_out(
                "Real rates. Traffic and capacity are both scaled down; their ratio counts.",
            )
            .task("main", "A node's own loop.");
        client::declare(about);
        about.node("cache-N", "Holds keys in memory. The last `add` of them join in mid-run.");
        cache::declare(about);
        database::declare(about);
        membership::declare(about);
        cache::capacity::declare(about);
        census::declare(about);
        audit::declare(about);
        Serving::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = cluster.group("client", self.clients);
        let caches = cluster.group("cache", self.nodes + self.add);
        let (db, registry) = (cluster.node("db"), cluster.node("registry"));
        let Self { cache_capacity, db_capacity, max_backlog, timeout, .. } = *self;

        let model = self.clone();
        cluster.run(clients, "main", async move |node| {
            client::run(node, model.clone(), registry, db).await;
        });
        cluster.run(caches, "main", async move |node| {
            let capacity = Capacity::new(cache_capacity, max_backlog);
            cache::serve::<Key, Value>(node, Some(capacity)).await;
        });
        cluster.run(db, "main", async move |node| {
            database::serve(node, Capacity::new(db_capacity, max_backlog)).await;
        });
        cluster.run(registry, "main", async move |node| {
            membership::serve(node, self.clone(), caches).await;
        });
        cluster.check(Load::new(db));
        cluster.check(Freshness::default());
        cluster.check(Serving::new(clients, &["main", "request"], timeout * 2));
    }

    fn validate(&self) -> Result<(), Invalid> {
        let millisecond = Time::millis(1);
        let periods = [
            ("timeout", self.timeout, millisecond),
            ("refresh", self.refresh, millisecond),
            ("down_after", self.down_after, millisecond * i64::from(MISSES)),
        ];
        if let Some((name, given, least)) =
            periods.into_iter().find(|(_, given, least)| given < least)
        {
            let message = format!("`{name}` cannot be {given}; write \"{least}\" or more");
            return Err(Invalid::new(name, message));
        }
        if self.add_at.is_some() && self.add == 0 {
            return Err(Invalid::new(
                "add_at",
                "no cache joins at `add_at`; set `add` to 1 or more",
            ));
        }
        if self.points * (self.nodes + self.add) > MAX_POINTS {
            let message =
                "the ring is past the limit of 1,000,000 points; use fewer for each cache";
            return Err(Invalid::new("points", message));
        }
        Ok(())
    }

    fn duration(&self) -> Time {
        Time::secs(10).max(self.add_at.unwrap_or_default() * 2).min(Time::YEAR)
    }

    fn settle(&self) -> Time {
        self.timeout * 2
    }
}
