//! Every variant at every point of a grid.

use super::{
    AxisResult, Heading, Point, Runner, Stop, Summary, SweepResult, SweptVariant, VariantHeading,
};
use crate::{
    kernel::stable_hash,
    scenario::{Axis, MAX_POINTS, Scenario},
};
use serde_json::{Value, json};
use std::ops::Range;

/// Runs the same seeds at each point. After Ctrl-C the points not reached have no seeds.
pub(crate) fn sweep(
    runner: &Runner,
    scenario: &Scenario,
    heading: Heading,
    axes: &[Axis],
    seeds: Range<u64>,
) -> Result<SweepResult, Stop> {
    let grid = grid(axes)?;
    // A point that cannot be resolved is refused before any time is spent on the others.
    let mut variants = Vec::new();
    for variant in &scenario.variants {
        let mut heading = VariantHeading::new(variant);
        heading.measured.clear();
        for (index, point) in grid.iter().enumerate() {
            let resolved = scenario.variant_at(&variant.name, point)?;
            // The variant's own fingerprint has the samples, which are too many to hash again.
            let values = json!(point).to_string();
            heading.fingerprint = stable_hash((heading.fingerprint, values, &resolved.measured));
            // A note that compares a sample with a swept setting differs at each point. Those of
            // the grid's two ends say enough.
            for note in resolved.measured {
                if (index == 0 || index + 1 == grid.len()) && !heading.measured.contains(&note) {
                    heading.measured.push(note);
                }
            }
        }
        variants.push(SweptVariant { heading, points: Vec::new() });
    }

    runner.expect((seeds.end - seeds.start).saturating_mul((grid.len() * variants.len()) as u64));
    for variant in &mut variants {
        for point in &grid {
            let resolved = scenario.variant_at(&variant.heading.name, point)?;
            let summary = runner.summarise(&resolved, seeds.clone());
            variant.points.push(Point {
                risk: None,
                values: point.iter().map(|(_, value)| (*value).clone()).collect(),
                summary: summary.map_err(|stop| stop.at(point))?.without_histograms(),
            });
        }
    }
    let axes = axes.iter();
    let axes = axes.map(|axis| AxisResult { path: axis.path.clone(), values: axis.values.clone() });
    Ok(SweepResult { heading, axes: axes.collect(), variants })
}

/// About the most bytes that the sweep's JSON can take.
pub(crate) fn saved_size(scenario: &Scenario, axes: &[Axis]) -> Result<u64, Stop> {
    // Numbers in place of zeros and nulls make a summary at most twice as long.
    let point = |variant| 2 * json!(Summary::empty(variant)).to_string().len() as u64;
    Ok(scenario.variants.iter().map(point).sum::<u64>() * grid(axes)?.len() as u64)
}

fn grid(axes: &[Axis]) -> Result<Vec<Vec<(&str, &Value)>>, Stop> {
    let paths: Vec<_> = axes.iter().map(|axis| axis.path.as_str()).collect();
    let count = axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.values.len()));
    let (message, help) = match paths[..] {
        [] => (
            "there is nothing to vary".into(),
            "add a [sweep] table, or --vary PATH=FROM..TO:STEPS",
        ),
        [first, second] if first == second => {
            (format!("`{first}` is varied twice"), "vary it once")
        }
        [_, _, _, ..] => (
            format!("a sweep varies one or two settings, and this has {}", paths.join(", ")),
            "pin the others with --set",
        ),
        _ if count > MAX_POINTS => {
            (format!("{count} points are past the limit of 10,000 sweep points"), "use fewer steps")
        }
        _ => {
            let mut grid = vec![Vec::new()];
            for (axis, path) in axes.iter().zip(paths) {
                let rows = grid.iter().flat_map(|start: &Vec<_>| {
                    axis.values.iter().map(move |value| [&start[..], &[(path, value)]].concat())
                });
                grid = rows.collect();
            }
            return Ok(grid);
        }
    };
    Err(Stop::refused(message, help))
}
