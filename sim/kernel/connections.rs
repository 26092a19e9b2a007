//! Connections on top of the links: order without gaps, closing and resets.

use super::{Connection, NodeId, Route, Time, network::Packet, tasks::TaskId, world::World};
use std::num::NonZeroU32;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The first message has not reached this end yet.
    Unborn,
    Open,
    Closed,
}

struct End {
    node: NodeId,
    phase: Phase,
    sent: u32,
    received: u32,
    last_arrival: Time,
    /// Tasks to wake when it closes.
    watchers: Vec<TaskId>,
}

pub(super) struct Connections(Vec<End>);

/// An end's place among all ends. Its peer's differs in the last bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EndId(NonZeroU32);

/// Ends are numbered from here, so that an absent one takes no room in a packet.
const FIRST_END: u32 = 2;

impl EndId {
    #[inline(always)]
    fn new(number: u32) -> Self {
        Self(NonZeroU32::new(number).unwrap_or(NonZeroU32::MAX))
    }

    #[inline(always)]
    pub fn other(self) -> Self {
        Self::new(self.0.get() ^ 1)
    }

    #[inline(always)]
    fn index(self) -> usize {
        (self.0.get() - FIRST_END) as usize
    }
}

impl Connections {
    pub fn new(nodes: usize) -> Self {
        Self(Vec::with_capacity(4 * nodes))
    }

    #[inline(always)]
    fn end(&mut self, end: EndId) -> &mut End {
        &mut self.0[end.index()]
    }

    #[inline(always)]
    pub fn is_open(&self, end: EndId) -> bool {
        self.0[end.index()].phase == Phase::Open
    }

    /// Numbers an outgoing packet, and keeps its arrival behind the one before.
    #[inline(always)]
    pub fn enqueue(&mut self, end: EndId, arrival: Time) -> (u32, Time) {
        let end = self.end(end);
        end.sent += 1;
        end.last_arrival = end.last_arrival.max(arrival);
        (end.sent, end.last_arrival)
    }

    pub fn watch(&mut self, end: EndId, task: TaskId) {
        let watchers = &mut self.end(end).watchers;
        if !watchers.contains(&task) {
            watchers.push(task);
        }
    }
}

impl World {
    pub fn connect(&mut self, from: NodeId, to: NodeId) -> Connection {
        self.step();
        let end = |node, phase| End {
            node,
            phase,
            sent: 0,
            received: 0,
            last_arrival: Time::ZERO,
            watchers: Vec::new(),
        };
        let connection =
            Connection { end: EndId::new(FIRST_END + self.connections.0.len() as u32), peer: to };
        self.connections.0.extend([end(from, Phase::Open), end(to, Phase::Unborn)]);
        self.hosts[from.index()].connections.push(connection);
        connection
    }

    /// Closes one end. The other hears of it only if this end can `tell` it.
    pub fn close(&mut self, connection: Connection, tell: bool) {
        let end = self.connections.end(connection.end);
        let (node, was_open) = (end.node, end.phase == Phase::Open);
        end.phase = Phase::Closed;
        if !was_open {
            return;
        }
        std::mem::take(&mut end.watchers).into_iter().for_each(|task| self.tasks.wake(task));
        self.hosts[node.index()].connections.retain(|open| *open != connection);
        self.fail_calls_on(connection.end);
        if tell {
            self.send_reset(node, connection);
        }
    }

    fn send_reset(&mut self, from: NodeId, connection: Connection) {
        let slot = self.network.packets.insert(Packet::new(from, connection.into(), None, None));
        self.transmit(slot, false);
    }

    /// Whether the packet is the next message of a connection that is open at the receiver. If
    /// not, it is gone.
    #[inline(always)]
    pub fn accept_on_connection(&mut self, slot: u32, sending_end: EndId) -> bool {
        let Packet { from, route: Route { to, .. }, sequence, body, .. } =
            self.network.packets[slot];
        let connection = Connection { end: sending_end.other(), peer: from };
        let end = self.connections.end(connection.end);
        let is_next = body.is_some() && sequence == end.received + 1;
        if !(is_next && end.phase != Phase::Closed && self.judge.is_alive(to)) {
            self.refuse(slot, connection, to);
            return false;
        }
        end.received += 1;
        if end.phase == Phase::Unborn {
            end.phase = Phase::Open;
            self.hosts[to.index()].connections.push(connection);
        }
        true
    }

    #[cold]
    fn refuse(&mut self, slot: u32, connection: Connection, node: NodeId) {
        let is_reset = self.network.packets[slot].body.is_none();
        self.close(connection, false);
        self.lose(
            slot,
            if self.judge.is_alive(node) { "connection broken" } else { "receiver is down" },
        );
        // The operating system refuses for a dead process, but a dead machine says nothing.
        if !is_reset && self.hosts[node.index()].faults.has_power() {
            self.send_reset(node, connection);
        }
    }
}
