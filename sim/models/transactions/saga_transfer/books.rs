//! Audits the money. Each change in an account's worth is charged to the transfer that caused it.

use super::{
    Transfer,
    bank::{Account, Changed, Looked, Movement},
    effects::{Effects, Side},
    offices::{Awarded, Notified, POINTS, Posted},
};
use crate::{
    models::transactions::saga::{Books, Extent, Name, participant::changes},
    prelude::*,
};
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn declare(about: &mut About) {
    about
        .safety(
            "no-money-made",
            "account change",
            "at any time, a transfer has put more into accounts than it has taken out or \
             recorded as debt, or the money held and spent exceeds what the accounts opened with",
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

/// An account that has changed, as its bank's database has it.
#[derive(Clone, Copy)]
struct Holding {
    bank: NodeId,
    /// Its balance less its debt.
    worth: i64,
    debt: i64,
}

pub(super) enum Entry {
    Bank(Changed),
    Ledger(Posted),
    Points(Awarded),
}

pub(super) struct Money {
    opening: i64,
    amount: i64,
    banks: Group,
    ledger: NodeId,
    points: NodeId,
    holdings: BTreeMap<Account, Holding>,
    /// What shops have been paid. No lost disk brings it back.
    spent: i64,
    has_made_money: bool,
    transfers: BTreeMap<Name, Effects>,
    /// For each account, the transfers that show in it and do not balance.
    half_done: BTreeMap<Account, BTreeSet<Name>>,
    /// For each account, its transfers that have moved money since its holder last spent.
    moved: BTreeMap<Account, BTreeSet<Name>>,
}

impl Money {
    /// Every account opens with `opening`, and every transfer is of `amount`.
    pub fn new(opening: i64, amount: i64, banks: Group, ledger: NodeId, points: NodeId) -> Self {
        let (holdings, spent, has_made_money, transfers, half_done, moved) = Default::default();
        Self {
            opening,
            amount,
            banks,
            ledger,
            points,
            holdings,
            spent,
            has_made_money,
            transfers,
            half_done,
            moved,
        }
    }

    fn enter_change(&mut self, bank: NodeId, change: &Changed, judge: &mut Judge) {
        let Changed { account, movement, saga, after, .. } = *change;
        let (worth, debt) = (after.balance - after.debt, after.debt);
        let before = self.holdings.insert(account, Holding { bank, worth, debt });
        let gain = worth - before.map_or(self.opening, |before| before.worth);
        judge.measure("debt", (debt - before.map_or(0, |before| before.debt)) as f64);
        judge.tested("no-overdraft");
        if after.balance < 0 && gain < 0 {
            let summary = format_args!("{account}'s balance goes to {}", after.balance);
            judge.about("account", account).cite_all::<Changed>();
            judge.violated("no-overdraft", &[bank], summary);
        }
        let Some(saga) = saga else {
            self.spent -= gain;
            return self.enter_purchase(bank, account, judge);
        };

        let effects = self.transfers.entry(saga).or_default();
        let side = match movement {
            Movement::Debit | Movement::Refund => &mut effects.payer,
            _ => &mut effects.payee,
        };
        side.get_or_insert(Side { account, gain: 0, has_spent: false }).gain += gain;
        judge.tested("no-money-made");
        self.review(bank, saga, gain, judge);
        self.check_total(bank, judge);
    }

    /// Looks at a transfer again, now that it has put `gain` more into one of `bank`'s accounts.
    fn review(&mut self, bank: NodeId, saga: Name, gain: i64, judge: &mut Judge) {
        let effects = &self.transfers[&saga];
        for side in effects.sides() {
            self.moved.entry(side.account).or_default().insert(saga);
            let half_done = self.half_done.entry(side.account).or_default();
            if effects.net() != 0 && side.gain != 0 {
                half_done.insert(saga);
            } else {
                half_done.remove(&saga);
            }
        }
        if gain > 0 && effects.net() > 0 {
            let (made, money) = (effects.net(), effects.money());
            let summary = format_args!("{saga} has made {made} out of nothing: {money}");
            judge.about("saga", saga).cite_all::<Changed>();
            judge.violated("no-money-made", &[bank], summary);
            self.has_made_money = true;
        }
    }

    /// Finds money that no transfer has made, as when a bank forgets a purchase.
    fn check_total(&mut self, bank: NodeId, judge: &mut Judge) {
        let gain: i64 = self.holdings.values().map(|holding| holding.worth - self.opening).sum();
        let made = gain + self.spent;
        if made > 0 && !std::mem::replace(&mut self.has_made_money, true) {
            let summary = format_args!("the banks hold {made} that customers have already spent");
            judge.violated("no-money-made", &[bank], summary);
        }
    }

    /// Puts a bank's accounts back to how they opened.
    fn erase_bank(&mut self, bank: NodeId, judge: &mut Judge) {
        for holding in self.holdings.values_mut().filter(|holding| holding.bank == bank) {
            *holding = Holding { bank, worth: self.opening, debt: 0 };
        }
        let mut gains = Vec::new();
        for (&saga, Effects { payer, payee, .. }) in &mut self.transfers {
            let sides = payer.iter_mut().chain(payee);
            let lost = sides.filter(|side| self.holdings[side.account].bank == bank);
            gains.push((saga, lost.map(|side| -std::mem::take(&mut side.gain)).sum()));
        }
        gains.into_iter().for_each(|(saga, gain)| self.review(bank, saga, gain, judge));
        self.check_total(bank, judge);
    }

    fn enter_purchase(&mut self, bank: NodeId, buyer: Account, judge: &mut Judge) {
        judge.tested("no-double-spend");
        for saga in self.moved.remove(buyer).unwrap_or_default() {
            let Some(Effects { payer: Some(payer), payee: Some(payee), .. }) =
                self.transfers.get_mut(&saga)
            else {
                continue;
            };
            let was_spent_twice = payer.has_spent && payee.has_spent;
            payer.has_spent |= payer.account == buyer && payer.gain >= 0;
            payee.has_spent |= payee.account == buyer && payee.gain > 0;
            if payer.has_spent && payee.has_spent && payee.gain > 0 && !was_spent_twice {
                let (amount, payer, payee) = (payee.gain, payer.account, payee.account);
                let summary =
                    format_args!("{payer} and {payee} have both spent the {amount} of {saga}");
                judge.about("saga", saga).cite_all::<Changed>();
                judge.violated("no-double-spend", &[bank], summary);
            }
        }
    }

    fn check_look(&self, bank: NodeId, &Looked { account, balance }: &Looked, judge: &mut Judge) {
        judge.tested("isolation");
        if let Some(saga) = self.half_done.get(account).and_then(BTreeSet::first) {
            let money = self.transfers[saga].money();
            let summary = format_args!(
                "{account} sees a balance of {balance} in the middle of {saga}: {money}"
            );
            judge.about("saga", saga).violated("isolation", &[bank], summary);
        }
    }
}

impl Books for Money {
    type Entry = Entry;

    fn entry(seen: &Seen) -> Option<Entry> {
        (seen.get().cloned().map(Entry::Bank))
            .or_else(|| seen.get().cloned().map(Entry::Ledger))
            .or_else(|| seen.get().cloned().map(Entry::Points))
    }

    fn services(&self) -> Vec<NodeId> {
        self.banks.iter().chain([self.ledger, self.points]).collect()
    }

    fn read(&self, service: NodeId, disks: &Disks) -> Vec<Entry> {
        if service == self.ledger {
            changes::<Transfer, _>(disks, service).map(Entry::Ledger).collect()
        } else if service == self.points {
            changes::<Transfer, _>(disks, service).map(Entry::Points).collect()
        } else {
            changes::<Transfer, _>(disks, service).map(Entry::Bank).collect()
        }
    }

    fn enter(&mut self, service: NodeId, entry: Entry, judge: &mut Judge) -> Option<Name> {
        match entry {
            Entry::Bank(change) => {
                self.enter_change(service, &change, judge);
                change.saga
            }
            Entry::Ledger(Posted { saga, from, to, amount, is_reversal }) => {
                let effects = self.transfers.entry(saga).or_default();
                *effects.ledger.entry(from).or_default() -= amount;
                *effects.ledger.entry(to).or_default() += amount;
                effects.entries += if is_reversal { -1 } else { 1 };
                judge.measure("reversals", f64::from(is_reversal));
                Some(saga)
            }
            Entry::Points(Awarded { saga, points, .. }) => {
                self.transfers.entry(saga).or_default().points += points;
                Some(saga)
            }
        }
    }

    fn erase(&mut self, service: NodeId, judge: &mut Judge) {
        if service == self.ledger {
            self.transfers.values_mut().for_each(|it| (it.ledger, it.entries) = Default::default());
        } else if service == self.points {
            self.transfers.values_mut().for_each(|effects| effects.points = 0);
        } else {
            self.erase_bank(service, judge);
        }
    }

    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(look) = seen.get() {
            self.check_look(seen.node, look, judge);
        } else if seen.is::<Notified>() {
            judge.measure("notified", 1.0);
        }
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

    fn close(&self, settled: impl Fn(Name) -> bool, earns_a_pass: bool, judge: &mut Judge) {
        let mut is_tested = earns_a_pass;
        for (&account, &Holding { bank, .. }) in &self.holdings {
            let (mut in_ledger, mut in_bank) = (0, 0);
            for (_, effects) in self.transfers.iter().filter(|&(&saga, _)| settled(saga)) {
                in_ledger += effects.ledger.get(account).unwrap_or(&0);
                in_bank += effects
                    .sides()
                    .filter(|it| it.account == account)
                    .map(|it| it.gain)
                    .sum::<i64>();
            }
            if in_ledger != in_bank {
                let summary = format_args!(
                    "transfers come to {in_ledger} for {account} in the ledger, and {in_bank} at {bank}"
                );
                judge.violated("ledger-reconciles", &[bank], summary);
                is_tested = true;
            }
        }
        if is_tested {
            judge.tested_times("ledger-reconciles", self.holdings.len());
        }
    }
}
