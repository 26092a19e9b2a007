//! The tables of `sweep`, `threshold`, `risk` and `scan`.

use super::{
    cases::Wanted,
    page::{Cell, Draft, Link, Table},
    sheets::{Overlay, add_caveats, table, verdict, worth_showing},
};
use crate::{
    explore::{
        Point, Risk, RiskResult, ScanResult, SweepResult, ThresholdResult, VariantHeading, Verdict,
        label,
    },
    render::tables::{self, Columns, numbers::counted},
};
use serde_json::Value;

fn settings(paths: &[&str], point: &Point) -> Overlay {
    paths.iter().map(|path| (*path).to_owned()).zip(point.values.iter().cloned()).collect()
}

/// Puts the run of the point with the most violations in the player.
fn show_worst(draft: &mut Draft, variant: &str, paths: &[&str], points: &[Point]) {
    let rate = |point: &Point| match &point.risk {
        Some(risk) => risk.per_run.estimate,
        None => point.summary.invariants.iter().map(|it| it.rate).sum::<f64>(),
    };
    let worst = points.iter().rev().max_by(|one, other| rate(one).total_cmp(&rate(other)));
    let Some(worst) = worst else { return };
    let point = settings(paths, worst);
    match (&worst.risk, worst.summary.first_seed()) {
        (Some(risk), _) => _ = show_example(draft, variant, point, risk),
        (None, Some(seed)) => _ = draft.show(&Wanted { variant, seed, point, invariant: None }),
        (None, None) => {}
    }
}

fn show_example(draft: &mut Draft, variant: &str, mut point: Overlay, risk: &Risk) -> Option<Link> {
    let example = risk.example.as_ref()?;
    point.extend(example.settings());
    Some(draft.show(&Wanted { variant, seed: example.seed, point, invariant: None }))
}

/// A row of rates for each risk, after its name.
fn risk_table<'a>(
    caption: &str,
    corner: &str,
    risks: impl Iterator<Item = (Cell, &'a Risk)> + Clone,
) -> Table {
    let columns = tables::risk::columns(risks.clone().map(|(_, risk)| risk));
    let cells = |risk| tables::risk::cells(risk).into_iter().map(Cell::from);
    let rows = risks.map(|(name, risk)| [name].into_iter().chain(cells(risk)).collect());
    table(caption, corner, &Vec::from_iter(columns.iter().map(String::as_str)), rows.collect())
}

pub(super) fn risk<'a>(mut draft: Draft<'a>, result: &RiskResult) -> Draft<'a> {
    let mut rows = Vec::new();
    for variant in &result.variants {
        let (VariantHeading { name, description, .. }, risk) = (&variant.heading, &variant.risk);
        let link = show_example(&mut draft, name, Vec::new(), risk);
        let grounds = [tables::risk::doubts(risk, None), tables::risk::grounds(risk)].concat();
        let answer = Cell::new("prose", tables::risk::answer(risk)).noted(grounds.join(" "));
        rows.push(vec![Cell::plain(name).noted(description), Cell { link, ..answer }]);
    }
    let question = format!("How likely is {} to break?", result.invariant);
    draft.page.answers.push(table(&question, "variant", &["answer"], rows));
    let risks = result.variants.iter().map(|it| (Cell::plain(&it.heading.name), &it.risk));
    draft.page.answers.push(risk_table("", "variant", risks));
    add_caveats(&mut draft, result.variants.iter().map(|it| (&it.heading, Vec::new())));
    draft
}

/// One variant's verdicts and means at each point.
fn add_points(draft: &mut Draft, variant: &str, paths: &[&str], points: &[Point]) {
    let risks = points
        .iter()
        .filter_map(|it| Some((Cell::plain(label(&it.values[0])), it.risk.as_deref()?)));
    if risks.clone().next().is_some() {
        return draft.page.details.push(risk_table(variant, paths[0], risks));
    }
    let Columns { invariants, metrics, .. } = worth_showing(points.iter().map(|it| &it.summary));
    let rows = points.iter().map(|point| {
        let (summary, settings) = (&point.summary, settings(paths, point));
        let values = point.values.iter().map(label).collect::<Vec<_>>().join(" · ");
        let mut row =
            vec![Cell::plain(values), Cell::plain(tables::numbers::grouped(summary.seeds))];
        row.extend(invariants.iter().map(|it| verdict(draft, variant, &settings, summary, it)));
        row.extend(metrics.iter().map(|name| tables::mean(summary, name).into()));
        row
    });
    let rows = rows.collect();
    let columns = [&["seeds"], &invariants[..], &metrics[..]].concat();
    draft.page.details.push(table(variant, &paths.join(" · "), &columns, rows));
}

pub(super) fn sweep<'a>(mut draft: Draft<'a>, result: &SweepResult) -> Draft<'a> {
    let paths: Vec<_> = result.axes.iter().map(|axis| axis.path.as_str()).collect();
    let variants = &result.variants;
    let columns = worth_showing(variants.iter().flat_map(|it| &it.points).map(|it| &it.summary));
    let mut rows = Vec::new();
    for variant in variants {
        let (heading, points) = (&variant.heading, &variant.points);
        show_worst(&mut draft, &heading.name, &paths, points);
        let cells = columns.invariants.iter().map(|name| over_points(points, name));
        let name = Cell::plain(&heading.name).noted(&heading.description);
        rows.push([name].into_iter().chain(cells).collect());
    }
    let caption = format!("Over {}", paths.join(" and "));
    draft.page.answers.push(table(&caption, "variant", &columns.invariants, rows));
    variants.iter().for_each(|it| add_points(&mut draft, &it.heading.name, &paths, &it.points));
    add_caveats(&mut draft, variants.iter().map(|it| (&it.heading, Point::summaries(&it.points))));
    draft
}

fn over_points(points: &[Point], name: &str) -> Cell {
    let verdicts = points.iter().filter_map(|point| point.summary.invariant(name));
    let count = |verdict| verdicts.clone().filter(|it| it.verdict == verdict).count();
    let all = counted(points.len() as u64, "point");
    match [Verdict::Violated, Verdict::Held, Verdict::Untested, Verdict::Inconclusive].map(count) {
        [0, 0, 0, 0] => Cell::plain("–"),
        [0, _, 0, 0] => Cell::new("good", format!("✓ none at {all}")),
        [0, _, idle, 0] => Cell::new("doubtful", format!("? untested at {idle} of {all}")),
        [0, _, _, open] => Cell::new("doubtful", format!("? inconclusive at {open} of {all}")),
        [broken, ..] => Cell::new("bad", format!("✗ at {broken} of {all}")),
    }
}

pub(super) fn threshold<'a>(mut draft: Draft<'a>, result: &ThresholdResult) -> Draft<'a> {
    let paths = [result.path.as_str()];
    let mut rows = Vec::new();
    for variant in &result.variants {
        let VariantHeading { name, description, .. } = &variant.heading;
        // The run just over the line says most about where the line is.
        let edge = variant.crossing.as_ref().and_then(|crossing| crossing.fails_at.as_ref());
        match variant.points.iter().find(|point| point.values.first() == edge) {
            Some(point) => show_worst(&mut draft, name, &paths, std::slice::from_ref(point)),
            None => show_worst(&mut draft, name, &paths, &variant.points),
        }
        let mut grounds = tables::grounds(result, variant);
        grounds.retain(|line| !line.starts_with("See why"));
        grounds.extend((!variant.monotonic).then(|| "The rate both rises and falls.".into()));
        let answer = Cell::new("prose", tables::answer(result, variant)).noted(grounds.join(" "));
        rows.push(vec![Cell::plain(name).noted(description), answer]);
    }
    draft.page.answers.push(table(&tables::question(result), "variant", &["answer"], rows));
    let variants = &result.variants;
    variants.iter().for_each(|it| add_points(&mut draft, &it.heading.name, &paths, &it.points));
    add_caveats(&mut draft, variants.iter().map(|it| (&it.heading, Point::summaries(&it.points))));
    draft
}

pub(super) fn scan<'a>(mut draft: Draft<'a>, result: &ScanResult) -> Draft<'a> {
    let mut answers = Vec::new();
    for variant in &result.variants {
        let VariantHeading { name, description, measured, .. } = &variant.heading;
        let mut broken = 0;
        let mut rows = Vec::new();
        for point in &variant.points {
            let mut ending = Cell::new("good", tables::ending(&point.ending));
            if !point.ending.violated.is_empty() {
                let shared = variant.sets.iter().filter_map(|set| shared_setting(set));
                let point = shared.chain(point.trigger(&result.fault)).collect();
                let wanted = Wanted { variant: name, seed: result.seed, point, invariant: None };
                let link = if broken == 0 { draft.show(&wanted) } else { draft.link(&wanted) };
                (ending.link, ending.tone, broken) = (Some(link), "bad", broken + 1);
            }
            let time = format!("{:.3}s", point.time_us as f64 / 1e6);
            let event = Cell::new("prose", format!("{} {}", point.node, point.text));
            rows.push(vec![Cell::plain(time), event, ending]);
        }
        draft.page.details.push(table(name, "time", &["just after", "the run ends"], rows));
        let all = counted(variant.points.len() as u64, "point");
        let found = match broken {
            0 => Cell::new("good", format!("✓ no violation at {all}")),
            _ => Cell::new("bad", format!("✗ at {broken} of {all}")),
        };
        let baseline = Cell::plain(tables::ending(&variant.baseline));
        answers.push(vec![Cell::plain(name).noted(description), found, baseline]);
        draft.page.notes.extend(measured.iter().map(Cell::plain));
    }
    draft.page.answers.push(table("", "variant", &["with the fault", "without it"], answers));
    draft
}

/// One of the `PATH=VALUE` settings that a scan gives all its points: a flag, a number or a time.
fn shared_setting(set: &str) -> Option<(String, Value)> {
    let (path, value) = set.rsplit_once('=')?;
    Some((path.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}
