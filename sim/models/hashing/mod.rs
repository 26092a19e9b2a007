//! Placing keys on caches.

mod audit;
pub(super) mod cache;
mod cache_ring;
mod capacity;
mod census;
mod client;
mod database;
mod keys;
mod membership;
pub(super) mod placement;
pub(super) mod slots;

use crate::model::Registry;

pub(super) fn register(registry: Registry) -> Registry {
    registry.with::<cache_ring::CacheRing>()
}
