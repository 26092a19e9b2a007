//! How likely an invariant is to break, however rare that is, by importance sampling.
//!
//! Nothing here knows a model. It sees a run's draws, and whether the checker found a violation.
//! The first seeds go to learning a bias, and none of them counts. The bias is then fixed and the
//! next seeds are weighed, so shards that learn alike can share those out.

mod bias;
mod discovery;
mod drivers;
mod lab;
mod learning;
mod rarity;
mod steering;
mod sums;

pub(crate) use sums::{Doubt, Rate};

use super::{
    Heading, RiskResult, RiskVariant, Runner, Shard, Stop, Summary, VariantHeading,
    summary::MICROS_PER_HOUR,
};
use crate::{
    kernel::{
        Time,
        plan::{Fault, Trigger},
    },
    scenario::{Problem, Scenario, Variant},
};
use bias::Biased;
use lab::Lab;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::ops::Range;
use sums::Sums;

/// How far an interval may reach from its estimate, and how many runs may be spent, by default.
pub(crate) const PRECISION: f64 = 0.2;
pub(crate) const MOST_RUNS: u64 = 200_000;
const HOURS_PER_YEAR: f64 = 365.25 * 24.0;
/// Runs are planned for an interval this much narrower than was asked for.
const MARGIN: f64 = 0.85;
const GLANCE: Effort = Effort { search: 3_000, patience: 2, rounds: 4, fewest: 1_000 };

/// How hard to look.
struct Effort {
    /// The search for a violation gives up after this many runs.
    search: u64,
    /// After a find it goes on for this many times the runs that a violation then took. With 6, it
    /// misses another way as hard to find about once in 400 times.
    patience: u64,
    /// The most rounds of fitting.
    rounds: usize,
    /// The fewest runs to weigh. A cause that no push brings about shows only in the plain ones.
    fewest: u64,
}

impl Effort {
    fn full(seeds: u64) -> Self {
        let fewest = seeds / 10;
        Self { search: fewest.max(GLANCE.search), patience: 6, rounds: usize::MAX, fewest }
    }
}

/// What a rate is a rate of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Per {
    Run,
    Operation,
    Hour,
    Year,
}

impl Per {
    pub fn name(self) -> &'static str {
        ["run", "operation", "hour", "year"][self as usize]
    }

    /// Whether a rate of it is a share, and not a count.
    pub fn is_share(self) -> bool {
        matches!(self, Self::Run | Self::Operation)
    }
}

/// The risk of one variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Risk {
    /// All that it took, learning included.
    pub runs: u64,
    pub reliable: bool,
    pub doubts: Vec<Doubt>,
    /// The share of runs with a violation, the share of operations with one, and how many of those
    /// operations there are in an hour of `duration`.
    pub per_run: Rate,
    pub per_operation: Rate,
    pub per_hour: Rate,
    /// One operation, in the singular: "acquisition".
    pub guards: String,
    pub duration_us: i64,
    /// The faults that come once in a run, however long it is.
    pub one_off_faults: Vec<String>,
    pub drivers: Vec<Driver>,
    pub example: Option<Example>,
    pub learning_runs: u64,
    /// The seeds that count. A shard has its share of them.
    pub weighed: Range<u64>,
    pub sums: Sums,
}

/// Draws that come together in some of the violations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Driver {
    /// Of the risk per run.
    pub share: f64,
    pub draws: Vec<String>,
}

/// A violating run: a seed, with these entries of `[draw]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Example {
    pub seed: u64,
    pub draws: Map<String, Value>,
}

impl Example {
    /// Paths with their values.
    pub fn settings(&self) -> Vec<(String, Value)> {
        let path = |name: &str| {
            let quote = if name.contains('.') { "\"" } else { "" };
            format!("draw.{quote}{name}{quote}")
        };
        self.draws.iter().map(|(name, value)| (path(name), value.clone())).collect()
    }
}

impl Risk {
    pub fn rate(&self, per: Per) -> Rate {
        match per {
            Per::Run => self.per_run,
            Per::Operation => self.per_operation,
            Per::Hour => self.per_hour,
            Per::Year => self.per_hour.times(HOURS_PER_YEAR),
        }
    }

    /// The widest of its intervals, as a share of the estimate.
    pub fn spread(&self) -> f64 {
        let rates = [self.per_run, self.per_operation, self.per_hour];
        if self.is_none_found() {
            f64::INFINITY
        } else {
            rates.map(Rate::spread).into_iter().fold(0.0, f64::max)
        }
    }

    pub fn is_none_found(&self) -> bool {
        self.per_run.estimate == 0.0
    }

    /// Takes in another shard's seeds.
    pub(super) fn merge(&mut self, other: &Self) {
        self.sums.merge(&other.sums);
        let examples = self.example.take().into_iter().chain(other.example.clone());
        self.example = examples.min_by_key(|example| example.seed);
        self.derive();
    }

    fn derive(&mut self) {
        let [per_run, per_operation, in_a_run] = self.sums.rates();
        (self.per_run, self.per_operation) = (per_run, per_operation);
        self.per_hour = in_a_run.times(MICROS_PER_HOUR / self.duration_us.max(1) as f64);
        self.runs = self.learning_runs.saturating_add(self.sums.runs);
        self.doubts.retain(|doubt| *doubt == Doubt::UnmeasuredCause);
        self.doubts.extend(self.sums.doubts());
        self.reliable = self.doubts.is_empty();
    }
}

/// What to find out.
pub(crate) struct Quest<'a> {
    pub invariant: &'a str,
    /// How far an interval may reach from its estimate, as a share of it.
    pub precision: f64,
    /// All that may be spent.
    pub seeds: Range<u64>,
    pub shard: Option<Shard>,
}

pub(crate) fn risk(
    runner: &Runner,
    scenario: &Scenario,
    heading: Heading,
    quest: &Quest,
) -> Result<RiskResult, Stop> {
    scenario
        .variants
        .iter()
        .try_for_each(|variant| index_of(quest.invariant, variant).map(drop))?;
    let mut variants = Vec::new();
    for variant in &scenario.variants {
        let (risk, _) = assess(runner, variant, quest, None)?;
        variants.push(RiskVariant { heading: VariantHeading::new(variant), risk });
    }
    let (invariant, precision) = (quest.invariant.into(), quest.precision);
    Ok(RiskResult { heading, invariant, precision, variants })
}

pub(super) fn index_of(invariant: &str, variant: &Variant) -> Result<usize, Stop> {
    let names = variant.model.criteria.invariants.iter().map(|each| each.name);
    names.clone().position(|name| name == invariant).ok_or_else(|| {
        let what = format!("invariant, in variant `{}`, named", variant.name);
        Problem::unknown(&what, invariant, names).into()
    })
}

/// A fault that lasts from the start of a run to its end is a condition, and no event.
fn one_off(fault: &Fault) -> Option<String> {
    let is_one_off = match &fault.trigger {
        Trigger::At(at) => at.longest() > Time::ZERO || fault.length.is_some(),
        Trigger::Every { .. } => false,
        Trigger::On { nth, .. } => nth.is_some(),
    };
    is_one_off.then(|| fault.name.clone())
}

/// The risk, and the summary of some plain runs. With `is_settled` it takes only a glance: it
/// searches less, and stops as soon as that says so.
pub(super) fn assess(
    runner: &Runner,
    variant: &Variant,
    quest: &Quest,
    is_settled: Option<&dyn Fn(&Risk) -> bool>,
) -> Result<(Risk, Summary), Stop> {
    if !variant.plan.draws.is_empty() {
        let why = "a risk is of draws that vary, and `[draw]` fixes some";
        return Err(Stop::refused(why, "use the scenario that this run came from"));
    }
    let invariant = index_of(quest.invariant, variant)?;
    let mut lab = Lab::new(runner, variant, invariant, quest.seeds.clone());
    let effort = if is_settled.is_some() { GLANCE } else { Effort::full(lab.left()) };
    let learnt = learning::learn(&mut lab, &effort)?;

    let guess = learnt.trial.rates()[0].estimate;
    let mut risk = Risk {
        runs: 0,
        reliable: false,
        doubts: Vec::from_iter(learnt.has_unmeasured_cause.then_some(Doubt::UnmeasuredCause)),
        per_run: Rate::default(),
        per_operation: Rate::default(),
        per_hour: Rate::default(),
        guards: variant.model.criteria.invariants[invariant].guards.into(),
        duration_us: variant.plan.duration.as_micros(),
        one_off_faults: variant.plan.faults.iter().filter_map(one_off).collect(),
        drivers: learnt.drivers,
        example: learnt.example,
        learning_runs: lab.seeds.start - quest.seeds.start,
        weighed: lab.take(0),
        sums: learnt.trial,
    };
    risk.derive();
    let wanted = |risk: &Risk| {
        let factor = libm::log1p(risk.spread()) / libm::log1p(quest.precision * MARGIN);
        (risk.sums.runs.max(1) as f64 * factor * factor) as u64
    };
    let is_plain = learnt.summary.invariants[invariant].rate >= learning::COMMON;
    let fewest = if is_plain { GLANCE.fewest } else { effort.fewest };
    let mut more = if is_settled.is_some() { fewest } else { wanted(&risk).max(fewest) };
    risk.sums = Sums::new(if guess > 0.0 { guess } else { 1.0 });

    loop {
        let seeds = lab.take(more);
        risk.weighed.end = seeds.end;
        let seeds = quest.shard.map_or(seeds.clone(), |shard| shard.share(&seeds));
        let weigh = |seed| {
            let run = lab.run(seed, Biased::new(&learnt.bias, seed), false)?;
            let example = run.violates().then_some((seed, run.pushes));
            Ok((run.policy.weight(), run.tally, run.policy.recipe == 0, example))
        };
        lab.each(seeds, weigh, |(weight, tally, is_plain, example)| {
            risk.sums.add(weight, tally, is_plain);
            if let (None, Some((seed, pushes))) = (&risk.example, example) {
                risk.example = Some(lab.example(seed, &pushes));
            }
        })?;
        risk.derive();
        let can_improve = [Doubt::FewViolations, Doubt::OneRunDominates];
        let is_precise = risk.spread() <= quest.precision
            && !risk.doubts.iter().any(|doubt| can_improve.contains(doubt));
        let is_settled = is_settled.is_some_and(|is_settled| is_settled(&risk));
        if is_precise || is_settled || quest.shard.is_some() || lab.left() == 0 {
            return Ok((risk, learnt.summary));
        }
        let done = risk.sums.runs;
        more = wanted(&risk).saturating_sub(done).clamp(done / 4 + 1, done.max(1));
    }
}
