//! Shapes and text on plotters' SVG backend.

use crate::render::style::{
    BOLD, Colour, MONOSPACE, Palette, Style, printable, shorten, text_width, wrap,
};
use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

/// plotters places everything on whole pixels, which makes curves ragged. So it draws this many
/// times too large, and the picture is scaled down.
const FINE: f64 = 4.0;
/// plotters divides the size of a font by this.
const FONT_SHRINK: f64 = 1.24;
/// The height of a line of text, as a share of its size.
const LEADING: f64 = 1.35;

pub(super) type Point = (f64, f64);

#[derive(Clone, Copy)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn new(left: f64, top: f64, width: f64, height: f64) -> Self {
        Self { left, top, width, height }
    }

    pub fn right(&self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }

    pub fn centre(&self) -> Point {
        (self.left + self.width / 2.0, self.top + self.height / 2.0)
    }

    /// What is left after taking this much from the left, top, right and bottom.
    pub fn inset(&self, [left, top, right, bottom]: [f64; 4]) -> Self {
        let (width, height) = (self.width - left - right, self.height - top - bottom);
        Self::new(self.left + left, self.top + top, width.max(0.0), height.max(0.0))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Face {
    Plain,
    Bold,
    Monospace,
}

/// How a text is set. It is placed by the middle of its line.
#[derive(Clone, Copy)]
pub(super) struct Type {
    size: f64,
    colour: Colour,
    face: Face,
    anchor: HPos,
    is_upright: bool,
}

impl Type {
    pub fn new(size: f64, colour: Colour) -> Self {
        Self { size, colour, face: Face::Plain, anchor: HPos::Left, is_upright: false }
    }

    pub fn bold(self) -> Self {
        Self { face: Face::Bold, ..self }
    }

    pub fn monospace(self) -> Self {
        Self { face: Face::Monospace, ..self }
    }

    pub fn centred(self) -> Self {
        Self { anchor: HPos::Center, ..self }
    }

    pub fn right(self) -> Self {
        Self { anchor: HPos::Right, ..self }
    }

    /// Reading from the bottom to the top.
    pub fn upright(self) -> Self {
        Self { is_upright: true, ..self }
    }

    pub fn line_height(&self) -> f64 {
        self.size * LEADING
    }

    fn measured_size(&self) -> f64 {
        if self.face == Face::Bold { self.size * BOLD } else { self.size }
    }

    pub fn width(&self, text: &str) -> f64 {
        text_width(text, self.measured_size())
    }

    pub fn widest(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f64::max)
    }

    pub fn shorten(&self, text: &str, width: f64) -> String {
        // Text that was measured to set the width must fit it, whatever the rounding.
        shorten(text, self.measured_size(), width + 0.01)
    }

    /// At most `most` lines. The last ends with an ellipsis if there was more.
    pub fn wrap(&self, text: &str, width: f64, most: usize) -> Vec<String> {
        let mut lines = wrap(text, self.measured_size(), width + 0.01);
        if lines.len() > most {
            lines.truncate(most);
            lines[most - 1] = self.shorten(&format!("{}…", lines[most - 1]), width);
        }
        lines
    }
}

pub(super) struct Canvas<'a> {
    area: DrawingArea<SVGBackend<'a>, Shift>,
    pub palette: &'static Palette,
}

/// A whole SVG file. `draw` gives its height.
pub(super) fn svg(style: &Style, title: &str, draw: impl FnOnce(&Canvas) -> f64) -> String {
    let mut drawn = String::new();
    let height = {
        // Only drawing tells the height, so there is no edge to cut anything off.
        let area = SVGBackend::with_string(&mut drawn, (1 << 30, 1 << 30)).into_drawing_area();
        draw(&Canvas { area, palette: style.palette() })
    };
    // The frame is the style's. Slide programs ignore `dy`, so text is placed by its baseline.
    let shapes = drawn.split_once('\n').map_or("", |(_, rest)| rest.trim_end_matches("</svg>\n"));
    let needless = [
        " dy=\"0.76em\"",
        " opacity=\"1\"",
        " stroke=\"none\"",
        " text-anchor=\"start\"",
        " font-family=\"sans-serif\"",
    ];
    let shapes = needless.iter().fold(shapes.to_owned(), |shapes, it| shapes.replace(it, ""));
    let shapes = shapes.replace("\">\n", "\">").replace("\n</text>", "</text>");
    let shapes = shapes.replace(".00000000000001\"", "\"");
    let scale = 1.0 / FINE;
    let body =
        format!("<g transform=\"scale({scale})\" stroke-linejoin=\"round\">\n{shapes}</g>\n");
    style.document(height.ceil() as u32, title, &body)
}

fn fine((x, y): Point) -> (i32, i32) {
    ((x * FINE).round() as i32, (y * FINE).round() as i32)
}

fn rgb(Colour(red, green, blue): Colour) -> RGBColor {
    RGBColor(red, green, blue)
}

/// Drawing into a string cannot fail.
fn drawn<E: std::fmt::Debug>(result: Result<(), E>) {
    result.expect("a string takes any shape");
}

impl Canvas<'_> {
    pub fn text(&self, text: &str, (x, y): Point, kind: Type) {
        if text.is_empty() {
            return;
        }
        let (family, weight) = match kind.face {
            Face::Plain => (FontFamily::SansSerif, FontStyle::Normal),
            Face::Bold => (FontFamily::SansSerif, FontStyle::Bold),
            Face::Monospace => (FontFamily::Name(MONOSPACE), FontStyle::Normal),
        };
        let font = FontDesc::new(family, kind.size * FINE * FONT_SHRINK, weight);
        let drop = 0.35 * kind.size;
        let (font, baseline) = match kind.is_upright {
            true => (font.transform(FontTransform::Rotate270), (x + drop, y)),
            false => (font, (x, y + drop)),
        };
        let style = font.color(&rgb(kind.colour)).pos(Pos::new(kind.anchor, VPos::Top));
        drawn(self.area.draw_text(&printable(text), &style, fine(baseline)));
    }

    /// The title of a panel.
    pub fn heading(&self, text: &str, tile: Area) {
        let strong = Type::new(14.0, self.palette.text).bold();
        self.text(&strong.shorten(text, tile.width), (tile.left, tile.top + 10.0), strong);
    }

    /// Sets lines downwards from `top`, and gives their bottom.
    pub fn lines(&self, lines: &[String], (x, top): Point, kind: Type) -> f64 {
        for (index, line) in lines.iter().enumerate() {
            self.text(line, (x, top + (index as f64 + 0.5) * kind.line_height()), kind);
        }
        top + lines.len() as f64 * kind.line_height()
    }

    pub fn line(&self, points: &[Point], colour: Colour, width: f64) {
        let mut points: Vec<_> = points.iter().copied().map(fine).collect();
        points.dedup();
        let style = rgb(colour).stroke_width((width * FINE) as u32);
        drawn(self.area.draw(&PathElement::new(points, style)));
    }

    /// A line in stripes of about this length, which take the colours in turn. None is a gap.
    pub fn stripes(&self, [from, to]: [Point; 2], colours: &[Option<Colour>], size: [f64; 2]) {
        let [length, width] = size;
        let (across, down) = (to.0 - from.0, to.1 - from.1);
        let rounds = (across * across + down * down).sqrt() / length / colours.len() as f64;
        let count = (rounds.round() as usize).max(1) * colours.len();
        let at = |step: usize| {
            let share = step as f64 / count as f64;
            (from.0 + across * share, from.1 + down * share)
        };
        for (step, colour) in colours.iter().cycle().take(count).enumerate() {
            colour.iter().for_each(|&colour| self.line(&[at(step), at(step + 1)], colour, width));
        }
    }

    pub fn dashes(&self, ends: [Point; 2], colour: Colour) {
        self.stripes(ends, &[Some(colour), None], [5.0, 1.25]);
    }

    pub fn fill(&self, area: Area, colour: Colour) {
        let corners = [fine((area.left, area.top)), fine((area.right(), area.bottom()))];
        drawn(self.area.draw(&Rectangle::new(corners, rgb(colour).filled())));
    }

    pub fn outline(&self, area: Area, colour: Colour, width: f64) {
        let (left, top, right, bottom) = (area.left, area.top, area.right(), area.bottom());
        let corners = [(left, top), (right, top), (right, bottom), (left, bottom)];
        self.line(&[&corners[..], &corners[..2]].concat(), colour, width);
    }

    pub fn polygon(&self, points: &[Point], colour: Colour, opacity: f64) {
        let points: Vec<_> = points.iter().copied().map(fine).collect();
        drawn(self.area.draw(&Polygon::new(points, rgb(colour).mix(opacity))));
    }

    pub fn dot(&self, centre: Point, radius: f64, colour: Colour) {
        let radius = (radius * FINE) as i32;
        drawn(self.area.draw(&Circle::new(fine(centre), radius, rgb(colour).filled())));
    }

    /// A line with a stop at each end.
    pub fn whisker(&self, [from, to]: [Point; 2], colour: Colour) {
        let (across, down) = if from.0 == to.0 && from.1 != to.1 { (3.0, 0.0) } else { (0.0, 3.5) };
        let stop = |(x, y): Point| [(x, y), (x - across, y - down), (x + across, y + down), (x, y)];
        self.line(&[stop(from), stop(to)].concat(), colour, 1.25);
    }

    /// The nth of seven shapes, which tell curves apart where colours cannot.
    pub fn marker(&self, (x, y): Point, shape: usize, colour: Colour) {
        let corners: &[Point] = match shape % 7 {
            0 => return self.dot((x, y), 4.0, colour),
            1 => &[(-3.5, -3.5), (3.5, -3.5), (3.5, 3.5), (-3.5, 3.5)],
            2 => &[(0.0, -5.0), (5.0, 4.0), (-5.0, 4.0)],
            3 => &[(0.0, -5.0), (5.0, 0.0), (0.0, 5.0), (-5.0, 0.0)],
            4 => &[(0.0, 5.0), (5.0, -4.0), (-5.0, -4.0)],
            5 => &[(-4.0, -4.5), (4.0, -4.5), (-4.0, 4.5), (4.0, 4.5)],
            _ => {
                self.dot((x, y), 4.5, colour);
                return self.dot((x, y), 2.25, self.palette.background);
            }
        };
        let corners: Vec<_> = corners.iter().map(|corner| (x + corner.0, y + corner.1)).collect();
        self.polygon(&corners, colour, 1.0);
    }
}
