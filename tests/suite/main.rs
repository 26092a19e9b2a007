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
mod once;
mod redis;
mod reference;
mod replay;
mod sagas;
mod sql_lock;
mod support;
mod tcc;
mod verdicts;
mod zab;
mod zookeeper;
