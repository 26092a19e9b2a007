//! `{params.ttl}` in a title, a description or a note: that setting's value.

use super::{Variant, setting::path_keys};
use serde_json::Value;
use std::cell::LazyCell;

/// A longer value, such as a list of samples, would not read as part of a sentence.
const LONGEST_VALUE: usize = 80;

/// `text` with each `{PATH}` for which `value` has one replaced. Other braces are just text.
fn fill(text: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split('{');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |filled, piece| {
        match piece.split_once('}').and_then(|(path, rest)| Some((value(path)?, rest))) {
            Some((value, rest)) => filled + &value + rest,
            None => filled + "{" + piece,
        }
    })
}

fn words(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.as_f64()?.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Array(items) => {
            Some(items.iter().map(words).collect::<Option<Vec<_>>>()?.join(", "))
        }
        Value::Null | Value::Object(_) => None,
    }
}

fn look_up(settings: &Value, path: &str) -> Option<String> {
    let keys = path_keys(path);
    let value = keys.iter().try_fold(settings, |table, key| table.get(key))?;
    let words = words(value).filter(|words| words.len() <= LONGEST_VALUE);
    words.or_else(|| (keys.len() > 1).then(|| "(measured values)".into()))
}

impl Variant {
    /// `text` with this variant's values in it.
    pub fn caption(&self, text: &str) -> String {
        let settings = LazyCell::new(|| self.settings());
        fill(text, |path| look_up(&settings, path))
    }

    /// The same, but for the paths that `other` can fill in itself.
    pub(super) fn caption_for(&self, other: &Self, text: &str) -> String {
        let (own, others) = (LazyCell::new(|| self.settings()), LazyCell::new(|| other.settings()));
        fill(text, |path| look_up(&own, path).filter(|_| look_up(&others, path).is_none()))
    }
}
