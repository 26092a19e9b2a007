//! One run in the formats of other tools.

mod json;
mod mermaid;
mod perfetto;
mod shiviz;

pub(crate) use self::{
    json::{json, jsonl},
    mermaid::mermaid,
    perfetto::perfetto,
    shiviz::shiviz,
};
