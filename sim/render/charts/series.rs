//! One run over time: each node's clock, and the values that its model reports.

use super::{
    axes::{Axes, Axis},
    incidents::{FAULT_STRENGTH, Incidents},
    page::{Page, Swatch, columns, tile},
    scale::{Scale, extremes},
    titled,
};
use crate::{
    kernel::{
        Unit,
        trace::{Trace, What},
    },
    render::{
        canvas::{Area, Point},
        replayed::Replayed,
        style::{Figure, Style},
        tables::distinct,
    },
};
use std::collections::BTreeMap;

struct Panel<'a> {
    title: String,
    down: Axis,
    trace: &'a Trace,
    /// Each has its place in the key, and at least one point.
    lines: Vec<(usize, Vec<Point>)>,
    /// What a true clock would show.
    truth: Option<[Point; 2]>,
}

/// Every reported value, in a row with a panel for each run.
pub(super) fn values(style: &Style, page: Page, runs: &[Replayed]) -> Option<Figure> {
    let curves: Vec<_> = runs.iter().map(|run| reported(run.trace)).collect();
    let all = || curves.iter().flatten();
    let names =
        distinct(runs.iter().flat_map(|run| &run.trace.records).filter_map(|it| match it.what {
            What::Value { name, .. } => Some(name),
            _ => None,
        }));
    let owner = |run: &Replayed, node: Option<usize>| {
        node.map_or("the whole system".into(), |node| run.trace.nodes[node].clone())
    };
    let mut owners: Vec<_> = runs
        .iter()
        .zip(&curves)
        .flat_map(|(run, curves)| curves.keys().map(move |(node, _)| (*node, owner(run, *node))))
        .collect();
    owners.sort();
    let owners = distinct(owners.into_iter().map(|(_, name)| name));
    let end = extremes(all().flat_map(|(_, points)| points).map(|point| point.0))[1];

    let mut panels = Vec::new();
    for name in &names {
        let values = || all().filter(|(key, _)| key.1 == *name).flat_map(|it| it.1).map(|it| it.1);
        let scale = Scale::fitted(extremes(values()), Unit::Count);
        let down = Axis::new("", scale.whole_if(values().all(|value| value.fract() == 0.0)));
        for (run, curves) in runs.iter().zip(&curves) {
            let lines =
                curves.iter().filter(|(key, _)| key.1 == *name).map(|((node, _), points)| {
                    let index = owners.iter().position(|it| *it == owner(run, *node)).unwrap_or(0);
                    (index, line(points, end))
                });
            let title = titled(runs, run, name);
            panels.push(Panel {
                title,
                down: down.clone(),
                trace: run.trace,
                lines: lines.collect(),
                truth: None,
            });
        }
    }

    let page = page.note("A line holds each value until the next report, or runs straight to it if reports come at a steady beat.");
    (!panels.is_empty()).then(|| draw(style, "values", page, owners, &panels, end, runs.len()))
}

/// The points of each node's curves, by node and name.
fn reported(trace: &Trace) -> BTreeMap<(Option<usize>, &'static str), Vec<Point>> {
    let mut curves = BTreeMap::<_, Vec<_>>::new();
    for record in &trace.records {
        if let What::Value { name, value } = record.what
            && value.is_finite()
        {
            curves.entry((record.node, name)).or_default().push((record.time.as_secs(), value));
        }
    }
    curves
}

/// Samples taken at a steady beat are joined. Any other value holds until the next is reported.
fn line(points: &[Point], end: f64) -> Vec<Point> {
    let [least, most] = extremes(points.windows(2).map(|pair| pair[1].0 - pair[0].0));
    if points.len() > 4 && least > 0.99 * most {
        return points.to_vec();
    }
    let ends = points.iter().skip(1).map(|point| point.0).chain([end]);
    points
        .iter()
        .zip(ends)
        .flat_map(|(&(time, value), until)| [(time, value), (until, value)])
        .collect()
}

/// The clocks that a fault touched. None if all kept true time.
pub(super) fn clocks(style: &Style, page: Page, run: &Replayed) -> Option<Figure> {
    let trace = run.trace;
    let end = run.outcome.end.as_secs();
    // For each node: the true time, and the wall and monotonic readings, at each corner.
    let mut corners = BTreeMap::<usize, (Vec<[f64; 3]>, f64)>::new();
    let advance = |(corners, rate): &mut (Vec<[f64; 3]>, f64), now: f64| {
        let [then, wall, monotonic] = corners.last().copied().unwrap_or_default();
        corners.push([now, wall + (now - then) * *rate, monotonic + (now - then) * *rate]);
    };
    for record in &trace.records {
        if let (Some(node), What::Clock { wall, monotonic, rate }) = (record.node, &record.what) {
            let clock = corners.entry(node).or_insert((vec![[0.0; 3]], 1.0));
            advance(clock, record.time.as_secs());
            clock.0.push([record.time, *wall, *monotonic].map(|time| time.as_secs()));
            clock.1 = *rate;
        }
    }
    corners.values_mut().for_each(|clock| advance(clock, end));

    let lines = |level: fn(&[f64; 3]) -> f64| -> Vec<(usize, Vec<Point>)> {
        let line = |corners: &[[f64; 3]]| corners.iter().map(|it| (it[0], level(it))).collect();
        corners.values().map(|(corners, _)| line(corners)).enumerate().collect()
    };
    let range =
        |lines: &[(usize, Vec<Point>)]| extremes(lines.iter().flat_map(|it| &it.1).map(|it| it.1));
    let (readings, wall, monotonic) =
        (lines(|it| it[1]), lines(|it| it[1] - it[0]), lines(|it| it[2] - it[0]));
    let [low, high] = range(&readings);
    let reading = Axis::new("reading", Scale::from_zero([low, high.max(end)], Unit::Seconds));
    let [low, high] = extremes([range(&wall), range(&monotonic), [0.0; 2]].concat());
    // With room on both sides, a clock that is right does not lie on the frame.
    let room = (high - low) * 0.05;
    let error =
        Axis::new("ahead of true time", Scale::from_zero([low - room, high + room], Unit::Seconds));
    let panel = |title: &str, down: &Axis, lines, last| {
        let truth = Some([(0.0, 0.0), (end, last)]);
        Panel { title: title.into(), down: down.clone(), trace, lines, truth }
    };
    let panels = [
        panel("wall clock", &reading, readings, end),
        panel("wall clock's error", &error, wall, 0.0),
        panel("monotonic clock's error", &error, monotonic, 0.0),
    ];
    let names: Vec<_> = corners.keys().map(|&node| trace.nodes[node].clone()).collect();
    let page = page.key(Swatch::Dashes(style.palette().muted), "true time");
    let page = match names.len() < trace.nodes.len() {
        true => page.note("Every other node keeps true time."),
        false => page,
    };
    (!names.is_empty()).then(|| draw(style, "clocks", page, names, &panels, end, 1))
}

fn draw(
    style: &Style,
    name: &str,
    mut page: Page,
    owners: Vec<String>,
    panels: &[Panel],
    end: f64,
    runs: usize,
) -> Figure {
    let palette = style.palette();
    let is_marked = owners.len() > 1;
    let swatch =
        |index| if is_marked { Swatch::Curve(index) } else { Swatch::Line(palette.series(index)) };
    let curves = owners.into_iter().enumerate().map(|(index, name)| (swatch(index), name));
    let titles: Vec<_> = panels.iter().map(|panel| panel.title.as_str()).collect();
    let incidents = panels.iter().map(|panel| Incidents::of(panel.trace, end));
    let panels: Vec<_> = panels.iter().zip(incidents).collect();
    if panels.iter().any(|(_, incidents)| incidents.has_faults()) {
        page = page.key(Swatch::Fill(palette.tint(palette.fault, FAULT_STRENGTH)), "fault");
    }
    if panels.iter().any(|(_, incidents)| incidents.has_violations()) {
        page = page.key(Swatch::Dashes(palette.violated), "first violation");
    }
    page.key.extend(curves);
    let rows = panels.iter().map(|(_, incidents)| incidents.height()).fold(0.0, f64::max);
    let across = Axis::new("true time", Scale::linear([0.0, end], Unit::Seconds));

    page.draw(style, name, |canvas, area| {
        let per_row = match runs {
            1 => columns(panels.len(), area.width, if panels.len() == 3 { 320.0 } else { 440.0 }),
            _ => columns(runs, area.width, 280.0),
        };
        let count = panels.len().div_ceil(per_row) as f64;
        let least = if area.height > 0.0 { count * (rows + 170.0) } else { 0.0 };
        let area = Area { height: area.height.max(least), ..area };
        let height = rows + if count > 1.0 { 220.0 } else { 340.0 };
        tile(area, &panels, per_row, height, |(panel, incidents), tile| {
            let above = rows + canvas.long_heading(&panel.title, &titles, tile);
            let axes =
                Axes::new(canvas, tile.inset([0.0, above, 0.0, 0.0]), [&across, &panel.down]);
            incidents.shade(canvas, &axes);
            axes.grid();
            if let Some(truth) = panel.truth {
                canvas.dashes(truth.map(|(x, y)| (axes.x(x), axes.y(y))), palette.muted);
            }
            axes.traces(&panel.lines, is_marked);
            incidents.draw(canvas, &axes);
        })
    })
}
