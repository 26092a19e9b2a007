//! One panel with two axes, and the curves in it.

use super::scale::Scale;
use crate::render::canvas::{Area, Canvas, Font, Paint, Point};

/// The height of a panel's title, and of the labels and title of its lower axis.
const HEAD: f64 = 32.0;
const FOOT: f64 = 44.0;
/// Markers closer than this would hide the curve.
const MARKER_PITCH: f64 = 13.0;

#[derive(Clone)]
pub(super) struct Axis {
    pub title: String,
    pub scale: Scale,
}

impl Axis {
    pub fn new(title: &str, scale: Scale) -> Self {
        let suffix = if scale.is_logarithmic() { " (log scale)" } else { "" };
        Self { title: format!("{title}{suffix}"), scale }
    }
}

/// A measured value with its 95% interval.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sample {
    pub value: f64,
    pub interval: [f64; 2],
}

pub(super) struct Axes<'a> {
    canvas: &'a Canvas,
    pub area: Area,
    across: &'a Axis,
    down: &'a Axis,
    /// The ends of the grid's lines.
    grid: Vec<[Point; 2]>,
}

impl<'a> Axes<'a> {
    /// Draws the axes' titles and labels in `tile`, round the area that is left for the data.
    pub fn new(canvas: &'a Canvas, tile: Area, [across, down]: [&'a Axis; 2]) -> Self {
        let palette = canvas.palette;
        let (small, medium) = (Font::new(12.0, palette.muted), Font::new(13.0, palette.text));
        let levels = down.scale.ticks_down(tile.height - HEAD - FOOT, small);
        let margin = small.widest(levels.iter().map(|(_, label)| label)).max(34.0) + 30.0;
        let area = tile.inset([margin, HEAD, 14.0, FOOT]);

        let mut grid = Vec::new();
        for (share, label) in &levels {
            let y = area.bottom() - share * area.height;
            canvas.text(label, (area.left - 8.0, y), small.right());
            grid.push([(area.left, y), (area.right(), y)]);
        }
        for (share, label) in across.scale.ticks_across(area.width, small) {
            let x = area.left + share * area.width;
            grid.push([(x, area.top), (x, area.bottom() + 4.0)]);
            let x = x.min(tile.right() + 12.0 - small.width(&label) / 2.0);
            canvas.text(&label, (x, area.bottom() + 15.0), small.centred());
        }
        let (x, y) = area.centre();
        let below = medium.shorten(&across.title, area.width);
        canvas.text(&below, (x, area.bottom() + 35.0), medium.centred());
        let beside = medium.shorten(&down.title, area.height + 24.0);
        canvas.upright_text(&beside, (tile.left + 7.0, y), medium.centred());
        Self { canvas, area, across, down, grid }
    }

    pub fn grid(&self) {
        let (area, palette) = (self.area, self.canvas.palette);
        self.grid.iter().for_each(|ends| self.canvas.line(ends, palette.grid, 1.0));
        let corner =
            [(area.left, area.top), (area.left, area.bottom()), (area.right(), area.bottom())];
        self.canvas.line(&corner, palette.muted, 0.75);
    }

    pub fn x(&self, value: f64) -> f64 {
        self.area.left + self.across.scale.share(value) * self.area.width
    }

    pub fn y(&self, value: f64) -> f64 {
        self.area.bottom() - self.down.scale.share(value) * self.area.height
    }

    /// The stretch of the panel between two values of the lower axis.
    pub fn span(&self, from: f64, to: f64) -> Area {
        let (left, right) = (self.x(from.min(to)), self.x(from.max(to)));
        Area { left, width: (right - left).max(2.0), ..self.area }
    }

    /// Curves with bands. Each has a sample, or a gap, at each of `places`, which rise.
    pub fn curves(&self, places: &[f64], curves: &[Vec<Option<Sample>>]) {
        for (index, curve) in curves.iter().enumerate() {
            // Bands that coincide would add up to a dark one that means nothing.
            if !curves[..index].contains(curve) {
                self.band(places, curve, index);
            }
        }
        let point = |curve: usize, step: usize| {
            Some((self.x(places[step]), self.y(curves[curve][step]?.value)))
        };
        for step in 1..places.len() {
            let pieces = (0..curves.len()).map(|it| Some([point(it, step - 1)?, point(it, step)?]));
            let is_same = |one: &[Point; 2], other: &[Point; 2]| {
                is_near(one[0], other[0]) && is_near(one[1], other[1])
            };
            for (ends, sharers) in coinciding(pieces, is_same) {
                let colours: Vec<_> =
                    sharers.iter().map(|&it| self.canvas.palette.series(it)).collect();
                match colours[..] {
                    [colour] => self.canvas.line(&ends, colour, 2.0),
                    _ => self.canvas.stripes(ends, &colours),
                }
            }
        }
        let stride = (places.len() as f64 * MARKER_PITCH / self.area.width).ceil().max(1.0);
        for (turn, step) in (0..places.len()).step_by(stride as usize).enumerate() {
            let points = (0..curves.len()).map(|curve| point(curve, step));
            for (at, sharers) in coinciding(points, |one, other| is_near(*one, *other)) {
                let curve = sharers[turn % sharers.len()];
                self.canvas.marker(at, curve, self.canvas.palette.series(curve));
            }
        }
    }

    fn band(&self, places: &[f64], curve: &[Option<Sample>], index: usize) {
        let samples: Vec<_> = places.iter().zip(curve).collect();
        for stretch in samples.split(|(_, sample)| sample.is_none()) {
            let edge = |side: usize| {
                let samples = stretch.iter().filter_map(|(x, sample)| Some((**x, (**sample)?)));
                samples.map(move |(x, sample)| (self.x(x), self.y(sample.interval[side])))
            };
            let outline: Vec<_> = edge(1).chain(edge(0).rev()).collect();
            let colour = self.canvas.palette.series(index);
            match outline[..] {
                [] => {}
                [high, low] => self.canvas.whisker([low, high], colour),
                _ => self.canvas.polygon(&outline, Paint::wash(colour, 0.18)),
            }
        }
    }

    /// Samples of named cases, side by side with whiskers: a line between them would mean nothing.
    pub fn clusters(&self, curves: &[Vec<Option<Sample>>]) {
        for (index, curve) in curves.iter().enumerate() {
            let pitch = (0.7 * self.area.width / (curve.len() * curves.len()) as f64).min(16.0);
            let shift = (index as f64 - (curves.len() - 1) as f64 / 2.0) * pitch;
            let colour = self.canvas.palette.series(index);
            for (place, sample) in curve.iter().enumerate() {
                let Some(sample) = sample else { continue };
                let x = self.x(place as f64) + shift;
                self.canvas.whisker(sample.interval.map(|end| (x, self.y(end))), colour);
                self.canvas.marker((x, self.y(sample.value)), index, colour);
            }
        }
    }

    /// Lines through values with no uncertainty, each with a few markers if `is_marked`.
    pub fn traces(&self, lines: &[(usize, Vec<Point>)], is_marked: bool) {
        let placed = |line: &[Point]| thinned(line.iter().map(|&(x, y)| (self.x(x), self.y(y))));
        let lines: Vec<_> = lines.iter().map(|(index, line)| (*index, placed(line))).collect();
        for (index, line) in &lines {
            self.canvas.line(line, self.canvas.palette.series(*index), 1.75);
        }
        // The lines take turns, so that one that lies under another still shows.
        let turns = if is_marked { (3 * lines.len()).min(40) } else { 0 };
        for (turn, (index, line)) in lines.iter().cycle().take(turns).enumerate() {
            let x = self.area.left + (turn as f64 + 0.5) / turns as f64 * self.area.width;
            let (from, to) = match line.partition_point(|point| point.0 < x) {
                0 => (line[0], line[0]),
                after => (line[after - 1], line[after.min(line.len() - 1)]),
            };
            let at = match to.0 > from.0 {
                true => (x, from.1 + (to.1 - from.1) * (x - from.0) / (to.0 - from.0)),
                false => from,
            };
            self.canvas.marker(at, *index, self.canvas.palette.series(*index));
        }
    }
}

fn is_near(one: Point, other: Point) -> bool {
    (one.1 - other.1).abs() < 1.0
}

/// Each distinct shape, with the positions in `shapes` that have it.
fn coinciding<T>(
    shapes: impl Iterator<Item = Option<T>>,
    is_same: impl Fn(&T, &T) -> bool,
) -> Vec<(T, Vec<usize>)> {
    let mut groups: Vec<(T, Vec<usize>)> = Vec::new();
    for (index, shape) in shapes.enumerate().filter_map(|(index, shape)| Some((index, shape?))) {
        match groups.iter_mut().find(|(known, _)| is_same(known, &shape)) {
            Some((_, sharers)) => sharers.push(index),
            None => groups.push((shape, vec![index])),
        }
    }
    groups
}

/// A line that looks the same with at most four points in each pixel's column: no spike is lost.
fn thinned(points: impl Iterator<Item = Point>) -> Vec<Point> {
    let points: Vec<_> = points.collect();
    let mut kept = Vec::new();
    for column in points.chunk_by(|one, other| one.0.floor() == other.0.floor()) {
        let by_height = |one: &usize, other: &usize| column[*one].1.total_cmp(&column[*other].1);
        let (top, bottom) =
            ((0..column.len()).min_by(by_height), (0..column.len()).max_by(by_height));
        let mut picks = [0, top.unwrap_or(0), bottom.unwrap_or(0), column.len() - 1];
        picks.sort_unstable();
        kept.extend(picks.map(|pick| column[pick]));
    }
    kept.dedup();
    kept
}
