//! What is said of a record, of a step, and of the faults that a violation needs.

use super::{faults, joined, listed};
use crate::{
    explore::Needs,
    kernel::{
        Time,
        trace::{Record, Trace, Transit, What},
    },
    render::tables::numbers::counted,
};

/// Whether a reader would want to hear of it, wherever in the run it is.
pub(crate) fn is_notable(trace: &Trace, record: &Record) -> bool {
    match &record.what {
        What::Event { name, routine, .. } => !routine && !faults::is_echo(name),
        What::Lost(message) => !trace.messages[*message].routine,
        What::FaultBegan(_) => true,
        What::FaultEnded(firing) => !faults::stops_process(&trace.firings[*firing]),
        _ => false,
    }
}

/// A [`folded_sentence`] with its subject.
pub(crate) fn whole_sentence(trace: &Trace, group: &[usize]) -> String {
    let (node, text) = folded_sentence(trace, group);
    format!("{} {text}", node.map_or("A fault", |node| &trace.nodes[node]))
}

/// The [`sentence`] of a group's first record, with a count of the rest.
pub(crate) fn folded_sentence(trace: &Trace, group: &[usize]) -> (Option<usize>, String) {
    let record = &trace.records[group[0]];
    let (node, mut text) = sentence(trace, record);
    // A message that is a step of its own is one that was held up.
    if let What::Sent(index) = record.what {
        let Transit { sent, ended, .. } = trace.messages[index];
        text += &ended
            .map_or(", which never arrives".into(), |it| format!(", which takes {:#}", it - sent));
    }
    let rest: Vec<_> = group[1..].iter().map(|&index| &trace.records[index]).collect();
    if let Some(last) = rest.last() {
        let (more, length) = (rest.len(), last.time - record.time);
        let span = if length > Time::ZERO { format!(" in {length:#}") } else { String::new() };
        if last.node != record.node {
            let others: Vec<_> = rest.iter().filter_map(|it| it.node).collect();
            let verb = if more == 1 { "does" } else { "do" };
            text += &format!(" (so {verb} {}{span})", listed(trace, &others));
        } else if rest.iter().all(|it| sentence(trace, it).1 == text) {
            text += &format!(" ({}{span})", counted(group.len() as u64, "time"));
        } else {
            text += &format!(" (and {more} more like it{span})");
        }
    }
    (node, text)
}

/// Whom a record is about, and what it says of them. A fault with no one subject has none.
pub(crate) fn sentence(trace: &Trace, record: &Record) -> (Option<usize>, String) {
    let name = |node: usize| &trace.nodes[node];
    let text = match &record.what {
        What::Event { text, .. } => text.clone(),
        What::Sent(index) => {
            let message = &trace.messages[*index];
            format!("sends {}: {}", name(message.to), message.text)
        }
        What::Received(index) => {
            let message = &trace.messages[*index];
            let copy = if trace.is_repeat(*index) { " a duplicate" } else { "" };
            format!("receives{copy} from {}: {}", name(message.from), message.text)
        }
        What::Lost(index) => {
            let message = &trace.messages[*index];
            let reason = message.lost.unwrap_or("lost");
            format!("never gets “{}” from {}: {reason}", message.text, name(message.from))
        }
        What::FaultBegan(index) => {
            let firing = &trace.firings[*index];
            return (faults::subject(trace, firing), faults::beginning(trace, firing));
        }
        What::FaultEnded(index) => {
            let firing = &trace.firings[*index];
            return (faults::subject(trace, firing), faults::ending(trace, firing));
        }
        What::State { name, value, .. } => format!("has {name} = {value}"),
        What::Value { name, value } => format!("has {name} = {value}"),
        What::Clock { wall, rate, .. } => {
            format!("has a wall clock {:#} from true time, at {rate}× speed", *wall - record.time)
        }
    };
    (record.node, text)
}

/// What running again without each fault has shown. None if no fault had fired.
pub(crate) fn needs_sentence(needs: &Needs) -> Option<String> {
    let Needs { needed, bystanders, needs_no_fault, .. } = needs;
    let quoted = |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("“{name}”")));
    let others = joined(&quoted(bystanders));
    // Every fault that is needed is named, however many there are.
    let needed = match &quoted(needed)[..] {
        [] if bystanders.is_empty() => return None,
        [] if *needs_no_fault => {
            return Some(format!("It needs no fault: {others} only stood by."));
        }
        [] => return Some(format!("It needs a fault, and no one of {others} in particular.")),
        [only] => format!("It needs the fault {only}: without it, this does not happen."),
        [most @ .., last] => format!(
            "It needs the faults {} and {last}: without any one, this does not happen.",
            most.join(", ")
        ),
    };
    Some(if bystanders.is_empty() { needed } else { format!("{needed} Standing by: {others}.") })
}
