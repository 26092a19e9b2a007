//! Leader election and consensus.

use crate::model::Registry;

pub(super) fn register(registry: Registry) -> Registry {
    registry
}
