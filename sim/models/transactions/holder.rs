//! The role `holder`, for a server whose tasks each take a lock of their own.

use crate::prelude::*;
use std::cell::Cell;

pub(super) fn declare(about: &mut About) {
    about.role("holder", "A server that believes that it holds at least one lock.");
}

/// How many locks one process believes that it holds.
#[derive(Default)]
pub(super) struct HeldLocks(Cell<usize>);

impl HeldLocks {
    pub fn add(&self, node: Node) {
        self.0.update(|held| held + 1);
        node.set_role("holder", true);
    }

    pub fn remove(&self, node: Node) {
        self.0.update(|held| held - 1);
        node.set_role("holder", self.0.get() > 0);
    }
}
