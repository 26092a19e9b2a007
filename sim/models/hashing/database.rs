//! The database behind the caches. It has every item, and little capacity.

use super::{
    audit::Stored,
    keys::{Content, Key, Value},
};
use crate::{
    prelude::*,
    systems::cache::capacity::{self, Capacity},
};
use std::collections::BTreeMap;

const LOG: &str = "updates";

messages! {
    const MESSAGES;
    /// Reads or updates an item in the database.
    #[derive(Copy, Debug)]
    "query" pub(super) enum Query -> Row {
        Select(item: usize) => ("select art-{item}") routine;
        Update(item: usize, content: Content) => ("update art-{item}") routine;
    }
    /// The database's answer.
    #[derive(Copy, Debug)]
    "row" pub(super) struct Row(unless_shed: Option<Value>)
        => { unless_shed.map_or("busy".into(), |value| format!("version {value}")) } routine;
}

pub(super) fn declare(about: &mut About) {
    about
        .node("db", "Holds every item, and answers `db_capacity` queries a second.")
        .messages(MESSAGES);
}

pub(super) async fn serve(node: Node, mut capacity: Capacity<Key>) {
    let mut values: BTreeMap<usize, Value> = node.records(LOG).into_iter().collect();
    if !values.is_empty() {
        node.sync().await;
    }
    loop {
        let Received { body, reply_to, .. } = node.receive::<Query>().await;
        let (Query::Select(item) | Query::Update(item, _)) = body;
        let Some(wait) = capacity.admit(node, Key::of(item)).await else {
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
        capacity::answer_after(node, wait, reply_to, Row(Some(value)));
    }
}
