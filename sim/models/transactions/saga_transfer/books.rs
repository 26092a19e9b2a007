//! Audits the money. Each change in an account's worth is charged to the transfer that caused it.

use super::{
    bank::{Account, Changed, Looked, Movement},
    offices::{Awarded, Notified, POINTS, Posted},
};
use crate::{
    models::transactions::saga::{Books, Extent, Name},
    prelude::*,
};
use std::collections::BTreeMap;

pub(super) fn declare(about: &mut About) {
    about
        .safety(
            "no-money-made",
            "account change",
            "at any time, a transfer has put more into accounts than it has taken out or \
             recorded as debt",
        )
        .safety(
            "no-double-spend",
            "purchase",
            "the payee has spent a transfer's money and the payer its refund, and nobody owes it",
        )
        .safety("no-overdraft", "account change", "a balance goes below zero")
        .safety(
            "isolation",
            "look",
            "a customer sees a transfer's effect on one account while the other does not match it",
        )
        .liveness(
            "ledger-reconciles",
            "account",
            "at the end, over the transfers that were confirmed or cancelled, the ledger and the \
             bank disagree about an account",
        )
        .metric("debt", Fold::Sum, Unit::Count, "Money that payees owe.")
        .metric("reversals", Fold::Sum, Unit::Count, "Reverse entries in the ledger.")
        .metric("notified", Fold::Sum, Unit::Count, "Notifications sent to payees.");
}

/// What one transfer has done to one side's account.
#[derive(Clone, Copy)]
struct Side {
    account: Account,
    gain: i64,
    /// Whether its holder has emptied the account with the transfer's money in it.
    has_spent: bool,
}

#[derive(Default)]
struct Effects {
    payer: Option<Side>,
    payee: Option<Side>,
    /// What the ledger says that each account has gained.
    ledger: BTreeMap<Account, i64>,
    /// Ledger entries, less reversals.
    entries: i64,
    points: i64,
}

impl Effects {
    fn sides(&self) -> impl Iterator<Item = Side> {
        self.payer.into_iter().chain(self.payee)
    }

    fn net(&self) -> i64 {
        self.sides().map(|side| side.gain).sum()
    }

    fn money(&self) -> String {
        let tell = |side: Option<Side>, role| match side {
            None => format!("the {role} is untouched"),
            Some(Side { account, gain: 0, .. }) => format!("{account} is even"),
            Some(Side { account, gain: gain @ 1.., .. }) => format!("{account} is {gain} up"),
            Some(Side { account, gain, .. }) => format!("{account} is {} down", -gain),
        };
        format!("{} and {}", tell(self.payer, "payer"), tell(self.payee, "payee"))
    }
}

pub(super) struct Money {
    opening: i64,
    amount: i64,
    /// For each account that has changed: its bank, and its balance less its debt.
    worth: BTreeMap<Account, (NodeId, i64)>,
    debts: BTreeMap<Account, i64>,
    transfers: BTreeMap<Name, Effects>,
}

impl Money {
    /// Every account opens with `opening`, and every transfer is of `amount`.
    pub fn new(opening: i64, amount: i64) -> Self {
        let (worth, debts, transfers) = Default::default();
        Self { opening, amount, worth, debts, transfers }
    }

    fn enter_change(&mut self, bank: NodeId, change: &Changed, judge: &mut Judge) {
        let Changed { account, movement, saga, after, .. } = *change;
        let worth = after.balance - after.debt;
        let before =
            self.worth.insert(account, (bank, worth)).map_or(self.opening, |known| known.1);
        judge.measure(
            "debt",
            (after.debt - self.debts.insert(account, after.debt).unwrap_or(0)) as f64,
        );
        judge.tested("no-overdraft");
        if after.balance < 0 && worth < before {
            let summary = format_args!("{account}'s balance goes to {}", after.balance);
            judge.violated("no-overdraft", &[bank], summary);
        }
        let Some(saga) = saga else { return self.enter_purchase(bank, account, judge) };

        let effects = self.transfers.entry(saga).or_default();
        let side = match movement {
            Movement::Debit | Movement::Refund => &mut effects.payer,
            _ => &mut effects.payee,
        };
        side.get_or_insert(Side { account, gain: 0, has_spent: false }).gain += worth - before;
        judge.tested("no-money-made");
        if worth > before && effects.net() > 0 {
            let (made, money) = (effects.net(), effects.money());
            let summary = format_args!("{saga} has made {made} out of nothing: {money}");
            judge.violated("no-money-made", &[bank], summary);
        }
    }

    fn enter_purchase(&mut self, bank: NodeId, buyer: Account, judge: &mut Judge) {
        judge.tested("no-double-spend");
        for (saga, effects) in &mut self.transfers {
            let (Some(payer), Some(payee)) = (&mut effects.payer, &mut effects.payee) else {
                continue;
            };
            let was_spent_twice = payer.has_spent && payee.has_spent;
            payer.has_spent |= payer.account == buyer && payer.gain >= 0;
            payee.has_spent |= payee.account == buyer && payee.gain > 0;
            if payer.has_spent && payee.has_spent && payee.gain > 0 && !was_spent_twice {
                let (amount, payer, payee) = (payee.gain, payer.account, payee.account);
                let summary =
                    format_args!("{payer} and {payee} have both spent the {amount} of {saga}");
                judge.violated("no-double-spend", &[bank], summary);
            }
        }
    }

    fn check_look(&self, bank: NodeId, &Looked { account, balance }: &Looked, judge: &mut Judge) {
        judge.tested("isolation");
        let shows = |side: Side| side.account == account && side.gain != 0;
        let is_half_done = |effects: &Effects| effects.net() != 0 && effects.sides().any(shows);
        if let Some((saga, effects)) = self.transfers.iter().find(|(_, it)| is_half_done(it)) {
            let money = effects.money();
            let summary = format_args!(
                "{account} sees a balance of {balance} in the middle of {saga}: {money}"
            );
            judge.violated("isolation", &[bank], summary);
        }
    }
}

impl Books for Money {
    fn enter(&mut self, seen: &Seen, judge: &mut Judge) -> Option<Name> {
        if let Some(change) = seen.get::<Changed>() {
            self.enter_change(seen.node, change, judge);
            return change.saga;
        } else if let Some(&Posted { saga, from, to, amount, is_reversal }) = seen.get() {
            let effects = self.transfers.entry(saga).or_default();
            *effects.ledger.entry(from).or_default() -= amount;
            *effects.ledger.entry(to).or_default() += amount;
            effects.entries += if is_reversal { -1 } else { 1 };
            judge.measure("reversals", f64::from(is_reversal));
            return Some(saga);
        } else if let Some(&Awarded { saga, points, .. }) = seen.get() {
            self.transfers.entry(saga).or_default().points += points;
            return Some(saga);
        } else if let Some(look) = seen.get() {
            self.check_look(seen.node, look, judge);
        } else if seen.is::<Notified>() {
            judge.measure("notified", 1.0);
        }
        None
    }

    fn extent(&self, saga: Name) -> Extent {
        let Some(effects) = self.transfers.get(&saga) else { return Extent::Nothing };
        let gain = |side: Option<Side>| side.map_or(0, |side| side.gain);
        match [gain(effects.payer), gain(effects.payee), effects.entries, effects.points] {
            [0, 0, 0, 0] => Extent::Nothing,
            all if all == [-self.amount, self.amount, 1, POINTS] => Extent::All,
            _ => Extent::Part,
        }
    }

    fn effects(&self, saga: Name) -> String {
        let Some(effects) = self.transfers.get(&saga) else {
            return "nothing has moved".to_owned();
        };
        let (money, ledger) = (effects.money(), effects.entries * self.amount);
        format!("{money}, with {ledger} in the ledger and {} points", effects.points)
    }

    fn close(&self, settled: impl Fn(Name) -> bool, judge: &mut Judge) {
        for (&account, &(bank, _)) in &self.worth {
            let (mut in_ledger, mut in_bank) = (0, 0);
            for (_, effects) in self.transfers.iter().filter(|&(&saga, _)| settled(saga)) {
                in_ledger += effects.ledger.get(account).unwrap_or(&0);
                in_bank += effects
                    .sides()
                    .filter(|it| it.account == account)
                    .map(|it| it.gain)
                    .sum::<i64>();
            }
            judge.tested("ledger-reconciles");
            if in_ledger != in_bank {
                let summary = format_args!(
                    "transfers come to {in_ledger} for {account} in the ledger, and {in_bank} at {bank}"
                );
                judge.violated("ledger-reconciles", &[bank], summary);
            }
        }
    }
}
