//! Clients that use a lock, a register, an id service or a transaction, with their checkers.
//!
//! A model flattens a `Workload` into its parameters, and gives it the client's side of a protocol.

pub mod ids;
pub mod lock;
pub mod register;
pub mod transfer;
