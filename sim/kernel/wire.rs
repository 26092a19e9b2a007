//! The way to a program outside the process, which takes the turns of some nodes.

use super::{Abort, Event, Node, current::with_world};
use std::{cell::RefCell, rc::Rc};

/// One run's hold on a program.
pub(crate) trait Wire {
    /// Gives it a line for `node`, and gives its answer or else what it did instead, reading on
    /// from "the program". With `is_start` the node is booting.
    fn turn(&mut self, node: usize, is_start: bool, line: &str) -> Result<String, String>;

    /// Its last answer made no sense, so it may be out of step, and no other run must have it.
    fn spoil(&mut self);
}

pub(crate) type SharedWire = Rc<RefCell<dyn Wire>>;

impl Node {
    /// Ends the run with no outcome. `what` reads on from "the program".
    pub(crate) async fn blame_program<T>(self, node: impl ToString, what: String) -> T {
        let node = node.to_string();
        with_world(|world| world.halt(Abort::Program { node, time: world.now(), what }));
        std::future::pending().await
    }

    /// Emits an event that also sets off the faults which wait for `alias`.
    pub(crate) async fn emit_as(self, alias: &str, event: impl Event) {
        self.emit_under(Some(alias), &event).await;
    }
}
