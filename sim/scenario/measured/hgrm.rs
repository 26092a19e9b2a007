//! HdrHistogram's table of percentiles, as `outputPercentileDistribution` and wrk2 print it.

use super::{Reading, Wanted, lines, open, time, unit};
use crate::{
    kernel::{Bands, Dist},
    scenario::{
        problem::{Problem, Source},
        setting::Setting,
    },
};
use std::sync::Arc;

const HELP: &str = "save the whole table: Value, Percentile, TotalCount and 1/(1-Percentile)";

pub(super) fn read(table: &Setting, file: &Setting, _: Wanted) -> Result<Reading, Problem> {
    let unit = unit(table)?.ok_or_else(|| {
        Problem::new(
            "the table does not say its unit",
            "add one beside `hgrm`, as in unit = \"ms\"",
        )
    })?;
    let (source, name) = open(file, "percentile table")?;
    parse(&source, name, unit)
}

pub(super) fn parse(source: &Arc<Source>, name: &str, unit: f64) -> Result<Reading, Problem> {
    let is_header = |line: &str| line.contains("Percentile") && line.contains("TotalCount");
    let (mut bands, mut last, mut is_whole) = (Vec::new(), None, false);
    for (line, span) in lines(source).skip_while(|(line, _)| !is_header(line)).skip(1) {
        let refuse = |why: &str, help| Err(source.place(span.clone()).problem(why, help));
        if is_header(line) {
            return refuse("a second table starts here", "keep the one that you want");
        } else if is_whole || line.starts_with('#') {
            continue;
        }
        let fields = line.split([' ', '\t', ',']).filter(|field| !field.is_empty());
        let numbers: Option<Vec<f64>> = fields.map(|field| field.parse().ok()).collect();
        let Some(&[value, share, count] | &[value, share, count, _]) = numbers.as_deref() else {
            return refuse("this is not a row of the table", HELP);
        };
        let Some(value) = time(value, unit) else {
            return refuse("this value is not from zero to 10 years", "check `unit`");
        };
        let (low, before) = last.replace((value, count)).unwrap_or((value, 0.0));
        if value < low || !(before..1e18).contains(&count) {
            return refuse("this row has less than the one before", HELP);
        }
        bands.push((low, value, count - before));
        is_whole = share == 1.0;
    }
    let refuse = |why| Problem::new(format!("{} {why}", source.name), HELP);
    let (_, count) = last.ok_or_else(|| refuse("has no row under a header of percentiles"))?;
    if !is_whole {
        return Err(refuse("ends before the percentile 1.0, so it lacks its longest values"));
    }
    let bands = Bands::new(bands).ok_or_else(|| refuse("counts no value"))?;
    Ok(Reading {
        between: Some("Between two rows draws are spread evenly.".into()),
        ..Reading::new(Dist::Bands(bands), format!("{name}: {count} values"), Some(count))
    })
}
