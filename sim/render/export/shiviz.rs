//! A log with vector clocks, for ShiViz (Beschastnikh, Wang, Brun and Ernst).
//!
//! ShiViz reads an uploaded file's first line as the pattern of an event, and its second as the
//! pattern that parts executions. It requires each host's own counter to rise by exactly 1, so
//! the clocks count only the events that are written.

use crate::{
    kernel::trace::What,
    render::{
        replayed::Replayed,
        story::{faults, sentence},
    },
    scenario::View,
};
use std::collections::BTreeMap;

const PATTERN: &str = r"(?<host>\S+) (?<clock>{.*})\n(?<time>\S+) (?<event>.*)";

/// The events, faults, violations and messages in view; routine ones only if `all`.
pub(crate) fn shiviz(run: Replayed, view: &View, all: bool) -> String {
    let (trace, chosen) = (run.trace, run.chosen(view));
    // Each entry's time, record, node and words, and the message that it sends or takes.
    let mut entries = Vec::new();
    for (index, record) in run.records(view) {
        let mut add = |node: usize, text: String, message: Option<usize>| {
            entries.extend(chosen[node].then_some((record.time, index, node, text, message)));
        };
        match (&record.what, record.node) {
            (What::Event { name, routine, .. }, Some(node))
                if (all || !routine) && !faults::is_echo(name) =>
            {
                add(node, sentence(trace, record).1, None);
            }
            (What::Sent(message) | What::Received(message), Some(node))
                if all || !trace.messages[*message].routine =>
            {
                let lost = trace.messages[*message].lost.map(|why| format!(" (lost: {why})"));
                add(node, sentence(trace, record).1 + &lost.unwrap_or_default(), Some(*message));
            }
            (What::FaultBegan(firing), _) => {
                let firing = &trace.firings[*firing];
                for node in faults::victims(trace, firing) {
                    add(node, format!("fault: {}", faults::caption(trace, firing)), None);
                }
            }
            _ => {}
        }
    }
    for violation in trace.violations.iter().filter(|it| view.has_time(it.time)) {
        let mut nodes = violation.nodes.iter().copied().chain(0..chosen.len());
        let text = format!("violation of {}: {}", violation.invariant, violation.summary);
        let record = violation.record.unwrap_or(0);
        entries.extend(
            nodes.find(|&it| chosen[it]).map(|node| (violation.time, record, node, text, None)),
        );
    }
    entries.sort_by_key(|(time, record, ..)| (*time, *record));

    let hosts: Vec<_> = trace.nodes.iter().map(|name| plain(name).replace(' ', "_")).collect();
    let mut clocks = vec![BTreeMap::<&str, u64>::new(); hosts.len()];
    let mut carried = BTreeMap::new();
    let mut log = format!("{PATTERN}\n\n");
    for (time, record, node, text, message) in entries {
        let clock = &mut clocks[node];
        *clock.entry(&hosts[node]).or_default() += 1;
        match message {
            Some(message) if trace.messages[message].record == record => {
                carried.insert(message, clock.clone());
            }
            Some(message) => {
                for (host, count) in carried.remove(&message).unwrap_or_default() {
                    let known = clock.entry(host).or_default();
                    *known = count.max(*known);
                }
            }
            None => {}
        }
        log += &format!("{} {}\n{time} {}\n", hosts[node], serde_json::json!(clock), plain(&text));
    }
    log
}

/// `text` on one line, with no markup: ShiViz is a web page.
fn plain(text: &str) -> String {
    let line = text.replace(|char: char| char.is_control() || char.is_whitespace(), " ");
    line.replace('<', "‹").replace('>', "›")
}
