//! Shapes and text, gathered into few SVG elements so that files stay small.

use crate::render::style::{BOLD, Colour, escape, text_width};
use std::{collections::BTreeMap, fmt::Write};

#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub fn new(left: f64, top: f64, width: f64, height: f64) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub fn grown(self, across: f64, down: f64) -> Self {
        let Self { left, top, right, bottom } = self;
        Self { left: left - across, top: top - down, right: right + across, bottom: bottom + down }
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }
}

/// From the back to the front. Text is in front of them all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layer {
    Lane,
    Shade,
    Guide,
    Bar,
    Arrow,
    Backing,
    Head,
    Mark,
}

#[derive(Clone, Copy)]
pub(super) struct Font {
    pub size: f64,
    pub colour: Colour,
    pub is_bold: bool,
}

impl Font {
    pub fn plain(size: f64, colour: Colour) -> Self {
        Self { size, colour, is_bold: false }
    }

    pub fn bold(size: f64, colour: Colour) -> Self {
        Self { size, colour, is_bold: true }
    }

    /// The size of plain text that is as wide as this.
    pub fn measure(&self) -> f64 {
        self.size * if self.is_bold { BOLD } else { 1.0 }
    }

    pub fn width(&self, text: &str) -> f64 {
        text_width(text, self.measure())
    }

    pub fn height(&self) -> f64 {
        (self.size * 1.2).ceil()
    }
}

/// Half a pixel is as fine as the eye needs.
fn snap(value: f64) -> f64 {
    (value * 2.0).round() / 2.0 + 0.0
}

pub(super) fn fill(colour: Colour) -> String {
    format!("fill=\"{colour}\"")
}

pub(super) fn wash(colour: Colour, opacity: f64) -> String {
    format!("fill=\"{colour}\" fill-opacity=\"{opacity}\"")
}

pub(super) fn outlined(inside: Colour, edge: Colour) -> String {
    format!("fill=\"{inside}\" stroke=\"{edge}\"")
}

pub(super) fn stroke(colour: Colour, width: f64) -> String {
    format!("fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\"")
}

pub(super) fn dashed(colour: Colour, width: f64) -> String {
    stroke(colour, width) + " stroke-dasharray=\"4 3\""
}

/// Uses no ids, classes or filters, so that it can be pasted into a page or a slide.
#[derive(Default)]
pub(super) struct Canvas {
    /// Path data, by its attributes.
    paths: BTreeMap<(Layer, String), String>,
    texts: BTreeMap<String, String>,
}

impl Canvas {
    /// Moves to a point, and goes on by the relative commands in `rest`.
    fn path(&mut self, layer: Layer, paint: String, (x, y): (f64, f64), rest: &str) {
        let data = self.paths.entry((layer, paint)).or_default();
        let _ = write!(data, "M{} {}{rest}", snap(x), snap(y));
    }

    pub fn rectangle(&mut self, layer: Layer, paint: String, area: Area) {
        let width = snap(area.right) - snap(area.left);
        let rest = format!("h{width}v{}h{}z", snap(area.bottom) - snap(area.top), 0.0 - width);
        self.path(layer, paint, (area.left, area.top), &rest);
    }

    pub fn line(&mut self, layer: Layer, paint: String, from: (f64, f64), to: (f64, f64)) {
        let rest = format!("l{} {}", snap(to.0) - snap(from.0), snap(to.1) - snap(from.1));
        self.path(layer, paint, from, &rest);
    }

    pub fn dot(&mut self, paint: String, (x, y): (f64, f64)) {
        self.path(Layer::Mark, paint, (x - 4.0, y), "a4 4 0 1 0 8 0a4 4 0 1 0-8 0");
    }

    pub fn diamond(&mut self, paint: String, (x, y): (f64, f64)) {
        self.path(Layer::Mark, paint, (x - 6.0, y), "l6-7l6 7l-6 7z");
    }

    pub fn cross(&mut self, colour: Colour, (x, y): (f64, f64)) {
        self.path(Layer::Mark, stroke(colour, 2.0), (x - 4.0, y - 4.0), "l8 8m0-8l-8 8");
    }

    pub fn arrow(&mut self, colour: Colour, from: (f64, f64), to: (f64, f64)) {
        self.line(Layer::Arrow, stroke(colour, 1.0), from, to);
        let (across, down) = (to.0 - from.0, to.1 - from.1);
        let length = (across * across + down * down).sqrt().max(1.0);
        let (x, y) = (across / length, down / length);
        let (back, side) = ((-7.0 * x - 2.75 * y, -7.0 * y + 2.75 * x), (5.5 * y, -5.5 * x));
        let rest = format!("l{} {}l{} {}z", snap(back.0), snap(back.1), snap(side.0), snap(side.1));
        self.path(Layer::Head, fill(colour), to, &rest);
    }

    /// One line, in a box of the font's height with this top left corner.
    pub fn text(&mut self, font: Font, corner: (f64, f64), text: &str) {
        self.anchored(font, corner, "", text);
    }

    /// One line, with this top right corner.
    pub fn text_before(&mut self, font: Font, corner: (f64, f64), text: &str) {
        self.anchored(font, corner, " text-anchor=\"end\"", text);
    }

    fn anchored(&mut self, font: Font, (x, top): (f64, f64), anchor: &str, text: &str) {
        let weight = if font.is_bold { " font-weight=\"bold\"" } else { "" };
        let paint = format!("font-size=\"{}\" {}{weight}{anchor}", font.size, fill(font.colour));
        let (x, y) = (snap(x), snap(top + 0.93 * font.size));
        let group = self.texts.entry(paint).or_default();
        let _ = writeln!(group, "<text x=\"{x}\" y=\"{y}\">{}</text>", escape(text));
    }

    pub fn finish(self) -> String {
        let paths =
            self.paths.iter().map(|((_, paint), data)| format!("<path {paint} d=\"{data}\"/>\n"));
        let texts = self.texts.iter().map(|(paint, texts)| format!("<g {paint}>\n{texts}</g>\n"));
        paths.chain(texts).collect()
    }
}
