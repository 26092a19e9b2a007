//! Id generators.

mod auto_increment;
mod locality;
mod redis_incr;
mod segments;
mod snowflake;

use crate::prelude::*;

pub(super) fn register(registry: Registry) -> Registry {
    registry
        .with::<snowflake::Snowflake>()
        .with::<auto_increment::AutoIncrement>()
        .with::<redis_incr::RedisIncr>()
        .with::<segments::Segments>()
        .with::<locality::Locality>()
}
