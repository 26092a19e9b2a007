//! Placing keys on caches.

mod audit;
mod cache_ring;
mod census;
mod client;
mod database;
mod keys;
mod membership;

use crate::model::Registry;

pub(super) fn register(registry: Registry) -> Registry {
    registry.with::<cache_ring::CacheRing>()
}
