//! A lock that is a key on one Redis master.

mod recipe;

pub(crate) use recipe::{Recipe, RedisLock};

use super::{
    redis::{Client, Deployment},
    workload::{Offers, Workload},
};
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
        Recipe::declare(about);
        Deployment::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let Self { workload, recipe, redis } = &*self;
        let clients = workload.add_clients(cluster);
        let address = redis.add(cluster);
        let (recipe, ttl, fenced) = (*recipe, workload.ttl, workload.needs_tokens());
        workload.run(cluster, clients, move |node| {
            RedisLock::new(Client::new(node, address), recipe, ttl, fenced)
        });
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate(Offers { tokens: self.recipe.offers_tokens(), shared: false })?;
        self.recipe.validate()?;
        self.redis.validate()
    }

    fn settle(&self) -> Time {
        let dead_waiters = self.recipe.delay_per_waiter() * self.workload.clients as i64;
        self.workload.settle() + self.redis.settle() + dead_waiters
    }
}
