//! Judges the runs of a hunt, in their order, and keeps its accounts.

use super::{Catch, Effort, moulds::Mould, trial::Trial};
use crate::{
    explore::Runner,
    kernel::{Abort, Outcome, criteria::InvariantKind, plan::Fault},
    scenario::Variant,
};
use std::sync::Arc;

/// Setting up a run costs about as much as this many steps.
const START: u64 = 200;

pub(super) struct Quarry<'a> {
    pub runner: &'a Runner<'a>,
    pub variant: Variant,
    pub moulds: Vec<Mould>,
    invariants: Vec<usize>,
    budget: [u64; 2],
    pub effort: Effort,
}

impl<'a> Quarry<'a> {
    pub fn new(
        runner: &'a Runner<'a>,
        variant: Variant,
        invariants: &[usize],
        budget: [u64; 2],
    ) -> Self {
        let tested = invariants.iter().map(|&at| (variant.model.criteria.invariants[at].name, 0));
        let effort = Effort { tested: tested.collect(), ..Effort::default() };
        Self { runner, variant, moulds: Vec::new(), invariants: invariants.into(), budget, effort }
    }

    pub fn is_of_liveness(&self) -> bool {
        let all = &self.variant.model.criteria.invariants;
        self.invariants.iter().any(|&at| all[at].kind == InvariantKind::Liveness)
    }

    pub fn runs_left(&self) -> u64 {
        let goes_on = self.effort.steps < self.budget[1] && !self.runner.is_interrupted();
        if goes_on { self.budget[0].saturating_sub(self.effort.runs) } else { 0 }
    }

    fn broken(&self, outcome: &Outcome) -> Option<&'static str> {
        let at = self.invariants.iter().find(|&&at| outcome.invariants[at].violations > 0)?;
        Some(self.variant.model.criteria.invariants[*at].name)
    }

    pub fn judge(
        &mut self,
        trial: &Arc<Trial>,
        outcome: Result<Outcome, Abort>,
        faults: &[&Fault],
    ) -> Option<Catch> {
        if matches!(outcome, Err(Abort::Interrupted)) {
            return None;
        }
        let effort = &mut self.effort;
        effort.runs += 1;
        effort.steps += START + outcome.as_ref().map_or(self.variant.plan.max_steps, |it| it.steps);
        faults
            .iter()
            .for_each(|fault| *effort.firings.entry(fault.effect.kind()).or_default() += 1);
        match outcome {
            Err(Abort::OutOfSteps(_) | Abort::TooManyFaults(_)) if effort.runs > 1 => {
                effort.unjudged += 1;
                return None;
            }
            Err(_) => {}
            Ok(outcome) => {
                let all = &self.variant.model.criteria.invariants;
                let tallies =
                    self.invariants.iter().map(|&at| (all[at].name, outcome.invariants[at]));
                effort.unjudged += u64::from(tallies.clone().any(|it| it.1.is_inconclusive));
                tallies.for_each(|(name, it)| {
                    *effort.tested.entry(name).or_default() += it.tested.min(1)
                });
                self.broken(&outcome)?;
            }
        }
        // Only what a scenario file can replay counts.
        let (variant, seed) =
            (trial.written_out(self.runner, &self.variant, &self.moulds), trial.seed);
        let broken = self.runner.once(&variant, seed, false).map(|it| self.broken(&it)).transpose();
        self.effort.unjudged += u64::from(broken.is_none());
        Some(Catch { variant, seed, broken: broken.filter(|it| *it != Err(Abort::Interrupted))? })
    }
}
