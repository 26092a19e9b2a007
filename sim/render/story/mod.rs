//! One run, told as the few events that matter.

pub(super) mod faults;
pub(crate) mod focus;
mod lines;
mod text;

pub(super) use lines::{folded_sentence, sentence};
pub(crate) use text::{Detail, tell};

use crate::{
    kernel::{
        Outcome, Time,
        criteria::{Invariant, Tally},
        trace::{Record, Trace},
    },
    render::tables::{distinct, unfelt},
    scenario::{Scenario, Variant, quoted},
};

/// One traced run, and what it is a run of.
#[derive(Clone, Copy)]
pub(crate) struct Replayed<'a> {
    pub scenario: &'a Scenario,
    pub variant: &'a Variant,
    pub outcome: &'a Outcome,
    pub trace: &'a Trace,
}

impl<'a> Replayed<'a> {
    /// `outcome` must come from a traced run.
    pub fn new(scenario: &'a Scenario, variant: &'a Variant, outcome: &'a Outcome) -> Self {
        let trace = outcome.trace.as_ref().expect("a replay is traced");
        Self { scenario, variant, outcome, trace }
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

    /// The command that tells this run.
    pub fn command(&self) -> String {
        let (command, variant) = (self.scenario.command("replay"), quoted(&self.variant.name));
        format!("{command} --variant {variant} --seed {}", self.outcome.seed)
    }
}

/// The part of a run that the user asked for. The default leaves the choice to the renderer.
#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    pub from: Option<Time>,
    pub to: Option<Time>,
    /// Names and globs. None means every node.
    pub nodes: Vec<String>,
}

impl View {
    pub fn has_window(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    pub fn has_time(&self, time: Time) -> bool {
        self.from.is_none_or(|from| from <= time) && self.to.is_none_or(|to| time <= to)
    }

    /// The records in view, each with its index.
    pub fn records<'a>(&self, trace: &'a Trace) -> impl Iterator<Item = (usize, &'a Record)> {
        let chosen = self.chosen(trace);
        trace.records.iter().enumerate().filter(move |(_, record)| {
            self.has_time(record.time) && record.node.is_none_or(|node| chosen[node])
        })
    }

    /// For each of the run's nodes, whether it was asked for.
    pub fn chosen(&self, trace: &Trace) -> Vec<bool> {
        let patterns: Vec<_> = self.nodes.iter().map(|it| wildmatch::WildMatch::new(it)).collect();
        let is_chosen =
            |node: &String| patterns.is_empty() || patterns.iter().any(|it| it.matches(node));
        trace.nodes.iter().map(is_chosen).collect()
    }
}

/// "a", "a and b", "a, b and c", "a, b, c and 4 more"
pub(super) fn listed(trace: &Trace, nodes: &[usize]) -> String {
    let names: Vec<_> = nodes.iter().map(|&node| trace.nodes[node].as_str()).collect();
    match names.as_slice() {
        [] => "no node".into(),
        [only] => (*only).into(),
        [most @ .., last] if most.len() < 4 => format!("{} and {last}", most.join(", ")),
        _ => format!("{} and {} more", names[..3].join(", "), names.len() - 3),
    }
}
