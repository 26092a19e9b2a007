//! One scenario's part of the report, as the template reads it.

use super::{
    cases::{Cases, Wanted},
    pack,
};
use crate::{
    explore::Heading,
    render::{
        style::Figure,
        tables::{self, BAD, DOUBTFUL, GOOD},
    },
    scenario::{Scenario, to_toml},
};
use serde::Serialize;
use std::collections::BTreeSet;

/// One page's share of the file.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub records: usize,
    pub packs_figures: bool,
}

#[derive(Default, Serialize)]
pub(super) struct Page {
    /// Names it in an address.
    id: String,
    name: String,
    title: String,
    description: String,
    /// "redis-lock · 1,000 seeds"
    extent: String,
    /// For the overview: whether an expectation was not met, and each variant's verdict.
    pub is_unexpected: bool,
    pub verdicts: Vec<Cell>,
    /// Above the player: the answer to the question that was asked.
    pub answers: Vec<Table>,
    pub notes: Vec<Cell>,
    /// Of a search, the chart is the answer, and comes before the player.
    pub leads_with_figures: bool,
    /// Below the figures.
    pub details: Vec<Table>,
    pub commands: Vec<String>,
    figures: Vec<Picture>,
    settings: Vec<Settings>,
    /// JSON for the player, or nothing.
    cases: String,
}

#[derive(Serialize)]
pub(super) struct Table {
    pub caption: String,
    pub header: Vec<Cell>,
    /// The first cell of each says what the row is.
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Cell {
    pub text: String,
    /// A second line, in small print.
    pub note: String,
    pub tone: &'static str,
    /// The case and the variant that it opens in the player.
    pub link: Option<(usize, String)>,
}

#[derive(Serialize)]
struct Picture {
    title: String,
    content: String,
    is_packed: bool,
}

#[derive(Serialize)]
struct Settings {
    variant: String,
    description: String,
    toml: String,
}

impl Cell {
    pub fn new(tone: &'static str, text: impl Into<String>) -> Self {
        Self { text: text.into(), tone, ..Self::default() }
    }

    pub fn plain(text: impl Into<String>) -> Self {
        Self::new("", text)
    }

    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }
}

impl From<tables::Cell> for Cell {
    fn from(cell: tables::Cell) -> Self {
        let tones = [(BAD, "bad"), (GOOD, "good"), (DOUBTFUL, "doubtful")];
        let tone = tones.iter().find(|(style, _)| *style == cell.style);
        Self::new(tone.map_or("", |(_, tone)| tone), cell.text)
    }
}

/// A page in the making.
pub(super) struct Draft<'a> {
    pub page: Page,
    pub heading: Heading,
    scenario: Option<&'a Scenario>,
    cases: Cases<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(heading: &Heading, extent: &str, scenario: Option<&'a Scenario>) -> Self {
        let Heading { name, title, description, model, command, .. } = heading.clone();
        let page = Page {
            title: if title.is_empty() { name.clone() } else { title },
            name,
            description,
            extent: format!("{model} · {extent}"),
            commands: vec![command],
            ..Page::default()
        };
        Self { page, heading: heading.clone(), scenario, cases: Cases::new(scenario) }
    }

    /// Puts a run in the player, if there is room, and gives the link to it.
    pub fn link(&mut self, wanted: &Wanted) -> Option<(usize, String)> {
        Some((self.cases.include(wanted)?, wanted.variant.into()))
    }

    pub fn has_runs(&self) -> bool {
        self.cases.runs() > 0
    }

    pub fn finish(self, figures: &[Figure], room: Room) -> Page {
        let picture = |Figure { title, svg, .. }: &Figure| {
            // Each figure has a shadow root, to keep its ids apart. The page can style only a part.
            let svg = svg.replacen("<svg ", "<svg part=\"picture\" ", 1);
            let content = if room.packs_figures { pack(svg.as_bytes()) } else { svg };
            Picture { title: title.clone(), content, is_packed: room.packs_figures }
        };
        let variants = self.scenario.iter().flat_map(|scenario| &scenario.variants);
        let settings = variants.filter_map(|variant| {
            let toml = to_toml(&variant.settings()).ok()?;
            let description = variant.description.clone();
            Some(Settings { variant: variant.name.clone(), description, toml })
        });
        let recorded = self.cases.record(&self.heading, room.records);
        let json = serde_json::to_string(&recorded).expect("cases have a JSON form");
        Page {
            figures: figures.iter().map(picture).collect(),
            settings: settings.collect(),
            // With no `<`, nothing in it can end the element that holds it.
            cases: if recorded.is_empty() { String::new() } else { json.replace('<', "\\u003c") },
            ..self.page
        }
    }
}

/// Gives each page an id of its own. Scenarios from different folders may share a name.
pub(super) fn name_apart(pages: &mut [Page]) {
    let mut taken = BTreeSet::from([String::new()]);
    for page in pages {
        page.id = page.name.replace(char::is_control, " ");
        while !taken.insert(page.id.clone()) {
            page.id.push('_');
        }
    }
}
