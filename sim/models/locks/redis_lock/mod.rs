//! A lock that is a key on one Redis master.

mod recipe;
mod sharded;

pub(crate) use recipe::{Recipe, RedisLock};
pub(super) use sharded::OnCluster;

use super::{redis::Deployment, workload::Workload};
use crate::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// A lock on one Redis master.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct SingleMaster {
    #[serde(flatten)]
    workload: Workload,
    #[serde(flatten)]
    recipe: Recipe,
    #[serde(flatten)]
    redis: Deployment,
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
