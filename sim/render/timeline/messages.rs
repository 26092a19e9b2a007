//! Paints the arrows, and labels those whose label can be taken for no other's.

use super::panel::Painting;
use crate::{
    kernel::trace::Transit,
    render::canvas::{Area, Font, Layer, Paint, Point},
};

const TEXT: f64 = 12.0;
const HEIGHT: f64 = 14.0;
/// A message whose words are wider than this goes by its kind.
const WIDEST: f64 = 240.0;

/// Points of a line, a few pixels apart, from near its start to near its end.
fn along(from: Point, to: Point) -> impl DoubleEndedIterator<Item = Point> {
    let steps = ((to.1 - from.1).abs().max((to.0 - from.0).abs()) / 4.0) as usize;
    (2..steps.saturating_sub(1)).map(move |step| {
        let share = step as f64 / steps as f64;
        (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1))
    })
}

fn spot((x, y): Point, radius: f64) -> Area {
    Area::new(x - radius, y - radius, 2.0 * radius, 2.0 * radius)
}

impl Painting<'_, '_> {
    pub fn messages(&mut self) {
        let (panel, scene) = (self.panel, self.panel.scene);
        let mut arrows = Vec::new();
        for message in scene.messages.iter().map(|&it| &scene.trace().messages[it]) {
            let ended = message.ended.unwrap_or(scene.run.outcome.end);
            let from = (panel.axis.x(message.sent), panel.line(self.bands, message.from));
            let mut to = (panel.axis.x(ended), panel.line(self.bands, message.to));
            if message.sent > self.reveal.now {
                continue;
            } else if ended > self.reveal.time {
                let share = (self.x(ended) - from.0) / (to.0 - from.0).max(1.0);
                to = (self.x(ended), from.1 + share * (to.1 - from.1));
                self.painter.message(from, to);
            } else if message.lost.is_some() {
                to = self.place_of_loss(message, from, to);
                self.painter.lost(from, to);
                self.taken.push(spot(to, 4.0));
            } else {
                to.1 -= 2.0 * (to.1 - from.1).signum();
                self.painter.message(from, to);
            }
            arrows.push((message, from, to));
        }
        let mut named: Vec<(&str, f64)> = Vec::new();
        for (index, &(message, from, _)) in arrows.iter().enumerate() {
            // One label does for a broadcast, and for its like replies.
            if named.iter().all(|&(text, x)| text != message.text || (x - from.0).abs() > 60.0)
                && self.label_arrow(index, &arrows)
            {
                named.push((&message.text, from.0));
            }
        }
    }

    /// At the wall if there is one in the way, or else as near the receiver as hides no words.
    fn place_of_loss(&self, message: &Transit, from: Point, to: Point) -> Point {
        let wall = self.wall_area().filter(|_| message.lost == Some("partition"));
        let blocked = wall.and_then(|wall| along(from, to).find(|&at| spot(at, 7.0).meets(&wall)));
        let is_clear = |at: &Point| self.taken.iter().all(|it| !it.meets(&spot(*at, 4.0)));
        blocked.or_else(|| along(from, to).rev().find(is_clear)).unwrap_or(to)
    }

    fn label_arrow(&mut self, index: usize, arrows: &[(&Transit, Point, Point)]) -> bool {
        let ((message, from, to), axis) = (arrows[index], self.panel.axis);
        let (canvas, palette) = (&self.painter.canvas, self.painter.palette);
        let font =
            Font::new(TEXT, if message.lost.is_some() { palette.fault } else { palette.muted });
        let text = if font.width(&message.text) <= WIDEST { &message.text } else { message.kind };
        // A bare number is an answer that only the protocol's reader knows how to take.
        if !text.contains(char::is_alphabetic) {
            return false;
        }
        let width = font.width(text);
        let rivals = arrows.iter().filter(|other| other.0.text != message.text);
        let rivals: Vec<_> = rivals.flat_map(|&(_, from, to)| along(from, to)).collect();
        let mut points: Vec<_> = along(from, to).collect();
        points.sort_by_key(|(_, y)| (y - 0.8 * from.1 - 0.2 * to.1).abs() as u32);
        let mut places = points.into_iter().flat_map(|(x, y)| {
            [x - width / 2.0, x + 1.0, x - 1.0 - width]
                .map(|left| Area::new(left, y - HEIGHT / 2.0, width, HEIGHT))
        });
        let is_clear = |area: &Area| {
            axis.left <= area.left
                && area.right() <= axis.right
                && self.taken.iter().all(|other| !area.grown(4.0, 0.5).meets(other))
                && rivals.iter().all(|&point| !spot(point, 3.0).meets(area))
        };
        let Some(area) = places.find(is_clear) else { return false };
        canvas
            .on(Layer::Backing)
            .rectangle(area.grown(0.0, -1.0), Paint::wash(palette.background, 0.8));
        canvas.text(text, (area.left, area.centre().1 - 0.5), font);
        self.taken.push(area);
        true
    }
}
