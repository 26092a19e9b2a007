//! Atomic commit. Each transaction is a transfer: `participant-1` pays every other participant.

mod account;
mod audit;
mod participant;
mod replicated;
mod three_phase;
mod two_phase;
mod wire;

pub(super) use replicated::ReplicatedCommit;
pub(super) use three_phase::ThreePhaseCommit;
pub(super) use two_phase::TwoPhaseCommit;

use crate::{model::validation::require_period, prelude::*};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;
use wire::Wire;

/// A transaction's number, from 1.
type Txn = u32;

/// What each payee receives in one transaction.
const AMOUNT: i64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Decision {
    Commit,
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
    /// The coordinator is about to ask for votes.
    "txn.begun" struct Begun { txn: Txn } => ("begins transaction {txn}");
    /// Every participant has voted yes, one has voted no, or time has run out.
    "txn.votes-collected" struct VotesCollected { txn: Txn, yes: usize, participants: usize }
        => ("has {yes} of {participants} votes for transaction {txn}");
    /// The coordinator's log holds the decision. A lone coordinator logs only commits.
    "txn.decision-logged" struct DecisionLogged { txn: Txn, decision: Decision }
        => ("logs {decision} for transaction {txn}");
    /// One participant's copy of the decision has left.
    "txn.decision-sent" struct DecisionSent { txn: Txn, decision: Decision, to: NodeId }
        => ("tells {to} to {decision} transaction {txn}");
    /// A commit has not been acknowledged in time, and has left again.
    "txn.decision-repeated" routine struct DecisionRepeated { txn: Txn, to: NodeId }
        => ("tells {to} again to commit transaction {txn}");
}

/// The parameters that every commit protocol has.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Workload {
    /// How many accounts each transaction changes, each on a node of its own.
    #[schemars(range(min = 1, max = 100), extend("x-shrink" = true))]
    participants: usize,
    /// How many transactions to start, if `duration` allows.
    #[schemars(range(min = 1, max = 100_000), extend("x-shrink" = true))]
    transactions: u32,
    /// The time from the start of one transaction to the start of the next.
    interval: Time,
    /// The probability that a participant votes no.
    #[schemars(range(min = 0.0, max = 1.0))]
    vote_no: f64,
    /// How long a node waits for a message before it acts on the silence.
    timeout: Time,
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            participants: 3,
            transactions: 1,
            interval: Time::millis(100),
            vote_no: 0.0,
            timeout: Time::secs(1),
        }
    }
}

impl Workload {
    fn declare(about: &mut About) {
        about
            .leaves_out("Row locks: a prepared transaction does not hold up the next one.")
            .leaves_out("The client, and the work that comes before the request to commit.")
            .node("participant-N", "Keeps one account. The first pays, and the others are paid.")
            .event::<Begun>()
            .event::<VotesCollected>()
            .event::<DecisionSent>()
            .event::<DecisionRepeated>();
        wire::declare(about);
        account::declare(about);
        audit::declare(about);
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("timeout", self.timeout)
    }

    fn duration(&self) -> Time {
        self.interval * i64::from(self.transactions - 1) + Time::secs(10)
    }

    fn settle(&self) -> Time {
        self.timeout * 12
    }

    /// The first phase: only a yes from everyone, in time, allows a commit.
    async fn collect_votes(&self, node: Node, txn: Txn, participants: Group) -> Decision {
        node.emit(Begun { txn }).await;
        let ask = |(position, participant)| {
            let payees = participants.len() as i64 - 1;
            let change = if position == 0 { -AMOUNT * payees } else { AMOUNT };
            ((), node.request(participant, Wire::Prepare { txn, change }))
        };
        let mut votes: Vec<_> = participants.iter().enumerate().map(ask).collect();
        let mut yes = 0;
        node.timeout(self.timeout, async {
            while let Some(((), Ok(Wire::Vote { yes: true, .. }))) = next_of(&mut votes).await {
                yes += 1;
            }
        })
        .await;
        node.emit(VotesCollected { txn, yes, participants: participants.len() }).await;
        if yes == participants.len() { Decision::Commit } else { Decision::Abort }
    }

    /// The last phase. A commit is repeated until everyone has acknowledged it. An abort is sent
    /// once, as whoever misses it will ask.
    async fn announce(&self, node: Node, txn: Txn, decision: Decision, participants: Group) {
        let mut waiting: Vec<_> = participants.iter().filter(|&to| to != node.id()).collect();
        let mut is_repeat = false;
        while !waiting.is_empty() {
            let mut acks = Vec::new();
            for &to in &waiting {
                acks.push((to, node.request(to, Wire::Decide { txn, decision })));
                if is_repeat {
                    node.emit(DecisionRepeated { txn, to }).await;
                } else {
                    node.emit(DecisionSent { txn, decision, to }).await;
                }
            }
            if decision == Decision::Abort {
                return;
            }
            node.timeout(self.timeout, async {
                while let Some((from, _)) = next_of(&mut acks).await {
                    waiting.retain(|&participant| participant != from);
                }
            })
            .await;
            is_repeat = true;
        }
    }
}
