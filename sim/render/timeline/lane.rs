//! Lays out one node's lane: labels above its line, bars and faults below it, none overlapping.

use super::{
    axis::Axis,
    labels::{self, Label, Wish},
    scene::Scene,
};
use crate::{
    kernel::{
        Bar, Time,
        plan::{Effect, Target},
        trace::{Firing, Trace, What},
    },
    render::{
        canvas::Font,
        story::{faults, focus::ROUTINE_RUN, folded_sentence},
        style::Palette,
    },
};
use std::collections::BTreeSet;

pub(super) const TEXT: f64 = 12.5;
pub(super) const BAR_TEXT: f64 = 12.0;
pub(super) const BAR_ROW: f64 = 20.0;
const MOST_BAR_ROWS: usize = 4;
const MOST_FAULT_ROWS: usize = 3;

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
        let is_culprit = |record: usize| {
            scene
                .violations
                .iter()
                .any(|it| it.record == Some(record) && it.time == trace.records[record].time)
        };
        let wish = |group: &[usize], font: Font, worth: u32| {
            let x = axis.x(trace.records[group[0]].time);
            Wish { x, text: folded_sentence(trace, group).1, font, worth }
        };
        let mut events: Vec<_> = scene.events.iter().filter(is_here).collect();
        let has_room = |group: &&Vec<usize>| axis.is_to_scale(trace.records[group[0]].time);
        events.extend(scene.spare.iter().filter(is_here).filter(has_room));
        events.sort_unstable();
        let event = |group: &&Vec<usize>| match is_culprit(group[0]) {
            true => wish(group, Font::new(TEXT, palette.violated).bold(), 5_000),
            false if scene.spare.contains(group) => wish(group, Font::new(TEXT, palette.text), 40),
            false => wish(group, Font::new(TEXT, palette.text), 500),
        };
        let mut wishes: Vec<_> = events.iter().map(event).collect();

        let is_shown =
            |record: &usize| (axis.start()..=axis.end()).contains(&trace.records[*record].time);
        let runs = scene.routine.iter().filter(is_here);
        let runs = runs.map(|run| run.iter().copied().filter(is_shown).collect::<Vec<_>>());
        for run in runs.filter(|run| run.len() >= ROUTINE_RUN).take(2) {
            wishes.push(wish(&run, Font::new(TEXT, palette.muted), 48));
        }

        self.labels = labels::place(&wishes, axis.left, axis.right);
        let marked =
            self.labels.iter().filter_map(|it| Some((it.x, is_culprit(events.get(it.wish)?[0]))));
        self.dots = marked.collect();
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
        let font = Font::new(BAR_TEXT, palette.text);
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
            let label =
                fitted(&interval.label, font, right - left - 8.0).map(|text| (left + 4.0, text));
            let (meaning, right) = (Meaning::Reported(interval.bar), right.max(left + 1.5));
            self.spans.push(Span { meaning, left, right, row, label });
        }
    }

    fn add_faults(&mut self, scene: &Scene, axis: &Axis, palette: &Palette) {
        let (trace, font) = (scene.trace, Font::new(BAR_TEXT, palette.text).bold());
        let first_row = self.rows();
        let mut taken: Vec<_> = self.spans.iter().map(|it| (it.row, it.left, it.right)).collect();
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
            let brief = faults::brief_caption(firing);
            let full = faults::lane_caption(trace, firing, self.node);
            let inside =
                |text: &String| (font.width(text) + 10.0 <= right - left).then_some(left + 5.0);
            let beside = |text: &String| {
                let width = font.width(text);
                let places = [right + 9.0, left - 9.0 - width];
                places
                    .into_iter()
                    .find(|x| !is_repeat && axis.left <= *x && x + width <= axis.right)
            };
            let is_minor =
                !scene.suspects.iter().any(|&it| std::ptr::eq(firing, &trace.firings[it]));
            let label = inside(&full)
                .map(|x| (x, full.clone()))
                .or_else(|| {
                    inside(&brief)
                        .filter(|_| is_minor || right - left > 250.0)
                        .map(|x| (x, brief.clone()))
                })
                .or_else(|| beside(&full).filter(|_| !is_minor).map(|x| (x, full)))
                .or_else(|| inside(&brief).or_else(|| beside(&brief)).map(|x| (x, brief)));
            let margin = if meaning == Meaning::InstantFault { 6.0 } else { 0.0 };
            let reach = match &label {
                Some((x, text)) => {
                    ((left - margin).min(x - 5.0), (right + margin).max(x + font.width(text) + 5.0))
                }
                None => (left - margin, right + margin),
            };
            let is_free = |row: &usize| {
                taken.iter().all(|it| it.0 != *row || it.2 <= reach.0 || reach.1 <= it.1)
            };
            let rows = if label.is_some() { MOST_FAULT_ROWS } else { 2 };
            if let Some(row) = (0..first_row + rows).find(is_free) {
                taken.push((row, reach.0, reach.1));
                self.spans.push(Span { meaning, left, right: right.max(left + 2.0), row, label });
            }
        }
    }
}

/// As many of the words of `text` as fit in `room`.
fn fitted(text: &str, font: Font, room: f64) -> Option<String> {
    let cuts = text
        .rmatch_indices(' ')
        .map(|(at, _)| text[..at].trim_end_matches([',', ':', '=', ' ']).to_owned() + "…");
    let mut choices = std::iter::once(text.to_owned()).chain(cuts.filter(|cut| cut.len() > 6));
    choices
        .find(|it| font.width(it) <= room)
        .or_else(|| (room > 90.0).then(|| font.shorten(text, room)))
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
