//! One process drives each saga: log a step, take it, and on failure undo what may have happened.

use super::{
    Began, Compensate, Ended, Name, Saga, Settings, Terms, UndoOrder, call_with_retries,
    log::{Deposed, Entry, Index, Log, Progress},
    wire::{Answer, Outcome},
};
use crate::prelude::*;

events! {
    const EVENTS;
    /// The orchestrator hears that a step has succeeded.
    "step.done" routine struct StepDone { saga: Name, verb: &'static str }
        => ("hears that `{verb}` is done for {saga}");
    /// A step got no answer in time. It may have happened, and it still may.
    "step.timed-out" struct TimedOut { saga: Name, verb: &'static str }
        => ("gets no answer to `{verb}` for {saga}");
    /// An orchestrator finds an unfinished saga in the log.
    "saga.resumed" struct Found { saga: Name } => ("finds {saga} unfinished in the log");
}

pub(super) fn declare(about: &mut About) {
    about.events(EVENTS);
}

#[derive(Clone, Copy)]
pub(crate) struct Orchestrator {
    node: Node,
    settings: Settings,
    log: Log,
}

impl Orchestrator {
    /// Starts an orchestrator that logs to its own disk, and sets about what it finds there.
    pub(in crate::models::transactions) async fn start<T: Terms>(
        node: Node,
        settings: Settings,
    ) -> Self {
        let log = if settings.log { Log::Local } else { Log::None };
        Self::take_over(node, settings, log, Index::<T>::read(node).await.unfinished())
    }

    pub(super) fn take_over<T: Terms>(
        node: Node,
        settings: Settings,
        log: Log,
        unfinished: Vec<Entry<T>>,
    ) -> Self {
        let orchestrator = Self { node, settings, log };
        for entry in unfinished {
            node.spawn("saga", async move {
                // If it is deposed, its successor finds the saga in the log.
                orchestrator.resume(entry).await.ok();
                node.end(entry.saga.name);
            });
        }
        orchestrator
    }

    /// Runs a saga in a task of its own.
    pub fn spawn<T: Terms>(self, saga: Saga<T>) {
        self.node.spawn("saga", self.run(saga));
    }

    /// Runs a saga until it ends, or has passed to another orchestrator.
    pub async fn run<T: Terms>(self, saga: Saga<T>) {
        self.advance(saga).await.ok();
        self.node.end(saga.name);
    }

    async fn advance<T: Terms>(self, saga: Saga<T>) -> Result<(), Deposed> {
        let node = self.node;
        for step in 0..T::DECISIVE {
            self.record(saga, Progress::Taking(step)).await?;
            if step == 0 {
                node.begin(saga.name, Bar::Phase, saga.name);
                node.emit(Began { saga: saga.name }).await;
            }
            let (order, verb) = (saga.order(step), T::STEPS[step].action);
            match node.call(order.service(), order, self.settings.timeout).await {
                Ok(reply) if reply.answer == Answer::Done => {
                    node.emit(StepDone { saga: saga.name, verb }).await;
                }
                Ok(_) => return self.abort(saga, step, false).await,
                Err(NoReply) => {
                    node.emit(TimedOut { saga: saga.name, verb }).await;
                    return self.abort(saga, step, true).await;
                }
            }
        }
        self.record(saga, Progress::Committed).await?;
        self.close(saga, Outcome::Confirmed).await
    }

    async fn resume<T: Terms>(self, Entry { saga, progress }: Entry<T>) -> Result<(), Deposed> {
        self.node.emit(Found { saga: saga.name }).await;
        match progress {
            Progress::Taking(step) => self.abort(saga, step, true).await,
            Progress::Parked => self.close(saga, Outcome::Manual).await,
            Progress::Committed => self.close(saga, Outcome::Confirmed).await,
            Progress::Closed => Ok(()),
        }
    }

    /// Undoes a saga that got as far as `step`. The decision needs no entry in the log, as a saga
    /// with no commit there is undone by whoever finds it.
    async fn abort<T: Terms>(
        self,
        saga: Saga<T>,
        step: usize,
        is_in_doubt: bool,
    ) -> Result<(), Deposed> {
        let steps = match self.settings.compensate {
            Compensate::All => step + usize::from(is_in_doubt),
            Compensate::Answered => step,
            Compensate::None => 0,
        };
        let mut orders: Vec<_> = saga.undoings(steps).collect();
        if self.settings.undo_order == UndoOrder::Reverse {
            orders.reverse();
        }
        self.node.begin(saga.name, Bar::Phase, format_args!("undoes {}", saga.name));
        for order in orders {
            // Skipping one that fails would undo an earlier step under a later one that stands.
            if call_with_retries(self.node, order, &self.settings).await.is_err() {
                self.record(saga, Progress::Parked).await?;
                return self.close(saga, Outcome::Manual).await;
            }
        }
        self.close(saga, Outcome::Cancelled).await
    }

    async fn close<T: Terms>(self, saga: Saga<T>, outcome: Outcome) -> Result<(), Deposed> {
        self.node.emit(Ended { saga: saga.name, outcome }).await;
        if outcome == Outcome::Confirmed {
            for step in T::DECISIVE..T::STEPS.len() {
                // The saga stands, whatever becomes of these.
                call_with_retries(self.node, saga.order(step), &self.settings).await.ok();
            }
        }
        self.record(saga, Progress::Closed).await
    }

    async fn record<T: Terms>(self, saga: Saga<T>, progress: Progress) -> Result<(), Deposed> {
        self.log.write(self.node, Entry { saga, progress }, self.settings.timeout).await
    }
}
