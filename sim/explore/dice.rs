//! A search's own random choices, which are no part of any run.

use crate::kernel::{Time, fraction, stable_hash};
use std::hash::Hash;

pub(super) struct Dice {
    key: u64,
    thrown: u64,
}

impl Dice {
    pub fn new(key: impl Hash) -> Self {
        Self { key: stable_hash(key), thrown: 0 }
    }

    pub fn word(&mut self) -> u64 {
        self.thrown += 1;
        stable_hash((self.key, self.thrown))
    }

    pub fn share(&mut self) -> f64 {
        fraction(self.word())
    }

    pub fn chance(&mut self, chance: f64) -> bool {
        self.share() < chance
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.word() % bound as u64) as usize
    }

    /// Each doubling is as likely as the next.
    pub fn factor(&mut self, least: f64, most: f64) -> f64 {
        least * libm::pow(most / least, self.share())
    }

    pub fn time_within(&mut self, start: Time, end: Time) -> Time {
        start + (end - start).scaled(self.share())
    }

    pub fn one_of<'a, T>(&mut self, all: &'a [T]) -> &'a T {
        &all[self.below(all.len())]
    }

    /// None if nothing has any weight.
    pub fn weighted<T>(&mut self, all: impl Iterator<Item = (T, f64)> + Clone) -> Option<T> {
        let mut left = all.clone().map(|it| it.1).sum::<f64>() * self.share();
        all.into_iter().find_map(|(item, weight)| {
            left -= weight;
            (left < 0.0).then_some(item)
        })
    }

    /// In rising order, as `all` is.
    pub fn some_of(&mut self, all: &[usize], count: usize) -> Vec<usize> {
        let mut some = all.to_vec();
        while some.len() > count {
            some.remove(self.below(some.len()));
        }
        some
    }
}
