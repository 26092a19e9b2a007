//! A packet's journey, from its sending to its arrival or loss.

use super::{
    Message, NodeId, Route, Time,
    agenda::Due,
    bodies::{Bodies, ShelfId},
    connections::EndId,
    links::{Fate, LinkState, Links},
    message::CallId,
    slots::Slots,
    trace::{Transit, What},
    world::World,
};
use std::hash::Hasher;

#[derive(Clone, Copy)]
pub(super) struct Packet {
    pub from: NodeId,
    pub route: Route,
    /// The call that it opens.
    pub call: Option<CallId>,
    /// Its number on its connection.
    pub sequence: u32,
    /// Where its message lies. None for the news that a connection has closed.
    pub body: Option<ShelfId>,
    /// Its place among the trace's messages.
    pub transit: Option<u32>,
    /// Whether a partition has begun since it was sent. It means nothing once it has arrived.
    pub cut: bool,
}

impl Packet {
    #[inline]
    pub fn new(from: NodeId, route: Route, call: Option<CallId>, body: Option<ShelfId>) -> Self {
        Self { from, route, call, sequence: 0, body, transit: None, cut: false }
    }
}

impl Default for Packet {
    fn default() -> Self {
        Self::new(NodeId(0), NodeId(0).into(), None, None)
    }
}

pub(super) struct Network {
    links: Links,
    /// Those under way, and those that wait to be read. All else refers to them by slot.
    pub packets: Slots<Packet>,
    pub bodies: Bodies,
    /// What waits behind a partition with `hold`, in order of arrival.
    held: Vec<u32>,
    pub messages: u64,
}

impl Network {
    pub fn new(nodes: usize) -> Self {
        Self {
            links: Links::new(nodes),
            packets: Slots::default(),
            bodies: Bodies::default(),
            held: Vec::new(),
            messages: 0,
        }
    }

    /// Forgets a packet that nobody will read.
    pub fn discard(&mut self, slot: u32) {
        if let Some(body) = self.packets.release(slot).body {
            self.bodies.shelf(body).discard(slot);
        }
    }
}

impl World {
    #[inline(always)]
    fn link(&mut self, from: NodeId, to: NodeId) -> usize {
        self.network.links.find(from, to).unwrap_or_else(|| self.open_link(from, to))
    }

    #[cold]
    fn open_link(&mut self, from: NodeId, to: NodeId) -> usize {
        let rules = self.plan.links.iter();
        let rules =
            rules.filter(|rule| rule.from.covers(from.index()) && rule.to.covers(to.index()));
        let link = rules.fold(self.plan.network.clone(), |link, rule| rule.over(&link));
        let name = ("link", self.hosts[from.index()].key, self.hosts[to.index()].key);
        self.network.links.add(from, to, LinkState::new(link, self.seed, name))
    }

    /// Sends a model's message.
    #[inline(always)]
    pub fn send<M: Message>(&mut self, from: NodeId, route: Route, call: Option<CallId>, body: M) {
        let Network { packets, bodies, .. } = &mut self.network;
        let slot = bodies.with_shelf(|shelf| {
            let slot = packets.insert(Packet::new(from, route, call, Some(shelf.id)));
            *shelf.place(slot) = Some(body);
            slot
        });
        self.launch(slot, from, route.to, route.end);
    }

    #[inline(never)]
    fn launch(&mut self, slot: u32, from: NodeId, to: NodeId, end: Option<EndId>) {
        self.step();
        if !self.judge.is_alive(from) || end.is_some_and(|end| !self.connections.is_open(end)) {
            return self.network.discard(slot);
        }
        self.network.messages += 1;
        let link = self.link(from, to);
        let state = &mut self.network.links.states[link];
        let is_calm = self.judge.trace.is_none() && self.faults.network.is_calm();
        let Some(latency) = is_calm.then(|| state.plain_latency()).flatten() else {
            return self.transmit(slot, true);
        };
        // What `transmit` comes to when nothing can befall the packet and nothing records it.
        let mut arrival = state.keep_order(self.judge.now + latency);
        if let Some(end) = end {
            (self.network.packets[slot].sequence, arrival) = self.connections.enqueue(end, arrival);
        }
        self.agenda.add(arrival, state.lane, Due::Arrival(slot));
    }

    /// Puts a packet on its link. Only an `original` can be duplicated.
    #[inline(never)]
    pub fn transmit(&mut self, slot: u32, original: bool) {
        let Packet { from, route: Route { to, end, .. }, .. } = self.network.packets[slot];
        let link = self.link(from, to);
        let state = &mut self.network.links.states[link];
        let mut arrival = self.judge.now + state.latency();
        let mut fate = state.fate(end.is_some(), original);
        if self.judge.trace.is_some() {
            self.trace_sending(slot);
        }
        if !self.faults.network.is_calm() {
            arrival += self.meet_faults(slot, &mut fate);
        }
        let state = &mut self.network.links.states[link];
        if fate.lost.is_none() {
            arrival = state.keep_order(arrival);
        }
        if let Some(end) = end {
            let earliest =
                if fate.lost.is_some() { self.judge.now } else { arrival + fate.resent_after };
            (self.network.packets[slot].sequence, arrival) =
                self.connections.enqueue(end, earliest);
        }
        if fate.lost.is_none() {
            self.agenda.add(arrival, state.lane, Due::Arrival(slot));
        }
        if fate.lost.is_some() || fate.is_duplicated {
            self.lose_or_duplicate(slot, &fate);
        }
    }

    /// Gives the delay that faults add, and notes whether they lose the packet.
    fn meet_faults(&mut self, slot: u32, fate: &mut Fate) -> Time {
        let Packet { from, route: Route { to, .. }, body, .. } = self.network.packets[slot];
        let kind = body.map(|body| self.network.bodies.shelf(body).look(slot).kind());
        let delay = self.faults.network.delay(from, to, kind);
        fate.lost =
            fate.lost.or_else(|| self.faults.network.cuts(from, to, false).then_some("partition"));
        fate.lost = fate.lost.or_else(|| self.drops(from, to, kind).then_some("dropped"));
        delay
    }

    #[cold]
    fn lose_or_duplicate(&mut self, slot: u32, fate: &Fate) {
        let Network { packets, bodies, .. } = &mut self.network;
        let copy = packets[slot].body.filter(|_| fate.is_duplicated).map(|shelf| {
            let copy = packets.insert(packets[slot]);
            bodies.shelf(shelf).copy(slot, copy);
            copy
        });
        if let Some(reason) = fate.lost {
            self.lose(slot, reason);
        }
        if let Some(copy) = copy {
            self.transmit(copy, false);
        }
    }

    #[cold]
    fn trace_sending(&mut self, slot: u32) {
        let packet = &mut self.network.packets[slot];
        let trace = self.judge.trace.as_mut().filter(|trace| trace.window.is_open());
        if let (Some(trace), Some(body)) = (trace, packet.body) {
            let (body, index) = (self.network.bodies.shelf(body).look(slot), trace.messages.len());
            trace.messages.push(Transit {
                from: packet.from.index(),
                to: packet.route.to.index(),
                kind: body.kind(),
                text: body.to_string(),
                routine: body.is_routine(),
                record: trace.records.len(),
                sent: self.judge.now,
                ended: None,
                lost: None,
            });
            packet.transit = Some(index as u32);
            let from = packet.from;
            self.note(from, || What::Sent(index));
        }
    }

    /// Notes in the trace that a packet's journey is over, and gives the record of its sending.
    #[inline]
    fn trace_ending(&mut self, transit: Option<u32>, lost: Option<&'static str>) -> Option<usize> {
        let transit = &mut self.judge.trace.as_mut()?.messages[transit? as usize];
        (transit.ended, transit.lost) = (Some(self.judge.now), lost);
        Some(transit.record)
    }

    #[cold]
    pub fn lose(&mut self, slot: u32, reason: &'static str) {
        let Packet { route, transit, .. } = self.network.packets[slot];
        self.network.discard(slot);
        let sending = self.trace_ending(transit, Some(reason));
        if let Some(index) = transit {
            self.judge.record(Some(route.to), sending, || What::Lost(index as usize));
        }
    }

    /// Lets a packet that has come to the end of its link in, if nothing stops it.
    #[inline(always)]
    pub fn admit(&mut self, slot: u32) {
        let packet = &self.network.packets[slot];
        if (packet.cut || !self.faults.network.is_calm()) && self.stop_at_partition(slot) {
            return;
        }
        let Packet { from, route: Route { to, end, .. }, .. } = self.network.packets[slot];
        match end {
            Some(end) if !self.accept_on_connection(slot, end) => return,
            None if !self.judge.is_alive(to) => return self.lose(slot, "receiver is down"),
            _ => {}
        }
        self.digest.write_i64(self.judge.now.as_micros());
        self.digest.write_u64(u64::from(from.0) << 32 | u64::from(to.0));
        let Packet { route, body, transit, .. } = self.network.packets[slot];
        self.trace_ending(transit, None);
        match (route.answers, body) {
            (Some(call), _) => self.answer(call, slot),
            (None, Some(shelf)) => self.deliver(to, shelf, slot),
            (None, None) => unreachable!("a reset is never accepted"),
        }
    }

    /// Whether a partition loses the packet or holds it back.
    #[inline(never)]
    fn stop_at_partition(&mut self, slot: u32) -> bool {
        let Packet { from, route, cut, .. } = self.network.packets[slot];
        let is_held = !cut && self.faults.network.cuts(from, route.to, true);
        if cut {
            self.lose(slot, "partition");
        } else if is_held {
            self.network.held.push(slot);
        }
        cut || is_held
    }

    /// Dooms what is under way across a partition that has just begun.
    pub fn cut_in_flight(&mut self) {
        for packet in self.network.packets.values_mut() {
            packet.cut |= self.faults.network.cuts(packet.from, packet.route.to, false);
        }
    }

    /// Lets through what no partition holds back any longer.
    pub fn release_held_packets(&mut self) {
        for slot in std::mem::take(&mut self.network.held) {
            self.admit(slot);
        }
    }
}
