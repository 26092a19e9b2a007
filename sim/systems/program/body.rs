//! A message to or from a program: a JSON object with a `type`.

use crate::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::{
    collections::BTreeSet,
    fmt,
    rc::Rc,
    sync::{Mutex, PoisonError},
};

/// The limits on the types of message and the names of state that a program has.
const MOST_NAMES: usize = 1_000;
const LONGEST_NAME: usize = 100;
const LONGEST_SHOWN: usize = 60;

/// The kernel keeps names for good. An error reads on from "the program".
pub(super) fn kept(name: &str) -> Result<&'static str, String> {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = names.get(name) {
        return Ok(known);
    }
    if names.len() == MOST_NAMES || name.len() > LONGEST_NAME {
        return Err(format!(
            "passed the limit of {MOST_NAMES} types of message and names to show, of \
             {LONGEST_NAME} bytes each, with `{name:.100}`"
        ));
    }
    let name = String::leak(name.into());
    names.insert(name);
    Ok(name)
}

/// A value in few characters, and text without its quotes.
pub(super) fn brief(value: &Value) -> String {
    let whole = value.as_str().map_or_else(|| value.to_string(), String::from);
    match whole.chars().nth(LONGEST_SHOWN) {
        Some(_) => format!("{whole:.LONGEST_SHOWN$}…"),
        None => whole,
    }
}

/// It keeps its text as it was written, so that no long number is rounded on its way.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub kind: &'static str,
    pub json: Rc<str>,
}

impl Body {
    /// One of the product's own, with these `fields` after its type.
    pub fn new(kind: &'static str, fields: Value) -> Self {
        let mut object = Map::from_iter([("type".into(), kind.into())]);
        object.extend(serde_json::from_value::<Map<_, _>>(fields).unwrap_or_default());
        Self { kind, json: Value::Object(object).to_string().into() }
    }

    /// One that a program has sent. An error reads on from "the program".
    pub(super) fn parse(json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Typed {
            #[serde(rename = "type")]
            kind: String,
        }
        match serde_json::from_str(json) {
            Ok(Typed { kind }) if json.starts_with('{') => {
                Ok(Self { kind: kept(&kind)?, json: json.into() })
            }
            _ => Err(format!("sent a body that is no object with a `type` in it: {json:.200}")),
        }
    }

    /// Its fields. If they do not fit, the run ends, and the sender is blamed.
    pub async fn read<'a, T: Deserialize<'a>>(&'a self, node: Node, sender: NodeId) -> T {
        match serde_json::from_str(&self.json) {
            Ok(fields) => fields,
            Err(error) => {
                let what =
                    format!("sent {} what it cannot read ({error}): {:.200}", node.id(), self.json);
                node.blame_program(sender, what).await
            }
        }
    }
}

impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let fields = serde_json::from_str::<Map<_, _>>(&self.json).unwrap_or_default();
        let mut told = fields
            .iter()
            .filter(|(name, _)| !["type", "msg_id", "in_reply_to"].contains(&name.as_str()));
        f.write_str(self.kind)?;
        told.try_for_each(|(name, value)| write!(f, " {name}={}", brief(value)))
    }
}

impl Message for Body {
    fn kind(&self) -> &'static str {
        self.kind
    }
}
