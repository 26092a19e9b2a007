//! A circle shared out among nodes, such as a hash ring.

use super::{
    page::{Page, Swatch, columns, tile},
    titled,
};
use crate::{
    kernel::NodeId,
    model::{Dial, Face},
    render::{
        canvas::{Area, Canvas, Font, Paint, Point},
        replayed::Replayed,
        style::{Colour, Figure, Palette, Style},
        tables::distinct,
    },
};
use std::{collections::BTreeSet, f64::consts::TAU};

const THICKNESS: f64 = 26.0;
/// No more arcs or marks than this can be told apart round the circle.
const PLACES: f64 = 1440.0;
/// Up to this many owners' shares are listed under a face.
const LISTED: usize = 12;
const FEW_MARKS: usize = 40;

/// The names of the nodes that appear, in the order of their colours.
struct Owners<'a> {
    names: Vec<&'a str>,
    palette: &'a Palette,
}

impl Owners<'_> {
    /// After eight the colours come round again, paler and then darker.
    fn colour(&self, name: &str) -> Colour {
        let index = self.names.iter().position(|known| *known == name).unwrap_or(0);
        let colour = self.palette.series(index);
        [colour, self.palette.tint(colour, 0.45), colour.towards(self.palette.text, 0.5)]
            [index / 8 % 3]
    }
}

/// Every face of every run's dial.
pub(super) fn ring(style: &Style, mut page: Page, runs: &[Replayed]) -> Figure {
    let faces = runs.iter().flat_map(|run| {
        let dial = Dial::of(run.trace).map_or(&[][..], |dial| &dial.faces);
        // The first face is compared with the second, and each other with the one before it.
        let other = move |at: usize| dial.get(at.checked_sub(1).unwrap_or(1));
        dial.iter().enumerate().map(move |(at, face)| (run, face, other(at)))
    });
    let faces: Vec<_> = faces.collect();
    let nodes = faces.iter().flat_map(|(run, face, _)| {
        let nodes = face.arcs.iter().chain(&face.marks).map(|(_, node)| node.index());
        nodes.map(|node| (node, run.trace.nodes[node].as_str()))
    });
    let names = distinct(nodes.collect::<BTreeSet<_>>().into_iter().map(|(_, name)| name));
    let owners = Owners { names, palette: style.palette() };
    page.key.extend(
        owners.names.iter().map(|name| (Swatch::Fill(owners.colour(name)), name.to_string())),
    );
    if faces.iter().any(|(.., other)| other.is_some()) {
        page = page.note(
            "An arc outside the circle, or a ring round a dot, marks what changes its owner.",
        );
    }
    if faces.iter().any(|(_, face, _)| face.is_sampled && !face.arcs.is_empty()) {
        page = page.note("A circle whose owners have no stretches of their own is coloured from a sample, and has no percentages.");
    }
    page.note("The circle runs clockwise from the top. Each arc has its owner's colour, and a percentage is an owner's share of the circle.")
        .draw(style, "ring", |canvas, area| {
            let across = match faces.len() {
                4 => columns(4, area.width, 400.0),
                count => columns(count, area.width, 320.0),
            };
            let height = if faces.len() > across { 380.0 } else { 460.0 };
            tile(area, &faces, across, height, |(run, face, other), tile| {
                let title = titled(runs, run, &face.title);
                draw_face(canvas, tile, &title, (face, *other), &run.trace.nodes, &owners);
            })
        })
}

fn draw_face(
    canvas: &Canvas,
    tile: Area,
    title: &str,
    (face, other): (&Face, Option<&Face>),
    names: &[String],
    owners: &Owners,
) {
    let colour = |node: usize| owners.colour(&names[node]);
    let palette = canvas.palette;
    let (strong, plain) = (Font::new(14.0, palette.text).bold(), Font::new(13.0, palette.text));
    let dial = tile.inset([0.0, 34.0, 0.0, 44.0]);
    let (centre, radius) = (dial.centre(), dial.width.min(dial.height) / 2.0 - 8.0);
    let title = strong.shorten(title, tile.width);
    canvas.text(&title, (centre.0, centre.1 - radius - 28.0), strong.centred());
    let caption = plain.wrap(&face.caption, tile.width, 2);
    canvas.lines(&caption, (centre.0, centre.1 + radius + 16.0), plain.centred());
    let at = |turn: f64, radius: f64| -> Point {
        (centre.0 + radius * libm::sin(turn * TAU), centre.1 - radius * libm::cos(turn * TAU))
    };

    let band = |[from, to]: [f64; 2], outer: f64, thickness: f64, colour: Colour| {
        let steps = ((to - from) * 120.0).ceil() as u32;
        let turns = (0..=steps).map(|step| from + (to - from) * f64::from(step) / f64::from(steps));
        let inner = turns.clone().rev().map(|turn| at(turn, outer - thickness));
        let outline: Vec<_> = turns.map(|turn| at(turn, outer)).chain(inner).collect();
        canvas.polygon(&outline, colour);
    };
    let arcs = visible(&face.arcs);
    if arcs.is_empty() {
        band([0.0, 1.0], radius, THICKNESS, palette.grid);
    }
    let others = other.filter(|it| !it.is_sampled).map_or(Vec::new(), |it| visible(&it.arcs));
    for &(from, to, owner) in &arcs {
        band([from, to], radius, THICKNESS, colour(owner));
        for moved in others.iter().filter(|it| it.2 != owner && it.0 < to && from < it.1) {
            band([moved.0.max(from), moved.1.min(to)], radius + 8.0, 5.0, palette.text);
        }
    }
    // Where there is room, a seam parts neighbours that look alike in grey.
    if face.arcs.len() <= 200 {
        for &(to, _) in &face.arcs {
            canvas.line(&[at(to, radius), at(to, radius - THICKNESS)], palette.background, 1.0);
        }
    }
    let places = |face: &Face| -> BTreeSet<_> {
        face.marks.iter().map(|(turn, node)| ((turn * PLACES) as u32, node.index())).collect()
    };
    let (marks, others) = (places(face), other.map(places).unwrap_or_default());
    let size = if marks.len() <= FEW_MARKS { 5.0 } else { 3.0 };
    for (place, node) in marks {
        let point = at(f64::from(place) / PLACES, radius - THICKNESS - 12.0);
        if others.iter().any(|it| it.0 == place && it.1 != node) {
            canvas.dot(point, size + 3.5, Paint::stroke(palette.text, 1.5));
        }
        canvas.dot(point, size, colour(node));
    }

    let mut present = distinct(face.arcs.iter().map(|arc| arc.1.index()));
    present.sort_unstable();
    let small = Font::new(12.0, palette.text);
    let height = present.len() as f64 * small.line_height();
    let inner = radius - THICKNESS - 18.0;
    if face.is_sampled
        || present.len() > LISTED
        || height * height / 4.0 + 75.0 * 75.0 > inner * inner
        || inner < 0.0
    {
        return;
    }
    let share = |node: usize| -> f64 {
        let starts = [0.0].into_iter().chain(face.arcs.iter().map(|arc| arc.0));
        let owned = face.arcs.iter().zip(starts).filter(|(arc, _)| arc.1.index() == node);
        owned.map(|(arc, start)| arc.0 - start).sum()
    };
    // A bar is full at three times a fair share, so that faces can be compared.
    let full = present.iter().map(|&node| share(node)).fold(3.0 / present.len() as f64, f64::max);
    for (row, node) in present.into_iter().enumerate() {
        let y = centre.1 - height / 2.0 + (row as f64 + 0.5) * small.line_height();
        let length = 64.0 * share(node) / full;
        canvas.text(&small.shorten(&names[node], 56.0), (centre.0 - 26.0, y), small.right());
        canvas.rectangle(Area::new(centre.0 - 22.0, y - 5.0, length, 10.0), colour(node));
        canvas.text(&format!("{:.1}%", 100.0 * share(node)), (centre.0 - 18.0 + length, y), small);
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
