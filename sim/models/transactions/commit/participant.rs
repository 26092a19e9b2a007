//! A participant in two-phase commit. Once it has voted yes, the decision is no longer its own.

use super::{
    Decision, Txn, Workload,
    account::{Account, Log},
    wire::Wire,
};
use crate::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

events! {
    /// A prepared participant has heard no decision for `timeout`.
    "txn.timed-out" routine pub(super) struct TimedOut { txn: Txn }
        => ("has heard no decision on transaction {txn}");
}

/// What a prepared participant does when no decision comes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Termination {
    /// It asks the coordinator, again and again.
    Wait,
    /// It asks the other participants too.
    Cooperative,
    /// It guesses, and aborts.
    HeuristicAbort,
}

pub(super) struct Participant<'a> {
    pub workload: &'a Workload,
    pub log: Log,
    pub termination: Termination,
    pub coordinators: Group,
    pub participants: Group,
}

impl Participant<'_> {
    pub async fn run(&self, node: Node) {
        let mut account = Account::open(node, self.log).await;
        let alarm = |txn| (node.monotonic() + self.workload.timeout, txn);
        let mut alarms: VecDeque<_> = account.in_doubt().map(alarm).collect();
        loop {
            while alarms.front().is_some_and(|&(_, txn)| !account.is_in_doubt(txn)) {
                alarms.pop_front();
            }
            let next = match alarms.front() {
                Some(&(time, _)) => race(node.receive(), node.sleep_until(time)).await,
                None => Either::First(node.receive().await),
            };
            if let Either::First(message) = next {
                alarms.extend(self.handle(node, &mut account, message).await.map(alarm));
            } else if let Some((_, txn)) = alarms.pop_front() {
                self.time_out(node, &mut account, txn).await;
                alarms.push_back(alarm(txn));
            }
        }
    }

    /// Gives the transaction that the message has newly prepared, if any.
    async fn handle(
        &self,
        node: Node,
        account: &mut Account,
        Received { body, reply_to, .. }: Received<Wire>,
    ) -> Option<Txn> {
        match body {
            Wire::Prepare { txn, change } => {
                let is_new = account.stage(txn).is_none();
                let yes = account.vote(txn, change, self.workload.vote_no).await;
                node.send(reply_to, Wire::Vote { txn, yes });
                return (is_new && yes).then_some(txn);
            }
            Wire::Decide { txn, decision } => {
                account.end(txn, decision).await;
                if decision == Decision::Commit {
                    node.send(reply_to, Wire::Ack { txn });
                }
            }
            Wire::Answer { txn, decision } => account.end(txn, decision).await,
            Wire::Query { txn } => {
                if let Some(decision) = account.outcome(txn).await {
                    node.send(reply_to, Wire::Answer { txn, decision });
                }
            }
            _ => {}
        }
        None
    }

    async fn time_out(&self, node: Node, account: &mut Account, txn: Txn) {
        node.emit(TimedOut { txn }).await;
        let ask = |other| node.send(other, Wire::Query { txn });
        match self.termination {
            Termination::Wait => self.coordinators.iter().for_each(ask),
            Termination::Cooperative => {
                let peers = self.participants.iter().filter(|&peer| peer != node.id());
                self.coordinators.iter().chain(peers).for_each(ask);
            }
            Termination::HeuristicAbort => account.end(txn, Decision::Abort).await,
        }
    }
}
