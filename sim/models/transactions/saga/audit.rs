//! Compares what customers are told with what the services have committed.

use super::{Began, Ended, Name, wire::Outcome};
use crate::prelude::*;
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
        .metric("saga_time", Fold::Mean, Unit::Seconds, "From a saga's start to its first report.");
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
    /// Enters an event, and gives the saga whose effects it changed.
    fn enter(&mut self, seen: &Seen, judge: &mut Judge) -> Option<Name>;

    fn extent(&self, saga: Name) -> Extent;

    /// The saga's effects, as a clause: "it has seat 3, no room and no charge".
    fn effects(&self, saga: Name) -> String;

    /// Checks the final state. Sagas that are not `settled` are known to be incomplete.
    fn close(&self, _settled: impl Fn(Name) -> bool, _judge: &mut Judge) {}
}

struct Case {
    /// The node that last spoke for the saga.
    node: NodeId,
    began: Time,
    outcome: Option<Outcome>,
    was_misreported: bool,
}

/// Checks `true-answer`, `all-or-nothing` and `termination`.
pub(crate) struct Audit<B> {
    books: B,
    cases: BTreeMap<Name, Case>,
}

impl<B: Books> Audit<B> {
    pub fn new(books: B) -> Self {
        Self { books, cases: BTreeMap::new() }
    }
}

impl<B: Books> Checker for Audit<B> {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let (node, time, ended) = (seen.node, seen.time, seen.get::<Ended>());
        let reported = ended.map(|ended| ended.saga).or(seen.get().map(|&Began { saga }| saga));
        let Some(saga) = reported.or_else(|| self.books.enter(seen, judge)) else { return };
        let new = Case { node, began: time, outcome: None, was_misreported: false };
        let case = self.cases.entry(saga).or_insert(new);
        if let Some(&Ended { outcome, .. }) = ended {
            if case.outcome.is_none() {
                judge.tested("true-answer");
                judge.measure("saga_time", (time - case.began).as_secs());
            }
            // The manual queue excuses an open saga. It does not take back an answer.
            if outcome != Outcome::Manual || case.outcome.is_none() {
                (case.node, case.outcome) = (node, Some(outcome));
            }
        }

        let (outcome, promised) = match case.outcome {
            Some(outcome @ Outcome::Confirmed) => (outcome, Extent::All),
            Some(outcome @ Outcome::Cancelled) => (outcome, Extent::Nothing),
            Some(Outcome::Manual) | None => return,
        };
        if self.books.extent(saga) != promised
            && !std::mem::replace(&mut case.was_misreported, true)
        {
            let nodes = if case.node == node { vec![node] } else { vec![case.node, node] };
            let effects = self.books.effects(saga);
            judge.violated("true-answer", &nodes, format_args!("{saga} {outcome}, but {effects}"));
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        for (&saga, &Case { node, outcome, .. }) in &self.cases {
            judge.tested("termination");
            judge.tested("all-or-nothing");
            match outcome {
                Some(Outcome::Confirmed) => judge.measure("confirmed", 1.0),
                Some(Outcome::Cancelled) => judge.measure("cancelled", 1.0),
                Some(Outcome::Manual) => judge.measure("manual", 1.0),
                None => judge.violated("termination", &[node], format_args!("{saga} never ends")),
            }
            if self.books.extent(saga) == Extent::Part && outcome != Some(Outcome::Manual) {
                let effects = self.books.effects(saga);
                let summary = format_args!("{saga} is left neither whole nor undone: {effects}");
                judge.violated("all-or-nothing", &[node], summary);
            }
        }
        let outcome = |saga| self.cases.get(&saga).and_then(|case| case.outcome);
        self.books.close(|saga| outcome(saga).is_some_and(|end| end != Outcome::Manual), judge);
    }
}
