//! Links: how long a message takes, and whether it gets there.

use super::{
    Connection, Message, NodeId, Route, Time,
    agenda::{Due, Lane},
    distribution::fraction,
    mailbox::Queues,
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
    /// The queue that it joins, unless it answers a call.
    pub queue: u32,
    /// Its place among the trace's messages.
    pub transit: Option<u32>,
    /// Whether a partition has begun since it was sent. It means nothing once it has arrived.
    pub cut: bool,
}

struct LinkState {
    stream: Stream,
    lane: Lane,
    link: Link,
    last_arrival: Time,
}

/// What befalls one packet on its way.
#[derive(Default)]
struct Fate {
    lost: Option<&'static str>,
    resent_after: Time,
    is_duplicated: bool,
}

impl Fate {
    fn draw(link: &Link, stream: &mut Stream, on_connection: bool, original: bool) -> Self {
        let mut happens = |chance: f64| chance > 0.0 && fraction(stream.word()) < chance;
        let mut fate = Self::default();
        if on_connection {
            let losses = (0..RETRANSMISSIONS).take_while(|_| happens(link.loss)).count() as u32;
            for tries in 0..losses {
                fate.resent_after += (RETRANSMISSION * (1 << tries)).min(LONGEST_RETRANSMISSION);
            }
            fate.lost = (losses == RETRANSMISSIONS).then_some("packet loss");
        } else if happens(link.loss) {
            fate.lost = Some("packet loss");
        } else {
            fate.is_duplicated = original && happens(link.duplicate);
        }
        fate
    }
}

#[derive(Default)]
pub(super) struct Network {
    links: Vec<LinkState>,
    /// For each sender and receiver, one more than the link's index, or 0 before its first use.
    link_index: Vec<Vec<u32>>,
    /// Those under way, and those that wait to be read. All else refers to them by slot.
    pub packets: Slab<Packet>,
    /// What waits behind a partition with `hold`, in order of arrival.
    held: Vec<usize>,
    pub queues: Queues,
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
        let name = ("link", self.hosts[from].key, self.hosts[to].key);
        links.push(LinkState {
            stream: Stream::new(self.seed, name),
            lane: Lane::new(self.seed, name),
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
    pub fn send<M: Message>(
        &mut self,
        from: NodeId,
        route: Route,
        call: Option<CallId>,
        body: Box<M>,
    ) {
        let queue = if route.answers.is_none() { self.network.queues.of::<M>() } else { 0 };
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
                    queue,
                    transit: None,
                    cut: false,
                },
                true,
            );
        }
    }

    /// Puts a packet on its link. Only an `original` can be duplicated.
    #[inline(always)]
    pub fn transmit(&mut self, packet: Packet, original: bool) {
        let (from, Route { to, connection, .. }) = (packet.from, packet.route);
        let slot = self.network.packets.insert(packet);
        self.launch(slot, from, to, connection, original);
    }

    fn launch(
        &mut self,
        slot: usize,
        from: NodeId,
        to: NodeId,
        connection: Option<Connection>,
        original: bool,
    ) {
        let now = self.judge.now;
        let index = self.link(from, to);
        let LinkState { link, stream, .. } = &mut self.network.links[index];
        let mut arrival = now + link.latency.sample(stream.word());
        let mut fate = Fate::default();
        if link.loss > 0.0 || link.duplicate > 0.0 {
            fate = Fate::draw(link, stream, connection.is_some(), original);
        }
        if self.judge.trace.is_some() {
            self.trace_sending(slot);
        }
        if self.faults.any_on_network() {
            arrival += self.meet_faults(slot, &mut fate);
        }
        let state = &mut self.network.links[index];
        if fate.lost.is_none() && state.link.ordered {
            arrival = arrival.max(state.last_arrival);
            state.last_arrival = arrival;
        }
        if let Some(end) = connection {
            let earliest = if fate.lost.is_some() { now } else { arrival + fate.resent_after };
            (self.network.packets[slot].sequence, arrival) =
                self.connections.enqueue(end, earliest);
        }
        if fate.lost.is_none() {
            self.agenda.add(arrival, state.lane, Due::Arrival(slot as u32));
        }
        if fate.lost.is_some() || fate.is_duplicated {
            self.lose_or_duplicate(slot, &fate);
        }
    }

    /// Gives the delay that faults add, and notes whether they lose the packet.
    fn meet_faults(&mut self, slot: usize, fate: &mut Fate) -> Time {
        let Packet { from, route: Route { to, .. }, ref body, .. } = self.network.packets[slot];
        let kind = body.as_ref().map(|body| body.kind());
        let delay = self.faults.delay(from, to, kind);
        fate.lost = fate.lost.or_else(|| self.faults.cuts(from, to, false).then_some("partition"));
        fate.lost = fate.lost.or_else(|| self.drops(from, to, kind).then_some("dropped"));
        delay
    }

    #[cold]
    fn lose_or_duplicate(&mut self, slot: usize, fate: &Fate) {
        let packet = &self.network.packets[slot];
        let body = packet.body.as_ref().filter(|_| fate.is_duplicated);
        let copy = body.map(|body| Packet { body: Some(body.duplicate()), ..*packet });
        if let Some(reason) = fate.lost {
            self.lose(slot, reason);
        }
        if let Some(copy) = copy {
            self.transmit(copy, false);
        }
    }

    #[cold]
    fn trace_sending(&mut self, slot: usize) {
        let packet = &mut self.network.packets[slot];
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
    pub fn lose(&mut self, slot: usize, reason: &'static str) {
        let Packet { route, transit, .. } = self.network.packets.remove(slot);
        let sending = self.trace_ending(transit, Some(reason));
        if let Some(index) = transit {
            self.judge.record(Some(route.to), sending, || What::Lost(index as usize));
        }
    }

    /// Lets a packet that has come to the end of its link in, if nothing stops it.
    #[inline]
    pub fn admit(&mut self, slot: usize) {
        let Packet { from, route, transit, cut, .. } = self.network.packets[slot];
        if cut {
            return self.lose(slot, "partition");
        }
        if self.faults.any_on_network() && self.faults.cuts(from, route.to, true) {
            return self.network.held.push(slot);
        }
        if !self.accept_on_connection(slot) {
            return;
        }
        if !self.judge.is_alive(route.to) {
            return self.lose(slot, "receiver is down");
        }
        self.digest.write_i64(self.judge.now.as_micros());
        self.digest.write_u64(u64::from(from.0) << 32 | u64::from(route.to.0));
        self.trace_ending(transit, None);
        self.deliver(slot, route);
    }

    /// Dooms what is under way across a partition that has just begun.
    pub fn cut_in_flight(&mut self, effect: &Effect) {
        if matches!(effect, Effect::Partition { hold: false, .. }) {
            for (_, packet) in &mut self.network.packets {
                packet.cut |= self.faults.cuts(packet.from, packet.route.to, false);
            }
        }
    }

    /// Lets through what no partition holds back any longer.
    pub fn release_held_packets(&mut self) {
        for slot in std::mem::take(&mut self.network.held) {
            self.admit(slot);
        }
    }
}
