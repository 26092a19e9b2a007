//! Each variant's settings, as the runs of a report had them.

use crate::{
    explore::{Body, label},
    scenario::{Scenario, Variant, path_keys, to_toml},
};
use serde::Serialize;
use serde_json::Value;

const TRIGGER_KEYS: [&str; 6] = ["at", "every", "first", "on", "nth", "after"];

#[derive(Serialize)]
pub(super) struct Settings {
    variant: String,
    description: String,
    toml: String,
}

impl Settings {
    /// What a search has varied is left out, and named in a comment.
    pub fn of(scenario: &Scenario, search: Option<&Body>) -> Vec<Self> {
        let of = |variant: &Variant| {
            let (mut settings, varied) = (used(scenario, variant, search)?, varied(search));
            varied.iter().flat_map(|(paths, _)| paths).for_each(|it| remove(&mut settings, it));
            let comments: String = varied.iter().map(|(_, words)| format!("# {words}\n")).collect();
            let (name, description) = (variant.name.clone(), variant.description.clone());
            Some(Self { variant: name, description, toml: comments + &to_toml(&settings).ok()? })
        };
        scenario.variants.iter().filter_map(of).collect()
    }
}

fn used(scenario: &Scenario, variant: &Variant, search: Option<&Body>) -> Option<Value> {
    let Some(Body::Scan(scan)) = search else { return Some(variant.settings()) };
    let scanned = scan.variants.iter().find(|it| it.heading.name == variant.name)?;
    Some(scenario.revised(&variant.name, &scanned.sets).ok()?.variants[0].settings())
}

/// The keys of the settings that had many values, with a sentence on those.
fn varied(search: Option<&Body>) -> Vec<(Vec<Vec<String>>, String)> {
    let one =
        |path: &str, values: String| (vec![path_keys(path)], format!("{path} is varied: {values}"));
    match search {
        Some(Body::Sweep(sweep)) => {
            let list = |values: &[Value]| Vec::from_iter(values.iter().map(label)).join(", ");
            sweep.axes.iter().map(|axis| one(&axis.path, list(&axis.values))).collect()
        }
        Some(Body::Threshold(search)) => {
            vec![one(&search.path, format!("{} to {}", label(&search.from), label(&search.to)))]
        }
        Some(Body::Scan(scan)) => {
            let keys = TRIGGER_KEYS.map(|key| ["fault", &scan.fault, key].map(String::from).into());
            vec![(keys.into(), format!("fault.{} is moved to each event in turn", scan.fault))]
        }
        _ => Vec::new(),
    }
}

fn remove(settings: &mut Value, keys: &[String]) {
    let Some((last, outer)) = keys.split_last() else { return };
    let table = outer.iter().try_fold(settings, |table, key| table.get_mut(key));
    if let Some(Value::Object(table)) = table {
        table.shift_remove(last);
    }
}
