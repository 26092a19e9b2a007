//! Making something happen once on another machine, with no transaction that spans both.
//!
//! A sender that hears nothing can give up and risk never, or repeat itself and risk twice. Each
//! model here repeats, and has the receiver recognise a repeat by its key.

mod double_submit;
mod notify;
mod outbox;
mod queue;
mod table;

pub(super) use double_submit::DoubleSubmit;
pub(super) use notify::Notify;
pub(super) use outbox::Outbox;

use super::liveness::Served;
use crate::prelude::*;
use std::{collections::BTreeSet, fmt};

/// The number of an order, a transfer or a payment, from 1.
type Id = u32;

/// A message that is all in its kind and the id that it concerns.
#[derive(Clone, Copy)]
struct Note {
    kind: &'static str,
    id: Id,
}

impl Message for Note {
    fn kind(&self) -> &'static str {
        self.kind
    }
}

impl Request for Note {
    type Reply = Self;
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} #{}", self.kind, self.id)
    }
}

events! {
    /// A receiver has found a request's key in its table, and only acknowledges it.
    "repeat.ignored" struct RepeatIgnored { id: Id } => ("has seen #{id} before, and does nothing");
}

/// Writes `row(id)` for each request and acknowledges it. If `keyed`, the id is a unique key of the
/// table, so that one local transaction both has the effect and remembers having had it.
async fn receive_into<Row: Event + Clone>(
    node: Node,
    keyed: bool,
    row: impl Fn(Id) -> Row,
    key: impl Fn(&Row) -> Id,
) {
    let table = table::Table::open(node).await;
    let mut keys: BTreeSet<Id> = table.rows().iter().map(key).collect();
    loop {
        let Received { body: Note { id, .. }, reply_to, .. } = node.receive().await;
        node.witness(Served);
        if !keys.insert(id) && keyed {
            node.emit(RepeatIgnored { id }).await;
        } else {
            table.insert(row(id)).await;
        }
        node.send(reply_to, Note { kind: "ack", id });
    }
}

/// Declares what [`receive_into`] uses.
fn declare_receiver<Row: Event + Clone>(about: &mut About) {
    table::declare::<Row>(about);
    about.event::<RepeatIgnored>().message("ack", "The receiver has stored what it was sent.");
}
