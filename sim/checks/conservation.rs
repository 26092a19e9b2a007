//! `conservation`: money, stock or seats move between nodes, and their total stays the same.

use crate::prelude::*;

const INVARIANT: &str = "conservation";

/// Adds up what the nodes' disks hold when the run ends.
pub struct Conservation<F> {
    nodes: Group,
    opening: i64,
    count: F,
    closing: Option<i64>,
}

impl Conservation<()> {
    /// Declares the invariant.
    pub fn declare(about: &mut About) {
        about.safety(INVARIANT, "run", "the total at the end is not the one at the start");
    }
}

impl<F: Fn(&Disks, NodeId) -> Option<i64> + 'static> Conservation<F> {
    /// `nodes` hold `opening` between them at the start. `count` reads what one of them holds. It
    /// gives None while some is on its way, and the run then counts neither way.
    pub fn new(nodes: Group, opening: i64, count: F) -> Self {
        Self { nodes, opening, count, closing: None }
    }
}

impl<F: Fn(&Disks, NodeId) -> Option<i64> + 'static> Checker for Conservation<F> {
    fn observe(&mut self, _: &Seen, _: &mut Judge) {}

    fn inspect(&mut self, disks: &Disks) {
        self.closing = self.nodes.iter().map(|node| (self.count)(disks, node)).sum();
    }

    fn finish(&mut self, judge: &mut Judge) {
        let (Some(closing), opening) = (self.closing, self.opening) else { return };
        judge.tested(INVARIANT);
        if closing != opening {
            let summary = format_args!("the total is {closing}, and began at {opening}");
            judge.violated(INVARIANT, &Vec::from_iter(self.nodes), summary);
        }
    }
}
