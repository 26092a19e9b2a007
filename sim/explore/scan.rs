//! Places one fault at each event of a run that had none.

use super::{
    Ending, Heading, Runner, ScanPoint, ScanResult, ScannedVariant, Stop, VariantHeading, setting,
};
use crate::{
    kernel::{
        Cancelled, Crashed, Event, Outcome, Paused, Restarted, Resumed, Time, plan::Trigger,
        trace::What,
    },
    scenario::{MAX_POINTS, Problem, Scenario, Variant},
};
use rayon::prelude::*;
use serde_json::Value;
use std::collections::BTreeMap;

/// What to scan.
pub(crate) struct Scan {
    pub fault: String,
    pub seed: u64,
    /// Leaves the other faults on, in the first run and at every point.
    pub keep_faults: bool,
}

/// Scans each variant that has the fault.
pub(crate) fn scan(
    runner: &Runner,
    scenario: &Scenario,
    heading: Heading,
    scan: &Scan,
) -> Result<ScanResult, Stop> {
    let having = scenario.variants.iter().filter(|it| it.fault_keys.contains(&scan.fault));
    let variants = having.map(|variant| scan_variant(runner, scenario, variant, scan));
    let variants = variants.collect::<Result<Vec<_>, _>>()?;
    if variants.is_empty() {
        let keys = scenario.variants.iter().flat_map(|variant| &variant.fault_keys);
        let mut known: Vec<_> = keys.map(String::as_str).collect();
        known.sort_unstable();
        known.dedup();
        return Err(Problem::unknown("enabled fault", &scan.fault, known).into());
    }
    Ok(ScanResult { heading, fault: scan.fault.clone(), seed: scan.seed, variants })
}

fn scan_variant(
    runner: &Runner,
    scenario: &Scenario,
    variant: &Variant,
    scan: &Scan,
) -> Result<ScannedVariant, Stop> {
    let path = |fault: &str, key: &str| format!("fault.{fault}.{key}");
    let mut shared = Vec::new();
    let mut kind = "";
    for (key, fault) in variant.fault_keys.iter().zip(&variant.plan.faults) {
        if *key == scan.fault {
            kind = fault.effect.kind();
            shared.extend((fault.chance < 1.0).then(|| (path(key, "chance"), Value::from(1))));
            if matches!(&fault.trigger, Trigger::On { after, .. } if after.longest() > Time::ZERO) {
                shared.push((path(key, "after"), "0s".into()));
            }
        } else if !scan.keep_faults {
            shared.push((path(key, "enabled"), false.into()));
        }
    }
    // Each point is a set of settings, so that `replay --set` runs exactly what was scanned.
    let run = |own: &[(String, Value)], traced| {
        let point: Vec<_> =
            shared.iter().chain(own).map(|(path, to)| (path.as_str(), to)).collect();
        let resolved = scenario.variant_at(&variant.name, &point)?;
        let outcome = runner.once(&resolved, scan.seed, traced);
        outcome.map_err(|abort| Stop::aborted(abort, variant, scan.seed).at(&point))
    };

    let baseline = run(&[(path(&scan.fault, "enabled"), false.into())], true)?;
    let mut points = events(variant, &baseline);
    if points.len() > MAX_POINTS {
        let (name, count) = (&variant.name, points.len());
        let message = format!("`{name}` has {count} events, past the limit of 10,000 scan points");
        return Err(Stop::refused(message, "shorten the run with --set duration=…"));
    }
    runner.expect(points.len() as u64);
    let place = |point: &mut ScanPoint| {
        if runner.is_interrupted() {
            return Err(Stop::Interrupted);
        }
        point.ending = ending(variant, &run(&point.trigger(&scan.fault), false)?);
        Ok(())
    };
    let stop = runner.with_jobs(|| points.par_iter_mut().find_map_first(|it| place(it).err()));
    stop.map_or(Ok(()), Err)?;

    let criteria = &variant.model.criteria;
    Ok(ScannedVariant {
        heading: VariantHeading::new(variant),
        kind: kind.into(),
        nodes: variant.model.nodes.clone(),
        invariants: criteria.invariants.iter().map(|invariant| invariant.name.into()).collect(),
        outcomes: criteria.labels.iter().map(|label| label.name.into()).collect(),
        sets: shared.iter().map(|(path, value)| setting(path, value)).collect(),
        baseline: ending(variant, &baseline),
        points,
    })
}

impl ScanPoint {
    /// The settings that move `fault` here.
    pub fn trigger(&self, fault: &str) -> [(String, Value); 2] {
        [
            (format!("fault.{fault}.on"), format!("{}:{}", self.node, self.event).into()),
            (format!("fault.{fault}.nth"), self.nth.into()),
        ]
    }
}

/// The model's events at which a fault can still start, each with the run's own ending for now.
fn events(variant: &Variant, traced: &Outcome) -> Vec<ScanPoint> {
    let of_the_kernel =
        [Crashed::NAME, Restarted::NAME, Paused::NAME, Resumed::NAME, Cancelled::NAME];
    let trace = traced.trace.as_ref().expect("the run was traced");
    let mut counts = BTreeMap::new();
    let mut points = Vec::new();
    for record in trace.records.iter().take_while(|it| it.time <= variant.plan.duration) {
        if let (What::Event { name, text, is_remark: false, .. }, Some(node)) =
            (&record.what, record.node)
            && !of_the_kernel.contains(name)
        {
            points.push(ScanPoint {
                time_us: record.time.as_micros(),
                node: trace.nodes[node].clone(),
                event: (*name).into(),
                nth: *counts.entry((node, name)).and_modify(|count| *count += 1).or_insert(1),
                text: text.clone(),
                ending: ending(variant, traced),
            });
        }
    }
    points
}

fn ending(variant: &Variant, outcome: &Outcome) -> Ending {
    let criteria = &variant.model.criteria;
    let tallies = criteria.invariants.iter().zip(&outcome.invariants);
    let violated = tallies.filter(|(_, tally)| tally.violations > 0);
    let metrics = criteria.metrics.iter().zip(&outcome.metrics);
    Ending {
        outcome: outcome.label.map(|index| criteria.labels[index].name.into()),
        violated: violated.map(|(invariant, _)| invariant.name.into()).collect(),
        metrics: metrics.map(|(metric, value)| (metric.name.into(), (*value).into())).collect(),
    }
}
