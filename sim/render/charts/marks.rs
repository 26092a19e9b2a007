//! The marks that charts add to the canvas's shapes.

use crate::render::{
    canvas::{Area, Canvas, Font, Point},
    style::Colour,
};

impl Canvas {
    /// The title of a panel.
    pub(super) fn heading(&self, text: &str, tile: Area) {
        let strong = Font::new(14.0, self.palette.text).bold();
        self.text(&strong.shorten(text, tile.width), (tile.left, tile.top + 10.0), strong);
    }

    /// A title that may take two lines, in the same place. Gives the height that the second adds,
    /// which is kept for it if any of `titles` needs it, so that panels stay level.
    pub(super) fn long_heading(&self, text: &str, titles: &[&str], tile: Area) -> f64 {
        let strong = Font::new(14.0, self.palette.text).bold();
        for (row, line) in strong.wrap(text, tile.width, 2).iter().enumerate() {
            self.heading(line, tile.inset([0.0, row as f64 * strong.line_height(), 0.0, 0.0]));
        }
        f64::from(strong.widest(titles) > tile.width) * strong.line_height()
    }

    /// A line whose stripes take the colours in turn.
    pub(super) fn stripes(&self, [from, to]: [Point; 2], colours: &[Colour]) {
        let (across, down) = (to.0 - from.0, to.1 - from.1);
        let rounds = (across * across + down * down).sqrt() / 8.0 / colours.len() as f64;
        let count = (rounds.round() as usize).max(1) * colours.len();
        let at = |step: usize| {
            let share = step as f64 / count as f64;
            (from.0 + across * share, from.1 + down * share)
        };
        for (step, &colour) in colours.iter().cycle().take(count).enumerate() {
            self.line(&[at(step), at(step + 1)], colour, 2.5);
        }
    }

    /// A line with a stop at each end.
    pub(super) fn whisker(&self, [from, to]: [Point; 2], colour: Colour) {
        let (across, down) = if from.0 == to.0 && from.1 != to.1 { (3.0, 0.0) } else { (0.0, 3.5) };
        let stop = |(x, y): Point| [(x, y), (x - across, y - down), (x + across, y + down), (x, y)];
        self.line(&[stop(from), stop(to)].concat(), colour, 1.25);
    }

    /// The nth of seven shapes, which tell curves apart where colours cannot.
    pub(super) fn marker(&self, (x, y): Point, shape: usize, colour: Colour) {
        let corners: &[Point] = match shape % 7 {
            0 => return self.dot((x, y), 4.0, colour),
            1 => &[(-3.5, -3.5), (3.5, -3.5), (3.5, 3.5), (-3.5, 3.5)],
            2 => &[(0.0, -5.0), (5.0, 4.0), (-5.0, 4.0)],
            3 => &[(0.0, -5.0), (5.0, 0.0), (0.0, 5.0), (-5.0, 0.0)],
            4 => &[(0.0, 5.0), (-5.0, -4.0), (5.0, -4.0)],
            5 => &[(-4.0, -4.5), (4.0, -4.5), (0.0, 0.0), (4.0, 4.5), (-4.0, 4.5), (0.0, 0.0)],
            _ => {
                self.dot((x, y), 4.5, colour);
                return self.dot((x, y), 2.25, self.palette.background);
            }
        };
        let corners: Vec<_> = corners.iter().map(|corner| (x + corner.0, y + corner.1)).collect();
        self.polygon(&corners, colour);
    }
}
