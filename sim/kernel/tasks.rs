//! A node's tasks: futures that the kernel polls, and can hold back or drop one by one.

use super::{NodeId, cluster::TaskFuture, felt::Use, queue::Queue, slots::Slots, world::World};
use std::{collections::VecDeque, num::NonZeroU32};

/// Slots are reused, and the serial number tells their uses apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TaskId {
    slot: u32,
    serial: NonZeroU32,
}

impl TaskId {
    pub const NONE: Self = Self { slot: u32::MAX, serial: NonZeroU32::MAX };
}

#[derive(Default)]
pub(super) struct TaskSlot {
    /// None once the task is gone.
    serial: Option<NonZeroU32>,
    node: u32,
    name: &'static str,
    /// None while it is being polled.
    future: Option<TaskFuture>,
    /// Whether it is in the ready queue, or waits for a pause to end.
    woken: bool,
    /// How many of the answers that it gathers must still come before it is worth waking.
    pub answers_to_come: u32,
    /// Its last record in the trace.
    pub cause: Option<usize>,
}

#[derive(Default)]
pub(super) struct Tasks {
    slots: Slots<TaskSlot>,
    ready: Queue<TaskId>,
    spawned: u32,
}

impl Tasks {
    pub fn spawn(
        &mut self,
        node: NodeId,
        name: &'static str,
        future: TaskFuture,
        cause: Option<usize>,
    ) -> TaskId {
        self.spawned = self.spawned.wrapping_add(1);
        let serial = NonZeroU32::MIN.saturating_add(self.spawned);
        let slot = self.slots.insert(TaskSlot {
            serial: Some(serial),
            node: node.0,
            name,
            future: Some(future),
            woken: false,
            answers_to_come: u32::MAX,
            cause,
        });
        let task = TaskId { slot, serial };
        self.wake(task);
        task
    }

    #[inline(always)]
    pub fn get(&mut self, task: TaskId) -> Option<&mut TaskSlot> {
        self.slots.get_mut(task.slot).filter(|slot| slot.serial == Some(task.serial))
    }

    #[inline(always)]
    pub fn wake(&mut self, task: TaskId) {
        if let Some(slot) = self.get(task).filter(|slot| !slot.woken) {
            slot.woken = true;
            self.ready.push(task);
        }
    }

    /// Has the task go on ahead of the others.
    pub fn wake_first(&mut self, task: TaskId) {
        if let Some(slot) = self.get(task).filter(|slot| !slot.woken) {
            slot.woken = true;
            self.ready.push_front(task);
        }
    }

    #[inline(always)]
    pub fn any_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// The tasks of `node`, oldest first.
    pub fn of(&self, node: NodeId) -> Vec<(TaskId, &'static str)> {
        let own = self.slots.iter().filter(|(_, task)| task.node == node.0);
        let mut tasks: Vec<_> = own
            .filter_map(|(slot, task)| Some((TaskId { slot, serial: task.serial? }, task.name)))
            .collect();
        tasks.sort_unstable_by_key(|(task, _)| task.serial);
        tasks
    }
}

impl World {
    /// Drops a task. Its future is dropped later, when the world is not borrowed.
    pub fn cancel(&mut self, task: TaskId) {
        if self.tasks.get(task).is_some() {
            self.discarded.extend(std::mem::take(self.tasks.slots.release(task.slot)).future);
        }
    }

    /// Takes out the future of the next task to run. Tasks that a pause holds back are set aside.
    #[inline(always)]
    pub fn begin_poll(&mut self) -> Option<(NodeId, TaskFuture)> {
        loop {
            let task = self.tasks.ready.pop()?;
            let Some(slot) = self.tasks.get(task) else { continue };
            let node = NodeId(slot.node);
            if !self.judge.lets_run(node, slot.name) {
                self.count_use(node, Use::HeldTask);
                self.hosts[node.index()].held.push(task);
                continue;
            }
            (slot.woken, slot.answers_to_come) = (false, u32::MAX);
            (self.current, self.cause, self.interrupted) = (task, slot.cause, false);
            return Some((node, slot.future.take()?));
        }
    }

    /// Gives the tasks that were held back another try, in the order in which they woke.
    pub fn release_held(&mut self, node: NodeId) {
        self.hosts[node.index()].held.drain(..).for_each(|task| self.tasks.ready.push(task));
    }

    #[inline(always)]
    pub fn end_poll(&mut self, future: TaskFuture, finished: bool) {
        match self.tasks.get(self.current) {
            Some(slot @ TaskSlot { future: None, .. }) if !finished => {
                (slot.future, slot.cause) = (Some(future), self.cause);
            }
            _ => self.end_current(future),
        }
    }

    #[inline(never)]
    fn end_current(&mut self, future: TaskFuture) {
        self.cancel(self.current);
        self.discarded.push_back(future);
    }

    pub fn take_all_futures(&mut self) -> VecDeque<TaskFuture> {
        self.discarded.extend(self.tasks.slots.values_mut().filter_map(|task| task.future.take()));
        std::mem::take(&mut self.discarded)
    }
}
