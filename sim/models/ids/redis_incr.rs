//! Workers that take each id from a counter in Redis, by INCR.

use crate::{
    prelude::*,
    systems::redis::{Client, Command, Deployment, Reply, Written},
    workloads::ids::{IdService, Workload},
};
use std::rc::Rc;

parameters! {
    /// Ids from INCR.
    pub(super) struct RedisIncr {
        #[serde(flatten)]
        workload: Workload,
        #[serde(flatten)]
        redis: Deployment,
    }
}

struct Counter(Client);

impl IdService for Counter {
    /// An increment whose answer is lost leaves a gap, and nothing worse.
    async fn next_id(&mut self) -> Option<u64> {
        let is_id = |reply: &Reply| matches!(reply, Reply::Integer(_));
        match self.0.write(Command::Incr("id".into()), is_id).await {
            Ok(Written { reply: Reply::Integer(id), is_confirmed: true }) => Some(id as u64),
            _ => None,
        }
    }
}

impl Model for RedisIncr {
    const NAME: &'static str = "redis-incr";

    fn declare(about: &mut About) {
        about
            .summary("Workers take each id from one Redis counter, which may restart or fail over.")
            .leaves_out("INCRBY, which would reserve ids by the segment.");
        Workload::declare(about);
        Deployment::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let workers = self.workload.add_workers(cluster);
        let address = self.redis.add(cluster);
        let open = move |node| Counter(Client::new(node, address));
        self.workload.run(cluster, workers, self.redis.command_timeout, open);
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate()?;
        self.redis.validate()
    }

    fn duration(&self) -> Time {
        Time::secs(10)
    }

    fn settle(&self) -> Time {
        self.redis.command_timeout
    }
}
