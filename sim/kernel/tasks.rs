//! A node's tasks: futures that the kernel polls, and can hold back or drop one by one.

use super::{NodeId, cluster::TaskFuture, world::World};

/// Slots are reused, and the serial number tells their uses apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TaskId {
    slot: u32,
    serial: u32,
}

pub(super) struct TaskSlot {
    serial: u32,
    pub node: NodeId,
    pub name: &'static str,
    /// None while it is being polled.
    future: Option<TaskFuture>,
    /// Whether it is in the ready queue, or waits for a pause to end.
    woken: bool,
    /// How many of the answers that it gathers must still come before it is worth waking.
    pub answers_to_come: u32,
    /// Its last record in the trace.
    pub cause: Option<usize>,
}

impl World {
    pub fn spawn(
        &mut self,
        node: NodeId,
        name: &'static str,
        future: TaskFuture,
        cause: Option<usize>,
    ) -> TaskId {
        self.tasks_spawned += 1;
        let serial = self.tasks_spawned;
        let slot = self.tasks.insert(TaskSlot {
            serial,
            node,
            name,
            future: Some(future),
            woken: false,
            answers_to_come: u32::MAX,
            cause,
        });
        let task = TaskId { slot: slot as u32, serial };
        self.wake(task);
        task
    }

    #[inline]
    pub fn task(&mut self, task: TaskId) -> Option<&mut TaskSlot> {
        self.tasks.get_mut(task.slot as usize).filter(|slot| slot.serial == task.serial)
    }

    #[inline]
    pub fn wake(&mut self, task: TaskId) {
        if let Some(slot) = self.task(task).filter(|slot| !slot.woken) {
            slot.woken = true;
            self.ready.push_back(task);
        }
    }

    /// Drops a task. Its future is dropped later, when the world is not borrowed.
    pub fn cancel(&mut self, task: TaskId) {
        if self.task(task).is_some() {
            self.discarded.extend(self.tasks.remove(task.slot as usize).future);
        }
    }

    /// The tasks of `node`, oldest first.
    pub fn tasks_of(&self, node: NodeId) -> Vec<(TaskId, &'static str)> {
        let own = self.tasks.iter().filter(|(_, task)| task.node == node);
        let mut tasks: Vec<_> = own
            .map(|(slot, task)| (TaskId { slot: slot as u32, serial: task.serial }, task.name))
            .collect();
        tasks.sort_unstable_by_key(|(task, _)| task.serial);
        tasks
    }

    /// Takes out the future of the next task to run. Tasks that a pause holds back are set aside.
    #[inline]
    pub fn begin_poll(&mut self) -> Option<(NodeId, TaskFuture)> {
        loop {
            let task = self.ready.pop_front()?;
            let slot = self.tasks.get_mut(task.slot as usize);
            let Some(slot) = slot.filter(|slot| slot.serial == task.serial) else { continue };
            if self.faults.holds(slot.node, slot.name) {
                self.hosts[slot.node.index()].held.push(task);
                continue;
            }
            (slot.woken, slot.answers_to_come) = (false, u32::MAX);
            (self.current, self.cause, self.interrupted) = (task, slot.cause, false);
            return Some((slot.node, slot.future.take()?));
        }
    }

    /// Gives the tasks that were held back another try, in the order in which they woke.
    pub fn release_held(&mut self, node: NodeId) {
        self.ready.extend(self.hosts[node.index()].held.drain(..));
    }

    #[inline]
    pub fn end_poll(&mut self, future: TaskFuture, finished: bool) {
        let cause = self.cause;
        match self.task(self.current) {
            Some(slot) if !finished => (slot.future, slot.cause) = (Some(future), cause),
            _ => {
                self.cancel(self.current);
                self.discarded.push(future);
            }
        }
    }

    /// Has the running task go on at once when it is polled again, ahead of the others.
    pub fn requeue_current(&mut self) {
        if let Some(slot) = self.task(self.current).filter(|slot| !slot.woken) {
            slot.woken = true;
            self.ready.push_front(self.current);
        }
    }

    pub fn take_all_futures(&mut self) -> Vec<TaskFuture> {
        self.discarded.extend(self.tasks.drain().filter_map(|task| task.future));
        std::mem::take(&mut self.discarded)
    }
}

impl TaskId {
    pub const NONE: Self = Self { slot: u32::MAX, serial: 0 };
}
