//! Audits the counters: each movement is charged to the booking that caused it.

use super::{Booking, Changed, Goods, Opened, Stock};
use crate::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn declare(about: &mut About) {
    about
        .safety(
            "stock-balanced",
            "stock change",
            "free, frozen and sold do not add up to the capacity, or one booking has taken more \
             than one unit, or given back one that it never had",
        )
        .liveness("nothing-frozen", "stock change", "a live service is left with a unit frozen")
        .safety(
            "atomicity",
            "sale",
            "at the end one service has sold to a booking, and another holds nothing for it",
        )
        .metric("booked", Fold::Sum, Unit::Count, "Bookings that every service has sold to.")
        .metric("left_frozen", Fold::Sum, Unit::Count, "Units still frozen at the end.");
}

/// One service's stock, and the part of it that each booking has moved.
struct Shelf {
    goods: Goods,
    stock: Stock,
    shares: BTreeMap<Booking, Stock>,
    changes: usize,
}

impl Shelf {
    fn new(goods: Goods) -> Self {
        Self { goods, stock: goods.untouched(), shares: BTreeMap::new(), changes: 0 }
    }

    fn share(&self, booking: Booking) -> Stock {
        self.shares.get(&booking).copied().unwrap_or_default()
    }

    fn enter(&mut self, node: NodeId, booking: Booking, stock: Stock, judge: &mut Judge) {
        let share = self.shares.entry(booking).or_default();
        share.frozen += stock.frozen - self.stock.frozen;
        share.sold += stock.sold - self.stock.sold;
        (self.stock, self.changes) = (stock, self.changes + 1);

        judge.tested("stock-balanced");
        judge.tested("nothing-frozen");
        let (Goods { unit, capacity }, Stock { frozen, sold, .. }) = (self.goods, *share);
        let wrong = if sold > 1 {
            format!("has sold {sold} {unit}s to booking {booking}, which asked for one")
        } else if frozen < 0 || sold < 0 {
            format!("has released a {unit} that booking {booking} did not hold")
        } else if frozen + sold > 1 {
            format!("holds {} {unit}s for booking {booking}, which asked for one", frozen + sold)
        } else if stock.free < 0 || stock.free + stock.frozen + stock.sold != i64::from(capacity) {
            format!("has lost count of its {capacity} {unit}s at booking {booking}")
        } else {
            return;
        };
        judge.violated("stock-balanced", &[node], format_args!("{node} {wrong}: {stock}"));
    }
}

/// Checks `stock-balanced`, `nothing-frozen` and `atomicity`.
pub(crate) struct Audit(BTreeMap<NodeId, Shelf>);

impl Audit {
    pub(in crate::models::transactions) fn new(services: &[(NodeId, Goods)]) -> Self {
        Self(services.iter().map(|&(node, goods)| (node, Shelf::new(goods))).collect())
    }

    fn check_whole(&self, booking: Booking, judge: &mut Judge) {
        let find = |wanted: fn(Stock) -> bool| self.0.iter().find(|it| wanted(it.1.share(booking)));
        let Some((&seller, sold)) = find(|share| share.sold > 0) else { return };
        judge.tested("atomicity");
        if let Some((&other, missing)) = find(|share| share.sold <= 0 && share.frozen <= 0) {
            let (sold, missing) = (sold.goods.unit, missing.goods.unit);
            let summary =
                format_args!("booking {booking} has bought a {sold} and has no {missing}");
            judge.violated("atomicity", &[seller, other], summary);
        } else if find(|share| share.sold <= 0).is_none() {
            judge.measure("booked", 1.0);
        }
    }
}

impl Checker for Audit {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let Some(shelf) = self.0.get_mut(&seen.node) else { return };
        if let Some(&Changed { booking, stock, .. }) = seen.get() {
            shelf.enter(seen.node, booking, stock, judge);
        } else if let Some(Opened { journal, .. }) = seen.get() {
            // The database is the truth: it may hold a change that a crash kept from being told,
            // or have been lost with the disk.
            if journal.len() < shelf.changes {
                *shelf = Shelf::new(shelf.goods);
            }
            for &(booking, stock) in &journal[shelf.changes..] {
                shelf.enter(seen.node, booking, stock, judge);
            }
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        for (&node, Shelf { goods: Goods { unit, .. }, stock, shares, .. }) in &self.0 {
            for (booking, share) in shares.iter().filter(|(_, share)| share.frozen > 0) {
                judge.measure("left_frozen", share.frozen as f64);
                if judge.is_running(node) {
                    let summary =
                        format_args!("{node} keeps a {unit} frozen for booking {booking}: {stock}");
                    judge.violated("nothing-frozen", &[node], summary);
                }
            }
        }
        let bookings: BTreeSet<_> = self.0.values().flat_map(|shelf| shelf.shares.keys()).collect();
        bookings.into_iter().for_each(|&booking| self.check_whole(booking, judge));
    }
}
