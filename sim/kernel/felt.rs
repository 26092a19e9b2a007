//! Whether anything met a fault. A step of a clock that nothing reads cannot matter.

use super::{NodeId, plan::Effect, world::World};
use std::collections::{BTreeMap, BTreeSet};

/// What a process must do for some faults to touch it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    WallClock,
    Sync,
    /// A task woke while a pause held it back.
    HeldTask,
}

/// Faults go by rank here, so the firings of a reproduction count as the one fault that they were.
#[derive(Default)]
pub(super) struct Felt {
    surely: BTreeSet<usize>,
    /// How often the node had made that use when the fault first struck it.
    if_used: BTreeMap<(usize, NodeId, Use), u64>,
}

impl World {
    pub fn count_use(&mut self, node: NodeId, made: Use) {
        self.machines[node.index()].uses[made as usize] += 1;
    }

    /// Call it just before `effect` strikes the node.
    pub fn expose(&mut self, rank: usize, node: NodeId, effect: &Effect) {
        let needed = match effect {
            Effect::ClockStep { .. } if !self.waits_on_wall_clock(node) => Use::WallClock,
            Effect::SlowDisk { .. } => Use::Sync,
            Effect::Pause { task: Some(_) } => Use::HeldTask,
            Effect::Cancel { task } if self.tasks.of(node).iter().all(|it| it.1 != task) => return,
            _ => {
                self.felt.surely.insert(rank);
                return;
            }
        };
        let so_far = self.machines[node.index()].uses[needed as usize];
        self.felt.if_used.entry((rank, node, needed)).or_insert(so_far);
    }

    /// For each of the plan's faults, whether anything met it.
    pub fn felt_faults(&self) -> Vec<bool> {
        let used = self.felt.if_used.iter().filter_map(|(&(rank, node, made), &before)| {
            (self.machines[node.index()].uses[made as usize] > before).then_some(rank)
        });
        let sure = self.felt.surely.iter().chain(&self.faults.network.felt).copied();
        let felt: BTreeSet<_> = used.chain(sure).collect();
        self.triggers.ranks.iter().map(|rank| felt.contains(rank)).collect()
    }
}
