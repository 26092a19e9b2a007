//! The one place where a run's random choices are made: latencies, losses, ties, each firing of a
//! fault, and a model's own draws.
//!
//! Keyed streams answer. A search can pass a [`Guide`], which sees each answer and may change it.

use super::{
    Dist, NodeId, Time,
    agenda::{Lane, RANK_BITS},
    digest::{fold, stable_hash},
    distribution::{below, fraction},
};
use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};
use std::hash::Hash;

/// Whose choice it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Site {
    Node(NodeId),
    /// From the first to the second.
    Link(NodeId, NodeId),
    /// One firing, counted from 1, of the plan's fault at this index.
    Fault {
        source: u32,
        firing: u32,
    },
}

/// How a word of 64 random bits becomes an answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Law<'a> {
    /// It is the answer.
    Bits,
    /// A number below this, which rises with the word.
    Below(u64),
    /// True for this share of words, the lowest.
    Chance(f64),
    Duration(&'a Dist),
    /// Of the lanes that have something due in one microsecond, the lowest word goes first.
    Rank,
}

impl Law<'_> {
    pub(super) fn is_chance(self) -> bool {
        matches!(self, Self::Chance(_))
    }

    pub(super) fn allows_negative(self) -> bool {
        matches!(self, Self::Duration(dist) if dist.shortest() < Time::ZERO)
    }
}

/// One choice. Its site, purpose and index name it within a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Choice<'a> {
    pub site: Site,
    /// Such as `latency`, `loss`, `tie`, or the purpose that a model gives.
    pub purpose: &'static str,
    /// How many words its stream has given before it. For a tie, the microsecond.
    pub index: u64,
    pub law: Law<'a>,
}

/// Records, overrides or biases a run's choices.
pub(crate) trait Guide {
    /// The word to use, given the one that was `drawn`. A change shifts no other choice. A tie is
    /// asked about for each entry of its lane, and must get the same answer each time.
    fn answer(&mut self, choice: Choice, drawn: u64) -> u64;

    /// The duration to use, given the one that the word has made.
    fn length(&mut self, _choice: Choice, drawn: Time) -> Time {
        drawn
    }
}

/// ChaCha8 words that depend on the seed and the stream's name, and on nothing else.
pub(super) struct Stream {
    site: Site,
    index: u64,
    words: ChaCha8Rng,
}

impl Stream {
    /// Passes over a word that nothing depends on, so that the later ones keep their places.
    pub fn skip(&mut self) {
        self.words.next_u64();
        self.index += 1;
    }
}

pub(super) struct Choices {
    pub seed: u64,
    guide: Option<Box<dyn Guide>>,
}

impl Choices {
    pub fn new(seed: u64, guide: Option<Box<dyn Guide>>) -> Self {
        Self { seed, guide }
    }

    pub fn stream(&self, site: Site, name: impl Hash) -> Stream {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.seed.to_le_bytes());
        key[8..16].copy_from_slice(&stable_hash(name).to_le_bytes());
        Stream { site, index: 0, words: ChaCha8Rng::from_seed(key) }
    }

    fn decide(&mut self, choice: Choice, drawn: u64) -> u64 {
        self.guide.as_mut().map_or(drawn, |guide| guide.answer(choice, drawn))
    }

    pub fn word(&mut self, stream: &mut Stream, purpose: &'static str, law: Law) -> u64 {
        let choice = Choice { site: stream.site, purpose, index: stream.index, law };
        stream.index += 1;
        self.decide(choice, stream.words.next_u64())
    }

    pub fn below(&mut self, stream: &mut Stream, purpose: &'static str, bound: usize) -> usize {
        below(self.word(stream, purpose, Law::Below(bound as u64)), bound as u64) as usize
    }

    pub fn chance(&mut self, stream: &mut Stream, purpose: &'static str, chance: f64) -> bool {
        fraction(self.word(stream, purpose, Law::Chance(chance))) < chance
    }

    pub fn duration(&mut self, stream: &mut Stream, purpose: &'static str, dist: &Dist) -> Time {
        let (site, index, law) = (stream.site, stream.index, Law::Duration(dist));
        let drawn = dist.sample(self.word(stream, purpose, law));
        let choice = Choice { site, purpose, index, law };
        self.guide.as_mut().map_or(drawn, |guide| guide.length(choice, drawn))
    }

    /// The lane's rank in that microsecond. It is a keyed hash, not a stream's next word, so that
    /// no third party can swap two lanes.
    pub fn tie(&mut self, Lane { site, key }: Lane, time: Time) -> u32 {
        let index = time.as_micros() as u64;
        let choice = Choice { site, purpose: "tie", index, law: Law::Rank };
        (self.decide(choice, fold(key, fold(key, index))) >> (64 - RANK_BITS)) as u32
    }
}
