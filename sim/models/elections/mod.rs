//! Leader election and consensus.

pub(crate) mod raft;
pub(crate) mod replication;

use crate::model::Registry;

pub(super) fn register(registry: Registry) -> Registry {
    registry.with::<raft::Raft>()
}
