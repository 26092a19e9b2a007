//! Sagas: a row of local transactions, each with a compensation that undoes it.
//!
//! After Garcia-Molina and Salem, "Sagas" (1987), with backward recovery. This is the machinery;
//! `booking` and `saga_transfer` supply the business.

mod audit;
pub(super) mod choreography;
mod log;
mod orchestrator;
pub(super) mod participant;
pub(super) mod shared_log;
mod wire;

pub(super) use audit::{Audit, Books, Extent, declare_half_done};
pub(super) use orchestrator::Orchestrator;
pub(super) use wire::{Direction, Name, Order, Saga, Step, Terms};

use crate::{model::validation::require_period, prelude::*};
use participant::Barrier;
use wire::{Answer, Outcome};

events! {
    const EVENTS;
    /// A saga is about to take its first step.
    "saga.began" struct Began { saga: Name } => ("begins {saga}");
    /// The customer is told how a saga has ended.
    "saga.ended" struct Ended { saga: Name, outcome: Outcome } => ("reports that {saga} {outcome}");
    /// A compensation got an error or no answer, and will be sent again.
    "undo.retrying" struct Retrying { saga: Name, verb: &'static str, wait: Time }
        => ("has no success with `{verb}` for {saga}, and will try again in {wait:#}");
}

parameters! {
    /// Which steps are undone when a saga fails.
    pub(super) enum Compensate {
        /// Every step that may have happened, one that timed out included.
        All,
        /// Only the steps that were answered with success.
        Answered,
        /// None.
        None,
    }

    /// The order of the compensations.
    pub(super) enum UndoOrder {
        /// The last step first.
        Reverse,
        /// The first step first.
        Forward,
    }

    /// How sagas are run.
    #[derive(Copy)]
    pub(super) struct Settings {
        /// Whether the orchestrator logs each step before taking it.
        pub log: bool = true,
        /// Which steps are undone when a saga fails.
        pub compensate: Compensate = Compensate::All,
        /// The order of the compensations. Each waits for the one before it.
        pub undo_order: UndoOrder = UndoOrder::Reverse,
        /// What a service remembers of the requests that it has handled.
        pub barrier: Barrier = Barrier::Full,
        /// How long anyone waits for an answer.
        pub timeout: Time = Time::millis(200),
        /// The wait after a compensation first fails. It doubles each time.
        pub backoff: Time = Time::millis(100),
        /// How many times a compensation is tried before its saga goes to the manual queue.
        pub attempts: u32 [1..=16] = 6,
        /// The chance that a service answers a compensation with an error, and does nothing.
        pub undo_errors: f64 [0..=1],
    }
}

impl Settings {
    pub fn validate(&self) -> Result<(), Invalid> {
        require_period("timeout", self.timeout)?;
        if self.backoff > Time::secs(3600) {
            return Err(Invalid::new("backoff", "`backoff` is past the limit of \"1h\""));
        }
        Ok(())
    }

    /// Time for each of `steps` to time out, and for its compensation to use every attempt.
    pub fn settle(&self, steps: i64) -> Time {
        let tries = self.timeout * i64::from(self.attempts + 1);
        ((tries + self.backoff * (1_i64 << (self.attempts - 1))) * steps).min(Time::YEAR)
    }
}

pub(super) fn declare(about: &mut About) {
    about
        .follows("Garcia-Molina and Salem's sagas (1987), with dtm's barrier in each service.")
        .leaves_out("Forward recovery: a saga that was cut short is undone, never carried on.")
        .leaves_out("The people who work through the manual queue.")
        .task("main", "A node's own loop.")
        .task("saga", "One saga, in its orchestrator.")
        .events(EVENTS);
    wire::declare(about);
    orchestrator::declare(about);
    participant::declare(about);
    audit::declare(about);
}

/// Every attempt has failed.
struct GaveUp;

/// Sends an order that must not fail, backing off between attempts.
async fn call_with_retries<T: Terms>(
    node: Node,
    order: Order<T>,
    settings: &Settings,
) -> Result<(), GaveUp> {
    let mut wait = settings.backoff;
    for attempt in 1..=settings.attempts {
        let reply = node.call(order.service(), order, settings.timeout).await;
        if reply.is_ok_and(|reply| reply.answer == Answer::Done) {
            return Ok(());
        }
        if attempt < settings.attempts {
            node.emit(Retrying { saga: order.saga.name, verb: order.verb(), wait }).await;
            node.sleep(wait).await;
            wait = wait * 2;
        }
    }
    Err(GaveUp)
}
