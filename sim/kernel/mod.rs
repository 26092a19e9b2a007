//! Nodes, clocks, network, disk, faults, random streams and the trace.
//!
//! A run is a function of its model, its plan and its seed. Protocol code sees a [`Node`];
//! checkers see each [`Event`] and true time.

mod agenda;
mod backlog;
mod bodies;
mod clock;
mod cluster;
mod connections;
mod disk;
mod distribution;
mod engine;
mod event;
mod faults;
mod felt;
mod in_force;
pub(crate) mod judge;
mod links;
mod mailbox;
mod message;
mod network;
mod node;
pub(crate) mod plan;
mod queue;
mod random;
mod slots;
mod targets;
mod tasks;
#[cfg(test)]
mod tests;
mod time;
pub(crate) mod trace;
mod triggers;
mod wait;
pub(crate) mod window;
mod world;

pub use cluster::{Cluster, Group, NodeId};
pub use disk::Disks;
pub use distribution::Dist;
pub(crate) use engine::{Abort, Observer, Outcome, run};
pub use event::{Cancelled, Crashed, Event, Paused, Restarted, Resumed};
pub use judge::{Checker, Fold, Judge, Seen, Unit};
pub use message::{Connection, Message, NoReply, Received, Request, Route};
pub use node::Node;
pub use random::stable_hash;
pub use time::Time;
pub use trace::{Bar, Dial, Face};
pub use wait::{Call, Either, Signal, Sleep, Task, all_of, next_of, race};
