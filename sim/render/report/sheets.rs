//! The tables of each command's page. Their words are those that the terminal shows.

use super::{
    cases::{MAX_CELLS, Wanted},
    page::{Cell, Draft, Table},
    searches::{risk, scan, sweep, threshold},
    settings::Settings,
    verdicts::run,
};
use crate::{
    explore::{Body, Heading, Results, Summary, VariantHeading, Verdict},
    render::{
        charts::is_matrix,
        style::Style,
        tables::{self, Columns},
    },
    scenario::Scenario,
};
use serde_json::Value;

const RATES: &str = "Rates are per run, given the faults injected, with 95% intervals.";
/// A longer table is cut short.
const MAX_ROWS: usize = 500;

/// Settings on top of a variant's own.
pub(super) type Overlay = Vec<(String, Value)>;

/// The page for the nth scenario of the results.
pub(super) fn page<'a>(
    results: &Results,
    index: usize,
    source: Option<&'a Scenario>,
    opening: Option<(usize, u64)>,
    style: &Style,
) -> Draft<'a> {
    let draft = |heading, extent: &str| Draft::new(heading, extent, source);
    let seeds = |heading| tables::extent(results, heading);
    let mut draft = match &results.body {
        Body::Run(runs) => {
            let (result, extent) = (&runs[index], tables::extent_of_run(results, &runs[index]));
            let mut draft = draft(&result.heading, &extent);
            if is_matrix(result) {
                draft.most_cases = draft.most_cases.max(MAX_CELLS / runs.len());
            }
            run(draft, result, opening, results.is_partial())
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
    draft.page.settings = source.map_or(Vec::new(), |it| Settings::of(it, Some(&results.body)));
    draft.page.commands[0] = results.redraw(&draft.heading) + &style.flags();
    // With no violation to show, the player shows an ordinary run.
    match source {
        Some(_) if draft.has_runs() => {}
        Some(scenario) => {
            let (variant, seed) = (&scenario.variants[0].name, draft.heading.seed_range.start);
            draft.show(&Wanted { variant, seed, point: Vec::new(), invariant: None });
        }
        None => draft.page.notes.push(Cell::plain(
            "Saved results hold no runs to play. For those, run the command below.",
        )),
    }
    draft
}

pub(super) fn replay<'a>(scenario: &'a Scenario, variant: &str, seed: u64) -> Draft<'a> {
    let heading = Heading::new(scenario, "replay", &[], seed..seed.saturating_add(1));
    let mut draft = Draft::new(&heading, &format!("seed {seed}"), Some(scenario));
    draft.page.commands.clear();
    draft.page.settings = Settings::of(scenario, None);
    draft.show(&Wanted { variant, seed, point: Vec::new(), invariant: None });
    draft
}

pub(super) fn table(
    caption: &str,
    corner: &str,
    columns: &[&str],
    mut rows: Vec<Vec<Cell>>,
) -> Table {
    let header = [corner].into_iter().chain(columns.iter().copied()).map(Cell::plain).collect();
    let caption = match rows.len() {
        ..=MAX_ROWS => caption.into(),
        all => format!("{caption} (the first {MAX_ROWS} of {all} rows; results.json has them all)"),
    };
    rows.truncate(MAX_ROWS);
    Table { caption, is_grid: false, header, rows }
}

/// A model may declare invariants for work that this scenario never does, and says nothing of.
pub(super) fn worth_showing<'a>(
    summaries: impl Iterator<Item = &'a Summary> + Clone,
) -> Columns<'a> {
    let mut columns = Columns::of(summaries.clone());
    columns.invariants.retain(|name| {
        let mut results = summaries.clone().filter_map(|summary| summary.invariant(name));
        results.any(|it| it.verdict != Verdict::Untested || it.expected.is_some())
    });
    columns
}

/// One verdict. A violation links to a run that shows it.
pub(super) fn verdict(
    draft: &mut Draft,
    variant: &str,
    point: &Overlay,
    of: &Summary,
    name: &str,
) -> Cell {
    let link = of.invariant(name).and_then(|it| it.first_seed).map(|seed| {
        draft.link(&Wanted { variant, seed, point: point.clone(), invariant: Some(name) })
    });
    Cell { link, ..tables::verdict(of, name).into() }
}

pub(super) fn add_caveats<'a>(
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
