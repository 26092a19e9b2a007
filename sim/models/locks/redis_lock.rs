//! A lock that is a key on one Redis master, which stands alone or is part of a Redis Cluster.

use crate::{
    models::redis_recipe::Recipe,
    prelude::*,
    systems::redis::{Deployment, Sharded},
    workloads::lock::Workload,
};
use std::rc::Rc;

parameters! {
    /// A lock on one Redis master.
    pub(super) struct SingleMaster {
        #[serde(flatten)]
        workload: Workload,
        #[serde(flatten)]
        recipe: Recipe,
        #[serde(flatten)]
        redis: Deployment,
    }
}

impl Model for SingleMaster {
    const NAME: &'static str = "redis-lock";

    fn declare(about: &mut About) {
        about.summary("The lock is a key with an expiry on one Redis master, which may fail over.");
        Workload::declare(about);
        Recipe::declare_with_parameters(about);
        Deployment::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = self.workload.add_clients(cluster);
        let address = self.redis.add(cluster);
        self.recipe.run(&self.workload, cluster, clients, address);
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.recipe.validate_for(&self.workload, self.redis.confirmation)?;
        self.redis.validate()
    }

    fn settle(&self) -> Time {
        self.recipe.settle(&self.workload) + self.redis.settle()
    }
}

parameters! {
    /// A lock on Redis Cluster.
    pub(super) struct OnCluster {
        #[serde(flatten)]
        workload: Workload,
        #[serde(flatten)]
        recipe: Recipe,
        #[serde(flatten)]
        redis: Sharded,
    }
}

impl Model for OnCluster {
    const NAME: &'static str = "redis-cluster-lock";

    fn declare(about: &mut About) {
        about.summary("Each lock is a key on the Redis Cluster master that owns its hash slot.");
        Workload::declare(about);
        Recipe::declare_with_parameters(about);
        Sharded::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = self.workload.add_clients(cluster);
        let address = self.redis.add(cluster);
        self.recipe.run(&self.workload, cluster, clients, address);
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.recipe.validate_for(&self.workload, self.redis.confirmation)?;
        self.redis.validate()
    }

    fn settle(&self) -> Time {
        self.recipe.settle(&self.workload) + self.redis.settle()
    }
}
