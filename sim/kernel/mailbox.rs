//! Where arrived messages wait for a task: one queue for each type, and one slot for each call.

use super::{
    Connection, Message, NodeId, Received, Route, message::CallId, tasks::TaskId, trace::What,
    world::World,
};
use std::{
    any::{Any, TypeId, type_name},
    collections::VecDeque,
    num::NonZeroU32,
};

/// Numbers the message types that a run queues, in order of first use.
#[derive(Default)]
pub(super) struct Queues(Vec<TypeId>);

impl Queues {
    #[inline]
    pub fn of<M: Message>(&mut self) -> u32 {
        let known = self.0.iter().position(|known| *known == TypeId::of::<M>());
        known.unwrap_or_else(|| self.add(TypeId::of::<M>())) as u32
    }

    #[cold]
    fn add(&mut self, kind: TypeId) -> usize {
        self.0.push(kind);
        self.0.len() - 1
    }
}

#[derive(Default)]
pub(super) struct Mailbox {
    pub packets: VecDeque<usize>,
    waiters: Vec<TaskId>,
}

pub(super) struct CallSlot {
    serial: NonZeroU32,
    connection: Option<Connection>,
    pub waiter: Option<TaskId>,
    /// Whether the waiter wants all its answers, and has no use for this one alone.
    pub is_gathered: bool,
    pub answer: Option<usize>,
}

impl World {
    #[inline]
    fn mailbox(&mut self, node: NodeId, queue: u32) -> &mut Mailbox {
        let mailboxes = &mut self.hosts[node.index()].mailboxes;
        if mailboxes.len() <= queue as usize {
            mailboxes.resize_with(queue as usize + 1, Mailbox::default);
        }
        &mut mailboxes[queue as usize]
    }

    /// Hands an arrived packet to its call or its queue. A late or repeated answer is dropped.
    #[inline]
    pub fn deliver(&mut self, slot: usize, route: Route) {
        if let Some(call) = route.answers {
            return self.answer(call, slot);
        }
        let queue = self.network.packets[slot].queue;
        let mut mailbox = self.mailbox(route.to, queue);
        mailbox.packets.push_back(slot);
        while let Some(task) = mailbox.waiters.pop() {
            if mailbox.waiters.is_empty() {
                return self.wake(task);
            }
            self.wake(task);
            mailbox = self.mailbox(route.to, queue);
        }
    }

    #[inline]
    fn answer(&mut self, id: CallId, slot: usize) {
        let is_open = |call: &&mut CallSlot| call.serial == id.serial && call.answer.is_none();
        let Some(call) = self.calls.get_mut(id.slot as usize).filter(is_open) else {
            return drop(self.network.packets.remove(slot));
        };
        call.answer = Some(slot);
        let (Some(waiter), is_gathered) = (call.waiter, call.is_gathered) else { return };
        if let Some(task) = self.task(waiter).filter(|task| is_gathered && task.answers_to_come > 1)
        {
            task.answers_to_come -= 1;
        } else {
            self.wake(waiter);
        }
    }

    /// Takes the oldest `M`. If there is none and the task will `wait`, the next one wakes it.
    #[inline]
    pub fn take<M: Message>(&mut self, node: NodeId, wait: bool) -> Option<Received<Box<M>>> {
        let (task, queue) = (self.current, self.network.queues.of::<M>());
        let mailbox = self.mailbox(node, queue);
        let Some(slot) = mailbox.packets.pop_front() else {
            if wait && !mailbox.waiters.contains(&task) {
                mailbox.waiters.push(task);
            }
            return None;
        };
        let packet = &self.network.packets[slot];
        let reply_to =
            Route { to: packet.from, connection: packet.receiving_end(), answers: packet.call };
        Some(Received { from: packet.from, reply_to, body: self.open(slot) })
    }

    /// The packet's message, which the running task has now received. It stays in its box until
    /// the last moment, as a large one is slow to pass along.
    #[inline]
    pub fn open<M: Message>(&mut self, slot: usize) -> Box<M> {
        let packet = self.network.packets.remove(slot);
        if let (Some(trace), Some(index)) = (&self.judge.trace, packet.transit) {
            self.cause = Some(trace.messages[index as usize].record);
            self.note(packet.route.to, || What::Received(index as usize));
        }
        match packet.body.and_then(|body| (body as Box<dyn Any>).downcast().ok()) {
            Some(body) => body,
            None => panic!(
                "{} answered a call with something other than {}",
                packet.from,
                type_name::<M>()
            ),
        }
    }

    #[inline]
    pub fn open_call(&mut self, connection: Option<Connection>) -> CallId {
        self.calls_made = self.calls_made.checked_add(1).unwrap_or(NonZeroU32::MIN);
        let serial = self.calls_made;
        let slot = self.calls.insert(CallSlot {
            serial,
            connection,
            waiter: None,
            is_gathered: false,
            answer: None,
        });
        CallId { slot: slot as u32, serial }
    }

    pub fn fail_calls_on(&mut self, connection: Connection) {
        let calls = self.calls.iter().filter(|(_, call)| call.connection == Some(connection));
        let mut waiters: Vec<_> =
            calls.filter_map(|(_, call)| Some((call.serial, call.waiter?))).collect();
        waiters.sort_unstable_by_key(|(serial, _)| *serial);
        waiters.into_iter().for_each(|(_, task)| self.wake(task));
    }
}
