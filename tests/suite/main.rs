//! Integration tests. They share one binary, which keeps linking short.

mod bad_input;
mod builtins;
mod charts;
mod chubby;
mod commit;
mod discovery;
mod elections;
mod etcd;
mod etcd_live;
mod explore;
mod hashing;
mod ids;
mod layers;
mod limits;
mod linearizable;
mod redis;
mod replay;
mod sagas;
mod commit;
mod once;
mod redis;
mod sql_lock;
mod reference;
mod support;
mod tcc;
