//! Try, confirm, cancel: two-phase commit in business terms, as in Seata's TCC mode.
//!
//! A try freezes a unit and commits locally, so no database lock outlives a message. The price is
//! that each service must cope with steps that come twice, out of order, or alone.

use super::inventory::{self, Audit, Booking, Goods, Guard, Order, RepeatedTry, Reply, Step};
use crate::{model::validation::require_period, prelude::*, workloads::transfer::number_each};
use futures_util::FutureExt;
use std::{
    collections::{BTreeMap, VecDeque},
    rc::Rc,
};

events! {
    const EVENTS;
    /// A booking is in the coordinator's log. Its tries follow.
    "booking.begun" struct Begun { booking: Booking } => ("begins booking {booking}");
    /// The coordinator has settled on confirming or cancelling.
    "booking.decided" struct Decided { booking: Booking, step: Step, because: &'static str }
        => ("decides to {step} booking {booking}: {because}");
    /// Both services have answered the last step.
    "booking.finished" struct Finished { booking: Booking } => ("is done with booking {booking}");
}

parameters! {
    /// Try, confirm, cancel.
    pub(super) struct Tcc {
        /// How many trips to book, if `duration` allows. Each needs one seat and one room.
        bookings: u32 [1..=100_000, shrinks] = 1,
        /// The time from the start of one booking to the start of the next.
        interval: Time = Time::millis(100),
        /// The flight's capacity.
        seats: u32 [0..=100_000] = 100,
        /// The hotel's capacity.
        rooms: u32 [0..=100_000] = 100,
        /// How long the coordinator waits for a try, and before it repeats a confirm or a cancel.
        timeout: Time = Time::secs(1),
        /// What a service remembers of each booking.
        guard: Guard = Guard::None,
        /// How many times the coordinator sends a try that gets no answer, before it cancels.
        tries: u32 [1..=16] = 1,
        /// What a try is to a service that has had one for the same booking.
        repeated_try: RepeatedTry = RepeatedTry::SameBranch,
    }
}

/// A booking's next step if the coordinator should restart, or none once it is finished.
type Record = (Booking, Option<Step>);

#[derive(Clone, Copy)]
struct Coordinator {
    node: Node,
    services: [NodeId; 2],
    timeout: Time,
    tries: u32,
}

impl Coordinator {
    async fn book(self, booking: Booking) {
        let node = self.node;
        self.log((booking, Some(Step::Cancel))).await;
        node.begin(booking, Bar::Phase, format_args!("try #{booking}"));
        node.emit(Begun { booking }).await;

        match self.try_all(booking).await {
            Some(true) => {
                self.log((booking, Some(Step::Confirm))).await;
                self.finish(booking, Step::Confirm, "both tries succeeded").await;
            }
            Some(false) => self.finish(booking, Step::Cancel, "a try was refused").await,
            None => self.finish(booking, Step::Cancel, "a try went unanswered").await,
        }
    }

    /// Whether both services have frozen a unit. None if one has not answered.
    async fn try_all(self, booking: Booking) -> Option<bool> {
        let (node, order) = (self.node, Order { step: Step::Try, booking });
        let (mut silent, mut all_frozen) = (self.services.to_vec(), true);
        let is_frozen = |reply| matches!(reply, Ok(Reply { done: true }));
        for _ in 0..self.tries {
            let mut calls: VecDeque<_> =
                silent.drain(..).map(|to| (to, node.request(to, order))).collect();
            node.timeout(self.timeout, async {
                while let Some((_, call)) = calls.front_mut() {
                    all_frozen &= is_frozen(call.await);
                    calls.pop_front();
                }
            })
            .await;
            // The second may have answered while the first was awaited.
            for (service, call) in calls {
                match call.now_or_never() {
                    Some(reply) => all_frozen &= is_frozen(reply),
                    None => silent.push(service),
                }
            }
            if silent.is_empty() {
                return Some(all_frozen);
            }
        }
        None
    }

    /// Both services get a cancel, whatever they answered: silence may hide a try that worked.
    async fn finish(self, booking: Booking, step: Step, because: &'static str) {
        let Self { node, services, timeout, .. } = self;
        node.begin(booking, Bar::Belief, format_args!("{step} #{booking}"));
        node.emit(Decided { booking, step, because }).await;
        let order = Order { step, booking };
        for branch in
            services.map(|to| node.spawn("branch", node.call_until_answered(to, order, timeout)))
        {
            if branch.join().await.is_none() {
                return;
            }
        }
        self.log((booking, None)).await;
        node.end(booking);
        node.emit(Finished { booking }).await;
    }

    async fn log(self, record: Record) {
        self.node.append("log", record);
        self.node.sync().await;
    }

    async fn recover(self) {
        // A crash may have come between a write and its sync.
        self.node.sync().await;
        let latest: BTreeMap<_, _> = self.node.records::<Record>("log").into_iter().collect();
        for (booking, step) in latest {
            if let Some(step) = step {
                self.node.spawn("booking", self.finish(booking, step, "the log says so"));
            }
        }
    }
}

impl Model for Tcc {
    const NAME: &'static str = "tcc";

    fn declare(about: &mut About) {
        about
            .summary("A coordinator freezes a seat and a room, then confirms both or cancels both.")
            .follows(
                "Seata 2's fence, but with one branch for each booking and service. In Seata each \
                 call registers a new branch, so a repeated try reserves twice: for that, set \
                 `repeated_try = \"new-branch\"`.",
            )
            .leaves_out(
                "Seata's split of the coordinator from the application that sends the tries.",
            )
            .leaves_out("The messages that register a branch: a service counts its own.")
            .leaves_out("The clean-up of old fence rows, and races between local transactions.")
            .node("coordinator", "Runs each booking, and finishes it from its log after a restart.")
            .node("flight", "Sells seats.")
            .node("hotel", "Sells rooms.")
            .task("main", "A service's loop, or the coordinator's start of bookings.")
            .task("booking", "The coordinator's work on one booking.")
            .task("branch", "Repeats one confirm or cancel until it is answered.")
            .events(EVENTS);
        inventory::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let Self { bookings, interval, seats, rooms, timeout, guard, tries, repeated_try } = *self;
        let flight = (cluster.node("flight"), Goods { unit: "seat", capacity: seats });
        let coordinator = cluster.node("coordinator");
        let hotel = (cluster.node("hotel"), Goods { unit: "room", capacity: rooms });
        for (service, goods) in [flight, hotel] {
            cluster.run(service, "main", async move |node| {
                inventory::serve(node, goods, guard, repeated_try).await;
            });
        }
        cluster.run(coordinator, "main", async move |node| {
            let coordinator = Coordinator { node, services: [flight.0, hotel.0], timeout, tries };
            coordinator.recover().await;
            number_each(node, bookings, interval, async |number| {
                node.spawn("booking", coordinator.book(number.into()));
            })
            .await;
        });
        cluster.check(Audit::new(&[flight, hotel]));
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_period("timeout", self.timeout)
    }

    fn duration(&self) -> Time {
        self.interval * i64::from(self.bookings - 1) + Time::secs(10)
    }

    fn settle(&self) -> Time {
        self.timeout * (19 + i64::from(self.tries))
    }
}
