//! Transfers between accounts on several nodes, and their audit. In each transaction
//! `participant-1` pays every other participant.
//!
//! A commit protocol emits [`Begun`] and [`DecisionSent`], and keeps an [`Account`] on each
//! participant, in a task named `main`.

mod account;
mod audit;

pub use account::Account;
pub(crate) use account::{Committed, Log};

use crate::{checks::activity::Asked, model::validation::require_period, prelude::*};
use serde::Serialize;
use std::fmt;

/// A transaction's number, from 1.
pub type Txn = u32;

/// What each payee receives in one transaction.
const AMOUNT: i64 = 10;

/// How a transaction ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    /// Every account changes.
    Commit,
    /// None does.
    Abort,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Commit => "commit",
            Self::Abort => "abort",
        })
    }
}

events! {
    const EVENTS;
    /// The coordinator is about to ask for votes.
    "txn.begun" pub struct Begun { txn: Txn } => ("begins transaction {txn}");
    /// Every participant has voted yes, one has voted no, or time has run out.
    "txn.votes-collected" pub(crate) struct VotesCollected { txn: Txn, yes: usize, participants: usize }
        => ("has {yes} of {participants} votes for transaction {txn}");
    /// One participant's copy of the decision has left.
    "txn.decision-sent" pub struct DecisionSent { txn: Txn, decision: Decision, to: NodeId }
        => ("tells {to} to {decision} transaction {txn}");
    /// A commit has not been acknowledged in time, and has left again.
    "txn.decision-repeated" routine pub(crate) struct DecisionRepeated { txn: Txn, to: NodeId }
        => ("tells {to} again to commit transaction {txn}");
    /// A prepared participant has heard no decision for `timeout`.
    "txn.timed-out" routine pub(crate) struct TimedOut { txn: Txn }
        => ("has heard no decision on transaction {txn}");
}

parameters! {
    /// The parameters that every commit protocol has.
    pub struct Workload {
        /// How many accounts each transaction changes, each on a node of its own.
        participants: usize [1..=100, shrinks] = 3,
        /// How many transactions to start, if `duration` allows.
        pub(crate) transactions: u32 [1..=100_000, shrinks] = 1,
        /// The time from the start of one transaction to the start of the next.
        pub(crate) interval: Time = Time::millis(100),
        /// The probability that a participant votes no.
        pub vote_no: f64 [0.0..=1.0],
        /// How long a node waits for a message before it acts on the silence.
        pub timeout: Time = Time::secs(1),
    }
}

impl Workload {
    /// Declares the participants, the events and the audit.
    pub fn declare(about: &mut About) {
        about
            .leaves_out("Row locks: a prepared transaction does not hold up the next one.")
            .leaves_out("The client, and the work that comes before the request to commit.")
            .events(EVENTS);
        declare_accounts(about);
    }

    /// Refuses settings that cannot work.
    pub fn validate(&self) -> Result<(), Invalid> {
        require_period("timeout", self.timeout)
    }

    /// Time to start all transactions.
    pub fn duration(&self) -> Time {
        self.interval * i64::from(self.transactions - 1) + Time::secs(10)
    }

    /// Time for several timeouts in a row.
    pub fn settle(&self) -> Time {
        self.timeout * 12
    }

    /// Adds the nodes `participant-N`, and the audit of their accounts.
    pub fn add_participants(&self, cluster: &mut Cluster) -> Group {
        add_accounts(cluster, self.participants)
    }

    /// Has a coordinator `start` each transaction when it is due. No number is used twice.
    pub async fn start_each(&self, node: Node, mut start: impl FnMut(Txn)) {
        number_each(node, self.transactions, self.interval, async |txn| start(txn)).await;
    }
}

pub(crate) fn declare_accounts(about: &mut About) {
    about
        .node("participant-N", "Keeps one account. The first pays, and the others are paid.")
        .events(account::EVENTS);
    audit::declare(about);
}

pub(crate) fn add_accounts(cluster: &mut Cluster, count: usize) -> Group {
    let participants = cluster.group("participant", count);
    cluster.check(audit::Audit::new(participants));
    participants
}

/// What one transaction adds to each participant's balance.
pub fn changes(participants: Group) -> impl Iterator<Item = (NodeId, i64)> {
    let debit = -AMOUNT * (participants.len() as i64 - 1);
    participants.iter().zip(std::iter::once(debit).chain(std::iter::repeat(AMOUNT)))
}

/// Calls `start` with the numbers from 1 to `count`, one every `interval`, until new work stops.
/// The count is kept on disk, so that no number is used again after a restart.
pub(crate) async fn number_each(
    node: Node,
    count: u32,
    interval: Time,
    mut start: impl AsyncFnMut(u32),
) {
    for number in node.load("last-number").unwrap_or(0) + 1..=count {
        if !node.takes_new_work() {
            return;
        }
        node.witness(Asked { number, is_last: number == count });
        let next = node.sleep(interval);
        node.save("last-number", number);
        node.sync().await;
        start(number).await;
        next.await;
    }
}
