//! The database behind the caches. It has every item, and little capacity.

use super::{
    audit::Stored,
    capacity::Capacity,
    keys::{Content, Value},
};
use crate::prelude::*;
use std::{collections::BTreeMap, fmt};

const LOG: &str = "updates";

#[derive(Clone, Copy, Debug)]
pub(super) enum Query {
    Select(usize),
    Update(usize, Content),
}

/// The item's value, or none if the query was shed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row(pub Option<Value>);

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Select(item) => write!(f, "select art-{item}"),
            Self::Update(item, _) => write!(f, "update art-{item}"),
        }
    }
}

impl Message for Query {
    fn kind(&self) -> &'static str {
        "query"
    }

    fn is_routine(&self) -> bool {
        true
    }
}

impl Request for Query {
    type Reply = Row;
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Some(value) => write!(f, "version {value}"),
            None => f.write_str("busy"),
        }
    }
}

impl Message for Row {
    fn kind(&self) -> &'static str {
        "row"
    }

    fn is_routine(&self) -> bool {
        true
    }
}

pub(super) fn declare(about: &mut About) {
    about
        .node("db", "Holds every item, and answers `db_capacity` queries a second.")
        .message("query", "Reads or updates an item in the database.")
        .message("row", "The database's answer.");
}

pub(super) async fn serve(node: Node, mut capacity: Capacity) {
    let mut values: BTreeMap<usize, Value> = node.records(LOG).into_iter().collect();
    if !values.is_empty() {
        node.sync().await;
    }
    loop {
        let Received { body, reply_to, .. } = node.receive::<Query>().await;
        let Some(wait) = capacity.admit(node).await else {
            node.send(reply_to, Row(None));
            continue;
        };
        let value = match body {
            Query::Select(item) => values.get(&item).copied().unwrap_or_default(),
            Query::Update(item, content) => {
                let value = values.entry(item).or_default();
                *value = Value { version: value.version + 1, content };
                node.append(LOG, (item, *value));
                node.witness(Stored(content));
                node.sync().await;
                *value
            }
        };
        Capacity::answer_after(node, wait, reply_to, Row(Some(value)));
    }
}
