//! One traced run, with what it is a run of and what its violations need.

use super::tables::{distinct, unfelt};
use crate::{
    explore::{Needs, needs, unusual},
    kernel::{
        Outcome, Time,
        criteria::{Invariant, InvariantKind, Tally},
        trace::{Record, Trace, Violation},
    },
    scenario::{Scenario, Selector, Variant, View},
};
use std::collections::BTreeSet;

/// What a [`Replayed`] borrows.
#[derive(Clone)]
pub(crate) struct Take {
    pub variant: Variant,
    pub outcome: Outcome,
    needs: Vec<Needs>,
    unusual: BTreeSet<&'static str>,
    /// How many firings the run had, if `variant` has only those that matter.
    pub shrunk_from: Option<usize>,
}

impl Take {
    /// `outcome` must come from a traced run. The seed is run again without each fault.
    pub fn new(variant: &Variant, outcome: Outcome) -> Self {
        Self {
            needs: needs(variant, &outcome),
            unusual: unusual(variant, &outcome),
            variant: variant.clone(),
            outcome,
            shrunk_from: None,
        }
    }

    /// Calls nodes and faults by other `names`.
    pub fn renamed(mut self, names: &[(String, String)]) -> Self {
        let rename = |name: &mut String| {
            names
                .iter()
                .find(|(old, _)| old == name)
                .into_iter()
                .for_each(|it| name.clone_from(&it.1));
        };
        let mut of_nodes = names.to_vec();
        of_nodes.retain(|(old, _)| self.variant.model.nodes.contains(old));
        if let Some(trace) = &mut self.outcome.trace {
            trace.reword(&of_nodes);
            trace.firings.iter_mut().for_each(|firing| rename(&mut firing.fault.name));
        }
        self.needs
            .iter_mut()
            .flat_map(|it| it.needed.iter_mut().chain(&mut it.bystanders))
            .for_each(rename);
        self
    }

    pub fn of<'a>(&'a self, scenario: &'a Scenario) -> Replayed<'a> {
        let Self { variant, outcome, needs, unusual, shrunk_from } = self;
        let trace = outcome.trace.as_ref().expect("a replay is traced");
        Replayed { scenario, variant, outcome, trace, needs, unusual, shrunk_from: *shrunk_from }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Replayed<'a> {
    pub scenario: &'a Scenario,
    pub variant: &'a Variant,
    pub outcome: &'a Outcome,
    pub trace: &'a Trace,
    /// One for each of the trace's violations.
    pub needs: &'a [Needs],
    /// The names of the events that the faults bring about.
    pub unusual: &'a BTreeSet<&'static str>,
    pub shrunk_from: Option<usize>,
}

impl<'a> Replayed<'a> {
    pub fn title(&self) -> String {
        self.scenario.title_of(self.variant)
    }

    pub fn is_liveness(&self, violation: &Violation) -> bool {
        let mut invariants = self.variant.model.criteria.invariants.iter();
        invariants.any(|it| it.name == violation.invariant && it.kind == InvariantKind::Liveness)
    }

    /// When a violation is told. That something never happened is known only at the end.
    pub fn known_at(&self, violation: &Violation) -> Time {
        if self.is_liveness(violation) { violation.until } else { violation.time }
    }

    /// For each node, whether it is in view.
    pub fn chosen(&self, view: &View) -> Vec<bool> {
        view.chosen(&self.variant.model.nodes)
    }

    /// The records in view, each with its index.
    pub fn records<'v>(
        &self,
        view: &'v View,
    ) -> impl Iterator<Item = (usize, &'a Record)> + use<'a, 'v> {
        let chosen = self.chosen(view);
        self.trace.records.iter().enumerate().filter(move |(_, record)| {
            view.has_time(record.time) && record.node.is_none_or(|node| chosen[node])
        })
    }

    pub fn selected(&self, selector: &Selector) -> Vec<usize> {
        selector.records(self.trace, &self.variant.model.nodes)
    }

    /// The records that `view` hides, and neither shows nor has a note for.
    pub fn hidden(&self, view: &View) -> BTreeSet<usize> {
        let hidden: BTreeSet<_> = view.hide.iter().flat_map(|it| self.selected(it)).collect();
        let kept = view.show.iter().chain(view.notes.iter().map(|(selector, _)| selector));
        &hidden - &kept.flat_map(|it| self.selected(it)).collect()
    }

    /// "gc-pause · lease-only · seed 2"
    pub fn name(&self) -> String {
        format!("{} · {} · seed {}", self.scenario.name, self.variant.name, self.outcome.seed)
    }

    /// The invariants that were put to the test, and were shown to hold.
    pub fn held(&self) -> impl Iterator<Item = (&'a Invariant, &'a Tally)> + use<'a> {
        let all = self.variant.model.criteria.invariants.iter().zip(&self.outcome.invariants);
        all.filter(|(_, tally)| tally.tested > 0 && tally.violations == 0 && !tally.is_inconclusive)
    }

    /// What must be read beside this run's verdicts: faults that did nothing, and checks that gave
    /// up. Each is a sentence that starts in lower case.
    pub fn warnings(&self) -> Vec<String> {
        let Self { variant, outcome, .. } = self;
        let faults = variant.fault_keys.iter().zip(&variant.plan.faults).enumerate();
        let faults = faults.filter_map(|(index, (key, fault))| {
            match (outcome.fired[index], outcome.felt[index]) {
                (0, _) => Some(format!("the fault `{key}` never fired in this run.")),
                (_, true) => None,
                (_, false) => {
                    Some(format!("{} in this run.", unfelt(&fault.name, fault.effect.kind())))
                }
            }
        });
        let invariants = variant.model.criteria.invariants.iter().zip(&outcome.invariants);
        let open = invariants.filter(|(_, tally)| tally.is_inconclusive && tally.violations == 0);
        let open = open.map(|(invariant, _)| {
            format!("{} is inconclusive: its check reached the bound on its work.", invariant.name)
        });
        distinct(faults.chain(open))
    }

    /// Says which part of a long run was kept.
    pub fn excerpt(&self) -> Option<String> {
        let (from, to) = self.trace.window.excerpt(self.outcome.end)?;
        Some(format!("The run is long, so only {from:#} to {to:#} of it is covered here."))
    }
}
