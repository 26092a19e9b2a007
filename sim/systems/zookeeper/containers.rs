//! Container nodes: parents that the leader deletes when it finds them empty. A parent keeps the
//! counter from which its children's sequence numbers come, so those then start again.
//!
//! After ZooKeeper's `ContainerManager`.

use super::{Folder, tree::Tree};
use crate::prelude::*;

events! {
    /// The leader has deleted an empty container. Its sequence numbers will start again at 0.
    "container.deleted" pub(crate) struct ContainerDeleted { next_sequence: u64 }
        => ("deletes the empty parent: the next node is number 0, not {next_sequence}");
}

/// The leader's timer for looking at the containers.
pub(super) struct ContainerManager {
    period: Time,
    next_check: Time,
}

impl ContainerManager {
    /// Each leader starts a timer of its own.
    pub fn start(now: Time, period: Time) -> Self {
        Self { period, next_check: now + period }
    }

    /// The containers to delete, if a check is due. It does not ask how long they have been empty.
    pub fn check(&mut self, now: Time, tree: &Tree) -> Vec<Folder> {
        if now < self.next_check {
            return Vec::new();
        }
        self.next_check += self.period;
        tree.folders().filter(|&folder| tree.is_abandoned(folder)).collect()
    }
}
