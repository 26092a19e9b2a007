//! Id generators.

pub(super) mod audit;
mod auto_increment;
pub(super) mod generator;
mod locality;
mod redis_incr;
mod segments;
mod snowflake;
mod waits;

use crate::prelude::*;

pub(super) fn register(registry: Registry) -> Registry {
    registry
        .with::<snowflake::Snowflake>()
        .with::<auto_increment::AutoIncrement>()
        .with::<redis_incr::RedisIncr>()
        .with::<segments::Segments>()
        .with::<locality::Locality>()
}

/// Calls `work` every `interval` until new work stops. Work that overruns delays the next call.
async fn every(node: Node, interval: Time, mut work: impl AsyncFnMut()) {
    while node.takes_new_work() {
        let next = node.sleep(interval);
        work().await;
        next.await;
    }
}
