//! The verdicts of `run`.

use super::{
    BAD, Columns, DOUBTFUL, GOOD, advisories, caveats, complaint, distinct, extent_of_run,
    grid::{Cell, Grid},
    lines, mean, met_bounds,
    numbers::{counted, grouped, percent, rounded},
    styled, title, verdict,
};
use crate::explore::{InvariantResult, Results, ScenarioResult, Summary, VariantResult, Verdict};

pub(super) fn paragraphs(results: &Results, scenarios: &[ScenarioResult]) -> Vec<String> {
    let mut paragraphs = Vec::new();
    for scenario in scenarios {
        let variants = &scenario.variants;
        let columns = Columns::of(variants.iter().map(|variant| &variant.summary));
        let table = |corner, names: &[&str], cell: fn(&Summary, &str) -> Cell| {
            let mut grid = Grid::new(&[corner], names);
            for variant in variants {
                let cells = names.iter().map(|name| cell(&variant.summary, name));
                grid.push(&[&variant.heading.name], cells);
            }
            grid.render()
        };
        let (idle, judged): (Vec<_>, Vec<_>) =
            columns.invariants.iter().partition(|name| is_idle(scenario, name));
        let untested = format!("Untested, as what they guard never happened: {}.", idle.join(", "));
        paragraphs.extend([
            title(&scenario.heading, &extent_of_run(results, scenario)),
            table("", &judged, verdict) + &lines((!idle.is_empty()).then_some(untested)),
            table("ends as", &columns.outcomes, share),
            table("mean of a run", &columns.metrics, mean),
            frequency_table(scenario),
            caveats(variants.iter().map(|variant| (&variant.heading, vec![&variant.summary]))),
            conclusion(results, scenario),
        ]);
    }
    if scenarios.len() > 1 {
        let failed = scenarios.iter().filter(|scenario| has_failed(results, scenario));
        let failed: Vec<_> = failed.map(|scenario| scenario.heading.name.as_str()).collect();
        let all = counted(scenarios.len() as u64, "scenario");
        paragraphs.push(match failed.len() {
            0 if results.is_partial() => lines([format!("{all}: nothing unexpected so far.")]),
            0 => lines([match but_for_idle_faults(scenarios) {
                Some(but) => format!("{all}: nothing unexpected{but}."),
                None => format!("{all}: all as expected."),
            }]),
            count => styled(BAD, &format!("{all}, {count} not as expected: {}", failed.join(", "))),
        });
    }
    paragraphs
}

/// Whether no variant tested the invariant or expected anything of it.
fn is_idle(scenario: &ScenarioResult, name: &str) -> bool {
    scenario.variants.iter().all(|VariantResult { summary, .. }| {
        let is_idle =
            |it: &InvariantResult| it.verdict == Verdict::Untested && it.expected.is_none();
        summary.seeds > 0 && summary.invariant(name).is_none_or(is_idle)
    })
}

fn has_failed(results: &Results, scenario: &ScenarioResult) -> bool {
    let mut summaries = scenario.variants.iter().map(|variant| &variant.summary);
    summaries.any(|summary| summary.unmet(results.is_partial()).next().is_some())
}

pub(in crate::render) fn share(summary: &Summary, outcome: &str) -> Cell {
    match summary.outcomes.iter().find(|each| each.name == outcome && each.seeds > 0) {
        Some(outcome) => percent(outcome.seeds as f64 / summary.seeds as f64).into(),
        None => "–".into(),
    }
}

pub(in crate::render) const FREQUENCIES: [&str; 4] =
    ["in all", "per operation", "operations with any", "per simulated hour"];

/// A rate per run depends on how long a run is. These carry over to a real system. Each row has
/// its variant and its invariant.
pub(in crate::render) fn frequencies(scenario: &ScenarioResult) -> Vec<([&str; 2], [String; 4])> {
    let mut rows = Vec::new();
    for variant in scenario.variants.iter().filter(|variant| !variant.summary.stopped) {
        for invariant in variant.summary.invariants.iter().filter(|each| each.violations > 0) {
            let per_operation = match invariant.per_operation {
                Some(share) => format!("{} per {}", rounded(share), invariant.guards),
                None => "–".into(),
            };
            let per_hour = invariant.per_hour.map_or("–".into(), rounded);
            let share = invariant.share_of_operations.map_or("–".into(), percent);
            let cells = [grouped(invariant.violations), per_operation, share, per_hour];
            rows.push(([variant.heading.name.as_str(), &invariant.name], cells));
        }
    }
    rows
}

fn frequency_table(scenario: &ScenarioResult) -> String {
    let mut grid = Grid::new(&["violations", ""], &FREQUENCIES);
    for (names, cells) in frequencies(scenario) {
        grid.push(&names, cells.map(Cell::from));
    }
    grid.render()
}

/// ", but the fault `gc` never fired", if any did not.
fn but_for_idle_faults(scenarios: &[ScenarioResult]) -> Option<String> {
    let summaries = scenarios.iter().flat_map(|it| &it.variants).map(|it| &it.summary);
    let faults = summaries.filter(|it| it.seeds > 0).flat_map(|summary| &summary.faults);
    let idle = distinct(faults.filter(|it| it.seeds == 0).map(|it| format!("`{}`", it.name)));
    let noun = if idle.len() == 1 { "fault" } else { "faults" };
    (!idle.is_empty()).then(|| format!(", but the {noun} {} never fired", idle.join(", ")))
}

fn conclusion(results: &Results, scenario: &ScenarioResult) -> String {
    let heading = &scenario.heading;
    let advisories = advisories(scenario.variants.iter().map(|variant| &variant.summary));
    let mut text: String = advisories.iter().map(|line| styled(DOUBTFUL, line)).collect();
    let mut is_open = results.is_partial();
    for variant in &scenario.variants {
        let (name, summary) = (&variant.heading.name, &variant.summary);
        let seeds = counted(summary.seeds, "seed");
        if summary.stopped {
            is_open |= summary.invariants.iter().any(|each| each.verdict != Verdict::Violated)
                || summary.demands().any(|demand| !demand.is_met());
            text += &lines([format!("{name}: stopped at its first violation, after {seeds}.")]);
        } else if results.interrupted {
            text += &lines([format!("{name}: {seeds} finished.")]);
        }
        text.extend(met_bounds(name, summary).iter().map(|line| styled(GOOD, line)));
        for demand in summary.unmet(results.is_partial()) {
            let seed = demand.seed().unwrap_or(heading.seed_range.start);
            text += &styled(BAD, &format!("✗ {name}: {}.", complaint(summary, demand)));
            text += &lines([format!("  See why: {}", heading.replay(name, &[], seed))]);
        }
    }
    if has_failed(results, scenario) {
        return text;
    }
    let mut variants = scenario.variants.iter();
    let violating = variants.find_map(|it| Some((&it.heading.name, it.summary.telling_seed()?)));
    let hint = match violating {
        Some((variant, seed)) => format!("See why: {}", heading.replay(variant, &[], seed)),
        None => {
            let variant = &scenario.variants[0].heading.name;
            format!("See a run: {}", heading.replay(variant, &[], heading.seed_range.start))
        }
    };
    let judgement = match (results.shard, but_for_idle_faults(std::slice::from_ref(scenario))) {
        (Some(_), _) => "Nothing unexpected in this shard; `merge` judges the whole.".into(),
        (None, but) if is_open => format!("Nothing unexpected so far{}.", but.unwrap_or_default()),
        (None, Some(but)) => format!("Nothing unexpected{but}."),
        (None, None) => "All as expected.".into(),
    };
    text + &lines([
        "Rates are per run, given the faults injected, with 95% intervals.".into(),
        format!("{judgement} {hint}"),
    ])
}
