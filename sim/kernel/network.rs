//! Links: how long a message takes, and whether it gets there.

use super::{
    NodeId, Route, Time,
    agenda::Due,
    distribution::fraction,
    message::{CallId, Payload},
    plan::{Effect, Link},
    random::Stream,
    trace::{Transit, What},
    world::World,
};
use slab::Slab;
use std::hash::Hasher;

/// Linux's shortest wait before TCP sends a segment again. It doubles with each loss.
const RETRANSMISSION: Time = Time::millis(200);
/// Linux gives a segment up after this many tries (`tcp_retries2`).
const RETRANSMISSIONS: u32 = 15;
const LONGEST_RETRANSMISSION: Time = Time::secs(120);

pub(super) struct Packet {
    pub from: NodeId,
    pub route: Route,
    /// The call that it opens.
    pub call: Option<CallId>,
    /// Its number on its connection.
    pub sequence: u32,
    /// None for the news that a connection has closed.
    pub body: Option<Box<dyn Payload>>,
    /// Its place among the trace's messages.
    pub transit: Option<u32>,
    /// Whether a partition began while it was under way.
    pub cut: bool,
}

struct LinkState {
    stream: Stream,
    link: Link,
    last_arrival: Time,
}

#[derive(Default)]
pub(super) struct Network {
    links: Vec<LinkState>,
    /// For each sender and receiver, one more than the link's index, or 0 before its first use.
    link_index: Vec<Vec<u32>>,
    in_flight: Slab<Packet>,
    /// What waits behind a partition with `hold`, in order of arrival.
    held: Vec<Packet>,
    pub messages: u64,
}

impl World {
    #[inline]
    fn link(&mut self, from: NodeId, to: NodeId) -> usize {
        let known = self.network.link_index.get(from.index()).and_then(|row| row.get(to.index()));
        match known {
            Some(&index) if index > 0 => index as usize - 1,
            _ => self.open_link(from.index(), to.index()),
        }
    }

    #[cold]
    fn open_link(&mut self, from: usize, to: usize) -> usize {
        let Network { links, link_index, .. } = &mut self.network;
        let rules =
            self.plan.links.iter().filter(|rule| rule.from.covers(from) && rule.to.covers(to));
        links.push(LinkState {
            stream: Stream::new(self.seed, ("link", self.hosts[from].key, self.hosts[to].key)),
            link: rules.fold(self.plan.network.clone(), |link, rule| rule.over(&link)),
            last_arrival: Time::ZERO,
        });
        link_index.resize(self.hosts.len(), Vec::new());
        link_index[from].resize(self.hosts.len(), 0);
        link_index[from][to] = links.len() as u32;
        links.len() - 1
    }

    /// Sends a model's message.
    #[inline]
    pub fn send(
        &mut self,
        from: NodeId,
        route: Route,
        call: Option<CallId>,
        body: Box<dyn Payload>,
    ) {
        self.step();
        if self.judge.is_alive(from)
            && route.connection.is_none_or(|end| self.connections.is_open(end))
        {
            self.network.messages += 1;
            self.transmit(
                Packet {
                    from,
                    route,
                    call,
                    sequence: 0,
                    body: Some(body),
                    transit: None,
                    cut: false,
                },
                true,
            );
        }
    }

    /// Puts a packet on its link. Only an `original` can be duplicated.
    pub fn transmit(&mut self, mut packet: Packet, original: bool) {
        let (from, to, now) = (packet.from, packet.route.to, self.judge.now);
        let index = self.link(from, to);
        let state = &mut self.network.links[index];
        let link = &state.link;
        let mut arrival = now + link.latency.sample(state.stream.word());
        let mut happens = |chance: f64| chance > 0.0 && fraction(state.stream.word()) < chance;
        let (mut lost, mut resent_after, mut copy) = (None, Time::ZERO, None);
        if packet.route.connection.is_some() {
            let losses = (0..RETRANSMISSIONS).take_while(|_| happens(link.loss)).count() as u32;
            (0..losses).for_each(|tries| {
                resent_after += (RETRANSMISSION * (1 << tries)).min(LONGEST_RETRANSMISSION)
            });
            lost = (losses == RETRANSMISSIONS).then_some("packet loss");
        } else if happens(link.loss) {
            lost = Some("packet loss");
        } else if original && happens(link.duplicate) {
            let body = packet.body.as_ref().map(|body| body.duplicate());
            copy = Some(Packet { body, ..packet });
        }
        let ordered = link.ordered;
        self.trace_sending(&mut packet);
        if self.faults.any_on_network() {
            let kind = packet.body.as_ref().map(|body| body.kind());
            arrival += self.faults.delay(from, to, kind);
            lost = lost.or_else(|| self.faults.cuts(from, to, false).then_some("partition"));
            lost = lost.or_else(|| self.drops(from, to, kind).then_some("dropped"));
        }
        if lost.is_none() && ordered {
            let last = &mut self.network.links[index].last_arrival;
            arrival = arrival.max(*last);
            *last = arrival;
        }
        if let Some(end) = packet.route.connection {
            (packet.sequence, arrival) = self
                .connections
                .enqueue(end, if lost.is_some() { now } else { arrival + resent_after });
        }
        match lost {
            Some(reason) => self.lose(&packet, reason),
            None => {
                let slot = self.network.in_flight.insert(packet);
                let lane = u64::from(from.0 + 1) << 32 | u64::from(to.0);
                self.agenda.add(arrival, lane, Due::Arrival(slot as u32));
            }
        }
        if let Some(copy) = copy {
            self.transmit(copy, false);
        }
    }

    #[inline]
    fn trace_sending(&mut self, packet: &mut Packet) {
        if let (Some(trace), Some(body)) = (&mut self.judge.trace, &packet.body) {
            let index = trace.messages.len();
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
            self.note(packet.from, || What::Sent(index));
        }
    }

    /// Notes in the trace that the packet's journey is over.
    #[inline]
    pub fn trace_ending(
        &mut self,
        packet: &Packet,
        lost: Option<&'static str>,
    ) -> Option<&Transit> {
        let transit = &mut self.judge.trace.as_mut()?.messages[packet.transit? as usize];
        (transit.ended, transit.lost) = (Some(self.judge.now), lost);
        Some(transit)
    }

    pub fn lose(&mut self, packet: &Packet, reason: &'static str) {
        let sending = self.trace_ending(packet, Some(reason)).map(|transit| transit.record);
        if let Some(index) = packet.transit {
            self.judge.record(Some(packet.route.to), sending, || What::Lost(index as usize));
        }
    }

    #[inline]
    pub fn arrive(&mut self, slot: usize) {
        let packet = self.network.in_flight.remove(slot);
        self.admit(packet);
    }

    #[inline]
    fn admit(&mut self, packet: Packet) {
        let (from, to) = (packet.from, packet.route.to);
        if packet.cut {
            return self.lose(&packet, "partition");
        }
        if self.faults.any_on_network() && self.faults.cuts(from, to, true) {
            return self.network.held.push(packet);
        }
        if packet.route.connection.is_some() && !self.accept_on_connection(&packet) {
            return;
        }
        if !self.judge.is_alive(to) {
            return self.lose(&packet, "receiver is down");
        }
        self.digest.write_i64(self.judge.now.as_micros());
        self.digest.write_u64(u64::from(from.0) << 32 | u64::from(to.0));
        self.trace_ending(&packet, None);
        self.deliver(packet);
    }

    /// Dooms what is under way across a partition that has just begun.
    pub fn cut_in_flight(&mut self, effect: &Effect) {
        if matches!(effect, Effect::Partition { hold: false, .. }) {
            let Network { in_flight, held, .. } = &mut self.network;
            for packet in in_flight.iter_mut().map(|(_, packet)| packet).chain(held) {
                packet.cut |= self.faults.cuts(packet.from, packet.route.to, false);
            }
        }
    }

    /// Lets through what no partition holds back any longer.
    pub fn release_held_packets(&mut self) {
        for packet in std::mem::take(&mut self.network.held) {
            self.admit(packet);
        }
    }
}
