//! Workers that take each id from a counter in Redis, by INCR.

use super::{
    audit::{self, Issued, Refused},
    every,
    waits::{Waits, wait_for},
};
use crate::{
    model::validation::require_period,
    models::locks::redis::{Client, Command, Deployment, Reply, Word, Written},
    prelude::*,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// Ids from INCR.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct RedisIncr {
    /// How many workers issue ids.
    #[schemars(range(min = 1, max = 900), extend("x-shrink" = true))]
    workers: usize,
    /// The time from one of a worker's ids to its next.
    interval: Time,
    #[serde(flatten)]
    redis: Deployment,
}

impl Default for RedisIncr {
    fn default() -> Self {
        Self { workers: 2, interval: Time::millis(100), redis: Deployment::default() }
    }
}

/// An increment whose answer is lost leaves a gap, and nothing worse.
async fn increment(redis: &Client) -> Option<i64> {
    let is_id = |reply| matches!(reply, Reply::Integer(_));
    match redis.write(Command::Incr(Word::Name("id")), is_id).await {
        Ok(Written { reply: Reply::Integer(id), is_confirmed: true }) => Some(id),
        _ => None,
    }
}

async fn issue(node: Node, redis: &Client) {
    if let Some(id) = wait_for(node, increment(redis)).await {
        node.begin("ids", Bar::Belief, "issues ids");
        node.plot("id", id as f64);
        node.emit(Issued { id: id as u64, count: 1 }).await;
    } else {
        node.end("ids");
        node.emit(Refused { count: 1 }).await;
    }
}

impl Model for RedisIncr {
    const NAME: &'static str = "redis-incr";

    fn declare(about: &mut About) {
        about
            .summary("Workers take each id from one Redis counter, which may restart or fail over.")
            .leaves_out("INCRBY, which would reserve ids by the segment.")
            .node("worker-N", "Issues an id every `interval`.")
            .task("main", "A worker's loop.");
        audit::declare(about);
        Deployment::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let workers = cluster.group("worker", self.workers);
        let address = self.redis.add(cluster);
        audit::add(cluster, workers, self.redis.command_timeout, Waits::default());
        cluster.run(workers, "main", async move |node| {
            let redis = Client::new(node, address);
            every(node, self.interval, async || issue(node, &redis).await).await;
        });
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("interval", self.interval)?;
        self.redis.validate()
    }

    fn duration(&self) -> Time {
        Time::secs(10)
    }

    fn settle(&self) -> Time {
        self.redis.command_timeout
    }
}
