//! What every consensus protocol is judged on.

use crate::{models::elections::vacancy::Vacancy, prelude::*};
use std::collections::BTreeMap;

events! {
    /// A server asks the others to make it leader.
    "election.started" pub(crate) struct Campaigning { term: u64 }
        => ("stands for election in term {term}");
    /// A server has the support of a majority, and leads. ZAB's epochs count as terms.
    "leader.elected" pub(crate) struct Elected { term: u64 } => ("is elected leader of term {term}");
    /// A leader has learnt that it no longer leads.
    "leader.stepped-down" pub(crate) struct SteppedDown { term: u64 }
        => ("steps down as leader of term {term}");
    /// A server takes an entry of its log to be committed, and applies it.
    "entry.committed" routine pub(crate) struct Committed {
        index: u64,
        /// The term in which the entry was made.
        term: u64,
        /// A hash of what the entry says.
        fingerprint: u32,
    } => ("commits entry {index}, of term {term}");
}

pub(super) fn declare(about: &mut About) {
    about
        .event::<Campaigning>()
        .event::<Elected>()
        .event::<SteppedDown>()
        .event::<Committed>()
        .safety("one-leader-per-term", "election", "two servers are elected in the same term")
        .safety("committed-stays", "commit", "two different entries are committed at one index");
    Vacancy::declare(about);
    about
        .metric("commits", Fold::Sum, Unit::Count, "Entries committed, each counted once.")
        .metric("campaigns", Fold::Sum, Unit::Count, "Times that a server stood for election.");
}

/// Adds the checkers of `one-leader-per-term`, `leader-eventually` and `committed-stays`.
pub(crate) fn add_checkers(cluster: &mut Cluster) {
    cluster.check(Leaders::default());
    cluster.check(Commits::default());
}

#[derive(Default)]
struct Leaders {
    winners: BTreeMap<u64, NodeId>,
    /// The winner of the highest term, until it crashes or steps down.
    latest: Option<NodeId>,
    vacancy: Vacancy,
}

impl Leaders {
    fn elect(&mut self, node: NodeId, term: u64, judge: &mut Judge) {
        judge.measure("elections", 1.0);
        judge.tested("one-leader-per-term");
        if let Some(rival) = self.winners.insert(term, node).filter(|&rival| rival != node) {
            judge.violated(
                "one-leader-per-term",
                &[rival, node],
                format_args!("{rival} and {node} were both elected leader of term {term}"),
            );
        }
        if self.winners.last_key_value().is_some_and(|(&highest, _)| highest == term) {
            self.latest = Some(node);
        }
    }
}

impl Checker for Leaders {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(&Elected { term }) = seen.get() {
            self.elect(seen.node, term, judge);
        } else if seen.is::<Campaigning>() {
            judge.measure("campaigns", 1.0);
        } else if seen.is::<SteppedDown>() || seen.is::<Crashed>() {
            self.latest.take_if(|leader| *leader == seen.node);
        }
        self.vacancy.update(self.latest.is_some_and(|leader| judge.is_running(leader)), judge);
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.vacancy.finish(judge);
    }
}

/// The first commit at each index, and who made it.
#[derive(Default)]
struct Commits(BTreeMap<u64, (NodeId, Committed)>);

impl Checker for Commits {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let Some(entry @ &Committed { index, term, fingerprint }) = seen.get() else { return };
        judge.tested("committed-stays");
        let (node, first) = self.0.entry(index).or_insert_with(|| {
            judge.measure("commits", 1.0);
            (seen.node, entry.clone())
        });
        if (first.term, first.fingerprint) != (term, fingerprint) {
            let culprits = if *node == seen.node { &[*node][..] } else { &[*node, seen.node] };
            judge.violated(
                "committed-stays",
                culprits,
                format_args!(
                    "{} commits an entry of term {term} at index {index}, where {node} had \
                     committed another, of term {}",
                    seen.node, first.term
                ),
            );
            // One loss is one violation, however many servers follow suit.
            (*node, *first) = (seen.node, entry.clone());
        }
    }
}
