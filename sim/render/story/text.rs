//! A story for the terminal.

use super::{faults, folded_sentence, is_notable, needs_sentence, sentence};
use crate::{
    kernel::{
        Time,
        trace::{What, is_kernel_event},
    },
    render::{
        account::{Account, Beat},
        replayed::Replayed,
        tables::{BAD, DOUBTFUL, GOOD, STRONG, distinct, inert, numbers::counted, styled},
    },
    scenario::View,
};
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

const FAINT: Style = Style::new().dimmed();

/// How much a story tells.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// The account of each first violation; or in a window, all that is notable.
    Brief,
    /// Every event.
    Events,
    /// Every event and every message.
    Messages,
}

struct Line {
    time: Time,
    /// None for a violation.
    subject: Option<String>,
    text: String,
    style: Style,
}

/// The run for a person to read, with colour codes.
pub(crate) fn tell(run: Replayed, view: &View, detail: Detail) -> String {
    let mut heading = styled(STRONG, &run.name());
    for text in [&run.title(), &run.variant.description] {
        if !text.is_empty() && *text != run.scenario.name {
            heading += &(inert(text) + "\n");
        }
    }
    let chapters = match detail {
        Detail::Brief if view.has_window() => {
            let records = Vec::from_iter(run.records(view).map(|(index, _)| index));
            let stretch =
                records.first().map_or(0..0, |&first| first..records[records.len() - 1] + 1);
            vec![chapter(run, &Account::of_stretch(run, view, stretch, usize::MAX, false))]
        }
        Detail::Brief => Account::chapters(run, view).iter().map(|it| chapter(run, it)).collect(),
        Detail::Events | Detail::Messages => vec![table(&every_line(run, view, detail))],
    };
    [vec![heading], chapters, vec![verdicts(run)]].concat().join("\n")
}

fn chapter(run: Replayed, account: &Account) -> String {
    let lines = account.beats(run).into_iter().map(|(_, beat)| match beat {
        Beat::Step(index) => {
            let records = &account.steps[index].records;
            line(run, records, folded_sentence(run.trace, records))
        }
        Beat::Violation(index) => violation(run, index),
    });
    let needs = account.violations.iter().filter_map(|&it| needs_sentence(&run.needs[it]));
    let needs = distinct(needs);
    let names = |sentence: &String| {
        let own = account
            .violations
            .iter()
            .filter(|&&it| needs_sentence(&run.needs[it]).as_ref() == Some(sentence));
        Vec::from_iter(own.map(|&it| run.trace.violations[it].invariant)).join(", ")
    };
    let told = needs.iter().map(|sentence| match needs.len() {
        1 => styled(DOUBTFUL, sentence),
        _ => styled(DOUBTFUL, &format!("{}: {sentence}", names(sentence))),
    });
    table(&Vec::from_iter(lines)) + &String::from_iter(told)
}

fn every_line(run: Replayed, view: &View, detail: Detail) -> Vec<Line> {
    let trace = run.trace;
    let told = run.records(view).filter(|(_, record)| match &record.what {
        What::Event { name, .. } => !faults::is_echo(name),
        What::Sent(_) | What::Received(_) => detail == Detail::Messages,
        What::Lost(_) if detail == Detail::Messages => true,
        _ => is_notable(trace, record),
    });
    let mut lines: Vec<_> =
        told.map(|(at, it)| (at, line(run, &[at], sentence(trace, it)))).collect();
    for (index, found) in trace.violations.iter().enumerate().filter(|it| view.has_time(it.1.time))
    {
        let after = if run.is_liveness(found) { usize::MAX } else { found.record.unwrap_or(0) };
        lines.push((after, violation(run, index)));
    }
    lines.sort_by_key(|(record, line)| (line.time, *record));
    lines.into_iter().map(|(_, line)| line).collect()
}

fn line(run: Replayed, group: &[usize], (node, text): (Option<usize>, String)) -> Line {
    let record = &run.trace.records[group[0]];
    let style = match record.what {
        What::FaultBegan(_) | What::FaultEnded(_) | What::Lost(_) => DOUBTFUL,
        What::Event { name, .. } if is_kernel_event(name) => DOUBTFUL,
        What::Event { routine: true, .. } if group.len() > 1 => FAINT,
        What::Sent(_) | What::Received(_) => FAINT,
        _ => Style::new(),
    };
    let subject = Some(node.map_or("a fault".into(), |node| run.trace.nodes[node].clone()));
    Line { time: record.time, subject, text, style }
}

fn violation(run: Replayed, index: usize) -> Line {
    let violation = &run.trace.violations[index];
    let text = format!("✗ {}: {}", violation.invariant, violation.summary);
    Line { time: run.known_at(violation), subject: None, text, style: BAD.bold() }
}

fn table(lines: &[Line]) -> String {
    if lines.is_empty() {
        return "Nothing happens here.\n".into();
    }
    let in_millis = lines.iter().all(|line| line.time < Time::secs(1));
    let clock = |line: &Line| match line.time.as_micros() {
        micros if in_millis => format!("{}.{:03}ms", micros / 1_000, micros % 1_000),
        micros => format!("{}.{:03}s", micros / 1_000_000, micros / 1_000 % 1_000),
    };
    let clock_width = lines.iter().map(|line| clock(line).len()).max().unwrap_or(0) + 1;
    let subjects = lines.iter().filter_map(|line| line.subject.as_deref());
    let subject_width = subjects.map(str::width).max().unwrap_or(0);
    let row = |line: &Line| {
        let subject = line.subject.as_ref().map_or(String::new(), |name| {
            format!("{name}{}", " ".repeat(subject_width - name.width() + 2))
        });
        styled(line.style, &format!("{:>clock_width$}  {subject}{}", clock(line), line.text))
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
