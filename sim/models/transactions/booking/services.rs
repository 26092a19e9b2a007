//! The airline, the hotel and the card processor, and the checker's copy of what they have sold.

use crate::{
    models::transactions::saga::{
        Books, Direction, Extent, Name, Order, Step, Terms, participant::Service,
    },
    prelude::*,
};
use serde::Serialize;
use std::{collections::BTreeMap, fmt};

/// What a trip costs.
const PRICE: u32 = 500;

events! {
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
        .event::<Changed>()
        .safety(
            "no-double-booking",
            "sale",
            "a seat or a room is booked while another trip has it",
        );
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

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize)]
pub(super) struct Seat {
    /// From 1, or 0 if there is only one.
    pub flight: u32,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Item {
    Seat(Seat),
    Room(u32),
    Charge(u32),
}

impl Item {
    /// The step that sells it.
    fn step(self) -> usize {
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
    /// The sales that stand.
    sales: Vec<Changed>,
    /// How many changes it has committed.
    pub version: u64,
}

impl Seller {
    pub fn new(trade: Trade) -> Self {
        Self { trade, sales: Vec::new(), version: 0 }
    }

    pub fn is_free(&self, item: Item) -> bool {
        self.sales.iter().all(|sale| sale.item != item)
    }

    fn offer(&self, node: Node, trip: Trip) -> Result<Item, &'static str> {
        let first_free =
            |count, item: fn(u32) -> Item| (1..=count).map(item).find(|&it| self.is_free(it));
        match (self.trade, trip.seat.map(Item::Seat)) {
            (Trade::Seats { checks: true, .. }, Some(seat)) if !self.is_free(seat) => {
                Err("that seat is taken")
            }
            (Trade::Seats { .. }, Some(seat)) => Ok(seat),
            (Trade::Seats { count, .. }, None) => {
                first_free(count, |number| Item::Seat(Seat { flight: 0, number }))
                    .ok_or("it is full")
            }
            (Trade::Rooms { count }, _) => first_free(count, Item::Room).ok_or("it is full"),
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
            let sale = self.sales.iter().find(|sale| sale.id == id);
            return Ok(sale.map(|sale| Changed { is_sale: false, ..*sale }));
        }
        Ok(Some(Changed { saga, id, item: self.offer(node, order.saga.terms)?, is_sale: true }))
    }

    fn apply(&mut self, node: Node, change: &Changed) {
        let Changed { saga, id, item, is_sale } = *change;
        if is_sale {
            self.sales.push(change.clone());
            node.begin(saga, Bar::Phase, format_args!("{item}: {saga}"));
        } else if let Some(at) = self.sales.iter().position(|sale| sale.id == id) {
            self.sales.remove(at);
            node.end(saga);
        }
        self.version += 1;
        node.show("sold", self.sales.len());
    }
}

/// What each trip has. It also checks `no-double-booking`.
#[derive(Default)]
pub(super) struct Holdings(BTreeMap<Name, Vec<Item>>);

impl Holdings {
    fn sold_by(&self, step: usize, saga: Name) -> impl Iterator<Item = &Item> {
        self.0.get(&saga).into_iter().flatten().filter(move |item| item.step() == step)
    }
}

impl Books for Holdings {
    fn enter(&mut self, seen: &Seen, judge: &mut Judge) -> Option<Name> {
        let &Changed { saga, item, is_sale, .. } = seen.get()?;
        if is_sale && !matches!(item, Item::Charge(_)) {
            judge.tested("no-double-booking");
            if let Some((other, _)) =
                self.0.iter().find(|&(&other, items)| other != saga && items.contains(&item))
            {
                let summary = format_args!("{item} is booked for {saga}, but {other} has it");
                judge.violated("no-double-booking", &[seen.node], summary);
            }
        }
        let items = self.0.entry(saga).or_default();
        if is_sale {
            items.push(item);
        } else if let Some(at) = items.iter().position(|&held| held == item) {
            items.remove(at);
        }
        Some(saga)
    }

    fn extent(&self, saga: Name) -> Extent {
        match [0, 1, 2].map(|step| self.sold_by(step, saga).count()) {
            [0, 0, 0] => Extent::Nothing,
            [1, 1, 1] => Extent::All,
            _ => Extent::Part,
        }
    }

    fn effects(&self, saga: Name) -> String {
        let [seats, rooms, charges] =
            [(0, "no seat"), (1, "no room"), (2, "no charge")].map(|(step, none)| {
                let items: Vec<_> = self.sold_by(step, saga).map(Item::to_string).collect();
                if items.is_empty() { none.to_owned() } else { items.join(", ") }
            });
        format!("it has {seats}, {rooms} and {charges}")
    }
}
