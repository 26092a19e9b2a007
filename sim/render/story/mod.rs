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
        trace::{Record, Trace},
    },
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
