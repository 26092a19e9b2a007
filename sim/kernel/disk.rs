//! A node's disk: named files of typed records, durable once synced.

use super::{NodeId, agenda::Due, felt::Use, machine::Machine, wakers::Waiter, world::World};
use std::{any::Any, collections::VecDeque};

struct Write {
    file: usize,
    /// Whether it takes the place of all before it.
    replaces: bool,
    record: Box<dyn Any>,
}

#[derive(Default)]
pub(super) struct Disk {
    durable: Vec<(&'static str, Vec<Box<dyn Any>>)>,
    unsynced: VecDeque<Write>,
    /// How many writes were ever made. The last of them are the unsynced ones.
    pub writes: u64,
}

impl Disk {
    /// How many of the writes a power loss would leave.
    pub fn durable_writes(&self) -> u64 {
        self.writes - self.unsynced.len() as u64
    }

    pub fn write(&mut self, name: &'static str, replaces: bool, record: Box<dyn Any>) {
        let file = self.file(name).unwrap_or_else(|| {
            self.durable.push((name, Vec::new()));
            self.durable.len() - 1
        });
        self.unsynced.push_back(Write { file, replaces, record });
        self.writes += 1;
    }

    fn file(&self, name: &str) -> Option<usize> {
        self.durable.iter().position(|(known, _)| *known == name)
    }

    pub fn read<T: Clone + 'static>(&self, name: &str) -> Vec<T> {
        let Some(file) = self.file(name) else { return Vec::new() };
        let mut records: Vec<_> = self.durable[file].1.iter().collect();
        for write in self.unsynced.iter().filter(|write| write.file == file) {
            if write.replaces {
                records.clear();
            }
            records.push(&write.record);
        }
        let typed = |record: &Box<dyn Any>| match record.downcast_ref::<T>() {
            Some(record) => record.clone(),
            None => panic!("the file `{name}` does not hold {}", std::any::type_name::<T>()),
        };
        records.into_iter().map(typed).collect()
    }

    fn make_durable(&mut self, writes: u64) {
        let later = (self.writes - writes) as usize;
        for write in self.unsynced.drain(..self.unsynced.len().saturating_sub(later)) {
            let records = &mut self.durable[write.file].1;
            if write.replaces {
                records.clear();
            }
            records.push(write.record);
        }
    }

    /// Gives how many of the writes are left.
    pub fn lose_unsynced(&mut self) -> u64 {
        let left = self.durable_writes();
        self.unsynced.clear();
        left
    }

    pub fn lose_all(&mut self) {
        self.unsynced.clear();
        self.durable.clear();
    }
}

/// Every node's disk, as an auditor finds it, whether or not the node is up.
pub struct Disks<'a>(pub(super) &'a [Machine]);

impl Disks<'_> {
    /// Every record of `file` on that node, as [`Node::records`](super::Node::records) gives them.
    pub fn records<T: Clone + 'static>(&self, node: NodeId, file: &str) -> Vec<T> {
        self.0[node.index()].disk.read(file)
    }
}

/// A sync under way. It covers the writes made before it began.
pub(super) struct Sync {
    node: NodeId,
    writes: u64,
    pub waiter: Option<Waiter>,
    pub done: bool,
    /// Whether the task that asked has stopped waiting.
    pub abandoned: bool,
}

impl World {
    pub fn start_sync(&mut self, node: NodeId) -> usize {
        let plan = self.plan.clone();
        let (choices, stream) = self.stream(node, "disk.sync");
        let usual = choices.duration(stream, "disk.sync", &plan.sync);
        self.count_use(node, Use::Sync);
        let slowed = self.machines[node.index()].faults.slowest_sync();
        let length = slowed.unwrap_or(usual);
        let writes = self.machines[node.index()].disk.writes;
        let slot =
            self.syncs.insert(Sync { node, writes, waiter: None, done: false, abandoned: false });
        self.schedule(
            self.now() + length,
            self.machines[node.index()].lane,
            Due::Sync(slot as u32),
        );
        slot
    }

    /// The disk finishes even if the process is paused or gone: only the loss of power stops it,
    /// and that leaves nothing unsynced from before.
    pub fn finish_sync(&mut self, slot: usize) {
        let sync = &mut self.syncs[slot];
        self.machines[sync.node.index()].disk.make_durable(sync.writes);
        sync.done = true;
        if sync.abandoned {
            self.syncs.remove(slot);
        } else if let Some(waiter) = sync.waiter.take() {
            self.tasks.wake(waiter);
        }
    }
}
