//! Redlock: the same key on a majority of independent Redis servers.
//!
//! After Redis's `distributed-locks.md` and the reference client, antirez/redlock-rb.

use crate::{
    model::validation::require_timeouts,
    prelude::*,
    systems::redis::{Command, Reply, Script, Standalone},
    workloads::lock::{Claim, Grant, Key, Lock, Offers, Workload},
};
use std::rc::Rc;

/// What the reference client adds to the drift allowance for the precision of Redis's expiry.
const EXPIRY_PRECISION: Time = Time::millis(2);

events! {
    const EVENTS;
    /// A client has sent its requests to all servers, and has read no answer yet.
    "lock.requested" routine struct Requested { key: Key } => ("asks every server for {key}");
    /// A majority granted the lock, but so slowly that the leases may be over.
    "lock.too-late" struct TooLate { key: Key, elapsed: Time }
        => ("has a majority for {key}, but gives it up: asking took {elapsed:#}");
}

parameters! {
    /// Redlock.
    pub(super) struct Redlock {
        #[serde(flatten)]
        workload: Workload,
        /// How many independent Redis servers there are.
        servers: usize [1..=99, shrinks] = 5,
        /// The share of `ttl` that a client sets aside for clocks that run at different rates.
        drift_factor: f64 [0.0..=1.0] = 0.01,
        /// How long a client waits for the servers' answers.
        node_timeout: Time = Time::millis(50),
        /// Whether a client gives up a majority that took longer to gather than the lease is valid.
        check_elapsed: bool = true,
        #[serde(flatten)]
        redis: Standalone,
    }
}

struct Client {
    settings: Rc<Redlock>,
    servers: Group,
    connections: Vec<Connection>,
}

impl Client {
    fn send_to_all(&mut self, node: Node, command: Command) -> Vec<Call<Reply>> {
        let send = |connection: &mut Connection| {
            if !node.is_open(*connection) {
                *connection = node.connect(connection.peer());
            }
            node.request(*connection, command.clone())
        };
        self.connections.iter_mut().map(send).collect()
    }
}

/// Waits for every server, or until `timeout`, and counts those that said OK.
async fn count_grants(calls: Vec<Call<Reply>>, timeout: Sleep) -> usize {
    race(all_of(&calls), timeout).await;
    calls.into_iter().filter_map(Call::answer).filter(|reply| *reply == Reply::Ok).count()
}

impl Lock for Client {
    /// The key, and the value that is this client's own.
    type Handle = (Rc<str>, Rc<str>);

    async fn acquire(&mut self, node: Node, claim: Claim) -> Option<Grant<Self::Handle>> {
        let Redlock { drift_factor, node_timeout, check_elapsed, .. } = *self.settings;
        let (key, ttl) = (claim.key, self.settings.workload.ttl);
        let (name, value) = (key.name(), claim.owner(node));

        let started = node.monotonic();
        let calls = self.send_to_all(node, Command::set_nx_px(name.clone(), value.clone(), ttl));
        node.emit(Requested { key }).await;
        let grants = count_grants(calls, node.sleep_until(started + node_timeout)).await;
        let count = format_args!("{grants} of {} grants", self.servers.len());
        node.detail(count);
        if grants >= self.servers.majority() {
            // This looks back at the asking. It says nothing of a pause that comes after it.
            let elapsed = node.monotonic() - started;
            let validity = ttl - elapsed - ttl.scaled(drift_factor) - EXPIRY_PRECISION;
            if validity > Time::ZERO || !check_elapsed {
                if validity > Time::ZERO {
                    node.detail(format_args!("{count}, valid for {validity:#}"));
                }
                node.sketch("validity", || Sketch::until(started + elapsed + validity));
                return Some(Grant::new((name, value)));
            }
            node.emit(TooLate { key, elapsed }).await;
        }
        // Even a server that did not answer may have set the key.
        self.release(node, claim, (name, value)).await;
        None
    }

    async fn release(&mut self, node: Node, _: Claim, (name, value): Self::Handle) {
        node.sketch("validity", Sketch::default);
        let calls = self.send_to_all(node, Command::Eval(Script::compare_delete(name, value)));
        count_grants(calls, node.sleep(self.settings.node_timeout)).await;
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
        about.events(EVENTS);
        Standalone::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = self.workload.add_clients(cluster);
        let servers = self.redis.add(cluster, self.servers);
        let settings = self.clone();
        self.workload.run(cluster, clients, move |node| Client {
            settings: settings.clone(),
            servers,
            connections: servers.iter().map(|server| node.connect(server)).collect(),
        });
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate(Offers::default())?;
        require_timeouts(&[("node_timeout", self.node_timeout)])
    }

    fn settle(&self) -> Time {
        let timeouts = self.node_timeout * 2 * self.workload.clients as i64;
        self.workload.settle() + self.redis.settle() + timeouts
    }
}
