//! Best-effort notification: the last step of a transfer, which must not be able to undo it.
//!
//! The bank tries one channel a few times, then another, and then writes the failure down for a
//! person or a nightly job.

mod audit;

use super::{
    Id, declare_receiver, receive_into,
    table::{self, Table},
};
use crate::{
    model::validation::require_period, prelude::*, systems::queue::Ack,
    workloads::transfer::number_each,
};
use audit::Audit;
use std::{collections::BTreeSet, rc::Rc};

/// What each transfer moves.
const AMOUNT: i64 = 100;

messages! {
    const MESSAGES;
    /// Asks a channel to tell the customer.
    "notice" struct Notice(transfer: Id) -> Ack => ("notice #{transfer}");
}

events! {
    const EVENTS;
    /// The bank has committed a change to the payee's balance.
    "transfer.posted" struct Posted { transfer: Id, amount: i64 }
        => ("{} transfer {transfer} of {}", if *amount < 0 { "reverses" } else { "commits" }, amount.abs());
    /// One try has had no answer.
    "notice.unanswered" struct Unanswered { transfer: Id, channel: NodeId, attempt: u32 }
        => ("has no answer from {channel} on transfer {transfer}, try {attempt}");
    /// A channel has passed a notice on to the customer.
    "notice.delivered" struct Delivered { transfer: Id }
        => ("tells the customer of transfer {transfer}");
    /// The bank has given up, and has written that in its failure table.
    "notice.failed" struct Failed { transfer: Id }
        => ("puts transfer {transfer} in its table of failed notices");
}

parameters! {
    enum OnFailure {
        /// It writes a row in the failure table.
        Record,
        /// It does nothing.
        Forget,
        /// It treats the notice as part of the transfer, and takes the money back.
        Reverse,
    }

    /// A bank that notifies its customer of transfers.
    #[derive(Copy)]
    pub(crate) struct Notify {
        /// How many transfers to make, if `duration` allows.
        transfers: u32 [1..=10_000, shrinks] = 10,
        /// The time from the start of one transfer to the start of the next.
        interval: Time = Time::millis(100),
        /// How many times the bank tries each channel.
        tries: u32 [1..=16] = 3,
        /// How long it waits for a channel's answer.
        timeout: Time = Time::millis(500),
        /// The wait before the second try. It doubles before each later one.
        backoff: Time = Time::secs(1),
        /// Whether it tries e-mail once SMS has failed.
        fallback: bool = true,
        /// Whether a notice carries the transfer's number, which a channel delivers only once.
        keyed: bool,
        /// What it does when every try has failed.
        on_failure: OnFailure = OnFailure::Record,
    }
}

struct Bank {
    node: Node,
    model: Notify,
    channels: Vec<NodeId>,
    ledger: Table<Posted>,
    failures: Table<Failed>,
}

impl Bank {
    async fn run(self: Rc<Self>) {
        let node = self.node;
        for transfer in self.unsettled() {
            node.spawn("notice", self.clone().notify(transfer));
        }
        number_each(node, self.model.transfers, self.model.interval, async |transfer| {
            self.ledger.insert(Posted { transfer, amount: AMOUNT }).await;
            node.spawn("notice", self.clone().notify(transfer));
        })
        .await;
    }

    /// The transfers whose notices a crash has cut short.
    fn unsettled(&self) -> Vec<Id> {
        let ledger = self.ledger.rows();
        let mut settled: BTreeSet<Id> = self.node.records("settled").into_iter().collect();
        settled.extend(self.failures.rows().iter().map(|row| row.transfer));
        settled.extend(ledger.iter().filter(|row| row.amount < 0).map(|row| row.transfer));
        ledger.iter().map(|row| row.transfer).filter(|id| !settled.contains(id)).collect()
    }

    async fn notify(self: Rc<Self>, transfer: Id) {
        if !self.try_channels(transfer).await {
            match self.model.on_failure {
                OnFailure::Record => self.failures.insert(Failed { transfer }).await,
                OnFailure::Forget => {}
                OnFailure::Reverse => {
                    self.ledger.insert(Posted { transfer, amount: -AMOUNT }).await
                }
            }
        }
        self.node.append("settled", transfer);
        self.node.end(transfer);
    }

    async fn try_channels(&self, transfer: Id) -> bool {
        let (node, Notify { tries, timeout, backoff, .. }) = (self.node, self.model);
        for &channel in &self.channels {
            node.begin(transfer, Bar::Phase, format_args!("#{transfer} by {channel}"));
            for attempt in 1..=tries {
                if node.call(channel, Notice(transfer), timeout).await.is_ok() {
                    return true;
                }
                node.emit(Unanswered { transfer, channel, attempt }).await;
                if attempt < tries {
                    node.sleep(backoff * (1 << (attempt - 1))).await;
                }
            }
        }
        false
    }
}

impl Model for Notify {
    const NAME: &'static str = "best-effort-notify";

    fn declare(about: &mut About) {
        about
            .summary(
                "A bank commits a transfer, then tries a bounded number of times to tell of it.",
            )
            .leaves_out(
                "The last hop to the customer, and whoever works through the failure table.",
            )
            .node("bank", "Commits transfers, and sends a notice of each.")
            .node("sms", "The first channel.")
            .node("email", "The second channel. It does not know what the first has delivered.")
            .task("main", "A node's loop.")
            .task("notice", "The bank's tries for one transfer.")
            .messages(MESSAGES)
            .events(EVENTS)
            .safety("transfer-stands", "transfer", "the payee loses money that had been committed")
            .safety("notified-once", "notice", "one channel tells the customer of a transfer again")
            .liveness(
                "accounted-for",
                "transfer",
                "a transfer stands, the customer was not told, and the failure table lacks it",
            )
            .liveness(
                "customer-told",
                "transfer",
                "a transfer stands, and the customer was not told",
            )
            .optional("customer-told")
            .metric("notified", Fold::Sum, Unit::Count, "Transfers that the customer was told of.")
            .metric("told_by_both", Fold::Sum, Unit::Count, "Transfers that both channels told of.")
            .metric("failures", Fold::Sum, Unit::Count, "Rows in the failure table.");
        table::declare::<Posted>(about);
        table::declare::<Failed>(about);
        declare_receiver::<Delivered>(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let model = *self;
        let [sms, bank, email] = ["sms", "bank", "email"].map(|name| cluster.node(name));
        cluster.run(bank, "main", async move |node| {
            let channels = if model.fallback { vec![sms, email] } else { vec![sms] };
            let (ledger, failures) = (Table::open(node).await, Table::open(node).await);
            Rc::new(Bank { node, model, channels, ledger, failures }).run().await;
        });
        for channel in [sms, email] {
            cluster.run(channel, "main", async move |node| {
                receive_into(
                    node,
                    model.keyed,
                    |Notice(transfer)| Delivered { transfer },
                    |row| row.transfer,
                )
                .await;
            });
        }
        cluster.check(Audit::new(bank, [sms, email]));
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("timeout", self.timeout)
    }

    fn duration(&self) -> Time {
        self.interval * i64::from(self.transfers) + Time::secs(10)
    }

    fn settle(&self) -> Time {
        let channel = self.timeout * i64::from(self.tries) + self.backoff * (1 << (self.tries - 1));
        channel * 2 + Time::secs(10)
    }
}
