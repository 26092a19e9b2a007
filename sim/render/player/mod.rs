//! The player, which the report and the playground share: what it reads, and its part of a page.

mod pages;
mod recording;

pub(crate) use pages::{Drawn, stretch};

use super::{
    account::Account,
    replayed::{Replayed, Take},
    style::escape,
};
use crate::{
    kernel::{Outcome, Time},
    scenario::{Scenario, Variant, View},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use minijinja::{Environment, UndefinedBehavior, Value, context};
use pages::Pictures;
use recording::Recording;
use serde::Serialize;

const STYLES: [&str; 3] =
    [include_str!("page.css"), include_str!("player.css"), include_str!("cluster.css")];
/// The script's modules, each after those that it imports.
const MODULES: [&str; 16] = [
    include_str!("script/dom.js"),
    include_str!("script/numbers.js"),
    include_str!("script/theme.js"),
    include_str!("script/saving.js"),
    include_str!("script/run.js"),
    include_str!("script/steps.js"),
    include_str!("script/instant.js"),
    include_str!("script/sketches.js"),
    include_str!("script/stage.js"),
    include_str!("script/cluster.js"),
    include_str!("script/caption.js"),
    include_str!("script/panels.js"),
    include_str!("script/player.js"),
    include_str!("script/variants.js"),
    include_str!("script/controls.js"),
    include_str!("script/address.js"),
];

/// One run as `script/run.js` reads it.
#[derive(Serialize)]
pub(crate) struct Reel<'a>(Recording<'a>, Pictures);

impl<'a> Reel<'a> {
    /// Of a long run it holds about `most` records: those around its first violation, or else
    /// around `focus`.
    pub fn new(
        run: Replayed<'a>,
        (chapters, view): (&[Account], &View),
        focus: Time,
        most: usize,
        drawn: Drawn,
    ) -> Self {
        let focus = run.trace.violations.first().map_or(focus, |it| it.time);
        let recording = Recording::new(run.trace, run.outcome.end, focus, most);
        let pictures = Pictures::new(run, chapters, view, recording.held.clone(), focus, drawn);
        Self(recording, pictures)
    }
}

/// A traced run, and how the player shows it: whole, so no window or lane is left out.
pub(crate) fn staged(scenario: &Scenario, variant: &Variant, traced: Outcome) -> (Take, View) {
    let View { show, hide, notes, names, .. } = scenario.figure.view(&[variant], traced.seed);
    (Take::new(variant, traced).renamed(&names), View { show, hide, notes, ..View::default() })
}

/// The invariants that a run breaks.
pub(crate) fn violated(variant: &Variant, outcome: &Outcome) -> Vec<&'static str> {
    let tallies = variant.model.criteria.invariants.iter().zip(&outcome.invariants);
    tallies.filter(|(_, tally)| tally.violations > 0).map(|(it, _)| it.name).collect()
}

/// What a page adds to the player.
pub(crate) struct Site {
    /// It extends `player.html`.
    pub template: &'static str,
    pub styles: &'static str,
    pub modules: &'static [&'static str],
}

impl Site {
    pub fn render(&self, values: Value) -> String {
        // Joined into one module, the files share a scope and need no imports.
        let lines = MODULES.iter().chain(self.modules).flat_map(|module| module.lines());
        let script = Vec::from_iter(lines.filter(|line| !line.starts_with("import "))).join("\n");
        let values = context! {
            script,
            styles => STYLES.concat() + self.styles,
            version => env!("CARGO_PKG_VERSION"),
            ..values
        };
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.add_filter("in_address", in_address);
        environment.add_filter("prose", prose);
        // A name's ending turns on HTML escaping.
        environment
            .add_template("player.html", include_str!("player.html"))
            .and_then(|()| environment.render_named_str("page.html", self.template, values))
            .expect("the template fits its values")
    }
}

/// `text` as a value in an address.
fn in_address(text: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

/// `text`, with what stands between two backticks as code.
fn prose(text: &str) -> Value {
    let (mut rest, mut html) = (text, String::new());
    while let [before, code, after] = rest.splitn(3, '`').collect::<Vec<_>>()[..] {
        html += &format!("{}<code>{}</code>", escape(before), escape(code));
        rest = after;
    }
    Value::from_safe_string(html + &escape(rest))
}

/// Deflated and in base 64, for `unpack` in `script/dom.js`.
pub(crate) fn pack(bytes: &[u8]) -> String {
    STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6))
}
