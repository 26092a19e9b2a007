//! Compares the bank's charges with what the user asked for and was told.

use super::{Charged, Confirmed, PRICE, Submitted};
use crate::{
    checks::activity::Activity,
    models::transactions::once::{
        Id,
        table::{Change, Reader},
    },
    prelude::*,
};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
struct Payment {
    /// All that was ever taken for it, and what the bank's database has.
    charged: u64,
    kept: u64,
    is_confirmed: bool,
}

pub(super) struct Audit {
    user: NodeId,
    charges: Reader<Charged>,
    activity: Activity,
    payments: BTreeMap<Id, Payment>,
    /// The payments that a task of the user's still submits.
    awaited: BTreeSet<Id>,
}

impl Audit {
    pub fn new(user: NodeId, bank: NodeId) -> Self {
        Self {
            user,
            charges: Reader::new(bank),
            activity: Activity::new([bank]),
            payments: BTreeMap::new(),
            awaited: BTreeSet::new(),
        }
    }

    fn enter(&mut self, change: Change<Charged>, judge: &mut Judge) {
        let (id, amount) = match change {
            Change::Added(Charged { payment, amount }) => (payment, amount),
            Change::Lost(Charged { payment, amount }) => {
                return self.payments.entry(payment).or_default().kept -= amount;
            }
        };
        judge.tested("pays-once");
        judge.measure("charged", amount as f64);
        let Payment { charged, kept, .. } = self.payments.entry(id).or_default();
        (*charged, *kept) = (*charged + amount, *kept + amount);
        if *charged > PRICE {
            let summary = format_args!("payment {id} is for {PRICE}, and has cost {charged}");
            judge.about("payment", id).cite_all::<Charged>();
            judge.violated("pays-once", &[self.charges.node], summary);
        } else {
            judge.work_done();
        }
    }
}

impl Checker for Audit {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.activity.observe(seen);
        self.charges.observe(seen).into_iter().for_each(|change| self.enter(change, judge));
        if seen.node != self.user {
            return;
        }
        if let Some(&Submitted { payment, .. }) = seen.get() {
            judge.measure("submissions", 1.0);
            self.awaited.insert(payment);
            self.payments.entry(payment).or_insert_with(|| {
                judge.work_owed();
                Payment::default()
            });
        } else if let Some(&Confirmed { payment }) = seen.get() {
            self.awaited.remove(&payment);
            self.payments.entry(payment).or_default().is_confirmed = true;
        } else if seen.cancels("payment") {
            // A `cancel` takes the oldest task of that name.
            self.awaited.pop_first();
        } else if seen.is::<Crashed>() {
            self.awaited.clear();
        }
    }

    fn inspect(&mut self, disks: &Disks) {
        self.charges.inspect(disks);
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.charges.finish().into_iter().for_each(|change| self.enter(change, judge));
        let (mut paid, mut unpaid) = (0, 0);
        for (id, payment) in &self.payments {
            let is_awaited = self.awaited.contains(id) && judge.lets_run(self.user, "payment");
            if payment.kept > 0 {
                paid += 1;
            } else if is_awaited || payment.is_confirmed {
                unpaid += 1;
                let fate = if payment.charged == 0 { "never charged" } else { "lost by the bank" };
                let summary = format_args!("payment {id} of {PRICE} is {fate}");
                judge.about("payment", id).violated("pays-eventually", &[self.user], summary);
            }
        }
        if unpaid > 0 || self.activity.earns_a_pass(paid == self.payments.len(), judge) {
            judge.tested_times("pays-eventually", paid + unpaid);
        }
    }
}
