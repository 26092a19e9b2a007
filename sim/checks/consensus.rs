//! What every consensus protocol is judged on. Servers emit these events, and a leader
//! witnesses whom it has [`Reached`].

use crate::{checks::vacancy::Vacancy, prelude::*};
use std::collections::BTreeMap;

events! {
    const EVENTS;
    /// A server asks the others to make it leader.
    "election.started" pub struct Campaigning { term: u64 }
        => ("stands for election in term {term}");
    /// A server has the support of a majority, and leads. ZAB's epochs count as terms.
    "leader.elected" pub struct Elected { term: u64 } => ("is elected leader of term {term}");
    /// A leader has learnt that it no longer leads.
    "leader.stepped-down" pub struct SteppedDown { term: u64 }
        => ("steps down as leader of term {term}");
    /// A server takes an entry of its log to be committed, and applies it.
    "entry.committed" routine pub struct Committed {
        index: u64,
        /// The term in which the entry was made.
        term: u64,
        /// A hash of what the entry says.
        fingerprint: u32,
    } => ("commits entry {index}, of term {term}");
}

/// A fact: a leader has an answer from one of its followers, so messages pass both ways and both
/// servers run. At each heartbeat it also names itself, since one server is its own majority.
pub struct Reached {
    /// Who has answered.
    pub follower: NodeId,
    /// The servers of which the leader needs a majority.
    pub voters: Group,
}

/// A fact: a new leader starts to serve clients, from a log of this many entries.
pub(crate) struct Serving {
    pub applied: u64,
}

/// Declares the roles, events, invariants and metrics.
pub fn declare(about: &mut About) {
    about
        .role("leader", "A server that has won an election, until it steps down or crashes.")
        .role("follower", "A server that votes, and takes another for its leader.")
        .events(EVENTS)
        .safety("one-leader-per-term", "election", "two servers are elected in the same term")
        .safety(
            "committed-stays",
            "commit",
            "two different entries are committed at one index, or a leader serves without one",
        );
    Vacancy::declare(about);
    about
        .metric("commits", Fold::Sum, Unit::Count, "Entries committed, each counted once.")
        .metric("campaigns", Fold::Sum, Unit::Count, "Times that a server stood for election.");
}

/// Adds the checkers of `one-leader-per-term`, `leader-eventually` and `committed-stays`.
pub fn add_checkers(cluster: &mut Cluster) {
    cluster.check(Leaders::default());
    cluster.check(Commits::default());
}

#[derive(Default)]
struct Leaders {
    winners: BTreeMap<u64, NodeId>,
    vacancy: Vacancy,
}

impl Leaders {
    fn elect(&mut self, node: NodeId, term: u64, judge: &mut Judge) {
        judge.measure("elections", 1.0);
        judge.tested("one-leader-per-term");
        if let Some(rival) = self.winners.insert(term, node).filter(|&rival| rival != node) {
            let now = judge.now();
            judge.about("term", term).cite::<Elected>(rival, now).cite::<Elected>(node, now);
            judge.violated(
                "one-leader-per-term",
                &[rival, node],
                format_args!("{rival} and {node} were both elected leader of term {term}"),
            );
        }
        self.vacancy.begin_reign(node, judge);
    }
}

impl Checker for Leaders {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(&Reached { follower, voters }) = seen.get() {
            self.vacancy.reach(seen.node, follower, voters.majority(), judge);
        } else if let Some(&Elected { term }) = seen.get() {
            self.elect(seen.node, term, judge);
        } else if seen.is::<Committed>() {
            self.vacancy.commit(seen.node, judge);
        } else if seen.is::<Campaigning>() {
            judge.measure("campaigns", 1.0);
        } else if seen.is::<SteppedDown>() {
            self.vacancy.end_reign(seen.node, judge);
        } else {
            self.vacancy.observe(seen, judge);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.vacancy.finish(judge);
    }
}

#[derive(Default)]
struct Commits {
    /// The first commit at each index, with who made it and when.
    entries: BTreeMap<u64, (NodeId, Time, Committed)>,
    /// How many entries had been committed when each server was last elected.
    inherited: BTreeMap<NodeId, u64>,
    /// The first leader to serve without them all. It is reported only if nothing is overwritten,
    /// which shows the same loss more plainly.
    shortfall: Option<Shortfall>,
    is_overwritten: bool,
}

struct Shortfall {
    leader: NodeId,
    since: Time,
    applied: u64,
    inherited: u64,
}

impl Commits {
    fn commit(&mut self, seen: &Seen, entry: &Committed, judge: &mut Judge) {
        let Committed { index, term, fingerprint } = *entry;
        judge.tested("committed-stays");
        let (node, time, first) = self.entries.entry(index).or_insert_with(|| {
            judge.measure("commits", 1.0);
            (seen.node, seen.time, entry.clone())
        });
        if (first.term, first.fingerprint) != (term, fingerprint) {
            let culprits = if *node == seen.node { &[*node][..] } else { &[*node, seen.node] };
            judge.about("index", index).cite::<Committed>(*node, *time);
            judge.cite::<Committed>(seen.node, seen.time).violated(
                "committed-stays",
                culprits,
                format_args!(
                    "{} commits an entry of term {term} at index {index}, where {node} had \
                     committed another, of term {}",
                    seen.node, first.term
                ),
            );
            // One loss is one violation, however many servers follow suit.
            (*node, *time, *first) = (seen.node, seen.time, entry.clone());
            self.is_overwritten = true;
        }
    }
}

impl Checker for Commits {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(entry) = seen.get() {
            self.commit(seen, entry, judge);
        } else if seen.is::<Elected>() {
            self.inherited.insert(seen.node, self.entries.len() as u64);
        } else if let Some(&Serving { applied }) = seen.get()
            && let Some(&inherited) = self.inherited.get(&seen.node)
            && applied < inherited
        {
            let (leader, since) = (seen.node, seen.time);
            self.shortfall.get_or_insert(Shortfall { leader, since, applied, inherited });
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        if let Some(Shortfall { leader, since, applied, inherited }) = self.shortfall
            && !self.is_overwritten
        {
            let summary = format_args!(
                "{leader} serves with {applied} of the {inherited} entries that had been committed"
            );
            judge.violated_since(since, "committed-stays", &[leader], summary);
        }
    }
}
