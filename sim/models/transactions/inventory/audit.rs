//! Audits the counters: each movement is charged to the booking that caused it.

use super::{Booking, Changed, FILE, Goods, Opened, Stock, journal};
use crate::{checks::activity::Activity, prelude::*};
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn declare(about: &mut About) {
    about
        .safety(
            "stock-balanced",
            "stock change",
            "free, frozen and sold do not add up to the capacity, a sold unit is free again, or \
             one booking has taken more than one unit or given back one that it never had",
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
struct Stockroom {
    goods: Goods,
    stock: Stock,
    shares: BTreeMap<Booking, Stock>,
    /// How many of its database's changes are entered.
    entered: usize,
    /// The changes that its disk holds at the end.
    final_journal: Vec<(Booking, Stock)>,
}

impl Stockroom {
    fn new(goods: Goods) -> Self {
        let (shares, entered, final_journal) = Default::default();
        Self { goods, stock: goods.untouched(), shares, entered, final_journal }
    }

    fn share(&self, booking: Booking) -> Stock {
        self.shares.get(&booking).copied().unwrap_or_default()
    }

    fn enter(&mut self, node: NodeId, booking: Booking, stock: Stock, judge: &mut Judge) {
        let share = self.shares.entry(booking).or_default();
        let was_frozen = share.frozen > 0;
        share.frozen += stock.frozen - self.stock.frozen;
        share.sold += stock.sold - self.stock.sold;
        (self.stock, self.entered) = (stock, self.entered + 1);
        match (was_frozen, share.frozen > 0) {
            (false, true) => judge.work_owed(),
            (true, false) => judge.work_done(),
            _ => {}
        }

        judge.tested("stock-balanced");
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
        judge.about("booking", booking);
        judge.violated("stock-balanced", &[node], format_args!("{node} {wrong}: {stock}"));
    }

    /// The database is the truth: it may hold a change that a crash kept from being told, or have
    /// been lost with the disk.
    fn enter_journal(&mut self, node: NodeId, journal: &[(Booking, Stock)], judge: &mut Judge) {
        if journal.len() < self.entered {
            let (Goods { unit, capacity }, sold) = (self.goods, self.stock.sold);
            if sold > 0 {
                let summary = format_args!(
                    "{node} has sold {sold} of its {capacity} {unit}s, and has all free again"
                );
                judge.violated("stock-balanced", &[node], summary);
            }
            self.frozen().for_each(|_| judge.work_done());
            *self = Self::new(self.goods);
        }
        for &(booking, stock) in &journal[self.entered..] {
            self.enter(node, booking, stock, judge);
        }
    }

    /// The bookings that have units frozen, each with how many.
    fn frozen(&self) -> impl Iterator<Item = (Booking, i64)> {
        self.shares.iter().map(|(&booking, share)| (booking, share.frozen)).filter(|it| it.1 > 0)
    }
}

/// Checks `stock-balanced`, `nothing-frozen` and `atomicity`.
pub(crate) struct Audit {
    stockrooms: BTreeMap<NodeId, Stockroom>,
    activity: Activity,
}

impl Audit {
    pub(in crate::models::transactions) fn new(services: &[(NodeId, Goods)]) -> Self {
        Self {
            stockrooms: services
                .iter()
                .map(|&(node, goods)| (node, Stockroom::new(goods)))
                .collect(),
            activity: Activity::new(services.iter().map(|&(node, _)| node)),
        }
    }

    /// A service that is down is not to blame for a frozen unit, and has not freed it either.
    fn check_frozen(&self, judge: &mut Judge) {
        let (mut is_done, mut is_broken) = (true, false);
        for (&node, stockroom @ Stockroom { goods: Goods { unit, .. }, stock, .. }) in
            &self.stockrooms
        {
            for (booking, units) in stockroom.frozen() {
                judge.measure("left_frozen", units as f64);
                is_done = false;
                if judge.is_running(node) {
                    let summary =
                        format_args!("{node} keeps a {unit} frozen for booking {booking}: {stock}");
                    judge.about("booking", booking).violated("nothing-frozen", &[node], summary);
                    is_broken = true;
                }
            }
        }
        if is_broken || is_done && self.activity.earns_a_pass(is_done, judge) {
            judge.tested_times(
                "nothing-frozen",
                self.stockrooms.values().map(|it| it.entered).sum(),
            );
        }
    }

    fn check_whole(&self, booking: Booking, judge: &mut Judge) {
        let find = |wanted: fn(Stock) -> bool| {
            self.stockrooms.iter().find(|it| wanted(it.1.share(booking)))
        };
        let Some((&seller, sold)) = find(|share| share.sold > 0) else { return };
        judge.tested("atomicity");
        if let Some((&other, missing)) = find(|share| share.sold <= 0 && share.frozen <= 0) {
            let (sold, missing) = (sold.goods.unit, missing.goods.unit);
            let summary =
                format_args!("booking {booking} has bought a {sold} and has no {missing}");
            judge.about("booking", booking).violated("atomicity", &[seller, other], summary);
        } else if find(|share| share.sold <= 0).is_none() {
            judge.measure("booked", 1.0);
        }
    }
}

impl Checker for Audit {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.activity.observe(seen);
        let Some(stockroom) = self.stockrooms.get_mut(&seen.node) else { return };
        if let Some(&Changed { booking, stock, .. }) = seen.get() {
            stockroom.enter(seen.node, booking, stock, judge);
        } else if let Some(Opened { journal, .. }) = seen.get() {
            stockroom.enter_journal(seen.node, journal, judge);
        }
    }

    fn inspect(&mut self, disks: &Disks) {
        for (&node, stockroom) in &mut self.stockrooms {
            stockroom.final_journal =
                journal(stockroom.goods.untouched(), &disks.records(node, FILE));
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        for (&node, stockroom) in &mut self.stockrooms {
            let journal = std::mem::take(&mut stockroom.final_journal);
            stockroom.enter_journal(node, &journal, judge);
        }
        self.check_frozen(judge);
        let bookings: BTreeSet<_> =
            self.stockrooms.values().flat_map(|it| it.shares.keys()).collect();
        bookings.into_iter().for_each(|&booking| self.check_whole(booking, judge));
    }
}
