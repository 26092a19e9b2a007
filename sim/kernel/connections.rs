//! Connections on top of the links: order without gaps, closing and resets.

use super::{Connection, NodeId, Time, network::Packet, tasks::TaskId, world::World};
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

#[derive(Default)]
pub(super) struct Connections(Vec<End>);

/// Ends are numbered from here, so that an absent connection takes no room in a packet.
const FIRST_END: u32 = 2;

impl Connection {
    #[inline]
    fn new(end: u32, peer: NodeId) -> Self {
        Self { end: NonZeroU32::new(end).unwrap_or(NonZeroU32::MAX), peer }
    }

    #[inline]
    fn index(self) -> usize {
        (self.end.get() - FIRST_END) as usize
    }
}

impl Connections {
    #[inline]
    fn end(&mut self, end: Connection) -> &mut End {
        &mut self.0[end.index()]
    }

    #[inline]
    pub fn is_open(&self, end: Connection) -> bool {
        self.0[end.index()].phase == Phase::Open
    }

    /// Numbers an outgoing packet, and keeps its arrival behind the one before.
    #[inline]
    pub fn enqueue(&mut self, end: Connection, arrival: Time) -> (u32, Time) {
        let end = self.end(end);
        end.sent += 1;
        end.last_arrival = end.last_arrival.max(arrival);
        (end.sent, end.last_arrival)
    }

    pub fn watch(&mut self, end: Connection, task: TaskId) {
        let watchers = &mut self.end(end).watchers;
        if !watchers.contains(&task) {
            watchers.push(task);
        }
    }
}

impl Packet {
    /// The receiver's end of the connection that it travels on.
    #[inline]
    pub fn receiving_end(&self) -> Option<Connection> {
        self.route.connection.map(|end| Connection::new(end.end.get() ^ 1, self.from))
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
        let connection = Connection::new(FIRST_END + self.connections.0.len() as u32, to);
        self.connections.0.extend([end(from, Phase::Open), end(to, Phase::Unborn)]);
        self.hosts[from.index()].connections.push(connection);
        connection
    }

    /// Closes one end. The other hears of it only if this end can `tell` it.
    pub fn close(&mut self, connection: Connection, tell: bool) {
        let end = self.connections.end(connection);
        let (node, was_open) = (end.node, end.phase == Phase::Open);
        end.phase = Phase::Closed;
        if !was_open {
            return;
        }
        std::mem::take(&mut end.watchers).into_iter().for_each(|task| self.wake(task));
        self.hosts[node.index()].connections.retain(|open| *open != connection);
        self.fail_calls_on(connection);
        if tell {
            self.send_reset(node, connection);
        }
    }

    fn send_reset(&mut self, from: NodeId, end: Connection) {
        let route = end.into();
        self.transmit(
            Packet {
                from,
                route,
                call: None,
                sequence: 0,
                body: None,
                queue: 0,
                transit: None,
                cut: false,
            },
            false,
        );
    }

    /// Whether the packet is on no connection, or is the next message of one that is open at the
    /// receiver. If not, it is gone.
    #[inline]
    pub fn accept_on_connection(&mut self, slot: usize) -> bool {
        let packet = &self.network.packets[slot];
        let (Some(connection), node) = (packet.receiving_end(), packet.route.to) else {
            return true;
        };
        let end = self.connections.end(connection);
        let is_next = packet.body.is_some() && packet.sequence == end.received + 1;
        if !(is_next && end.phase != Phase::Closed && self.judge.is_alive(node)) {
            self.refuse(slot, connection, node);
            return false;
        }
        end.received += 1;
        if std::mem::replace(&mut end.phase, Phase::Open) == Phase::Unborn {
            self.hosts[node.index()].connections.push(connection);
        }
        true
    }

    #[cold]
    fn refuse(&mut self, slot: usize, connection: Connection, node: NodeId) {
        let is_reset = self.network.packets[slot].body.is_none();
        self.close(connection, false);
        self.lose(
            slot,
            if self.judge.is_alive(node) { "connection broken" } else { "receiver is down" },
        );
        // The operating system refuses for a dead process, but a dead machine says nothing.
        if !is_reset && !self.faults.cuts_power(node) {
            self.send_reset(node, connection);
        }
    }
}
