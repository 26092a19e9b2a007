//! A whole booking flow, from the parts that the other models use: a Snowflake order id, a Redis
//! lock on the flight, a seat map in ring-routed caches, and a saga.

use super::{
    holdings::{self, Holdings},
    services::{self, Item, Seat, Seller, Trade, Trip},
};
use crate::{
    checks::{
        activity::Served,
        exclusion::{Key, Mode},
        uniqueness::{Issued, Refused, Uniqueness},
    },
    model::validation::{require_period, require_timeouts},
    models::{
        redis_recipe::{Recipe, RedisLock},
        transactions::{
            holder::{self, HeldLocks},
            saga::{
                self, Audit, Name, Orchestrator, Saga,
                participant::{self, Participant},
            },
        },
    },
    prelude::*,
    systems::{
        cache::{
            self, Answer, Command,
            placement::{Hashed, Member, Method, Placement},
        },
        redis::{Address, Client, Deployment},
        snowflake::{self, Generator},
    },
    workloads::{
        lock::{Claim, Lock},
        transfer::number_each,
    },
};
use std::rc::Rc;

/// How many points each cache has on the ring.
const POINTS: usize = 16;
/// The wait between tries for the lock.
const RETRY: Dist = Dist::Uniform(Time::millis(20), Time::millis(80));

events! {
    const EVENTS;
    /// An application server believes that it holds a flight's lock.
    "flight.locked" struct Locked { flight: u32, saga: Name } => ("locks flight {flight} for {saga}");
    /// It has chosen a seat from a seat map, which may be out of date.
    "seat.chosen" struct Chosen { seat: u32, saga: Name, source: NodeId }
        => ("picks seat {seat} for {saga} from {source}'s seat map");
    /// A trip is turned away before its saga begins.
    "trip.dropped" struct Dropped { saga: Name, because: &'static str }
        => ("turns {saga} away: {because}");
}

events! {
    const REMARKS;
    /// After a booking, the seat map could not be fetched, or the cache did not confirm it.
    "seats.unrefreshed" struct Unrefreshed { flight: u32, seat: u32, saga: Name, cache: NodeId }
        => ("fails to refresh {cache}'s seat map after {saga}, so it may still offer seat {seat}");
}

messages! {
    const MESSAGES;
    /// Asks the airline for a flight's seat map.
    #[derive(Copy)]
    "get-seats" struct GetSeats(flight: u32) -> SeatMap => ("seats of flight {flight}?");
    /// A flight's seat map.
    #[derive(Copy, PartialEq, Eq, PartialOrd, Ord)]
    "seats" struct SeatMap {
        /// It comes first, so that a cache keeps the newest map that it has seen.
        version: u64,
        /// Bit 0 is seat 1.
        free: u64,
    } => ("{} free", free.count_ones());
}

parameters! {
    /// A travel agent's booking flow.
    pub(crate) struct TravelBooking {
        /// How many application servers there are. Each orchestrates its own sagas.
        apps: usize [1..=30, shrinks] = 2,
        /// How many trips each of them is asked for.
        trips: u32 [1..=1000, shrinks] = 10,
        /// The time from one of a server's trips to its next.
        interval: Time = Time::millis(250),
        /// How many flights there are. A trip picks one at random.
        flights: u32 [1..=15, shrinks] = 3,
        /// How many seats a flight has. The hotel has a room for each.
        seats: u32 [1..=64] = 64,
        /// The chance that a card is declined.
        declines: f64 [0..=1],
        /// How many caches hold the seat maps.
        caches: usize [1..=100, shrinks] = 2,
        /// Whether a server locks the flight while it books.
        lock: bool = true,
        /// How long the lock lasts, and how long a server tries to get it.
        ttl: Time = Time::millis(500),
        /// Whether the airline refuses a seat that is taken, or trusts the lock and the seat map.
        check_seat: bool = true,
        #[serde(flatten)]
        ids: snowflake::Settings = snowflake::Settings::default(),
        #[serde(flatten)]
        saga: saga::Settings = saga::Settings::default(),
        #[serde(flatten)]
        redis: Deployment,
    }
}

/// What an application server is told of the others.
struct Site {
    model: Rc<TravelBooking>,
    redis: Address,
    ring: Placement,
    services: [NodeId; 3],
}

impl Site {
    async fn run(self: Rc<Self>, node: Node) {
        let (model, position) = (&self.model, node.id().index());
        let orchestrator = Orchestrator::start::<Trip>(node, model.saga).await;
        let mut generator = Generator::start(node, position, model.ids).await;
        let locks = Rc::new(HeldLocks::default());
        number_each(node, model.trips, model.interval, async |own| {
            let number = (own - 1) * model.apps as u32 + position as u32 + 1;
            let Ok(id) = generator.next().await else {
                return node.emit(Refused { count: 1 }).await;
            };
            node.detail(snowflake::Fields(id));
            node.emit(Issued { id, count: 1 }).await;
            let (site, locks, name) = (self.clone(), locks.clone(), Name { noun: "trip", number });
            node.spawn("saga", async move {
                if let Err(because) =
                    site.book_under_lock(node, &locks, orchestrator, name, id).await
                {
                    node.measure("turned_away", 1.0);
                    node.emit(Dropped { saga: name, because }).await;
                }
            });
        })
        .await;
    }

    async fn book_under_lock(
        &self,
        node: Node,
        locks: &HeldLocks,
        orchestrator: Orchestrator,
        name: Name,
        id: u64,
    ) -> Result<(), &'static str> {
        let TravelBooking { flights, ttl, .. } = *self.model;
        let flight = node.random_below("flight", flights as usize) as u32 + 1;
        let book = self.book(node, orchestrator, name, id, flight);
        if !self.model.lock {
            return book.await;
        }
        let mut lock = RedisLock::new(Client::new(node, self.redis), Recipe::default(), ttl, false);
        let claim =
            Claim { key: Key(flight), mode: Mode::Exclusive, thread: node.random("thread") };
        let deadline = node.monotonic() + ttl;
        let grant = loop {
            match lock.acquire(node, claim).await {
                Some(grant) => break grant,
                None if node.monotonic() < deadline => node.sleep(node.draw("retry", &RETRY)).await,
                None => return Err("it cannot lock the flight"),
            }
        };
        node.begin(format_args!("lock {name}"), Bar::Belief, format_args!("flight {flight}"));
        locks.add(node);
        node.emit(Locked { flight, saga: name }).await;
        // Nothing in here can know whether the lease still stands. Only the airline can refuse.
        let result = book.await;
        node.end(format_args!("lock {name}"));
        locks.remove(node);
        lock.release(node, claim, grant.handle).await;
        result
    }

    async fn book(
        &self,
        node: Node,
        orchestrator: Orchestrator,
        name: Name,
        id: u64,
        flight: u32,
    ) -> Result<(), &'static str> {
        let (airline, timeout) = (self.services[0], self.model.saga.timeout);
        let cache = self.ring.owner(Hashed::of(&format!("flight-{flight}")));
        let ask_airline = || node.call(airline, GetSeats(flight), timeout);
        let (map, source) =
            match node.call(cache, Command::<u32, SeatMap>::Get(flight), timeout).await {
                Ok(Answer::Hit(map)) if map.free != 0 => (map, cache),
                _ => (ask_airline().await.or(Err("it cannot get a seat map"))?, airline),
            };
        node.measure("hit_rate", f64::from(source == cache));
        if map.free == 0 {
            return Err("the flight is full");
        }
        let number = map.free.trailing_zeros() + 1;
        node.emit(Chosen { seat: number, saga: name, source }).await;

        let terms = Trip { services: self.services, seat: Some(Seat { flight, number }) };
        orchestrator.run(Saga { name, id, terms }).await;
        let refresh =
            async { node.call(cache, Command::Set(flight, ask_airline().await?), timeout).await };
        if refresh.await.is_err() {
            node.remark(Unrefreshed { flight, seat: number, saga: name, cache });
        }
        Ok(())
    }
}

/// The airline takes its step of each saga, and answers questions about seats.
async fn serve_airline(mut airline: Participant<Trip, Seller>, seats: u32) {
    let node = airline.node;
    loop {
        select! {
            order = node.receive() => _ = airline.handle(order).await,
            Received { body: GetSeats(flight), reply_to, .. } = node.receive() => {
                let is_free =
                    |&number: &u32| airline.service.is_free(Item::Seat(Seat { flight, number }));
                let free = (1..=seats).filter(is_free).map(|number| 1_u64 << (number - 1)).sum();
                node.witness(Served);
                node.send(reply_to, SeatMap { version: airline.service.version, free });
            }
        }
    }
}

impl Model for TravelBooking {
    const NAME: &'static str = "travel-booking";

    fn declare(about: &mut About) {
        about
            .summary("An order id, a lock on the flight, a cached seat map and a saga book a trip.")
            .leaves_out("Changes to the ring: while a cache is down, its readers ask the airline.")
            .node("app-N", "Books a trip every `interval`.")
            .node("cache-N", "Holds the seat maps that the ring gives it.")
            .messages(MESSAGES)
            .events(EVENTS)
            .remarks(REMARKS);
        holder::declare(about);
        services::declare(about);
        holdings::declare(about);
        saga::declare(about);
        about
            .metric("turned_away", Fold::Sum, Unit::Count, "Trips with an id but no saga.")
            .metric("hit_rate", Fold::Mean, Unit::Fraction, "The share of seat maps from a cache.");
        Uniqueness::declare(about);
        Generator::declare(about);
        cache::declare(about);
        Recipe::declare(about);
        Deployment::declare(about);
        saga::declare_half_done(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let Self { flights, seats, declines, check_seat, saga, .. } = *self;
        let apps = cluster.group("app", self.apps);
        let redis = self.redis.add(cluster);
        let caches = cluster.group("cache", self.caches);
        let services @ [airline, hotel, payment] =
            ["airline", "hotel", "payment"].map(|name| cluster.node(name));

        let member = |(node, number)| Member { node, name: format!("cache-{number}") };
        let ring =
            Placement::new(Method::Ring, POINTS, caches.iter().zip(1..).map(member).collect());
        let site = Rc::new(Site { model: self, redis, ring, services });
        cluster.run(apps, "main", async move |node| site.clone().run(node).await);
        cluster.run(caches, "main", async |node| cache::serve::<u32, SeatMap>(node, None).await);

        let seller = Seller::new(Trade::Seats { count: seats, checks: check_seat });
        participant::add(cluster, airline, saga, seller, async move |it| {
            serve_airline(it, seats).await
        });
        let rooms = Trade::Rooms { count: flights * seats };
        for (node, trade) in [(hotel, rooms), (payment, Trade::Charges { declines })] {
            participant::add(cluster, node, saga, Seller::new(trade), Participant::serve);
        }
        cluster.check(Audit::new(Holdings::new(services)));
        cluster.check(Uniqueness::default());
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_timeouts(&[("ttl", self.ttl)])?;
        require_period("interval", self.interval)?;
        require_period("persist_interval", self.ids.persist_interval)?;
        self.saga.validate()?;
        self.redis.validate()
    }

    fn duration(&self) -> Time {
        (self.interval.min(Time::YEAR / 1000) * i64::from(self.trips)).max(Time::secs(1))
    }

    fn settle(&self) -> Time {
        (self.ttl + self.redis.settle() + self.saga.settle(3)).min(Time::YEAR)
    }
}
