//! `index.html`: one file that holds the verdicts, the figures and a player, and fetches nothing.

mod cases;
mod page;
mod searches;
mod settings;
mod sheets;
mod verdicts;

use super::{
    failure::Failure,
    player::Site,
    style::{Figure, Style, Theme},
};
use crate::{
    explore::{Body, Results},
    scenario::Scenario,
};
use minijinja::context;
use page::{Page, Room};
use rayon::prelude::*;

const SITE: Site = Site {
    template: include_str!("report.html"),
    styles: include_str!("report.css"),
    modules: &[include_str!("main.js")],
};

/// All the runs of a report share this many records, which pack to about 8 bytes each.
const RECORDS: usize = 600_000;
/// Up to this size the figures are plain SVG, which shows even where scripts may not run.
const PLAIN_FIGURES: usize = 1 << 20;

/// The report on what a command found. `figures` has one list for each scenario, drawn in `style`.
/// For `run`, `openings` has the variant's number and the seed that each scenario's figures show.
/// With no `scenarios`, as for saved results, there is nothing to play.
pub(crate) fn of_results(
    results: &Results,
    scenarios: &[Scenario],
    figures: &[Vec<Figure>],
    openings: &[(usize, u64)],
    style: &Style,
) -> Result<String, Failure> {
    let count = if let Body::Run(runs) = &results.body { runs.len() } else { 1 };
    let room = room(count, figures.iter().flatten());
    let page = |index: usize| {
        let figures = figures.get(index).map_or(&[][..], Vec::as_slice);
        sheets::page(results, index, scenarios.get(index), openings.get(index).copied(), style)
            .finish(figures, room)
    };
    Ok(document((0..count).into_par_iter().map(page).collect::<Result<_, _>>()?, style.theme))
}

/// The report on one seed. It opens with `variant`, and can switch to the scenario's others.
pub(crate) fn of_replay(
    scenario: &Scenario,
    variant: &str,
    seed: u64,
    figures: &[Figure],
    style: &Style,
) -> Result<String, Failure> {
    let page = sheets::replay(scenario, variant, seed).finish(figures, room(1, figures.iter()));
    Ok(document(vec![page?], style.theme))
}

fn room<'a>(pages: usize, figures: impl Iterator<Item = &'a Figure>) -> Room {
    let bytes: usize = figures.map(|figure| figure.svg.len()).sum();
    Room { records: RECORDS / pages.max(1), packs_figures: bytes > PLAIN_FIGURES }
}

fn document(mut pages: Vec<Page>, theme: Theme) -> String {
    page::name_apart(&mut pages);
    let figures_theme = if theme == Theme::Dark { "dark" } else { "light" };
    SITE.render(context! { pages, figures_theme })
}
