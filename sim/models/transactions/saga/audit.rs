//! Compares what customers are told with what the services' databases hold.

use super::{Began, Ended, Name, participant::Opened, wire::Outcome};
use crate::{
    checks::activity::{Activity, Owed},
    prelude::*,
};
use std::collections::BTreeMap;

pub(super) fn declare(about: &mut About) {
    about
        .safety(
            "true-answer",
            "saga",
            "a saga reported as confirmed does not have exactly what it asked for, or one \
             reported as cancelled has anything, then or later",
        )
        .liveness(
            "all-or-nothing",
            "saga",
            "at the end a saga has taken effect in part or twice, and is not in the manual queue",
        )
        .liveness("termination", "saga", "a saga has begun, and no end of it has been reported")
        .metric("confirmed", Fold::Sum, Unit::Count, "Sagas last reported as confirmed.")
        .metric("cancelled", Fold::Sum, Unit::Count, "Sagas last reported as cancelled.")
        .metric("manual", Fold::Sum, Unit::Count, "Sagas left in the manual queue.")
        .metric(
            "saga_time",
            Fold::Mean,
            Unit::Seconds,
            "From a saga's start to its first report, or to the end of the run.",
        );
}

/// Declares the invariant that takes no excuses. A model lists it after all its others.
pub(crate) fn declare_half_done(about: &mut About) {
    about
        .liveness(
            "nothing-half-done",
            "saga",
            "at the end a saga has taken effect in part or twice, in the manual queue or not",
        )
        .optional("nothing-half-done");
}

/// How much of a saga has taken effect.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Nothing,
    /// Some of it, or some of it twice.
    Part,
    All,
}

/// A checker's own copy of the business state, kept from the services' commits.
pub(crate) trait Books: 'static {
    /// A change that a service has committed.
    type Entry;

    /// The change that an event tells of, if any.
    fn entry(seen: &Seen) -> Option<Self::Entry>;

    /// The nodes whose changes these books follow.
    fn services(&self) -> Vec<NodeId>;

    /// The changes that a service's disk holds, oldest first.
    fn read(&self, service: NodeId, disks: &Disks) -> Vec<Self::Entry>;

    /// Enters a change, and gives the saga that it belongs to.
    fn enter(&mut self, service: NodeId, entry: Self::Entry, judge: &mut Judge) -> Option<Name>;

    /// Takes out all that a service had committed: its database is gone.
    fn erase(&mut self, service: NodeId, judge: &mut Judge);

    /// Sees every event.
    fn observe(&mut self, _seen: &Seen, _judge: &mut Judge) {}

    /// Notes that a customer has been told to expect nothing.
    fn cancel(&mut self, _saga: Name) {}

    fn extent(&self, saga: Name) -> Extent;

    /// The saga's effects, as a clause: "it has seat 3, no room and no charge".
    fn effects(&self, saga: Name) -> String;

    /// Checks the final state. Sagas that are not `settled` are known to be incomplete. Unless the
    /// run `earns_a_pass`, finding nothing wrong is no test.
    fn close(&self, _settled: impl Fn(Name) -> bool, _earns_a_pass: bool, _judge: &mut Judge) {}
}

struct Case {
    /// The node that last spoke for the saga.
    node: NodeId,
    began: Time,
    outcome: Option<Outcome>,
    was_misreported: bool,
    owed: Owed,
}

impl Case {
    /// To hand a saga to a person is to give up, not to settle it.
    fn is_settled(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Confirmed | Outcome::Cancelled))
    }
}

/// Checks `true-answer`, `all-or-nothing`, `termination` and `nothing-half-done`.
pub(crate) struct Audit<B: Books> {
    books: B,
    activity: Activity,
    cases: BTreeMap<Name, Case>,
    last_begun: Option<Name>,
    /// How many of each service's changes are in the books.
    entered: BTreeMap<NodeId, usize>,
    /// What the services' disks hold at the end.
    final_databases: Vec<(NodeId, Vec<B::Entry>)>,
}

impl<B: Books> Audit<B> {
    pub fn new(books: B) -> Self {
        let activity = Activity::new(books.services());
        let (cases, last_begun, entered, final_databases) = Default::default();
        Self { books, activity, cases, last_begun, entered, final_databases }
    }

    fn case(&mut self, saga: Name, node: NodeId, now: Time) -> &mut Case {
        let (outcome, was_misreported, owed) = Default::default();
        let new = Case { node, began: now, outcome, was_misreported, owed };
        self.cases.entry(saga).or_insert(new)
    }

    fn report(&mut self, node: NodeId, &Ended { saga, outcome }: &Ended, judge: &mut Judge) {
        let case = self.case(saga, node, judge.now());
        if case.outcome.is_none() {
            judge.measure("saga_time", (judge.now() - case.began).as_secs());
        }
        // The manual queue promises nothing, and does not take back an answer.
        if outcome != Outcome::Manual && !case.is_settled() {
            judge.tested("true-answer");
        }
        if outcome != Outcome::Manual || case.outcome.is_none() {
            (case.node, case.outcome) = (node, Some(outcome));
        }
        if outcome == Outcome::Cancelled {
            self.books.cancel(saga);
        }
        self.review(saga, node, judge);
    }

    fn enter(&mut self, service: NodeId, entry: B::Entry, judge: &mut Judge) {
        *self.entered.entry(service).or_default() += 1;
        if let Some(saga) = self.books.enter(service, entry, judge) {
            self.review(saga, service, judge);
        }
    }

    /// Squares the books with a database that holds this many `changes`, and gives how many of
    /// them are entered. A change is entered once it is synced, so a disk loses all or none.
    fn recount(&mut self, service: NodeId, changes: usize, judge: &mut Judge) -> usize {
        let entered = self.entered.get(&service).copied().unwrap_or(0);
        if changes >= entered {
            return entered;
        }
        self.entered.remove(&service);
        self.books.erase(service, judge);
        for saga in Vec::from_iter(self.cases.keys().copied()) {
            self.review(saga, service, judge);
        }
        0
    }

    /// Looks at a saga again, after something that `node` has done.
    fn review(&mut self, saga: Name, node: NodeId, judge: &mut Judge) {
        let extent = self.books.extent(saga);
        let case = self.case(saga, node, judge.now());
        case.owed.set(case.outcome.is_none() || extent == Extent::Part, judge);

        let (outcome, promised) = match case.outcome {
            Some(outcome @ Outcome::Confirmed) => (outcome, Extent::All),
            Some(outcome @ Outcome::Cancelled) => (outcome, Extent::Nothing),
            Some(Outcome::Manual) | None => return,
        };
        if extent != promised && !std::mem::replace(&mut case.was_misreported, true) {
            let nodes = if case.node == node { vec![node] } else { vec![case.node, node] };
            let effects = self.books.effects(saga);
            judge.about("saga", saga).violated(
                "true-answer",
                &nodes,
                format_args!("{saga} {outcome}, but {effects}"),
            );
        }
    }

    /// Judges how one saga was left, and gives the invariants that it breaks.
    fn close(&self, saga: Name, case: &Case, judge: &mut Judge) -> Vec<&'static str> {
        let mut broken = Vec::new();
        let mut violated = |invariant, summary: String, judge: &mut Judge| {
            judge.about("saga", saga).violated(invariant, &[case.node], summary);
            broken.push(invariant);
        };
        match case.outcome {
            Some(Outcome::Confirmed) => judge.measure("confirmed", 1.0),
            Some(Outcome::Cancelled) => judge.measure("cancelled", 1.0),
            Some(Outcome::Manual) => judge.measure("manual", 1.0),
            None => {
                judge.measure("saga_time", (judge.end_of_wait() - case.began).as_secs());
                violated("termination", format!("{saga} never ends"), judge);
            }
        }
        if self.books.extent(saga) == Extent::Part {
            let effects = self.books.effects(saga);
            if case.outcome != Some(Outcome::Manual) {
                let summary = format!("{saga} is left neither whole nor undone: {effects}");
                violated("all-or-nothing", summary, judge);
            }
            violated("nothing-half-done", format!("{saga} stays half done: {effects}"), judge);
        }
        broken
    }
}

impl<B: Books> Checker for Audit<B> {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.activity.observe(seen);
        self.books.observe(seen, judge);
        if let Some(&Began { saga }) = seen.get() {
            self.last_begun = Some(saga);
            self.review(saga, seen.node, judge);
        } else if let Some(ended) = seen.get() {
            self.report(seen.node, ended, judge);
        } else if let Some(entry) = B::entry(seen) {
            self.enter(seen.node, entry, judge);
        } else if let Some(&Opened { changes }) = seen.get() {
            self.recount(seen.node, changes, judge);
        }
    }

    fn inspect(&mut self, disks: &Disks) {
        let read = |service| (service, self.books.read(service, disks));
        self.final_databases = self.books.services().into_iter().map(read).collect();
    }

    fn finish(&mut self, judge: &mut Judge) {
        // A service that never came back may have lost its disk, or hold a change that nobody saw.
        for (service, entries) in std::mem::take(&mut self.final_databases) {
            let entered = self.recount(service, entries.len(), judge);
            entries.into_iter().skip(entered).for_each(|entry| self.enter(service, entry, judge));
        }
        let broken: Vec<_> =
            self.cases.iter().flat_map(|(&saga, case)| self.close(saga, case, judge)).collect();

        let is_settled = |saga| self.cases.get(&saga).is_some_and(Case::is_settled);
        let is_done = self.cases.values().all(Case::is_settled);
        let earns_a_pass =
            self.last_begun.is_some_and(is_settled) && self.activity.earns_a_pass(is_done, judge);
        for invariant in ["all-or-nothing", "termination", "nothing-half-done"] {
            if earns_a_pass || broken.contains(&invariant) {
                judge.tested_times(invariant, self.cases.len());
            }
        }
        self.books.close(is_settled, earns_a_pass, judge);
    }
}
