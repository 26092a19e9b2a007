//! The same lock on Redis Cluster. Each key still lives on one master.

use super::Recipe;
use crate::{
    models::locks::{redis::Sharded, workload::Workload},
    prelude::*,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// A lock on Redis Cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct OnCluster {
    #[serde(flatten)]
    workload: Workload,
    #[serde(flatten)]
    recipe: Recipe,
    #[serde(flatten)]
    redis: Sharded,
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
