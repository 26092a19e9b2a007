//! A simulated Redis: its commands, persistence, replication, Sentinel and Cluster.
//!
//! A model flattens a [`Deployment`], a [`Sharded`] or a [`Standalone`] into its parameters. Keys
//! and values are any text. A key that has a lock's [name](crate::checks::exclusion::Key::name) also
//! gets a bar in timelines, and the events by which `own-release` is judged.
//!
//! ```
//! use splitbrain::{prelude::*, systems::redis::*};
//!
//! fn build(redis: &Deployment, cluster: &mut Cluster) {
//!     let (worker, address) = (cluster.node("worker"), redis.add(cluster));
//!     cluster.run(worker, "main", async move |node| {
//!         let reply = Client::new(node, address).call(Command::Incr("visits".into())).await;
//!         node.show("visits", format_args!("{reply:?}"));
//!     });
//! }
//! ```

mod client;
mod cluster;
mod command;
mod keyspace;
mod persistence;
mod replication;
mod scripts;
mod sentinel;
mod server;
#[cfg(test)]
mod tests;

pub(crate) use client::Confirmation;
pub use client::{Address, Client, Written};
pub use cluster::Sharded;
pub use command::{Command, Error, Reply};
pub use keyspace::Keyspace;
pub(crate) use replication::REPLICA_TIMEOUT;
pub use scripts::Script;
pub(crate) use server::Unlocked;

use crate::{
    model::validation::{refuse, require_timeouts},
    prelude::*,
};
use persistence::Persistence;
use replication::{Replicated, Replication};
use sentinel::Sentinel;
use server::{Config, Server};

const TOO_FEW_REPLICAS: &str = "there are not that many replicas; raise `replicas`";

parameters! {
    /// The clock by which keys expire.
    #[derive(Default)]
    pub(crate) enum ExpiryClock {
        /// The wall clock, as in Redis.
        #[default]
        Wall,
        /// A clock that never steps. Redis does not offer this.
        Monotonic,
    }

    /// One Redis master, with any replicas and Sentinels.
    pub struct Deployment {
        /// What each server keeps on its disk.
        persistence: Persistence = Persistence::None,
        /// How many replicas follow the master.
        replicas: usize [0..=16, shrinks],
        /// How long a write stays in the master before it is sent to the replicas.
        replication_lag: Dist = Time::ZERO.into(),
        #[serde(flatten)]
        pub(crate) confirmation: Confirmation,
        /// The master refuses writes unless this many replicas have been heard from lately.
        min_replicas_to_write: usize [0..=16],
        /// How lately that must be.
        min_replicas_max_lag: Time = Time::secs(10),
        /// How many Sentinels watch the master. Unless set, 3 if there are replicas.
        sentinels: Option<usize> [0..=15],
        /// How long the master must be silent for a Sentinel to find it down.
        down_after: Time = Time::secs(30),
        /// How long a failover may take. After one that fails, Sentinels wait twice this.
        failover_timeout: Time = Time::secs(180),
        /// How long a client waits for a reply before it closes its connection.
        pub command_timeout: Time = Time::secs(3),
    }

    /// Redis servers that know nothing of one another.
    #[derive(Copy)]
    pub struct Standalone {
        /// What each server keeps on its disk.
        persistence: Persistence = Persistence::None,
        /// How long a server that has restarted refuses connections.
        restart_delay: Time = Time::ZERO,
        /// The clock by which the servers expire keys.
        expiry_clock: ExpiryClock = ExpiryClock::Wall,
    }
}

impl Deployment {
    /// Declares all that the servers and their clients use.
    pub fn declare(about: &mut About) {
        about.node("redis-N", "A Redis server. `redis-1` starts as the master.");
        Server::declare(about);
        Replication::declare(about);
        Sentinel::declare(about);
        client::declare(about);
    }

    /// Refuses settings that cannot work.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.confirmation.validate(self.replicas)?;
        refuse(
            self.min_replicas_to_write > self.replicas,
            "min_replicas_to_write",
            TOO_FEW_REPLICAS,
        )?;
        require_timeouts(&[
            ("down_after", self.down_after),
            ("failover_timeout", self.failover_timeout),
            ("command_timeout", self.command_timeout),
        ])
    }

    fn sentinel_count(&self) -> usize {
        self.sentinels.unwrap_or(if self.replicas > 0 { 3 } else { 0 })
    }

    /// Time for a client to have a working master again, even if one failover comes to nothing.
    pub fn settle(&self) -> Time {
        let failover = self.down_after + self.failover_timeout * 2 + sentinel::CORRECTION_TIME;
        self.command_timeout * 2 + if self.sentinel_count() > 0 { failover } else { Time::ZERO }
    }

    /// Adds the nodes `redis-N` and `sentinel-N`, with their programs.
    pub fn add(&self, cluster: &mut Cluster) -> Address {
        let servers = cluster.group("redis", 1 + self.replicas);
        let sentinels = cluster.group("sentinel", self.sentinel_count());
        let first_master = servers.get(0);
        let replicated = (self.replicas + sentinels.len() > 0).then(|| Replicated {
            first_master,
            lag: self.replication_lag.clone(),
            min_replicas: self.min_replicas_to_write,
            max_lag: self.min_replicas_max_lag,
        });
        let config = Config { persistence: self.persistence, replicated, ..Config::default() };
        cluster.run(servers, "server", move |node| Server::run(node, config.clone()));

        let Self { down_after, failover_timeout, .. } = *self;
        let settings = sentinel::Settings { servers, sentinels, down_after, failover_timeout };
        cluster.run(sentinels, "monitor", async move |node| Sentinel::run(node, settings).await);

        Address {
            masters: first_master.into(),
            guides: sentinels,
            timeout: self.command_timeout,
            confirmation: self.confirmation,
        }
    }
}

impl Standalone {
    /// Declares all that the servers use.
    pub fn declare(about: &mut About) {
        about.node("redis-N", "A Redis server that knows nothing of the others.");
        Server::declare(about);
    }

    /// Time for a server that has restarted to serve again.
    pub fn settle(self) -> Time {
        self.restart_delay
    }

    /// Adds the nodes `redis-N`, with their program. Send each a [`Command`] over a connection.
    pub fn add(self, cluster: &mut Cluster, count: usize) -> Group {
        let Self { persistence, expiry_clock, restart_delay } = self;
        let config = Config { persistence, expiry_clock, restart_delay, replicated: None };
        let servers = cluster.group("redis", count);
        cluster.run(servers, "server", move |node| Server::run(node, config.clone()));
        servers
    }
}
