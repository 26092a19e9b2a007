//! Lays out one run's lanes one under another, and paints them as far as the run has come.

use super::{
    Room,
    axis::Axis,
    labels::{self, LABEL_ROW, Label, Wish},
    lane::{CURVE, Lane, Says, TEXT, is_trouble},
    legend::{Painter, Sign},
    ruler,
    scene::Scene,
};
use crate::{
    kernel::{Time, trace::Interval},
    render::{
        account::Role,
        canvas::{Area, BADGE, Font, Layer, Paint, Point},
        style::{Colour, Palette},
    },
};

pub(super) const NAME: f64 = 13.0;
pub(super) const WALL: f64 = 24.0;
/// More violations than this are only named.
const MOST_EXPLAINED: usize = 3;

pub(crate) struct Panel<'a> {
    pub scene: &'a Scene<'a>,
    pub axis: &'a Axis,
    pub(super) lanes: Vec<Lane>,
    /// Over the lanes: each violation in its turn, and then what is mended.
    flags: Vec<Label>,
    pub(super) room: Room,
    other_bars: usize,
}

/// How far the run has come.
#[derive(Clone, Copy)]
pub(crate) struct Reveal {
    /// How many of the account's steps have been told, and how many of its violations.
    pub steps: usize,
    pub violations: usize,
    /// What has begun by `now` is drawn on until `time`.
    pub now: Time,
    pub time: Time,
}

impl Reveal {
    pub const ALL: Self =
        Self { steps: usize::MAX, violations: usize::MAX, now: Time::LONGEST, time: Time::LONGEST };
}

/// Where a lane is.
#[derive(Clone, Copy)]
pub(crate) struct Band {
    pub top: f64,
    pub line: f64,
    pub bottom: f64,
}

impl Band {
    /// Its whole height, between two places on the axis.
    pub fn between(&self, left: f64, right: f64) -> Area {
        Area::new(left, self.top, right - left, self.bottom - self.top)
    }
}

/// A panel as it is being painted.
pub(super) struct Painting<'p, 'a> {
    pub panel: &'p Panel<'a>,
    pub painter: &'p mut Painter,
    pub bands: &'p [Band],
    pub reveal: Reveal,
    /// What the labels of messages must keep clear of.
    pub taken: Vec<Area>,
}

pub(crate) fn step_colour(scene: &Scene, step: usize, palette: &Palette) -> Colour {
    let step = &scene.account.steps[step];
    match step.role {
        Role::Witness => palette.violated,
        Role::Remedy => palette.held,
        _ if is_trouble(&scene.trace().records[step.records[0]].what) => palette.fault,
        _ => palette.text,
    }
}

impl<'a> Panel<'a> {
    pub(super) fn new(
        scene: &'a Scene<'a>,
        bars: &[(&Interval, bool)],
        axis: &'a Axis,
        room: Room,
        palette: &Palette,
    ) -> Self {
        let lanes =
            scene.lanes.iter().map(|&node| Lane::new(scene, bars, axis, node, room, palette));
        let wish = |x, text, colour| Wish {
            x,
            text,
            font: Font::new(TEXT, colour).bold(),
            has_badge: false,
            worth: 9_000,
        };
        let flags = scene.violations().enumerate().map(|(index, violation)| {
            let text = match room.explains && index < MOST_EXPLAINED {
                true => format!("✗ {}: {}", violation.invariant, violation.summary),
                false => format!("✗ {}", violation.invariant),
            };
            wish(axis.x(scene.run.known_at(violation)), text, palette.violated)
        });
        let mends = &scene.account.mends;
        let mended = (!mends.is_empty()).then(|| {
            let verb = if mends.len() == 1 { "holds" } else { "hold" };
            wish(axis.right - 1.0, format!("✓ {} {verb}", mends.join(", ")), palette.held)
        });
        let flags =
            labels::place(&Vec::from_iter(flags.chain(mended)), [axis.left, axis.right], 12);
        let other_bars = scene.all_bars(axis.start(), axis.end()).count() - bars.len();
        Self { scene, axis, lanes: lanes.collect(), flags, room, other_bars }
    }

    /// The lanes' places, if the panel starts at `top`. Each lane has at least its height in
    /// `least`, if that has one for it, and `slack` more.
    pub fn bands(&self, top: f64, least: &[f64], slack: f64) -> Vec<Band> {
        let mut y = top + Label::height(&self.flags) + 4.0;
        let band = |(index, lane): (usize, &Lane)| {
            y += if self.scene.wall.is_some_and(|wall| wall.above == index) { WALL } else { 0.0 };
            let below = lane.descent() + if lane.has_curve { CURVE } else { 0.0 };
            let lack = least.get(index).map_or(0.0, |least| least - lane.ascent() - below);
            let slack = slack + lack.max(0.0);
            let (top, line) = (y, (y + lane.ascent() + 0.6 * slack).round());
            y = line + below + (0.4 * slack).floor();
            Band { top, line, bottom: y }
        };
        self.lanes.iter().enumerate().map(band).collect()
    }

    /// Where a panel with these bands ends.
    pub fn foot(bands: &[Band], top: f64) -> f64 {
        bands.last().map_or(top, |band| band.bottom) + ruler::HEIGHT
    }

    /// How many bars are about something else, or found no row.
    pub fn bars_left_out(&self) -> usize {
        self.other_bars + self.lanes.iter().map(|lane| lane.crowded_out).sum::<usize>()
    }

    /// The height of the line of a node that has a lane.
    pub fn line(&self, bands: &[Band], node: usize) -> f64 {
        bands[self.scene.lanes.iter().position(|&it| it == node).unwrap_or_default()].line
    }

    /// The names stand from `left`.
    pub(super) fn paint(&self, painter: &mut Painter, left: f64, bands: &[Band], reveal: Reveal) {
        let (Some(first), Some(last)) = (bands.first(), bands.last()) else { return };
        let mut painting = Painting { panel: self, painter, bands, reveal, taken: Vec::new() };
        for (lane, band) in self.lanes.iter().zip(bands) {
            painting.line(lane, band, left);
            painting.spans(lane, band);
            painting.curve(lane, band, left);
        }
        painting.wall();
        painting.flags(first.top, last.bottom);
        painting.messages();
        painting.ruler(last.bottom);
    }
}

impl Painting<'_, '_> {
    /// Where a time is, or the present if it is yet to come.
    pub fn x(&self, time: Time) -> f64 {
        self.panel.axis.x(time.min(self.reveal.time))
    }

    fn line(&mut self, lane: &Lane, band: &Band, left: f64) {
        let (&Panel { scene, axis, .. }, y) = (self.panel, band.line);
        let (canvas, palette) = (self.painter.canvas.clone(), self.painter.palette);
        canvas.on(Layer::Shade).line(
            &[(left, band.top), (axis.right, band.top)],
            palette.grid,
            1.0,
        );
        let font = Font::new(NAME, palette.text).bold();
        let name = font.shorten(&scene.trace().nodes[lane.node], axis.left - left - 10.0);
        canvas.text(&name, (left + 4.0, y - 0.5), font);
        let faint = palette.tint(palette.muted, 0.6);
        canvas.on(Layer::Guide).line(&[(axis.left, y), (axis.right, y)], faint, 1.0);
        self.taken.push(Area::new(left, y - 4.0, axis.right - left, 8.0));

        let marks = scene.marks.iter().filter(|it| {
            it.node == lane.node && it.step < self.reveal.steps && !scene.is_on_wall(it)
        });
        let mut dots: Vec<_> =
            marks.map(|it| (axis.x(scene.trace().records[it.record].time), it)).collect();
        for &time in lane.ticks.iter().filter(|&&time| time <= self.reveal.now) {
            if dots.iter().all(|(x, _)| (x - axis.x(time)).abs() > 4.0) {
                self.painter.tick((axis.x(time), y));
            }
        }
        dots.sort_by_key(|(_, mark)| std::cmp::Reverse(mark.role));
        for (at, (x, mark)) in dots.iter().enumerate() {
            if dots[..at].iter().all(|(other, _)| (other - x).abs() > 3.0) {
                self.painter.event((*x, y), step_colour(scene, mark.step, palette));
            }
        }
        for label in &lane.labels {
            let (Says::Mark(mark) | Says::Note(mark)) = lane.says[label.wish];
            let step = scene.marks[mark].step;
            let is_numbered =
                self.panel.room.is_numbered && matches!(lane.says[label.wish], Says::Mark(_));
            if step < self.reveal.steps {
                self.label(
                    label,
                    y - 6.0,
                    is_numbered.then_some(step),
                    step_colour(scene, step, palette),
                );
            }
        }
    }

    /// Paints a label over `foot`, with the stem that ties it to its mark.
    fn label(&mut self, label: &Label, foot: f64, step: Option<usize>, colour: Colour) {
        let (canvas, palette) = (&self.painter.canvas, self.painter.palette);
        let area = Area { top: foot + label.area.top, ..label.area };
        let (is_on_right, middle) = (area.left > label.x, area.top + LABEL_ROW / 2.0);
        let corner = (label.x + if is_on_right { 3.0 } else { -3.0 }, middle);
        let stem = [(label.x, foot + 2.0), (label.x, middle), corner];
        canvas.on(Layer::Arrow).line(&stem, palette.tint(colour, 0.7), 1.0);
        canvas
            .on(Layer::Backing)
            .rectangle(area.grown(1.0, -1.5), Paint::wash(palette.background, 0.85));
        let lead = if step.is_some() { BADGE } else { 0.0 };
        let (badge, x, font) = match is_on_right {
            true => (area.left - 1.0, area.left + lead, label.font),
            false => (area.right() - BADGE + 4.0, area.right() - lead, label.font.right()),
        };
        step.into_iter().for_each(|step| canvas.badge(step + 1, (badge, middle), colour));
        for (index, line) in label.lines.iter().enumerate() {
            canvas.text(line, (x, middle + index as f64 * (LABEL_ROW - 2.0)), font);
        }
        self.taken.push(area);
    }

    fn flags(&mut self, top: f64, bottom: f64) {
        let (panel, palette) = (self.panel, self.painter.palette);
        let (count, told) = (panel.scene.account.violations.len(), self.reveal.violations);
        for flag in panel.flags.iter().filter(|it| it.wish < told) {
            let colour = if flag.wish < count { palette.violated } else { palette.background };
            self.label(flag, top - 3.0, None, colour);
        }
        for violation in panel.scene.violations().take(self.reveal.violations) {
            let x = panel.axis.x(panel.scene.run.known_at(violation));
            let ends: [Point; 2] = [(x, top - 2.0), (x, bottom)];
            self.painter.canvas.on(Layer::Guide).dashes(ends, palette.violated);
            let (left, right) = (panel.axis.x(violation.time), self.x(violation.until));
            for (lane, band) in panel.lanes.iter().zip(self.bands) {
                if violation.nodes.is_empty() || violation.nodes.contains(&lane.node) {
                    self.painter.area(Sign::Violation, band.between(left, right), palette.violated);
                }
            }
        }
    }
}
