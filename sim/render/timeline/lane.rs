//! Lays out one node's lane: labels above its line, bars and faults below it, none overlapping.

use super::{
    axis::Axis,
    canvas::{Area, Font},
    scene::Scene,
};
use crate::{
    kernel::{
        Bar, Time,
        plan::{Effect, Target},
        trace::{Firing, Trace, What},
    },
    render::{
        story::{faults, folded_sentence},
        style::{Palette, shorten, wrap},
    },
};
use std::collections::BTreeSet;

pub(super) const TEXT: f64 = 12.5;
pub(super) const BAR_TEXT: f64 = 12.0;
/// The height of a row of labels, and of a row of bars.
pub(super) const LABEL_ROW: f64 = 16.0;
pub(super) const BAR_ROW: f64 = 20.0;
const MOST_LABEL_ROWS: usize = 6;
const MOST_BAR_ROWS: usize = 4;
const MOST_FAULT_ROWS: usize = 3;
const MOST_ROUTINE_LABELS: usize = 2;
/// From a stem to its label.
const INDENT: f64 = 4.0;

/// Words about a place on the lane's line. Heights are measured from the lowest row's foot.
pub(super) struct Label {
    pub x: f64,
    pub area: Area,
    pub lines: Vec<String>,
    pub font: Font,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Reported(Bar),
    /// The process does not run.
    Stopped,
    Fault,
    InstantFault,
}

/// Something that lasts, in a row below the line.
pub(super) struct Span {
    pub meaning: Meaning,
    pub left: f64,
    pub right: f64,
    pub row: usize,
    /// Its words, and their left edge.
    pub label: Option<(f64, String)>,
}

pub(super) struct Lane {
    pub node: usize,
    /// Each marked event's place, and whether it is the act that broke an invariant.
    pub dots: Vec<(f64, bool)>,
    /// The places of events that have no mark of their own.
    pub ticks: Vec<f64>,
    pub labels: Vec<Label>,
    pub spans: Vec<Span>,
}

impl Lane {
    pub fn new(scene: &Scene, axis: &Axis, node: usize, palette: &Palette) -> Self {
        let mut lane = Self {
            node,
            dots: Vec::new(),
            ticks: Vec::new(),
            labels: Vec::new(),
            spans: Vec::new(),
        };
        lane.add_events(scene, axis, palette);
        lane.add_ticks(scene, axis);
        lane.add_bars(scene, axis, palette);
        lane.add_faults(scene, axis, palette);
        lane
    }

    /// The room that it needs above its line.
    pub fn ascent(&self) -> f64 {
        self.labels.iter().map(|label| 10.0 - label.area.top).fold(13.0, f64::max)
    }

    /// The room that it needs below its line.
    pub fn descent(&self) -> f64 {
        (self.rows() as f64 * BAR_ROW + 9.0).max(13.0)
    }

    fn rows(&self) -> usize {
        self.spans.iter().map(|span| span.row + 1).max().unwrap_or(0)
    }

    fn add_events(&mut self, scene: &Scene, axis: &Axis, palette: &Palette) {
        let (trace, node) = (scene.trace, self.node);
        let is_here = |group: &&Vec<usize>| trace.records[group[0]].node == Some(node);
        let mut events: Vec<_> = scene.events.iter().filter(is_here).collect();
        // From the right, each label can rise over those after it with a clear way for its stem.
        events.sort_by_key(|group| std::cmp::Reverse(group[0]));
        for group in events {
            let time = trace.records[group[0]].time;
            let is_culprit =
                scene.violations.iter().any(|it| it.record == Some(group[0]) && it.time == time);
            let font = match is_culprit {
                true => Font::bold(TEXT, palette.violated),
                false => Font::plain(TEXT, palette.text),
            };
            let x = axis.x(time);
            if self.label(x, &folded_sentence(trace, group).1, font, axis, MOST_LABEL_ROWS) {
                self.dots.push((x, is_culprit));
            }
        }
        let is_shown =
            |record: &usize| (axis.start()..=axis.end()).contains(&trace.records[*record].time);
        let runs = scene.routine.iter().filter(is_here);
        let runs = runs.map(|run| run.iter().copied().filter(is_shown).collect::<Vec<_>>());
        for run in runs.filter(|run| run.len() >= 3).take(MOST_ROUTINE_LABELS) {
            let (text, font) = (folded_sentence(trace, &run).1, Font::plain(TEXT, palette.muted));
            let rows = (self.ascent() / LABEL_ROW) as usize + 1;
            // Any of the run's events can carry its label.
            let places = [run.len() / 2, run.len() / 4, 0, run.len() - 1];
            let mut places = places.map(|at| axis.x(trace.records[run[at]].time)).into_iter();
            places.any(|x| self.label(x, &text, font, axis, rows.max(2)));
        }
    }

    /// Puts words as low over `x` as they fit. False if there is no room.
    fn label(&mut self, x: f64, text: &str, font: Font, axis: &Axis, rows: usize) -> bool {
        let stem = |x: f64, area: &Area| Area {
            left: x - 1.0,
            right: x + 1.0,
            top: area.top,
            bottom: 1.0,
        };
        let shapes = [310.0, 170.0].map(|width| wrap(text, font.measure(), width));
        for height in 1..=rows {
            for lines in shapes.iter().filter(|lines| lines.len() <= height.min(3)) {
                let width = lines.iter().map(|line| font.width(line)).fold(0.0, f64::max);
                for left in [x + INDENT, x - INDENT - width] {
                    let top = -(height as f64) * LABEL_ROW;
                    let area = Area::new(left, top, width, lines.len() as f64 * LABEL_ROW);
                    let is_clear = |other: &Label| {
                        !area.grown(7.0, 0.0).meets(&other.area)
                            && !area.grown(1.0, 0.0).meets(&stem(other.x, &other.area))
                            && !stem(x, &area).meets(&other.area.grown(1.0, 0.0))
                    };
                    let is_inside = axis.left <= area.left && area.right <= axis.right;
                    if is_inside && self.labels.iter().all(is_clear) {
                        self.labels.push(Label { x, area, lines: lines.clone(), font });
                        return true;
                    }
                }
            }
        }
        let shorter = shorten(text, font.measure(), 0.6 * font.width(text).min(900.0));
        font.width(text) > 200.0 && self.label(x, &shorter, font, axis, rows)
    }

    fn add_ticks(&mut self, scene: &Scene, axis: &Axis) {
        let records = &scene.trace.records;
        let shown = &records[records.partition_point(|record| record.time < axis.start())..];
        for record in shown.iter().take_while(|record| record.time <= axis.end()) {
            if record.node == Some(self.node)
                && matches!(record.what, What::Event { name, .. } if !faults::is_echo(name))
            {
                let x = axis.x(record.time);
                if self.ticks.last().is_none_or(|last| x - last >= 4.0) {
                    self.ticks.push(x);
                }
            }
        }
    }

    fn add_bars(&mut self, scene: &Scene, axis: &Axis, palette: &Palette) {
        let font = Font::plain(BAR_TEXT, palette.text);
        // Where each row's last bar ends.
        let mut rows: Vec<f64> = Vec::new();
        for interval in scene.trace.intervals.iter().filter(|it| it.node == self.node) {
            let end = interval.end.unwrap_or(Time::LONGEST);
            if end <= axis.start() || interval.start > axis.end() || end == interval.start {
                continue;
            }
            let (left, right) = (axis.x(interval.start), axis.x(end));
            if right - left < 3.0 && axis.compresses(interval.start, end) {
                continue;
            }
            let row = rows.iter().position(|&taken| taken <= left).unwrap_or(rows.len());
            // A sliver that needs a row of its own adds height and says nothing.
            if row >= MOST_BAR_ROWS || right - left < 1.0 && row == rows.len() && row > 0 {
                continue;
            }
            rows.resize(rows.len().max(row + 1), 0.0);
            rows[row] = right;
            if right - left < 1.0 && self.spans.last().is_some_and(|last| left - last.left < 2.0) {
                continue;
            }
            let room = right - left - 8.0;
            let label = (room >= font.width(&interval.label).min(60.0))
                .then(|| (left + 4.0, shorten(&interval.label, font.measure(), room)));
            let (meaning, right) = (Meaning::Reported(interval.bar), right.max(left + 1.5));
            self.spans.push(Span { meaning, left, right, row, label });
        }
    }

    fn add_faults(&mut self, scene: &Scene, axis: &Axis, palette: &Palette) {
        let (trace, font) = (scene.trace, Font::bold(BAR_TEXT, palette.text));
        let first_row = self.rows();
        let mut taken: Vec<(usize, f64, f64)> = Vec::new();
        let mut told = BTreeSet::new();
        let others = (0..trace.firings.len()).filter(|it| !scene.suspects.contains(it));
        for firing in scene.suspects.iter().copied().chain(others).map(|it| &trace.firings[it]) {
            let end = firing.end.unwrap_or(Time::LONGEST);
            if end < axis.start()
                || firing.time > axis.end()
                || !is_drawn_on(trace, firing, self.node, &scene.lanes)
            {
                continue;
            }
            let (left, right) = (axis.x(firing.time), axis.x(end));
            let meaning = match &firing.fault.effect {
                effect if effect.is_instant() => Meaning::InstantFault,
                _ if faults::stops_process(firing) => Meaning::Stopped,
                _ => Meaning::Fault,
            };
            // A fault that keeps firing is named once.
            let is_repeat = !told.insert(&firing.fault.name);
            let text = shorten(
                &faults::caption(trace, firing),
                font.measure(),
                0.6 * (axis.right - axis.left),
            );
            let width = font.width(&text);
            let places = [
                (left + 5.0, width + 10.0 <= right - left),
                (right + 9.0, right + 9.0 + width <= axis.right),
                (left - 9.0 - width, left - 9.0 - width >= axis.left),
                ((left + 5.0).min(axis.right - width), true),
            ];
            let place = places.iter().position(|(_, fits)| *fits).unwrap_or(0);
            let label = (place == 0 || !is_repeat).then_some((places[place].0, text));
            let reach = match &label {
                Some((x, _)) => (left.min(*x) - 6.0, right.max(x + width) + 6.0),
                None => (left - 1.0, right + 1.0),
            };
            let is_free = |row: &usize| {
                taken.iter().all(|it| it.0 != *row || it.2 <= reach.0 || reach.1 <= it.1)
            };
            let rows = if label.is_some() { MOST_FAULT_ROWS } else { 2 };
            if let Some(row) = (first_row..first_row + rows).find(is_free) {
                taken.push((row, reach.0, reach.1));
                self.spans.push(Span { meaning, left, right: right.max(left + 2.0), row, label });
            }
        }
    }
}

/// A fault on links is drawn on the side with fewer nodes, or on the top lane if it hits them all.
fn is_drawn_on(trace: &Trace, firing: &Firing, node: usize, lanes: &[usize]) -> bool {
    let fault = &firing.fault;
    if !fault.effect.is_network() {
        return fault.nodes.covers(node);
    }
    let size = |side: &&Target| (0..trace.nodes.len()).filter(|&it| side.covers(it)).count();
    let shown = [&fault.nodes, &fault.peers]
        .into_iter()
        .filter(|side| lanes.iter().any(|&it| side.covers(it)));
    match shown.min_by_key(size) {
        Some(Target::All) => lanes.first() == Some(&node),
        Some(side) if matches!(fault.effect, Effect::Partition { .. }) => side.covers(node),
        Some(side) => lanes.iter().find(|&&it| side.covers(it)) == Some(&node),
        None => false,
    }
}
