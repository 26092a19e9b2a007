//! What every registry is judged on: where its callers' calls end up.

use crate::prelude::*;
use std::collections::BTreeMap;

events! {
    /// A registry starts to list an instance.
    "instance.listed" routine pub(super) struct Listed { instance: NodeId } => ("lists {instance}");
    /// A registry stops listing an instance that it has not heard from.
    "instance.evicted" pub(super) struct Evicted { instance: NodeId }
        => ("stops listing {instance}");
    /// A caller's cached list has changed.
    "cache.updated" pub(super) struct CacheUpdated { gained: Vec<NodeId>, lost: Vec<NodeId> }
        => ("updates its cache{}{}", names(", adding ", gained), names(", dropping ", lost));
    /// A caller has a list of instances for one call, from its cache or from the registry.
    "lookup.answered" routine pub(super) struct Answered { instances: Vec<NodeId> }
        => ("finds {} instances", instances.len());
    /// A caller could get no list, so its call cannot be made.
    "lookup.refused" routine pub(super) struct Refused {} => ("gets no answer from the registry");
    /// A caller sends a call to an instance.
    "call.sent" routine pub(super) struct Sent { instance: NodeId } => ("calls {instance}");
    /// An instance has answered a call.
    "call.succeeded" routine pub(super) struct Succeeded { instance: NodeId }
        => ("gets an answer from {instance}");
    /// An instance has not answered a call in time.
    "call.failed" routine pub(super) struct Failed { instance: NodeId }
        => ("gets no answer from {instance}");
}

fn names(prefix: &str, nodes: &[NodeId]) -> String {
    match nodes {
        [] => String::new(),
        [node] => format!("{prefix}{node}"),
        [first, second] => format!("{prefix}{first} and {second}"),
        _ => format!("{prefix}{} instances", nodes.len()),
    }
}

pub(super) fn declare(about: &mut About) {
    about
        .event::<Listed>()
        .event::<Evicted>()
        .event::<CacheUpdated>()
        .event::<Answered>()
        .event::<Refused>()
        .event::<Sent>()
        .event::<Succeeded>()
        .event::<Failed>()
        .safety(
            "dead-forgotten",
            "call",
            "a call goes to an instance that has been down for longer than `max_staleness`",
        )
        .safety(
            "healthy-listed",
            "registration",
            "a registry stops listing an instance that is running",
        )
        .safety("lookups-answered", "look-up", "a caller can get no list of instances")
        .metric("success_rate", Fold::Mean, Unit::Fraction, "The share of calls that succeeded.")
        .metric("dead_calls", Fold::Sum, Unit::Count, "Calls sent to an instance that was down.")
        .metric("stale_for", Fold::Max, Unit::Seconds, "How long a dead instance was still called.")
        .metric("refused_lookups", Fold::Sum, Unit::Count, "Look-ups that gave no list.")
        .metric("stale_answers", Fold::Sum, Unit::Count, "Look-ups that named a dead instance.")
        .metric("successful_calls", Fold::Sum, Unit::Count, "Calls that were answered.")
        .metric("failed_calls", Fold::Sum, Unit::Count, "Calls unanswered, or with nowhere to go.")
        .metric("healthy_evictions", Fold::Sum, Unit::Count, "Evictions of running instances.");
}

pub(super) struct Audit {
    max_staleness: Time,
    down_since: BTreeMap<NodeId, Time>,
    failed_calls: u64,
}

impl Audit {
    pub fn new(max_staleness: Time) -> Self {
        Self { max_staleness, down_since: BTreeMap::new(), failed_calls: 0 }
    }

    fn count_failure(&mut self, judge: &mut Judge) {
        self.failed_calls += 1;
        judge.measure("success_rate", 0.0);
        judge.measure("failed_calls", 1.0);
        judge.plot("failed calls", self.failed_calls as f64);
    }

    fn check_call(&self, seen: &Seen, instance: NodeId, judge: &mut Judge) {
        judge.tested("dead-forgotten");
        let Some(&since) = self.down_since.get(&instance) else { return };
        let (caller, dead_for) = (seen.node, seen.time - since);
        judge.measure("dead_calls", 1.0);
        judge.measure("stale_for", dead_for.as_secs());
        if dead_for > self.max_staleness {
            judge.violated(
                "dead-forgotten",
                &[caller, instance],
                format_args!("{caller} calls {instance}, which has been down for {dead_for:#}"),
            );
        }
    }
}

impl Checker for Audit {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let node = seen.node;
        if let Some(Answered { instances }) = seen.get() {
            judge.tested("lookups-answered");
            if instances.iter().any(|instance| !judge.is_alive(*instance)) {
                judge.measure("stale_answers", 1.0);
            }
            if instances.is_empty() {
                self.count_failure(judge);
            }
        } else if let Some(&Sent { instance }) = seen.get() {
            self.check_call(seen, instance, judge);
        } else if seen.is::<Succeeded>() {
            judge.measure("success_rate", 1.0);
            judge.measure("successful_calls", 1.0);
        } else if seen.is::<Failed>() {
            self.count_failure(judge);
        } else if seen.is::<Refused>() {
            self.count_failure(judge);
            judge.measure("refused_lookups", 1.0);
            judge.tested("lookups-answered");
            judge.violated(
                "lookups-answered",
                &[node],
                format_args!("{node} cannot call anyone, as no registry answers it"),
            );
        } else if seen.is::<Listed>() {
            judge.tested("healthy-listed");
        } else if let Some(&Evicted { instance }) = seen.get()
            && judge.is_running(instance)
        {
            judge.measure("healthy_evictions", 1.0);
            judge.violated(
                "healthy-listed",
                &[node, instance],
                format_args!("{node} stops listing {instance}, which is running"),
            );
        } else if seen.is::<Crashed>() {
            self.down_since.entry(node).or_insert(seen.time);
        } else if seen.is::<Restarted>() {
            self.down_since.remove(&node);
        }
    }
}
