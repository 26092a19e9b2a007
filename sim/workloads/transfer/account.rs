//! A participant's balance, and the log from which a restart rebuilds it.

use super::{Decision, Txn};
use crate::{checks::activity::Served, prelude::*};
use serde::Serialize;
use std::collections::BTreeMap;

pub(super) const OPENING_BALANCE: i64 = 1000;
/// Its records are pairs of a transaction and its new [`Stage`].
pub(super) const FILE: &str = "log";

events! {
    pub(super) const EVENTS;
    /// A participant has promised to commit if told to. Its yes vote follows.
    "txn.prepared" pub(super) struct Prepared { txn: Txn, change: i64 }
        => ("prepares to {} {} in transaction {txn}", if *change < 0 { "pay" } else { "receive" }, change.abs());
    /// A participant has changed its balance.
    "txn.committed" pub(crate) struct Committed { txn: Txn, balance: i64 }
        => ("commits transaction {txn}; its balance is {balance}");
    /// A participant has given a transaction up.
    "txn.aborted" pub(super) struct Aborted { txn: Txn, balance: i64 }
        => ("aborts transaction {txn}; its balance stays {balance}");
    /// A participant has read its log, as it does whenever it starts.
    "account.opened" routine pub(super) struct Opened { balance: i64, log: BTreeMap<Txn, Stage> }
        => ("reads its log: the balance is {balance}");
}

parameters! {
    pub(crate) enum Log {
        /// A node syncs a record before it acts on it.
        Synced,
        /// Records wait in the page cache, where a power loss takes them.
        Unsynced,
    }
}

impl Log {
    pub async fn force(self, node: Node) {
        if self == Self::Synced {
            node.sync().await;
        }
    }
}

/// How far a transaction has come at one participant.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Stage {
    Prepared { change: i64 },
    Ended(Decision),
}

/// One participant's account. Each change is in its log before anybody hears of it.
pub struct Account {
    node: Node,
    log: Log,
    balance: i64,
    stages: BTreeMap<Txn, Stage>,
}

impl Account {
    /// Reads the log, as a participant must whenever it starts.
    pub async fn open(node: Node) -> Self {
        Self::open_with(node, Log::Synced).await
    }

    pub(crate) async fn open_with(node: Node, log: Log) -> Self {
        let mut account = Self { node, log, balance: OPENING_BALANCE, stages: BTreeMap::new() };
        let records = node.records(FILE);
        if !records.is_empty() {
            // A crash may have come between a write and its sync.
            log.force(node).await;
        }
        for (txn, stage) in records {
            account.apply(txn, stage);
        }
        account.in_doubt().for_each(|txn| account.show(txn));
        account.show_balance();
        node.emit(Opened { balance: account.balance, log: account.stages.clone() }).await;
        account
    }

    fn stage(&self, txn: Txn) -> Option<Stage> {
        self.stages.get(&txn).copied()
    }

    /// Whether it has voted yes, and knows no decision.
    pub fn is_in_doubt(&self, txn: Txn) -> bool {
        matches!(self.stage(txn), Some(Stage::Prepared { .. }))
    }

    /// All such transactions.
    pub fn in_doubt(&self) -> impl Iterator<Item = Txn> {
        self.stages.keys().copied().filter(|&txn| self.is_in_doubt(txn))
    }

    /// Whether the vote is yes. It is no with the probability `vote_no`. Asked again, it gives the
    /// same vote.
    pub async fn vote(&mut self, txn: Txn, change: i64, vote_no: f64) -> bool {
        self.node.witness(Served);
        if self.stage(txn).is_none() {
            if self.node.chance("vote", vote_no) {
                self.end(txn, Decision::Abort).await;
            } else {
                self.write(txn, Stage::Prepared { change }).await;
                self.node.emit(Prepared { txn, change }).await;
            }
        }
        self.stage(txn) != Some(Stage::Ended(Decision::Abort))
    }

    /// What to tell a peer in doubt. Having not voted, it is free to abort, and so free the peer.
    pub async fn outcome(&mut self, txn: Txn) -> Option<Decision> {
        if self.stage(txn).is_none() {
            self.end(txn, Decision::Abort).await;
        }
        match self.stage(txn)? {
            Stage::Ended(decision) => Some(decision),
            Stage::Prepared { .. } => None,
        }
    }

    /// Carries out a decision. What has ended stays so, and only what was prepared can commit.
    pub async fn end(&mut self, txn: Txn, decision: Decision) {
        match (self.stage(txn), decision) {
            (Some(Stage::Ended(_)), _) | (None, Decision::Commit) => return,
            _ => self.write(txn, Stage::Ended(decision)).await,
        }
        let balance = self.balance;
        match decision {
            Decision::Commit => self.node.emit(Committed { txn, balance }).await,
            Decision::Abort => self.node.emit(Aborted { txn, balance }).await,
        }
    }

    /// The same, and whether the transaction has ended so.
    pub(crate) async fn obey(&mut self, txn: Txn, decision: Decision) -> bool {
        self.end(txn, decision).await;
        self.stage(txn) == Some(Stage::Ended(decision))
    }

    async fn write(&mut self, txn: Txn, stage: Stage) {
        self.node.append(FILE, (txn, stage));
        self.log.force(self.node).await;
        self.apply(txn, stage);
        self.show(txn);
    }

    fn apply(&mut self, txn: Txn, stage: Stage) {
        if let Some(Stage::Prepared { change }) = self.stages.insert(txn, stage)
            && stage == Stage::Ended(Decision::Commit)
        {
            self.balance += change;
        }
    }

    fn show(&self, txn: Txn) {
        if self.is_in_doubt(txn) {
            self.node.begin(txn, Bar::Phase, format_args!("T{txn} prepared, in doubt"));
        } else {
            self.node.end(txn);
            self.show_balance();
        }
    }

    fn show_balance(&self) {
        self.node.sketch("balance", || Sketch::text(self.balance).on_disk());
    }
}
