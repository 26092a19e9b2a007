//! The tables of `run`.

use super::{
    cases::Wanted,
    page::{Cell, Draft, Table},
    sheets::{add_caveats, table, verdict, worth_showing},
};
use crate::{
    explore::{ScenarioResult, Summary, VariantHeading, VariantResult, Verdict},
    render::{
        charts::{places, whole_percent},
        tables::{self, distinct},
    },
};

pub(super) fn run<'a>(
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
        draft.show(&Wanted { variant, seed, point: Vec::new(), invariant: None });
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

    let grid = grid(&mut draft, result);
    let columns = worth_showing(variants.iter().map(|variant| &variant.summary));
    let mut rows = Vec::new();
    for variant in variants {
        let (VariantHeading { name, description, .. }, summary) =
            (&variant.heading, &variant.summary);
        let cells = columns.invariants.iter();
        let cells: Vec<_> =
            cells.map(|it| verdict(&mut draft, name, &Vec::new(), summary, it)).collect();
        let link = cells.iter().find_map(|cell| cell.link.clone());
        let is_unexpected = summary.unmet(is_partial).next().is_some();
        draft.page.verdicts.push(Cell { link, is_unexpected, ..in_brief(name, summary) });
        rows.push([vec![Cell::plain(name).noted(description)], cells].concat());
    }
    let verdicts = table("", "variant", &columns.invariants, rows);
    match grid {
        Some(grid) => {
            draft.page.answers.push(grid);
            draft.page.details.push(Table { caption: "Every verdict".into(), ..verdicts });
        }
        None => draft.page.answers.push(verdicts),
    }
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
    let rows = tables::frequencies(result).into_iter().map(|([variant, invariant], cells)| {
        [Cell::plain(variant).noted(invariant)].into_iter().chain(cells.map(Cell::plain)).collect()
    });
    let frequencies = table("Violations", "variant", &tables::FREQUENCIES, rows.collect());
    draft.page.details.extend(Some(frequencies).filter(|it| !it.rows.is_empty()));
    draft
}

/// Every design against every fault, if the variants are named so.
fn grid(draft: &mut Draft, result: &ScenarioResult) -> Option<Table> {
    let places = places(result)?;
    let columns = distinct(places.iter().map(|place| place.1));
    let mut rows = Vec::new();
    for row in distinct(places.iter().map(|place| place.0)) {
        let mut cells = vec![Cell::plain(row)];
        for column in &columns {
            let at = places.iter().position(|place| *place == (row, column));
            cells.push(at.map_or(Cell::plain("–"), |at| grid_cell(draft, &result.variants[at])));
        }
        rows.push(cells);
    }
    Some(Table {
        is_grid: true,
        ..table("How often the first invariant named is violated", "", &columns, rows)
    })
}

/// What a variant violates, and how often. It leads to a run whether or not there is anything.
fn grid_cell(draft: &mut Draft, VariantResult { heading, summary }: &VariantResult) -> Cell {
    let broken = || summary.invariants.iter().filter(|it| it.verdict == Verdict::Violated);
    let first = broken().next();
    let link = draft.link(&Wanted {
        variant: &heading.name,
        seed: first.and_then(|it| it.first_seed).unwrap_or(draft.heading.seed_range.start),
        point: Vec::new(),
        invariant: first.map(|it| it.name.as_str()),
    });
    let cell = match first {
        Some(first) if !summary.stopped => in_brief(&whole_percent(first.rate), summary),
        _ => in_brief("", summary),
    };
    Cell { link: Some(link), ..cell }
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
