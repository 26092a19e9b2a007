//! What a checker points to when it reports a violation: its subject, and its witnesses.

use super::{
    Event, Judge, NodeId, Time,
    trace::{Record, Trace, What},
};
use serde::Serialize;
use serde_json::Value;

/// How many events one [`Judge::cite_all`] names at most.
const MOST_CITED: usize = 3;

#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    /// Fields of events, each with a value that it has in those that concern the violation.
    pub subject: Vec<(&'static str, Value)>,
    citations: Vec<Citation>,
}

/// Events are looked up once the run is over, as a checker may hear of a fact before its event.
#[derive(Clone, Debug)]
struct Citation {
    /// None for the last few on any node.
    node: Option<usize>,
    /// None for an event of any name.
    event: Option<&'static str>,
    by: Time,
}

/// These say more of the next violation that is reported, and cost nothing outside a replay.
///
/// ```
/// # use splitbrain::{checks::exclusion::{Acquired, Key}, prelude::*};
/// # fn report(judge: &mut Judge, key: Key, first: NodeId, since: Time, second: NodeId) {
/// let now = judge.now();
/// judge.about("key", key).cite::<Acquired>(first, since).cite::<Acquired>(second, now);
/// judge.violated("mutual-exclusion", &[first, second], "both hold the lock");
/// # }
/// ```
impl Judge {
    /// Names its subject: events in which `field` has some other value are left out of its
    /// account. A field may be given several values.
    pub fn about(&mut self, field: &'static str, value: impl Serialize) -> &mut Self {
        if let Some(evidence) = &mut self.evidence {
            evidence.subject.push((field, serde_json::to_value(value).unwrap_or_default()));
        }
        self
    }

    /// Names a witness: the last `E` that `node` had emitted by the true time `by`. If none is
    /// named, the witnesses are the culprits' last events.
    pub fn cite<E: Event>(&mut self, node: NodeId, by: Time) -> &mut Self {
        self.add(Citation { node: Some(node.index()), event: Some(E::NAME), by })
    }

    /// Names as witnesses the last three `E` so far that concern the subject, on any node.
    pub fn cite_all<E: Event>(&mut self) -> &mut Self {
        self.add(Citation { node: None, event: Some(E::NAME), by: self.now() })
    }

    /// The same as [`Self::cite`], for a checker that does not know the model's events.
    pub(crate) fn cite_any(&mut self, node: NodeId, by: Time) -> &mut Self {
        self.add(Citation { node: Some(node.index()), event: None, by })
    }

    fn add(&mut self, citation: Citation) -> &mut Self {
        self.evidence.iter_mut().for_each(|evidence| evidence.citations.push(citation.clone()));
        self
    }
}

/// Whether an event concerns a subject. None if it has none of the subject's fields.
pub(crate) fn concerns(subject: &[(&'static str, Value)], record: &Record) -> Option<bool> {
    let What::Event { fields, .. } = &record.what else { return None };
    let verdicts = subject.iter().filter_map(|(field, _)| {
        let value = fields.get(field).filter(|value| !value.is_null())?;
        Some(subject.iter().any(|other| other.0 == *field && other.1 == *value))
    });
    verdicts.reduce(|all, one| all && one)
}

impl Evidence {
    /// The records that were cited, of those that the trace has kept.
    pub fn witnesses(&self, trace: &Trace) -> Vec<usize> {
        let mut witnesses = Vec::new();
        for &Citation { node, event, by } in &self.citations {
            let past = &trace.records[..trace.records.partition_point(|it| it.time <= by)];
            let is_named = |(index, record): &(usize, &Record)| {
                matches!(record.what, What::Event { name, is_remark: false, .. }
                    if event.map_or(!super::trace::is_kernel_event(name), |it| it == name))
                    && node.is_none_or(|node| record.node == Some(node))
                    && !witnesses.contains(index)
            };
            let named = past.iter().enumerate().rev().filter(is_named);
            let fits =
                |(_, record): &(usize, &Record)| concerns(&self.subject, record) != Some(false);
            // What happened at the very time is meant, even if it names its subject another way.
            let just_then = named.clone().take_while(|(_, it)| node.is_some() && it.time == by);
            let found = just_then.clone().filter(fits).chain(just_then).chain(named.filter(fits));
            let found = found.take(if node.is_some() { 1 } else { MOST_CITED });
            witnesses.extend(Vec::from_iter(found.map(|(index, _)| index)));
        }
        witnesses.sort_unstable();
        witnesses
    }
}
