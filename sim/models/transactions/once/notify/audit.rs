//! Compares the ledger with what the customer has heard.

use super::{Delivered, Failed, Posted};
use crate::{
    checks::activity::{Activity, Owed},
    models::transactions::once::{
        Id,
        table::{Change, Reader},
    },
    prelude::*,
};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
struct Transfer {
    paid: i64,
    told_by: BTreeSet<NodeId>,
    is_recorded: bool,
    owed: Owed,
}

impl Transfer {
    fn is_unaccounted(&self) -> bool {
        self.paid > 0 && self.told_by.is_empty() && !self.is_recorded
    }

    fn update_backlog(&mut self, judge: &mut Judge) {
        self.owed.set(self.is_unaccounted(), judge);
    }
}

pub(super) struct Audit {
    ledger: Reader<Posted>,
    failures: Reader<Failed>,
    channels: [Reader<Delivered>; 2],
    activity: Activity,
    transfers: BTreeMap<Id, Transfer>,
}

impl Audit {
    pub fn new(bank: NodeId, channels: [NodeId; 2]) -> Self {
        Self {
            ledger: Reader::new(bank),
            failures: Reader::new(bank),
            channels: channels.map(Reader::new),
            activity: Activity::new(channels),
            transfers: BTreeMap::new(),
        }
    }

    fn enter_ledger(&mut self, changes: Vec<Change<Posted>>, judge: &mut Judge) {
        // Summed first: to lose a transfer together with its reversal takes nothing more.
        let mut gains = BTreeMap::<Id, i64>::new();
        for change in changes {
            match change {
                Change::Added(Posted { transfer, amount }) => {
                    *gains.entry(transfer).or_default() += amount
                }
                Change::Lost(Posted { transfer, amount }) => {
                    *gains.entry(transfer).or_default() -= amount
                }
            }
        }
        for (id, gain) in gains {
            let transfer = self.transfers.entry(id).or_default();
            transfer.paid += gain;
            transfer.update_backlog(judge);
            if gain > 0 {
                judge.tested("transfer-stands");
            } else if gain < 0 {
                let told = if transfer.told_by.is_empty() { "" } else { ", after hearing of it" };
                let summary = format_args!("the payee loses the {} of transfer {id}{told}", -gain);
                judge.about("transfer", id).cite_all::<Posted>();
                judge.violated("transfer-stands", &[self.ledger.node], summary);
            }
        }
    }

    fn enter_failure(&mut self, change: Change<Failed>, judge: &mut Judge) {
        let (Change::Added(Failed { transfer: id }) | Change::Lost(Failed { transfer: id })) =
            change;
        let transfer = self.transfers.entry(id).or_default();
        transfer.is_recorded = matches!(change, Change::Added(_));
        transfer.update_backlog(judge);
        judge.measure("failures", f64::from(transfer.is_recorded));
    }

    fn enter_notice(&mut self, channel: NodeId, change: Change<Delivered>, judge: &mut Judge) {
        // A channel can lose its row. The customer has heard all the same.
        let Change::Added(Delivered { transfer: id }) = change else { return };
        judge.tested("notified-once");
        let transfer = self.transfers.entry(id).or_default();
        if !transfer.told_by.insert(channel) {
            let summary = format_args!("{channel} tells the customer of transfer {id} again");
            judge.about("transfer", id).cite_all::<Delivered>();
            judge.violated("notified-once", &[channel], summary);
        }
        transfer.update_backlog(judge);
    }
}

impl Checker for Audit {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.activity.observe(seen);
        let posted = self.ledger.observe(seen);
        self.enter_ledger(posted, judge);
        self.failures.observe(seen).into_iter().for_each(|it| self.enter_failure(it, judge));
        for change in self.channels.each_mut().map(|it| it.observe(seen)).into_iter().flatten() {
            self.enter_notice(seen.node, change, judge);
        }
    }

    fn inspect(&mut self, disks: &Disks) {
        self.ledger.inspect(disks);
        self.failures.inspect(disks);
    }

    fn finish(&mut self, judge: &mut Judge) {
        let posted = self.ledger.finish();
        self.enter_ledger(posted, judge);
        self.failures.finish().into_iter().for_each(|it| self.enter_failure(it, judge));

        let (bank, mut standing, mut untold, mut unaccounted) = (self.ledger.node, 0, false, false);
        for (id, transfer @ Transfer { paid, told_by, .. }) in &self.transfers {
            judge.measure("notified", f64::from(!told_by.is_empty()));
            judge.measure("told_by_both", f64::from(told_by.len() > 1));
            standing += usize::from(*paid > 0);
            let unheard = format_args!("the customer never hears of transfer {id} of {paid}");
            if transfer.is_unaccounted() {
                let summary = format_args!("{unheard}, and no record says so");
                judge.about("transfer", id).violated("accounted-for", &[bank], summary);
                unaccounted = true;
            }
            if *paid > 0 && told_by.is_empty() {
                judge.about("transfer", id).violated("customer-told", &[bank], unheard);
                untold = true;
            }
        }
        let earns_a_pass = self.activity.earns_a_pass(!untold, judge);
        for (invariant, is_broken) in [("accounted-for", unaccounted), ("customer-told", untold)] {
            if is_broken || earns_a_pass {
                judge.tested_times(invariant, standing);
            }
        }
    }
}
