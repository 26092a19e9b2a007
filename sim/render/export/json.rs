//! A run as one JSON document, or as a JSON object a line.

use crate::{
    kernel::{
        Bar,
        trace::{Firing, Record, Trace, What},
    },
    render::{
        account::{Account, Role},
        replayed::Replayed,
        story::{faults, folded_sentence, sentence},
    },
    scenario::View,
};
use serde_json::{Value, json};

/// The verdict, the faults that fired and the events in view; with `messages`, those too.
pub(crate) fn json(run: Replayed, view: &View, messages: bool) -> String {
    let (trace, criteria) = (run.trace, &run.variant.model.criteria);
    let events = run.records(view).filter(|(_, record)| match record.what {
        What::Event { is_remark, .. } => !is_remark,
        What::Sent(_) | What::Received(_) | What::Lost(_) => messages,
        _ => false,
    });
    let metrics = criteria.metrics.iter().zip(&run.outcome.metrics);
    let intervals = trace.intervals.iter().map(|interval| {
        let (kind, holder) = match interval.bar {
            Bar::Belief => ("belief", None),
            Bar::Grant(holder) => ("grant", Some(&trace.nodes[holder.index()])),
            Bar::Phase => ("phase", None),
        };
        json!({
            "node": trace.nodes[interval.node], "kind": kind, "holder": holder, "label": interval.label,
            "time_us": interval.start.as_micros(), "end_us": interval.end.map(|end| end.as_micros()),
        })
    });
    let document = json!({
        "format": 1,
        "version": env!("CARGO_PKG_VERSION"),
        "scenario": run.scenario.name,
        "variant": run.variant.name,
        "seed": run.outcome.seed,
        "digest": format!("{:016x}", run.outcome.digest),
        "end_us": run.outcome.end.as_micros(),
        "nodes": trace.nodes,
        "outcome": run.outcome.label.map(|label| criteria.labels[label].name),
        "metrics": metrics.map(|(metric, value)| (metric.name, *value)).collect::<Value>(),
        "violations": (0..trace.violations.len()).map(|it| violation(run, it)).collect::<Value>(),
        "faults": trace.firings.iter().map(|it| firing(trace, it)).collect::<Value>(),
        "intervals": intervals.collect::<Value>(),
        "events": events.map(|(id, it)| record(trace, id, it)).collect::<Value>(),
    });
    format!("{document:#}\n")
}

/// Every record and violation in view, in order of time.
pub(crate) fn jsonl(run: Replayed, view: &View) -> String {
    let trace = run.trace;
    let mut lines: Vec<_> =
        run.records(view).map(|(id, it)| (it.time, record(trace, id, it).to_string())).collect();
    for (index, found) in trace.violations.iter().enumerate().filter(|it| view.has_time(it.1.time))
    {
        lines.push((
            found.time,
            joined(json!({ "type": "violation" }), violation(run, index)).to_string(),
        ));
    }
    lines.sort_by_key(|(time, _)| *time);
    lines.into_iter().map(|(_, line)| line + "\n").collect()
}

fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

fn names(trace: &Trace, nodes: &[usize]) -> Value {
    nodes.iter().map(|&node| trace.nodes[node].as_str()).collect()
}

fn violation(run: Replayed, index: usize) -> Value {
    let (trace, violation, needs) = (run.trace, &run.trace.violations[index], &run.needs[index]);
    let because = Account::of_violation(run, index).steps.into_iter().map(|step| {
        let ((node, text), id) = (folded_sentence(trace, &step.records), step.records[0]);
        json!({
            "time_us": trace.records[id].time.as_micros(), "node": node.map(|it| &trace.nodes[it]),
            "text": text, "id": id, "witness": step.role == Role::Witness,
        })
    });
    let subject = violation
        .evidence
        .subject
        .iter()
        .map(|(field, value)| json!({ "field": field, "value": value }));
    json!({
        "invariant": violation.invariant,
        "time_us": violation.time.as_micros(),
        "end_us": violation.until.as_micros(),
        "nodes": names(trace, &violation.nodes),
        "summary": violation.summary,
        "cause": violation.record,
        "subject": Value::from_iter(subject),
        "because": Value::from_iter(because),
        "needs": needs.needed,
        "bystanders": needs.bystanders,
    })
}

fn firing(trace: &Trace, firing: &Firing) -> Value {
    json!({
        "name": firing.fault.name,
        "kind": firing.fault.effect.kind(),
        "time_us": firing.time.as_micros(),
        "end_us": firing.end.map(|end| end.as_micros()),
        "nodes": names(trace, &faults::victims(trace, firing)),
        "text": faults::beginning(trace, firing),
    })
}

fn record(trace: &Trace, id: usize, record: &Record) -> Value {
    let message = |index: &usize| {
        let message = &trace.messages[*index];
        let (from, to) = (&trace.nodes[message.from], &trace.nodes[message.to]);
        json!({ "name": message.kind, "message": index, "from": from, "to": to, "routine": message.routine })
    };
    let fault = |index: &usize| {
        let firing = &trace.firings[*index];
        let nodes = names(trace, &faults::victims(trace, firing));
        json!({ "name": firing.fault.name, "kind": firing.fault.effect.kind(), "nodes": nodes })
    };
    let (kind, details) = match &record.what {
        What::Event { name, fields, routine, is_remark, .. } => (
            if *is_remark { "remark" } else { "event" },
            json!({ "name": name, "fields": fields, "routine": routine }),
        ),
        What::Sent(index) => ("sent", message(index)),
        What::Received(index) => ("received", message(index)),
        What::Lost(index) => ("lost", message(index)),
        What::FaultBegan(index) => ("fault-began", fault(index)),
        What::FaultEnded(index) => ("fault-ended", fault(index)),
        What::State { name, value, .. } => ("state", json!({ "name": name, "value": value })),
        What::Value { name, value } => ("value", json!({ "name": name, "value": value })),
        What::Clock { wall, monotonic, rate } => (
            "clock",
            json!({ "wall_us": wall.as_micros(), "monotonic_us": monotonic.as_micros(), "rate": rate }),
        ),
    };
    let (node, text) = sentence(trace, record);
    let common = json!({
        "type": kind,
        "id": id,
        "time_us": record.time.as_micros(),
        "node": node.map(|node| &trace.nodes[node]),
        "text": text,
        "cause": record.cause,
    });
    joined(common, details)
}
