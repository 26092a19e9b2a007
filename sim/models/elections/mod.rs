//! Leader election and consensus.

mod bully;
pub(crate) mod raft;
pub(crate) mod replication;
mod vacancy;
mod zab;
pub(crate) mod zookeeper;

use crate::model::Registry;

pub(super) fn register(registry: Registry) -> Registry {
    registry.with::<bully::Bully>().with::<raft::Raft>().with::<zab::model::Zab>()
}
