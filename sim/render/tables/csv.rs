//! Results for a spreadsheet: a row for each variant or point, and a column for each number.

use super::{distinct, risk::PERS};
use crate::{
    explore::{Body, Point, Rate, Results, Risk, ScanResult, Summary, label, quantity},
    kernel::Unit,
};
use serde_json::{Map, Value, json};

type Row = Map<String, Value>;

pub(crate) fn csv(results: &Results) -> String {
    let mut rows = Vec::new();
    match &results.body {
        Body::Run(scenarios) => {
            for scenario in scenarios {
                for variant in &scenario.variants {
                    let keys = keys(&scenario.heading.name, &variant.heading.name);
                    rows.push(with_summary(keys, &variant.summary));
                }
            }
        }
        Body::Sweep(sweep) => {
            let paths: Vec<_> = sweep.axes.iter().map(|axis| &axis.path).collect();
            for variant in &sweep.variants {
                let keys = keys(&sweep.heading.name, &variant.heading.name);
                rows.extend(variant.points.iter().map(|it| with_point(keys.clone(), &paths, it)));
            }
        }
        Body::Threshold(threshold) => {
            for variant in &threshold.variants {
                let mut keys = keys(&threshold.heading.name, &variant.heading.name);
                keys.insert("finding".into(), json!(variant.finding));
                let answer = variant.crossing.as_ref().map(|crossing| &crossing.value);
                keys.insert("threshold".into(), json!(answer));
                let row = |point| with_point(keys.clone(), &[&threshold.path], point);
                rows.extend(variant.points.iter().map(row));
            }
        }
        Body::Scan(scan) => rows = scanned(scan),
        Body::Risk(risk) => rows.extend(risk.variants.iter().map(|variant| {
            with_risk(keys(&risk.heading.name, &variant.heading.name), &variant.risk)
        })),
    }

    let columns = distinct(rows.iter().flat_map(Map::keys));
    let header = columns.iter().map(|column| text(column)).collect();
    let records = rows.iter().map(|row| columns.iter().map(|it| cell(row.get(*it))).collect());
    let mut writer = csv::Writer::from_writer(Vec::new());
    for record in [header].into_iter().chain(records) {
        writer.write_record::<Vec<String>, _>(record).expect("memory takes rows of one length");
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::Number(number)) => number.to_string(),
        Some(other) => text(&label(other)),
    }
}

/// A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
fn text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula || text.starts_with(['\t', '\r']) { format!("'{text}") } else { text.into() }
}

fn keys(scenario: &str, variant: &str) -> Row {
    Row::from_iter([("scenario".into(), scenario.into()), ("variant".into(), variant.into())])
}

fn with_point(mut row: Row, paths: &[&String], point: &Point) -> Row {
    for (path, value) in paths.iter().zip(&point.values) {
        row.insert((*path).clone(), value.clone());
        if let Some((Unit::Seconds, seconds)) = quantity(value) {
            row.insert(format!("{path}.seconds"), seconds.into());
        }
    }
    match &point.risk {
        Some(risk) => with_risk(row, risk),
        None => with_summary(row, &point.summary),
    }
}

fn with_risk(mut row: Row, risk: &Risk) -> Row {
    row.extend([("runs".into(), risk.runs.into()), ("reliable".into(), risk.reliable.into())]);
    for per in PERS {
        let Rate { estimate, interval: [low, high] } = risk.rate(per);
        for (end, value) in [("", estimate), ("_low", low), ("_high", high)] {
            row.insert(format!("per_{}{end}", per.name()), value.into());
        }
    }
    row
}

fn with_summary(mut row: Row, summary: &Summary) -> Row {
    row.entry("seeds").or_insert(summary.seeds.into());
    let mut put = |name: &str, fields: Value| {
        for (field, value) in fields.as_object().into_iter().flatten() {
            row.insert(format!("{name}.{field}"), value.clone());
        }
    };
    for it in &summary.invariants {
        let fields = json!({
            "verdict": it.verdict, "violating_seeds": it.violating_seeds, "rate": it.rate,
            "rate_low": it.interval[0], "rate_high": it.interval[1], "first_seed": it.first_seed,
            "per_operation": it.per_operation, "per_hour": it.per_hour,
        });
        put(&it.name, fields);
    }
    for it in &summary.metrics {
        let [low, high] = [0, 1].map(|end| it.interval.map(|interval| interval[end]));
        let fields = json!({ "mean": it.mean, "mean_low": low, "mean_high": high, "min": it.min, "max": it.max });
        put(&it.name, fields);
    }
    for it in &summary.outcomes {
        put(&format!("outcome.{}", it.name), json!({ "seeds": it.seeds }));
    }
    for it in &summary.faults {
        put(&format!("fault.{}", it.name), json!({ "fired_seeds": it.seeds }));
    }
    row
}

fn scanned(scan: &ScanResult) -> Vec<Row> {
    let mut rows = Vec::new();
    for variant in &scan.variants {
        for point in &variant.points {
            let mut row = keys(&scan.heading.name, &variant.heading.name);
            let fields = [
                ("time_us", json!(point.time_us)),
                ("node", json!(point.node)),
                ("event", json!(point.event)),
                ("nth", json!(point.nth)),
                ("text", json!(point.text)),
                ("outcome", json!(point.ending.outcome)),
                ("violated", json!(point.ending.violated.join(" "))),
            ];
            row.extend(fields.map(|(name, value)| (name.to_owned(), value)));
            let metrics = point.ending.metrics.iter();
            row.extend(metrics.map(|(name, value)| (format!("metric.{name}"), value.clone())));
            rows.push(row);
        }
    }
    rows
}
