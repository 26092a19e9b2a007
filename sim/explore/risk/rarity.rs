//! Kinds of draws, and how far into its tail each draw lies.

use crate::kernel::{
    Dist, Time,
    choices::{Choice, Law, Site},
    plan::{Fault, Trigger},
};

/// The rarest draws that are told apart are 1 in 2⁴⁴, or about 1 in 10¹³.
pub(super) const DEEPEST: u8 = 44;
pub(super) const CELLS: usize = 2 * DEEPEST as usize;
/// A plan may have 100,000 faults.
const MOST_COMPARED: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Owner {
    Node,
    Link,
    /// The plan's fault at this index, and its [`Twins`].
    Fault(usize),
}

/// For each fault, the first that differs from it only in its name and its nodes. What is learnt of
/// one service's pauses then holds for the others'.
pub(super) struct Twins(Vec<usize>);

impl Twins {
    pub fn new(faults: &[Fault]) -> Self {
        let are_twins = |one: &Fault, other: &Fault| {
            let is_timed_alike = match (&one.trigger, &other.trigger) {
                (Trigger::On { event, after, .. }, Trigger::On { event: its, after: then, .. }) => {
                    (event, after) == (its, then)
                }
                (one, other) => one == other,
            };
            is_timed_alike
                && (one.chance, &one.length, &one.effect)
                    == (other.chance, &other.length, &other.effect)
        };
        let first = |(index, fault)| {
            let mut earlier = faults[..index].iter().take(MOST_COMPARED);
            earlier.position(|other| are_twins(other, fault)).unwrap_or(index)
        };
        Self(faults.iter().enumerate().map(first).collect())
    }

    pub fn of(&self, first: usize) -> impl Iterator<Item = usize> {
        (first..self.0.len()).filter(move |&index| self.0[index] == first)
    }
}

/// Draws that are made for one purpose: every latency, or every length of one fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Class {
    pub owner: Owner,
    pub is_chance: bool,
    pub purpose: &'static str,
}

impl Class {
    /// None for a choice that has no tail: one that is certain, or one among equals.
    pub fn of(choice: Choice, twins: &Twins) -> Option<Self> {
        let is_chance = match choice.law {
            Law::Chance(chance) if 0.0 < chance && chance < 1.0 => true,
            Law::Duration(dist) if !matches!(dist, Dist::Fixed(_)) => false,
            _ => return None,
        };
        let owner = match choice.site {
            Site::Node(_) => Owner::Node,
            Site::Link(..) => Owner::Link,
            Site::Fault { source, .. } => Owner::Fault(twins.0[source as usize]),
        };
        Some(Self { owner, is_chance, purpose: choice.purpose })
    }
}

/// The long or the short end of a duration. Of a chance, the rarer outcome is the high one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Low,
    High,
}

/// The draws that are within 1 in 2^`depth` of one end, and not within half that. The cells of a
/// duration have the same masses whatever its distribution. A chance has one cell on each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub side: Side,
    /// From 1.
    pub depth: u8,
}

impl Cell {
    pub fn index(self) -> usize {
        self.side as usize * usize::from(DEEPEST) + usize::from(self.depth - 1)
    }

    pub fn at(index: usize) -> Self {
        let side = if index < usize::from(DEEPEST) { Side::Low } else { Side::High };
        Self { side, depth: (index % usize::from(DEEPEST)) as u8 + 1 }
    }

    /// The share of draws that lie in it or beyond.
    pub fn tail(self) -> f64 {
        1.0 / (1u64 << self.depth) as f64
    }

    pub fn mass(self) -> f64 {
        if self.depth == DEEPEST { self.tail() } else { self.tail() / 2.0 }
    }

    /// Equal durations may fill several cells, and `tie`, from 0 up to 1, chooses among those.
    pub fn of_length(dist: &Dist, length: Time, tie: f64) -> Self {
        let [above, from] = [length, length - Time::micros(1)].map(|it| dist.share_above(it));
        let share = above + tie * (from - above);
        let (side, tail) = if share < 0.5 { (Side::High, share) } else { (Side::Low, 1.0 - share) };
        Self { side, depth: (-libm::log2(tail) as u8).clamp(1, DEEPEST) }
    }

    /// The duration that lies `along` the cell, from 0 up to 1.
    pub fn length(self, dist: &Dist, along: f64) -> Time {
        let tail = self.tail() - along * self.mass();
        dist.passed_by(if self.side == Side::High { tail } else { 1.0 - tail })
    }

    /// The cell of a chance's outcome, and its mass.
    pub fn of_outcome(chance: f64, happens: bool) -> (Self, f64) {
        let side = if happens == (chance <= 0.5) { Side::High } else { Side::Low };
        (Self { side, depth: 1 }, if happens { chance } else { 1.0 - chance })
    }

    pub fn happens(self, chance: f64) -> bool {
        (self.side == Side::High) == (chance <= 0.5)
    }
}
