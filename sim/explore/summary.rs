//! What many runs of one variant come to.
//!
//! Only integers are summed, so summaries merge to the same bytes in any order. Rates, means and
//! intervals are derived from those integers afterwards.

use super::{
    encoding::{Named, by_name, decimal, hex},
    statistics::{BILLION, Histogram, Z_95, seeds_to_tell_apart, wilson},
};
use crate::{
    kernel::{Outcome, Unit, criteria::InvariantKind, stable_hash},
    scenario::{Bound, Expect, Statistic, Variant},
};
use serde::{Deserialize, Serialize};

pub(super) const MICROS_PER_HOUR: f64 = 3.6e9;
/// Squares are summed in units this small.
const SQUARE_SCALE: f64 = 1e12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// How many seeds ran.
    pub seeds: u64,
    pub messages: u64,
    /// The wrapping sum of hash(seed, digest).
    #[serde(with = "hex")]
    pub digest: u64,
    /// `duration`, summed over the seeds: the time in which work and faults could start.
    #[serde(with = "decimal")]
    pub simulated_us: u128,
    /// `--stop-on-violation` ended it at its first violating seed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// Every fault must fire in some seed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// The lists from here on are JSON objects keyed by name, in the order of declaration.
    #[serde(with = "by_name")]
    pub invariants: Vec<InvariantResult>,
    #[serde(with = "by_name")]
    pub metrics: Vec<MetricResult>,
    #[serde(with = "by_name")]
    pub outcomes: Vec<OutcomeResult>,
    #[serde(with = "by_name")]
    pub faults: Vec<FaultResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    Violated,
    Held,
    /// What it guards never happened in any seed.
    Untested,
    /// No seed broke it, and in some its checker reached the bound on its work.
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct InvariantResult {
    #[serde(skip)]
    pub name: String,
    pub kind: InvariantKind,
    pub verdict: Verdict,
    /// None if the scenario does not list it, and so it must not be violated.
    pub expected: Option<Expect>,
    /// Only where a rate is expected: whether these seeds meet it, and if the interval straddles
    /// it, how many seeds with this same rate would not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub met: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seeds_to_decide: Option<u64>,
    /// Unless the scenario lists it, it may be violated after all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    pub violating_seeds: u64,
    /// Seeds in which the checker found no violation before it had to give up.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub inconclusive_seeds: u64,
    /// The share of seeds with a violation, and its 95% Wilson interval, whose upper end allows for
    /// the inconclusive seeds.
    pub rate: f64,
    pub interval: [f64; 2],
    pub first_seed: Option<u64>,
    /// Violations and guarded operations in all seeds.
    pub violations: u64,
    pub operations: u64,
    /// One guarded operation, in the singular: "acquisition".
    pub guards: String,
    pub per_operation: Option<f64>,
    pub per_hour: Option<f64>,
    /// Operations with a violation, each counted once, and their share of all. Results of the first
    /// release have neither.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub violating_operations: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share_of_operations: Option<f64>,
}

/// One number from each run. The statistics are None if no run had a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MetricResult {
    #[serde(skip)]
    pub name: String,
    pub mean: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// The mean's 95% interval. It takes two values.
    pub interval: Option<[f64; 2]>,
    pub unit: Unit,
    /// How many seeds had a value.
    pub seeds: u64,
    #[serde(with = "decimal")]
    sum: i128,
    #[serde(with = "decimal")]
    sum_of_squares: u128,
    #[serde(default, skip_serializing_if = "Histogram::is_empty")]
    pub histogram: Histogram,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<Requirement>,
}

/// One bound of `require`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Requirement {
    pub bound: Bound,
    pub met: bool,
    /// The lowest seed whose own value is on the wrong side.
    pub first_seed: Option<u64>,
}

/// How many runs ended with one label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OutcomeResult {
    #[serde(skip)]
    pub name: String,
    pub seeds: u64,
    pub first_seed: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FaultResult {
    #[serde(skip)]
    pub name: String,
    pub kind: String,
    /// The seeds in which it fired, and its firings in all of them.
    pub seeds: u64,
    pub firings: u64,
    /// The seeds in which it fired and nothing met it: no message, read of the clock, sync or task.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unfelt_seeds: u64,
}

macro_rules! named {
    ($($entry:ty),*) => {$(
        impl Named for $entry {
            fn name(&self) -> &str {
                &self.name
            }

            fn set_name(&mut self, name: String) {
                self.name = name;
            }
        }
    )*};
}
named!(InvariantResult, MetricResult, OutcomeResult, FaultResult);

impl Summary {
    /// The summary of no runs.
    pub(super) fn empty(variant: &Variant) -> Self {
        let criteria = &variant.model.criteria;
        let invariants = criteria.invariants.iter().zip(&variant.expect);
        let invariants = invariants.map(|(invariant, expected)| InvariantResult {
            name: invariant.name.into(),
            kind: invariant.kind,
            verdict: Verdict::Untested,
            expected: *expected,
            met: None,
            seeds_to_decide: None,
            optional: invariant.is_optional,
            violating_seeds: 0,
            inconclusive_seeds: 0,
            rate: 0.0,
            interval: [0.0, 1.0],
            first_seed: None,
            violations: 0,
            operations: 0,
            guards: invariant.guards.into(),
            per_operation: None,
            per_hour: None,
            violating_operations: Some(0),
            share_of_operations: None,
        });
        let requirement =
            |bound: &Bound| Requirement { bound: bound.clone(), met: false, first_seed: None };
        let metrics = criteria.metrics.iter().zip(&variant.require);
        let metrics = metrics.map(|(metric, bounds)| MetricResult {
            name: metric.name.into(),
            mean: None,
            min: None,
            max: None,
            interval: None,
            unit: metric.unit,
            seeds: 0,
            sum: 0,
            sum_of_squares: 0,
            histogram: Histogram::default(),
            required: bounds.iter().map(requirement).collect(),
        });
        let outcomes = criteria.labels.iter();
        let outcomes = outcomes.map(|label| OutcomeResult {
            name: label.name.into(),
            seeds: 0,
            first_seed: None,
        });
        let faults = variant.fault_keys.iter().zip(&variant.plan.faults);
        let faults = faults.map(|(key, fault)| FaultResult {
            name: key.clone(),
            kind: fault.effect.kind().into(),
            seeds: 0,
            firings: 0,
            unfelt_seeds: 0,
        });
        Self {
            seeds: 0,
            messages: 0,
            digest: 0,
            simulated_us: 0,
            stopped: false,
            strict: variant.is_strict,
            invariants: invariants.collect(),
            metrics: metrics.collect(),
            outcomes: outcomes.collect(),
            faults: faults.collect(),
        }
    }

    /// Counts one run of `variant`. The derived fields are stale until the next [`Self::merge`].
    pub(super) fn add(&mut self, variant: &Variant, outcome: &Outcome) {
        let seed = Some(outcome.seed);
        self.seeds += 1;
        self.messages += outcome.messages;
        self.digest = self.digest.wrapping_add(stable_hash((outcome.seed, outcome.digest)));
        self.simulated_us += u128::from(variant.plan.duration.as_micros().unsigned_abs());
        for (invariant, tally) in self.invariants.iter_mut().zip(&outcome.invariants) {
            invariant.operations += tally.tested;
            invariant.violations += tally.violations;
            *invariant.violating_operations.get_or_insert(0) += tally.violating_operations();
            if tally.violations > 0 {
                invariant.violating_seeds += 1;
                invariant.first_seed = either(invariant.first_seed, seed, u64::min);
            } else if tally.is_inconclusive {
                invariant.inconclusive_seeds += 1;
            }
        }
        for (metric, value) in self.metrics.iter_mut().zip(&outcome.metrics) {
            value.iter().for_each(|&value| metric.add(value, outcome.seed));
        }
        if let Some(label) = outcome.label.map(|index| &mut self.outcomes[index]) {
            label.seeds += 1;
            label.first_seed = either(label.first_seed, seed, u64::min);
        }
        for ((fault, &firings), felt) in
            self.faults.iter_mut().zip(&outcome.fired).zip(&outcome.felt)
        {
            fault.unfelt_seeds += u64::from(firings > 0 && !felt);
            fault.seeds += u64::from(firings > 0);
            fault.firings += firings;
        }
    }

    /// Takes in other seeds of the same variant. Sums saturate, as `other` may come from a file.
    pub fn merge(&mut self, other: &Self) {
        let add = |total: &mut u64, more: u64| *total = total.saturating_add(more);
        add(&mut self.seeds, other.seeds);
        add(&mut self.messages, other.messages);
        self.digest = self.digest.wrapping_add(other.digest);
        self.simulated_us = self.simulated_us.saturating_add(other.simulated_us);
        for (mine, theirs) in self.invariants.iter_mut().zip(&other.invariants) {
            add(&mut mine.violating_seeds, theirs.violating_seeds);
            add(&mut mine.inconclusive_seeds, theirs.inconclusive_seeds);
            add(&mut mine.violations, theirs.violations);
            add(&mut mine.operations, theirs.operations);
            let both = mine.violating_operations.zip(theirs.violating_operations);
            mine.violating_operations = both.map(|(one, other)| one.saturating_add(other));
            mine.first_seed = either(mine.first_seed, theirs.first_seed, u64::min);
            mine.derive(self.seeds, self.simulated_us);
        }
        self.metrics.iter_mut().zip(&other.metrics).for_each(|(mine, theirs)| mine.merge(theirs));
        for (mine, theirs) in self.outcomes.iter_mut().zip(&other.outcomes) {
            add(&mut mine.seeds, theirs.seeds);
            mine.first_seed = either(mine.first_seed, theirs.first_seed, u64::min);
        }
        for (mine, theirs) in self.faults.iter_mut().zip(&other.faults) {
            add(&mut mine.seeds, theirs.seeds);
            add(&mut mine.firings, theirs.firings);
            add(&mut mine.unfelt_seeds, theirs.unfelt_seeds);
        }
    }

    /// Grids have too many points to keep a histogram at each.
    pub(super) fn without_histograms(mut self) -> Self {
        self.metrics.iter_mut().for_each(|metric| metric.histogram = Histogram::default());
        self
    }

    pub fn invariant(&self, name: &str) -> Option<&InvariantResult> {
        self.invariants.iter().find(|invariant| invariant.name == name)
    }

    pub fn metric(&self, name: &str) -> Option<&MetricResult> {
        self.metrics.iter().find(|metric| metric.name == name)
    }

    /// The 95% interval of a share of the seeds.
    pub fn interval_of(&self, seeds: u64) -> [f64; 2] {
        wilson(seeds, self.seeds, Z_95)
    }

    /// The seed to show: the lowest that violates the first of the violated invariants, as a model
    /// declares the gravest first.
    pub fn telling_seed(&self) -> Option<u64> {
        self.invariants.iter().find_map(|invariant| invariant.first_seed)
    }

    /// The lowest seed that violates an invariant that can fail the run.
    pub(super) fn stopping_seed(&self) -> Option<u64> {
        let binding = self.invariants.iter().filter(|invariant| !invariant.is_advisory());
        binding.filter_map(|invariant| invariant.first_seed).min()
    }

    /// The lowest seed that violates anything.
    pub fn first_seed(&self) -> Option<u64> {
        self.invariants.iter().filter_map(|invariant| invariant.first_seed).min()
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// Whichever there is, or `choose` of both.
fn either<T: Copy>(one: Option<T>, other: Option<T>, choose: fn(T, T) -> T) -> Option<T> {
    one.into_iter().chain(other).reduce(choose)
}

impl InvariantResult {
    fn derive(&mut self, seeds: u64, simulated_us: u128) {
        self.verdict = match (self.violating_seeds, self.operations) {
            (0, _) if self.inconclusive_seeds > 0 => Verdict::Inconclusive,
            (0, 0) => Verdict::Untested,
            (0, _) => Verdict::Held,
            _ => Verdict::Violated,
        };
        self.rate = self.violating_seeds as f64 / seeds.max(1) as f64;
        let at_most = self.violating_seeds.saturating_add(self.inconclusive_seeds);
        self.interval =
            [wilson(self.violating_seeds, seeds, Z_95)[0], wilson(at_most, seeds, Z_95)[1]];
        let limit = self.expected.and_then(Expect::limit);
        self.met = limit.map(|_| self.is_met());
        let straddled = limit.filter(|it| (self.interval[0]..=self.interval[1]).contains(it));
        self.seeds_to_decide = straddled
            .filter(|_| self.verdict != Verdict::Untested && self.inconclusive_seeds == 0)
            .and_then(|limit| seeds_to_tell_apart(self.rate, limit));
        let per = |amount: f64| (amount > 0.0).then(|| self.violations as f64 / amount);
        self.per_operation = per(self.operations as f64);
        self.per_hour = per(simulated_us as f64 / MICROS_PER_HOUR);
        let violating = self.violating_operations.filter(|_| self.operations > 0);
        self.share_of_operations = violating.map(|count| count as f64 / self.operations as f64);
    }
}

impl MetricResult {
    pub fn statistic(&self, statistic: Statistic) -> Option<f64> {
        match statistic {
            Statistic::Min => self.min,
            Statistic::Mean => self.mean,
            Statistic::Max => self.max,
        }
    }

    fn add(&mut self, value: f64, seed: u64) {
        for broken in self.required.iter_mut().filter(|it| !it.bound.allows(value)) {
            broken.first_seed = either(broken.first_seed, Some(seed), u64::min);
        }
        // Adding zero turns -0 into 0, between which `min` and `max` may choose either.
        let value = value + 0.0;
        let billionths = (value * BILLION).round() as i128;
        self.seeds += 1;
        self.sum = self.sum.wrapping_add(billionths);
        let square = (value * value * SQUARE_SCALE).round() as u128;
        self.sum_of_squares = self.sum_of_squares.saturating_add(square);
        self.min = either(self.min, Some(value), f64::min);
        self.max = either(self.max, Some(value), f64::max);
        self.histogram.add(billionths);
    }

    fn merge(&mut self, other: &Self) {
        self.seeds = self.seeds.saturating_add(other.seeds);
        self.sum = self.sum.wrapping_add(other.sum);
        self.sum_of_squares = self.sum_of_squares.saturating_add(other.sum_of_squares);
        self.min = either(self.min, other.min, f64::min);
        self.max = either(self.max, other.max, f64::max);
        self.histogram.merge(&other.histogram);

        let (Some(min), Some(max)) = (self.min, self.max) else { return };
        let count = self.seeds as f64;
        let within = |value: f64| value.max(min).min(max);
        let mean = within(self.sum as f64 / (BILLION * count));
        self.mean = Some(mean);
        self.interval = (self.seeds > 1).then(|| {
            let spread = self.sum_of_squares as f64 / SQUARE_SCALE - count * mean * mean;
            let margin = Z_95 * (spread.max(0.0) / (count - 1.0) / count).sqrt();
            [within(mean - margin), within(mean + margin)]
        });
        for (index, theirs) in other.required.iter().enumerate().take(self.required.len()) {
            let value = self.statistic(self.required[index].bound.statistic);
            let mine = &mut self.required[index];
            mine.first_seed = either(mine.first_seed, theirs.first_seed, u64::min);
            mine.met = value.is_some_and(|value| mine.bound.allows(value));
        }
    }
}
