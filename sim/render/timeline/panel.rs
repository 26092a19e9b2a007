//! Paints one run: its lanes, messages, violations and axis.

use super::{
    axis::Axis,
    labels::LABEL_ROW,
    lane::{BAR_ROW, BAR_TEXT, Lane, Meaning, TEXT},
    legend::{AMBER, Mark, Painter},
    scene::Scene,
};
use crate::{
    kernel::{Bar, Time},
    render::{
        canvas::{Area, Font, Layer, Paint, Point},
        story::View,
        style::{Colour, Palette},
    },
};

pub(super) const NAME: f64 = 13.0;
const SMALL: f64 = 11.0;
/// The room that a line of small text, or of a bar's, takes from its neighbours.
const WORDS_HEIGHT: f64 = 14.0;
const AXIS_HEIGHT: f64 = 40.0;
/// The palette's colours that cannot be taken for a fault's or a violation's.
const HOLDER_COLOURS: [usize; 6] = [0, 2, 3, 5, 7, 4];

pub(super) struct Panel<'a> {
    pub scene: Scene<'a>,
    pub axis: Axis,
    pub lanes: Vec<Lane>,
    /// Each violation's name over the lanes: its left edge and its row.
    flags: Vec<(f64, usize)>,
}

/// Where a lane is.
struct Band {
    top: f64,
    line: f64,
    bottom: f64,
}

impl Band {
    /// Its whole height, between two places on the axis.
    fn between(&self, left: f64, right: f64) -> Area {
        Area::new(left, self.top, right - left, self.bottom - self.top)
    }
}

fn flag(invariant: &str, palette: &Palette) -> (String, Font) {
    (format!("✗ {invariant}"), Font::new(TEXT, palette.violated).bold())
}

/// To two significant digits.
fn roughly(time: Time) -> Time {
    let step = 10i64.pow(time.as_micros().max(10).ilog10() - 1);
    Time::micros((time.as_micros() + step / 2) / step * step)
}

/// Points of a line, a few pixels apart, from near its start to near its end.
fn along(from: Point, to: Point) -> impl DoubleEndedIterator<Item = Point> {
    let steps = ((to.1 - from.1).abs() / 4.0) as usize;
    (3..steps.saturating_sub(1)).map(move |step| {
        let share = step as f64 / steps as f64;
        (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1))
    })
}

impl<'a> Panel<'a> {
    pub fn new(scene: Scene<'a>, view: &View, left: f64, right: f64, palette: &Palette) -> Self {
        let axis = Axis::new(scene.moments.clone(), left, right);
        let mut lanes: Vec<_> =
            scene.lanes.iter().map(|&node| Lane::new(&scene, &axis, node, palette)).collect();
        let is_telling = |lane: &Lane| {
            let mut messages = scene.messages.iter().map(|&it| &scene.trace.messages[it]);
            !(lane.ticks.is_empty() && lane.dots.is_empty() && lane.spans.is_empty())
                || messages.any(|it| it.from == lane.node || it.to == lane.node)
                || scene.violations.iter().any(|it| it.nodes.contains(&lane.node))
        };
        if view.nodes.is_empty() && lanes.iter().any(is_telling) {
            lanes.retain(is_telling);
        }
        let mut rows: Vec<f64> = Vec::new();
        let mut flags = Vec::new();
        for violation in &scene.violations {
            let (text, font) = flag(violation.invariant, palette);
            let x = (axis.x(violation.time) - 6.0).min(right - font.width(&text));
            let row = rows.iter().position(|&taken| taken <= x).unwrap_or(rows.len());
            rows.resize(rows.len().max(row + 1), 0.0);
            rows[row] = x + font.width(&text) + 10.0;
            flags.push((x, row));
        }
        Self { scene, axis, lanes, flags }
    }

    fn flags_height(&self) -> f64 {
        self.flags.iter().map(|(_, row)| (row + 1) as f64 * LABEL_ROW + 3.0).fold(0.0, f64::max)
    }

    /// Paints it from `top` with `slack` more height for each lane, and gives its foot.
    pub fn paint(&self, painter: &mut Painter, left: f64, top: f64, slack: f64) -> f64 {
        let top = top + self.flags_height();
        let (mut bands, mut y) = (Vec::new(), top);
        for lane in &self.lanes {
            let line = (y + lane.ascent() + 0.6 * slack).round();
            let bottom = line + lane.descent() + (0.4 * slack).floor();
            bands.push(Band { top: y, line, bottom });
            y = bottom;
        }
        // What the labels of messages must keep clear of.
        let mut taken = Vec::new();
        for (lane, band) in self.lanes.iter().zip(&bands) {
            self.paint_line(painter, lane, band, left, &mut taken);
            self.paint_spans(painter, lane, band, &mut taken);
        }
        self.paint_violations(painter, &bands, top, y);
        self.paint_messages(painter, &bands, &mut taken);
        self.paint_axis(painter, top, y);
        y + AXIS_HEIGHT
    }

    /// Nodes that believe or are granted something have colours, in the order of the nodes.
    fn colour(&self, node: usize, palette: &Palette) -> Colour {
        let holds = |lane: &Lane, holder: usize| {
            lane.spans.iter().any(|span| match span.meaning {
                Meaning::Reported(Bar::Belief) => lane.node == holder,
                Meaning::Reported(Bar::Grant(to)) => to.index() == holder,
                _ => false,
            })
        };
        let rank = (0..node).filter(|&it| self.lanes.iter().any(|lane| holds(lane, it))).count();
        palette.series(HOLDER_COLOURS[rank % HOLDER_COLOURS.len()])
    }

    fn paint_line(
        &self,
        painter: &mut Painter,
        lane: &Lane,
        band: &Band,
        left: f64,
        taken: &mut Vec<Area>,
    ) {
        let (palette, axis, y) = (painter.palette, &self.axis, band.line);
        let canvas = painter.canvas.clone();
        canvas.on(Layer::Shade).line(
            &[(left, band.top), (axis.right, band.top)],
            palette.grid,
            1.0,
        );
        let font = Font::new(NAME, palette.text).bold();
        let name = font.shorten(&self.scene.trace.nodes[lane.node], axis.left - left - 10.0);
        canvas.text(&name, (left + 6.0, y - 0.5), font);
        let faint = palette.tint(palette.muted, 0.6);
        canvas.on(Layer::Guide).line(&[(axis.left, y), (axis.right, y)], faint, 1.0);
        taken.push(Area::new(left, y - 4.0, axis.right - left, 8.0));

        let is_bare = |x: &&f64| lane.dots.iter().all(|(dot, _)| (dot - **x).abs() > 4.0);
        lane.ticks.iter().filter(is_bare).for_each(|&x| painter.tick((x, y)));
        for &(x, is_culprit) in &lane.dots {
            let is_covered = lane.dots.iter().any(|&(dot, wins)| wins && (dot - x).abs() < 3.0);
            if is_culprit || !is_covered {
                painter.event((x, y), if is_culprit { palette.violated } else { palette.text });
            }
        }
        for label in &lane.labels {
            let area = Area { top: y - 6.0 + label.area.top, ..label.area };
            canvas.on(Layer::Mark).line(
                &[(label.x, y - 4.0), (label.x, area.top + 3.0)],
                faint,
                1.0,
            );
            let backing = Paint::wash(palette.background, 0.8);
            canvas.on(Layer::Backing).rectangle(area.grown(1.0, -0.5), backing);
            let (x, font) = match area.left > label.x {
                true => (area.left, label.font),
                false => (area.right(), label.font.right()),
            };
            for (index, line) in label.lines.iter().enumerate() {
                canvas.text(line, (x, area.top + 7.25 + index as f64 * LABEL_ROW), font);
            }
            taken.push(area);
        }
    }

    fn paint_spans(&self, painter: &mut Painter, lane: &Lane, band: &Band, taken: &mut Vec<Area>) {
        let (palette, canvas) = (painter.palette, painter.canvas.clone());
        for span in &lane.spans {
            let top = band.line + 7.0 + span.row as f64 * BAR_ROW;
            let area = Area::new(span.left, top, span.right - span.left, BAR_ROW - 3.0);
            let (mark, colour) = match span.meaning {
                Meaning::Reported(Bar::Belief) => (Mark::Belief, self.colour(lane.node, palette)),
                Meaning::Reported(Bar::Grant(to)) => {
                    (Mark::Grant, self.colour(to.index(), palette))
                }
                Meaning::Reported(Bar::Phase) => (Mark::Phase, palette.muted),
                Meaning::Stopped => (Mark::Stopped, palette.fault),
                Meaning::Fault => (Mark::Fault, palette.fault),
                Meaning::InstantFault => (Mark::InstantFault, palette.fault),
            };
            let ink = painter.area(mark, area, colour);
            taken.push(area);
            let shade = |opacity| {
                let wash = Paint::wash(palette.series(AMBER), opacity);
                canvas.on(Layer::Shade).rectangle(band.between(span.left, span.right), wash);
            };
            let stem = [(span.left, band.line - 4.0), (span.left, top + 4.0)];
            match mark {
                Mark::Stopped => shade(0.16),
                Mark::Fault => shade(0.07),
                Mark::InstantFault => canvas.on(Layer::Bar).line(&stem, palette.fault, 1.5),
                _ => {}
            }
            let Some((left, text)) = &span.label else { continue };
            let is_inside = (span.left..span.right).contains(left);
            let font = Font::new(BAR_TEXT, if is_inside { ink } else { palette.text });
            let font =
                if matches!(span.meaning, Meaning::Reported(_)) { font } else { font.bold() };
            let words = Area::new(*left, top + 1.5, font.width(text), WORDS_HEIGHT);
            let backing =
                if is_inside { Painter::inside(palette, mark, colour) } else { palette.background };
            canvas.on(Layer::Backing).rectangle(words, Paint::wash(backing, 0.9));
            canvas.text(text, (*left, words.centre().1), font);
            taken.push(words);
        }
    }

    fn paint_violations(&self, painter: &mut Painter, bands: &[Band], top: f64, bottom: f64) {
        let (palette, canvas) = (painter.palette, painter.canvas.clone());
        for (violation, &(x, row)) in self.scene.violations.iter().zip(&self.flags) {
            let (text, font) = flag(violation.invariant, palette);
            canvas.text(&text, (x, top - 10.75 - row as f64 * LABEL_ROW), font);
            let (left, right) = (self.axis.x(violation.time), self.axis.x(violation.until));
            canvas.on(Layer::Guide).dashes([(left, top - 2.0), (left, bottom)], palette.violated);
            for (lane, band) in self.lanes.iter().zip(bands) {
                if violation.nodes.is_empty() || violation.nodes.contains(&lane.node) {
                    painter.area(Mark::Violation, band.between(left, right), palette.violated);
                }
            }
        }
    }

    fn paint_messages(&self, painter: &mut Painter, bands: &[Band], taken: &mut Vec<Area>) {
        let (scene, axis, palette) = (&self.scene, &self.axis, painter.palette);
        let line = |node: usize| bands[self.lanes.partition_point(|lane| lane.node < node)].line;
        let mut arrows = Vec::new();
        for message in scene.messages.iter().map(|&it| &scene.trace.messages[it]) {
            let from = (axis.x(message.sent), line(message.from));
            let mut to = (axis.x(message.ended.unwrap_or(scene.end)), line(message.to));
            if message.lost.is_some() {
                // The cross stands as near to the receiver as it can without hiding any words.
                let cross = |at: &Point| Area::new(at.0 - 4.0, at.1 - 4.0, 8.0, 8.0);
                let mut places = along(from, to).rev();
                to = places.find(|at| taken.iter().all(|it| !it.meets(&cross(at)))).unwrap_or(to);
                painter.lost(from, to);
                taken.push(cross(&to));
            } else {
                to.1 -= 2.0 * (to.1 - from.1).signum();
                painter.message(from, to);
            }
            arrows.push((message, from, to));
        }

        let mut named: Vec<(&str, f64)> = Vec::new();
        for (message, from, to) in arrows {
            let colour = if message.lost.is_some() { palette.fault } else { palette.muted };
            let font = Font::new(SMALL, colour);
            let text =
                if font.width(&message.text) <= 130.0 { &message.text } else { message.kind };
            // One label does for a broadcast, and for its like replies.
            if named.iter().any(|&(other, x)| other == text && (x - from.0).abs() < 60.0) {
                continue;
            }
            let (width, height) = (font.width(text), WORDS_HEIGHT);
            // Near either end, a label could be taken for that of the request or the reply.
            let mut points: Vec<_> = along(from, to).collect();
            points.sort_by_key(|(_, y)| (y - 0.6 * from.1 - 0.4 * to.1).abs() as u32);
            let places = points.into_iter().flat_map(|(x, y)| {
                [x - width / 2.0, x + 2.0, x - 2.0 - width]
                    .map(|left| Area::new(left, y - height / 2.0, width, height))
            });
            let is_clear = |area: &Area| {
                axis.left <= area.left
                    && area.right() <= axis.right
                    && taken.iter().all(|other| !area.grown(4.0, 0.5).meets(other))
            };
            if let Some(area) = places.into_iter().find(is_clear) {
                let backing = Paint::wash(palette.background, 0.8);
                painter.canvas.on(Layer::Backing).rectangle(area.grown(1.0, -1.0), backing);
                painter.canvas.text(text, (area.left, area.centre().1 - 0.5), font);
                taken.push(area);
                named.push((text, from.0));
            }
        }
    }

    fn paint_axis(&self, painter: &mut Painter, top: f64, y: f64) {
        let (axis, palette) = (&self.axis, painter.palette);
        let (canvas, font) =
            (painter.canvas.on(Layer::Guide), Font::new(SMALL + 0.5, palette.muted));
        let rule = |from, to| canvas.line(&[from, to], palette.muted, 1.0);
        let mut from = axis.left;
        for (left, right, length) in axis.breaks() {
            painter.area(Mark::Break, Area::new(left, top, right - left, y - top), palette.muted);
            rule((from, y), (left, y));
            for x in [left, right] {
                rule((x - 3.0, y + 4.0), (x + 3.0, y - 4.0));
            }
            let text = font.shorten(&format!("+{:#}", roughly(length)), right - left + 20.0);
            canvas.text(&text, ((left + right) / 2.0, y + 8.5), font.centred());
            from = right;
        }
        rule((from, y), (axis.right, y));

        // With breaks, their lengths take the row under the axis.
        let drop = if axis.stretches.len() > 1 { 17.0 } else { 6.0 };
        let mut free = axis.left - 12.0;
        for time in axis.ticks() {
            let (x, text) = (axis.x(time), axis.label(time));
            let left = (x - font.width(&text) / 2.0).min(axis.right - font.width(&text));
            if left >= free {
                rule((x, y), (x, y + drop - 1.0));
                canvas.text(&text, (left, y + drop + 6.5), font);
                free = left + font.width(&text) + 8.0;
            }
        }
        canvas.text("true time", (axis.left - 14.0, y + drop + 6.5), font.right());
    }
}
