//! Distributed locks.

mod etcd;
pub(crate) mod redis;
pub(crate) mod redis_lock;
mod redlock;
pub(crate) mod workload;

use crate::model::Registry;

pub(super) fn register(registry: Registry) -> Registry {
    registry.with::<redis_lock::SingleMaster>().with::<redlock::Redlock>().with::<etcd::EtcdLock>()
}
