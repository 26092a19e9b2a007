//! Audits the accounts: whether each transfer reached all of them or none, and whether it ended.

use super::{
    Begun, Decision, DecisionSent, Txn,
    account::{self, Aborted, Committed, OPENING_BALANCE, Opened, Prepared, Stage},
};
use crate::{checks::activity::Activity, prelude::*};
use std::collections::BTreeMap;

pub(super) fn declare(about: &mut About) {
    about
        .safety("atomicity", "transaction", "one node commits what another aborts or forgets")
        .liveness("termination", "transaction", "a live participant is left prepared")
        .metric(
            "time_blocked",
            Fold::Max,
            Unit::Seconds,
            "The longest that a participant stayed prepared, up or down.",
        )
        .metric(
            "committed",
            Fold::Sum,
            Unit::Count,
            "Transactions that committed and did not split.",
        )
        .metric(
            "aborted",
            Fold::Sum,
            Unit::Count,
            "Transactions that aborted and did not split, or that reached no participant.",
        )
        .outcome("commit", "Every transaction committed.")
        .outcome("abort", "Some transaction did not commit, or none began; none blocked or split.")
        .outcome("block", "A live participant is left prepared.")
        .outcome("split", "Some nodes committed a transaction and others did not.");
}

/// One account's part in a transfer.
#[derive(Default)]
struct Leg {
    /// None if it never prepared.
    change: Option<i64>,
    in_doubt_since: Option<Time>,
    is_in_balance: bool,
}

#[derive(Default)]
struct Transfer {
    legs: BTreeMap<NodeId, Leg>,
    committer: Option<NodeId>,
    /// Those that have aborted or forgotten it, and have not prepared it anew.
    aborters: Vec<NodeId>,
    /// A coordinator has no account. It commits by saying so.
    announcer: Option<NodeId>,
    is_split: bool,
}

impl Transfer {
    fn was_prepared(&self) -> bool {
        self.legs.values().any(|leg| leg.change.is_some())
    }

    fn is_in_doubt(&self) -> bool {
        self.legs.values().any(|leg| leg.in_doubt_since.is_some())
    }

    fn enter(&mut self, node: NodeId, stage: Stage, judge: &mut Judge) {
        if matches!(stage, Stage::Prepared { .. }) && !self.was_prepared() {
            judge.tested("atomicity");
        }
        let leg = self.legs.entry(node).or_default();
        leg.is_in_balance = stage == Stage::Ended(Decision::Commit);
        match stage {
            Stage::Prepared { change } => {
                leg.change = Some(change);
                if leg.in_doubt_since.is_none() {
                    leg.in_doubt_since = Some(judge.now());
                    judge.work_owed();
                }
                self.aborters.retain(|&aborter| aborter != node);
            }
            Stage::Ended(decision) => {
                if let Some(since) = leg.in_doubt_since.take() {
                    judge.measure("time_blocked", (judge.now() - since).as_secs());
                    judge.work_done();
                }
                if decision == Decision::Commit {
                    self.committer.get_or_insert(node);
                } else if !self.aborters.contains(&node) {
                    self.aborters.push(node);
                }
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
        let (Some(committer), Some(&aborter)) =
            (self.committer.or(self.announcer), self.aborters.first())
        else {
            return;
        };
        if std::mem::replace(&mut self.is_split, true) {
            return;
        }
        let (kept, lost) = (self.part_of(committer), self.part_of(aborter));
        judge.about("txn", txn);
        if committer == aborter {
            let summary = format_args!(
                "{committer} has lost the {lost} that it committed in transaction {txn}"
            );
            judge.violated("atomicity", &[committer], summary);
        } else {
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
            let Some(since) = leg.in_doubt_since else { continue };
            let (waited, part) = (judge.end_of_wait() - since, self.part_of(node));
            judge.measure("time_blocked", waited.as_secs());
            if judge.is_running(node) {
                blocked = true;
                judge.about("txn", txn).cite::<Prepared>(node, since).violated(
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
pub(super) struct Audit {
    participants: Group,
    activity: Activity,
    transfers: BTreeMap<Txn, Transfer>,
    /// What the participants' disks hold at the end.
    final_logs: Vec<(NodeId, BTreeMap<Txn, Stage>)>,
}

impl Audit {
    pub fn new(participants: Group) -> Self {
        let activity = Activity::new(participants.iter());
        Self { participants, activity, transfers: BTreeMap::new(), final_logs: Vec::new() }
    }

    fn enter(&mut self, node: NodeId, txn: Txn, stage: Stage, judge: &mut Judge) {
        let transfer = self.transfers.entry(txn).or_default();
        transfer.enter(node, stage, judge);
        transfer.check_atomicity(txn, judge);
    }

    /// The log is the truth. What it no longer holds is as good as aborted.
    fn enter_log(&mut self, node: NodeId, log: &BTreeMap<Txn, Stage>, judge: &mut Judge) {
        let joined = self.transfers.iter().filter(|(_, it)| it.legs.contains_key(&node));
        let mut stages: BTreeMap<_, _> =
            joined.map(|(&txn, _)| (txn, Stage::Ended(Decision::Abort))).collect();
        stages.extend(log);
        for (txn, stage) in stages {
            self.enter(node, txn, stage, judge);
        }
    }

    /// Whether money has appeared or vanished. Ask only once nothing is in doubt, when none is on
    /// its way.
    fn check_total(&self, judge: &mut Judge) -> bool {
        let legs = self.transfers.values().flat_map(|transfer| transfer.legs.values());
        let gain: i64 = legs.filter(|leg| leg.is_in_balance).filter_map(|leg| leg.change).sum();
        if gain != 0 {
            let opening = OPENING_BALANCE * self.participants.len() as i64;
            let (total, nodes) = (opening + gain, Vec::from_iter(self.participants.iter()));
            let summary = format_args!("the balances add up to {total}, and began at {opening}");
            judge.violated("atomicity", &nodes, summary);
        }
        gain != 0
    }
}

impl Checker for Audit {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let node = seen.node;
        self.activity.observe(seen);
        if let Some(&Begun { txn }) = seen.get() {
            self.transfers.entry(txn).or_default();
        } else if let Some(&Prepared { txn, change }) = seen.get() {
            self.enter(node, txn, Stage::Prepared { change }, judge);
        } else if let Some(&Committed { txn, .. }) = seen.get() {
            self.enter(node, txn, Stage::Ended(Decision::Commit), judge);
        } else if let Some(&Aborted { txn, .. }) = seen.get() {
            self.enter(node, txn, Stage::Ended(Decision::Abort), judge);
        } else if let Some(Opened { log, .. }) = seen.get() {
            self.enter_log(node, log, judge);
        } else if let Some(&DecisionSent { txn, decision: Decision::Commit, .. }) = seen.get() {
            let transfer = self.transfers.entry(txn).or_default();
            transfer.announcer = Some(node);
            transfer.check_atomicity(txn, judge);
        }
    }

    fn inspect(&mut self, disks: &Disks) {
        let log = |node| (node, disks.records(node, account::FILE).into_iter().collect());
        self.final_logs = self.participants.iter().map(log).collect();
    }

    fn finish(&mut self, judge: &mut Judge) {
        for (node, log) in std::mem::take(&mut self.final_logs) {
            self.enter_log(node, &log, judge);
        }
        let is_done = !self.transfers.values().any(Transfer::is_in_doubt);
        let (mut split, mut blocked, mut commits) = (is_done && self.check_total(judge), false, 0);
        for (&txn, transfer) in &self.transfers {
            blocked |= transfer.check_termination(txn, judge);
            if transfer.is_split {
                split = true;
            } else if transfer.committer.is_some() {
                commits += 1;
                judge.measure("committed", 1.0);
            } else if !transfer.aborters.is_empty() || transfer.legs.is_empty() {
                judge.measure("aborted", 1.0);
            }
        }
        if blocked || self.activity.earns_a_pass(is_done, judge) {
            let prepared = self.transfers.values().filter(|transfer| transfer.was_prepared());
            judge.tested_times("termination", prepared.count());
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
