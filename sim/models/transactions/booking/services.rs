//! The airline, the hotel and the card processor.

use crate::{
    models::transactions::saga::{Direction, Name, Order, Step, Terms, participant::Service},
    prelude::*,
};
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

/// What a trip costs.
const PRICE: u32 = 500;

events! {
    const EVENTS;
    /// A service has committed a sale, or taken one back.
    "booking.changed" pub(super) struct Changed { saga: Name, id: u64, item: Item, is_sale: bool } => (
        "{} {item} for {saga}",
        match (item, is_sale) {
            (Item::Charge(_), true) => "makes",
            (Item::Charge(_), false) => "refunds",
            (_, true) => "books",
            (_, false) => "frees",
        }
    );
}

pub(super) fn declare(about: &mut About) {
    about
        .node("airline", "Books a seat, the first step.")
        .node("hotel", "Books a room, the second step.")
        .node("payment", "Charges the customer's card, the last step.")
        .events(EVENTS);
}

/// A seat, a room and a charge.
#[derive(Clone, Copy)]
pub(super) struct Trip {
    /// The airline, the hotel and the card processor.
    pub services: [NodeId; 3],
    /// With none, the airline picks one.
    pub seat: Option<Seat>,
}

impl Terms for Trip {
    const STEPS: &'static [Step] = &[
        Step { action: "book seat", undo: Some("free seat") },
        Step { action: "book room", undo: Some("free room") },
        Step { action: "charge", undo: Some("refund") },
    ];

    fn service(&self, step: usize) -> NodeId {
        self.services[step]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(super) struct Seat {
    /// From 1, or 0 if there is only one.
    pub flight: u32,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Item {
    Seat(Seat),
    Room(u32),
    Charge(u32),
}

impl Item {
    /// The step that sells it.
    pub fn step(self) -> usize {
        match self {
            Self::Seat(_) => 0,
            Self::Room(_) => 1,
            Self::Charge(_) => 2,
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Seat(Seat { flight: 0, number }) => write!(f, "seat {number}"),
            Self::Seat(Seat { flight, number }) => write!(f, "seat {number} of flight {flight}"),
            Self::Room(number) => write!(f, "room {number}"),
            Self::Charge(amount) => write!(f, "a charge of {amount}"),
        }
    }
}

/// What a service sells.
#[derive(Clone, Copy)]
pub(super) enum Trade {
    /// Unless it `checks`, it trusts a caller who names a seat to know that it is free.
    Seats {
        count: u32,
        checks: bool,
    },
    Rooms {
        count: u32,
    },
    /// It declines a card with this chance.
    Charges {
        declines: f64,
    },
}

#[derive(Clone)]
pub(super) struct Seller {
    trade: Trade,
    /// The sales that stand, by the saga's id and then by their age.
    sales: BTreeMap<(u64, u64), Changed>,
    /// How many of them are of each item that was ever sold.
    buyers: BTreeMap<Item, usize>,
    /// The items that were sold, and are free again.
    returned: BTreeSet<Item>,
    /// How many changes it has committed.
    pub version: u64,
}

impl Seller {
    pub fn new(trade: Trade) -> Self {
        let (sales, buyers, returned) = Default::default();
        Self { trade, sales, buyers, returned, version: 0 }
    }

    pub fn is_free(&self, item: Item) -> bool {
        self.buyers.get(&item).is_none_or(|&buyers| buyers == 0)
    }

    /// The lowest free item, of `count` that go on sale in the order of their numbers.
    fn first_free(&self, count: u32, item: fn(u32) -> Item) -> Result<Item, &'static str> {
        let next = self.buyers.len() as u32 + 1;
        self.returned.first().copied().or((next <= count).then(|| item(next))).ok_or("it is full")
    }

    fn oldest_sale(&self, id: u64) -> Option<(&(u64, u64), &Changed)> {
        self.sales.range((id, 0)..=(id, u64::MAX)).next()
    }

    fn offer(&self, node: Node, trip: Trip) -> Result<Item, &'static str> {
        match (self.trade, trip.seat.map(Item::Seat)) {
            (Trade::Seats { checks: true, .. }, Some(seat)) if !self.is_free(seat) => {
                Err("that seat is taken")
            }
            (Trade::Seats { .. }, Some(seat)) => Ok(seat),
            (Trade::Seats { count, .. }, None) => {
                self.first_free(count, |number| Item::Seat(Seat { flight: 0, number }))
            }
            (Trade::Rooms { count }, _) => self.first_free(count, Item::Room),
            (Trade::Charges { declines }, _) if node.chance("decline", declines) => {
                Err("the card is declined")
            }
            (Trade::Charges { .. }, _) => Ok(Item::Charge(PRICE)),
        }
    }
}

impl Service<Trip> for Seller {
    type Change = Changed;

    fn decide(&self, node: Node, order: &Order<Trip>) -> Result<Option<Changed>, &'static str> {
        let (saga, id) = (order.saga.name, order.saga.id);
        if order.direction == Direction::Undo {
            return Ok(self.oldest_sale(id).map(|(_, sale)| Changed { is_sale: false, ..*sale }));
        }
        Ok(Some(Changed { saga, id, item: self.offer(node, order.saga.terms)?, is_sale: true }))
    }

    fn apply(&mut self, node: Node, change: &Changed) {
        let Changed { saga, id, item, is_sale } = *change;
        if is_sale {
            self.sales.insert((id, self.version), change.clone());
            node.begin(saga, Bar::Phase, format_args!("{item}: {saga}"));
        } else if let Some((&key, _)) = self.oldest_sale(id) {
            self.sales.remove(&key);
            node.end(saga);
        }
        let buyers = self.buyers.entry(item).or_default();
        *buyers = if is_sale { *buyers + 1 } else { *buyers - 1 };
        if *buyers == 0 {
            self.returned.insert(item);
        } else {
            self.returned.remove(&item);
        }
        self.version += 1;
        let sales = || self.sales.values().rev().map(|sale| (sale.saga, sale.item));
        node.sketch("sold", || Sketch::table(sales()).on_disk());
    }
}
