//! A whole booking flow, from the parts that the other models use: a Snowflake order id, a Redis
//! lock on the flight, a seat map in ring-routed caches, and a saga.

use super::{
    holdings::{self, Holdings},
    services::{self, Item, Seat, Seller, Trade, Trip},
};
use crate::{
    model::validation::{require_period, require_timeouts},
    models::{
        hashing::{
            cache::{self, Answer, Command},
            placement::{Hashed, Member, Method, Placement},
        },
        ids::{
            audit::{self as ids, Issued, Refused},
            generator::{self, Generator},
        },
        locks::{
            redis::{Address, Client, Deployment},
            redis_lock::{Recipe, RedisLock},
            workload::{Claim, Key, Lock, Mode},
        },
        transactions::{
            holder::{self, HeldLocks},
            liveness::Served,
            number_each,
            saga::{
                self, Audit, Name, Orchestrator, Saga,
                participant::{self, Participant},
            },
        },
    },
    prelude::*,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{fmt, rc::Rc};

/// How many points each cache has on the ring.
const POINTS: usize = 16;
/// The wait between tries for the lock.
const RETRY: Dist = Dist::Uniform(Time::millis(20), Time::millis(80));

events! {
    /// An application server believes that it holds a flight's lock.
    "flight.locked" struct Locked { flight: u32, saga: Name } => ("locks flight {flight} for {saga}");
    /// It has chosen a seat from a seat map, which may be out of date.
    "seat.chosen" struct Chosen { seat: u32, saga: Name, source: NodeId }
        => ("picks seat {seat} for {saga} from {source}'s seat map");
    /// A trip is turned away before its saga begins.
    "trip.dropped" struct Dropped { saga: Name, because: &'static str }
        => ("turns {saga} away: {because}");
}

/// Asks the airline for a flight's seat map.
#[derive(Clone, Copy)]
struct GetSeats(u32);

/// A newer map compares as greater, so a cache keeps the newest that it has seen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SeatMap {
    version: u64,
    /// Bit 0 is seat 1.
    free: u64,
}

/// A travel agent's booking flow.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct TravelBooking {
    /// How many application servers there are. Each orchestrates its own sagas.
    #[schemars(range(min = 1, max = 30), extend("x-shrink" = true))]
    apps: usize,
    /// How many trips each of them is asked for.
    #[schemars(range(min = 1, max = 1000), extend("x-shrink" = true))]
    trips: u32,
    /// The time from one of a server's trips to its next.
    interval: Time,
    /// How many flights there are. A trip picks one at random.
    #[schemars(range(min = 1, max = 15), extend("x-shrink" = true))]
    flights: u32,
    /// How many seats a flight has. The hotel has a room for each.
    #[schemars(range(min = 1, max = 64))]
    seats: u32,
    /// The chance that a card is declined.
    #[schemars(range(min = 0, max = 1))]
    declines: f64,
    /// How many caches hold the seat maps.
    #[schemars(range(min = 1, max = 100), extend("x-shrink" = true))]
    caches: usize,
    /// Whether a server locks the flight while it books.
    lock: bool,
    /// How long the lock lasts, and how long a server tries to get it.
    ttl: Time,
    /// Whether the airline refuses a seat that is taken, or trusts the lock and the seat map.
    check_seat: bool,
    #[serde(flatten)]
    ids: generator::Settings,
    #[serde(flatten)]
    saga: saga::Settings,
    #[serde(flatten)]
    redis: Deployment,
}

impl Default for TravelBooking {
    fn default() -> Self {
        Self {
            apps: 2,
            trips: 10,
            interval: Time::millis(250),
            flights: 3,
            seats: 64,
            declines: 0.0,
            caches: 2,
            lock: true,
            ttl: Time::millis(500),
            check_seat: true,
            ids: generator::Settings::default(),
            saga: saga::Settings::default(),
            redis: Deployment::default(),
        }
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
        // If this fails, the cache goes on offering the seat.
        if let Ok(map) = ask_airline().await {
            node.call(cache, Command::Set(flight, map), timeout).await.ok();
        }
        Ok(())
    }
}

/// The airline takes its step of each saga, and answers questions about seats.
async fn serve_airline(mut airline: Participant<Trip, Seller>, seats: u32) {
    let node = airline.node;
    loop {
        match race(node.receive(), node.receive::<GetSeats>()).await {
            Either::First(order) => _ = airline.handle(order).await,
            Either::Second(Received { body: GetSeats(flight), reply_to, .. }) => {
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
            .message("get-seats", "Asks the airline for a flight's seat map.")
            .message("seats", "A flight's seat map.")
            .event::<Locked>()
            .event::<Chosen>()
            .event::<Dropped>();
        holder::declare(about);
        services::declare(about);
        holdings::declare(about);
        saga::declare(about);
        about
            .metric("turned_away", Fold::Sum, Unit::Count, "Trips with an id but no saga.")
            .metric("hit_rate", Fold::Mean, Unit::Fraction, "The share of seat maps from a cache.");
        ids::declare_checks(about);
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
        cluster.check(ids::Audit::default());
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

impl fmt::Display for GetSeats {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "seats of flight {}?", self.0)
    }
}

impl Message for GetSeats {
    fn kind(&self) -> &'static str {
        "get-seats"
    }
}

impl Request for GetSeats {
    type Reply = SeatMap;
}

impl fmt::Display for SeatMap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} free", self.free.count_ones())
    }
}

impl Message for SeatMap {
    fn kind(&self) -> &'static str {
        "seats"
    }
}
