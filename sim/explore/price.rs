//! What a setting costs: how long others wait when a holder crashes.

use super::{Runner, Stop};
use crate::{
    kernel::{
        Observer, Time,
        plan::{Effect, Fault, Plan, Target, Trigger},
        trace::{Trace, What},
    },
    model::Handover,
    scenario::Variant,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const SEEDS: u64 = 20;
/// A run in which nobody takes over is tried again, this many times as long.
const STRETCHES: [i64; 3] = [1, 4, 16];

/// The time from a crash, just as its node has come to hold something, until another node holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Price {
    pub seeds: u64,
    pub mean_us: i64,
    pub max_us: i64,
}

/// Measures it with no other fault. None if the model has no holder, or in some seed no successor.
pub(super) fn price(runner: &Runner, variant: &Variant) -> Result<Option<Price>, Stop> {
    let Some(handover) = variant.model.entry.about.handover else { return Ok(None) };
    let (event, after) = (handover.event.into(), Time::ZERO.into());
    let crash = Fault {
        name: "crash".into(),
        trigger: Trigger::On { nodes: Target::All, event, nth: Some(1), after },
        chance: 1.0,
        nodes: Target::Emitter,
        peers: Target::All,
        pick: None,
        length: None,
        effect: Effect::Crash,
    };
    let mut waits = Vec::new();
    for seed in 0..SEEDS {
        let wait = STRETCHES.into_iter().find_map(|stretch| {
            let (duration, faults) = (variant.plan.duration * stretch, vec![crash.clone()]);
            let plan = Arc::new(Plan { duration, faults, ..(*variant.plan).clone() });
            let outcome = runner.observe(&variant.model, &plan, seed, Observer::tracing(true));
            wait(&outcome.ok()?.trace?, handover)
        });
        match wait {
            _ if runner.is_interrupted() => return Err(Stop::Interrupted),
            Some(wait) => waits.push(wait.as_micros()),
            None => return Ok(None),
        }
    }
    let (total, most) = (waits.iter().sum::<i64>(), waits.iter().max());
    Ok(most.map(|&max_us| Price { seeds: SEEDS, mean_us: total / SEEDS as i64, max_us }))
}

fn wait(trace: &Trace, Handover { event, field }: Handover) -> Option<Time> {
    let mut holds = trace.records.iter().filter_map(|record| match &record.what {
        What::Event { name, fields, .. } if *name == event => Some((record, fields.get(field))),
        _ => None,
    });
    let (first, held) = holds.next()?;
    let (next, _) = holds.find(|(record, what)| record.node != first.node && *what == held)?;
    Some(next.time - first.time)
}
