//! How each kind of sign is painted, and the legend of those that a figure uses.

use crate::render::{
    canvas::{Area, Canvas, Font, Layer, Paint, Point},
    style::{Colour, Palette},
};
use std::collections::BTreeSet;

/// The palette's colour that shades faults.
pub(super) const AMBER: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sign {
    Tick,
    Message,
    Lost,
    Belief,
    Grant,
    Phase,
    Stopped,
    Fault,
    Wall,
    Conflict,
    Violation,
}

impl Sign {
    fn meaning(self) -> &'static str {
        match self {
            Self::Tick => "other events",
            Self::Message => "message",
            Self::Lost => "lost message",
            Self::Belief => "what a node believes",
            Self::Grant => "what it granted",
            Self::Phase => "what it is doing",
            Self::Stopped => "paused or down",
            Self::Fault => "fault in force",
            Self::Wall => "network cut",
            Self::Conflict => "operations in conflict",
            Self::Violation => "violation",
        }
    }
}

/// A canvas that remembers which signs it needs to explain.
pub(super) struct Painter {
    pub canvas: Canvas,
    pub palette: &'static Palette,
    pub used: BTreeSet<Sign>,
}

impl Painter {
    pub fn new(canvas: &Canvas) -> Self {
        Self { canvas: canvas.clone(), palette: canvas.palette, used: BTreeSet::new() }
    }

    pub fn event(&self, at: Point, colour: Colour) {
        self.canvas.on(Layer::Mark).dot(at, 4.0, Paint::outlined(colour, self.palette.background));
    }

    pub fn tick(&mut self, (x, y): Point) {
        self.used.insert(Sign::Tick);
        self.canvas.on(Layer::Guide).line(&[(x, y - 3.0), (x, y + 3.0)], self.palette.muted, 1.0);
    }

    pub fn message(&mut self, from: Point, to: Point) {
        self.used.insert(Sign::Message);
        let colour = self.palette.tint(self.palette.muted, 0.75);
        self.canvas.on(Layer::Arrow).line(&[from, to], colour, 1.0);
        let (across, down) = (to.0 - from.0, to.1 - from.1);
        let length = (across * across + down * down).sqrt().max(1.0);
        let (x, y) = (across / length, down / length);
        let barb = |side: f64| (to.0 - 7.0 * x - side * y, to.1 - 7.0 * y + side * x);
        self.canvas.on(Layer::Head).polygon(&[to, barb(2.75), barb(-2.75)], colour);
    }

    pub fn lost(&mut self, from: Point, (x, y): Point) {
        self.used.insert(Sign::Lost);
        self.canvas.on(Layer::Arrow).dashes([from, (x, y)], self.palette.fault);
        for side in [-4.0, 4.0] {
            let ends = [(x - side, y - 4.0), (x + side, y + 4.0)];
            self.canvas.on(Layer::Mark).line(&ends, self.palette.fault, 2.0);
        }
    }

    /// The colour that fills a bar.
    pub fn inside(palette: &Palette, sign: Sign, colour: Colour) -> Colour {
        match sign {
            Sign::Belief => colour,
            Sign::Grant => palette.tint(colour, 0.2),
            Sign::Stopped => palette.tint(palette.series(AMBER), 0.55),
            Sign::Fault => palette.tint(palette.series(AMBER), 0.2),
            Sign::Wall => palette.fault,
            Sign::Conflict => palette.tint(palette.violated, 0.2),
            _ => palette.tint(palette.muted, 0.18),
        }
    }

    /// Paints a sign that fills an area, and gives the colour of text that stands on it.
    pub fn area(&mut self, sign: Sign, area: Area, colour: Colour) -> Colour {
        self.used.insert(sign);
        let (palette, canvas) = (self.palette, &self.canvas);
        let edge = match sign {
            Sign::Belief => palette.background,
            Sign::Grant => colour,
            Sign::Stopped | Sign::Fault => palette.fault,
            Sign::Wall => palette.fault,
            Sign::Conflict => palette.violated,
            Sign::Violation => {
                canvas.on(Layer::Shade).rectangle(area, Paint::wash(palette.violated, 0.12));
                let edge = [(area.left, area.top), (area.left, area.bottom())];
                canvas.on(Layer::Arrow).line(&edge, palette.violated, 2.0);
                return palette.violated;
            }
            _ => palette.tint(palette.muted, 0.45),
        };
        let inside = Self::inside(palette, sign, colour);
        let paint = Paint::outlined(inside, edge);
        let paint = if sign == Sign::Fault { paint.dashed() } else { paint };
        canvas.on(Layer::Bar).rectangle(area, paint);
        palette.ink_on(inside)
    }

    /// Explains every sign painted so far, and gives the legend's foot.
    pub fn legend(&mut self, corner: Point, width: f64) -> f64 {
        let (palette, canvas) = (self.palette, self.canvas.clone());
        let entries = self.used.clone().into_iter().map(|sign| (sign, sign.meaning()));
        canvas.key(
            entries,
            corner,
            width,
            Font::new(12.0, palette.muted),
            |sign, (x, y)| match sign {
                Sign::Tick => [12.0, 16.0, 20.0].into_iter().for_each(|at| self.tick((x + at, y))),
                Sign::Message => self.message((x, y), (x + 24.0, y)),
                Sign::Lost => self.lost((x, y), (x + 20.0, y)),
                _ => _ = self.area(sign, Area::new(x, y - 6.5, 24.0, 13.0), palette.series(0)),
            },
        )
    }
}
