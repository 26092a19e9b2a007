//! Runs seeds on every core.

use super::{Heading, ScenarioResult, Summary, VariantHeading, VariantResult, setting};
use crate::{
    kernel::{Abort, Observer, Outcome, plan::Plan},
    model::Configured,
    scenario::{Condition, Problem, Scenario, Variant},
};
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use serde_json::Value;
use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

/// A search for the first violation gives each job this many seeds at a time.
const SEARCH_BATCH: u64 = 256;
/// As much as the main thread has, so that what replays also runs.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// Why there are no results.
pub(crate) enum Stop {
    /// A run had no outcome. `sets` are the `PATH=VALUE` settings of its point.
    Aborted {
        abort: Abort,
        variant: String,
        sets: Vec<String>,
        seed: u64,
    },
    /// The input is bad, or the question cannot be answered as it was asked.
    Invalid(Box<Problem>),
    Interrupted,
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Invalid(Box::new(problem))
    }
}

impl Stop {
    pub(super) fn refused(message: impl Into<String>, help: impl Into<String>) -> Self {
        Problem::new(message, help).into()
    }

    pub fn aborted(abort: Abort, variant: &Variant, seed: u64) -> Self {
        match abort {
            Abort::Interrupted => Self::Interrupted,
            _ => Self::Aborted { abort, variant: variant.name.clone(), sets: Vec::new(), seed },
        }
    }

    /// Says at which point of a grid it happened.
    pub fn at(mut self, point: &[(&str, &Value)]) -> Self {
        if let Self::Aborted { sets, .. } = &mut self {
            sets.extend(point.iter().map(|(path, value)| setting(path, value)));
        }
        self
    }
}

/// What a runner shares with whoever watches it.
#[derive(Default)]
pub(crate) struct Progress {
    /// Runs finished, and runs planned. A search revises its plan as it goes.
    pub done: AtomicU64,
    pub planned: AtomicU64,
    /// Once this is set, no further run starts, and long ones under way are abandoned.
    pub interrupted: Arc<AtomicBool>,
}

pub(crate) struct Runner<'a> {
    /// None where there are no threads: rayon then works on the calling one.
    pool: Option<ThreadPool>,
    progress: &'a Progress,
}

impl<'a> Runner<'a> {
    /// With no `jobs`, it uses every core.
    pub fn new(jobs: Option<usize>, progress: &'a Progress) -> Result<Self, Problem> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let jobs = jobs.unwrap_or_else(cores);
        let pool = || ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_BYTES).build();
        let pool = cfg!(not(target_family = "wasm")).then(pool).transpose();
        let refuse =
            |error| Problem::new(format!("cannot start {jobs} jobs ({error})"), "use fewer");
        Ok(Self { pool: pool.map_err(refuse)?, progress })
    }

    /// Gives the jobs to whatever `work` asks of rayon.
    pub(super) fn with_jobs<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.progress.interrupted.load(Relaxed)
    }

    /// Tells the watcher that at least this many runs are still to come.
    pub fn expect(&self, runs: u64) {
        let total = self.progress.done.load(Relaxed).saturating_add(runs);
        self.progress.planned.fetch_max(total, Relaxed);
    }

    /// Replaces what the watcher was told by a new guess.
    pub(super) fn guess(&self, runs: u64) {
        self.progress.planned.store(self.progress.done.load(Relaxed).saturating_add(runs), Relaxed);
    }

    /// Runs every variant. After Ctrl-C those not reached have no seeds.
    pub fn scenario(
        &self,
        scenario: &Scenario,
        heading: Heading,
        seeds: Range<u64>,
        stop_on_violation: bool,
    ) -> Result<ScenarioResult, Stop> {
        let mut variants = Vec::new();
        for variant in &scenario.variants {
            let summary = match stop_on_violation {
                true => self.search(variant, seeds.clone())?,
                false => self.summarise(variant, seeds.clone())?,
            };
            variants.push(VariantResult { heading: VariantHeading::new(variant), summary });
        }
        Ok(ScenarioResult { heading, variants })
    }

    /// The first of `seeds` whose run meets every condition.
    pub fn first_seed(
        &self,
        variant: &Variant,
        seeds: Range<u64>,
        conditions: &[Condition],
    ) -> Result<Option<u64>, Stop> {
        self.expect(seeds.end - seeds.start);
        let test = |seed| match self.once(variant, seed, false) {
            _ if self.is_interrupted() => Some(Err(Stop::Interrupted)),
            Ok(outcome) => conditions.iter().all(|it| it.is_met(&outcome)).then_some(Ok(seed)),
            Err(abort) => Some(Err(Stop::aborted(abort, variant, seed))),
        };
        let mut batches = seeds.clone().step_by(SEARCH_BATCH as usize);
        let search = |start: u64| {
            let batch = start..seeds.end.min(start.saturating_add(SEARCH_BATCH));
            self.with_jobs(|| batch.into_par_iter().find_map_first(test))
        };
        batches.find_map(search).transpose()
    }

    pub(super) fn once(
        &self,
        variant: &Variant,
        seed: u64,
        traced: bool,
    ) -> Result<Outcome, Abort> {
        self.observe(&variant.model, &variant.plan, seed, Observer::tracing(traced))
    }

    pub(super) fn observe(
        &self,
        model: &Configured,
        plan: &Arc<Plan>,
        seed: u64,
        observer: Observer,
    ) -> Result<Outcome, Abort> {
        let stop = Some(self.progress.interrupted.clone());
        let outcome = model.run(plan, seed, Observer { stop, ..observer })?;
        self.progress.done.fetch_add(1, Relaxed);
        Ok(outcome)
    }

    /// Runs the seeds, or after Ctrl-C the first of them.
    pub fn summarise(&self, variant: &Variant, seeds: Range<u64>) -> Result<Summary, Stop> {
        let (summary, abort) = self.share_out(variant, seeds, false);
        abort.map_or(Ok(summary), |(seed, abort)| Err(Stop::aborted(abort, variant, seed)))
    }

    /// Runs the seeds up to the lowest that violates an invariant that can fail the run.
    fn search(&self, variant: &Variant, mut seeds: Range<u64>) -> Result<Summary, Stop> {
        let batch = SEARCH_BATCH * self.with_jobs(rayon::current_num_threads) as u64;
        let mut total = Summary::empty(variant);
        while !seeds.is_empty() && !total.stopped && !self.is_interrupted() {
            let end = seeds.start.saturating_add(batch).min(seeds.end);
            let (mut part, abort) = self.share_out(variant, seeds.start..end, true);
            match (part.stopping_seed(), abort) {
                (first, Some((seed, abort))) if first.is_none_or(|first| seed < first) => {
                    return Err(Stop::aborted(abort, variant, seed));
                }
                // Other jobs have run past the violation, by an amount that depends on timing.
                (Some(first), _) if part.seeds > first + 1 - seeds.start => {
                    part = self.summarise(variant, seeds.start..first + 1)?;
                }
                _ => {}
            }
            total.merge(&part);
            total.stopped = total.stopping_seed().is_some();
            seeds.start = end;
        }
        Ok(total)
    }

    /// Jobs claim seeds one at a time in rising order, and finish each that they claim. So the
    /// seeds run are the first of the range, but for long ones that Ctrl-C cuts short, and no abort
    /// lies below the one returned.
    fn share_out(
        &self,
        variant: &Variant,
        seeds: Range<u64>,
        until_violation: bool,
    ) -> (Summary, Option<(u64, Abort)>) {
        let next = AtomicU64::new(seeds.start);
        let claim = || next.fetch_update(Relaxed, Relaxed, |at| (at < seeds.end).then(|| at + 1));
        let job = || {
            let mut part = Summary::empty(variant);
            while !self.is_interrupted()
                && let Ok(seed) = claim()
            {
                match self.once(variant, seed, false) {
                    Ok(outcome) => part.add(variant, &outcome),
                    Err(Abort::Interrupted) => break,
                    Err(abort) => {
                        next.store(seeds.end, Relaxed);
                        return (part, Some((seed, abort)));
                    }
                }
                if until_violation && part.stopping_seed().is_some() {
                    next.store(seeds.end, Relaxed);
                }
            }
            (part, None)
        };
        let parts = self.with_jobs(|| rayon::broadcast(|_| job()));
        let mut total = Summary::empty(variant);
        parts.iter().for_each(|(part, _)| total.merge(part));
        (total, parts.into_iter().filter_map(|(_, abort)| abort).min_by_key(|(seed, _)| *seed))
    }
}
