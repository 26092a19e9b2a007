//! A Mermaid sequence diagram, to paste into Markdown.

use crate::{
    kernel::trace::What,
    render::{
        account::Account,
        replayed::Replayed,
        story::{Detail, faults, folded_sentence, is_notable},
        timeline::{MOST_LANES, Scene},
    },
    scenario::View,
};

/// What the timeline would show; or, with more `detail`, every event or message in view.
pub(crate) fn mermaid(run: Replayed, view: &View, detail: Detail) -> String {
    let trace = run.trace;
    let account = Account::side_by_side(&[run], view).swap_remove(0);
    let scene = Scene::new(run, &account, view, MOST_LANES);
    let mut violations: Vec<_> = scene.violations().collect();
    let is_event = |what: &What| matches!(what, What::Event { name, .. } if !faults::is_echo(name));
    let steps = account.steps.iter().map(|step| step.records.clone());
    let mut events: Vec<_> = steps.filter(|it| is_event(&trace.records[it[0]].what)).collect();
    let Scene { mut lanes, mut messages, moments, .. } = scene;
    let (mut start, mut end) = (moments.first().copied(), moments.last().copied());
    if detail != Detail::Brief {
        let chosen = run.chosen(view);
        lanes = (0..chosen.len()).filter(|&node| chosen[node]).collect();
        events = run
            .records(view)
            .filter(|(_, it)| is_event(&it.what))
            .map(|(at, _)| vec![at])
            .collect();
        violations = trace.violations.iter().filter(|it| view.has_time(it.time)).collect();
        (start, end) = (view.from, view.to);
        if detail == Detail::Messages {
            let all = trace.messages.iter().enumerate();
            let shown =
                all.filter(|(_, it)| view.has_time(it.sent) && chosen[it.from] && chosen[it.to]);
            messages = shown.map(|(index, _)| index).collect();
        }
    }

    let over = |nodes: &[usize]| {
        let shown: Vec<_> = lanes.iter().filter(|node| nodes.contains(node)).collect();
        let shown = if shown.is_empty() { lanes.iter().collect() } else { shown };
        match shown[..] {
            [first, .., last] => format!("Note over n{first},n{last}"),
            _ => format!("Note over n{}", shown.first().map_or(0, |only| **only)),
        }
    };
    // Each statement with its time and its record, by which they are sorted.
    let mut statements = Vec::new();
    let mut note = |record: usize, time, nodes: &[usize], text: &str| {
        statements.push((
            time,
            record,
            format!("{}: {}", over(nodes), plain(&format!("{time:#} {text}"))),
        ));
    };
    for group in &events {
        let (node, text) = folded_sentence(trace, group);
        note(group[0], trace.records[group[0]].time, node.as_slice(), &text);
    }
    for (index, record) in run.records(view) {
        if let What::FaultBegan(firing) | What::FaultEnded(firing) = record.what
            && is_notable(trace, record)
            && start.is_none_or(|start| trace.firings[firing].end.is_none_or(|it| start <= it))
            && end.is_none_or(|end| record.time <= end)
        {
            let text = format!("⚡ {}", folded_sentence(trace, &[index]).1);
            let victims = faults::victims(trace, &trace.firings[firing]);
            if victims.iter().any(|node| lanes.contains(node)) {
                note(index, record.time, &victims, &text);
            }
        }
    }
    for violation in violations {
        let text = format!("✗ {} — {}", violation.invariant, violation.summary);
        note(violation.record.unwrap_or(0), violation.time, &violation.nodes, &text);
    }
    for message in messages.iter().map(|&index| &trace.messages[index]) {
        let (arrow, text) = match message.lost {
            Some(reason) => ("--x", format!("{} (lost, {reason})", message.text)),
            None => ("->>", message.text.clone()),
        };
        let statement = format!("n{}{arrow}n{}: {}", message.from, message.to, plain(&text));
        statements.push((message.sent, message.record, statement));
    }
    statements.sort_by_key(|(time, record, _)| (*time, *record));

    let mut diagram = format!("sequenceDiagram\n    accTitle: {}\n", plain(&run.name()));
    for &node in &lanes {
        diagram += &format!("    participant n{node} as {}\n", plain(&trace.nodes[node]));
    }
    statements.iter().fold(diagram, |diagram, (.., statement)| diagram + "    " + statement + "\n")
}

/// `text` with an entity code for each character that Mermaid could take for syntax or markup.
fn plain(text: &str) -> String {
    let code = |char: char| match char {
        _ if char.is_control() || char.is_whitespace() => " ".into(),
        _ if !char.is_ascii_punctuation() || "-+.,'()=/_?!".contains(char) => char.to_string(),
        _ => format!("#{};", u32::from(char)),
    };
    text.chars().map(code).collect()
}
