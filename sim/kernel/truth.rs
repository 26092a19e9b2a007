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
    /// By the name of the task that they time.
    stopwatches: RefCell<Vec<(&'static str, Stopwatch)>>,
}

/// Runs only while a task is free to.
#[derive(Clone, Default)]
struct Stopwatch {
    earlier: Time,
    running_since: Option<Time>,
}

impl Stopwatch {
    fn read(&self, now: Time) -> Time {
        self.earlier + self.running_since.map_or(Time::ZERO, |since| now - since)
    }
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

    /// How long no pause has held back the node's tasks of this name, since this was first asked.
    pub fn time_running(&self, node: NodeId, task: &'static str) -> Time {
        let (now, mut watches) = (self.now.get(), self.process(node).stopwatches.borrow_mut());
        let known = watches.iter().find(|(name, _)| *name == task).map(|it| it.1.read(now));
        known.unwrap_or_else(|| {
            watches.push((task, Stopwatch { earlier: Time::ZERO, running_since: Some(now) }));
            Time::ZERO
        })
    }

    /// Follows a fault that has begun or ended on the node.
    pub fn set_stopwatches(&self, node: NodeId) {
        let now = self.now.get();
        for (task, watch) in self.process(node).stopwatches.borrow_mut().iter_mut() {
            let running_since = self.lets_run(node, task).then_some(now);
            *watch = Stopwatch { earlier: watch.read(now), running_since };
        }
    }
}
