//! Links: how long a message takes, and whether it gets there.

use super::{
    NodeId, Time,
    agenda::Lane,
    distribution::{below, fraction},
    plan::Link,
    random::Stream,
};
use std::{hash::Hash, num::NonZeroU64};

/// Linux's shortest wait before TCP sends a segment again. It doubles with each loss.
const RETRANSMISSION: Time = Time::millis(200);
/// Linux gives a segment up after this many tries (`tcp_retries2`).
const RETRANSMISSIONS: u32 = 15;
const LONGEST_RETRANSMISSION: Time = Time::secs(120);

/// The links that have been used.
pub(super) struct Links {
    nodes: usize,
    /// For each sender and receiver, one more than the link's index, or 0 before its first use.
    index: Vec<u32>,
    pub states: Vec<LinkState>,
}

impl Links {
    pub fn new(nodes: usize) -> Self {
        Self { nodes, index: vec![0; nodes * nodes], states: Vec::with_capacity(5 * nodes) }
    }

    #[inline(always)]
    pub fn find(&self, from: NodeId, to: NodeId) -> Option<usize> {
        (self.index[from.index() * self.nodes + to.index()] as usize).checked_sub(1)
    }

    #[inline(always)]
    pub fn add(&mut self, from: NodeId, to: NodeId, state: LinkState) -> usize {
        self.states.push(state);
        self.index[from.index() * self.nodes + to.index()] = self.states.len() as u32;
        self.states.len() - 1
    }
}

/// The fields that every packet needs stay together at the front.
#[repr(C)]
pub(super) struct LinkState {
    pub lane: Lane,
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
    #[inline(always)]
    pub fn new(link: Link, seed: u64, name: impl Hash + Copy) -> Self {
        let mut stream = Stream::new(seed, name);
        let is_reliable = link.loss == 0.0 && link.duplicate == 0.0;
        Self {
            lane: Lane::new(seed, name),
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

    pub fn latency(&mut self) -> Time {
        let word = self.word();
        self.link.latency.sample(word)
    }

    /// The same as `latency`, for a link that is plain. Any other draws nothing.
    #[inline(always)]
    pub fn plain_latency(&mut self) -> Option<Time> {
        let (least, values) = self.plain?;
        Some(Time::micros(least.as_micros() + below(self.word(), values.get()) as i64))
    }

    #[inline(always)]
    pub fn keep_order(&mut self, arrival: Time) -> Time {
        if !self.is_ordered {
            return arrival;
        }
        self.last_arrival = self.last_arrival.max(arrival);
        self.last_arrival
    }

    pub fn fate(&mut self, on_connection: bool, original: bool) -> Fate {
        let Link { loss, duplicate, .. } = self.link;
        let mut happens = |chance: f64| chance > 0.0 && fraction(self.word()) < chance;
        let mut fate = Fate::default();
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

/// What befalls one packet on its way.
#[derive(Default)]
pub(super) struct Fate {
    pub lost: Option<&'static str>,
    pub resent_after: Time,
    pub is_duplicated: bool,
}
