//! What surrounds every chart: its title, key, notes and the command that redraws it.

use super::canvas::{self, Area, Canvas, Point, Type};
use crate::render::style::{Colour, Figure, MONOSPACE_WIDTH, Style, text_width};
use unicode_width::UnicodeWidthChar;

const MARGIN: f64 = 24.0;
const KEY_HEIGHT: f64 = 22.0;
const SWATCH: f64 = 30.0;
/// A key with more entries would crowd out the chart.
const MOST_KEYS: usize = 32;
const GUTTER: f64 = 28.0;

/// How one entry of the key is drawn.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Swatch {
    /// The nth curve, with its colour and marker.
    Curve(usize),
    Line(Colour),
    Marker(usize, Colour),
    Fill(Colour),
    Dashes(Colour),
    Whisker,
}

#[derive(Clone, Default)]
pub(super) struct Page {
    pub title: String,
    /// What is drawn, and from which seeds.
    pub subtitle: String,
    pub key: Vec<(Swatch, String)>,
    pub notes: Vec<String>,
    pub command: String,
}

impl Page {
    pub fn key(mut self, swatch: Swatch, meaning: impl Into<String>) -> Self {
        self.key.push((swatch, meaning.into()));
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// `body` draws in an area and gives the bottom of what it drew. The area's height is what the
    /// style leaves for it, and zero if the figure may be as tall as it likes.
    pub fn draw(
        &self,
        style: &Style,
        name: &str,
        body: impl FnOnce(&Canvas, Area) -> f64,
    ) -> Figure {
        let palette = style.palette();
        let width = f64::from(style.width) - 2.0 * MARGIN;
        let small = Type::new(12.0, palette.muted);
        let notes: Vec<_> = self.notes.iter().flat_map(|it| small.wrap(it, width, 6)).collect();
        let command = command_lines(&self.command, width);
        let footer = 14.0 + (notes.len() + command.len()) as f64 * small.line_height() + 20.0;

        let title = format!("{}: {}", self.title, self.subtitle);
        let svg = canvas::svg(style, &title, |canvas| {
            let large = Type::new(20.0, palette.text).bold();
            let top = canvas.lines(&large.wrap(&self.title, width, 3), (MARGIN, 18.0), large);
            let medium = Type::new(14.0, palette.muted);
            let subtitle = medium.wrap(&self.subtitle, width, 3);
            let top = canvas.lines(&subtitle, (MARGIN, top + 2.0), medium);
            let top = self.draw_key(canvas, top + 8.0, width) + 10.0;

            let floor = style.height.map_or(top, |height| f64::from(height) - footer).max(top);
            let bottom = body(canvas, Area::new(MARGIN, top, width, floor - top)).max(floor);
            let top = canvas.lines(&notes, (MARGIN, bottom + 14.0), small);
            canvas.lines(&command, (MARGIN, top + 4.0), small.monospace());
            // Rounding must not add a pixel to a height that was asked for.
            bottom + footer - 0.01
        });
        Figure { name: name.into(), title, svg }
    }

    fn draw_key(&self, canvas: &Canvas, top: f64, width: f64) -> f64 {
        if self.key.is_empty() {
            return top;
        }
        let kind = Type::new(13.0, canvas.palette.text);
        let shown = self.key.iter().take(MOST_KEYS);
        let shown = shown.map(|(swatch, meaning)| (Some(*swatch), meaning.clone()));
        let left_out = self.key.len().saturating_sub(MOST_KEYS);
        let rest = (left_out > 0).then(|| (None, format!("and {left_out} more")));
        let (mut x, mut y) = (0.0, top + KEY_HEIGHT / 2.0);
        for (swatch, meaning) in shown.chain(rest) {
            let meaning = kind.shorten(&meaning, width - SWATCH);
            let length = SWATCH + kind.width(&meaning);
            if x > 0.0 && x + length > width {
                (x, y) = (0.0, y + KEY_HEIGHT);
            }
            swatch.iter().for_each(|swatch| swatch.draw(canvas, (MARGIN + x, y)));
            canvas.text(&meaning, (MARGIN + x + SWATCH, y), kind);
            x += length + 22.0;
        }
        y + KEY_HEIGHT / 2.0
    }
}

impl Swatch {
    fn draw(self, canvas: &Canvas, (left, y): Point) {
        let (ends, middle) = ([(left, y), (left + 24.0, y)], (left + 12.0, y));
        match self {
            Self::Curve(index) => {
                canvas.line(&ends, canvas.palette.series(index), 2.0);
                canvas.marker(middle, index, canvas.palette.series(index));
            }
            Self::Line(colour) => canvas.line(&ends, colour, 2.0),
            Self::Marker(shape, colour) => canvas.marker((left + 18.0, y), shape, colour),
            Self::Fill(colour) => canvas.fill(Area::new(left, y - 6.0, 24.0, 12.0), colour),
            Self::Dashes(colour) => canvas.dashes(ends, colour),
            Self::Whisker => canvas.whisker(ends, canvas.palette.text),
        }
    }
}

/// A command in lines that a shell joins again.
fn command_lines(command: &str, width: f64) -> Vec<String> {
    let room = width / 12.0 - text_width(" \\", 1.0) - 1.0;
    let advance = |char: char| if char.width() == Some(2) { 1.0 } else { MONOSPACE_WIDTH };
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0.0);
    // A flag stays with its value.
    let breaks = command.match_indices(" --").map(|(at, _)| at + 1);
    let breaks: Vec<_> = [0].into_iter().chain(breaks).chain([command.len()]).collect();
    for word in breaks.windows(2).map(|ends| &command[ends[0]..ends[1]]) {
        let mut ahead: f64 = word.chars().map(advance).sum();
        for char in word.chars() {
            if used > 0.0 && used + ahead.max(advance(char)) > room {
                lines.push(std::mem::take(&mut line) + "\\");
                used = 0.0;
            }
            line.push(char);
            (used, ahead) = (used + advance(char), 0.0);
        }
    }
    lines.push(line);
    lines
}

/// How many of `count` panels to put in a row, so that none is too narrow and the rows are even.
pub(super) fn columns(count: usize, width: f64, least_width: f64) -> usize {
    let most = (((width + GUTTER) / (least_width + GUTTER)) as usize).max(1);
    count.div_ceil(count.div_ceil(most).max(1)).max(1)
}

/// Places for panels, row by row. Their height is `natural` unless `area` has one to share out.
pub(super) fn tiles(area: Area, count: usize, columns: usize, natural: f64) -> Vec<Area> {
    const GAP: f64 = 16.0;
    let rows = count.div_ceil(columns).max(1) as f64;
    let width = (area.width + GUTTER) / columns as f64 - GUTTER;
    let height = match area.height > 0.0 {
        true => ((area.height + GAP) / rows - GAP).max(natural.min(170.0)),
        false => natural,
    };
    let tile = |index: usize| {
        let (column, row) = ((index % columns) as f64, (index / columns) as f64);
        Area::new(
            area.left + column * (width + GUTTER),
            area.top + row * (height + GAP),
            width,
            height,
        )
    };
    (0..count).map(tile).collect()
}

/// Draws panels in their tiles, and gives the bottom of the last.
pub(super) fn fill_tiles<T>(tiles: &[Area], panels: &[T], draw: impl Fn(&T, Area)) -> f64 {
    panels.iter().zip(tiles).for_each(|(panel, tile)| draw(panel, *tile));
    tiles.last().map_or(0.0, Area::bottom)
}
