//! Places a lane's labels in rows over its line, so that none meets another. A stem passes behind
//! another label only where its own would otherwise be left out.

use crate::render::canvas::{Area, BADGE, Font};

pub(super) const LABEL_ROW: f64 = 18.0;
/// From a stem to its label.
const INDENT: f64 = 4.0;
/// How many partial layouts the search keeps. A greedy choice would wall in later stems.
const BEAM: usize = 60;
const CROSSING: u32 = 260;

/// Words that want a place over `x`.
pub(super) struct Wish {
    pub x: f64,
    pub text: String,
    pub font: Font,
    /// Whether a number stands before them. It may stand alone where they have no room.
    pub has_badge: bool,
    /// The cost of leaving them out, where a row of height costs about 10.
    pub worth: u32,
}

/// Heights are measured from the lowest row's foot.
#[derive(Clone)]
pub(super) struct Label {
    /// The index of its wish.
    pub wish: usize,
    pub x: f64,
    pub area: Area,
    pub lines: Vec<String>,
    pub font: Font,
}

impl Label {
    /// The room that `labels` need over their line.
    pub fn height(labels: &[Self]) -> f64 {
        labels.iter().map(|label| -label.area.top).fold(0.0, f64::max)
    }

    fn stem(&self) -> Area {
        Area::new(self.x - 1.5, self.area.top, 3.0, 1.0 - self.area.top)
    }

    fn clashes(&self, other: &Self) -> bool {
        self.area.grown(8.0, 0.0).meets(&other.area)
    }

    fn crosses(&self, other: &Self) -> bool {
        self.area.meets(&other.stem()) || self.stem().meets(&other.area)
    }
}

/// Every place between `left` and `right` that a wish could have, each with its cost.
fn options(
    index: usize,
    wish: &Wish,
    [left, right]: [f64; 2],
    most_rows: usize,
) -> Vec<(u32, Label)> {
    let Wish { x, font, has_badge, worth, .. } = *wish;
    let text = font.shorten(&wish.text, 1400.0);
    let (whole, lead) = (font.width(&text), if has_badge { BADGE } else { 0.0 });
    let widest = ((x - left).max(right - x) - INDENT - lead).clamp(100.0, 860.0);
    let mut shapes = [whole + 1.0, 0.58 * whole, 0.42 * whole]
        .map(|width| font.wrap(&text, width.max(130.0).min(widest), usize::MAX))
        .to_vec();
    shapes.dedup();
    shapes.extend(has_badge.then(Vec::new));
    let mut options = Vec::new();
    for lines in shapes {
        let (width, count) = (font.widest(&lines) + lead, lines.len().max(1));
        let shape_cost = if lines.is_empty() { worth * 2 / 3 } else { 7 * count as u32 };
        for rows in count..=most_rows {
            for (start, side_cost) in [(x + INDENT, 0), (x - INDENT - width, 7)] {
                let area =
                    Area::new(start, -(rows as f64) * LABEL_ROW, width, count as f64 * LABEL_ROW);
                if left <= area.left && area.right() <= right {
                    let cost = (2 * rows * (rows + 2)) as u32 + shape_cost + side_cost;
                    options
                        .push((cost, Label { wish: index, x, area, lines: lines.clone(), font }));
                }
            }
        }
    }
    options
}

/// The cheapest layout found. Of wishes for one place, the earlier stands higher.
pub(super) fn place(wishes: &[Wish], edges: [f64; 2], most_rows: usize) -> Vec<Label> {
    let options: Vec<_> = wishes
        .iter()
        .enumerate()
        .map(|(index, wish)| options(index, wish, edges, most_rows))
        .collect();
    let mut order: Vec<usize> = (0..wishes.len()).collect();
    order.sort_by(|&a, &b| wishes[b].x.total_cmp(&wishes[a].x).then(b.cmp(&a)));

    let mut layouts: Vec<(u32, Vec<&Label>)> = vec![(0, Vec::new())];
    for wish in order {
        let mut next = Vec::new();
        for (layout, (so_far, placed)) in layouts.iter().enumerate() {
            next.push((so_far + wishes[wish].worth, layout, None));
            for (cost, label) in &options[wish] {
                if placed.iter().rev().all(|other| !label.clashes(other)) {
                    let is_out_of_order =
                        |other: &&Label| other.x == label.x && other.area.top <= label.area.top;
                    let disorder = if placed.iter().any(is_out_of_order) { 25 } else { 0 };
                    let crossings = placed.iter().filter(|other| label.crosses(other)).count();
                    next.push((
                        so_far + cost + disorder + CROSSING * crossings as u32,
                        layout,
                        Some(label),
                    ));
                }
            }
        }
        next.sort_by_key(|(cost, ..)| *cost);
        let extended = next.into_iter().take(BEAM).map(|(cost, layout, label)| {
            (cost, layouts[layout].1.iter().copied().chain(label).collect())
        });
        layouts = extended.collect();
    }
    layouts.swap_remove(0).1.into_iter().cloned().collect()
}
