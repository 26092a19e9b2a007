//! The number of a step, on a disc.

use super::{Canvas, Font, Layer, Point};
use crate::render::style::Colour;

/// The room that a badge takes before its words.
pub(crate) const BADGE: f64 = 22.0;

impl Canvas {
    /// It is placed by the left middle of its room.
    pub fn badge(&self, number: usize, (left, y): Point, colour: Colour) {
        let centre = (left + 9.0, y);
        let stretch = if number > 9 { 1.25 } else { 0.0 };
        for x in [centre.0 - stretch, centre.0 + stretch] {
            self.on(Layer::Mark).dot((x, y), 8.5, colour);
        }
        self.text(
            &number.to_string(),
            centre,
            Font::new(12.0, self.palette.ink_on(colour)).centred(),
        );
    }
}
