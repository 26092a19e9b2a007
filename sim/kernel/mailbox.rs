//! Where arrived messages wait for a task: one queue for each type, and one slot for each call.

use super::{
    Connection, Message, NodeId, Received, Route, message::CallId, network::Packet, tasks::TaskId,
    trace::What, world::World,
};
use std::{
    any::{Any, TypeId, type_name},
    collections::VecDeque,
    num::NonZeroU32,
};

pub(super) struct Mailbox {
    kind: TypeId,
    packets: VecDeque<Packet>,
    waiters: Vec<TaskId>,
}

pub(super) struct CallSlot {
    serial: NonZeroU32,
    connection: Option<Connection>,
    pub waiter: Option<TaskId>,
    pub answer: Option<Packet>,
}

impl World {
    #[inline]
    fn mailbox(&mut self, node: NodeId, kind: TypeId) -> &mut Mailbox {
        let mailboxes = &mut self.hosts[node.index()].mailboxes;
        let index =
            mailboxes.iter().position(|mailbox| mailbox.kind == kind).unwrap_or_else(|| {
                mailboxes.push(Mailbox { kind, packets: VecDeque::new(), waiters: Vec::new() });
                mailboxes.len() - 1
            });
        &mut mailboxes[index]
    }

    /// Hands an arrived packet to its call or its queue. A late or repeated answer is dropped.
    #[inline]
    pub fn deliver(&mut self, packet: Packet) {
        if let Some(call) = packet.route.answers {
            let open = |slot: &&mut CallSlot| slot.serial == call.serial && slot.answer.is_none();
            if let Some(slot) = self.calls.get_mut(call.slot as usize).filter(open) {
                slot.answer = Some(packet);
                slot.waiter.into_iter().for_each(|task| self.wake(task));
            }
        } else if let Some(body) = &packet.body {
            let (node, kind) = (packet.route.to, (&**body as &dyn Any).type_id());
            self.mailbox(node, kind).packets.push_back(packet);
            while let Some(task) = self.mailbox(node, kind).waiters.pop() {
                self.wake(task);
            }
        }
    }

    /// Takes the oldest `M`. If there is none and the task will `wait`, the next one wakes it.
    #[inline]
    pub fn take<M: Message>(&mut self, node: NodeId, wait: bool) -> Option<Received<M>> {
        let task = self.current;
        let mailbox = self.mailbox(node, TypeId::of::<M>());
        let Some(packet) = mailbox.packets.pop_front() else {
            if wait && !mailbox.waiters.contains(&task) {
                mailbox.waiters.push(task);
            }
            return None;
        };
        let reply_to =
            Route { to: packet.from, connection: packet.receiving_end(), answers: packet.call };
        Some(Received { from: packet.from, reply_to, body: self.open(packet) })
    }

    /// The packet's message, which the running task has now received.
    #[inline]
    pub fn open<M: Message>(&mut self, packet: Packet) -> M {
        if let (Some(trace), Some(index)) = (&self.judge.trace, packet.transit) {
            self.cause = Some(trace.messages[index as usize].record);
            self.note(packet.route.to, || What::Received(index as usize));
        }
        match packet.body.map(|body| (body as Box<dyn Any>).downcast()) {
            Some(Ok(body)) => *body,
            _ => panic!(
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
        let slot = self.calls.insert(CallSlot { serial, connection, waiter: None, answer: None });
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
