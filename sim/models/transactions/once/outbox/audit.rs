//! Compares the orders with the points, as the two databases hold them.

use super::{Credited, Ordered, POINTS, Published};
use crate::{
    checks::activity::Activity,
    models::transactions::once::{
        Id,
        table::{Change, Reader},
    },
    prelude::*,
    systems::queue::CatchingUp,
};
use std::collections::BTreeMap;

#[derive(Default)]
struct Order {
    committed: Option<Time>,
    /// Whether the database of orders has it.
    exists: bool,
    /// All the points that it was ever given, and those that the consumer's database has.
    credited: u64,
    kept: u64,
}

pub(super) struct Audit {
    order_rows: Reader<Ordered>,
    credit_rows: Reader<Credited>,
    activity: Activity,
    orders: BTreeMap<Id, Order>,
}

impl Audit {
    pub fn new(orders: NodeId, points: NodeId) -> Self {
        Self {
            order_rows: Reader::new(orders),
            credit_rows: Reader::new(points),
            activity: Activity::new([points]),
            orders: BTreeMap::new(),
        }
    }

    fn enter_order(&mut self, change: Change<Ordered>, judge: &mut Judge) {
        match change {
            Change::Added(Ordered { order: id, .. }) => {
                judge.measure("orders", 1.0);
                let order = self.orders.entry(id).or_default();
                order.exists = true;
                if order.committed.replace(judge.now()).is_none() && order.credited == 0 {
                    judge.work_owed();
                }
            }
            Change::Lost(Ordered { order: id, .. }) => {
                self.orders.entry(id).or_default().exists = false;
            }
        }
    }

    fn enter_credit(&mut self, change: Change<Credited>, judge: &mut Judge) {
        let (id, points) = match change {
            Change::Added(Credited { order, points }) => (order, points),
            Change::Lost(Credited { order, points }) => {
                return self.orders.entry(order).or_default().kept -= points;
            }
        };
        judge.tested("credited-once");
        judge.tested("no-phantom-message");
        judge.measure("points", points as f64);
        let Order { committed, credited, kept, .. } = self.orders.entry(id).or_default();
        (*credited, *kept) = (*credited + points, *kept + points);
        if *credited > POINTS {
            let summary = format_args!("order {id} earns {POINTS} points, and has got {credited}");
            judge.about("order", id).cite_all::<Credited>();
            judge.violated("credited-once", &[self.credit_rows.node], summary);
        } else if let Some(committed) = *committed {
            judge.measure("lag", (judge.now() - committed).as_secs());
            judge.work_done();
        }
    }
}

impl Checker for Audit {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.activity.observe(seen);
        if seen.is::<Published>() || seen.is::<CatchingUp>() {
            judge.work_advanced();
        }
        self.order_rows.observe(seen).into_iter().for_each(|it| self.enter_order(it, judge));
        self.credit_rows.observe(seen).into_iter().for_each(|it| self.enter_credit(it, judge));
    }

    fn inspect(&mut self, disks: &Disks) {
        self.order_rows.inspect(disks);
        self.credit_rows.inspect(disks);
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.order_rows.finish().into_iter().for_each(|it| self.enter_order(it, judge));
        self.credit_rows.finish().into_iter().for_each(|it| self.enter_credit(it, judge));
        let (nodes, mut is_broken) = ([self.order_rows.node, self.credit_rows.node], false);
        for (id, &Order { committed, exists, credited, kept }) in &self.orders {
            if let Some(committed) = committed.filter(|_| kept == 0) {
                let fate = if credited == 0 { "never gets" } else { "has lost" };
                let summary =
                    format_args!("order {id} is committed, and {fate} its {POINTS} points");
                judge.about("order", id).cite_all::<Ordered>();
                judge.violated("no-lost-message", &nodes, summary);
                is_broken = true;
                if credited == 0 {
                    judge.measure("lag", (judge.end_of_wait() - committed).as_secs());
                }
            } else if credited > 0 && !exists {
                let summary =
                    format_args!("order {id} has got {credited} points, and does not exist");
                judge.about("order", id).cite_all::<Credited>();
                judge.violated("no-phantom-message", &nodes, summary);
            }
        }
        if is_broken || self.activity.earns_a_pass(true, judge) {
            let committed = self.orders.values().filter(|order| order.committed.is_some());
            judge.tested_times("no-lost-message", committed.count());
        }
    }
}
