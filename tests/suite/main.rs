//! Integration tests. They share one binary, which keeps linking short.

mod discovery;
mod hashing;
mod ids;
mod elections;
mod etcd;
mod etcd_live;
mod linearizable;
mod support;
