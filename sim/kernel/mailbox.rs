//! Where arrived messages wait for a task: one queue for each type, and one slot for each call.

use super::{
    Message, NodeId, Received, Route, bodies::ShelfId, connections::EndId, message::CallId,
    network::Packet, queue::Queue, tasks::TaskId, trace::What, world::World,
};
use std::{any::type_name, num::NonZeroU32};

#[derive(Default)]
pub(super) struct Mailbox {
    packets: Queue<u32>,
    waiters: Queue<TaskId>,
}

#[derive(Default)]
pub(super) struct CallSlot {
    /// None once the call is dropped.
    serial: Option<NonZeroU32>,
    end: Option<EndId>,
    pub waiter: Option<TaskId>,
    /// Whether the waiter wants all its answers, and has no use for this one alone.
    pub is_gathered: bool,
    pub answer: Option<u32>,
}

impl World {
    /// The place of the node's queue for the messages of one shelf.
    #[inline(always)]
    pub fn mailbox(&mut self, node: NodeId, shelf: ShelfId) -> usize {
        let index = shelf as usize * self.hosts.len() + node.index();
        if index >= self.mailboxes.len() {
            self.add_mailboxes(shelf);
        }
        index
    }

    #[cold]
    fn add_mailboxes(&mut self, shelf: ShelfId) {
        self.mailboxes.resize_with((shelf as usize + 1) * self.hosts.len(), Mailbox::default);
    }

    pub fn empty_mailboxes(&mut self, node: NodeId) {
        for mailbox in self.mailboxes.iter_mut().skip(node.index()).step_by(self.hosts.len()) {
            let mut unread = std::mem::take(mailbox).packets;
            std::iter::from_fn(|| unread.pop()).for_each(|slot| self.network.discard(slot));
        }
    }

    /// Queues an arrived packet, and wakes whoever waits for one.
    #[inline(always)]
    pub fn deliver(&mut self, node: NodeId, shelf: ShelfId, slot: u32) {
        let mailbox = self.mailbox(node, shelf);
        let Mailbox { packets, waiters } = &mut self.mailboxes[mailbox];
        packets.push(slot);
        while let Some(task) = waiters.pop() {
            self.tasks.wake(task);
        }
    }

    /// Hands an arrived packet to its call. A late or repeated answer is dropped.
    #[inline(always)]
    pub fn answer(&mut self, id: CallId, slot: u32) {
        let call = &mut self.calls[id.slot];
        if call.serial != Some(id.serial) || call.answer.is_some() {
            return self.network.discard(slot);
        }
        call.answer = Some(slot);
        let Some(waiter) = call.waiter else { return };
        match self.tasks.get(waiter) {
            Some(task) if call.is_gathered && task.answers_to_come > 1 => task.answers_to_come -= 1,
            _ => self.tasks.wake(waiter),
        }
    }

    /// Takes the oldest packet. If there is none and the task will `wait`, the next one wakes it.
    #[inline(always)]
    pub fn next_packet(&mut self, mailbox: usize, wait: bool) -> Option<u32> {
        let Mailbox { packets, waiters } = &mut self.mailboxes[mailbox];
        let packet = packets.pop();
        if packet.is_none() && wait {
            waiters.push_once(self.current);
        }
        packet
    }

    /// The packet's message with its way back.
    #[inline(always)]
    pub fn receive<M: Message>(&mut self, slot: u32) -> Received<M> {
        let Packet { from, route, call, .. } = self.network.packets[slot];
        let reply_to = Route { to: from, end: route.end.map(EndId::other), answers: call };
        Received { from, reply_to, body: self.open(slot) }
    }

    /// The packet's message, which the running task has now received.
    #[inline(always)]
    pub fn open<M: Message>(&mut self, slot: u32) -> M {
        let Packet { from, route, transit, .. } = *self.network.packets.release(slot);
        if let Some(transit) = transit {
            self.trace_receipt(route.to, transit as usize);
        }
        self.network.bodies.with_shelf(|shelf| match shelf.place(slot).take() {
            Some(message) => message,
            None => wrong_answer(from, type_name::<M>()),
        })
    }

    #[cold]
    fn trace_receipt(&mut self, node: NodeId, transit: usize) {
        self.cause = self.judge.trace.as_ref().map(|trace| trace.messages[transit].record);
        self.note(node, || What::Received(transit));
    }

    #[inline(always)]
    pub fn open_call(&mut self, end: Option<EndId>) -> CallId {
        self.calls_made = self.calls_made.checked_add(1).unwrap_or(NonZeroU32::MIN);
        let serial = self.calls_made;
        let slot = self.calls.insert(CallSlot { serial: Some(serial), end, ..CallSlot::default() });
        CallId { slot, serial }
    }

    /// Ends a call, and gives its answer if that is still unread.
    #[inline(always)]
    pub fn close_call(&mut self, id: CallId) -> Option<u32> {
        let call = self.calls.release(id.slot);
        call.serial = None;
        call.answer
    }

    pub fn fail_calls_on(&mut self, end: EndId) {
        let calls = self.calls.iter().filter(|(_, call)| call.end == Some(end));
        let mut waiters: Vec<_> =
            calls.filter_map(|(_, call)| Some((call.serial?, call.waiter?))).collect();
        waiters.sort_unstable_by_key(|(serial, _)| *serial);
        waiters.into_iter().for_each(|(_, task)| self.tasks.wake(task));
    }
}

#[cold]
fn wrong_answer(from: NodeId, expected: &str) -> ! {
    panic!("{from} answered a call with something other than {expected}")
}
