//! The message table, or transactional outbox (Pritchett, "BASE: An Acid Alternative", 2008).
//!
//! An order must go into a database, and word of it into a queue. No order of the two writes
//! survives a crash between them. So the message goes into the database too, in the order's own
//! transaction, and a relay carries it on from there.

mod audit;

use super::{
    Id, declare_receiver, receive_into,
    table::{self, Table},
};
use crate::{
    model::validation::require_period,
    prelude::*,
    systems::queue::{self, Deliver, Letter},
    workloads::transfer::number_each,
};
use audit::Audit;
use std::rc::Rc;

/// The loyalty points that one order earns.
const POINTS: u64 = 10;

events! {
    const EVENTS;
    /// An order is in the database, with its row in the message table if there is one.
    "order.committed" struct Ordered { order: Id, has_message: bool }
        => ("commits order {order}{}", if *has_message { " and its message, in one transaction" } else { "" });
    /// The queue has confirmed an order's message.
    "message.published" struct Published { order: Id } => ("has published order {order}");
    /// The consumer has added an order's points to the customer's account.
    "points.credited" struct Credited { order: Id, points: u64 }
        => ("credits {points} points for order {order}");
}

parameters! {
    enum Publish {
        /// The service commits the order, and then sends the message.
        AfterCommit,
        /// The service sends the message, and then commits the order.
        BeforeCommit,
        /// The service commits both to its database, and a relay sends the message.
        MessageTable,
    }

    /// An order service that tells a points service, through a queue.
    #[derive(Copy)]
    pub(crate) struct Outbox {
        /// How many orders to take, if `duration` allows.
        orders: u32 [1..=10_000, shrinks] = 10,
        /// The time from the start of one order to the start of the next.
        interval: Time = Time::millis(100),
        /// How an order's message reaches the queue.
        publish: Publish = Publish::AfterCommit,
        /// Whether the consumer keeps the orders that it has credited under a unique key.
        deduplicate: bool,
        /// How often the relay looks in the message table.
        poll: Time = Time::millis(100),
        /// How long the producer and the queue wait for an acknowledgement before they send again.
        timeout: Time = Time::secs(1),
    }
}

impl Outbox {
    async fn take_orders(self, node: Node, queue: NodeId) {
        let orders = Rc::new(Table::open(node).await);
        let has_message = self.publish == Publish::MessageTable;
        if has_message {
            node.spawn("relay", self.relay(node, queue, orders.clone()));
        }
        number_each(node, self.orders, self.interval, async |order| {
            if self.publish == Publish::BeforeCommit {
                self.send(node, queue, order).await;
            }
            let is_owed = self.publish == Publish::AfterCommit;
            if is_owed {
                node.sketch("unpublished messages", || Sketch::queue([format!("order {order}")]));
            }
            orders.insert(Ordered { order, has_message }).await;
            if is_owed {
                self.send(node, queue, order).await;
                node.sketch("unpublished messages", || Sketch::queue(None::<Id>));
            }
        })
        .await;
    }

    async fn relay(self, node: Node, queue: NodeId, orders: Rc<Table<Ordered>>) {
        for sent in node.load("sent").unwrap_or(0_usize).. {
            while orders.rows().len() <= sent {
                node.sleep(self.poll).await;
            }
            let order = orders.rows()[sent].order;
            self.send(node, queue, order).await;
            // A crash just here sends the message twice. Marking it first would lose it instead.
            node.save("sent", sent + 1);
            node.sync().await;
        }
    }

    async fn send(self, node: Node, queue: NodeId, order: Id) {
        let message = queue::Publish(Letter::new(order, "credit the points"));
        node.call_until_answered(queue, message, self.timeout).await;
        node.emit(Published { order }).await;
    }
}

impl Model for Outbox {
    const NAME: &'static str = "outbox";

    fn declare(about: &mut About) {
        about
            .summary(
                "A service commits orders, and a queue tells another to credit points for each.",
            )
            .follows("The message table of Pritchett's \"BASE: An Acid Alternative\" (2008).")
            .leaves_out("Change-data capture in place of polling, and the clean-up of sent rows.")
            .node("orders", "Commits each order to its own database, and publishes it.")
            .node("points", "Consumes the queue, and credits points.")
            .task("main", "A node's loop.")
            .task("relay", "Carries rows from the message table to the queue.")
            .events(EVENTS)
            .liveness("no-lost-message", "order", "a committed order has no points at the end")
            .safety(
                "no-phantom-message",
                "credit",
                "points go to an order that never commits, or is lost",
            )
            .safety("credited-once", "credit", "an order's points are credited again")
            .metric("orders", Fold::Sum, Unit::Count, "Orders committed.")
            .metric("points", Fold::Sum, Unit::Count, "Points credited; an order earns ten.")
            .metric(
                "lag",
                Fold::Mean,
                Unit::Seconds,
                "From an order's commit to its first credit, or to the end of the run.",
            );
        table::declare::<Ordered>(about);
        queue::declare(about);
        declare_receiver::<Credited>(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let model = *self;
        let [orders, queue, points] = ["orders", "queue", "points"].map(|name| cluster.node(name));
        cluster.run(orders, "main", async move |node| model.take_orders(node, queue).await);
        cluster
            .run(queue, "main", async move |node| queue::serve(node, points, model.timeout).await);
        cluster.run(points, "main", async move |node| {
            receive_into(
                node,
                model.deduplicate,
                |Deliver(letter)| Credited { order: letter.id, points: POINTS },
                |row| row.order,
            )
            .await;
        });
        cluster.check(Audit::new(orders, points));
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("poll", self.poll)?;
        require_period("timeout", self.timeout)
    }

    fn duration(&self) -> Time {
        self.interval * i64::from(self.orders) + Time::secs(10)
    }

    fn settle(&self) -> Time {
        self.poll + self.timeout * (15 + i64::from(self.orders))
    }
}
