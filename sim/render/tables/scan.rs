//! The window of vulnerability, from `scan`.

use super::{
    BAD, GOOD, STRONG, distinct,
    grid::{Cell, Grid},
    lines,
    numbers::{counted, grouped},
    styled, title,
};
use crate::explore::{Ending, ScanPoint, ScanResult, ScannedVariant, setting};

/// Up to this many points are listed one by one. More are counted by event.
const LISTED: usize = 60;

pub(super) fn paragraphs(scan: &ScanResult) -> Vec<String> {
    let extent = format!("`{}` at each event of seed {}", scan.fault, scan.seed);
    let mut paragraphs = vec![title(&scan.heading, &extent)];
    for variant in &scan.variants {
        let points = &variant.points;
        let endings = distinct(points.iter().map(|point| words(&point.ending)));
        let counts = endings.iter().map(|ending| {
            let count = points.iter().filter(|point| words(&point.ending) == *ending).count();
            format!("{ending}: {}", grouped(count as u64))
        });
        let count = counted(points.len() as u64, "point");
        let heading = format!("{} · {} · {count}", variant.heading.name, variant.kind);
        let baseline = format!("Without the fault: {}", words(&variant.baseline));
        let table = if points.len() <= LISTED { list(points) } else { tally(points, &endings) };
        paragraphs.push(styled(STRONG, &heading) + &lines([baseline]) + &table);
        let counts = counts.collect::<Vec<_>>().join(" · ");
        paragraphs.push(lines([counts].into_iter().chain(hint(scan, variant))));
    }
    let measured = distinct(scan.variants.iter().flat_map(|variant| &variant.heading.measured));
    paragraphs.push(lines(measured.into_iter().cloned()));
    paragraphs
}

pub(in crate::render) fn words(ending: &Ending) -> String {
    let violated = ending.violated.join(", ");
    match (&ending.outcome, violated.is_empty()) {
        (Some(outcome), true) => format!("✓ {outcome}"),
        (Some(outcome), false) => format!("✗ {outcome} ({violated})"),
        (None, true) => "✓ no violation".into(),
        (None, false) => format!("✗ {violated}"),
    }
}

fn list(points: &[ScanPoint]) -> String {
    let mut grid = Grid::new(&["time", "just after"], &["the run ends"]);
    for point in points {
        let style = if point.ending.violated.is_empty() { GOOD } else { BAD };
        let time = format!("{:.3}s", point.time_us as f64 / 1e6);
        let event = format!("{} {}", point.node, point.text);
        grid.push(&[&time, &event], [Cell::new(style, words(&point.ending))]);
    }
    grid.render()
}

fn tally(points: &[ScanPoint], endings: &[String]) -> String {
    let mut grid = Grid::new(&["just after"], endings);
    for event in distinct(points.iter().map(|point| &point.event)) {
        let here = points.iter().filter(|point| point.event == *event);
        let here: Vec<_> = here.map(|point| words(&point.ending)).collect();
        let count = |ending| match here.iter().filter(|each| *each == ending).count() {
            0 => "–".into(),
            count => grouped(count as u64).into(),
        };
        grid.push(&[event], endings.iter().map(count));
    }
    grid.render()
}

fn hint(scan: &ScanResult, variant: &ScannedVariant) -> Option<String> {
    let point = variant.points.iter().find(|point| !point.ending.violated.is_empty())?;
    let trigger = point.trigger(&scan.fault).map(|(path, value)| setting(&path, &value));
    let sets = [&variant.sets[..], &trigger].concat();
    Some(format!("See why: {}", scan.heading.replay(&variant.heading.name, &sets, scan.seed)))
}
