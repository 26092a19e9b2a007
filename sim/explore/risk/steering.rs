//! Pushes some of a run's draws into their tails, as a policy says, and notes what was drawn.

use super::rarity::{Cell, Class, Twins};
use crate::kernel::{
    Time,
    choices::{Choice, Guide, Law},
    draws::{Answer, DrawId},
    fraction,
};
use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};

/// How many of the most extreme draws of a class are kept, at each end.
pub(super) const KEPT: usize = 4;

/// The search's own randomness, which is none of the run's.
pub(super) struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64, purpose: u64) -> Self {
        let mut key = [0xff; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..16].copy_from_slice(&purpose.to_le_bytes());
        Self(ChaCha8Rng::from_seed(key))
    }

    /// From 0 up to 1.
    pub fn roll(&mut self) -> f64 {
        fraction(self.0.next_u64())
    }

    /// An index, by these shares, which add up to one.
    pub fn pick(&mut self, shares: impl IntoIterator<Item = f64>) -> usize {
        let (mut left, mut last) = (self.roll(), 0);
        for (index, share) in shares.into_iter().enumerate().filter(|(_, share)| *share > 0.0) {
            (left, last) = (left - share, index);
            if left < 0.0 {
                break;
            }
        }
        last
    }
}

/// Decides which draws to push. The default leaves a run as it is.
pub(super) trait Policy: 'static {
    /// The cell to draw from in place of the whole distribution, and how far along it.
    fn push(&mut self, _class: Class, _id: DrawId, _dice: &mut Dice) -> Option<(Cell, f64)> {
        None
    }

    /// Whether it is to [see](Self::see) the draws of a class.
    fn follows(&self, _class: Class) -> bool {
        false
    }

    /// A draw has fallen in `cell`, pushed or not, as plain ones do with the chance `mass`.
    fn see(&mut self, _class: Class, _id: DrawId, _cell: Cell, _mass: f64) {}
}

impl Policy for () {}

#[derive(Clone, Copy)]
pub(super) struct Push {
    pub id: DrawId,
    pub class: Class,
    pub cell: Cell,
    /// The share of plain draws that are as extreme.
    pub rarity: f64,
    pub answer: Answer,
}

/// What one run drew of one class: durations in microseconds, and 1 or 0 for a chance.
#[derive(Clone)]
pub(super) struct Drawn {
    pub count: u64,
    /// The lowest values, negated, and the highest. Each list falls.
    pub extremes: [[Option<i64>; KEPT]; 2],
}

pub(super) struct Steering<P> {
    pub policy: P,
    dice: Dice,
    twins: Arc<Twins>,
    pub pushes: Vec<Push>,
    /// None if nobody will ask.
    pub drawn: Option<BTreeMap<Class, Drawn>>,
}

impl<P: Policy> Steering<P> {
    pub fn new(policy: P, seed: u64, twins: Arc<Twins>, takes_notes: bool) -> Self {
        let (dice, drawn) = (Dice::new(seed, 0), takes_notes.then(BTreeMap::new));
        Self { policy, dice, twins, pushes: Vec::new(), drawn }
    }

    fn note(&mut self, class: Class, value: i64) {
        let Some(drawn) = &mut self.drawn else { return };
        let drawn = drawn.entry(class).or_insert(Drawn { count: 0, extremes: [[None; KEPT]; 2] });
        drawn.count += 1;
        for (kept, value) in drawn.extremes.iter_mut().zip([-value, value]) {
            if let Some(place) = kept.iter().position(|it| *it < Some(value)) {
                kept[place..].rotate_right(1);
                kept[place] = Some(value);
            }
        }
    }
}

impl<P: Policy> Guide for Rc<RefCell<Steering<P>>> {
    fn answer(&mut self, choice: Choice, drawn: u64) -> u64 {
        let (own, id) = (&mut *self.borrow_mut(), DrawId::of(choice));
        let (Law::Chance(chance), Some(class)) = (choice.law, Class::of(choice, &own.twins)) else {
            return drawn;
        };
        let pushed = own.policy.push(class, id, &mut own.dice);
        let happens = pushed.map_or(fraction(drawn) < chance, |(cell, _)| cell.happens(chance));
        let (cell, rarity) = Cell::of_outcome(chance, happens);
        let answer = Answer::Happens(happens);
        own.pushes.extend(pushed.map(|_| Push { id, class, cell, rarity, answer }));
        own.policy.see(class, id, cell, rarity);
        own.note(class, happens.into());
        Answer::word(happens)
    }

    fn length(&mut self, choice: Choice, mut length: Time) -> Time {
        let (own, id) = (&mut *self.borrow_mut(), DrawId::of(choice));
        let (Law::Duration(dist), Some(class)) = (choice.law, Class::of(choice, &own.twins)) else {
            return length;
        };
        let pushed = own.policy.push(class, id, &mut own.dice);
        if let Some((cell, along)) = pushed {
            length = cell.length(dist, along);
            let (rarity, answer) = (cell.tail(), Answer::Length(length));
            own.pushes.push(Push { id, class, cell, rarity, answer });
        }
        if own.policy.follows(class) {
            let cell = match pushed {
                Some((cell, _)) => cell,
                None => Cell::of_length(dist, length, own.dice.roll()),
            };
            own.policy.see(class, id, cell, cell.mass());
        }
        own.note(class, length.as_micros());
        length
    }
}
