//! Workers that take ids from a database a segment at a time, and hand them out from memory.

mod buffers;
mod database;

pub(super) use buffers::{Buffers, Settings};

use crate::{
    checks::uniqueness::{Issued, Refused},
    model::validation::{require_period, require_timeouts},
    prelude::*,
    workloads::ids::{
        self, every,
        waits::{Waits, wait_for},
    },
};
use buffers::Loaded;
use database::{Pair, Replication};
use std::{collections::BTreeMap, rc::Rc};

/// Runs a database that hands out segments, with no standby.
pub(super) async fn serve(node: Node) {
    database::lead(node, None).await;
}

parameters! {
    /// Segment ids.
    pub(super) struct Segments {
        /// How many workers issue ids.
        workers: usize [1..=900, shrinks] = 2,
        /// The time from one of a worker's ids to its next.
        interval: Time = Time::millis(1),
        #[serde(flatten)]
        buffers: Settings,
        /// Whether `db-1` has a standby, `db-2`, and how that keeps up.
        replication: Replication = Replication::None,
        /// Under `async`, how long a commit stays in the primary before it is sent.
        replication_lag: Time = Time::millis(100),
        /// How long the primary is silent before the standby takes over.
        failover_after: Time = Time::secs(1),
    }
}

impl Segments {
    async fn work(&self, node: Node, databases: Group) {
        let buffers = Buffers::new(node, self.buffers, databases);
        every(node, self.interval, async || {
            if let Some(id) = wait_for(node, buffers.next()).await {
                node.begin("ids", Bar::Belief, "issues ids");
                node.emit(Issued { id, count: 1 }).await;
            } else {
                node.begin("ids", Bar::Phase, "has no ids");
                node.emit(Refused { count: 1 }).await;
            }
        })
        .await;
    }
}

impl Model for Segments {
    const NAME: &'static str = "segments";

    fn declare(about: &mut About) {
        about
            .summary("Workers reserve ranges of ids in a database, and issue them from memory.")
            .leaves_out("Leaf's adapting of `step` to the traffic.")
            .leaves_out("A failover manager: the standby promotes itself, and nobody rejoins.")
            .leaves_out("The wait for a process's first id, in the metrics of waiting.")
            .node("worker-N", "Issues an id every `interval`.")
            .node("db-N", "`db-1` starts as the primary. With `replication`, `db-2` stands by.")
            .task("main", "A node's own loop.")
            .metric(
                "time_survived",
                Fold::Mean,
                Unit::Seconds,
                "How long a worker that runs out of ids went on issuing after `db-1` went down.",
            )
            .metric(
                "ids_skipped",
                Fold::Sum,
                Unit::Count,
                "Ids lost in a crashed worker's memory.",
            );
        ids::declare_checkers(about);
        Buffers::declare(about);
        database::declare_standby(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let workers = cluster.group("worker", self.workers);
        let databases = cluster.group("db", 1 + usize::from(self.replication != Replication::None));
        let pair = databases.iter().nth(1).map(|standby| Pair {
            standby,
            replication: self.replication,
            lag: self.replication_lag,
            failover_after: self.failover_after,
        });
        // Every process waits for its first segment, however many buffers it has.
        ids::add_checkers(cluster, workers, self.buffers.timeout, Waits::after_the_first());
        cluster.run(workers, "main", async move |node| self.work(node, databases).await);
        cluster.run(databases.get(0), "main", async move |node| database::lead(node, pair).await);
        if let Some(pair) = pair {
            cluster
                .run(pair.standby, "main", async move |node| database::stand_by(node, pair).await);
        }
        cluster.check(Stock { primary: databases.get(0), outage: None, workers: BTreeMap::new() });
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("interval", self.interval)?;
        require_period("timeout", self.buffers.timeout)?;
        require_timeouts(&[("failover_after", self.failover_after)])
    }

    fn duration(&self) -> Time {
        Time::secs(5)
    }

    fn settle(&self) -> Time {
        self.buffers.timeout * 2
    }
}

/// Measures what the workers' stocks of ids are worth in an outage, and cost in a crash.
struct Stock {
    primary: NodeId,
    /// Since when the first primary has been down.
    outage: Option<Time>,
    workers: BTreeMap<NodeId, Held>,
}

#[derive(Default)]
struct Held {
    ids: u64,
    /// When the worker last issued an id, unless it has refused one since.
    last_issue: Option<Time>,
}

impl Checker for Stock {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if seen.node == self.primary {
            if seen.is::<Crashed>() || seen.is::<Restarted>() {
                self.outage = seen.is::<Crashed>().then_some(seen.time);
            }
            return;
        }
        let held = self.workers.entry(seen.node).or_default();
        if let Some(&Loaded { count, .. }) = seen.get() {
            held.ids += count;
        } else if seen.is::<Issued>() {
            *held = Held { ids: held.ids - 1, last_issue: Some(seen.time) };
        } else if seen.is::<Crashed>() {
            judge.measure("ids_skipped", std::mem::take(held).ids as f64);
        } else if seen.is::<Refused>()
            && let (Some(last), Some(since)) = (held.last_issue.take(), self.outage)
        {
            judge.measure("time_survived", (last - since).max(Time::ZERO).as_secs());
        }
    }
}
