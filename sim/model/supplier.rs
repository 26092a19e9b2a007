//! What supplies the servers of an exercise.

use crate::kernel::wire::SharedWire;

/// The start of the name by which a fault waits for one of a program's notes.
pub(crate) const NOTE: &str = "note.";

/// Which processes a run has.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Housing {
    /// One for all nodes, which other runs have had before.
    Shared,
    /// A new one for each node, and for each of its restarts.
    Apart,
    /// A new one, whose standard error is shown.
    Heard,
    /// The same, with the terminal and all the time that it wants.
    Debugged,
}

pub(crate) trait Supplier: Send + Sync {
    /// As `--program` has it.
    fn command(&self) -> &str;

    fn wire(&self, housing: Housing) -> SharedWire;
}
