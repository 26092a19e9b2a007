//! A simulated Redis: its commands, persistence, replication, Sentinel and Cluster.
//!
//! A model flattens a [`Deployment`] into its parameters, and talks to it through a [`Client`]:
//!
//! ```text
//! let address = self.redis.add(cluster);
//! cluster.run(workers, "main", async move |node| {
//!     let reply = Client::new(node, address).call(Command::Incr(Word::Name("id"))).await;
//! });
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

pub(crate) use client::{Address, Client, Confirmation, Written};
pub(crate) use cluster::Sharded;
pub(crate) use command::{Command, Error, Owner, Reply, Word};
pub(crate) use persistence::Persistence;
pub(crate) use replication::REPLICA_TIMEOUT;
pub(crate) use scripts::Script;
pub(crate) use server::{Config, Server, Unlocked};

use crate::{
    model::validation::{refuse, require_timeouts},
    prelude::*,
};
use replication::{Replicated, Replication};
use schemars::JsonSchema;
use sentinel::Sentinel;
use serde::{Deserialize, Serialize};

const TOO_FEW_REPLICAS: &str = "there are not that many replicas; raise `replicas`";

/// The clock by which keys expire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ExpiryClock {
    /// The wall clock, as in Redis.
    #[default]
    Wall,
    /// A clock that never steps. Redis does not offer this.
    Monotonic,
}

/// One Redis master, with any replicas and Sentinels.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Deployment {
    /// What each server keeps on its disk.
    pub persistence: Persistence,
    /// How many replicas follow the master.
    #[schemars(range(min = 0, max = 16), extend("x-shrink" = true))]
    pub replicas: usize,
    /// How long a write stays in the master before it is sent to the replicas.
    pub replication_lag: Dist,
    #[serde(flatten)]
    pub confirmation: Confirmation,
    /// The master refuses writes unless this many replicas have been heard from lately.
    #[schemars(range(min = 0, max = 16))]
    pub min_replicas_to_write: usize,
    /// How lately that must be.
    pub min_replicas_max_lag: Time,
    /// How many Sentinels watch the master. Unless set, 3 if there are replicas.
    #[schemars(range(min = 0, max = 15))]
    pub sentinels: Option<usize>,
    /// How long the master must be silent for a Sentinel to find it down.
    pub down_after: Time,
    /// How long a failover may take. After one that fails, Sentinels wait twice this.
    pub failover_timeout: Time,
    /// How long a client waits for a reply before it closes its connection.
    pub command_timeout: Time,
}

impl Default for Deployment {
    fn default() -> Self {
        Self {
            persistence: Persistence::None,
            replicas: 0,
            replication_lag: Time::ZERO.into(),
            confirmation: Confirmation::default(),
            min_replicas_to_write: 0,
            min_replicas_max_lag: Time::secs(10),
            sentinels: None,
            down_after: Time::secs(30),
            failover_timeout: Time::secs(180),
            command_timeout: Time::secs(3),
        }
    }
}

impl Deployment {
    pub fn declare(about: &mut About) {
        about.node("redis-N", "A Redis server. `redis-1` starts as the master.");
        Server::declare(about);
        Replication::declare(about);
        Sentinel::declare(about);
        client::declare(about);
    }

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
