//! Connections on top of the links: order without gaps, closing and resets.

use super::{Connection, NodeId, Route, Time, packet::Packet, wakers::Waiter, world::World};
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
    watchers: Vec<Waiter>,
}

#[derive(Default)]
pub(super) struct Connections(Vec<End>);

/// An end's place among all ends. Its peer's differs in the last bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EndId(NonZeroU32);

/// Ends are numbered from here, so that an absent one takes no room in a packet.
const FIRST_END: u32 = 2;

impl EndId {
    fn new(number: u32) -> Self {
        Self(NonZeroU32::new(number).unwrap_or(NonZeroU32::MAX))
    }

    pub fn other(self) -> Self {
        Self::new(self.0.get() ^ 1)
    }

    fn index(self) -> usize {
        (self.0.get() - FIRST_END) as usize
    }
}

impl Connections {
    fn end(&mut self, end: EndId) -> &mut End {
        &mut self.0[end.index()]
    }

    pub fn is_open(&self, end: EndId) -> bool {
        self.0[end.index()].phase == Phase::Open
    }

    /// Numbers an outgoing packet, and keeps its arrival behind the one before.
    pub fn enqueue(&mut self, end: EndId, arrival: Time) -> (u32, Time) {
        self.postpone(end, arrival);
        let end = self.end(end);
        end.sent += 1;
        (end.sent, end.last_arrival)
    }

    /// What is sent from now on arrives no sooner than this.
    pub fn postpone(&mut self, end: EndId, arrival: Time) {
        let end = self.end(end);
        end.last_arrival = end.last_arrival.max(arrival);
    }

    pub fn watch(&mut self, end: EndId, waiter: Waiter) {
        waiter.join(&mut self.end(end).watchers);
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
        self.machines[from.index()].connections.push(connection);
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
        std::mem::take(&mut end.watchers).into_iter().for_each(|waiter| self.tasks.wake(waiter));
        self.machines[node.index()].connections.retain(|open| *open != connection);
        self.fail_calls_on(connection.end);
        if tell {
            self.send_reset(node, connection);
        }
    }

    fn send_reset(&mut self, from: NodeId, connection: Connection) {
        self.transmit(Packet::closing(from, connection.into()), false);
    }

    /// Whether the packet is the next message of a connection that is open at the receiver. If
    /// not, it is gone.
    pub fn accept_on_connection(&mut self, packet: &Packet, sending_end: EndId) -> bool {
        let Packet { from, route: Route { to, .. }, sequence, .. } = *packet;
        let connection = Connection { end: sending_end.other(), peer: from };
        let end = self.connections.end(connection.end);
        let is_next = packet.message().is_some() && sequence == end.received + 1;
        if !(is_next && end.phase != Phase::Closed && self.truth.is_alive(to)) {
            self.refuse(packet, connection, to);
            return false;
        }
        end.received += 1;
        if end.phase == Phase::Unborn {
            end.phase = Phase::Open;
            self.machines[to.index()].connections.push(connection);
        }
        true
    }

    fn refuse(&mut self, packet: &Packet, connection: Connection, node: NodeId) {
        let is_reset = packet.message().is_none();
        self.close(connection, false);
        self.lose(
            packet,
            if self.truth.is_alive(node) { "connection broken" } else { "receiver is down" },
        );
        // The operating system refuses for a dead process, but a dead machine says nothing.
        if !is_reset && self.machines[node.index()].faults.has_power() {
            self.send_reset(node, connection);
        }
    }
}
