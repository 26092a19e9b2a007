//! One node's state as a card: its logs, records, tables, queues and clocks.

use crate::{
    kernel::{
        Bar, Sketch, Time,
        sketch::{Form, Readings},
    },
    render::{
        canvas::{Area, Canvas, Font, Layer, Paint, Point},
        instant::NodeState,
        style::{Colour, Palette},
    },
};

const TEXT: f64 = 12.0;
const LINE: f64 = 20.0;
const GAP: f64 = 5.0;
const ICON: f64 = 15.0;
const CELL: f64 = 22.0;
const MOST_BARS: usize = 3;
/// A log shows this many cells at most, ending with the last of the longest log beside it.
const MOST_CELLS: u64 = 8;

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Name { is_on_disk: bool },
    Value,
    Box,
    Cell { hue: u64, is_committed: bool },
    Bar(Bar),
    Trouble,
}

#[derive(Clone, PartialEq)]
struct Chip {
    text: String,
    look: Look,
}

/// One part of a node's state. Its chips stay together if they can.
#[derive(Clone, PartialEq)]
pub(crate) struct Item {
    /// What it is of, by which it is known in other frames.
    pub name: String,
    chips: Vec<Chip>,
    /// Whether it is more than a line of text.
    pub is_drawing: bool,
    pub is_log: bool,
    /// Whether it is a queue with nothing in it.
    pub is_empty: bool,
    /// Whether it changes with time alone, which is no news.
    pub ticks: bool,
}

impl Item {
    fn new(name: &str, chips: Vec<Chip>) -> Self {
        Self {
            name: name.into(),
            chips,
            is_drawing: false,
            is_log: false,
            is_empty: false,
            ticks: false,
        }
    }

    pub fn is_on_disk(&self) -> bool {
        self.chips.iter().any(|chip| chip.look == Look::Name { is_on_disk: true })
    }
}

fn chip(text: impl Into<String>, look: Look) -> Chip {
    Chip { text: text.into(), look }
}

/// What cards that stand together share.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub time: Time,
    /// How many cells of every log are left out.
    hidden_cells: u64,
    has_clocks: bool,
}

impl Setting {
    pub fn new(states: &[NodeState], time: Time) -> Self {
        let logs =
            states.iter().flat_map(|it| &it.parts).filter_map(|(_, sketch)| match &sketch.form {
                Form::Log { before, cells, .. } => Some(before + cells.len() as u64),
                _ => None,
            });
        let has_clocks = states.iter().any(|state| state.clocks.wall != time);
        Self { time, hidden_cells: logs.max().unwrap_or(0).saturating_sub(MOST_CELLS), has_clocks }
    }
}

fn sketched(name: &str, sketch: &Sketch, clocks: Readings, setting: Setting) -> Item {
    let boxes = |texts: Vec<String>, more: usize| match (texts.is_empty(), more) {
        (true, _) => vec![chip("none", Look::Value)],
        (_, more) => {
            let rest = (more > 0).then(|| chip(format!("+{more}"), Look::Value));
            texts.into_iter().map(|text| chip(text, Look::Box)).chain(rest).collect()
        }
    };
    let pairs = |pairs: &[(String, String)], sign: &str| {
        Vec::from_iter(pairs.iter().map(|(name, value)| format!("{name}{sign}{value}")))
    };
    let chips = match &sketch.form {
        Form::Nothing | Form::Text { .. } => vec![chip(sketch.words(clocks), Look::Value)],
        Form::Record { fields } => boxes(pairs(fields, " "), 0),
        Form::Table { rows, more } => boxes(pairs(rows, " = "), *more),
        Form::Queue { items, more } => boxes(items.clone(), *more),
        Form::Deadline { .. } => vec![chip(format!("{} left", sketch.words(clocks)), Look::Value)],
        Form::Log { before, cells, committed } => {
            let (length, hidden) = (before + cells.len() as u64, setting.hidden_cells.max(*before));
            let shown = (before + 1..).zip(cells).filter(|(index, _)| *index > hidden);
            let shown = shown.map(|(index, (text, hue))| {
                chip(text, Look::Cell { hue: *hue, is_committed: index <= *committed })
            });
            let lead = match length {
                0 => Some("empty".into()),
                _ => (hidden > 0).then(|| format!("{}…", hidden.min(length))),
            };
            lead.map(|text| chip(text, Look::Value)).into_iter().chain(shown).collect()
        }
    };
    Item {
        is_drawing: !matches!(sketch.form, Form::Text { .. }),
        ticks: matches!(sketch.form, Form::Deadline { .. }),
        is_log: matches!(sketch.form, Form::Log { .. }),
        is_empty: matches!(&sketch.form, Form::Queue { items, .. } if items.is_empty()),
        ..Item::new(
            name,
            [vec![chip(name, Look::Name { is_on_disk: sketch.is_on_disk })], chips].concat(),
        )
    }
}

/// What is worth showing of a node. Bars and plain values are left out where they say the same again.
pub(crate) fn items(state: &NodeState, setting: Setting) -> Vec<Item> {
    let parts =
        state.parts.iter().map(|(name, sketch)| sketched(name, sketch, state.clocks, setting));
    let mut parts: Vec<_> = parts.collect();
    let has = |test: fn(&Item) -> bool| parts.iter().any(test);
    let (has_log, has_drawing) = (has(|it| it.is_log), has(|it| it.is_drawing));
    let bars = state.bars.iter().rev().filter(|it| it.bar == Bar::Belief || !has_drawing);
    let bars: Vec<_> = bars.take(MOST_BARS).collect();
    parts.retain(|part| {
        let is_told = |chip: &Chip| {
            chip.look == Look::Value && bars.iter().any(|it| it.label.ends_with(&chip.text))
        };
        part.is_drawing || part.is_on_disk() || !has_log && !part.chips.iter().any(is_told)
    });
    parts.sort_by_key(|part| !part.is_log);
    let troubles =
        state.troubles.iter().map(|it| Item::new("trouble", vec![chip(it, Look::Trouble)]));
    let bars =
        bars.iter().rev().map(|it| Item::new(&it.key, vec![chip(&it.label, Look::Bar(it.bar))]));
    let is_timed = state.clocks.wall != setting.time || parts.iter().any(|part| part.ticks);
    let clock = (setting.has_clocks && is_timed).then(|| {
        let (wall, lead) = (state.clocks.wall, state.clocks.wall - setting.time);
        let error = match lead.as_micros().signum() {
            0 => "right".into(),
            1 => format!("{lead:#} ahead"),
            _ => format!("{:#} behind", lead.abs()),
        };
        let chips = vec![
            chip("clock", Look::Name { is_on_disk: false }),
            chip(format!("{wall:#} ({error})"), Look::Value),
        ];
        Item { is_drawing: true, ticks: true, ..Item::new("clock", chips) }
    });
    troubles.chain(bars).chain(parts).chain(clock).collect()
}

/// A disk, by its left middle.
pub(crate) fn disk(canvas: &Canvas, (left, y): Point, colour: Colour) {
    for top in [-5.5, -1.5, 2.5] {
        canvas.on(Layer::Mark).rectangle(Area::new(left, y + top, 10.0, 3.0), colour);
    }
}

/// One cell of a log. Only a committed one is filled in full.
pub(crate) fn cell(canvas: &Canvas, area: Area, hue: u64, is_committed: bool) -> Colour {
    let palette = canvas.palette;
    let colour = palette.series(hue.wrapping_sub(1) as usize % 8);
    let (fill, edge) =
        if is_committed { (colour, palette.text) } else { (palette.tint(colour, 0.3), colour) };
    canvas.on(Layer::Bar).rectangle(area, Paint::outlined(fill, edge));
    if is_committed {
        canvas
            .on(Layer::Mark)
            .rectangle(Area::new(area.left, area.bottom() - 1.5, area.width, 3.0), palette.text);
    }
    palette.ink_on(fill)
}

/// Items laid out in a width.
pub(crate) struct Card {
    /// Each chip, its place, and whether its item has changed.
    chips: Vec<(Chip, Area, bool)>,
    pub height: f64,
}

impl Chip {
    fn font(&self, is_new: bool, palette: &Palette) -> Font {
        let font = Font::new(TEXT, palette.text);
        match self.look {
            Look::Name { .. } => font.coloured(palette.muted),
            Look::Value | Look::Box if is_new => font.bold(),
            Look::Trouble | Look::Cell { .. } => font.bold(),
            _ => font,
        }
    }

    /// The room before and after its words.
    fn padding(&self) -> [f64; 2] {
        match self.look {
            Look::Name { is_on_disk: true } => [ICON, 0.0],
            Look::Name { .. } | Look::Value => [0.0; 2],
            _ => [4.0; 2],
        }
    }
}

impl Card {
    /// Those of `items` that `before` does not have are set in bold.
    pub fn new(items: &[Item], before: &[Item], width: f64, palette: &Palette) -> Self {
        let (mut chips, mut x, mut y) = (Vec::new(), 0.0, 0.0);
        for item in items {
            let is_new = !item.ticks && !before.contains(item);
            let sized = item.chips.iter().map(|chip| {
                let (font, [left, right]) = (chip.font(is_new, palette), chip.padding());
                let text = font.shorten(&chip.text, width - left - right);
                let least = if matches!(chip.look, Look::Cell { .. }) { CELL } else { 0.0 };
                let length = (font.width(&text) + left + right).max(least);
                (Chip { text, look: chip.look }, length)
            });
            let sized: Vec<_> = sized.collect();
            let whole: f64 = sized.iter().map(|(_, length)| length + GAP).sum();
            // Logs start at the edge, so that their cells line up from card to card.
            if x > 0.0 && (item.is_log || x + whole > width) {
                (x, y) = (0.0, y + LINE);
            }
            for (at, (chip, length)) in sized.into_iter().enumerate() {
                if x > 0.0 && (x + length > width || item.is_log && at == 1 && whole > width) {
                    (x, y) = (0.0, y + LINE);
                }
                let is_joined = matches!(chip.look, Look::Cell { .. } | Look::Box);
                chips.push((chip, Area::new(x, y + 1.0, length, LINE - 3.0), is_new));
                x += length + if is_joined { 0.0 } else { GAP };
            }
            x = if item.is_log { width } else { x + GAP };
        }
        Self { height: if chips.is_empty() { 0.0 } else { y + LINE }, chips }
    }

    pub fn paint(&self, canvas: &Canvas, (left, top): Point) {
        let palette = canvas.palette;
        for (chip, area, is_new) in &self.chips {
            let area = Area { left: left + area.left, top: top + area.top, ..*area };
            let (font, y) = (chip.font(*is_new, palette), area.centre().1);
            let boxed = |fill, edge| {
                canvas.on(Layer::Bar).rectangle(area, Paint::outlined(fill, edge));
                font.coloured(palette.ink_on(fill))
            };
            let font = match chip.look {
                Look::Name { is_on_disk: true } => {
                    disk(canvas, (area.left, y), palette.muted);
                    font
                }
                Look::Name { .. } | Look::Value => font,
                Look::Box => boxed(palette.background, palette.text),
                Look::Cell { hue, is_committed } => {
                    font.coloured(cell(canvas, area, hue, is_committed))
                }
                Look::Bar(Bar::Belief) => boxed(palette.series(0), palette.series(0)),
                Look::Bar(Bar::Grant(_)) => {
                    boxed(palette.tint(palette.series(0), 0.2), palette.series(0))
                }
                Look::Bar(_) => {
                    boxed(palette.tint(palette.muted, 0.18), palette.tint(palette.muted, 0.45))
                }
                Look::Trouble => boxed(palette.tint(palette.series(1), 0.55), palette.fault),
            };
            match chip.look {
                Look::Cell { .. } => {
                    canvas.text(&chip.text, (area.centre().0, y - 0.5), font.centred())
                }
                _ => canvas.text(&chip.text, (area.left + chip.padding()[0], y), font),
            }
        }
    }
}
