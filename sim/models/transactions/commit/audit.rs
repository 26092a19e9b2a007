//! Audits the accounts: whether each transfer reached all of them or none, and whether it ended.

use super::{
    Decision, DecisionSent, Txn,
    account::{Aborted, Committed, OPENING_BALANCE, Opened, Prepared, Stage},
};
use crate::prelude::*;
use std::collections::BTreeMap;

pub(super) fn declare(about: &mut About) {
    about
        .safety("atomicity", "transaction", "one node commits what another aborts or forgets")
        .liveness("termination", "transaction", "a live participant is left prepared")
        .metric(
            "time_blocked",
            Fold::Max,
            Unit::Seconds,
            "The longest that a participant stayed prepared.",
        )
        .metric(
            "committed",
            Fold::Sum,
            Unit::Count,
            "Transactions that committed and did not split.",
        )
        .metric("aborted", Fold::Sum, Unit::Count, "Transactions that aborted and did not split.")
        .outcome("commit", "Every transaction committed.")
        .outcome("abort", "Some transaction aborted, or none began; none blocked or split.")
        .outcome("block", "A live participant is left prepared.")
        .outcome("split", "Some nodes committed a transaction and others did not.");
}

/// One account's part in a transfer.
#[derive(Default)]
struct Leg {
    /// None if it never prepared.
    change: Option<i64>,
    in_doubt_since: Option<Time>,
}

#[derive(Default)]
struct Transfer {
    legs: BTreeMap<NodeId, Leg>,
    committer: Option<NodeId>,
    aborter: Option<NodeId>,
    /// A coordinator has no account. It commits by saying so.
    announcer: Option<NodeId>,
    is_split: bool,
}

impl Transfer {
    fn was_prepared(&self) -> bool {
        self.legs.values().any(|leg| leg.change.is_some())
    }

    fn enter(&mut self, node: NodeId, stage: Stage, judge: &mut Judge) {
        if matches!(stage, Stage::Prepared { .. }) && !self.was_prepared() {
            judge.tested("atomicity");
            judge.tested("termination");
        }
        let leg = self.legs.entry(node).or_default();
        match stage {
            Stage::Prepared { change } => {
                leg.change = Some(change);
                leg.in_doubt_since.get_or_insert(judge.now());
            }
            Stage::Ended(decision) => {
                if let Some(since) = leg.in_doubt_since.take() {
                    judge.measure("time_blocked", (judge.now() - since).as_secs());
                }
                match decision {
                    Decision::Commit => self.committer.get_or_insert(node),
                    Decision::Abort => self.aborter.get_or_insert(node),
                };
            }
        }
    }

    /// Such as "debit of 20".
    fn part_of(&self, node: NodeId) -> String {
        match self.legs.get(&node).and_then(|leg| leg.change) {
            Some(change) if change < 0 => format!("debit of {}", -change),
            Some(change) => format!("credit of {change}"),
            None => "part".into(),
        }
    }

    fn check_atomicity(&mut self, txn: Txn, judge: &mut Judge) {
        let (Some(committer), Some(aborter)) = (self.committer.or(self.announcer), self.aborter)
        else {
            return;
        };
        if !std::mem::replace(&mut self.is_split, true) {
            let (kept, lost) = (self.part_of(committer), self.part_of(aborter));
            judge.violated(
                "atomicity",
                &[committer, aborter],
                format_args!(
                    "transaction {txn} splits: {committer} has committed its {kept}, and \
                     {aborter} has dropped its {lost}"
                ),
            );
        }
    }

    /// Whether a live participant is left in doubt.
    fn check_termination(&self, txn: Txn, judge: &mut Judge) -> bool {
        let mut blocked = false;
        for (&node, leg) in &self.legs {
            if let Some(since) = leg.in_doubt_since.filter(|_| judge.is_running(node)) {
                let (waited, part) = (judge.now() - since, self.part_of(node));
                blocked = true;
                judge.measure("time_blocked", waited.as_secs());
                judge.violated(
                    "termination",
                    &[node],
                    format_args!(
                        "{node} has held its {part} in transaction {txn} for {waited:#}, and can \
                         neither commit nor abort"
                    ),
                );
            }
        }
        blocked
    }
}

/// Checks `atomicity` and `termination`.
#[derive(Default)]
pub(super) struct Audit {
    transfers: BTreeMap<Txn, Transfer>,
    balances: BTreeMap<NodeId, i64>,
}

impl Audit {
    fn enter(&mut self, node: NodeId, txn: Txn, stage: Stage, judge: &mut Judge) {
        let transfer = self.transfers.entry(txn).or_default();
        transfer.enter(node, stage, judge);
        transfer.check_atomicity(txn, judge);
    }

    /// The log is the truth after a restart. What it no longer holds is as good as aborted.
    fn reopen(&mut self, node: NodeId, log: &BTreeMap<Txn, Stage>, judge: &mut Judge) {
        let joined = self.transfers.iter().filter(|(_, it)| it.legs.contains_key(&node));
        let mut stages: BTreeMap<_, _> =
            joined.map(|(&txn, _)| (txn, Stage::Ended(Decision::Abort))).collect();
        stages.extend(log);
        for (txn, stage) in stages {
            self.enter(node, txn, stage, judge);
        }
    }

    /// Once nothing is in doubt, no money is on its way.
    fn check_total(&self, judge: &mut Judge) -> bool {
        let mut legs = self.transfers.values().flat_map(|transfer| transfer.legs.values());
        let total: i64 = self.balances.values().sum();
        let opening = OPENING_BALANCE * self.balances.len() as i64;
        let is_wrong = total != opening && legs.all(|leg| leg.in_doubt_since.is_none());
        if is_wrong {
            let nodes: Vec<_> = self.balances.keys().copied().collect();
            let summary = format_args!("the balances add up to {total}, and began at {opening}");
            judge.violated("atomicity", &nodes, summary);
        }
        is_wrong
    }
}

impl Checker for Audit {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let node = seen.node;
        if let Some(&Prepared { txn, change }) = seen.get() {
            self.enter(node, txn, Stage::Prepared { change }, judge);
        } else if let Some(&Committed { txn, balance }) = seen.get() {
            self.balances.insert(node, balance);
            self.enter(node, txn, Stage::Ended(Decision::Commit), judge);
        } else if let Some(&Aborted { txn, balance }) = seen.get() {
            self.balances.insert(node, balance);
            self.enter(node, txn, Stage::Ended(Decision::Abort), judge);
        } else if let Some(Opened { balance, log }) = seen.get() {
            self.balances.insert(node, *balance);
            self.reopen(node, log, judge);
        } else if let Some(&DecisionSent { txn, decision: Decision::Commit, .. }) = seen.get() {
            let transfer = self.transfers.entry(txn).or_default();
            transfer.announcer = Some(node);
            transfer.check_atomicity(txn, judge);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        let (mut split, mut blocked, mut commits) = (self.check_total(judge), false, 0);
        for (&txn, transfer) in &self.transfers {
            blocked |= transfer.check_termination(txn, judge);
            if transfer.is_split {
                split = true;
            } else if transfer.committer.is_some() {
                commits += 1;
                judge.measure("committed", 1.0);
            } else if transfer.aborter.is_some() {
                judge.measure("aborted", 1.0);
            }
        }
        judge.label(if split {
            "split"
        } else if blocked {
            "block"
        } else if commits > 0 && commits == self.transfers.len() {
            "commit"
        } else {
            "abort"
        });
    }
}
