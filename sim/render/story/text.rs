//! A story for the terminal.

use super::{
    Replayed, View,
    lines::{Kind, Line, lines},
};
use crate::{
    kernel::Time,
    render::tables::{BAD, DOUBTFUL, GOOD, STRONG, inert, numbers::counted, styled},
};
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

const FAINT: Style = Style::new().dimmed();

/// How much a story tells.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// The events around the first violations and the faults, with repeats folded.
    Brief,
    /// Every event.
    Events,
    /// Every event and every message.
    Messages,
}

/// The run for a person to read, with colour codes.
pub(crate) fn tell(run: Replayed, view: &View, detail: Detail) -> String {
    let mut heading = styled(STRONG, &run.name());
    for text in [&run.scenario.title, &run.variant.description] {
        if !text.is_empty() && *text != run.scenario.name {
            heading += &(inert(text) + "\n");
        }
    }
    let lines = lines(run, view, detail);
    let body = if lines.is_empty() { "Nothing happens here.\n".into() } else { table(run, &lines) };
    [heading, body, verdicts(run)].join("\n")
}

fn table(run: Replayed, lines: &[Line]) -> String {
    let in_millis =
        lines.iter().all(|line| line.kind == Kind::Omission || line.time < Time::secs(1));
    let clock = |line: &Line| match (line.kind, line.time.as_micros()) {
        (Kind::Omission, _) => String::new(),
        (_, micros) if in_millis => format!("{}.{:03}ms", micros / 1_000, micros % 1_000),
        (_, micros) => format!("{}.{:03}s", micros / 1_000_000, micros / 1_000 % 1_000),
    };
    let subject = |line: &Line| match (line.kind, line.node) {
        (Kind::Omission | Kind::Violation, _) => None,
        (_, Some(node)) => Some(run.trace.nodes[node].as_str()),
        (_, None) => Some("a fault"),
    };
    let clock_width = lines.iter().map(|line| clock(line).len()).max().unwrap_or(0) + 1;
    let subject_width = lines.iter().filter_map(subject).map(str::width).max().unwrap_or(0);
    let row = |line: &Line| {
        let style = match line.kind {
            Kind::Event => Style::new(),
            Kind::Routine | Kind::Omission => FAINT,
            Kind::Fault => DOUBTFUL,
            Kind::Violation => BAD.bold(),
        };
        let subject = subject(line).map_or(String::new(), |name| {
            format!("{name}{}", " ".repeat(subject_width - name.width() + 2))
        });
        styled(style, &format!("{:>clock_width$}  {subject}{}", clock(line), line.text))
    };
    lines.iter().map(row).collect()
}

fn verdicts(run: Replayed) -> String {
    let (criteria, outcome) = (&run.variant.model.criteria, run.outcome);
    let mut text = String::new();
    for (invariant, tally) in criteria.invariants.iter().zip(&outcome.invariants) {
        if tally.violations > 0 {
            let count = counted(tally.violations, "violation");
            text += &styled(BAD, &format!("✗ {}, {count}: {}", invariant.name, invariant.doc));
        }
    }
    let held =
        run.held().map(|(it, tally)| format!("{} ({})", it.name, counted(tally.tested, it.guards)));
    let held: Vec<_> = held.collect();
    if !held.is_empty() {
        text += &styled(GOOD, &format!("✓ Held in this run: {}", held.join(", ")));
    }
    text.extend(run.warnings().iter().map(|warning| styled(DOUBTFUL, &format!("! {warning}"))));
    text.extend(run.excerpt().map(|excerpt| format!("{excerpt} --from chooses another part.\n")));
    if let Some(label) = outcome.label.map(|label| &criteria.labels[label]) {
        text += &format!("Outcome: {}. {}\n", label.name, label.doc);
    }
    let faults = counted(run.trace.firings.len() as u64, "fault");
    let messages = counted(outcome.messages, "message");
    text + &format!("The run ends at {:#}, after {faults} and {messages}.\n", outcome.end)
}
