//! How each kind of mark is painted, and the legend of those that a figure uses.

use super::canvas::{Area, Canvas, Font, Layer, dashed, fill, outlined, stroke, wash};
use crate::render::style::{Colour, Palette};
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
        Self { canvas: Canvas::default(), palette, used: BTreeSet::new() }
    }

    pub fn event(&mut self, at: (f64, f64), colour: Colour) {
        self.used.insert(Mark::Event);
        self.canvas.dot(outlined(colour, self.palette.background), at);
    }

    pub fn tick(&mut self, (x, y): (f64, f64)) {
        self.used.insert(Mark::Tick);
        self.canvas.line(Layer::Guide, stroke(self.palette.muted, 1.0), (x, y - 3.0), (x, y + 3.0));
    }

    pub fn message(&mut self, from: (f64, f64), to: (f64, f64)) {
        self.used.insert(Mark::Message);
        self.canvas.arrow(self.palette.tint(self.palette.muted, 0.75), from, to);
    }

    pub fn lost(&mut self, from: (f64, f64), to: (f64, f64)) {
        self.used.insert(Mark::Lost);
        self.canvas.line(Layer::Arrow, dashed(self.palette.fault, 1.2), from, to);
        self.canvas.cross(self.palette.fault, to);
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
        let (palette, canvas) = (self.palette, &mut self.canvas);
        let edge = match mark {
            Mark::Belief => palette.background,
            Mark::Grant => colour,
            Mark::Stopped | Mark::Fault => palette.fault,
            Mark::InstantFault => {
                canvas.diamond(fill(palette.fault), (area.left, (area.top + area.bottom) / 2.0));
                return palette.text;
            }
            Mark::Violation => {
                canvas.rectangle(Layer::Shade, wash(palette.violated, 0.12), area);
                let line = stroke(palette.violated, 2.0);
                canvas.line(Layer::Arrow, line, (area.left, area.top), (area.left, area.bottom));
                return palette.violated;
            }
            Mark::Break => {
                canvas.rectangle(Layer::Lane, fill(palette.tint(palette.muted, 0.08)), area);
                return palette.muted;
            }
            _ => palette.tint(palette.muted, 0.45),
        };
        let inside = Self::inside(palette, mark, colour);
        let dashes = if mark == Mark::Fault { " stroke-dasharray=\"3 2\"" } else { "" };
        canvas.rectangle(Layer::Bar, outlined(inside, edge) + dashes, area);
        palette.ink_on(inside)
    }

    /// Explains every mark painted so far, and gives the legend's foot.
    pub fn legend(&mut self, left: f64, right: f64, mut top: f64) -> f64 {
        let font = Font::plain(12.0, self.palette.muted);
        let mut x = left;
        for mark in self.used.clone() {
            let width = 30.0 + font.width(mark.meaning());
            if x + width > right {
                (x, top) = (left, top + 20.0);
            }
            let y = top + 7.5;
            match mark {
                Mark::Event => self.event((x + 16.0, y), self.palette.text),
                Mark::Tick => [12.0, 16.0, 20.0].into_iter().for_each(|at| self.tick((x + at, y))),
                Mark::Message => self.message((x, y), (x + 24.0, y)),
                Mark::Lost => self.lost((x, y), (x + 20.0, y)),
                _ => {
                    let inset = if mark == Mark::InstantFault { 16.0 } else { 0.0 };
                    self.area(
                        mark,
                        Area::new(x + inset, top + 1.0, 24.0, 13.0),
                        self.palette.series(0),
                    );
                }
            }
            self.canvas.text(font, (x + 30.0, top), mark.meaning());
            x += width + 18.0;
        }
        top + font.height()
    }
}
