//! `index.html`: one file that holds the verdicts, the figures and a player, and fetches nothing.

mod cases;
mod page;
mod pages;
mod recording;
mod sheets;

use super::style::{Figure, Theme};
use crate::{
    explore::{Body, Results},
    scenario::Scenario,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use minijinja::{Environment, UndefinedBehavior, context};
use page::{Page, Room};
use rayon::prelude::*;

const TEMPLATE: &str = include_str!("report.html");
const STYLES: &str = concat!(include_str!("page.css"), include_str!("player.css"));
/// The script's modules, each after those that it imports.
const MODULES: [&str; 12] = [
    include_str!("script/dom.js"),
    include_str!("script/numbers.js"),
    include_str!("script/run.js"),
    include_str!("script/steps.js"),
    include_str!("script/instant.js"),
    include_str!("script/sketches.js"),
    include_str!("script/stage.js"),
    include_str!("script/panels.js"),
    include_str!("script/player.js"),
    include_str!("script/controls.js"),
    include_str!("script/address.js"),
    include_str!("script/main.js"),
];

/// All the runs of a report share this many records, which pack to about 8 bytes each.
const RECORDS: usize = 600_000;
/// Up to this size the figures are plain SVG, which shows even where scripts may not run.
const PLAIN_FIGURES: usize = 1 << 20;

/// The report on what a command found. `figures` has one list for each scenario, drawn in `theme`.
/// For `run`, `openings` has the variant's number and the seed that each scenario's figures show.
/// With no `scenarios`, as for saved results, there is nothing to play.
pub(crate) fn of_results(
    results: &Results,
    scenarios: &[Scenario],
    figures: &[Vec<Figure>],
    openings: &[(usize, u64)],
    theme: Theme,
) -> String {
    let count = if let Body::Run(runs) = &results.body { runs.len() } else { 1 };
    let room = room(count, figures.iter().flatten());
    let page = |index: usize| {
        let figures = figures.get(index).map_or(&[][..], Vec::as_slice);
        sheets::page(results, index, scenarios.get(index), openings.get(index).copied())
            .finish(figures, room)
    };
    document((0..count).into_par_iter().map(page).collect(), theme)
}

/// The report on one seed. It opens with `variant`, and can switch to the scenario's others.
pub(crate) fn of_replay(
    scenario: &Scenario,
    variant: &str,
    seed: u64,
    figures: &[Figure],
    theme: Theme,
) -> String {
    let page = sheets::replay(scenario, variant, seed).finish(figures, room(1, figures.iter()));
    document(vec![page], theme)
}

fn room<'a>(pages: usize, figures: impl Iterator<Item = &'a Figure>) -> Room {
    let bytes: usize = figures.map(|figure| figure.svg.len()).sum();
    Room { records: RECORDS / pages.max(1), packs_figures: bytes > PLAIN_FIGURES }
}

fn document(mut pages: Vec<Page>, theme: Theme) -> String {
    page::name_apart(&mut pages);
    // Joined into one module, the files share a scope and need no imports.
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let script = lines.filter(|line| !line.starts_with("import ")).collect::<Vec<_>>().join("\n");
    let values = context! {
        pages,
        script,
        styles => STYLES,
        version => env!("CARGO_PKG_VERSION"),
        figures_theme => if theme == Theme::Dark { "dark" } else { "light" },
    };
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.add_filter("in_address", in_address);
    // The name's ending turns on HTML escaping.
    let text = environment.render_named_str("report.html", TEMPLATE, values);
    text.expect("the report's template fits its pages")
}

/// `text` as a value in an address.
fn in_address(text: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

/// Deflated and in base 64, for `unpack` in `script/dom.js`.
fn pack(bytes: &[u8]) -> String {
    STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6))
}
