//! Clients, the caches that they spread keys over, and a database that only copes while those hit.

use super::{
    audit::{self, Freshness, Load},
    cache,
    capacity::Capacity,
    census, client, database,
    keys::{Key, Value},
    membership::{self, MISSES},
    placement::Method,
};
use crate::{models::serving::Serving, prelude::*};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// The most points on a ring, all caches together.
const MAX_POINTS: usize = 1_000_000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Names {
    /// Drawn in each seed, as addresses differ between deployments.
    Random,
    /// A, B, C and so on, so that every seed has the same ring.
    Letters,
}

/// Caches in front of a database.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct CacheRing {
    /// How keys are placed on caches.
    pub placement: Method,
    /// How many caches there are at first.
    #[schemars(range(min = 1, max = 500), extend("x-shrink" = true))]
    pub nodes: usize,
    /// How many caches join, empty, in mid-run.
    #[schemars(range(min = 0, max = 400), extend("x-shrink" = true))]
    pub add: usize,
    /// When they join. Left out, it is half of `duration`.
    pub add_at: Option<Time>,
    /// How many points, or virtual nodes, each cache has on a ring.
    #[schemars(range(min = 1, max = 10_000))]
    pub points: usize,
    /// The names that a ring and rendezvous hashing hash for the caches.
    pub names: Names,
    /// How many items there are: `art-0`, `art-1` and so on.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub keys: usize,
    /// Whether the first caches start with their keys loaded.
    pub warm: bool,
    /// How many application servers there are. With none, keys are only counted.
    #[schemars(range(min = 0, max = 90), extend("x-shrink" = true))]
    pub clients: usize,
    /// Requests a second, from all clients together.
    #[schemars(range(min = 1, max = 100_000))]
    pub rate: u32,
    /// The share of requests that are writes.
    #[schemars(range(min = 0, max = 1))]
    pub write_share: f64,
    /// The share of requests that go to the hot key, `art-0`. The rest are spread over all keys.
    #[schemars(range(min = 0, max = 1))]
    pub hot_share: f64,
    /// How many copies of the hot key there are, under suffixes. A read picks the key or any copy.
    /// A write updates the copies after it has been acknowledged.
    #[schemars(range(min = 0, max = 1000))]
    pub hot_copies: usize,
    /// How long a client keeps what it has read in its own memory.
    pub local_ttl: OrNone<Time>,
    /// Requests a second that one cache can serve.
    #[schemars(range(min = 1, max = 100_000))]
    pub cache_capacity: u32,
    /// Queries a second that the database can serve.
    #[schemars(range(min = 1, max = 100_000))]
    pub db_capacity: u32,
    /// How much work a server queues before it sheds requests.
    pub max_backlog: Time,
    /// How long a client waits for any answer.
    pub timeout: Time,
    /// How often a client asks the registry which caches are in service.
    pub refresh: Time,
    /// How long a cache is silent before the registry takes it out of service.
    pub down_after: Time,
}

impl Default for CacheRing {
    fn default() -> Self {
        Self {
            placement: Method::Modulo,
            nodes: 3,
            add: 0,
            add_at: None,
            points: 150,
            names: Names::Random,
            keys: 1000,
            warm: true,
            clients: 2,
            rate: 400,
            write_share: 0.0,
            hot_share: 0.0,
            hot_copies: 0,
            local_ttl: OrNone(None),
            cache_capacity: 100_000,
            db_capacity: 160,
            max_backlog: Time::millis(200),
            timeout: Time::millis(250),
            refresh: Time::millis(250),
            down_after: Time::secs(1),
        }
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
        Capacity::declare(about);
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
