//! What a saga is, and the messages that carry its steps.

use crate::prelude::*;
use serde::{Serialize, Serializer};
use std::fmt;

/// What the customer and the checkers call a saga: "trip 3".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name {
    pub noun: &'static str,
    pub number: u32,
}

/// One business request.
#[derive(Clone, Copy)]
pub(crate) struct Saga<T> {
    pub name: Name,
    /// What the services know it by. To them, two sagas with one id are the same.
    pub id: u64,
    pub terms: T,
}

/// What a saga asks for, and of whom.
pub(crate) trait Terms: Copy + 'static {
    const STEPS: &'static [Step];
    /// How many of the steps decide the saga. The rest follow its success, and cannot undo it.
    const DECISIVE: usize = Self::STEPS.len();

    fn service(&self, step: usize) -> NodeId;
}

/// The names of a local transaction and of its compensation, if it needs one.
pub(crate) struct Step {
    pub action: &'static str,
    pub undo: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Direction {
    Do,
    Undo,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Outcome {
    Confirmed,
    Cancelled,
    /// A compensation keeps failing, and a person has to finish it.
    Manual,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Answer {
    Done,
    /// The step has not happened, and will not.
    Refused,
    /// Nothing has happened, but another attempt may succeed.
    Error,
}

messages! {
    /// Asks a service to take one step, or to undo it.
    #[derive(Copy)]
    { if *direction == Direction::Do { "step" } else { "undo" } }
    pub(crate) struct Order<T: Terms> { saga: Saga<T>, step: usize, direction: Direction } -> Reply
        => ("{} #{}", T::STEPS[*step].verb(*direction), saga.name.number);
    #[derive(Copy)]
    { if *direction == Direction::Do { "step-reply" } else { "undo-reply" } }
    pub(crate) struct Reply { answer: Answer, direction: Direction } => {
        match answer {
            Answer::Done => "ok",
            Answer::Refused => "refused",
            Answer::Error => "error",
        }
    };
}

pub(super) fn declare(about: &mut About) {
    about
        .message("step", "Asks a service to take a step of a saga.")
        .message("step-reply", "Whether the service took it.")
        .message("undo", "Asks a service to compensate a step.")
        .message("undo-reply", "Whether the service did so.");
}

impl<T: Terms> Saga<T> {
    /// A saga whose id is its number.
    pub fn numbered(noun: &'static str, number: u32, terms: T) -> Self {
        Self { name: Name { noun, number }, id: number.into(), terms }
    }

    pub(super) fn order(self, step: usize) -> Order<T> {
        Order { saga: self, step, direction: Direction::Do }
    }

    /// The compensations of the first `steps` steps, in the order of the steps.
    pub(super) fn undoings(self, steps: usize) -> impl DoubleEndedIterator<Item = Order<T>> {
        let undo = move |step| Order { saga: self, step, direction: Direction::Undo };
        (0..steps).filter(|&step| T::STEPS[step].undo.is_some()).map(undo)
    }
}

impl<T: Terms> Order<T> {
    pub(super) fn service(&self) -> NodeId {
        self.saga.terms.service(self.step)
    }

    pub(super) fn verb(&self) -> &'static str {
        T::STEPS[self.step].verb(self.direction)
    }
}

impl Step {
    fn verb(&self, direction: Direction) -> &'static str {
        self.undo.filter(|_| direction == Direction::Undo).unwrap_or(self.action)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.noun, self.number)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Confirmed => "is confirmed",
            Self::Cancelled => "is cancelled",
            Self::Manual => "is in the manual queue",
        })
    }
}
