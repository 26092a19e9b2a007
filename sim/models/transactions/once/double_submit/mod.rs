//! One payment, submitted twice.
//!
//! A lock keeps two requests from running together, and has forgotten the first by the time that
//! a retry comes. An idempotency key, stored with the charge, remembers.

mod audit;

use super::{Id, declare_receiver, receive_into};
use crate::{
    checks::exclusion::{Acquired, Key, Mode, Releasing},
    model::validation::{require_period, require_timeouts},
    models::{
        redis_recipe::{Recipe, RedisLock},
        transactions::holder::{self, HeldLocks},
    },
    prelude::*,
    systems::{
        queue::Ack,
        redis::{self, Address, Deployment},
    },
    workloads::{
        lock::{Claim, Lock},
        transfer::number_each,
    },
};
use audit::Audit;
use std::rc::Rc;

/// What each payment is for.
const PRICE: u64 = 50;

messages! {
    const MESSAGES;
    /// The user asks to pay.
    "submit" struct Submit(payment: Id) -> Reply => ("submit #{payment}");
    /// A server asks the bank to take the money.
    "charge" struct Charge(payment: Id) -> Ack => ("charge #{payment}");
    enum Reply {
        /// A server says that the payment went through.
        "paid" Paid(payment: Id) => ("paid #{payment}");
        /// A server got no lock, or no answer from the bank.
        "try-later" TryLater(payment: Id) => ("try-later #{payment}");
    }
}

events! {
    const EVENTS;
    /// The user has sent a payment to a server.
    "payment.submitted" struct Submitted { payment: Id, to: NodeId }
        => ("submits payment {payment} to {to}");
    /// A server has found the payment's lock taken, or has had no answer from Redis.
    "payment.busy" struct Busy { payment: Id } => ("cannot lock payment {payment}, and turns it away");
    /// The bank has taken the money.
    "payment.charged" struct Charged { payment: Id, amount: u64 }
        => ("charges {amount} for payment {payment}");
    /// The user has heard that the payment went through.
    "payment.confirmed" struct Confirmed { payment: Id } => ("hears that payment {payment} is done");
}

parameters! {
    /// A user who pays through servers that share a Redis lock.
    pub(crate) struct DoubleSubmit {
        /// How many payments the user means to make, if `duration` allows.
        payments: u32 [1..=10_000, shrinks] = 1,
        /// The time from the start of one payment to the start of the next.
        interval: Time = Time::secs(1),
        /// How many servers take the user's requests, in turn.
        servers: usize [1..=100, shrinks] = 2,
        /// The time between the two clicks of a double click; "none" for a single click.
        double_click: OrNone<Dist> = OrNone(None),
        /// How long the user waits before submitting again, and a server waits for the bank.
        timeout: Time = Time::secs(1),
        /// How long a server works on a payment before it calls the bank.
        work: Dist = Time::millis(200).into(),
        /// Whether a server holds a Redis lock on the payment while it works.
        lock: bool = true,
        /// How long that lock's lease lasts.
        ttl: Time = Time::secs(10),
        /// Whether the bank keeps each payment's number under a unique key.
        idempotency_key: bool,
        #[serde(flatten)]
        redis: Deployment,
    }
}

impl DoubleSubmit {
    /// The user submits until some server says that it is done.
    async fn pay(self: Rc<Self>, node: Node, servers: Group, payment: Id) {
        let second_click = self.double_click.0.as_ref().map(|gap| node.draw("click", gap));
        let waits = second_click.into_iter().chain(std::iter::repeat(self.timeout));
        let mut calls = Vec::new();
        node.begin(payment, Bar::Phase, format_args!("waits for #{payment}"));
        for (to, wait) in servers.iter().cycle().zip(waits) {
            calls.push(((), node.request(to, Submit(payment))));
            node.emit(Submitted { payment, to }).await;
            let paid = async {
                loop {
                    match next_of(&mut calls).await {
                        Some(((), Ok(Reply::Paid(_)))) => return,
                        Some(_) => {}
                        None => std::future::pending().await,
                    }
                }
            };
            if node.timeout(wait, paid).await.is_some() {
                break;
            }
        }
        node.end(payment);
        node.emit(Confirmed { payment }).await;
    }

    async fn handle(
        self: Rc<Self>,
        node: Node,
        locks: Rc<HeldLocks>,
        peers: (Address, NodeId),
        request: Received<Submit>,
    ) {
        let ((address, bank), payment) = (peers, request.body.0);
        let paid = if self.lock {
            let redis = redis::Client::new(node, address);
            let mut lock = RedisLock::new(redis, Recipe::default(), self.ttl, false);
            let thread = node.random("thread");
            let claim = Claim { key: Key(payment), mode: Mode::Exclusive, thread };
            if let Some(grant) = lock.acquire(node, claim).await {
                node.begin(thread, Bar::Belief, format_args!("holds {}", claim.key));
                locks.add(node);
                node.emit(Acquired { key: claim.key, mode: claim.mode, token: None }).await;
                let paid = self.charge(node, bank, payment).await;
                node.end(thread);
                node.emit(Releasing { key: claim.key }).await;
                locks.remove(node);
                lock.release(node, claim, grant.handle).await;
                paid
            } else {
                node.emit(Busy { payment }).await;
                false
            }
        } else {
            self.charge(node, bank, payment).await
        };
        node.send(
            request.reply_to,
            if paid { Reply::Paid(payment) } else { Reply::TryLater(payment) },
        );
    }

    async fn charge(&self, node: Node, bank: NodeId, payment: Id) -> bool {
        node.sleep(node.draw("work", &self.work)).await;
        node.call(bank, Charge(payment), self.timeout).await.is_ok()
    }
}

impl Model for DoubleSubmit {
    const NAME: &'static str = "double-submit";

    fn declare(about: &mut About) {
        about
            .summary("A user clicks twice or retries, and servers try to charge only once.")
            .leaves_out("The expiry of idempotency keys, and a key that is reused for another sum.")
            .node("user", "Submits each payment until it hears that it is done.")
            .node("server-N", "Locks the payment, works, calls the bank, unlocks and replies.")
            .node("bank", "Keeps the charges.")
            .task("main", "The loop of the user, a server or the bank.")
            .task("payment", "The user's or a server's work on one payment.")
            .messages(MESSAGES)
            .events(EVENTS)
            .event::<Acquired>()
            .event::<Releasing>()
            .safety("pays-once", "charge", "the bank charges again for one payment")
            .liveness(
                "pays-eventually",
                "payment",
                "the bank has no charge for a payment that the user waits for, or was told is done",
            )
            .metric("charged", Fold::Sum, Unit::Count, "Money taken; a payment is for 50.")
            .metric("submissions", Fold::Sum, Unit::Count, "Requests that the user sent.");
        holder::declare(about);
        declare_receiver::<Charged>(about);
        Recipe::declare(about);
        Deployment::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (user, servers) = (cluster.node("user"), cluster.group("server", self.servers));
        let peers @ (_, bank) = (self.redis.add(cluster), cluster.node("bank"));
        let (model, keyed) = (self.clone(), self.idempotency_key);
        cluster.run(user, "main", async move |node| {
            number_each(node, model.payments, model.interval, async |payment| {
                node.spawn("payment", model.clone().pay(node, servers, payment));
            })
            .await;
        });
        cluster.run(servers, "main", async move |node| {
            let locks = Rc::new(HeldLocks::default());
            loop {
                let request = node.receive().await;
                node.spawn("payment", self.clone().handle(node, locks.clone(), peers, request));
            }
        });
        cluster.run(bank, "main", async move |node| {
            receive_into(
                node,
                keyed,
                |Charge(payment)| Charged { payment, amount: PRICE },
                |row| row.payment,
            )
            .await;
        });
        cluster.check(Audit::new(user, bank));
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("timeout", self.timeout)?;
        require_timeouts(&[("ttl", self.ttl)])?;
        self.redis.validate()
    }

    fn duration(&self) -> Time {
        self.interval * i64::from(self.payments) + Time::secs(10)
    }

    fn settle(&self) -> Time {
        self.ttl * 2 + self.work.longest() + self.timeout * 10 + self.redis.settle()
    }
}
