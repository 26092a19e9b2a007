//! A node's tasks: futures that the kernel polls, and can hold back or drop one by one.

use super::{
    NodeId,
    cluster::TaskFuture,
    felt::Use,
    wakers::{Body, Inbox, Stranded, Waiter},
    world::World,
};
use slab::Slab;
use std::{collections::VecDeque, sync::Arc};

/// Slots are reused, and the serial number, from 1, tells their uses apart.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct TaskId {
    slot: u32,
    serial: u32,
}

pub(super) struct TaskSlot {
    serial: u32,
    node: NodeId,
    pub name: &'static str,
    /// None while it is being polled.
    body: Option<Box<Body>>,
    /// Whether it is in the ready queue, or waits for a pause to end.
    is_woken: bool,
    /// How many of the answers that it gathers must still come before it is worth waking.
    pub answers_to_come: u32,
    /// Its last record in the trace.
    pub cause: Option<usize>,
}

/// The task that is being polled.
#[derive(Default)]
pub(super) struct Running {
    pub task: TaskId,
    pub waker_address: usize,
    /// Its last record in the trace.
    pub cause: Option<usize>,
    /// Whether a fault has just cut in on it.
    pub is_interrupted: bool,
}

pub(super) struct Tasks {
    slots: Slab<TaskSlot>,
    ready: VecDeque<TaskId>,
    spawned: u32,
    pub inbox: Arc<Inbox>,
    /// The futures to drop, and the wakers that outlived theirs.
    pub discarded: VecDeque<Box<Body>>,
    pub stranded: Vec<Stranded>,
}

impl Tasks {
    pub fn new() -> Self {
        let (slots, ready, discarded, stranded) = Default::default();
        Self { slots, ready, spawned: 0, inbox: Inbox::new(), discarded, stranded }
    }

    pub fn spawn(
        &mut self,
        node: NodeId,
        name: &'static str,
        future: TaskFuture,
        cause: Option<usize>,
    ) -> TaskId {
        self.spawned = self.spawned.wrapping_add(1);
        let task @ TaskId { serial, .. } =
            TaskId { slot: self.slots.vacant_key() as u32, serial: self.spawned };
        let body = Some(Body::new(future, task, (node, name), &self.inbox));
        let (is_woken, answers_to_come) = (false, u32::MAX);
        self.slots.insert(TaskSlot { serial, node, name, body, is_woken, answers_to_come, cause });
        self.wake_task(task);
        task
    }

    pub fn get(&mut self, task: TaskId) -> Option<&mut TaskSlot> {
        self.slots.get_mut(task.slot as usize).filter(|slot| slot.serial == task.serial)
    }

    /// False if the task is gone or was woken already.
    fn mark_woken(&mut self, task: TaskId) -> bool {
        self.get(task).is_some_and(|slot| !std::mem::replace(&mut slot.is_woken, true))
    }

    fn wake_task(&mut self, task: TaskId) {
        if self.mark_woken(task) {
            self.ready.push_back(task);
        }
    }

    pub fn wake(&mut self, waiter: Waiter) {
        self.wake_task(waiter.rouse());
    }

    /// Has the task go on ahead of the others.
    pub fn wake_first(&mut self, task: TaskId) {
        if self.mark_woken(task) {
            self.ready.push_front(task);
        }
    }

    /// The tasks of `node`, oldest first.
    pub fn of(&self, node: NodeId) -> Vec<(TaskId, &'static str)> {
        let own = self.slots.iter().filter(|(_, task)| task.node == node);
        let mut tasks: Vec<_> = own
            .map(|(slot, it)| (TaskId { slot: slot as u32, serial: it.serial }, it.name))
            .collect();
        tasks.sort_unstable_by_key(|(task, _)| task.serial);
        tasks
    }

    /// Ends a task. Its future is dropped later, when the world is not borrowed.
    pub fn cancel(&mut self, task: TaskId) {
        if self.get(task).is_some() {
            self.discarded.extend(self.slots.remove(task.slot as usize).body);
        }
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = Box<Body>> {
        self.discarded.drain(..).chain(self.slots.drain().filter_map(|task| task.body))
    }
}

impl World {
    /// Takes out the next task to run. Tasks that a pause holds back are set aside.
    pub fn begin_poll(&mut self) -> Option<Box<Body>> {
        if self.tasks.inbox.has_news() {
            self.tasks.inbox.take().into_iter().for_each(|(task, _)| self.tasks.wake_task(task));
        }
        loop {
            let task = self.tasks.ready.pop_front()?;
            let Some(slot) = self.tasks.get(task) else { continue };
            let TaskSlot { node, name, cause, .. } = *slot;
            if !self.truth.lets_run(node, name) {
                self.count_use(node, Use::HeldTask);
                self.machines[node.index()].held.push(task);
                continue;
            }
            (slot.is_woken, slot.answers_to_come) = (false, u32::MAX);
            let body = slot.body.take()?;
            let waker_address = body.waker_address();
            self.running = Running { task, waker_address, cause, is_interrupted: false };
            return Some(body);
        }
    }

    pub fn end_poll(&mut self, body: Box<Body>, is_finished: bool) {
        let Running { task, cause, .. } = self.running;
        match self.tasks.get(task).filter(|_| !is_finished) {
            Some(slot) => (slot.body, slot.cause) = (Some(body), cause),
            None => {
                self.tasks.cancel(task);
                self.tasks.discarded.push_back(body);
            }
        }
        self.step();
    }

    /// Gives the tasks that were held back another try, in the order in which they woke.
    pub fn release_held(&mut self, node: NodeId) {
        self.tasks.ready.extend(self.machines[node.index()].held.drain(..));
    }
}
