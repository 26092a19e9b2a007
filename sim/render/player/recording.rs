//! One trace, in the form that the player reads (see `script/run.js`).

use crate::{
    kernel::{
        Bar, Time,
        plan::{Effect, Fault, Target},
        sketch::Form,
        trace::{Firing, Interval, Record, Trace, Violation, What},
    },
    render::story::faults,
};
use serde::Serialize;
use std::{collections::BTreeMap, ops::Range};

/// Times are in microseconds.
#[derive(Serialize)]
pub(super) struct Recording<'a> {
    nodes: &'a [String],
    begin: i64,
    end: i64,
    /// The entries before this one only set the scene for an excerpt.
    first: usize,
    excerpt: bool,
    entries: Vec<Entry>,
    bars: Vec<Stretch>,
    /// The record that each entry stands for, less the one before. A violation has its last.
    records: Vec<i64>,
    #[serde(skip)]
    pub held: Range<usize>,
}

/// A record or a violation. Times and causes are relative, because small numbers pack well.
#[derive(Default, Serialize)]
struct Entry {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<usize>,
    /// Of a partition, its two sides.
    #[serde(skip_serializing_if = "Option::is_none")]
    cut: Option<[Vec<usize>; 2]>,
    /// Of a message, its number on its link.
    #[serde(skip_serializing_if = "Option::is_none")]
    number: Option<u32>,
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    routine: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clock: Option<(i64, i64, f64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sketch: Option<Form>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    disk: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    lasts: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    back: Option<usize>,
    after: i64,
}

#[derive(Serialize)]
struct Stretch {
    node: usize,
    kind: &'static str,
    label: String,
    start: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<i64>,
}

impl<'a> Recording<'a> {
    /// The whole of a run that ended at `end`, or else about `most` of its records around `focus`.
    pub fn new(trace: &'a Trace, end: Time, focus: Time, most: usize) -> Self {
        let records = &trace.records;
        let excerpt = trace.window.excerpt(end);
        let (from, to) = excerpt.unwrap_or((Time::ZERO, end));
        let earliest = records.partition_point(|it| it.time < from);
        // What leads up to the focus teaches more than what follows it.
        let start = records.partition_point(|it| it.time <= focus).saturating_sub(most / 4 * 3);
        let start = start.min(records.len().saturating_sub(most)).max(earliest);
        let window = start..records.len().min(start + most);
        let begin = if start == earliest { from } else { records[start].time };
        let end = records.get(window.end).map_or(to, |next| next.time);

        let scene = scene(trace, &window, begin);
        let violations = trace.violations.iter().filter(|it| it.time >= begin && it.time <= end);
        let mut violations = violations.peekable();
        let mut writer = Writer::default();
        for index in scene.iter().copied().chain(window.clone()) {
            let record = &records[index];
            let is_due = |it: &&Violation| {
                let follows = it
                    .record
                    .is_some_and(|last| trace.records[last].time == it.time && last < index);
                it.time < record.time || follows
            };
            while let Some(due) = violations.next_if(|it| index >= start && is_due(it)) {
                writer.push(violation(due), due.time, due.record);
            }
            writer.places.insert(index, writer.entries.len());
            writer.record = index;
            writer.push(entry(trace, record), record.time, record.cause);
        }
        violations.for_each(|late| writer.push(violation(late), late.time, late.record));

        let is_within = |it: &&Interval| it.start <= end && it.end.is_none_or(|at| at >= begin);
        Self {
            nodes: &trace.nodes,
            begin: begin.as_micros(),
            end: end.as_micros(),
            first: scene.len(),
            excerpt: excerpt.is_some() || window.len() < records.len(),
            entries: writer.entries,
            records: writer.records,
            held: window,
            bars: trace.intervals.iter().filter(is_within).map(stretch).collect(),
        }
    }
}

#[derive(Default)]
struct Writer {
    entries: Vec<Entry>,
    /// Where in `entries` each record went.
    places: BTreeMap<usize, usize>,
    records: Vec<i64>,
    /// The record that is being written, and the time and the record of the last entry.
    record: usize,
    time: Time,
    last: usize,
}

impl Writer {
    fn push(&mut self, entry: Entry, time: Time, cause: Option<usize>) {
        let cause = cause.and_then(|cause| self.places.get(&cause));
        let back = cause.map(|place| self.entries.len() - place);
        self.entries.push(Entry { after: (time - self.time).as_micros(), back, ..entry });
        self.records.push(self.record as i64 - self.last as i64);
        (self.time, self.last) = (time, self.record);
    }
}

/// The records before `window` that still count in it: each node's latest state and clocks, the
/// faults in force, and the messages not yet read.
fn scene(trace: &Trace, window: &Range<usize>, begin: Time) -> Vec<usize> {
    let lasts = |end: Option<Time>| end.is_none_or(|end| end > begin);
    let mut latest = BTreeMap::new();
    let mut kept = Vec::new();
    for (index, record) in trace.records[..window.end].iter().enumerate() {
        let mut supersede = |kind, name| latest.insert((record.node, kind, name), index);
        match record.what {
            What::Received(message) | What::Lost(message) if index >= window.start => {
                kept.push(trace.messages[message].record);
            }
            _ if index >= window.start => {}
            What::Sent(message) if lasts(trace.messages[message].ended) => kept.push(index),
            What::FaultBegan(firing) if lasts(trace.firings[firing].end) => kept.push(index),
            What::State { name, .. } => _ = supersede("state", name),
            What::Value { name, .. } => _ = supersede("value", name),
            What::Clock { .. } => _ = supersede("clock", ""),
            What::Event { name, .. } if faults::is_echo(name) => _ = supersede("echo", name),
            _ => {}
        }
    }
    kept.extend(latest.into_values());
    kept.retain(|index| *index < window.start);
    kept.sort_unstable();
    kept.dedup();
    kept
}

fn entry(trace: &Trace, record: &Record) -> Entry {
    let plain = |kind| Entry { kind, node: record.node, ..Entry::default() };
    let lasts = |end: Option<Time>| end.map(|end| (end - record.time).as_micros());
    match &record.what {
        What::Event { name, .. } if faults::is_echo(name) => {
            Entry { name: (*name).into(), ..plain("echo") }
        }
        What::Event { text, routine, .. } => {
            Entry { text: Some(text.clone()), routine: *routine, ..plain("event") }
        }
        What::Sent(index) => {
            let message = &trace.messages[*index];
            Entry {
                to: Some(message.to),
                number: Some(message.number),
                name: message.kind.into(),
                text: Some(message.text.clone()),
                routine: message.routine,
                lost: message.lost,
                lasts: lasts(message.ended),
                ..plain("sent")
            }
        }
        What::Received(_) => plain("received"),
        What::Lost(_) => plain("lost"),
        What::FaultBegan(index) => {
            let firing = &trace.firings[*index];
            let Fault { nodes, peers, effect, .. } = &firing.fault;
            Entry {
                cut: matches!(effect, Effect::Partition { .. })
                    .then(|| [nodes, peers].map(|side| faults::covered(trace, side))),
                node: faults::subject(trace, firing),
                nodes: troubled(trace, firing),
                name: faults::trouble(&firing.fault.effect),
                text: Some(faults::beginning(trace, firing)),
                lasts: lasts(firing.end),
                ..plain("fault")
            }
        }
        What::FaultEnded(index) if faults::stops_process(&trace.firings[*index]) => plain("echo"),
        What::FaultEnded(index) => {
            let firing = &trace.firings[*index];
            let text = Some(faults::ending(trace, firing));
            Entry { node: faults::subject(trace, firing), text, ..plain("healed") }
        }
        What::State { name, sketch, .. } => {
            let (disk, sketch) = (sketch.is_on_disk, Some(sketch.form.clone()));
            Entry { name: (*name).into(), sketch, disk, ..plain("state") }
        }
        What::Value { name, value } => {
            let text = ((value * 1e6).round() / 1e6).to_string();
            Entry { name: (*name).into(), text: Some(text), ..plain("value") }
        }
        What::Clock { wall, monotonic, rate } => {
            let clock = (wall.as_micros(), monotonic.as_micros(), *rate);
            Entry { clock: Some(clock), ..plain("clock") }
        }
    }
}

/// The lanes to shade. Of a fault on the links from every node to a few, those are the few.
fn troubled(trace: &Trace, firing: &Firing) -> Vec<usize> {
    match (&firing.fault.nodes, &firing.fault.peers) {
        (Target::All, Target::These(peers)) => peers.clone(),
        _ => faults::victims(trace, firing),
    }
}

fn violation(violation: &Violation) -> Entry {
    Entry {
        kind: "violation",
        nodes: violation.nodes.clone(),
        name: violation.invariant.into(),
        text: Some(violation.summary.clone()),
        lasts: Some((violation.until - violation.time).as_micros()),
        ..Entry::default()
    }
}

fn stretch(interval: &Interval) -> Stretch {
    Stretch {
        node: interval.node,
        kind: match interval.bar {
            Bar::Belief => "belief",
            Bar::Grant(_) => "grant",
            Bar::Phase => "phase",
        },
        label: interval.label.clone(),
        start: interval.start.as_micros(),
        end: interval.end.map(Time::as_micros),
    }
}
