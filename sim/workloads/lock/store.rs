//! The store that the lock protects. It knows nothing of the lock but the tokens it is shown.

use super::{
    Fencing,
    events::{Applied, Rejected},
};
use crate::{checks::exclusion::Key, model::clause, prelude::*};
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

/// How long a client waits for the store before it asks again.
pub(super) const PATIENCE: Time = Time::secs(1);

pub(super) fn declare(about: &mut About) {
    about
        .node("store", "Keeps the values that the lock protects, durably.")
        .task("store", "Answers reads and writes, one at a time.")
        .messages(MESSAGES);
}

/// A value, and how many writes it has had.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Versioned {
    pub value: u64,
    pub version: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Write {
    /// The same in every copy of this write, so that the store applies it once.
    pub id: u64,
    pub value: u64,
    /// What the writer was told when it read.
    pub read: Versioned,
    pub once: bool,
}

/// Tells the checkers that the write with this id is synced, so that the store answers for it.
pub(super) struct Durable(pub Key, pub u64);

/// Why the store refuses.
#[derive(Clone, Copy, Debug, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Refusal {
    StaleToken { token: u64, highest: u64 },
    Changed,
}

messages! {
    const MESSAGES;
    #[derive(Copy)]
    pub(super) enum Access -> Answer {
        /// A client asks the store for a value.
        "read" Read { key: Key, token: Option<u64> } => ("read{}", clause(", token ", *token));
        /// A client gives the store a new value.
        "write" Write { key: Key, token: Option<u64>, write: Write }
            => ("write {}{}", write.value, clause(", token ", *token));
    }
    /// The store's answer.
    #[derive(Copy)]
    "store-reply" pub(super) enum Answer {
        Value(current: Versioned) => ("value {}", current.value);
        Stored => ("stored");
        Refused(reason: Refusal) => ("refused");
    }
}

#[derive(Clone, Copy, Default)]
struct Row {
    current: Versioned,
    highest_token: u64,
}

/// A row as a change left it, and the id of the write that made the change.
type Record = (Key, Row, Option<u64>);

const LOG: &str = "log";

/// The values that the store's disk holds.
pub(super) fn values_on_disk(disks: &Disks, store: NodeId) -> BTreeMap<Key, u64> {
    let log = disks.records::<Record>(store, LOG);
    log.into_iter().map(|(key, row, _)| (key, row.current.value)).collect()
}

pub(super) async fn serve(node: Node, fencing: Fencing) {
    let mut store = Store { node, fencing, rows: BTreeMap::new(), applied: BTreeSet::new() };
    let log = node.records::<Record>(LOG);
    if let Some(&(key, _, last_write)) = log.last() {
        log.into_iter().for_each(|record| store.remember(record));
        // A crash may have come between the last write and its sync.
        node.sync().await;
        last_write.into_iter().for_each(|id| node.witness(Durable(key, id)));
    }
    loop {
        let Received { from, body, reply_to, .. } = node.receive::<Access>().await;
        let answer = store.answer(from, body).await;
        node.send(reply_to, answer);
    }
}

struct Store {
    node: Node,
    fencing: Fencing,
    rows: BTreeMap<Key, Row>,
    applied: BTreeSet<(Key, u64)>,
}

impl Store {
    async fn answer(&mut self, writer: NodeId, access: Access) -> Answer {
        let (key, token, write) = match access {
            Access::Read { key, token } => (key, token, None),
            Access::Write { key, token, write } => (key, token, Some(write)),
        };
        if write.is_some_and(|write| self.applied.contains(&(key, write.id))) {
            return Answer::Stored;
        }
        let mut row = self.rows.get(&key).copied().unwrap_or_default();
        let highest = row.highest_token;
        let checks_token = match self.fencing {
            Fencing::Off | Fencing::Version => false,
            Fencing::Write => write.is_some(),
            Fencing::ReadWrite => true,
        };
        if let Some(token) = token.filter(|_| checks_token) {
            if token < highest {
                self.node.remark(Rejected { key, client: writer, token, highest });
                return Answer::Refused(Refusal::StaleToken { token, highest });
            }
            row.highest_token = token;
        }

        let Some(write @ Write { id, value, read, once }) = write else {
            if row.highest_token > highest {
                self.log((key, row, None));
                self.node.sync().await;
            }
            return Answer::Value(row.current);
        };
        let based_on = read.version;
        if self.fencing == Fencing::Version && based_on != row.current.version {
            return Answer::Refused(Refusal::Changed);
        }
        let version = row.current.version + 1;
        row.current = Versioned { value, version };
        self.log((key, row, Some(id)));
        self.node.witness(write);
        self.node.emit(Applied { key, writer, value, version, based_on, once }).await;
        self.node.sync().await;
        self.node.witness(Durable(key, id));
        Answer::Stored
    }

    fn log(&mut self, record: Record) {
        self.node.append(LOG, record);
        self.remember(record);
    }

    fn remember(&mut self, (key, row, write): Record) {
        self.rows.insert(key, row);
        self.applied.extend(write.map(|id| (key, id)));
        let value = format_args!("{}{}", row.current.value, super::events::at(key));
        self.node.sketch("value", || Sketch::text(value).on_disk());
        if row.highest_token > 0 {
            self.node.sketch("highest token", || Sketch::text(row.highest_token).on_disk());
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::StaleToken { token, highest } => write!(f, "token {token} is below {highest}"),
            Self::Changed => f.write_str("the value has changed since it was read"),
        }
    }
}
