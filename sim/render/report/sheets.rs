//! The tables of each command's page. Their words are those that the terminal shows.

use super::{
    cases::Wanted,
    page::{Cell, Draft, Table},
};
use crate::{
    explore::{
        Body, Heading, Point, Results, Risk, RiskResult, ScanResult, ScenarioResult, Summary,
        SweepResult, ThresholdResult, VariantHeading, Verdict, label, setting,
    },
    render::tables::{self, Columns, numbers::counted},
    scenario::Scenario,
};
use serde_json::Value;

const RATES: &str = "Rates are per run, given the faults injected, with 95% intervals.";
/// A longer table is cut short.
const MAX_ROWS: usize = 500;

type Settings = Vec<(String, Value)>;

/// The page for the nth scenario of the results.
pub(super) fn page<'a>(
    results: &Results,
    index: usize,
    source: Option<&'a Scenario>,
    opening: Option<(usize, u64)>,
) -> Draft<'a> {
    let draft = |heading, extent: &str| Draft::new(heading, extent, source);
    let seeds = |heading| tables::extent(results, heading);
    let mut draft = match &results.body {
        Body::Run(runs) => {
            let heading = &runs[index].heading;
            run(draft(heading, &seeds(heading)), &runs[index], opening, results.is_partial())
        }
        Body::Sweep(result) => {
            let extent = format!("{} at each point", seeds(&result.heading));
            sweep(draft(&result.heading, &extent), result)
        }
        Body::Threshold(result) => {
            let extent = format!("up to {} at each value", seeds(&result.heading));
            threshold(draft(&result.heading, &extent), result)
        }
        Body::Risk(result) => risk(draft(&result.heading, "weighted runs"), result),
        Body::Scan(result) => {
            let extent = format!("{} at each event of seed {}", result.fault, result.seed);
            scan(draft(&result.heading, &extent), result)
        }
    };
    draft.page.leads_with_figures = !matches!(results.body, Body::Run(_));
    // With no violation to show, the player shows an ordinary run.
    match source {
        Some(_) if draft.has_runs() => {}
        Some(scenario) => {
            let (variant, seed) = (&scenario.variants[0].name, draft.heading.seed_range.start);
            show(&mut draft, &Wanted { variant, seed, point: Vec::new(), invariant: None });
        }
        None => draft.page.notes.push(Cell::plain(
            "Saved results hold no runs to play. For those, add --out DIR to a command below.",
        )),
    }
    draft
}

pub(super) fn replay<'a>(scenario: &'a Scenario, variant: &str, seed: u64) -> Draft<'a> {
    let heading = Heading::new(scenario, "replay", &[], seed..seed.saturating_add(1));
    let mut draft = Draft::new(&heading, &format!("seed {seed}"), Some(scenario));
    draft.page.commands.clear();
    show(&mut draft, &Wanted { variant, seed, point: Vec::new(), invariant: None });
    draft
}

/// Puts a run in the player, and its command among the commands.
fn show(draft: &mut Draft, wanted: &Wanted) -> Option<(usize, String)> {
    let sets: Vec<_> = wanted.point.iter().map(|(path, value)| setting(path, value)).collect();
    draft.page.commands.push(draft.heading.replay(wanted.variant, &sets, wanted.seed));
    draft.link(wanted)
}

fn table(caption: &str, corner: &str, columns: &[&str], mut rows: Vec<Vec<Cell>>) -> Table {
    let header = [corner].into_iter().chain(columns.iter().copied()).map(Cell::plain).collect();
    let caption = match rows.len() {
        ..=MAX_ROWS => caption.into(),
        all => format!("{caption} (the first {MAX_ROWS} of {all} rows; results.json has them all)"),
    };
    rows.truncate(MAX_ROWS);
    Table { caption, header, rows }
}

/// A model may declare invariants for work that this scenario never does, and says nothing of.
fn worth_showing<'a>(summaries: impl Iterator<Item = &'a Summary> + Clone) -> Columns<'a> {
    let mut columns = Columns::of(summaries.clone());
    columns.invariants.retain(|name| {
        let mut results = summaries.clone().filter_map(|summary| summary.invariant(name));
        results.any(|it| it.verdict != Verdict::Untested || it.expected.is_some())
    });
    columns
}

/// One verdict. A violation links to a run that shows it.
fn verdict(draft: &mut Draft, variant: &str, point: &Settings, of: &Summary, name: &str) -> Cell {
    let link = of.invariant(name).and_then(|it| it.first_seed).and_then(|seed| {
        draft.link(&Wanted { variant, seed, point: point.clone(), invariant: Some(name) })
    });
    Cell { link, ..tables::verdict(of, name).into() }
}

fn add_caveats<'a>(
    draft: &mut Draft,
    variants: impl Iterator<Item = (&'a VariantHeading, Vec<&'a Summary>)> + Clone,
) {
    let caveats = anstream::adapter::strip_str(&tables::caveats(variants.clone())).to_string();
    let all: Vec<_> = variants.flat_map(|(_, summaries)| summaries).collect();
    let shown = worth_showing(all.iter().copied()).invariants;
    let mut idle = Columns::of(all.iter().copied()).invariants;
    idle.retain(|name| !shown.contains(name));
    let rates = match idle.is_empty() {
        true => RATES.into(),
        false => format!("{RATES} Not put to the test here: {}.", idle.join(", ")),
    };
    // Risks have no summaries.
    let rates = if all.is_empty() { tables::risk::ASSUMPTIONS.into() } else { rates };
    let note = |line: &str| Cell::new(if line.starts_with('!') { "doubtful" } else { "" }, line);
    draft.page.notes.extend(caveats.lines().chain([rates.as_str()]).map(note));
}

fn run<'a>(
    mut draft: Draft<'a>,
    result: &ScenarioResult,
    opening: Option<(usize, u64)>,
    is_partial: bool,
) -> Draft<'a> {
    let variants = &result.variants;
    // The player opens with a surprise if there is one, and else with the run in the figures.
    let surprises = variants
        .iter()
        .flat_map(|variant| variant.summary.unmet(is_partial).map(move |demand| (variant, demand)));
    let surprises: Vec<_> = surprises.collect();
    let first = surprises.iter().find_map(|(variant, it)| Some((*variant, it.seed()?)));
    let first = first.or(opening.map(|(variant, seed)| (&variants[variant], seed)));
    if let Some((variant, seed)) = first {
        let variant = &variant.heading.name;
        show(&mut draft, &Wanted { variant, seed, point: Vec::new(), invariant: None });
    }
    for (variant, demand) in surprises {
        let complaint = tables::complaint(&variant.summary, demand);
        draft.page.is_unexpected = true;
        draft
            .page
            .notes
            .push(Cell::new("bad", format!("✗ {}: {complaint}.", variant.heading.name)));
    }

    let met = variants.iter().flat_map(|it| tables::met_bounds(&it.heading.name, &it.summary));
    draft.page.notes.extend(met.map(|line| Cell::new("good", line)));
    let advisories = tables::advisories(variants.iter().map(|variant| &variant.summary));
    draft.page.notes.extend(advisories.into_iter().map(|line| Cell::new("doubtful", line)));

    let columns = worth_showing(variants.iter().map(|variant| &variant.summary));
    let mut rows = Vec::new();
    for variant in variants {
        let (VariantHeading { name, description, .. }, summary) =
            (&variant.heading, &variant.summary);
        let cells = columns.invariants.iter();
        let cells: Vec<_> =
            cells.map(|it| verdict(&mut draft, name, &Vec::new(), summary, it)).collect();
        let link = cells.iter().find_map(|cell| cell.link.clone());
        draft.page.verdicts.push(Cell { link, ..in_brief(name, summary) });
        rows.push([vec![Cell::plain(name).noted(description)], cells].concat());
    }
    draft.page.answers.push(table("", "variant", &columns.invariants, rows));
    add_caveats(&mut draft, variants.iter().map(|it| (&it.heading, vec![&it.summary])));

    let mut add = |caption, names: &[&str], read: fn(&Summary, &str) -> tables::Cell| {
        let rows = variants.iter().map(|variant| {
            let cells = names.iter().map(|name| read(&variant.summary, name).into());
            [Cell::plain(&variant.heading.name)].into_iter().chain(cells).collect()
        });
        let table = table(caption, "variant", names, rows.collect());
        draft.page.details.extend((!names.is_empty()).then_some(table));
    };
    add("How runs end", &columns.outcomes, tables::share);
    add("Mean of a run", &columns.metrics, tables::mean);
    draft
}

/// A variant's name, with the worst of its verdicts.
fn in_brief(name: &str, summary: &Summary) -> Cell {
    let with = |verdict| {
        let found = summary.invariants.iter().filter(|it| it.verdict == verdict);
        found.map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ")
    };
    match (with(Verdict::Violated), with(Verdict::Held)) {
        (broken, _) if !broken.is_empty() => Cell::new("bad", format!("✗ {name}")).noted(broken),
        (_, held) if held.is_empty() || !with(Verdict::Inconclusive).is_empty() => {
            Cell::new("doubtful", format!("? {name}"))
        }
        _ => Cell::new("good", format!("✓ {name}")),
    }
}

fn settings(paths: &[&str], point: &Point) -> Settings {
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
        (None, Some(seed)) => _ = show(draft, &Wanted { variant, seed, point, invariant: None }),
        (None, None) => {}
    }
}

fn show_example(
    draft: &mut Draft,
    variant: &str,
    mut point: Settings,
    risk: &Risk,
) -> Option<(usize, String)> {
    let example = risk.example.as_ref()?;
    point.extend(example.settings());
    show(draft, &Wanted { variant, seed: example.seed, point, invariant: None })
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

fn risk<'a>(mut draft: Draft<'a>, result: &RiskResult) -> Draft<'a> {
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

fn sweep<'a>(mut draft: Draft<'a>, result: &SweepResult) -> Draft<'a> {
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

fn threshold<'a>(mut draft: Draft<'a>, result: &ThresholdResult) -> Draft<'a> {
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

fn scan<'a>(mut draft: Draft<'a>, result: &ScanResult) -> Draft<'a> {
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
                let link =
                    if broken == 0 { show(&mut draft, &wanted) } else { draft.link(&wanted) };
                (ending.link, ending.tone, broken) = (link, "bad", broken + 1);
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
