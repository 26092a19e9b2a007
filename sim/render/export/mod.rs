//! One run in the formats of other tools.

mod json;

pub(crate) use json::{json, jsonl};
