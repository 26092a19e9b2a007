//! Booking a trip as a saga: a seat, a room and a charge, each in a service of its own.

mod holdings;
mod services;
mod travel;

pub(super) use travel::TravelBooking;

use super::saga::{
    self, Audit, Compensate, Orchestrator, Saga, UndoOrder,
    choreography::{self, Origin},
    participant::{self, Participant},
    shared_log,
};
use crate::{
    checks::activity::Asked, model::validation::require_period, prelude::*,
    workloads::transfer::number_each,
};
use holdings::Holdings;
use services::{Seller, Trade, Trip};
use std::rc::Rc;

parameters! {
    enum Style {
        /// An orchestrator calls each service in turn.
        Orchestrated,
        /// Each service calls the next. `orchestrator-1` only begins trips and reports their ends.
        Choreographed,
    }

    /// Trips booked by sagas.
    pub(super) struct SagaBooking {
        /// Who moves a saga from one step to the next.
        style: Style = Style::Orchestrated,
        /// How many trips are asked for.
        trips: u32 [1..=10_000, shrinks] = 1,
        /// The time from one trip's start to the next.
        interval: Time = Time::millis(100),
        /// How many seats the airline has, and how many rooms the hotel.
        capacity: u32 [1..=1000] = 100,
        /// The chance that a card is declined.
        declines: f64 [0..=1],
        #[serde(flatten)]
        saga: saga::Settings = saga::Settings::default(),
        /// How many orchestrators there are. Several share a log, and take turns under a lease.
        orchestrators: usize [1..=9, shrinks] = 1,
        /// How long that lease lasts. It is renewed every third of this.
        lease: Time = Time::secs(1),
        /// Whether the shared log refuses entries made under an earlier lease.
        fencing: bool = true,
    }
}

impl SagaBooking {
    async fn begin_trips(&self, node: Node, trip: Trip) {
        let saga = |number| Saga::numbered("trip", number, trip);
        let Self { trips, interval, .. } = *self;
        if self.style == Style::Choreographed {
            let mut origin = Origin::start::<Trip>(node, self.saga.timeout).await;
            number_each(node, trips, interval, async |number| origin.begin(saga(number)).await)
                .await;
        } else {
            node.set_role("leader", true);
            let orchestrator = Orchestrator::start::<Trip>(node, self.saga).await;
            number_each(node, trips, interval, async |number| orchestrator.spawn(saga(number)))
                .await;
        }
    }

    async fn take_turns(&self, node: Node, log: NodeId, trip: Trip) {
        let Self { trips, interval, .. } = *self;
        let lead = |orchestrator: Orchestrator, last: u32| async move {
            for number in (last + 1..=trips).take_while(|_| node.takes_new_work()) {
                node.witness(Asked { number, is_last: number == trips });
                orchestrator.spawn(Saga::numbered("trip", number, trip));
                node.sleep(interval).await;
            }
        };
        shared_log::compete::<Trip, _>(node, log, self.lease, self.saga, lead).await;
    }
}

impl Model for SagaBooking {
    const NAME: &'static str = "saga-booking";

    fn declare(about: &mut About) {
        about
            .summary("A saga books a seat and a room and charges a card, or undoes what it did.")
            .leaves_out("A message broker: in a choreography each service delivers its own outbox.")
            .node("orchestrator-N", "Begins a trip every `interval`, and reports how it ends.")
            .role("leader", "The orchestrator that believes that it is in charge.");
        services::declare(about);
        holdings::declare(about);
        saga::declare(about);
        shared_log::declare(about);
        choreography::declare(about);
        saga::declare_half_done(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let Self { style, capacity: count, declines, saga, lease, fencing, .. } = *self;
        let orchestrators = cluster.group("orchestrator", self.orchestrators);
        let log = (self.orchestrators > 1).then(|| cluster.node("saga-log"));
        let services = ["airline", "hotel", "payment"].map(|name| cluster.node(name));
        let trip = Trip { services, seat: None };

        cluster.run(orchestrators, "main", async move |node| match log {
            Some(log) => self.take_turns(node, log, trip).await,
            None => self.begin_trips(node, trip).await,
        });
        if let Some(log) = log {
            cluster.run(log, "main", async move |node| {
                shared_log::serve::<Trip>(node, lease, fencing).await;
            });
        }
        let trades = [
            Trade::Seats { count, checks: true },
            Trade::Rooms { count },
            Trade::Charges { declines },
        ];
        for (node, trade) in services.into_iter().zip(trades) {
            let serve = async move |seller: Participant<Trip, Seller>| match style {
                Style::Orchestrated => seller.serve().await,
                Style::Choreographed => {
                    choreography::serve(seller, orchestrators.get(0), saga).await
                }
            };
            participant::add(cluster, node, saga, Seller::new(trade), serve);
        }
        cluster.check(Audit::new(Holdings::new(services)));
    }

    fn validate(&self) -> Result<(), Invalid> {
        let saga::Settings { log, compensate, undo_order, .. } = self.saga;
        let for_orchestrators = [
            ("log", !log),
            ("compensate", compensate != Compensate::All),
            ("undo_order", undo_order != UndoOrder::Reverse),
            ("orchestrators", self.orchestrators > 1),
        ];
        if self.style == Style::Choreographed
            && let Some((name, _)) = for_orchestrators.into_iter().find(|&(_, is_set)| is_set)
        {
            let message = format!("a choreography has no use for `{name}`; leave it out");
            return Err(Invalid::new(name, message));
        }
        if self.orchestrators > 1 && !log {
            return Err(Invalid::new(
                "log",
                "orchestrators take over through the log; set it to true",
            ));
        }
        if self.lease < Time::millis(3) {
            return Err(Invalid::new("lease", "`lease` is too short; write \"3ms\" or more"));
        }
        require_period("interval", self.interval)?;
        self.saga.validate()
    }

    fn duration(&self) -> Time {
        (self.interval.min(Time::YEAR / 10_000) * i64::from(self.trips)).max(Time::secs(5))
    }

    fn settle(&self) -> Time {
        (self.saga.settle(3) + self.lease * 2).min(Time::YEAR)
    }
}
