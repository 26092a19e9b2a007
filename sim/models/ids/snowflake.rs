//! Workers that each run a Snowflake generator, and never talk to one another.

use super::{
    audit::{self, Issued, Refused},
    every,
    generator::{ClockBehind, Generator, Settings, WORKER_IDS},
    waits::{Waits, demand, wait_for},
};
use crate::{model::validation::require_period, models::serving::Step, prelude::*};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

events! {
    /// A worker has its ten-bit id, and starts its generator.
    "worker.started" struct Started { worker_id: usize } => ("starts with worker id {worker_id}");
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum WorkerIds {
    /// Worker N has id N − 1.
    Assigned,
    /// Each worker draws ten bits whenever it starts.
    Random,
}

/// Snowflake ids.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Snowflake {
    /// How many workers issue ids.
    #[schemars(range(min = 1, max = 1000), extend("x-shrink" = true))]
    workers: usize,
    /// How many ids a worker issues at a time.
    #[schemars(range(min = 1, max = 1_000_000), extend("x-shrink" = true))]
    burst: u64,
    /// The time from the start of one burst to the start of the next.
    interval: Time,
    /// Where a worker's datacenter and worker bits come from.
    worker_ids: WorkerIds,
    #[serde(flatten)]
    generator: Settings,
}

impl Default for Snowflake {
    fn default() -> Self {
        Self {
            workers: 2,
            burst: 1,
            interval: Time::millis(1),
            worker_ids: WorkerIds::Assigned,
            generator: Settings::default(),
        }
    }
}

impl Snowflake {
    async fn work(&self, node: Node) {
        let worker_id = match self.worker_ids {
            WorkerIds::Assigned => node.id().index(),
            WorkerIds::Random => node.random_below("worker-id", WORKER_IDS),
        };
        node.emit(Started { worker_id }).await;
        // Callers already wait while the generator sits out a saved timestamp.
        node.witness(Step::Asked(demand(node)));
        let mut generator = Generator::start(node, worker_id, self.generator).await;
        node.witness(Step::Unserved(demand(node)));
        every(node, self.interval, async || {
            wait_for(node, self.issue_burst(node, &mut generator)).await;
            node.plot("wall clock (s)", (node.wall() - Time::WALL_START).as_secs());
        })
        .await;
    }

    /// None if the generator refuses.
    async fn issue_burst(&self, node: Node, generator: &mut Generator) -> Option<()> {
        let mut wanted = self.burst;
        while wanted > 0 {
            match generator.take(wanted).await {
                Ok(ids) => {
                    let count = ids.end - ids.start;
                    wanted -= count;
                    node.begin("ids", Bar::Belief, "issues ids");
                    node.show("last id", ids.end - 1);
                    node.emit(Issued { id: ids.start, count }).await;
                }
                Err(ClockBehind) => {
                    node.end("ids");
                    node.emit(Refused { count: wanted }).await;
                    return None;
                }
            }
        }
        Some(())
    }
}

impl Model for Snowflake {
    const NAME: &'static str = "snowflake";

    fn declare(about: &mut About) {
        about
            .summary("Each worker makes 64-bit ids from its wall clock, its id and a sequence.")
            .leaves_out("The time that making an id takes: a burst falls in one instant.")
            .leaves_out("The registry, such as ZooKeeper, that assigns worker ids.")
            .leaves_out("Leaf's random start of each millisecond's sequence.")
            .node("worker-N", "Issues `burst` ids every `interval`.")
            .task("main", "A worker's loop.")
            .event::<Started>();
        audit::declare(about);
        Generator::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let workers = cluster.group("worker", self.workers);
        audit::add(cluster, workers, self.interval, Waits::default());
        cluster.run(workers, "main", async move |node| self.work(node).await);
    }

    fn validate(&self) -> Result<(), Invalid> {
        let most = self.generator.most_workers();
        if self.workers > most {
            let message = format!(
                "ten bits hold {most} workers with their spare ids; lower `workers` or `spare_ids`"
            );
            return Err(Invalid::new("workers", message));
        }
        require_period("interval", self.interval)?;
        require_period("persist_interval", self.generator.persist_interval)
    }

    fn duration(&self) -> Time {
        Time::secs(1)
    }
}
