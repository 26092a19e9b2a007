//! Lays out one node's lane: labels above its line, bars and faults below it, none overlapping.

use super::{
    Room,
    axis::Axis,
    labels::{self, Label, Wish},
    scene::Scene,
};
use crate::{
    kernel::{
        Bar, Time,
        plan::Effect,
        trace::{Interval, STATE_LOST, What},
    },
    render::{
        account::Role,
        canvas::{BADGE, Font},
        story::faults,
        style::Palette,
    },
};

pub(super) const TEXT: f64 = 12.5;
pub(super) const BAR_TEXT: f64 = 12.0;
pub(super) const BAR_ROW: f64 = 21.0;
/// The height of a clock's curve.
pub(super) const CURVE: f64 = 84.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Reported(Bar),
    /// An operation that the violation names.
    Conflict,
    /// The process does not run.
    Stopped,
    Fault,
}

/// Something that lasts, in a row below the line.
pub(super) struct Span {
    pub meaning: Meaning,
    pub start: Time,
    pub end: Option<Time>,
    pub row: usize,
    /// What it may say, the fullest first; and what it says while it is still under way.
    pub words: Vec<String>,
    pub words_so_far: String,
    /// The mark that it carries in place of a label.
    pub mark: Option<usize>,
    /// Whether its words matter enough to stand beside it, if they do not fit inside.
    pub is_key: bool,
}

/// What a label says.
#[derive(Clone, Copy)]
pub(super) enum Says {
    Mark(usize),
    /// A note on this mark.
    Note(usize),
}

pub(super) struct Lane {
    pub node: usize,
    /// The times of events that have no mark of their own.
    pub ticks: Vec<Time>,
    pub labels: Vec<Label>,
    /// By their wishes.
    pub says: Vec<Says>,
    pub spans: Vec<Span>,
    /// How many bars found no row.
    pub crowded_out: usize,
    /// Whether its wall clock is drawn, as it is when a step of that clock matters.
    pub has_curve: bool,
}

impl Lane {
    pub fn new(
        scene: &Scene,
        bars: &[(&Interval, bool)],
        axis: &Axis,
        node: usize,
        room: Room,
        palette: &Palette,
    ) -> Self {
        let (ticks, labels, says, spans) = Default::default();
        let mut lane = Self { node, ticks, labels, says, spans, crowded_out: 0, has_curve: false };
        lane.add_bars(scene, bars, axis, room.bar_rows);
        lane.add_faults(scene, axis, room, palette);
        lane.add_labels(scene, axis, room, palette);
        lane.add_ticks(scene, axis);
        lane
    }

    /// The room that it needs above its line.
    pub fn ascent(&self) -> f64 {
        (Label::height(&self.labels) + 9.0).max(12.0)
    }

    /// The room that its spans need below its line.
    pub fn descent(&self) -> f64 {
        let rows = self.spans.iter().map(|span| span.row + 1).max().unwrap_or(0);
        (rows as f64 * BAR_ROW + 7.0).max(12.0)
    }

    /// Puts `span` in the first of `rows` that is free, unless none is.
    fn place(&mut self, mut span: Span, axis: &Axis, rows: usize) -> bool {
        let edges =
            |span: &Span| (axis.x(span.start), span.end.map_or(axis.right, |it| axis.x(it)));
        let (left, right) = edges(&span);
        let meets = |other: &&Span| edges(other).0 < right - 0.01 && left < edges(other).1 - 0.01;
        let is_free = |row: &usize| self.spans.iter().filter(meets).all(|it| it.row != *row);
        let Some(row) = (0..rows).find(is_free) else { return false };
        span.row = row;
        self.spans.push(span);
        true
    }

    fn add_bars(&mut self, scene: &Scene, bars: &[(&Interval, bool)], axis: &Axis, rows: usize) {
        let mut bars: Vec<_> = bars.iter().filter(|(bar, _)| bar.node == self.node).collect();
        // Where there are rows for all, they are filled from the left, so that one key keeps to one.
        for is_key_first in [false, true] {
            bars.sort_by_key(|(bar, is_key)| (is_key_first && !is_key, bar.start));
            (self.spans, self.crowded_out) = (Vec::new(), 0);
            let mut drawn = f64::NEG_INFINITY;
            for &&(bar, is_key) in &bars {
                let (left, right) =
                    (axis.x(bar.start), bar.end.map_or(axis.right, |it| axis.x(it)));
                // Slivers side by side would be one smear.
                if !is_key && right - left < 2.0 && (left - drawn).abs() < 3.0 {
                    continue;
                }
                drawn = left;
                let span = reported(bar, scene.is_witness(bar), is_key);
                self.crowded_out += usize::from(!self.place(span, axis, rows));
            }
            if self.crowded_out == 0 {
                return;
            }
        }
    }

    fn add_faults(&mut self, scene: &Scene, axis: &Axis, room: Room, palette: &Palette) {
        let (trace, font) = (scene.trace(), Font::new(BAR_TEXT, palette.text).bold());
        let own_marks = scene.marks.iter().enumerate().filter(|(_, mark)| mark.node == self.node);
        let marked: Vec<_> = own_marks
            .filter_map(|(index, mark)| match trace.records[mark.record].what {
                What::FaultBegan(firing) => Some((firing, Some(index))),
                _ => None,
            })
            .collect();
        let node = self.node;
        // A fault that plays no part is still drawn where it stops the node.
        let bystanders = trace.firings.iter().enumerate().filter(|(index, firing)| {
            marked.iter().all(|it| it.0 != *index)
                && (faults::stops_process(firing) || scene.account.firings.contains(index))
                && !firing.fault.effect.is_network()
                && firing.fault.nodes.covers(node)
        });
        for (index, mark) in marked.iter().copied().chain(bystanders.map(|it| (it.0, None))) {
            let firing = &trace.firings[index];
            let (start, end) = (firing.time, firing.end);
            if let Effect::ClockStep { by } = &firing.fault.effect {
                self.has_curve |=
                    room.has_curves && by.longest().abs() * 25 > axis.end() - axis.start();
            }
            let is_in_view =
                start <= axis.end() && end.is_none_or(|end| end > axis.start() && end > start);
            if !is_in_view || scene.wall.is_some_and(|wall| wall.firing == index) {
                continue;
            }
            let (trouble, width) = (
                faults::trouble(&firing.fault.effect),
                end.map_or(axis.right, |it| axis.x(it)) - axis.x(start),
            );
            let mark = mark.filter(|&it| font.width(&scene.marks[it].text) + BADGE + 8.0 <= width);
            let words = mark
                .map(|it| scene.marks[it].text.clone())
                .into_iter()
                .chain([trouble.clone()])
                .collect();
            let meaning =
                if faults::stops_process(firing) { Meaning::Stopped } else { Meaning::Fault };
            let span = Span {
                meaning,
                start,
                end,
                row: 0,
                words,
                words_so_far: trouble,
                mark,
                is_key: false,
            };
            self.place(span, axis, room.bar_rows + 1);
        }
    }

    fn add_labels(&mut self, scene: &Scene, axis: &Axis, room: Room, palette: &Palette) {
        let (trace, mut wishes) = (scene.trace(), Vec::new());
        let plain = Font::new(TEXT, palette.text);
        for (index, mark) in scene.marks.iter().enumerate().filter(|it| it.1.node == self.node) {
            let record = &trace.records[mark.record];
            let x = axis.x(record.time);
            let (font, worth) = match mark.role {
                Role::Witness => (plain.coloured(palette.violated).bold(), 9_000),
                Role::Remedy => (plain.coloured(palette.held).bold(), 6_000),
                _ if is_trouble(&record.what) => (plain.coloured(palette.fault).bold(), 6_000),
                Role::Counterpart | Role::Cause | Role::Sequel => (plain, 3_000),
                Role::Context => (plain, 900),
            };
            if !scene.is_on_wall(mark) && self.spans.iter().all(|span| span.mark != Some(index)) {
                let worth = if mark.is_first { worth } else { worth / 10 };
                wishes.push(Wish {
                    x,
                    text: mark.text.clone(),
                    font,
                    has_badge: room.is_numbered,
                    worth,
                });
                self.says.push(Says::Mark(index));
            }
            for (_, note) in scene.notes.iter().filter(|it| it.0 == mark.record && mark.is_first) {
                let font = plain.coloured(palette.series(0)).bold();
                wishes.push(Wish { x, text: note.clone(), font, has_badge: false, worth: 7_000 });
                self.says.push(Says::Note(index));
            }
        }
        self.labels = labels::place(&wishes, [axis.left, axis.right], room.label_rows);
    }

    fn add_ticks(&mut self, scene: &Scene, axis: &Axis) {
        let records = &scene.trace().records;
        let shown = &records[records.partition_point(|record| record.time < axis.start())..];
        for record in shown.iter().take_while(|record| record.time <= axis.end()) {
            if record.node == Some(self.node)
                && matches!(record.what, What::Event { name, .. } if !faults::is_echo(name))
                && self.ticks.last().is_none_or(|&last| axis.x(record.time) - axis.x(last) >= 4.0)
            {
                self.ticks.push(record.time);
            }
        }
    }
}

/// Whether it is a fault, or something that a fault has taken.
pub(crate) fn is_trouble(what: &What) -> bool {
    match what {
        What::Event { name, .. } => *name == STATE_LOST,
        What::FaultBegan(_) | What::FaultEnded(_) | What::Lost(_) | What::Sent(_) => true,
        _ => false,
    }
}

fn reported(bar: &Interval, is_conflict: bool, is_key: bool) -> Span {
    let Interval { label, result, start, end, .. } = bar;
    let fullest = match (result, end) {
        (Some(result), _) => Some(format!("{label} → {result}")),
        (None, Some(end)) if bar.bar != Bar::Phase => {
            Some(format!("{label}, for {:#}", *end - *start))
        }
        _ => None,
    };
    let brief = result.as_ref().map_or(label.clone(), |result| format!("→ {result}"));
    Span {
        meaning: if is_conflict { Meaning::Conflict } else { Meaning::Reported(bar.bar) },
        start: *start,
        end: *end,
        row: 0,
        words: fullest.into_iter().chain([brief]).collect(),
        words_so_far: label.clone(),
        mark: None,
        is_key: is_key && (is_conflict || bar.bar != Bar::Phase),
    }
}
