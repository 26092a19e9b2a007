//! A circle shared out among nodes, such as a hash ring.

use super::{
    canvas::{Area, Canvas, Point, Type},
    page::{Page, Swatch, columns, fill_tiles, tiles},
};
use crate::{
    kernel::{
        NodeId,
        trace::{Dial, Face},
    },
    render::{
        style::{Colour, Figure, Palette, Style},
        tables::{distinct, numbers::percent},
    },
};
use std::{collections::BTreeSet, f64::consts::TAU};

const THICKNESS: f64 = 26.0;
/// No more arcs or marks than this can be told apart round the circle.
const PLACES: f64 = 1440.0;
/// Up to this many owners' shares are listed under a face.
const LISTED: usize = 12;

/// The nodes that appear, in the order of their colours.
struct Owners<'a> {
    nodes: Vec<usize>,
    names: &'a [String],
    palette: &'a Palette,
}

impl Owners<'_> {
    /// After eight the colours come round again, paler and then darker.
    fn colour(&self, node: usize) -> Colour {
        let index = self.nodes.binary_search(&node).unwrap_or(0);
        let colour = self.palette.series(index);
        [colour, self.palette.tint(colour, 0.45), colour.towards(self.palette.text, 0.5)]
            [index / 8 % 3]
    }
}

pub(super) fn ring(style: &Style, mut page: Page, dial: &Dial, names: &[String]) -> Figure {
    let places = dial.faces.iter().flat_map(|face| face.arcs.iter().chain(&face.marks));
    let nodes: BTreeSet<_> = places.map(|(_, node)| node.index()).collect();
    let owners = Owners { nodes: nodes.into_iter().collect(), names, palette: style.palette() };
    let key =
        owners.nodes.iter().map(|&node| (Swatch::Fill(owners.colour(node)), names[node].clone()));
    page.key.extend(key);
    page =
        page.note("The circle runs clockwise from the top. Each arc has the colour of its owner.");
    if owners.nodes.len() <= LISTED {
        page = page.note("Inside it stands each owner's share of the circle.");
    }
    page.draw(style, "ring", |canvas, area| {
        let count = dial.faces.len();
        let tiles = tiles(area, count, columns(count, area.width, 330.0), 460.0);
        fill_tiles(&tiles, &dial.faces, |face, tile| draw_face(canvas, tile, face, &owners))
            .max(area.top)
    })
}

fn draw_face(canvas: &Canvas, tile: Area, face: &Face, owners: &Owners) {
    let palette = canvas.palette;
    let (strong, plain) = (Type::new(14.0, palette.text).bold(), Type::new(13.0, palette.text));
    let dial = tile.inset([0.0, 34.0, 0.0, 44.0]);
    let (centre, radius) = (dial.centre(), dial.width.min(dial.height) / 2.0);
    let title = strong.shorten(&face.title, tile.width);
    canvas.text(&title, (centre.0, centre.1 - radius - 22.0), strong.centred());
    let caption = plain.wrap(&face.caption, tile.width, 2);
    canvas.lines(&caption, (centre.0, centre.1 + radius + 8.0), plain.centred());
    let at = |turn: f64, radius: f64| -> Point {
        (centre.0 + radius * libm::sin(turn * TAU), centre.1 - radius * libm::cos(turn * TAU))
    };

    for (from, to, owner) in visible(&face.arcs) {
        let steps = ((to - from) * 120.0).ceil() as u32;
        let turns = (0..=steps).map(|step| from + (to - from) * f64::from(step) / f64::from(steps));
        let inner = turns.clone().rev().map(|turn| at(turn, radius - THICKNESS));
        let outline: Vec<_> = turns.map(|turn| at(turn, radius)).chain(inner).collect();
        canvas.polygon(&outline, owners.colour(owner), 1.0);
        // Where there is room, a seam parts neighbours that look alike in grey.
        if face.arcs.len() <= 200 {
            canvas.line(&[at(to, radius), at(to, radius - THICKNESS)], palette.background, 1.0);
        }
    }
    let marks = face.marks.iter().map(|(turn, node)| ((turn * PLACES) as u32, node.index()));
    for (place, node) in marks.collect::<BTreeSet<_>>() {
        canvas.dot(
            at(f64::from(place) / PLACES, radius - THICKNESS - 11.0),
            3.0,
            owners.colour(node),
        );
    }

    let mut present = distinct(face.arcs.iter().map(|arc| arc.1.index()));
    present.sort_unstable();
    let small = Type::new(12.0, palette.text);
    let height = present.len() as f64 * small.line_height();
    let inner = radius - THICKNESS - 18.0;
    if owners.nodes.len() > LISTED
        || height * height / 4.0 + 75.0 * 75.0 > inner * inner
        || inner < 0.0
    {
        return;
    }
    for (row, node) in present.into_iter().enumerate() {
        let starts = [0.0].into_iter().chain(face.arcs.iter().map(|arc| arc.0));
        let owned = face.arcs.iter().zip(starts).filter(|(arc, _)| arc.1.index() == node);
        let share: f64 = owned.map(|(arc, start)| arc.0 - start).sum();
        let y = centre.1 - height / 2.0 + (row as f64 + 0.5) * small.line_height();
        canvas.fill(Area::new(centre.0 - 70.0, y - 5.0, 10.0, 10.0), owners.colour(node));
        canvas.text(&small.shorten(&owners.names[node], 76.0), (centre.0 - 55.0, y), small);
        canvas.text(&percent(share.min(1.0)), (centre.0 + 70.0, y), small.right());
    }
}

/// The arcs with their ends moved to the nearest place that can be seen, less those that vanish.
fn visible(arcs: &[(f64, NodeId)]) -> Vec<(f64, f64, usize)> {
    let mut visible = Vec::new();
    let mut from = 0.0;
    for (end, owner) in arcs {
        let to = (end.clamp(0.0, 1.0) * PLACES).round() / PLACES;
        if to > from {
            visible.push((from, to, owner.index()));
            from = to;
        }
    }
    visible
}
