//! Simulated servers, with their clients.
//!
//! A model flattens a system's parameters into its own, and calls the system's `declare`,
//! `validate` and `settle` from its own. No system knows a workload.

pub(crate) mod cache;
pub mod etcd;
pub(crate) mod program;
pub mod queue;
pub mod raft;
pub mod redis;
pub mod replication;
pub(crate) mod snowflake;
pub mod sql;
pub mod zab;
pub mod zookeeper;
