//! A transfer between two banks as a saga: risk check, debit, credit, ledger, points, notification.

mod bank;
mod books;
mod effects;
mod offices;

use super::saga::{
    self, Audit, Orchestrator, Saga, Step, Terms,
    participant::{Participant, add},
};
use crate::{model::validation::require_period, prelude::*, workloads::transfer::number_each};
use bank::{ACCOUNTS, Account, Bank, Shortfall};
use books::Money;
use offices::{Ledger, Notifier, Points, Risk};
use std::{collections::BTreeMap, rc::Rc};

/// The place of `debit` among the steps.
const DEBIT: usize = 1;

#[derive(Clone, Copy)]
struct Transfer {
    payer: Account,
    payee: Account,
    amount: i64,
    /// Who takes each step.
    services: [NodeId; 6],
}

impl Terms for Transfer {
    const STEPS: &'static [Step] = &[
        Step { action: "check risk", undo: None },
        Step { action: "debit", undo: Some("refund") },
        Step { action: "credit", undo: Some("take back") },
        Step { action: "post", undo: Some("reverse") },
        Step { action: "give points", undo: Some("take points") },
        // A message cannot be unsent, so it comes after the decision.
        Step { action: "notify", undo: None },
    ];
    const DECISIVE: usize = 5;

    fn service(&self, step: usize) -> NodeId {
        self.services[step]
    }
}

parameters! {
    /// Transfers made by sagas.
    pub(super) struct SagaTransfer {
        /// How many transfers there are. Each account in turn pays the next.
        transfers: u32 [1..=10_000, shrinks] = 1,
        /// The time from one transfer's start to the next.
        interval: Time = Time::millis(100),
        /// How many accounts there are: alice, bob and so on.
        accounts: usize [2..=8, shrinks] = 2,
        /// What each account opens with.
        balance: i64 [0..=1_000_000_000] = 100,
        /// What each transfer moves.
        amount: i64 [1..=1_000_000_000] = 100,
        /// The chance that the risk check refuses a transfer, before any money has moved.
        risk_refusals: f64 [0..=1],
        /// The chance that the points service refuses one, after the money has moved.
        points_refusals: f64 [0..=1],
        /// The chance that a customer who is paid or refunded spends all that is in the account.
        spends: f64 [0..=1],
        /// How long after hearing of the money the customer does so.
        spend_after: Dist = Dist::Uniform(Time::ZERO, Time::millis(50)),
        /// How often some customer looks at an account.
        look_every: OrNone<Time> = OrNone(None),
        /// What a bank does when it must take back money that is no longer there.
        shortfall: Shortfall = Shortfall::Debt,
        #[serde(flatten)]
        saga: saga::Settings = saga::Settings::default(),
    }
}

impl SagaTransfer {
    async fn orchestrate(&self, node: Node, banks: Group, offices: [NodeId; 4]) {
        let [risk, ledger, points, notifier] = offices;
        let orchestrator = Orchestrator::start::<Transfer>(node, self.saga).await;
        number_each(node, self.transfers, self.interval, async |number| {
            let places = [number - 1, number].map(|turn| turn as usize % self.accounts);
            let [payer, payee] = places.map(|place| ACCOUNTS[place]);
            let [from, to] = places.map(|place| banks.get(place % banks.len()));
            let services = [risk, from, to, ledger, points, notifier];
            let transfer = Transfer { payer, payee, amount: self.amount, services };
            orchestrator.spawn(Saga::numbered("transfer", number, transfer));
        })
        .await;
    }
}

impl Model for SagaTransfer {
    const NAME: &'static str = "saga-transfer";

    fn declare(about: &mut About) {
        about
            .summary(
                "A saga moves money between two banks, while customers look at it and spend it.",
            )
            .leaves_out("Collecting a debt: it is only recorded.")
            .leaves_out("Holds, by which a bank would keep unsettled money from being spent.")
            .node("orchestrator", "Begins a transfer every `interval`, and reports how it ends.");
        bank::declare(about);
        offices::declare(about);
        saga::declare(about);
        books::declare(about);
        saga::declare_half_done(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let Self { accounts, balance: opening, amount, shortfall, saga, .. } = *self;
        let (orchestrator, risk) = (cluster.node("orchestrator"), cluster.node("risk"));
        let banks = cluster.group("bank", 2);
        let [ledger, points, notifier, customers] =
            ["ledger", "points", "notifier", "customers"].map(|name| cluster.node(name));

        add(cluster, risk, saga, Risk(self.risk_refusals), Participant::serve);
        for node in banks.iter() {
            let bank = Bank { opening, shortfall, accounts: BTreeMap::new() };
            add(cluster, node, saga, bank, async move |bank| bank::serve(bank, customers).await);
        }
        add(cluster, ledger, saga, Ledger, Participant::serve);
        add(cluster, points, saga, Points(self.points_refusals), Participant::serve);
        add(cluster, notifier, saga, Notifier, Participant::serve);

        if let OrNone(Some(period)) = self.look_every {
            cluster.run(customers, "look", async move |node| {
                bank::look(node, banks, accounts, period).await;
            });
        }
        let model = self.clone();
        cluster.run(customers, "main", async move |node| {
            bank::shop(node, model.spends, &model.spend_after).await;
        });
        cluster.run(orchestrator, "main", async move |node| {
            self.orchestrate(node, banks, [risk, ledger, points, notifier]).await;
        });
        cluster.check(Audit::new(Money::new(opening, amount, banks, ledger, points)));
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("interval", self.interval)?;
        self.look_every.0.map_or(Ok(()), |period| require_period("look_every", period))?;
        self.saga.validate()
    }

    fn duration(&self) -> Time {
        (self.interval.min(Time::YEAR / 10_000) * i64::from(self.transfers)).max(Time::secs(1))
    }

    fn settle(&self) -> Time {
        self.saga.settle(5)
    }
}
