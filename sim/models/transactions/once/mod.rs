//! Making something happen once on another machine, with no transaction that spans both.
//!
//! A sender that hears nothing can give up and risk never, or repeat itself and risk twice. Each
//! model here repeats, and has the receiver recognise a repeat by its key.

mod double_submit;
mod notify;
mod outbox;
mod table;

pub(super) use double_submit::DoubleSubmit;
pub(super) use notify::Notify;
pub(super) use outbox::Outbox;

use crate::{
    checks::activity::Served,
    prelude::*,
    systems::queue::{self, Ack},
};
use std::collections::BTreeSet;

/// The number of an order, a transfer or a payment, from 1.
type Id = u32;

events! {
    const EVENTS;
    /// A receiver has found a request's key in its table, and only acknowledges it.
    "repeat.ignored" struct RepeatIgnored { id: Id } => ("has seen #{id} before, and does nothing");
}

/// Writes the `row` of each request and acknowledges it. If `keyed`, the `key` is unique in the
/// table, so that one local transaction both has the effect and remembers having had it.
async fn receive_into<R: Request<Reply = Ack>, Row: Event + Clone>(
    node: Node,
    keyed: bool,
    row: impl Fn(R) -> Row,
    key: impl Fn(&Row) -> Id,
) {
    let table = table::Table::open(node).await;
    let mut keys: BTreeSet<Id> = table.rows().iter().map(&key).collect();
    loop {
        let Received { body, reply_to, .. } = node.receive().await;
        let row = row(body);
        let id = key(&row);
        node.witness(Served);
        if !keys.insert(id) && keyed {
            node.emit(RepeatIgnored { id }).await;
        } else {
            table.insert(row).await;
        }
        node.send(reply_to, Ack(id));
    }
}

/// Declares what [`receive_into`] uses.
fn declare_receiver<Row: Event + Clone>(about: &mut About) {
    table::declare::<Row>(about);
    about.events(EVENTS).messages(queue::ACKS);
}
