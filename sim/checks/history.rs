//! Operations as clients saw them, judged as they end.

use super::search::{Call, End, Failure, Return, Search};
use std::{cell::OnceCell, collections::VecDeque, hash::Hash, rc::Rc};

const DEFAULT_BOUND: usize = 200_000;

/// The most references to calls that may wait for an operation that does not end.
const MOST_WAITING: usize = 1_000_000;

/// An object that takes one operation at a time. A value of this type is one of its states.
pub trait Specification: Clone + Eq + Hash + 'static {
    /// What a client asks for.
    type Operation;
    /// What it is told.
    type Answer: PartialEq;

    /// Carries out `operation`. The result must depend on the state and the operation alone.
    fn apply(&mut self, operation: &Self::Operation) -> Self::Answer;

    /// Whether `operation` leaves every state as it is. Saying so makes the search much shorter.
    fn is_read(_operation: &Self::Operation) -> bool {
        false
    }
}

/// What is known of a [`History`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict<L> {
    /// Some order of the operations explains every answer judged so far.
    Linearizable,
    /// No order explains the answer with this label together with those before it.
    Violated(L),
    /// The search reached the bound on its work.
    Inconclusive,
}

/// An operation that has been invoked. Give it back to its [`History`] when it ends.
#[must_use = "answers that overlap an operation are not judged until it ends"]
pub struct Pending<S: Specification>(Rc<Call<S>>);

/// Decides whether operations are linearizable. Tell it of them in the order of true time.
///
/// An answer is judged once every operation that overlaps it has ended, and is forgotten about a
/// thousand answers later. Each carries a label `L`, by which a violation is named.
pub struct History<S: Specification, L> {
    /// The calls that may yet take effect: those in progress, and changes that ended unknown.
    open: Vec<Rc<Call<S>>>,
    waiting: VecDeque<(Return<S>, L)>,
    waiting_size: usize,
    answered: u64,
    abandoned: u64,
    search: Search<S>,
    verdict: Verdict<L>,
}

impl<S: Specification, L> History<S, L> {
    /// An empty history of an object that starts as `initial`.
    pub fn new(initial: S) -> Self {
        Self {
            open: Vec::new(),
            waiting: VecDeque::new(),
            waiting_size: 0,
            answered: 0,
            abandoned: 0,
            search: Search::new(initial, DEFAULT_BOUND),
            verdict: Verdict::Linearizable,
        }
    }

    /// Sets how many operations one search may try, which bounds its time and its memory alike.
    /// The default is 200,000.
    pub fn with_bound(mut self, steps: usize) -> Self {
        self.search.bound = steps;
        self
    }

    /// A client asks for `operation`.
    pub fn invoke(&mut self, operation: S::Operation) -> Pending<S> {
        let call = Rc::new(Call { operation, end: OnceCell::new() });
        if self.is_judging() {
            self.open.push(call.clone());
        }
        Pending(call)
    }

    /// The client is told `answer`.
    pub fn answer(&mut self, Pending(call): Pending<S>, answer: S::Answer, label: L) {
        self.close(&call, End { turn: self.answered, answer: Some(answer) });
        self.answered += 1;
        if self.is_judging() {
            self.waiting_size += 1 + self.open.len();
            self.waiting.push_back((Return { call, rivals: self.open.clone() }, label));
        }
        self.judge_waiting();
    }

    /// The client is told that nothing was done.
    pub fn refuse(&mut self, Pending(call): Pending<S>) {
        self.close(&call, End::WITHOUT_EFFECT);
        self.judge_waiting();
    }

    /// The client will never know. The operation may take effect at any later time, or never.
    pub fn abandon(&mut self, Pending(call): Pending<S>) {
        if S::is_read(&call.operation) {
            return self.refuse(Pending(call));
        }
        self.abandoned += 1;
        call.end.get_or_init(|| End { turn: u64::MAX - self.abandoned, answer: None });
        self.judge_waiting();
    }

    /// The verdict so far. It covers every answer once no operation is [`Pending`].
    pub fn verdict(&self) -> &Verdict<L> {
        &self.verdict
    }

    fn is_judging(&self) -> bool {
        matches!(self.verdict, Verdict::Linearizable)
    }

    fn close(&mut self, call: &Rc<Call<S>>, end: End<S>) {
        call.end.get_or_init(|| end);
        self.open.retain(|open| !Rc::ptr_eq(open, call));
    }

    fn judge_waiting(&mut self) {
        while let Some((next, label)) = self.waiting.pop_front_if(|(next, _)| next.is_settled()) {
            self.waiting_size -= 1 + next.rivals.len();
            match self.search.explain(next) {
                Ok(()) => {}
                Err(Failure::Impossible) => return self.conclude(Verdict::Violated(label)),
                Err(Failure::OutOfSteps) => return self.conclude(Verdict::Inconclusive),
            }
        }
        if self.waiting_size > MOST_WAITING {
            self.conclude(Verdict::Inconclusive);
        }
    }

    fn conclude(&mut self, verdict: Verdict<L>) {
        (self.verdict, self.waiting, self.waiting_size) = (verdict, VecDeque::new(), 0);
        self.open.clear();
    }
}
