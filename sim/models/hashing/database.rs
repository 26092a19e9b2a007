//! The database behind the caches. It has every item, and little capacity.

use super::{capacity::Capacity, keys::Version};
use crate::prelude::*;
use std::{collections::BTreeMap, fmt};

const LOG: &str = "updates";

#[derive(Clone, Copy, Debug)]
pub(super) enum Query {
    Select(usize),
    Update(usize),
}

/// The item's version, or none if the query was shed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row(pub Option<Version>);

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Select(item) => write!(f, "select art-{item}"),
            Self::Update(item) => write!(f, "update art-{item}"),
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
            Some(version) => write!(f, "version {version}"),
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
    let mut versions: BTreeMap<usize, Version> = node.records(LOG).into_iter().collect();
    if !versions.is_empty() {
        node.sync().await;
    }
    loop {
        let Received { body, reply_to, .. } = node.receive::<Query>().await;
        let Some(wait) = capacity.admit(node).await else {
            node.send(reply_to, Row(None));
            continue;
        };
        let version = match body {
            Query::Select(item) => versions.get(&item).copied().unwrap_or_default(),
            Query::Update(item) => {
                let version = versions.entry(item).or_default();
                *version += 1;
                node.append(LOG, (item, *version));
                node.sync().await;
                *version
            }
        };
        Capacity::answer_after(node, wait, reply_to, Row(Some(version)));
    }
}
