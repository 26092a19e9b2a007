//! The runs that come before any is counted: plain ones, wild ones, and rounds that fit the bias.

use super::{
    Effort,
    bias::{Bias, Biased},
    discovery::{Census, Way, Witness, discover},
    drivers::{Violating, explain},
    lab::{Lab, Run},
    rarity::{Cell, Class},
    steering::{Dice, Drawn, Policy},
    sums::Sums,
};
use crate::{
    explore::{Driver, Example, Stop, Summary},
    kernel::draws::DrawId,
};
use std::{collections::BTreeMap, sync::Arc};

const PLAIN_RUNS: u64 = 400;
/// If this share of them violates, plain seeds will do.
pub(super) const COMMON: f64 = 0.05;
const FIRST_ROUND: u64 = 800;
const FEWEST_ROUNDS: usize = 3;
/// A round is the last if its violations are worth this many of equal weight.
const ENOUGH: f64 = 60.0;
/// The most violations of a round that are kept to learn from.
const MOST_KEPT: usize = 4_000;

pub(super) struct Learnt {
    /// Of the plain runs.
    pub summary: Summary,
    pub bias: Arc<Bias>,
    /// The last round.
    pub trial: Sums,
    pub drivers: Vec<Driver>,
    pub example: Option<Example>,
    pub has_unmeasured_cause: bool,
}

/// Spends about half of the lab's seeds at most.
pub(super) fn learn(lab: &mut Lab, effort: &Effort) -> Result<Learnt, Stop> {
    let spare = lab.left() / 2;
    let Plain { summary, census, sound } = plain(lab)?;
    let is_common = summary.invariants[lab.invariant].rate >= COMMON;
    let (mut ways, is_hasty) = if is_common {
        Default::default()
    } else {
        discover(lab, &census, effort, spare + spare / 3)?
    };
    let is_found = is_common || !ways.is_empty();
    ways.retain(|way| !way.counts.is_empty());
    let promise = |way: &Way| {
        way.rarity() * way.pushes().map(|it| census.draws(it.class)).fold(1.0, f64::max)
    };
    ways.sort_by(|one, other| promise(other).total_cmp(&promise(one)));

    let mut bias = Arc::new(Bias::guess(&ways, &census));
    let (mut trial, mut violating, mut size) = (Sums::new(1.0), Vec::new(), FIRST_ROUND);
    // For each recipe, its runs and its violations.
    let mut tried = vec![[0.0; 2]; bias.recipes()];
    for round in 1..=effort.rounds {
        let seeds = lab.take(size.min(lab.left().saturating_sub(spare)) * u64::from(is_found));
        if seeds.is_empty() {
            break;
        }
        let (mut tallies, mut kept) = (Vec::new(), Vec::<Run<Biased>>::new());
        lab.each(
            seeds,
            |seed| lab.run(seed, Biased::new(&bias, seed), true),
            |run| {
                tallies.push((run.policy.weight(), run.tally));
                tried[run.policy.recipe][0] += 1.0;
                tried[run.policy.recipe][1] += f64::from(run.violates());
                kept.extend((run.violates() && kept.len() < MOST_KEPT).then_some(run));
            },
        )?;
        if !kept.is_empty() {
            let weights = tempered(kept.iter().map(|run| run.policy.weight()).collect());
            trial = Sums::new(weights.iter().sum::<f64>() / tallies.len() as f64);
            tallies.into_iter().for_each(|(weight, tally)| trial.add(weight, tally, false));
            let runs: Vec<_> =
                weights.iter().zip(&kept).map(|(it, run)| (*it, &run.policy)).collect();
            Arc::make_mut(&mut bias).fit(&runs);
            let note = |(weight, Run { seed, pushes, drawn, .. })| Violating {
                seed,
                weight,
                pushes,
                drawn,
            };
            violating = weights.into_iter().zip(kept).map(note).collect();
        }
        match trial.effective_violations() >= ENOUGH {
            true if round >= FEWEST_ROUNDS || ways.is_empty() => break,
            true => {}
            false => size += size / 2,
        }
    }

    // A recipe that never led to a violation bounds its way's part only by the rule of three.
    let estimate = trial.rates()[0].estimate;
    let mut has_unmeasured_cause = is_hasty;
    for (way, &[runs, hits]) in ways.iter().zip(&tried[1..]) {
        let negligible = 0.1 * estimate * runs;
        if hits == 0.0 && promise(way) * 3.0 > negligible {
            // It may be another way, one of whose causes came up by luck. Then it weighs little.
            for witness in &way.witnesses {
                has_unmeasured_cause |= weight(lab, &bias, witness)? > negligible;
            }
        }
    }
    let (drivers, example) = explain(lab, &violating, &sound);
    Ok(Learnt { summary, bias, trial, drivers, example, has_unmeasured_cause })
}

/// What a witness would weigh, had it come up under `bias`.
fn weight(lab: &mut Lab, bias: &Arc<Bias>, witness: &Witness) -> Result<f64, Stop> {
    struct Watched(BTreeMap<DrawId, Cell>, Biased);

    impl Policy for Watched {
        fn push(&mut self, class: Class, id: DrawId, dice: &mut Dice) -> Option<(Cell, f64)> {
            Policy::push(&mut self.0, class, id, dice)
        }

        fn follows(&self, class: Class) -> bool {
            self.1.follows(class)
        }

        fn see(&mut self, class: Class, id: DrawId, cell: Cell, mass: f64) {
            self.1.see(class, id, cell, mass);
        }
    }

    lab.take(1);
    let cells = witness.pushes.iter().map(|push| (push.id, push.cell)).collect();
    let watched = Watched(cells, Biased::new(bias, witness.seed));
    Ok(lab.run(witness.seed, watched, false)?.policy.1.weight())
}

/// Weights cut to √n times their mean, so that no one run decides the fit (Ionides, 2008).
fn tempered(weights: Vec<f64>) -> Vec<f64> {
    let most = weights.iter().sum::<f64>() / (weights.len() as f64).sqrt();
    weights.into_iter().map(|weight| weight.min(most)).collect()
}

struct Plain {
    summary: Summary,
    census: Arc<Census>,
    /// The draws of each run with no violation.
    sound: Vec<BTreeMap<Class, Drawn>>,
}

fn plain(lab: &mut Lab) -> Result<Plain, Stop> {
    let seeds = lab.take(PLAIN_RUNS.min(lab.left() / 4));
    let count = (seeds.end - seeds.start) as f64;
    let (mut part, mut census) = (Summary::empty(lab.variant), Census::default());
    let (mut sound, mut steps) = (Vec::new(), 0);
    lab.each(
        seeds,
        |seed| lab.run(seed, (), true),
        |run| {
            if let Some(outcome) = &run.outcome {
                part.add(lab.variant, outcome);
                steps = steps.max(outcome.steps);
            }
            for (class, drawn) in &run.drawn {
                *census.0.entry(*class).or_default() += drawn.count as f64 / count;
            }
            sound.extend((!run.violates()).then_some(run.drawn));
        },
    )?;
    lab.cap_steps(steps);
    let mut summary = Summary::empty(lab.variant);
    summary.merge(&part);
    Ok(Plain { summary, census: Arc::new(census), sound })
}
