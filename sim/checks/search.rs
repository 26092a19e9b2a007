//! The search for an order of operations, after the just-in-time linearization of Lowe ("Testing
//! for Linearizability", 2017).
//!
//! Answers are taken in turn. An operation takes effect as late as it can, just before its answer,
//! unless an earlier answer needs it. The choices form a graph of [`Guess`]es, and a history is
//! linearizable if a path leads through all of its answers. The `pathfinding` crate searches it.
//!
//! `porcupine-rs` cannot run here: it starts threads, and its only bound is the host's clock. The
//! tests use it as a second opinion.

use super::Specification;
use pathfinding::directed::{astar::astar, bfs::bfs_reach};
use std::{cell::OnceCell, rc::Rc};

/// How many answers are kept. When there are this many, the older half is forgotten.
const WINDOW: usize = 1024;

/// How many answers to go back, in turn, for another choice. Most wrong guesses are recent.
const RETREATS: [usize; 5] = [1, 4, 16, 64, 256];

/// One operation.
pub(super) struct Call<S: Specification> {
    pub operation: S::Operation,
    pub end: OnceCell<End<S>>,
}

pub(super) struct End<S: Specification> {
    /// The number of its answer. Calls with none have numbers that no history reaches.
    pub turn: u64,
    pub answer: Option<S::Answer>,
}

impl<S: Specification> End<S> {
    pub const WITHOUT_EFFECT: Self = Self { turn: u64::MAX, answer: None };
}

impl<S: Specification> Call<S> {
    /// None while it is in progress, and if it had no effect.
    fn placing(&self) -> Option<Placing> {
        let turn = self.end.get().map(|end| end.turn).filter(|&turn| turn != u64::MAX)?;
        Some(Placing { turn, is_read: S::is_read(&self.operation) })
    }

    /// The state that it leaves, unless its client would have been told something else.
    fn apply_to(&self, state: &S) -> Option<S> {
        let mut state = state.clone();
        let answer = state.apply(&self.operation);
        self.end.get()?.answer.as_ref().is_none_or(|told| *told == answer).then_some(state)
    }
}

/// The moment at which a call is answered, and the other calls that could have taken effect by then.
pub(super) struct Return<S: Specification> {
    pub call: Rc<Call<S>>,
    pub rivals: Vec<Rc<Call<S>>>,
}

impl<S: Specification> Return<S> {
    /// Whether it is known how each rival ends, which rules most orders out at once.
    pub fn is_settled(&self) -> bool {
        self.rivals.iter().all(|rival| rival.end.get().is_some())
    }
}

/// A call that has taken effect before its answer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Placing {
    turn: u64,
    is_read: bool,
}

/// One way to explain the answers before `turn`: all that the later ones can depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Guess<S> {
    turn: u64,
    state: S,
    /// Sorted, so that two orders with the same outcome are one guess.
    early: Vec<Placing>,
}

impl<S> Guess<S> {
    fn place(&mut self, placing: Placing) {
        self.early.insert(self.early.partition_point(|&other| other < placing), placing);
    }

    /// Lowest for the guess to follow first: one that is far on, with few changes placed early,
    /// and none of them very early.
    fn doubt(&self, goal: u64) -> u64 {
        let changes = self.early.iter().filter(|placing| !placing.is_read);
        let leads = changes.map(|placing| (placing.turn - self.turn + 1).min(WINDOW as u64));
        goal - self.turn + leads.map(|lead| u64::from(lead.ilog2()) + 1).sum::<u64>()
    }
}

pub(super) enum Failure {
    Impossible,
    OutOfSteps,
}

pub(super) struct Search<S: Specification> {
    pub bound: usize,
    /// The turn of the oldest answer that is kept.
    first: u64,
    returns: Vec<Return<S>>,
    /// A guess for each kept answer's turn, and for the next.
    trail: Vec<Guess<S>>,
    /// The guesses for the turn `first`.
    starts: Vec<Guess<S>>,
    /// Whether those are all that there are. If not, a dead end proves nothing.
    has_all_starts: bool,
}

impl<S: Specification> Search<S> {
    pub fn new(state: S, bound: usize) -> Self {
        let starts = vec![Guess { turn: 0, state, early: Vec::new() }];
        let trail = starts.clone();
        Self { bound, first: 0, returns: Vec::new(), trail, starts, has_all_starts: true }
    }

    /// Finds a path through one more answer.
    pub fn explain(&mut self, next: Return<S>) -> Result<(), Failure> {
        self.returns.push(next);
        let after_retreat = |retreat: usize| {
            let start = &self.trail[self.trail.len().checked_sub(retreat)?..][..1];
            self.find_path(start, self.bound / WINDOW * retreat).ok()
        };
        let guess =
            match self.go_straight_on().or_else(|| RETREATS.into_iter().find_map(after_retreat)) {
                Some(guess) => guess,
                None if self.has_all_starts => self.find_path(&self.starts, self.bound)?,
                None => self.find_path(&self.starts, self.bound).or(Err(Failure::OutOfSteps))?,
            };
        self.trail.push(guess);
        if self.returns.len() == WINDOW {
            self.forget(WINDOW / 2);
        }
        Ok(())
    }

    /// Spares a search for an answer that overlaps no other operation.
    fn go_straight_on(&self) -> Option<Guess<S>> {
        let (Return { call, rivals }, last) = (self.returns.last()?, self.trail.last()?);
        let is_alone = rivals.is_empty() && last.early.is_empty();
        let state = call.apply_to(&last.state).filter(|_| is_alone)?;
        Some(Guess { turn: last.turn + 1, state, early: Vec::new() })
    }

    /// The end of a path from any of `starts` through the latest answer.
    fn find_path(&self, starts: &[Guess<S>], mut steps: usize) -> Result<Guess<S>, Failure> {
        let goal = self.first + self.returns.len() as u64;
        let path = astar(
            &None,
            |guess| self.successors(guess, starts, &mut steps).map(|next| (next, 0)),
            |guess| guess.as_ref().map_or(0, |guess| guess.doubt(goal)),
            |guess| guess.as_ref().is_some_and(|guess| guess.turn == goal),
        );
        let failure = if steps == 0 { Failure::OutOfSteps } else { Failure::Impossible };
        path.and_then(|(mut path, _)| path.pop()?).ok_or(failure)
    }

    /// Drops the oldest `count` answers, and keeps every guess that explains them. If those are too
    /// many to find it keeps one, which can still show that the history is linearizable.
    fn forget(&mut self, count: usize) {
        let goal = self.first + count as u64;
        let mut steps = if self.has_all_starts { self.bound } else { 0 };
        let reached = bfs_reach(None, |guess: &Option<Guess<S>>| {
            let goes_on = guess.as_ref().is_none_or(|guess| guess.turn < goal);
            goes_on.then(|| self.successors(guess, &self.starts, &mut steps)).into_iter().flatten()
        });
        let starts = reached.flatten().filter(|guess| guess.turn == goal).collect();
        self.has_all_starts = steps > 0;
        self.starts = if self.has_all_starts { starts } else { vec![self.trail[count].clone()] };
        self.first = goal;
        self.returns.drain(..count);
        self.trail.drain(..count);
    }

    /// The edges of the graph, while `steps` last. Its root is `None`, which leads to `starts`.
    fn successors(
        &self,
        guess: &Option<Guess<S>>,
        starts: &[Guess<S>],
        steps: &mut usize,
    ) -> impl Iterator<Item = Option<Guess<S>>> + use<S> {
        let next = match guess {
            _ if *steps == 0 => Vec::new(),
            None => starts.to_vec(),
            Some(guess) => {
                let next = &self.returns[(guess.turn - self.first) as usize];
                *steps = steps.saturating_sub(1 + next.rivals.len());
                choices(guess.clone(), next)
            }
        };
        next.into_iter().map(Some)
    }
}

/// What can take effect next: the call that is being answered, or first one of its rivals.
fn choices<S: Specification>(mut guess: Guess<S>, next: &Return<S>) -> Vec<Guess<S>> {
    if guess.early.first().is_some_and(|placing| placing.turn == guess.turn) {
        guess.early.remove(0);
        return vec![Guess { turn: guess.turn + 1, ..guess }];
    }
    let mut changes = Vec::new();
    for rival in &next.rivals {
        if let Some(placing) = rival.placing()
            && guess.early.binary_search(&placing).is_err()
            && let Some(state) = rival.apply_to(&guess.state)
        {
            // A read that fits now gains nothing by waiting, so it is no choice.
            match placing.is_read {
                true => guess.place(placing),
                false => changes.push((placing, state)),
            }
        }
    }
    let answered = next.call.apply_to(&guess.state);
    if answered.is_some() && S::is_read(&next.call.operation) {
        changes.clear();
    }
    let with = |turn, state| Guess { turn, state, early: guess.early.clone() };
    let hastened = changes.into_iter().map(|(placing, state)| {
        let mut guess = with(guess.turn, state);
        guess.place(placing);
        guess
    });
    hastened.chain(answered.map(|state| with(guess.turn + 1, state))).collect()
}
