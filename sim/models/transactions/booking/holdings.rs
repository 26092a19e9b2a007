//! The checker's copy of what the airline, the hotel and the card processor have sold.

use super::services::{Changed, Item, Trip};
use crate::{
    models::transactions::saga::{Books, Extent, Name, participant},
    prelude::*,
};
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn declare(about: &mut About) {
    about.safety(
        "no-double-booking",
        "sale",
        "a seat or a room is booked while another trip has it",
    );
}

/// What each trip has. It also checks `no-double-booking`.
pub(super) struct Holdings {
    /// In the order of the steps.
    services: [NodeId; 3],
    /// What the databases hold for each trip.
    items: BTreeMap<Name, Vec<Item>>,
    /// What was sold to each trip and then lost with a disk. Its customer still counts on it.
    forgotten: BTreeMap<Name, Vec<Item>>,
    /// The trips that have each seat and room, in either way.
    claims: BTreeMap<Item, BTreeSet<Name>>,
}

impl Holdings {
    pub fn new(services: [NodeId; 3]) -> Self {
        let (items, forgotten, claims) = Default::default();
        Self { services, items, forgotten, claims }
    }

    fn sold_by(&self, step: usize, saga: Name) -> impl Iterator<Item = &Item> {
        self.items.get(&saga).into_iter().flatten().filter(move |item| item.step() == step)
    }

    fn claim(&mut self, service: NodeId, item: Item, saga: Name, judge: &mut Judge) {
        judge.tested("no-double-booking");
        let claims = self.claims.entry(item).or_default();
        if let Some(other) = claims.iter().find(|&&other| other != saga) {
            let summary = format_args!("{item} is booked for {saga}, but {other} has it");
            judge
                .about("saga", other)
                .about("saga", saga)
                .about("item", item)
                .cite_all::<Changed>();
            judge.violated("no-double-booking", &[service], summary);
        }
        claims.insert(saga);
    }

    fn release(&mut self, item: Item, saga: Name) {
        if self.sold_by(item.step(), saga).all(|&held| held != item) {
            self.claims.entry(item).or_default().remove(&saga);
        }
    }
}

impl Books for Holdings {
    type Entry = Changed;

    fn entry(seen: &Seen) -> Option<Changed> {
        seen.get().cloned()
    }

    fn services(&self) -> Vec<NodeId> {
        self.services.into()
    }

    fn read(&self, service: NodeId, disks: &Disks) -> Vec<Changed> {
        participant::changes::<Trip, _>(disks, service).collect()
    }

    fn enter(&mut self, service: NodeId, change: Changed, judge: &mut Judge) -> Option<Name> {
        let Changed { saga, item, is_sale, .. } = change;
        let items = self.items.entry(saga).or_default();
        if is_sale {
            items.push(item);
            if !matches!(item, Item::Charge(_)) {
                self.claim(service, item, saga, judge);
            }
        } else if let Some(at) = items.iter().position(|&held| held == item) {
            items.remove(at);
            self.release(item, saga);
        }
        Some(saga)
    }

    fn erase(&mut self, service: NodeId, _: &mut Judge) {
        for (&saga, items) in &mut self.items {
            let lost = items.extract_if(.., |item| self.services[item.step()] == service);
            self.forgotten.entry(saga).or_default().extend(lost);
        }
    }

    fn cancel(&mut self, saga: Name) {
        for item in self.forgotten.remove(&saga).unwrap_or_default() {
            self.release(item, saga);
        }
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
