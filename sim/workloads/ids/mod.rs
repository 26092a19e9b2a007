//! Workers that ask for ids at a steady pace, and the checkers of the ids and the waits.

pub(crate) mod waits;

use crate::{
    checks::{
        serving::Serving,
        uniqueness::{Issued, Refused, Uniqueness},
    },
    model::validation::require_period,
    prelude::*,
};
use waits::{Waits, wait_for};

parameters! {
    /// What the workers do.
    pub struct Workload {
        /// How many workers issue ids.
        workers: usize [1..=900, shrinks] = 2,
        /// The time from one of a worker's ids to its next.
        interval: Time = Time::millis(100),
    }
}

/// One worker's side of an id service. It lives until the worker crashes.
pub trait IdService: 'static {
    /// Tries once for a new id.
    async fn next_id(&mut self) -> Option<u64>;
}

impl Workload {
    /// Declares the workers and their checkers.
    pub fn declare(about: &mut About) {
        about.node("worker-N", "Issues an id every `interval`.").task("main", "A worker's loop.");
        declare_checkers(about);
    }

    /// Refuses settings that cannot work.
    pub fn validate(&self) -> Result<(), Invalid> {
        require_period("interval", self.interval)
    }

    /// Adds the nodes `worker-N`. Call it first, so that they are a timeline's top lanes.
    pub fn add_workers(&self, cluster: &mut Cluster) -> Group {
        cluster.group("worker", self.workers)
    }

    /// Adds the checkers, and gives the workers their program. One request may take `timeout`. Each
    /// time that a worker starts, `open` makes its side of the service.
    pub fn run<S: IdService>(
        &self,
        cluster: &mut Cluster,
        workers: Group,
        timeout: Time,
        open: impl Fn(Node) -> S + 'static,
    ) {
        add_checkers(cluster, workers, timeout, Waits::default());
        let interval = self.interval;
        cluster.run(workers, "main", async move |node| {
            let mut service = open(node);
            every(node, interval, async || issue(node, &mut service).await).await;
        });
    }
}

async fn issue(node: Node, service: &mut impl IdService) {
    if let Some(id) = wait_for(node, service.next_id()).await {
        node.begin("ids", Bar::Belief, "issues ids");
        node.plot("id", id as f64);
        node.emit(Issued { id, count: 1 }).await;
    } else {
        node.end("ids");
        node.emit(Refused { count: 1 }).await;
    }
}

pub(crate) fn declare_checkers(about: &mut About) {
    Uniqueness::declare(about);
    Waits::declare(about);
    Serving::declare(about);
}

/// One request by one of `clients` may take `timeout`.
pub(crate) fn add_checkers(cluster: &mut Cluster, clients: Group, timeout: Time, waits: Waits) {
    cluster.check(Uniqueness::default());
    cluster.check(waits);
    cluster.check(Serving::new(clients, &["main"], timeout));
}

/// Calls `work` every `interval` until new work stops. Work that overruns delays the next call.
pub(crate) async fn every(node: Node, interval: Time, mut work: impl AsyncFnMut()) {
    while node.takes_new_work() {
        let next = node.sleep(interval);
        work().await;
        next.await;
    }
}
