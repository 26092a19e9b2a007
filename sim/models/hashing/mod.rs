//! Placing keys on caches.

pub(super) mod cache;
mod capacity;
pub(super) mod placement;
pub(super) mod slots;

use crate::model::Registry;

pub(super) fn register(registry: Registry) -> Registry {
    registry
}
