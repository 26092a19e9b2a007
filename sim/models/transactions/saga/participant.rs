//! A service's side of a saga: one local transaction a request, behind a barrier.
//!
//! The barrier is dtm's (`barrier.go` in dtm-labs/dtm): a row for each request, committed together
//! with the business change.

use super::{
    Direction, Name, Order, Settings, Terms,
    wire::{Answer, Reply},
};
use crate::{checks::activity::Served, prelude::*};
use std::{cell::Cell, collections::BTreeMap, rc::Rc};

const FILE: &str = "database";

events! {
    const EVENTS;
    /// A service will not take a step.
    "step.refused" struct Refused { saga: Name, verb: &'static str, because: &'static str }
        => ("refuses `{verb}` for {saga}: {because}");
    /// A service cannot carry out a compensation just now.
    "undo.failed" struct Failed { saga: Name, verb: &'static str, because: &'static str }
        => ("fails at `{verb}` for {saga}: {because}");
    /// The barrier has kept a request from changing anything.
    "step.barred" struct Barred { saga: Name, verb: &'static str, because: &'static str }
        => ("changes nothing for `{verb}` of {saga}: {because}");
}

/// A fact: a service that starts has found this many changes in its database.
pub(super) struct Opened {
    pub changes: usize,
}

pub(super) fn declare(about: &mut About) {
    about.events(EVENTS);
}

parameters! {
    /// What a service remembers of the requests that it has handled.
    pub(crate) enum Barrier {
        /// As `repeats`. Also, undoing a step that never happened does nothing, and bars that step.
        Full,
        /// A request that comes again gets its first answer, and changes nothing.
        Repeats,
        /// Nothing: every request is carried out.
        Off,
    }
}

/// The business of one service.
pub(crate) trait Service<T>: 'static {
    /// A row of its database, which is also how the checkers learn of it.
    type Change: Event + Clone;

    /// What an order would change, or why it cannot be carried out.
    fn decide(&self, node: Node, order: &Order<T>) -> Result<Option<Self::Change>, &'static str>;

    /// Brings memory up to date with a committed change, also after a restart.
    fn apply(&mut self, _node: Node, _change: &Self::Change) {}
}

/// A request that was carried out or refused for good.
#[derive(Clone, Copy)]
pub(super) struct Row<T> {
    pub order: Order<T>,
    pub answer: Answer,
}

/// One local transaction.
#[derive(Clone)]
pub(crate) struct Commit<T, C> {
    pub(super) row: Option<Row<T>>,
    pub change: Option<C>,
}

/// The changes that a service's disk holds, oldest first.
pub(crate) fn changes<T: Terms, C: Clone + 'static>(
    disks: &Disks,
    service: NodeId,
) -> impl Iterator<Item = C> {
    disks.records::<Commit<T, C>>(service, FILE).into_iter().filter_map(|commit| commit.change)
}

pub(crate) struct Participant<T, S> {
    pub node: Node,
    pub service: S,
    settings: Settings,
    /// By the saga's id, the step and the direction.
    rows: BTreeMap<(u64, usize, Direction), Row<T>>,
    commits: usize,
    /// How many commits the checkers have been told of. It belongs to them, and so outlives a
    /// crash: a commit that a crash kept from being told is told once, after the restart.
    told: Rc<Cell<usize>>,
}

/// Has `node` open its database whenever it starts, and then run `serve`.
pub(in crate::models::transactions) fn add<T: Terms, S: Service<T> + Clone>(
    cluster: &mut Cluster,
    node: NodeId,
    settings: Settings,
    service: S,
    serve: impl AsyncFn(Participant<T, S>) + 'static,
) {
    let told = Rc::new(Cell::new(0));
    cluster.run(node, "main", async move |node| {
        let (service, rows, told) = (service.clone(), BTreeMap::new(), told.clone());
        let mut participant = Participant { node, service, settings, rows, commits: 0, told };
        participant.recover().await;
        serve(participant).await;
    });
}

impl<T: Terms, S: Service<T>> Participant<T, S> {
    /// Answers orders, one at a time.
    pub async fn serve(mut self) {
        loop {
            let request = self.node.receive().await;
            self.handle(request).await;
        }
    }

    /// Answers one order, and gives what it committed.
    pub async fn handle(&mut self, request: Received<Order<T>>) -> Option<Commit<T, S::Change>> {
        let order = request.body;
        self.node.witness(Served);
        let (answer, commit) = self.consider(order).await;
        if let Some(commit) = &commit {
            self.commit(commit.clone()).await;
        }
        self.node.send(request.reply_to, Reply { answer, direction: order.direction });
        commit
    }

    /// Commits a change that is no part of any saga.
    pub async fn change(&mut self, change: S::Change) {
        self.commit(Commit { row: None, change: Some(change) }).await;
    }

    /// Every request that has been committed, oldest first.
    pub(super) fn history(&self) -> impl Iterator<Item = Row<T>> + use<T, S> {
        let commits: Vec<Commit<T, S::Change>> = self.node.records(FILE);
        commits.into_iter().filter_map(|commit| commit.row)
    }

    async fn consider(&self, order: Order<T>) -> (Answer, Option<Commit<T, S::Change>>) {
        let (node, saga, verb) = (self.node, order.saga.name, order.verb());
        let commit =
            |answer, change| (answer, Some(Commit { row: Some(Row { order, answer }), change }));
        let earlier = |direction| {
            self.rows.get(&(order.saga.id, order.step, direction)).map(|row| row.answer)
        };
        let barred = |because| node.emit(Barred { saga, verb, because });

        match (self.settings.barrier, order.direction, earlier(order.direction)) {
            (Barrier::Full | Barrier::Repeats, _, Some(answer)) => {
                barred("it has had this request before").await;
                return (answer, None);
            }
            (Barrier::Full, Direction::Do, _) if earlier(Direction::Undo).is_some() => {
                barred("its compensation came first").await;
                return (Answer::Refused, None);
            }
            (Barrier::Full, Direction::Undo, _) if earlier(Direction::Do) != Some(Answer::Done) => {
                barred("the step has not happened, and now it cannot").await;
                return commit(Answer::Done, None);
            }
            _ => {}
        }
        let is_undo = order.direction == Direction::Undo;
        let decision = if is_undo && node.chance("undo-error", self.settings.undo_errors) {
            Err("an internal error")
        } else {
            self.service.decide(node, &order)
        };
        match decision {
            Ok(change) => commit(Answer::Done, change),
            Err(because) if is_undo => {
                node.emit(Failed { saga, verb, because }).await;
                (Answer::Error, None)
            }
            // A refusal is not compensated, so it must also hold for a copy that comes later.
            Err(because) => {
                node.emit(Refused { saga, verb, because }).await;
                commit(Answer::Refused, None)
            }
        }
    }

    async fn commit(&mut self, commit: Commit<T, S::Change>) {
        self.node.append(FILE, commit.clone());
        self.node.sync().await;
        self.remember(commit).await;
    }

    async fn remember(&mut self, Commit { row, change }: Commit<T, S::Change>) {
        if let Some(row @ Row { order, .. }) = row {
            self.rows.insert((order.saga.id, order.step, order.direction), row);
        }
        self.commits += 1;
        let is_news = self.commits > self.told.get();
        self.told.set(self.commits.max(self.told.get()));
        if let Some(change) = change {
            self.service.apply(self.node, &change);
            if is_news {
                self.node.emit(change).await;
            }
        }
    }

    async fn recover(&mut self) {
        let commits: Vec<Commit<T, S::Change>> = self.node.records(FILE);
        let changes = commits.iter().filter(|commit| commit.change.is_some()).count();
        self.node.witness(Opened { changes });
        // The disk may have been lost.
        self.told.set(self.told.get().min(commits.len()));
        if !commits.is_empty() {
            // A crash may have come between a write and its sync.
            self.node.sync().await;
        }
        for commit in commits {
            self.remember(commit).await;
        }
    }
}
