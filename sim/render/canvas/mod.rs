//! The SVG canvas of every figure.
//!
//! It uses no ids, classes or filters, so that a figure can be pasted into a page or a slide.

mod area;
mod badge;
mod text;

use super::style::{Colour, Palette, Style};
pub(super) use area::{Area, Point};
pub(super) use badge::BADGE;
use std::{cell::RefCell, rc::Rc};
pub(super) use text::Font;

/// From the back to the front. Text is in front of them all.
///
/// In the ground, each shape covers those drawn before it. In the other layers, shapes of one paint
/// are gathered into one path: the file is smaller, and washes that overlap do not add up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layer {
    Ground,
    Shade,
    Guide,
    Bar,
    Arrow,
    Backing,
    Head,
    Mark,
}

/// The attributes of a shape. A colour alone is a solid fill.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Paint(String);

impl From<Colour> for Paint {
    fn from(colour: Colour) -> Self {
        Self(format!("fill=\"{colour}\""))
    }
}

impl Paint {
    pub fn wash(colour: Colour, opacity: f64) -> Self {
        Self(format!("fill=\"{colour}\" fill-opacity=\"{opacity}\""))
    }

    pub fn outlined(inside: Colour, edge: Colour) -> Self {
        Self(format!("fill=\"{inside}\" stroke=\"{edge}\""))
    }

    pub fn stroke(colour: Colour, width: f64) -> Self {
        Self(format!("fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\""))
    }

    pub fn dashed(self) -> Self {
        Self(self.0 + " stroke-dasharray=\"4 3\"")
    }
}

#[derive(Default)]
struct Sheet {
    /// Each with its path data.
    shapes: Vec<(Layer, Paint, String)>,
    /// Each element after the attributes of its font, in the order of reading.
    texts: Vec<(String, String)>,
}

/// A clone draws on the same picture.
#[derive(Clone)]
pub(super) struct Canvas {
    sheet: Rc<RefCell<Sheet>>,
    layer: Layer,
    /// Pixels for each unit in which it is drawn.
    scale: f64,
    pub palette: &'static Palette,
}

/// On whole pixels curves are ragged, and finer than a quarter only makes the file larger.
fn snap(value: f64) -> f64 {
    f64::from((value * 4.0).round() as i32) / 4.0
}

/// Path data through some points.
fn through(points: &[Point]) -> String {
    let mut points: Vec<_> = points.iter().map(|&(x, y)| (snap(x), snap(y))).collect();
    points.dedup();
    let steps = points.windows(2).map(|it| format!("l{} {}", it[1].0 - it[0].0, it[1].1 - it[0].1));
    points.first().map(|(x, y)| format!("M{x} {y}")).into_iter().chain(steps).collect()
}

impl Canvas {
    pub fn new(palette: &'static Palette) -> Self {
        Self::scaled(palette, 1.0)
    }

    pub fn scaled(palette: &'static Palette, scale: f64) -> Self {
        Self { sheet: Rc::default(), layer: Layer::Ground, scale, palette }
    }

    /// The same picture, to draw in another of its layers.
    pub fn on(&self, layer: Layer) -> Self {
        Self { layer, ..self.clone() }
    }

    fn path(&self, data: String, paint: impl Into<Paint>) {
        self.sheet.borrow_mut().shapes.push((self.layer, paint.into(), data));
    }

    pub fn line(&self, points: &[Point], colour: Colour, width: f64) {
        self.path(through(points), Paint::stroke(colour, width));
    }

    pub fn dashes(&self, ends: [Point; 2], colour: Colour) {
        self.path(through(&ends), Paint::stroke(colour, 1.25).dashed());
    }

    /// List the corners clockwise: in one path, shapes that turn opposite ways cut holes in each other.
    pub fn polygon(&self, corners: &[Point], paint: impl Into<Paint>) {
        self.path(through(corners) + "z", paint);
    }

    pub fn rectangle(&self, area: Area, paint: impl Into<Paint>) {
        let [left, top, right, bottom] =
            [area.left, area.top, area.right(), area.bottom()].map(snap);
        self.path(format!("M{left} {top}H{right}V{bottom}H{left}z"), paint);
    }

    pub fn dot(&self, (x, y): Point, radius: f64, paint: impl Into<Paint>) {
        let half = |across: f64| format!("a{radius} {radius} 0 1 1 {across} 0");
        self.path(through(&[(x - radius, y)]) + &half(2.0 * radius) + &half(-2.0 * radius), paint);
    }

    /// The whole SVG file.
    pub fn finish(self, style: &Style, height: f64, title: &str) -> String {
        let Sheet { mut shapes, texts } = self.sheet.take();
        shapes.sort_by_cached_key(|it| (it.0, (it.0 != Layer::Ground).then(|| it.1.clone())));
        // Text is set at its true size, so that a slide program reports that size.
        let scale = (self.scale != 1.0).then(|| format!(" transform=\"scale({:.5})\"", self.scale));
        let mut body = format!("<g stroke-linejoin=\"round\"{}>\n", scale.unwrap_or_default());
        for alike in shapes.chunk_by(|one, other| one.1 == other.1) {
            let data: String = alike.iter().map(|(.., data)| data.as_str()).collect();
            body += &format!("<path {} d=\"{data}\"/>\n", alike[0].1.0);
        }
        body += "</g>\n";
        for alike in texts.chunk_by(|one, other| one.0 == other.0) {
            let elements: String = alike.iter().map(|(_, element)| element.as_str()).collect();
            body += &format!("<g {}>\n{elements}</g>\n", alike[0].0);
        }
        style.document(height.ceil() as u32, title, &body)
    }
}
