//! What weighted runs add up to, and the rates that follow.
//!
//! Runs are independent and the operations within one are not, so each run is one observation.
//! Only integers are summed, so sums merge to the same bytes in any order.

use crate::{
    explore::{
        encoding::decimal,
        statistics::{Z_95, wilson},
    },
    kernel::criteria::Tally,
};
use serde::{Deserialize, Serialize};

/// One, in the units that are summed.
const ONE: f64 = (1u64 << 32) as f64;
/// An interval wants about as many violations of equal weight.
const FEWEST_EFFECTIVE: f64 = 30.0;
/// The most of the estimate that may come from one run, or be in doubt for runs with no verdict.
const MOST_OF_ONE_RUN: f64 = 0.1;
const MOST_UNDECIDED: f64 = 0.05;
/// Weights average one. This many standard errors off, and some runs are never being drawn.
const MOST_ERRORS_OFF: f64 = 5.0;

/// A run's terms: its weight, alone and times each of these.
const WEIGHT: usize = 0;
const OPERATIONS: usize = 1;
const VIOLATED: usize = 2;
const VIOLATING_OPERATIONS: usize = 3;
const TERMS: usize = 4;

/// A rate with its 95% interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rate {
    pub estimate: f64,
    pub interval: [f64; 2],
}

impl Rate {
    pub fn times(self, factor: f64) -> Self {
        Self { estimate: self.estimate * factor, interval: self.interval.map(|end| end * factor) }
    }

    /// How far the interval reaches from the estimate, as a share of it.
    pub fn spread(self) -> f64 {
        (self.interval[1] - self.estimate).max(self.estimate - self.interval[0]) / self.estimate
    }

    /// The interval, this many times as wide on a log scale.
    pub fn widened(self, factor: f64) -> [f64; 2] {
        let widen = |end: f64| self.estimate * libm::pow(end / self.estimate, factor);
        if self.estimate > 0.0 { self.interval.map(widen) } else { self.interval }
    }

    fn at_most_one(self) -> Self {
        Self { estimate: self.estimate.min(1.0), interval: self.interval.map(|end| end.min(1.0)) }
    }
}

/// Why a figure is not to be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Doubt {
    /// What the invariant guards never happened.
    Untested,
    NoViolation,
    FewViolations,
    OneRunDominates,
    WeightsAreOff,
    /// Runs that passed a limit, or whose checker gave up, weigh too much.
    UndecidedRuns,
    /// The search for ways to a violation was cut short, or found one that was not met again.
    UnmeasuredCause,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Sum(#[serde(with = "decimal")] u128);

impl Sum {
    fn of(value: f64) -> Self {
        Self((value * ONE).round() as u128)
    }

    fn add(&mut self, other: Self) {
        self.0 = self.0.saturating_add(other.0);
    }

    fn value(self) -> f64 {
        self.0 as f64 / ONE
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sums {
    pub runs: u64,
    /// Those in which nothing could be pushed, and those with a violation.
    pub plain_runs: u64,
    pub violating_runs: u64,
    /// A guess at the rate per run. Terms with a violation in them are in units of it.
    scale: f64,
    totals: [Sum; TERMS],
    products: [[Sum; TERMS]; TERMS],
    largest: Sum,
    undecided: Sum,
}

impl Sums {
    pub(super) fn new(scale: f64) -> Self {
        Self { scale, ..Self::default() }
    }

    pub(super) fn add(&mut self, weight: f64, tally: Tally, is_plain: bool) {
        let (scaled, is_violated) = (weight / self.scale, tally.violations > 0);
        let terms = [
            weight,
            weight * tally.tested as f64,
            scaled * f64::from(is_violated),
            scaled * tally.violating_operations() as f64,
        ];
        self.merge(&Self {
            runs: 1,
            plain_runs: is_plain.into(),
            violating_runs: is_violated.into(),
            scale: self.scale,
            totals: terms.map(Sum::of),
            products: terms.map(|one| terms.map(|other| Sum::of(one * other))),
            largest: Sum::of(terms[VIOLATED]),
            undecided: Sum::of(scaled * f64::from(tally.is_inconclusive && !is_violated)),
        });
    }

    /// Sums saturate, as `other` may come from a file.
    pub(super) fn merge(&mut self, other: &Self) {
        self.runs = self.runs.saturating_add(other.runs);
        self.plain_runs = self.plain_runs.saturating_add(other.plain_runs);
        self.violating_runs = self.violating_runs.saturating_add(other.violating_runs);
        let own = self.totals.iter_mut().chain(self.products.as_flattened_mut());
        let theirs = other.totals.iter().chain(other.products.as_flattened());
        own.zip(theirs).for_each(|(own, theirs)| own.add(*theirs));
        self.largest = self.largest.max(other.largest);
        self.undecided.add(other.undecided);
    }

    fn total(&self, term: usize) -> f64 {
        self.totals[term].value()
    }

    /// How many violations of equal weight these are worth.
    pub fn effective_violations(&self) -> f64 {
        self.total(VIOLATED).powi(2) / self.products[VIOLATED][VIOLATED].value().max(1.0 / ONE)
    }

    /// The relative standard error of a product of terms' means, each to the power 1 or −1.
    fn error(&self, factors: &[(usize, f64)]) -> f64 {
        let pairs = factors.iter().flat_map(|one| factors.iter().map(move |other| (one, other)));
        let covariance = |(&(one, up), &(other, down)): (&(usize, f64), &(usize, f64))| {
            let moment = self.products[one][other].value() / (self.total(one) * self.total(other));
            up * down * (moment - 1.0 / self.runs as f64)
        };
        pairs.map(covariance).sum::<f64>().max(0.0).sqrt()
    }

    /// The interval is even on a log scale, and its upper end allows for the undecided runs.
    fn rate(&self, factors: &[(usize, f64)]) -> Rate {
        let mean =
            |&(term, power): &(usize, f64)| libm::pow(self.total(term) / self.runs as f64, power);
        let estimate = self.scale * factors.iter().map(mean).product::<f64>();
        let reach = libm::exp(Z_95 * self.error(factors));
        let undecided = 1.0 + self.undecided.value() / self.total(VIOLATED);
        Rate { estimate, interval: [estimate / reach, estimate * reach * undecided] }
    }

    /// The shares of runs and of operations that violate, and the violating operations of a run.
    pub(super) fn rates(&self) -> [Rate; 3] {
        if self.total(VIOLATED) == 0.0 {
            // Only the plain runs bound it, and a run that violates may do so in every operation.
            let undecided = (self.undecided.value() * self.scale).ceil() as u64;
            let bound = Rate {
                estimate: 0.0,
                interval: [0.0, wilson(undecided, self.plain_runs, Z_95)[1]],
            };
            let operations = self.total(OPERATIONS) / self.total(WEIGHT).max(1.0);
            return [bound, bound, bound.times(operations.max(1.0))];
        }
        let mut per_run = self.rate(&[(VIOLATED, 1.0)]).at_most_one();
        if self.plain_runs == self.runs && self.undecided == Sum(0) {
            per_run.interval = wilson(self.violating_runs, self.runs, Z_95);
        }
        // Dividing by the weights takes their own noise out of the operations of a run.
        let share = [(VIOLATING_OPERATIONS, 1.0), (OPERATIONS, -1.0), (WEIGHT, 1.0)];
        let per_operation = if self.total(OPERATIONS) > 0.0 { self.rate(&share) } else { per_run };
        [per_run, per_operation.at_most_one(), self.rate(&[(VIOLATING_OPERATIONS, 1.0)])]
    }

    pub(super) fn doubts(&self) -> Vec<Doubt> {
        let (violated, weights) = (self.total(VIOLATED), self.total(WEIGHT) / self.runs as f64);
        let is_off = (weights - 1.0).abs() > MOST_ERRORS_OFF * self.error(&[(WEIGHT, 1.0)]) + 1e-6;
        let is_few = self.effective_violations() < FEWEST_EFFECTIVE;
        let checks = [
            (Doubt::Untested, violated == 0.0 && self.total(OPERATIONS) == 0.0),
            (Doubt::NoViolation, violated == 0.0 && self.total(OPERATIONS) > 0.0),
            (Doubt::FewViolations, violated > 0.0 && is_few),
            (Doubt::OneRunDominates, !is_few && self.largest.value() > MOST_OF_ONE_RUN * violated),
            (Doubt::WeightsAreOff, is_off),
            (Doubt::UndecidedRuns, self.undecided.value() > MOST_UNDECIDED * violated),
        ];
        checks.into_iter().filter_map(|(doubt, is_raised)| is_raised.then_some(doubt)).collect()
    }
}
