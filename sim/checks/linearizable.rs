//! The invariant `linearizable`.

use super::{History, Pending, Specification, Verdict};
use crate::{
    kernel::{Checker, Judge, NodeId, Seen, Time},
    model::About,
};
use std::{collections::BTreeMap, fmt::Display};

const NAME: &str = "linearizable";

/// What a client [witnesses](crate::kernel::Node::witness) of its one open operation.
///
/// The outcome is unknown if the client goes on to another, crashes, loses its task, or still
/// waits when the run ends.
#[non_exhaustive]
pub enum Step<S: Specification> {
    /// It is about to ask.
    Invoked(S::Operation),
    /// It has its answer.
    Returned(S::Answer),
    /// It is told that nothing was done.
    Refused,
}

struct Open<S: Specification> {
    pending: Pending<S>,
    operation: S::Operation,
    follows: Option<(NodeId, Time)>,
}

struct Told<S: Specification> {
    client: NodeId,
    time: Time,
    operation: S::Operation,
    answer: S::Answer,
    /// The last answer that anyone had before it was asked, which every order must put first.
    follows: Option<(NodeId, Time)>,
}

/// Judges `linearizable` from the clients' [`Step`]s. It reports the first answer that no order
/// explains, and past the bound on its work it is inconclusive.
pub struct Linearizable<S: Specification> {
    history: History<S, Told<S>>,
    task: &'static str,
    open: BTreeMap<NodeId, Open<S>>,
    last_answer: Option<(NodeId, Time)>,
    has_concluded: bool,
}

impl<S> Linearizable<S>
where
    S: Specification<Operation: Clone + Display, Answer: Clone + Display>,
{
    /// Declares the invariant.
    pub fn declare(about: &mut About) {
        about.safety(
            NAME,
            "operation",
            "no order of the operations, each at one moment between its request and its answer, \
             explains all answers",
        );
    }

    /// For an object that starts as `initial`, whose clients call it from the task named `task`.
    pub fn new(initial: S, task: &'static str) -> Self {
        let (open, last_answer, has_concluded) = Default::default();
        Self { history: History::new(initial), task, open, last_answer, has_concluded }
    }

    /// See [`History::with_bound`].
    pub fn with_bound(self, steps: usize) -> Self {
        Self { history: self.history.with_bound(steps), ..self }
    }

    fn take(&mut self, step: &Step<S>, seen: &Seen, judge: &mut Judge) {
        let (client, time) = (seen.node, seen.time);
        match (step, self.open.remove(&client)) {
            (Step::Invoked(operation), earlier) => {
                earlier.into_iter().for_each(|open| self.history.abandon(open.pending));
                let pending = self.history.invoke(operation.clone());
                let (operation, follows) = (operation.clone(), self.last_answer);
                self.open.insert(client, Open { pending, operation, follows });
            }
            (Step::Returned(answer), Some(Open { pending, operation, follows })) => {
                self.last_answer = Some((client, time));
                judge.tested(NAME);
                let told = Told { client, time, operation, answer: answer.clone(), follows };
                self.history.answer(pending, answer.clone(), told);
            }
            (Step::Refused, Some(open)) => self.history.refuse(open.pending),
            (_, None) => {}
        }
    }

    fn report(&mut self, judge: &mut Judge) {
        match self.history.verdict() {
            _ if self.has_concluded => {}
            Verdict::Linearizable => return,
            Verdict::Inconclusive => judge.inconclusive(NAME),
            Verdict::Violated(Told { client, time, operation, answer, follows }) => {
                for &(client, time) in follows.iter().chain([&(*client, *time)]) {
                    judge.cite_any(client, time);
                }
                let summary = format_args!(
                    "{client} asked to {operation} and is told {answer}, which no order of the \
                     operations explains"
                );
                judge.violated_since(*time, NAME, &[*client], summary);
            }
        }
        self.has_concluded = true;
    }
}

impl<S> Checker for Linearizable<S>
where
    S: Specification<Operation: Clone + Display, Answer: Clone + Display>,
{
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(step) = seen.get() {
            self.take(step, seen, judge);
        } else if seen.ends(self.task)
            && let Some(open) = self.open.remove(&seen.node)
        {
            self.history.abandon(open.pending);
        } else {
            return;
        }
        self.report(judge);
    }

    fn finish(&mut self, judge: &mut Judge) {
        while let Some((_, open)) = self.open.pop_first() {
            self.history.abandon(open.pending);
        }
        self.report(judge);
    }
}
