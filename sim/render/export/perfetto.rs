//! The Trace Event Format's JSON, which Perfetto and `chrome://tracing` open.
//!
//! A node is a process. Its threads are tracks: events, messages, and rows of bars and faults.

use crate::{
    kernel::{
        Bar, Time,
        trace::{Trace, What},
    },
    render::{
        replayed::Replayed,
        story::{faults, sentence},
    },
    scenario::View,
};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// A node, or none for the whole run, and a kind of slice.
type RowName = (Option<usize>, &'static str);

/// The tracks made so far, and the entries on them.
struct Tracks<'a> {
    trace: &'a Trace,
    /// By node (None for the run as a whole) and name: each row's thread and when it is next free.
    rows: BTreeMap<RowName, Vec<(usize, Time)>>,
    threads: usize,
    entries: Vec<Value>,
}

/// Perfetto takes process 0 for the idle task.
fn process(node: Option<usize>) -> usize {
    node.map_or(1, |node| node + 2)
}

impl Tracks<'_> {
    /// Adds a slice, and gives its thread. Slices of one thread must nest, so one that overlaps
    /// another takes another row. They must come in order of `start`.
    fn slice(
        &mut self,
        node: Option<usize>,
        track: &'static str,
        (start, end): (Time, Time),
        name: &str,
        args: Value,
    ) -> usize {
        // Without a length, it would nest in the next, and a flow could bind to the wrong one.
        let (pid, end) = (process(node), end.max(start + Time::micros(1)));
        let rows = self.rows.entry((node, track)).or_default();
        let row = rows.iter().position(|(_, free)| *free <= start).unwrap_or(rows.len());
        if row == rows.len() {
            // A thread whose id is a process's would be taken for that process's main thread.
            self.threads += 1;
            let tid = process(Some(self.trace.nodes.len())) + self.threads;
            rows.push((tid, end));
            self.entries.push(json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": { "name": track } }));
        }
        let (tid, free) = &mut rows[row];
        *free = end;
        self.entries.push(json!({
            "ph": "X", "cat": track, "name": name, "pid": pid, "tid": *tid,
            "ts": start.as_micros(), "dur": (end - start).as_micros(), "args": args,
        }));
        *tid
    }
}

/// Every record, bar, fault and violation in view.
pub(crate) fn perfetto(run: Replayed, view: &View) -> String {
    let (trace, chosen) = (run.trace, run.chosen(view));
    let mut tracks = Tracks { trace, rows: BTreeMap::new(), threads: 0, entries: Vec::new() };
    let nodes = (0..chosen.len()).filter(|&node| chosen[node]);
    for (node, name) in
        nodes.map(|it| (Some(it), trace.nodes[it].clone())).chain([(None, run.name())])
    {
        let name = json!({ "ph": "M", "name": "process_name", "pid": process(node), "args": { "name": name } });
        tracks.entries.push(name);
    }

    let clipped = |start: Time, end: Option<Time>| {
        let end = end.unwrap_or(run.outcome.end).min(view.to.unwrap_or(run.outcome.end));
        Some((start.max(view.from.unwrap_or(start)), end)).filter(|(start, end)| start <= end)
    };
    for interval in trace.intervals.iter().filter(|it| chosen[it.node]) {
        let track = match interval.bar {
            Bar::Belief => "beliefs",
            Bar::Grant(_) => "grants",
            Bar::Phase => "phases",
        };
        if let Some(span) = clipped(interval.start, interval.end) {
            tracks.slice(Some(interval.node), track, span, &interval.label, json!({}));
        }
    }
    for firing in &trace.firings {
        let Some(span) = clipped(firing.time, firing.end) else { continue };
        let (text, args) =
            (faults::caption(trace, firing), json!({ "kind": firing.fault.effect.kind() }));
        let nodes = match firing.fault.effect.is_network() {
            true => vec![None],
            false => faults::victims(trace, firing)
                .into_iter()
                .filter(|&it| chosen[it])
                .map(Some)
                .collect(),
        };
        for node in nodes {
            tracks.slice(node, "faults", span, &text, args.clone());
        }
    }
    for violation in &trace.violations {
        if let Some(span) = clipped(violation.time, Some(violation.until)) {
            tracks.slice(
                None,
                "violations",
                span,
                violation.invariant,
                json!({ "summary": violation.summary }),
            );
        }
    }
    add_records(&mut tracks, run, view);

    let lines: Vec<_> = tracks.entries.iter().map(Value::to_string).collect();
    format!("{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{}\n]}}\n", lines.join(",\n"))
}

fn add_records(tracks: &mut Tracks, run: Replayed, view: &View) {
    let trace = tracks.trace;
    // The thread of each sending in view.
    let mut sendings = BTreeMap::new();
    for (_, record) in run.records(view) {
        let (node, time, text) = (record.node, record.time, sentence(trace, record).1);
        let moment = (time, time);
        match &record.what {
            What::Event { name, fields, .. } => {
                tracks.slice(node, "events", moment, &text, json!({ "event": name, "fields": fields }));
            }
            What::State { .. } | What::Clock { .. } => {
                tracks.slice(node, "events", moment, &text, json!({}));
            }
            What::Sent(message) => {
                sendings.insert(*message, tracks.slice(node, "messages", moment, &text, json!({})));
            }
            What::Received(index) | What::Lost(index) => {
                let tid = tracks.slice(node, "messages", moment, &text, json!({}));
                let message = &trace.messages[*index];
                let Some(sender) = sendings.remove(index) else { continue };
                // Perfetto pairs the ends of a flow by id, category and name.
                for (phase, node, tid, time) in [("s", Some(message.from), sender, message.sent), ("f", node, tid, time)] {
                    tracks.entries.push(json!({
                        "ph": phase, "bp": "e", "cat": "message", "name": message.kind, "id": index,
                        "pid": process(node), "tid": tid, "ts": time.as_micros(),
                    }));
                }
            }
            What::Value { name, value } => tracks.entries.push(json!({
                "ph": "C", "name": name, "pid": process(node), "ts": time.as_micros(), "args": { "value": value },
            })),
            What::FaultBegan(_) | What::FaultEnded(_) => {}
        }
    }
}
