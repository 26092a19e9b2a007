//! The clients, the store and the checkers that every lock model shares.
//!
//! A model flattens a [`Workload`] into its parameters and implements [`Lock`]:
//!
//! ```text
//! let clients = self.workload.add_clients(cluster);
//! let servers = cluster.group("server", 3);
//! cluster.run(servers, "server", async move |node| serve(node).await);
//! self.workload.run(cluster, clients, move |node| Client::new(node, servers));
//! ```

mod checkers;
mod client;
mod events;
mod lock;
mod store;

pub(crate) use self::events::*;
pub(crate) use lock::{Claim, Grant, Key, Lock, Mode};

use crate::{
    model::validation::{refuse, require_timeouts},
    prelude::*,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// What the clients do under the lock.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Workload {
    /// How many clients compete for the lock.
    #[schemars(range(min = 1, max = 500), extend("x-shrink" = true))]
    pub clients: usize,
    /// How many rounds a client makes each time that it starts. Unless set, it goes on until
    /// `duration`.
    #[schemars(range(min = 1, max = 1_000_000), extend("x-shrink" = true))]
    pub rounds: Option<u32>,
    /// Client N starts at (N − 1) × this.
    pub stagger: Time,
    /// The wait before each round.
    pub think: Dist,
    /// The time between reading the store and writing to it.
    pub work: Dist,
    /// The wait before asking again for a lock that was refused; "none" gives up the round.
    pub retry: OrNone<Dist>,
    /// How long a lease lasts unless it is renewed.
    pub ttl: Time,
    /// How the store guards itself against a client whose lease has ended.
    pub fencing: Fencing,
    /// If set, a round sells one unit of this stock (of each key), if it read that some are left.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub stock: Option<u64>,
    /// If set, a round initialises the value unless that has been done.
    pub init: Option<Init>,
    /// If set, a round starts at each multiple of this period on the wall clock, before `think`,
    /// and runs that period's job unless the store says that it has run.
    pub schedule: Option<Time>,
    /// How many values the store has.
    #[schemars(range(min = 1, max = 10_000), extend("x-shrink" = true))]
    pub keys: u32,
    /// How many of the values a round changes. It picks them at random.
    #[schemars(range(min = 1, max = 16), extend("x-shrink" = true))]
    pub keys_per_round: u32,
    /// What one lock guards.
    pub granularity: Granularity,
    /// The order in which a round takes its locks.
    pub key_order: KeyOrder,
    /// How many times a round takes each lock, as a method does that calls another.
    #[schemars(range(min = 1, max = 16), extend("x-shrink" = true))]
    pub nesting: u32,
    /// How many of the clients, counted from the first, only read, under a shared lock.
    #[schemars(range(min = 0, max = 500))]
    pub readers: usize,
    /// How many of the clients, counted from the last, do not take the lock at all.
    #[schemars(range(min = 0, max = 500))]
    pub unlocked: usize,
    /// The probability that the work fails before it writes.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub work_fails: f64,
    /// Whether the lock is released when the work fails or is cancelled.
    pub finally: bool,
}

/// How the store guards itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fencing {
    /// It accepts every write.
    Off,
    /// It refuses a write whose token is below the highest that it has seen on a write.
    Write,
    /// Reads register their token too.
    ReadWrite,
    /// It refuses a write unless the value is still the one that was read. This needs no token.
    Version,
}

/// When a client looks whether the value is initialised.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Init {
    /// Only before it takes the lock.
    CheckBefore,
    /// Before it takes the lock, and again inside.
    CheckAgain,
}

/// What one lock guards.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Granularity {
    /// Each value has a lock of its own.
    PerKey,
    /// One lock guards all values.
    Global,
}

/// The order in which a round takes its locks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum KeyOrder {
    /// Every client takes them in rising order.
    Sorted,
    /// Every second client takes them in falling order.
    Opposite,
}

/// What a lock can do beyond excluding.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Offers {
    /// Whether its grants carry fencing tokens.
    pub tokens: bool,
    /// Whether it has a shared mode.
    pub shared: bool,
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            clients: 2,
            rounds: None,
            stagger: Time::ZERO,
            think: Time::secs(1).into(),
            work: Time::millis(100).into(),
            retry: OrNone(Some(Dist::Uniform(Time::millis(50), Time::millis(150)))),
            ttl: Time::secs(30),
            fencing: Fencing::Off,
            stock: None,
            init: None,
            schedule: None,
            keys: 1,
            keys_per_round: 1,
            granularity: Granularity::PerKey,
            key_order: KeyOrder::Sorted,
            nesting: 1,
            readers: 0,
            unlocked: 0,
            work_fails: 0.0,
            finally: true,
        }
    }
}

impl Workload {
    /// Declares all that the clients, the store and the checkers use. A model whose servers emit
    /// [`Granted`], [`Expired`] or [`Removed`] declares those itself.
    pub fn declare(about: &mut About) {
        client::declare(about);
        store::declare(about);
        checkers::declare(about);
    }

    pub fn validate(&self, offers: Offers) -> Result<(), Invalid> {
        let jobs = [self.stock.is_some(), self.init.is_some(), self.schedule.is_some()];
        require_timeouts(&[("ttl", self.ttl)])?;
        refuse(
            self.needs_tokens() && !offers.tokens,
            "fencing",
            "this lock issues no fencing tokens; write \"version\" or \"off\"",
        )?;
        refuse(
            self.readers > 0 && !offers.shared,
            "readers",
            "this lock has no shared mode; leave `readers` out",
        )?;
        refuse(self.readers > self.clients, "readers", "more readers than `clients`; use fewer")?;
        refuse(self.unlocked > self.clients, "unlocked", "more than `clients`; use fewer")?;
        refuse(
            self.keys_per_round > self.keys,
            "keys_per_round",
            "a round cannot change more values than there are; raise `keys`",
        )?;
        refuse(
            jobs.iter().filter(|&&is_set| is_set).count() > 1,
            if self.stock.is_some() { "stock" } else { "init" },
            "`stock`, `init` and `schedule` are different jobs; set only one",
        )?;
        refuse(
            self.schedule == Some(Time::ZERO),
            "schedule",
            "a period of zero never ends; write a longer one",
        )
    }

    /// Whether the store looks at fencing tokens.
    pub fn needs_tokens(&self) -> bool {
        matches!(self.fencing, Fencing::Write | Fencing::ReadWrite)
    }

    /// Time for a dead holder's lease to end, and for every waiting client to have its turn.
    pub fn settle(&self) -> Time {
        let retry = self.retry.0.as_ref().map_or(Time::ZERO, Dist::longest);
        let forgotten = if self.finally { Time::ZERO } else { self.ttl };
        let turn = self.work.longest() + retry + forgotten + Time::millis(500);
        self.ttl * i64::from(self.keys_per_round + 1) + turn * self.clients as i64 + Time::secs(2)
    }

    /// Adds the nodes `client-N`. Call it first, so that they are a timeline's top lanes.
    pub fn add_clients(&self, cluster: &mut Cluster) -> Group {
        cluster.group("client", self.clients)
    }

    /// Adds the store and the checkers, and gives the clients their program. Each time that a
    /// client starts, `open` makes its side of the lock.
    pub fn run<L: Lock>(
        &self,
        cluster: &mut Cluster,
        clients: Group,
        open: impl Fn(Node) -> L + 'static,
    ) {
        let (store, fencing) = (cluster.node("store"), self.fencing);
        cluster.run(store, "store", move |node| store::serve(node, fencing));
        let workload = Rc::new(self.clone());
        cluster.run(clients, "client", move |node: Node| {
            let position = clients.position(node.id()).unwrap_or_default();
            let client = client::Client { node, position, store, workload: workload.clone() };
            client.run(open(node))
        });
        checkers::add(cluster, self, clients, store);
    }
}
