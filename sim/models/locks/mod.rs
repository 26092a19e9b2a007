//! Distributed locks.

pub(crate) mod workload;

use crate::model::Registry;

pub(super) fn register(registry: Registry) -> Registry {
    registry
}
