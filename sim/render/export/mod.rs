//! One run in the formats of other tools.

mod json;

pub(crate) use json::{json, jsonl};

use super::story::View;
use crate::kernel::trace::{Record, Trace};

/// The records in view, each with its index.
fn records<'a>(trace: &'a Trace, view: &'a View) -> impl Iterator<Item = (usize, &'a Record)> {
    let chosen = view.chosen(trace);
    trace.records.iter().enumerate().filter(move |(_, record)| {
        view.has_time(record.time) && record.node.is_none_or(|node| chosen[node])
    })
}
