//! Integration tests. They share one binary, which keeps linking short.

mod charts;
mod chubby;
mod commit;
mod discovery;
mod elections;
mod etcd;
mod etcd_live;
mod hashing;
mod ids;
mod linearizable;
mod redis;
mod replay;
mod sagas;
mod commit;
mod once;
mod redis;
mod sql_lock;
mod support;
mod tcc;
