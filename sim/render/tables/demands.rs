//! A scenario's demands, and what the runs showed of each, in words.

use super::numbers::{bound, counted, grouped, quantity, rate};
use crate::{
    explore::{Demand, InvariantResult, Summary, Verdict},
    scenario::Expect,
};

/// "no-lost-update", "longest_wait max < 10s" or "fault gc fires"
pub(super) fn name(demand: Demand) -> String {
    match demand {
        Demand::Invariant(invariant) => invariant.name.clone(),
        Demand::Bound(metric, requirement) => format!("{} {}", metric.name, requirement.bound),
        Demand::Firing(fault) => format!("fault {} fires", fault.name),
    }
}

/// "no-lost-update was expected to hold: violated in 3 of 1,000 seeds"
pub(crate) fn complaint(summary: &Summary, demand: Demand) -> String {
    let asked = match demand {
        Demand::Invariant(it) => format!("{} was expected {}", it.name, it.expectation()),
        Demand::Bound(metric, it) => format!("{} was required to have {}", metric.name, it.bound),
        Demand::Firing(fault) => format!("with `strict`, the fault `{}` must fire", fault.name),
    };
    format!("{asked}: {}", evidence(summary, demand))
}

/// A sentence for each bound of `require` that is met.
pub(in crate::render) fn met_bounds(variant: &str, summary: &Summary) -> Vec<String> {
    let met = summary.demands().filter(|it| matches!(it, Demand::Bound(..)) && it.is_met());
    met.map(|demand| format!("✓ {variant}: {}: {}.", name(demand), evidence(summary, demand)))
        .collect()
}

/// What the runs showed, as a clause.
pub(super) fn evidence(summary: &Summary, demand: Demand) -> String {
    let seeds = counted(summary.seeds, "seed");
    match demand {
        Demand::Invariant(invariant) => of_invariant(invariant, &seeds) + &undecided(invariant),
        Demand::Bound(metric, requirement) => {
            let statistic = requirement.bound.statistic;
            let Some(value) = metric.statistic(statistic) else {
                return format!("it had no value in {seeds}");
            };
            let found = format!("its {statistic} is {}", quantity(value, metric.unit));
            match metric.seeds == summary.seeds {
                true => format!("{found} in {seeds}"),
                false => {
                    format!("{found} in the {} of {seeds} that had one", grouped(metric.seeds))
                }
            }
        }
        Demand::Firing(fault) if fault.seeds == 0 => format!("it never fired in {seeds}"),
        Demand::Firing(fault) => format!("it fired in {} of {seeds}", grouped(fault.seeds)),
    }
}

fn of_invariant(invariant: &InvariantResult, seeds: &str) -> String {
    let violated = format!("violated in {} of {seeds}", grouped(invariant.violating_seeds));
    match invariant.verdict {
        Verdict::Violated if invariant.expected.and_then(Expect::limit).is_some() => {
            format!("{violated}, {}", rate(invariant.rate, invariant.interval))
        }
        Verdict::Violated => violated,
        Verdict::Held => {
            format!("no violation in {seeds} (rate below {})", bound(invariant.interval[1], 1))
        }
        Verdict::Untested => format!("untested, with no {} in {seeds}", invariant.guards),
        Verdict::Inconclusive => format!(
            "inconclusive, as the check reached the bound on its work in {} of {seeds}",
            grouped(invariant.inconclusive_seeds)
        ),
    }
}

/// What to do about an interval that lies on both sides of the expected rate.
fn undecided(invariant: &InvariantResult) -> String {
    match invariant.seeds_to_decide {
        Some(seeds) => {
            format!(". That does not decide it; at this rate, {} would", counted(seeds, "seed"))
        }
        None if invariant.expected.and_then(Expect::limit) == Some(invariant.rate) => {
            ". That is the limit itself, so only more seeds with another rate can decide it".into()
        }
        None => String::new(),
    }
}
