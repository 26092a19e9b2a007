//! Redlock: the same key on a majority of independent Redis servers.
//!
//! After Redis's `distributed-locks.md` and the reference client, antirez/redlock-rb.

use super::{
    redis::{Command, Config, ExpiryClock, Owner, Persistence, Reply, Script, Server, Word},
    workload::{Claim, Grant, Key, Lock, Offers, Workload},
};
use crate::{model::validation::require_timeouts, prelude::*};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// What the reference client adds to the drift allowance for the precision of Redis's expiry.
const EXPIRY_PRECISION: Time = Time::millis(2);

events! {
    /// A client has sent its requests to all servers, and has read no answer yet.
    "lock.requested" routine struct Requested { key: Key } => ("asks every server for {key}");
    /// A majority granted the lock, but so slowly that the leases may be over.
    "lock.too-late" struct TooLate { key: Key, elapsed: Time }
        => ("has a majority for {key}, but gives it up: asking took {elapsed:#}");
}

/// Redlock.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Redlock {
    #[serde(flatten)]
    workload: Workload,
    /// How many independent Redis servers there are.
    #[schemars(range(min = 1, max = 99), extend("x-shrink" = true))]
    servers: usize,
    /// The share of `ttl` that a client sets aside for clocks that run at different rates.
    #[schemars(range(min = 0.0, max = 1.0))]
    drift_factor: f64,
    /// How long a client waits for the servers' answers.
    node_timeout: Time,
    /// Whether a client gives up a majority that took longer to gather than the lease is valid.
    check_elapsed: bool,
    /// What each server keeps on its disk.
    persistence: Persistence,
    /// How long a server that has restarted refuses connections.
    restart_delay: Time,
    /// The clock by which the servers expire keys.
    expiry_clock: ExpiryClock,
}

impl Default for Redlock {
    fn default() -> Self {
        Self {
            workload: Workload::default(),
            servers: 5,
            drift_factor: 0.01,
            node_timeout: Time::millis(50),
            check_elapsed: true,
            persistence: Persistence::None,
            restart_delay: Time::ZERO,
            expiry_clock: ExpiryClock::Wall,
        }
    }
}

struct Client {
    settings: Rc<Redlock>,
    servers: Group,
    connections: Vec<Connection>,
    /// The requests in flight. It is kept here so that a round allocates nothing for them.
    calls: Vec<Call<Reply>>,
}

impl Client {
    fn send_to_all(&mut self, node: Node, command: Command) {
        for connection in &mut self.connections {
            if !node.is_open(*connection) {
                *connection = node.connect(connection.peer());
            }
            self.calls.push(node.request(*connection, command));
        }
    }

    /// Waits for every server, or until `timeout`, and counts those that said OK.
    async fn gather(&mut self, timeout: Sleep) -> usize {
        race(all_of(&self.calls), timeout).await;
        self.calls
            .drain(..)
            .filter_map(Call::answer)
            .filter(|reply| matches!(reply, Reply::Ok))
            .count()
    }
}

impl Lock for Client {
    type Handle = ();

    async fn acquire(&mut self, node: Node, claim: Claim) -> Option<Grant<()>> {
        let Redlock { drift_factor, node_timeout, check_elapsed, .. } = *self.settings;
        let (key, ttl) = (claim.key, self.settings.workload.ttl);
        let (value, px) = (Word::Owner(Owner::new(node, claim)), Some(ttl.as_millis()));

        let started = node.monotonic();
        self.send_to_all(node, Command::Set { key: Word::Lock(key), value, nx: true, px });
        node.emit(Requested { key }).await;
        if self.gather(node.sleep_until(started + node_timeout)).await >= self.servers.majority() {
            // This looks back at the asking. It says nothing of a pause that comes after it.
            let elapsed = node.monotonic() - started;
            let validity = ttl - elapsed - ttl.scaled(drift_factor) - EXPIRY_PRECISION;
            if validity > Time::ZERO || !check_elapsed {
                node.show("validity", format_args!("{validity:#}"));
                return Some(Grant { token: None, handle: () });
            }
            node.emit(TooLate { key, elapsed }).await;
        }
        // Even a server that did not answer may have set the key.
        self.release(node, claim, ()).await;
        None
    }

    async fn release(&mut self, node: Node, claim: Claim, (): ()) {
        let (key, value) = (Word::Lock(claim.key), Word::Owner(Owner::new(node, claim)));
        self.send_to_all(node, Command::Eval(Script::CompareDelete { key, value }));
        self.gather(node.sleep(self.settings.node_timeout)).await;
    }
}

impl Model for Redlock {
    const NAME: &'static str = "redlock";

    fn declare(about: &mut About) {
        about
            .summary("A client holds the lock if most of N independent Redis servers grant it.")
            .follows(
                "Redis's description of Redlock, with the drift allowance of its reference \
                 client, antirez/redlock-rb: 1% of `ttl` and 2 ms.",
            )
            .leaves_out("Extending a lease, and work that stops itself when its validity ends.");
        Workload::declare(about);
        about
            .node("redis-N", "A Redis server that knows nothing of the others.")
            .event::<Requested>()
            .event::<TooLate>();
        Server::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = self.workload.add_clients(cluster);
        let servers = cluster.group("redis", self.servers);
        let Self { persistence, expiry_clock, restart_delay, .. } = *self;
        let config = Config { persistence, expiry_clock, restart_delay, replicated: None };
        cluster.run(servers, "server", move |node| Server::run(node, config.clone()));
        let settings = self.clone();
        self.workload.run(cluster, clients, move |node| Client {
            settings: settings.clone(),
            servers,
            connections: servers.iter().map(|server| node.connect(server)).collect(),
            calls: Vec::with_capacity(servers.len()),
        });
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate(Offers::default())?;
        require_timeouts(&[("node_timeout", self.node_timeout)])
    }

    fn settle(&self) -> Time {
        let timeouts = self.node_timeout * 2 * self.workload.clients as i64;
        self.workload.settle() + self.restart_delay + timeouts
    }
}
