//! Steered runs of one variant, within a budget of seeds.

use super::{
    rarity::{Class, Twins},
    steering::{Drawn, Policy, Push, Steering},
};
use crate::{
    explore::{Example, Runner, Stop},
    kernel::{Abort, Observer, Outcome, criteria::Tally, draws::Answer, plan::Plan},
    scenario::Variant,
};
use rayon::prelude::*;
use std::{cell::RefCell, collections::BTreeMap, ops::Range, rc::Rc, sync::Arc};

/// Runs are handed out this many at a time.
const BATCH: u64 = 512;
/// A pause of a year could cost more than all other runs together. So a run may take this many
/// times the steps of the longest plain one, or else the second number.
const STEPS_BEYOND_PLAIN: u64 = 50;
const STEPS_ALWAYS_ALLOWED: u64 = 200_000;

pub(super) struct Lab<'a> {
    pub runner: &'a Runner<'a>,
    pub variant: &'a Variant,
    pub invariant: usize,
    pub twins: Arc<Twins>,
    /// The seeds that are still to be spent.
    pub seeds: Range<u64>,
    /// The plan with a lower limit on steps, once plain runs have shown what is usual.
    capped: Option<Arc<Plan>>,
}

pub(super) struct Run<P> {
    pub seed: u64,
    /// None if it passed a limit.
    pub outcome: Option<Outcome>,
    /// One that passed a limit is inconclusive.
    pub tally: Tally,
    pub policy: P,
    pub pushes: Vec<Push>,
    pub drawn: BTreeMap<Class, Drawn>,
}

impl<P> Run<P> {
    pub fn violates(&self) -> bool {
        self.tally.violations > 0
    }
}

impl<'a> Lab<'a> {
    pub fn new(
        runner: &'a Runner,
        variant: &'a Variant,
        invariant: usize,
        seeds: Range<u64>,
    ) -> Self {
        let twins = Arc::new(Twins::new(&variant.plan.faults));
        Self { runner, variant, invariant, twins, seeds, capped: None }
    }

    pub fn left(&self) -> u64 {
        self.seeds.end - self.seeds.start
    }

    /// Spends this many seeds, or those that are left.
    pub fn take(&mut self, count: u64) -> Range<u64> {
        let start = self.seeds.start;
        self.seeds.start += count.min(self.left());
        start..self.seeds.start
    }

    pub fn cap_steps(&mut self, plain: u64) {
        let cap = (plain * STEPS_BEYOND_PLAIN).max(STEPS_ALWAYS_ALLOWED);
        let plan = &*self.variant.plan;
        self.capped = Some(Arc::new(Plan { max_steps: cap.min(plan.max_steps), ..plan.clone() }));
    }

    pub fn run<P: Policy>(&self, seed: u64, policy: P, takes_notes: bool) -> Result<Run<P>, Stop> {
        if self.runner.is_interrupted() {
            return Err(Stop::Interrupted);
        }
        let shared =
            Rc::new(RefCell::new(Steering::new(policy, seed, self.twins.clone(), takes_notes)));
        let observer = Observer { guide: Some(Box::new(shared.clone())), ..Observer::default() };
        let plan = self.capped.as_ref().unwrap_or(&self.variant.plan);
        let outcome = self.runner.observe(&self.variant.model, plan, seed, observer);
        let steering = Rc::into_inner(shared).expect("the run is over").into_inner();
        let Steering { policy, pushes, drawn, .. } = steering;
        let outcome = match outcome {
            Ok(outcome) => Some(outcome),
            Err(Abort::OutOfSteps(_) | Abort::TooManyFaults(_)) if self.capped.is_some() => None,
            Err(abort) => {
                let settings = self.example(seed, &pushes).settings();
                let point: Vec<_> = settings.iter().map(|it| (it.0.as_str(), &it.1)).collect();
                return Err(Stop::aborted(abort, self.variant, seed).at(&point));
            }
        };
        let unknown = Tally { is_inconclusive: true, ..Tally::default() };
        let tally = outcome.as_ref().map_or(unknown, |it| it.invariants[self.invariant]);
        Ok(Run { seed, outcome, tally, policy, pushes, drawn: drawn.unwrap_or_default() })
    }

    /// Does `work` for each seed on every core, and hands over the results in order.
    pub fn each<T: Send>(
        &self,
        seeds: Range<u64>,
        work: impl Fn(u64) -> Result<T, Stop> + Sync,
        mut take: impl FnMut(T),
    ) -> Result<(), Stop> {
        self.runner.expect(seeds.end - seeds.start);
        for start in seeds.clone().step_by(BATCH as usize) {
            let batch = start..seeds.end.min(start.saturating_add(BATCH));
            let all: Vec<_> = self.runner.with_jobs(|| batch.into_par_iter().map(&work).collect());
            all.into_iter().try_for_each(|result| result.map(&mut take))?;
        }
        Ok(())
    }

    /// The `[draw]` table that makes these pushes with no search.
    pub fn draws(&self, pushes: &[Push]) -> BTreeMap<String, Answer> {
        let Variant { model, plan, .. } = self.variant;
        pushes.iter().map(|push| (push.id.name(&model.nodes, plan), push.answer)).collect()
    }

    pub fn example(&self, seed: u64, pushes: &[Push]) -> Example {
        let draws = self.draws(pushes).into_iter();
        Example { seed, draws: draws.map(|(name, it)| (name, serde_json::json!(it))).collect() }
    }
}
