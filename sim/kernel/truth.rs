//! What protocol code cannot know and checkers can: true time, and which processes run.

use super::{NodeId, Time};
use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
};

/// The world changes it. The judge and the recorder read it.
pub(super) struct Truth {
    pub now: Cell<Time>,
    /// When new work and new faults stop.
    pub duration: Time,
    /// When the run would have ended at the latest. It is known once the run is over.
    pub planned_end: Cell<Option<Time>>,
    processes: Vec<Process>,
}

/// How many faults of each kind are in force on one process.
#[derive(Clone, Default)]
pub(super) struct Process {
    pub crashes: Cell<u32>,
    pub pauses: Cell<u32>,
    /// By the name of the task that they hold back.
    pub task_pauses: RefCell<BTreeMap<String, u32>>,
}

impl Truth {
    pub fn new(duration: Time, nodes: usize) -> Self {
        let (now, planned_end) = Default::default();
        Self { now, duration, planned_end, processes: vec![Process::default(); nodes] }
    }

    pub fn process(&self, node: NodeId) -> &Process {
        &self.processes[node.index()]
    }

    pub fn is_alive(&self, node: NodeId) -> bool {
        self.process(node).crashes.get() == 0
    }

    pub fn is_running(&self, node: NodeId) -> bool {
        self.is_alive(node) && self.process(node).pauses.get() == 0
    }

    pub fn lets_run(&self, node: NodeId, task: &str) -> bool {
        self.is_running(node) && !self.process(node).task_pauses.borrow().contains_key(task)
    }
}
