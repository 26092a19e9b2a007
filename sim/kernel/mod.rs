//! Nodes, clocks, network, disk, faults, random choices and the trace.
//!
//! A run is a function of its model, its plan and its seed. Protocol code sees a [`Node`];
//! checkers see each [`Event`] and true time.

mod agenda;
mod asking;
mod audience;
mod backlog;
mod bands;
pub(crate) mod choices;
mod clock;
mod cluster;
mod combinators;
mod connections;
pub(crate) mod criteria;
mod current;
mod digest;
mod disk;
mod distribution;
pub(crate) mod draws;
mod event;
mod evidence;
mod faults;
mod felt;
mod host;
mod in_force;
mod intercept;
mod judge;
mod links;
pub(crate) mod lookout;
mod machine;
mod mailbox;
mod message;
mod message_macro;
mod network;
mod node;
mod packet;
pub(crate) mod plan;
mod recorder;
mod rewording;
mod run;
mod showing;
pub(crate) mod sketch;
mod steps;
mod tails;
mod targets;
mod tasks;
#[cfg(test)]
mod tests;
mod time;
pub(crate) mod trace;
mod triggers;
mod truth;
mod wait;
mod wakers;
pub(crate) mod window;
pub(crate) mod wire;
mod world;

pub use asking::Replies;
pub use bands::Bands;
pub use cluster::{Cluster, Group, NodeId};
pub use combinators::{Either, next_of, race};
pub use criteria::{Fold, Unit};
pub use digest::stable_hash;
pub use disk::Disks;
pub use distribution::Dist;
pub(crate) use distribution::fraction;
pub use event::{Cancelled, Crashed, Event, Paused, Restarted, Resumed};
pub use judge::{Checker, Judge, Seen};
pub use message::{Connection, Message, NoReply, Received, Request, Route};
pub use node::Node;
pub(crate) use run::{Abort, Observer, Outcome, run};
pub use sketch::Sketch;
pub use time::Time;
pub use trace::Bar;
pub use wait::{Call, Signal, Sleep, Task, all_of};

// Released programs know these by this path too.
#[doc(no_inline)]
pub use crate::model::{Dial, Face};
