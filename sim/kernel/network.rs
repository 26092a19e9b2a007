//! Links: how long a message takes, and whether it gets there.

use super::{
    Message, NodeId, Route, Time,
    agenda::{Due, Lane},
    bodies::{Bodies, ShelfId},
    connections::EndId,
    distribution::{below, fraction},
    message::CallId,
    plan::{Effect, Link},
    random::Stream,
    slots::Slots,
    trace::{Transit, What},
    world::World,
};
use std::{hash::Hasher, num::NonZeroU64};

/// Linux's shortest wait before TCP sends a segment again. It doubles with each loss.
const RETRANSMISSION: Time = Time::millis(200);
/// Linux gives a segment up after this many tries (`tcp_retries2`).
const RETRANSMISSIONS: u32 = 15;
const LONGEST_RETRANSMISSION: Time = Time::secs(120);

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

/// The fields that every packet needs stay together at the front.
#[repr(C)]
struct LinkState {
    lane: Lane,
    last_arrival: Time,
    /// The stream's next word, which is read one packet early so that no packet waits for it.
    word: u64,
    is_ordered: bool,
    /// The least latency and how many values it has, if it is uniform and nothing is lost or
    /// duplicated.
    plain: Option<(Time, NonZeroU64)>,
    stream: Stream,
    link: Link,
}

impl LinkState {
    fn new(link: Link, mut stream: Stream, lane: Lane) -> Self {
        let is_reliable = link.loss == 0.0 && link.duplicate == 0.0;
        Self {
            lane,
            last_arrival: Time::ZERO,
            word: stream.word(),
            is_ordered: link.ordered,
            plain: link.latency.range().filter(|_| is_reliable),
            stream,
            link,
        }
    }

    #[inline(always)]
    fn word(&mut self) -> u64 {
        std::mem::replace(&mut self.word, self.stream.word())
    }

    #[inline(always)]
    fn keep_order(&mut self, arrival: Time) -> Time {
        if !self.is_ordered {
            return arrival;
        }
        self.last_arrival = self.last_arrival.max(arrival);
        self.last_arrival
    }
}

/// What befalls one packet on its way.
#[derive(Default)]
struct Fate {
    lost: Option<&'static str>,
    resent_after: Time,
    is_duplicated: bool,
}

impl Fate {
    fn draw(link: &mut LinkState, on_connection: bool, original: bool) -> Self {
        let Link { loss, duplicate, .. } = link.link;
        let mut happens = |chance: f64| chance > 0.0 && fraction(link.word()) < chance;
        let mut fate = Self::default();
        if on_connection {
            let losses = (0..RETRANSMISSIONS).take_while(|_| happens(loss)).count() as u32;
            for tries in 0..losses {
                fate.resent_after += (RETRANSMISSION * (1 << tries)).min(LONGEST_RETRANSMISSION);
            }
            fate.lost = (losses == RETRANSMISSIONS).then_some("packet loss");
        } else if happens(loss) {
            fate.lost = Some("packet loss");
        } else {
            fate.is_duplicated = original && happens(duplicate);
        }
        fate
    }
}

pub(super) struct Network {
    links: Vec<LinkState>,
    /// For each sender and receiver, one more than the link's index, or 0 before its first use.
    link_index: Vec<u32>,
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
            links: Vec::with_capacity(5 * nodes),
            link_index: vec![0; nodes * nodes],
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
        match self.network.link_index[from.index() * self.hosts.len() + to.index()] {
            0 => self.open_link(from.index(), to.index()),
            index => index as usize - 1,
        }
    }

    #[cold]
    fn open_link(&mut self, from: usize, to: usize) -> usize {
        let Network { links, link_index, .. } = &mut self.network;
        let rules =
            self.plan.links.iter().filter(|rule| rule.from.covers(from) && rule.to.covers(to));
        let name = ("link", self.hosts[from].key, self.hosts[to].key);
        let link = rules.fold(self.plan.network.clone(), |link, rule| rule.over(&link));
        links.push(LinkState::new(link, Stream::new(self.seed, name), Lane::new(self.seed, name)));
        link_index[from * self.hosts.len() + to] = links.len() as u32;
        links.len() - 1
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
        let state = &mut self.network.links[link];
        let is_calm = self.judge.trace.is_none() && !self.faults.any_on_network();
        let Some((least, values)) = state.plain.filter(|_| is_calm) else {
            return self.transmit(slot, true);
        };
        // What `transmit` comes to when nothing can befall the packet and nothing records it.
        let latency = least.as_micros() + below(state.word(), values.get()) as i64;
        let arrival = Time::micros(self.judge.now.as_micros() + latency);
        let mut arrival = state.keep_order(arrival);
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
        let state = &mut self.network.links[link];
        let word = state.word();
        let mut arrival = self.judge.now + state.link.latency.sample(word);
        let mut fate = Fate::draw(state, end.is_some(), original);
        if self.judge.trace.is_some() {
            self.trace_sending(slot);
        }
        if self.faults.any_on_network() {
            arrival += self.meet_faults(slot, &mut fate);
        }
        let state = &mut self.network.links[link];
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
        let delay = self.faults.delay(from, to, kind);
        fate.lost = fate.lost.or_else(|| self.faults.cuts(from, to, false).then_some("partition"));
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
        if let (Some(trace), Some(body)) = (&mut self.judge.trace, packet.body) {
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
        if (packet.cut || self.faults.any_on_network()) && self.stop_at_partition(slot) {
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
        let is_held = !cut && self.faults.cuts(from, route.to, true);
        if cut {
            self.lose(slot, "partition");
        } else if is_held {
            self.network.held.push(slot);
        }
        cut || is_held
    }

    /// Dooms what is under way across a partition that has just begun.
    pub fn cut_in_flight(&mut self, effect: &Effect) {
        if matches!(effect, Effect::Partition { hold: false, .. }) {
            for packet in self.network.packets.values_mut() {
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
