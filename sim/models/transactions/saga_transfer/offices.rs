//! The services around the banks. Each only adds rows: a compensation is a row of the opposite sign.

use super::{Transfer, bank::Account};
use crate::{
    models::transactions::saga::{Direction, Name, Order, participant::Service},
    prelude::*,
};

/// What a payer earns for a transfer.
pub(super) const POINTS: i64 = 10;

events! {
    const EVENTS;
    /// The risk check has passed a transfer.
    "risk.cleared" pub(super) struct Cleared { saga: Name } => ("clears {saga}");
    /// The ledger has a new entry. None is ever changed or removed.
    "ledger.posted" pub(super) struct Posted { saga: Name, from: Account, to: Account, amount: i64, is_reversal: bool }
        => ("posts {}{amount} from {from} to {to} for {saga}", if *is_reversal { "a reversal of " } else { "" });
    /// Points were given, or taken back.
    "points.changed" pub(super) struct Awarded { saga: Name, account: Account, points: i64 }
        => ("enters {points:+} points for {account} for {saga}");
    /// The payee was told of a transfer that stands.
    "payee.notified" pub(super) struct Notified { saga: Name, account: Account }
        => ("tells {account} of {saga}");
}

pub(super) fn declare(about: &mut About) {
    about
        .node("risk", "Checks a transfer, before any money moves.")
        .node("ledger", "Records a transfer once the banks have moved the money.")
        .node("points", "Gives the payer points, the last step that can fail the transfer.")
        .node("notifier", "Tells the payee of a confirmed transfer.")
        .events(EVENTS);
}

/// It refuses with this chance.
#[derive(Clone)]
pub(super) struct Risk(pub f64);

impl Service<Transfer> for Risk {
    type Change = Cleared;

    fn decide(&self, node: Node, order: &Order<Transfer>) -> Result<Option<Cleared>, &'static str> {
        if node.chance("refuse", self.0) {
            return Err("it looks like fraud");
        }
        Ok(Some(Cleared { saga: order.saga.name }))
    }
}

#[derive(Clone)]
pub(super) struct Ledger;

impl Service<Transfer> for Ledger {
    type Change = Posted;

    fn decide(&self, _: Node, order: &Order<Transfer>) -> Result<Option<Posted>, &'static str> {
        let Transfer { payer, payee, amount, .. } = order.saga.terms;
        let is_reversal = order.direction == Direction::Undo;
        let (from, to) = if is_reversal { (payee, payer) } else { (payer, payee) };
        Ok(Some(Posted { saga: order.saga.name, from, to, amount, is_reversal }))
    }
}

/// It refuses with this chance.
#[derive(Clone)]
pub(super) struct Points(pub f64);

impl Service<Transfer> for Points {
    type Change = Awarded;

    fn decide(&self, node: Node, order: &Order<Transfer>) -> Result<Option<Awarded>, &'static str> {
        let points = match order.direction {
            Direction::Do if node.chance("refuse", self.0) => return Err("its rules forbid it"),
            Direction::Do => POINTS,
            Direction::Undo => -POINTS,
        };
        Ok(Some(Awarded { saga: order.saga.name, account: order.saga.terms.payer, points }))
    }
}

#[derive(Clone)]
pub(super) struct Notifier;

impl Service<Transfer> for Notifier {
    type Change = Notified;

    fn decide(&self, _: Node, order: &Order<Transfer>) -> Result<Option<Notified>, &'static str> {
        Ok(Some(Notified { saga: order.saga.name, account: order.saga.terms.payee }))
    }
}
