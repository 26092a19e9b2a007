//! Redis Cluster: each master owns a range of the 16,384 hash slots, and the masters themselves
//! vote for a replica when one of them fails. Replication is as asynchronous as ever.
//!
//! After Redis's `cluster-spec.md` and `src/cluster.c`.

mod bus;
mod election;
mod member;

use super::{
    Address, Config, Confirmation, Persistence, Server, client,
    replication::{Replicated, Replication},
};
use crate::{
    model::validation::require_timeouts,
    prelude::*,
    systems::cache::slots::{SLOTS, slot},
};
use member::Member;

/// The slot of `key`, and which of `shards` equal ranges it lies in, as `redis-cli` deals them.
pub(super) fn locate(key: &str, shards: usize) -> (usize, usize) {
    let slot = slot(key);
    (slot, (2 * slot + 1) * shards / (2 * SLOTS))
}

parameters! {
    /// A Redis Cluster.
    pub struct Sharded {
        /// How many masters share the slots.
        masters: usize [3..=16, shrinks] = 3,
        /// How many replicas each master has.
        replicas: usize [0..=3, shrinks] = 1,
        /// How long a node must be silent for another to suspect it.
        node_timeout: Time = Time::secs(15),
        /// Whether every node refuses commands while any slot has no working master.
        require_full_coverage: bool = true,
        /// How long a write stays in a master before it is sent to its replicas.
        replication_lag: Dist = Time::ZERO.into(),
        #[serde(flatten)]
        pub(crate) confirmation: Confirmation,
        /// What each server keeps on its disk.
        persistence: Persistence = Persistence::None,
        /// How long a client waits for a reply before it closes its connection.
        command_timeout: Time = Time::secs(3),
    }
}

/// What every node is set up with.
#[derive(Clone, Copy)]
struct Settings {
    nodes: Group,
    shards: usize,
    node_timeout: Time,
    require_full_coverage: bool,
}

impl Settings {
    fn position(self, node: NodeId) -> usize {
        self.nodes.position(node).unwrap_or_default()
    }

    fn shard_of(self, node: NodeId) -> usize {
        self.position(node) % self.shards
    }

    /// Only masters count towards it.
    fn majority(self) -> usize {
        self.shards / 2 + 1
    }
}

impl Sharded {
    /// Declares all that the servers and their clients use.
    pub fn declare(about: &mut About) {
        about
            .follows("The Redis Cluster specification, with Redis's default timeouts.")
            .leaves_out("Moving slots or replicas between masters, and manual failover.")
            .node(
                "redis-N",
                "The masters first, in the order of their slots, and then their replicas in the \
                 same order.",
            );
        Server::declare(about);
        Replication::declare(about);
        Member::declare(about);
        client::declare(about);
    }

    /// Refuses settings that cannot work.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.confirmation.validate(self.replicas)?;
        require_timeouts(&[
            ("node_timeout", self.node_timeout),
            ("command_timeout", self.command_timeout),
        ])
    }

    /// Time to agree on a failure, and to hold a second election if the first comes to nothing.
    pub fn settle(&self) -> Time {
        self.node_timeout * 6 + self.command_timeout * 2 + Time::secs(10)
    }

    /// Adds the nodes `redis-N`, with their programs.
    pub fn add(&self, cluster: &mut Cluster) -> Address {
        let Self { masters: shards, node_timeout, require_full_coverage, persistence, .. } = *self;
        let nodes = cluster.group("redis", shards * (1 + self.replicas));
        let settings = Settings { nodes, shards, node_timeout, require_full_coverage };
        let lag = self.replication_lag.clone();
        cluster.run(nodes, "server", async move |node| {
            let replicated = Some(Replicated {
                first_master: nodes.get(settings.shard_of(node.id())),
                lag: lag.clone(),
                min_replicas: 0,
                max_lag: Time::ZERO,
            });
            let config = Config { persistence, replicated, ..Config::default() };
            let server = Server::start(node, config).await;
            let member = Member::start(server.clone(), settings);
            server.serve(|command| member.refusal(command)).await;
        });
        let (masters, timeout) = (nodes.split_at(shards).0, self.command_timeout);
        Address { masters, guides: nodes, timeout, confirmation: self.confirmation }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{checks::exclusion::Key, systems::redis::scripts::beside};

    #[test]
    fn three_masters_have_the_ranges_that_redis_cli_gives_them() {
        for number in 0..100_000 {
            let (slot, shard) = locate(&number.to_string(), 3);
            assert_eq!(shard, usize::from(slot > 5460) + usize::from(slot > 10_922), "{slot}");
        }
    }

    #[test]
    fn a_lock_shares_its_slot_with_its_counter_and_its_queue() {
        for key in (0..50).map(|number| Key(number).name()) {
            assert_eq!(locate(&beside(&key, "token"), 3), locate(&key, 3));
        }
    }
}
