//! The tables of `sweep`.

use super::{
    Columns, STRONG, caveats, extent,
    grid::{Cell, Grid},
    lines, mean,
    run::share,
    styled, title, verdict,
};
use crate::explore::{AxisResult, Point, Results, Summary, SweepResult, label, setting};

type Reading = (String, String, fn(&Summary, &str) -> Cell);

/// Over two settings each metric takes a whole table, so only those that say most are shown.
const METRICS_ON_TWO_AXES: usize = 2;

pub(super) fn paragraphs(results: &Results, sweep: &SweepResult) -> Vec<String> {
    let extent = format!("{} at each point", extent(results, &sweep.heading));
    let mut paragraphs = vec![title(&sweep.heading, &extent)];
    for variant in &sweep.variants {
        let mut columns = Columns::of(variant.points.iter().map(|point| &point.summary));
        let name = &variant.heading.name;
        if let [down, across] = &sweep.axes[..] {
            columns.metrics.truncate(METRICS_ON_TWO_AXES);
            paragraphs.extend(readings(&columns).iter().map(|reading| {
                let table = matrix(&variant.points, down, across, reading);
                styled(STRONG, &format!("{name} · {}", reading.0)) + &table
            }));
        } else {
            let table = list(&variant.points, &sweep.axes[0], &readings(&columns));
            paragraphs.push(styled(STRONG, name) + &table);
        }
    }
    let variants = sweep.variants.iter();
    paragraphs.push(caveats(
        variants.map(|it| (&it.heading, it.points.iter().map(|point| &point.summary).collect())),
    ));
    paragraphs.push(conclusion(results, sweep));
    paragraphs
}

/// Each column's title, its name in a summary, and how to read it.
fn readings(columns: &Columns) -> Vec<Reading> {
    let group = |names: &[&str], prefix: &str, cell: fn(&Summary, &str) -> Cell| {
        let reading = |name: &&str| (format!("{prefix}{name}"), (*name).to_owned(), cell);
        names.iter().map(reading).collect::<Vec<_>>()
    };
    let invariants = group(&columns.invariants, "", verdict);
    [invariants, group(&columns.outcomes, "ends ", share), group(&columns.metrics, "", mean)]
        .concat()
}

fn list(points: &[Point], axis: &AxisResult, readings: &[Reading]) -> String {
    let titles: Vec<_> = readings.iter().map(|(title, ..)| title).collect();
    let mut grid = Grid::new(&[&axis.path], &titles);
    for point in points {
        let cells = readings.iter().map(|(_, name, cell)| cell(&point.summary, name));
        grid.push(&[&label(&point.values[0])], cells);
    }
    grid.render()
}

fn matrix(points: &[Point], down: &AxisResult, across: &AxisResult, reading: &Reading) -> String {
    let (_, name, cell) = reading;
    let titles: Vec<_> = across.values.iter().map(label).collect();
    let mut grid = Grid::new(&[&format!("{} ↓  {} →", down.path, across.path)], &titles);
    for (value, row) in down.values.iter().zip(points.chunks(across.values.len())) {
        grid.push(&[&label(value)], row.iter().map(|point| cell(&point.summary, name)));
    }
    grid.render()
}

fn conclusion(results: &Results, sweep: &SweepResult) -> String {
    let points = || {
        let variants = sweep.variants.iter();
        variants.flat_map(|it| it.points.iter().map(|point| (&it.heading.name, point)))
    };
    let hint = points().find_map(|(variant, point)| {
        let seed = point.summary.first_seed()?;
        let sets = sweep.axes.iter().zip(&point.values);
        let sets: Vec<_> = sets.map(|(axis, value)| setting(&axis.path, value)).collect();
        Some(format!("See why: {}", sweep.heading.replay(variant, &sets, seed)))
    });
    let begun = results.interrupted.then(|| {
        let begun = points().filter(|(_, point)| point.summary.seeds > 0).count();
        format!("{begun} of {} points were begun; the last has fewer seeds.", points().count())
    });
    let note =
        "Rates are per run, given the faults injected, with 95% intervals. Metrics are means.";
    lines(begun.into_iter().chain([note.into()]).chain(hint))
}
