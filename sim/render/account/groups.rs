//! Folds repeats: a node that says the same again, and other nodes that say it too.

use super::brief::{is_routine, name_of};
use crate::kernel::trace::{Record, Trace, What};
use std::collections::BTreeMap;

/// How many groups back an event may find another node's that says the same.
const ECHO_REACH: usize = 5;
/// Routine events that differ are a run when a node has more than this many of one name.
const FEW: usize = 3;

/// Records told as one.
pub(super) type Group = Vec<usize>;

/// An event's name and words.
type Saying<'a> = (&'static str, &'a str);

pub(super) fn words(record: &Record) -> Option<&str> {
    match &record.what {
        What::Event { text, .. } => Some(text),
        _ => None,
    }
}

/// Groups `candidates`, which are in order. One that `leads` is always the first of its group.
pub(super) fn fold(
    trace: &Trace,
    candidates: &[usize],
    leads: impl Fn(usize) -> bool,
) -> Vec<Group> {
    let mut folder = Folder::new(trace);
    for &index in candidates {
        folder.add(index, leads(index));
    }
    (0..trace.nodes.len()).for_each(|node| folder.end_runs(node));
    let mut groups = folder.groups;
    groups.retain(|group| !group.is_empty());
    groups
}

struct Folder<'a> {
    trace: &'a Trace,
    groups: Vec<Group>,
    /// The groups of notable events since the last fault, and each node's latest.
    notable: Vec<usize>,
    latest: Vec<Option<usize>>,
    /// Each node's groups of routine events since then, by name and words, and whether each leads.
    routine: Vec<BTreeMap<Saying<'a>, (usize, bool)>>,
    losses: BTreeMap<(usize, &'static str), usize>,
}

impl<'a> Folder<'a> {
    fn new(trace: &'a Trace) -> Self {
        let (groups, notable, losses) = Default::default();
        let nodes = trace.nodes.len();
        Self {
            trace,
            groups,
            notable,
            latest: vec![None; nodes],
            routine: vec![BTreeMap::new(); nodes],
            losses,
        }
    }

    fn add(&mut self, index: usize, leads: bool) {
        let (trace, new) = (self.trace, self.groups.len());
        let record = &trace.records[index];
        if leads {
            self.notable.clear();
        }
        let group = match (&record.what, record.node) {
            (What::Event { name, text, .. }, Some(node)) if is_routine(record) => {
                let known = self.routine[node].entry((name, text)).or_insert((new, leads));
                if leads {
                    *known = (new, true);
                }
                known.0
            }
            (What::Event { .. }, Some(node)) => {
                self.end_runs(node);
                let group = self.same_words(record, node).filter(|_| !leads).unwrap_or(new);
                self.notable.extend((group == new).then_some(new));
                self.latest[node] = Some(group);
                group
            }
            (What::Lost(message), Some(node)) if !leads => {
                let reason = trace.messages[*message].lost.unwrap_or_default();
                *self.losses.entry((node, reason)).or_insert(new)
            }
            (What::FaultBegan(_) | What::FaultEnded(_), _) => {
                // What happens on the two sides of a fault is no repeat.
                (0..trace.nodes.len()).for_each(|node| self.end_runs(node));
                self.latest.fill(None);
                self.notable.clear();
                self.losses.clear();
                new
            }
            _ => new,
        };
        self.groups.resize(self.groups.len().max(group + 1), Vec::new());
        self.groups[group].push(index);
    }

    /// The group in which `node` has just said this, or in which only others have.
    fn same_words(&self, record: &Record, node: usize) -> Option<usize> {
        let records = |group: usize| self.groups[group].iter().map(|&it| &self.trace.records[it]);
        let is_same = |group: &usize| {
            let first = &self.trace.records[self.groups[*group][0]];
            (name_of(first), words(first)) == (name_of(record), words(record))
        };
        let is_own = |group: &usize| records(*group).all(|it| it.node == Some(node));
        let is_others = |group: &usize| {
            // Once the first has gone on to something else, the two are not doing it together.
            records(*group).all(|it| it.node != Some(node))
                && records(*group)
                    .take(1)
                    .filter_map(|it| it.node)
                    .all(|it| self.latest[it] == Some(*group))
                && records(*group).nth(1).map(|it| it.node)
                    != records(*group).next().map(|it| it.node)
        };
        let mut recent = self.notable.iter().copied().rev().take(ECHO_REACH);
        let repeated = self.latest[node].filter(is_same).filter(is_own);
        repeated.or_else(|| {
            // A step is told where its first record is, and must not jump over this node's last.
            recent.find(|&group| {
                self.latest[node] < Some(group) && is_same(&group) && is_others(&group)
            })
        })
    }

    /// Joins the node's routine events of each name, if they have many different words.
    fn end_runs(&mut self, node: usize) {
        let open = std::mem::take(&mut self.routine[node]).into_iter().filter(|it| !it.1.1);
        let open: Vec<_> = open.map(|((name, _), (group, _))| (name, group)).collect();
        for run in open.chunk_by(|one, other| one.0 == other.0).filter(|run| run.len() > FEW) {
            let mut all: Group = run
                .iter()
                .flat_map(|&(_, group)| std::mem::take(&mut self.groups[group]))
                .collect();
            all.sort_unstable();
            self.groups[run.iter().map(|it| it.1).min().unwrap_or_default()] = all;
        }
    }
}
