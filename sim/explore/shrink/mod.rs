//! Makes a failing run as small as it can be while the same invariant still breaks.
//!
//! Each firing becomes a fault of its own, with fixed values. Every change is then tried by
//! running the seed again, and kept only if the violation survives it.

mod anchors;
mod nodes;
mod values;

use super::{Runner, Stop};
use crate::{
    kernel::{
        Outcome,
        criteria::InvariantKind,
        plan::{Fault, Plan, Settle},
    },
    scenario::{Problem, Variant},
};
use std::sync::Arc;

/// One gain opens the way to others, so the passes repeat. They rarely take more than four rounds.
const MAX_ROUNDS: usize = 20;

pub(crate) struct Shrunk {
    pub invariant: &'static str,
    /// The run as it was, with a fault for each firing.
    pub before: Variant,
    pub after: Variant,
    /// The run of `after`, with its trace.
    pub outcome: Outcome,
    pub runs: u64,
}

/// Keeps `invariant` broken or, with none given, the first to break of those that can fail a run.
pub(crate) fn shrink(
    runner: &Runner,
    variant: &Variant,
    seed: u64,
    invariant: Option<&str>,
) -> Result<Shrunk, Stop> {
    let traced = runner.once(variant, seed, true).map_err(|it| Stop::aborted(it, variant, seed))?;
    let target = choose(variant, &traced, invariant)?;
    let before = variant.pinned(&traced);
    let best = before.clone();
    let mut shrinker = Shrinker { runner, seed, target, best, gains: 0, runs: 1 };
    // A horizon that follows the faults never judges liveness in the middle of one.
    shrinker.best = edited(&before, |plan| plan.settle = variant.plan.settle);

    for _ in 0..MAX_ROUNDS {
        let gains = shrinker.gains;
        shrinker.remove_faults();
        shrinker.anchor_faults()?;
        shrinker.remove_faults();
        shrinker.lower_counts();
        shrinker.simplify_faults();
        shrinker.cut_duration();
        if shrinker.gains == gains {
            break;
        }
    }
    // What is saved has a fixed horizon, and it is of that file that no fault can be removed.
    loop {
        let (gains, outcome) = (shrinker.gains, shrinker.traced()?);
        shrinker.best = shrinker.best.pinned(&outcome);
        shrinker.remove_faults();
        if runner.is_interrupted() {
            return Err(Stop::Interrupted);
        }
        if shrinker.gains == gains {
            let invariant = variant.model.criteria.invariants[target].name;
            return Ok(Shrunk {
                invariant,
                before,
                after: shrinker.best,
                outcome,
                runs: shrinker.runs,
            });
        }
    }
}

/// The run with only the firings that it needs to break the invariant, and all else as it was.
pub(crate) fn fewest_faults(
    runner: &Runner,
    variant: &Variant,
    seed: u64,
    invariant: Option<&str>,
) -> Result<Variant, Stop> {
    let traced = runner.once(variant, seed, true).map_err(|it| Stop::aborted(it, variant, seed))?;
    let (target, best) = (choose(variant, &traced, invariant)?, variant.pinned(&traced));
    let mut shrinker = Shrinker { runner, seed, target, best, gains: 0, runs: 1 };
    shrinker.remove_faults();
    let outcome = shrinker.traced()?;
    Ok(shrinker.best.pinned(&outcome))
}

/// The index of the invariant to keep broken.
fn choose(variant: &Variant, traced: &Outcome, wanted: Option<&str>) -> Result<usize, Stop> {
    let names = || variant.model.criteria.invariants.iter().map(|invariant| invariant.name);
    let violations = traced.trace.iter().flat_map(|trace| &trace.violations);
    let first = violations.min_by_key(|violation| {
        let mut invariants = variant.model.criteria.invariants.iter().zip(&variant.expect);
        invariants.any(|(it, expect)| {
            it.name == violation.invariant && it.is_optional && expect.is_none()
        })
    });
    let run = format!("seed {} of variant `{}`", traced.seed, variant.name);
    let help = "`run` prints a seed that does";
    let Some(name) = wanted.or(first.map(|violation| violation.invariant)) else {
        return Err(Stop::refused(format!("{run} violates no invariant"), help));
    };
    match names().position(|known| known == name) {
        Some(index) if traced.invariants[index].violations > 0 => Ok(index),
        Some(_) => Err(Stop::refused(format!("{run} does not violate {name}"), help)),
        None => Err(Problem::unknown("invariant", name, names()).into()),
    }
}

/// A copy with another plan. Its `fault_keys` are stale until it is pinned.
fn edited(variant: &Variant, edit: impl FnOnce(&mut Plan)) -> Variant {
    let mut copy = variant.clone();
    edit(Arc::make_mut(&mut copy.plan));
    copy
}

struct Shrinker<'a> {
    runner: &'a Runner<'a>,
    seed: u64,
    target: usize,
    /// The smallest so far that violates the target.
    best: Variant,
    gains: u64,
    runs: u64,
}

impl Shrinker<'_> {
    /// Takes `candidate` as the best if it still violates the target.
    fn attempt(&mut self, candidate: Variant) -> bool {
        if self.runner.is_interrupted() {
            return false;
        }
        self.runs += 1;
        let outcome = self.runner.once(&candidate, self.seed, false);
        let violates = outcome.is_ok_and(|outcome| outcome.invariants[self.target].violations > 0);
        if violates {
            self.best = candidate;
            self.gains += 1;
        }
        violates
    }

    fn attempt_edit(&mut self, edit: impl FnOnce(&mut Plan)) -> bool {
        self.attempt(edited(&self.best, edit))
    }

    fn faults(&self) -> &[Fault] {
        &self.best.plan.faults
    }

    fn traced(&mut self) -> Result<Outcome, Stop> {
        self.runs += 1;
        let outcome = self.runner.once(&self.best, self.seed, true);
        outcome.map_err(|abort| Stop::aborted(abort, &self.best, self.seed))
    }

    /// Delta debugging: removes halves, then quarters, and at last single faults until none can go.
    fn remove_faults(&mut self) {
        let mut size = self.faults().len();
        while size > 0 {
            let count = self.faults().len();
            // Later faults are the likelier to be innocent, and removing them disturbs nothing.
            for start in (0..count).step_by(size).rev() {
                let end = (start + size).min(self.faults().len());
                self.attempt_edit(|plan| drop(plan.faults.drain(start..end)));
            }
            if size > 1 {
                size = size.div_ceil(2);
            } else if self.faults().len() == count {
                break;
            }
        }
    }

    /// Takes the lowest of the rising `rungs` that `attempt` accepts, by bisection.
    fn descend<T: Copy>(&mut self, rungs: &[T], attempt: impl Fn(&mut Self, T) -> bool) -> bool {
        let (mut low, mut high) = (0, rungs.len());
        while low < high {
            // A value that does not matter at all is settled by one run.
            let middle = if low == 0 { 0 } else { low.midpoint(high) };
            if attempt(self, rungs[middle]) { high = middle } else { low = middle + 1 }
        }
        high < rungs.len()
    }

    fn cut_duration(&mut self) {
        let is_liveness =
            self.best.model.criteria.invariants[self.target].kind == InvariantKind::Liveness;
        let rungs = values::round_times_below(self.best.plan.duration);
        self.descend(&rungs, |shrinker, duration| {
            shrinker.attempt_edit(|plan| {
                // Ending a run sooner would break liveness whatever the protocol did.
                if let (Settle::Exactly(settle), true) = (&mut plan.settle, is_liveness) {
                    *settle += plan.duration - duration;
                }
                plan.duration = duration;
            })
        });
    }
}
