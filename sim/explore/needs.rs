//! The counterfactual: which faults a violation needs, found by running its seed without each.

use crate::{
    kernel::{
        Observer, Outcome, Time,
        plan::{Fault, Plan},
        trace::{Firing, Trace, Violation, What},
        window::Window,
    },
    scenario::Variant,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

/// Past this many faults, only those that first fired last are put to the test.
const MOST_FAULTS: usize = 32;
/// How many single firings are put to the test, for the first violation of each invariant.
const MOST_FIRINGS: usize = 8;
/// How many firings one account follows, beside one for each fault that is needed.
const FIRINGS_FOLLOWED: usize = 4;

/// What one violation owes to the faults. They go by name, in the order in which they first fired.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Needs {
    /// Without any one of these, it goes away.
    pub needed: Vec<String>,
    /// Without any one of these, it still happens.
    pub bystanders: Vec<String>,
    /// Whether it still happens without all of them.
    pub needs_no_fault: bool,
    /// The firings that best explain it, in order.
    pub firings: Vec<usize>,
}

/// One for each violation in the trace of `outcome`.
pub(crate) fn needs(variant: &Variant, outcome: &Outcome) -> Vec<Needs> {
    let Some(trace) = &outcome.trace else { return Vec::new() };
    let mut all = vec![Needs { needs_no_fault: true, ..Needs::default() }; trace.violations.len()];
    if all.is_empty() || trace.firings.is_empty() {
        return all;
    }
    let trial = Trial::new(variant, outcome.seed, trace);
    let mut first_fired = BTreeMap::new();
    for firing in &trace.firings {
        first_fired.entry(&firing.fault.name).or_insert(firing.time);
    }
    let mut names: Vec<_> = first_fired.into_iter().map(|(name, time)| (time, name)).collect();
    names.sort();
    let last = trace.violations.iter().map(|violation| violation.until).max();
    names.retain(|(time, _)| Some(*time) <= last);

    for &(fired, name) in &names[names.len().saturating_sub(MOST_FAULTS)..] {
        let Some(stays) = trial.stays(variant, |_, fault| fault.name != *name) else { continue };
        for ((needs, stays), violation) in all.iter_mut().zip(stays).zip(&trace.violations) {
            if fired <= violation.until {
                if stays { &mut needs.bystanders } else { &mut needs.needed }.push(name.clone());
            }
        }
    }
    let is_in_doubt = |needs: &Needs| needs.needed.is_empty() && !needs.bystanders.is_empty();
    let bare = all.iter().any(is_in_doubt).then(|| trial.stays(variant, |_, _| false)).flatten();

    let (pinned, mut tried) = (variant.pinned(outcome), BTreeMap::new());
    let mut invariants = BTreeSet::new();
    for (index, (needs, violation)) in all.iter_mut().zip(&trace.violations).enumerate() {
        needs.needs_no_fault = match is_in_doubt(needs) {
            true => bare.as_ref().is_some_and(|stays| stays[index]),
            false => needs.needed.is_empty(),
        };
        let is_first = invariants.insert(violation.invariant);
        let is_needed = |firing: usize| {
            let without = || trial.stays(&pinned, |at, _| at != firing);
            is_first
                && tried.entry(firing).or_insert_with(without).as_ref().is_some_and(|it| !it[index])
        };
        if !needs.needs_no_fault {
            needs.firings = choose_firings(trace, violation, &needs.needed, is_needed);
        }
    }
    all
}

/// The names of the events that are at least twice as common in a traced run as they are, by the
/// same time, without its faults.
pub(crate) fn unusual(variant: &Variant, outcome: &Outcome) -> BTreeSet<&'static str> {
    let Some(trace) = outcome.trace.as_ref().filter(|it| !it.firings.is_empty()) else {
        return BTreeSet::new();
    };
    let Some(calm) = rerun(variant, outcome.seed, Vec::new(), Window::opening()) else {
        return BTreeSet::new();
    };
    let times = |trace: &Trace| Some((trace.records.first()?.time, trace.records.last()?.time));
    let (Some((start, end)), Some((_, calm_end))) = (times(trace), times(&calm)) else {
        return BTreeSet::new();
    };
    // A calm run that is simply over sooner has none of what comes later.
    let is_cut = calm.window.excerpt(Time::LONGEST).is_some();
    let length = if is_cut { (end - start).min(calm_end) } else { end - start };
    let mut excess = BTreeMap::<_, i64>::new();
    for (trace, start, weight) in [(trace, start, 1), (&calm, Time::ZERO, -2)] {
        for record in trace.records.iter().take_while(|it| it.time - start <= length) {
            if let What::Event { name, .. } = record.what {
                *excess.entry(name).or_default() += weight;
            }
        }
    }
    excess.into_iter().filter(|it| it.1 >= 0).map(|it| it.0).collect()
}

/// Of the firings of the faults that are `needed`, or of all if none is, those that are needed
/// themselves. Only the nearest are tried, and each needed fault gets one in any case.
fn choose_firings(
    trace: &Trace,
    violation: &Violation,
    needed: &[String],
    mut is_needed: impl FnMut(usize) -> bool,
) -> Vec<usize> {
    let firings = &trace.firings;
    let name = |index: usize| &firings[index].fault.name;
    let fired = 0..firings.partition_point(|firing| firing.time <= violation.until);
    let mut nearest: Vec<_> =
        fired.filter(|&index| needed.is_empty() || needed.contains(name(index))).collect();
    if nearest.len() == needed.len() {
        return nearest;
    }
    let is_near = |fault: &Fault| violation.nodes.iter().any(|&node| fault.nodes.covers(node));
    nearest.sort_by_cached_key(|&index| {
        let Firing { time, end, fault } = &firings[index];
        let since = (violation.time - end.unwrap_or(violation.time)).max(Time::ZERO);
        (
            *time > violation.time,
            since * if is_near(fault) { 1 } else { 3 },
            !is_near(fault),
            -*time,
        )
    });
    let mut confirmed = |candidates: &[usize]| -> Vec<_> {
        let tried = candidates.iter().copied().take(MOST_FIRINGS);
        tried.filter(|&it| is_needed(it)).take(FIRINGS_FOLLOWED).collect()
    };
    let mut chosen = confirmed(&nearest);
    // What is judged at the end of a run may have gone wrong long before, where its witness is.
    if chosen.is_empty()
        && let Some(&witness) = violation.evidence.witnesses(trace).first()
    {
        let mut others = nearest.get(MOST_FIRINGS..).unwrap_or_default().to_vec();
        others.sort_by_key(|&index| (firings[index].time - trace.records[witness].time).abs());
        chosen = confirmed(&others);
    }
    for fault in needed {
        if chosen.iter().all(|&index| name(index) != fault) {
            chosen.extend(nearest.iter().find(|&&index| name(index) == fault));
        }
    }
    if chosen.is_empty() {
        chosen.extend(nearest.iter().take(2));
    }
    chosen.sort_unstable();
    chosen
}

struct Trial<'a> {
    seed: u64,
    /// Those that are asked about.
    asked: &'a [Violation],
    /// Those of the whole run, of which an excerpt has only some.
    whole: Vec<Violation>,
}

fn rerun(variant: &Variant, seed: u64, faults: Vec<Fault>, window: Window) -> Option<Trace> {
    let plan = Plan { faults, ..(*variant.plan).clone() };
    let observer = Observer::through(window);
    variant.model.run(&Arc::new(plan), seed, observer).ok()?.trace
}

fn violations(variant: &Variant, seed: u64, faults: Vec<Fault>) -> Option<Vec<Violation>> {
    Some(rerun(variant, seed, faults, Window::shut())?.violations)
}

impl<'a> Trial<'a> {
    fn new(variant: &Variant, seed: u64, trace: &'a Trace) -> Self {
        let whole = match trace.window.excerpt(Time::LONGEST) {
            Some(_) => violations(variant, seed, variant.plan.faults.clone()),
            None => None,
        };
        let whole = whole.unwrap_or_else(|| trace.violations.clone());
        Self { seed, asked: &trace.violations, whole }
    }

    /// For each violation, whether it still happens with only the faults that `keeps` passes.
    /// None if that run passes a limit.
    ///
    /// Removing a fault shifts what follows, so the same violation may come at another time. Each
    /// one that is found stands for the nearest of its invariant, and only the rest have gone.
    fn stays(&self, variant: &Variant, keeps: impl Fn(usize, &Fault) -> bool) -> Option<Vec<bool>> {
        let faults = variant.plan.faults.iter().enumerate().filter(|(at, fault)| keeps(*at, fault));
        let found = violations(variant, self.seed, faults.map(|it| it.1.clone()).collect())?;
        let mut pairs = Vec::new();
        for (old, before) in self.whole.iter().enumerate() {
            let alike = found.iter().enumerate().filter(|it| it.1.invariant == before.invariant);
            pairs.extend(alike.map(|(new, after)| {
                let is_other = after.evidence.subject != before.evidence.subject;
                (is_other, (after.time - before.time).abs(), old, new)
            }));
        }
        pairs.sort_unstable();
        let (mut stays, mut is_taken) = (vec![false; self.whole.len()], vec![false; found.len()]);
        for (.., old, new) in pairs {
            if !stays[old] && !is_taken[new] {
                (stays[old], is_taken[new]) = (true, true);
            }
        }
        // Both lists are in order of time, and the one is a stretch of the other.
        let first =
            self.whole.partition_point(|it| Some(it.time) < self.asked.first().map(|it| it.time));
        stays.get(first..first + self.asked.len()).map(<[bool]>::to_vec)
    }
}
