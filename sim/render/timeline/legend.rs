//! How each kind of mark is painted, and the legend of those that a figure uses.

use crate::render::{
    canvas::{Area, Canvas, Font, Layer, Paint, Point},
    style::{Colour, Palette},
};
use std::collections::BTreeSet;

/// The palette's colour that shades faults.
pub(super) const AMBER: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    Event,
    Tick,
    Message,
    Lost,
    Belief,
    Grant,
    Phase,
    Stopped,
    Fault,
    InstantFault,
    Violation,
    Break,
}

impl Mark {
    fn meaning(self) -> &'static str {
        match self {
            Self::Event => "event",
            Self::Tick => "other events",
            Self::Message => "key message",
            Self::Lost => "lost message",
            Self::Belief => "what a node believes",
            Self::Grant => "what it granted, in the holder's colour",
            Self::Phase => "what it is doing",
            Self::Stopped => "paused or down",
            Self::Fault => "fault in force",
            Self::InstantFault => "sudden fault",
            Self::Violation => "violation",
            Self::Break => "time compressed",
        }
    }
}

/// A canvas that remembers which marks it needs to explain.
pub(super) struct Painter {
    pub canvas: Canvas,
    pub palette: &'static Palette,
    used: BTreeSet<Mark>,
}

impl Painter {
    pub fn new(palette: &'static Palette) -> Self {
        Self { canvas: Canvas::new(palette), palette, used: BTreeSet::new() }
    }

    pub fn event(&mut self, at: Point, colour: Colour) {
        self.used.insert(Mark::Event);
        self.canvas.on(Layer::Mark).dot(at, 4.0, Paint::outlined(colour, self.palette.background));
    }

    pub fn tick(&mut self, (x, y): Point) {
        self.used.insert(Mark::Tick);
        self.canvas.on(Layer::Guide).line(&[(x, y - 3.0), (x, y + 3.0)], self.palette.muted, 1.0);
    }

    pub fn message(&mut self, from: Point, to: Point) {
        self.used.insert(Mark::Message);
        let colour = self.palette.tint(self.palette.muted, 0.75);
        self.canvas.on(Layer::Arrow).line(&[from, to], colour, 1.0);
        let (across, down) = (to.0 - from.0, to.1 - from.1);
        let length = (across * across + down * down).sqrt().max(1.0);
        let (x, y) = (across / length, down / length);
        let barb = |side: f64| (to.0 - 7.0 * x - side * y, to.1 - 7.0 * y + side * x);
        self.canvas.on(Layer::Head).polygon(&[to, barb(2.75), barb(-2.75)], colour);
    }

    pub fn lost(&mut self, from: Point, (x, y): Point) {
        self.used.insert(Mark::Lost);
        self.canvas.on(Layer::Arrow).dashes([from, (x, y)], self.palette.fault);
        for side in [-4.0, 4.0] {
            let ends = [(x - side, y - 4.0), (x + side, y + 4.0)];
            self.canvas.on(Layer::Mark).line(&ends, self.palette.fault, 2.0);
        }
    }

    /// The colour that fills a bar.
    pub fn inside(palette: &Palette, mark: Mark, colour: Colour) -> Colour {
        match mark {
            Mark::Belief => colour,
            Mark::Grant => palette.tint(colour, 0.2),
            Mark::Stopped => palette.tint(palette.series(AMBER), 0.55),
            Mark::Fault => palette.tint(palette.series(AMBER), 0.2),
            _ => palette.tint(palette.muted, 0.18),
        }
    }

    /// Paints a mark that fills an area, and gives the colour of text that stands on it.
    pub fn area(&mut self, mark: Mark, area: Area, colour: Colour) -> Colour {
        self.used.insert(mark);
        let (palette, canvas) = (self.palette, &self.canvas);
        let edge = match mark {
            Mark::Belief => palette.background,
            Mark::Grant => colour,
            Mark::Stopped | Mark::Fault => palette.fault,
            Mark::InstantFault => {
                let (x, y) = (area.left, area.centre().1);
                let diamond = [(x - 6.0, y), (x, y - 7.0), (x + 6.0, y), (x, y + 7.0)];
                canvas.on(Layer::Mark).polygon(&diamond, palette.fault);
                return palette.text;
            }
            Mark::Violation => {
                canvas.on(Layer::Shade).rectangle(area, Paint::wash(palette.violated, 0.12));
                let edge = [(area.left, area.top), (area.left, area.bottom())];
                canvas.on(Layer::Arrow).line(&edge, palette.violated, 2.0);
                return palette.violated;
            }
            Mark::Break => {
                canvas.rectangle(area, palette.tint(palette.muted, 0.08));
                return palette.muted;
            }
            _ => palette.tint(palette.muted, 0.45),
        };
        let inside = Self::inside(palette, mark, colour);
        let paint = Paint::outlined(inside, edge);
        let paint = if mark == Mark::Fault { paint.dashed() } else { paint };
        canvas.on(Layer::Bar).rectangle(area, paint);
        palette.ink_on(inside)
    }

    /// Explains every mark painted so far, and gives the legend's foot.
    pub fn legend(&mut self, corner: Point, width: f64) -> f64 {
        let (palette, canvas) = (self.palette, self.canvas.clone());
        let entries = self.used.clone().into_iter().map(|mark| (mark, mark.meaning()));
        canvas.key(
            entries,
            corner,
            width,
            Font::new(12.0, palette.muted),
            |mark, (x, y)| match mark {
                Mark::Event => self.event((x + 16.0, y), palette.text),
                Mark::Tick => [12.0, 16.0, 20.0].into_iter().for_each(|at| self.tick((x + at, y))),
                Mark::Message => self.message((x, y), (x + 24.0, y)),
                Mark::Lost => self.lost((x, y), (x + 20.0, y)),
                _ => {
                    let inset = if mark == Mark::InstantFault { 16.0 } else { 0.0 };
                    self.area(mark, Area::new(x + inset, y - 6.5, 24.0, 13.0), palette.series(0));
                }
            },
        )
    }
}
