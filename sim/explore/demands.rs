//! What a scenario demands of a summary, and whether it gets it.

use super::{FaultResult, InvariantResult, MetricResult, Requirement, Summary, Verdict};
use crate::scenario::Expect;

/// One thing that can fail a run.
#[derive(Clone, Copy)]
pub(crate) enum Demand<'a> {
    Invariant(&'a InvariantResult),
    Bound(&'a MetricResult, &'a Requirement),
    /// With `strict`, that the fault fires.
    Firing(&'a FaultResult),
}

impl Demand<'_> {
    pub fn is_met(self) -> bool {
        match self {
            Self::Invariant(invariant) => invariant.is_met(),
            Self::Bound(_, requirement) => requirement.met,
            Self::Firing(fault) => fault.seeds > 0,
        }
    }

    /// A seed that shows why it is unmet, if one does.
    pub fn seed(self) -> Option<u64> {
        match self {
            Self::Invariant(invariant) => invariant.first_seed,
            Self::Bound(_, requirement) => requirement.first_seed,
            Self::Firing(_) => None,
        }
    }

    /// Whether it asks something of every run, so that more seeds cannot mend it.
    fn binds_each_run(self) -> bool {
        match self {
            Self::Invariant(invariant) => matches!(invariant.expected, None | Some(Expect::Held)),
            Self::Bound(_, requirement) => requirement.bound.binds_each_run(),
            Self::Firing(_) => false,
        }
    }
}

impl Summary {
    pub fn demands(&self) -> impl Iterator<Item = Demand<'_>> {
        let bounds = self.metrics.iter().flat_map(|metric| {
            metric.required.iter().map(move |requirement| Demand::Bound(metric, requirement))
        });
        let firings = self.faults.iter().filter(|_| self.strict).map(Demand::Firing);
        self.invariants.iter().map(Demand::Invariant).chain(bounds).chain(firings)
    }

    /// Whether `demand` fails the run. If seeds are missing, it does only where one seed breaks it:
    /// the rest may yet supply a violation that was expected, or move a rate or a mean.
    pub fn fails(&self, demand: Demand, is_partial: bool) -> bool {
        let is_whole = !is_partial && !self.stopped;
        !demand.is_met() && (is_whole || demand.binds_each_run() && demand.seed().is_some())
    }

    pub fn unmet(&self, is_partial: bool) -> impl Iterator<Item = Demand<'_>> {
        self.demands().filter(move |&demand| self.fails(demand, is_partial))
    }
}

impl InvariantResult {
    /// Whether it is only shown, as it is optional and the scenario does not list it.
    pub fn is_advisory(&self) -> bool {
        self.optional && self.expected.is_none()
    }

    /// Whether the verdict is what the scenario expects.
    pub(super) fn is_met(&self) -> bool {
        let [low, high] = self.interval;
        match self.expected {
            Some(Expect::Any) => true,
            Some(Expect::Violated) => self.verdict == Verdict::Violated,
            Some(Expect::Held) => self.verdict == Verdict::Held,
            Some(rate @ Expect::Below(_)) => {
                self.verdict != Verdict::Untested && Some(high) < rate.limit()
            }
            Some(rate @ Expect::Above(_)) => Some(low) > rate.limit(),
            None => self.optional || self.verdict != Verdict::Violated,
        }
    }

    /// Reads on from "expected".
    pub fn expectation(&self) -> String {
        match self.expected {
            Some(Expect::Any) => "to go either way".into(),
            Some(Expect::Violated) => "to be violated".into(),
            Some(Expect::Held) => "to hold".into(),
            Some(Expect::Below(percent)) => format!("to break in under {percent}% of runs"),
            Some(Expect::Above(percent)) => format!("to break in over {percent}% of runs"),
            None => "not to be violated".into(),
        }
    }
}
