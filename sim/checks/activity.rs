//! What the liveness checkers share: whether a run that left nothing stuck has earned its pass.
//!
//! A cluster that dies between two transactions leaves none of them stuck, and has proved nothing.

use crate::prelude::*;
use std::collections::BTreeSet;

/// A fact: the workload wants its piece of work with this number done.
pub(crate) struct Asked {
    pub number: u32,
    pub is_last: bool,
}

/// A fact: a request has reached a node that holds the data, and has been dealt with.
pub(crate) struct Served;

/// Watches whether work is still getting through to the nodes that hold the data.
pub(crate) struct Activity {
    services: Vec<NodeId>,
    /// The nodes whose `main` task has been cancelled since they last started.
    cancelled: BTreeSet<NodeId>,
    highest_asked: u32,
    is_all_asked: bool,
    is_unanswered: bool,
}

impl Activity {
    pub fn new(services: impl IntoIterator<Item = NodeId>) -> Self {
        Self {
            services: services.into_iter().collect(),
            cancelled: BTreeSet::new(),
            highest_asked: 0,
            is_all_asked: false,
            is_unanswered: false,
        }
    }

    pub fn observe(&mut self, seen: &Seen) {
        if let Some(&Asked { number, is_last }) = seen.get() {
            // A deposed leader goes on asking for what its successor has done already.
            if number > self.highest_asked {
                (self.highest_asked, self.is_all_asked) = (number, is_last);
                self.is_unanswered = true;
            }
        } else if seen.is::<Served>() {
            self.is_unanswered = false;
        } else if seen.cancels("main") {
            self.cancelled.insert(seen.node);
        } else if seen.is::<Restarted>() {
            self.cancelled.remove(&seen.node);
        }
    }

    /// Whether work got through to the last, and either a service still runs or all that the
    /// workload had to ask `is_done`.
    pub fn earns_a_pass(&self, is_done: bool, judge: &Judge) -> bool {
        let runs = |node: &NodeId| judge.lets_run(*node, "main") && !self.cancelled.contains(node);
        !self.is_unanswered && (self.is_all_asked && is_done || self.services.iter().any(runs))
    }
}

/// One piece of work's place in the run's backlog.
#[derive(Default)]
pub(crate) struct Owed(bool);

impl Owed {
    pub fn set(&mut self, is_owed: bool, judge: &mut Judge) {
        match (std::mem::replace(&mut self.0, is_owed), is_owed) {
            (false, true) => judge.work_owed(),
            (true, false) => judge.work_done(),
            _ => {}
        }
    }
}
