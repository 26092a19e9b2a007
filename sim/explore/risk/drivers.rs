//! Which draws set violating runs apart from the others, in words.

use super::{
    lab::Lab,
    rarity::{Class, Owner, Side},
    steering::{Drawn, KEPT, Push},
};
use crate::{
    explore::{Driver, Example},
    kernel::{
        Bar, Observer, Time,
        plan::{Plan, Target},
    },
    model::clause,
};
use std::{collections::BTreeMap, sync::Arc};

const MOST_DRIVERS: usize = 4;
/// A driver accounts for this much of the risk at least.
const LEAST_SHARE: f64 = 0.08;
/// It names what nine in ten of its violations have, and under this share of other runs.
const TYPICAL: f64 = 0.9;
const UNUSUAL: f64 = 0.4;
/// That so many violations have it must be less likely by chance than e to minus this.
const EVIDENCE: f64 = 12.0;
/// How many of its runs are traced, to see when a fault strikes.
const TRACED: usize = 5;

pub(super) struct Violating {
    pub seed: u64,
    pub weight: f64,
    pub pushes: Vec<Push>,
    pub drawn: BTreeMap<Class, Drawn>,
}

/// A run's most extreme draw of a class at one end, or with `rank` 1 the next, and so on.
#[derive(Clone, Copy)]
struct Feature {
    class: Class,
    side: Side,
    rank: usize,
}

impl Feature {
    fn of(self, drawn: &BTreeMap<Class, Drawn>) -> Option<i64> {
        drawn.get(&self.class)?.extremes[self.side as usize][self.rank]
    }

    /// Its values among `runs`, falling, each with the weight of the runs that reach it.
    fn reach(self, runs: &[&Violating]) -> Vec<(i64, f64)> {
        let values = runs.iter().filter_map(|run| Some((self.of(&run.drawn)?, run.weight)));
        let mut values: Vec<_> = values.collect();
        values.sort_by_key(|(value, _)| -value);
        let mut total = 0.0;
        let equal = values.chunk_by(|one, other| one.0 == other.0).map(|equal| {
            total += equal.iter().map(|it| it.1).sum::<f64>();
            (equal[0].0, total)
        });
        equal.collect()
    }
}

fn weight(runs: &[&Violating]) -> f64 {
    runs.iter().map(|run| run.weight).sum()
}

/// The drivers, the greatest first, and a run that is typical of the first.
pub(super) fn explain(
    lab: &Lab,
    violating: &[Violating],
    others: &[BTreeMap<Class, Drawn>],
) -> (Vec<Driver>, Option<Example>) {
    let mut left: Vec<_> = violating.iter().collect();
    let (all, mut typical) = (weight(&left), left.clone());
    let classes: BTreeMap<_, _> = violating.iter().flat_map(|run| &run.drawn).collect();
    let tails =
        classes.into_keys().flat_map(|class| [Side::High, Side::Low].map(|it| (*class, it)));
    let features =
        tails.map(|(class, side)| (0..KEPT).map(move |rank| Feature { class, side, rank }));
    let features: Vec<Vec<_>> = features.map(Vec::from_iter).collect();
    let usual = |feature: Feature, value| {
        let count = others.iter().filter(|drawn| feature.of(drawn) >= Some(value)).count();
        count as f64 / others.len() as f64
    };

    let mut drivers = Vec::new();
    while drivers.len() < MOST_DRIVERS && !others.is_empty() {
        // The one bound that takes in the most risk and the fewest other runs.
        let bounds = features.iter().flatten().flat_map(|&feature| {
            let gain =
                move |(value, weight)| (weight / all - 3.0 * usual(feature, value), feature, value);
            feature.reach(&left).into_iter().map(gain)
        });
        let best = bounds.reduce(|best, other| if other.0 > best.0 { other } else { best });
        let Some((_, feature, value)) = best.filter(|best| best.0 >= LEAST_SHARE) else { break };
        let group: Vec<_> =
            left.extract_if(.., |run| feature.of(&run.drawn) >= Some(value)).collect();

        let worth = weight(&group).powi(2) / group.iter().map(|it| it.weight.powi(2)).sum::<f64>();
        let is_telling = |usual: f64| {
            let chance = usual.max(1.0 / others.len() as f64);
            usual < UNUSUAL && TYPICAL * worth * -libm::log(chance) > EVIDENCE
        };
        let marks = features.iter().filter_map(|ranks| {
            let marks = ranks.iter().filter_map(|&feature| {
                let mut reach = feature.reach(&group).into_iter();
                let (value, _) = reach.find(|(_, reached)| *reached >= TYPICAL * weight(&group))?;
                Some((usual(feature, value), feature, value)).filter(|it| is_telling(it.0))
            });
            // Of equally unusual ones, the last says the most.
            marks.reduce(|best, other| if other.0 <= best.0 { other } else { best })
        });
        let words = marks.map(|(_, feature, value)| words(lab, feature, value, &group));
        drivers.push(Driver { share: weight(&group) / all, draws: words.collect() });
        if drivers.len() == 1 {
            typical = group;
        }
    }
    let mean = weight(&typical) / typical.len() as f64;
    let heavy = typical.iter().filter(|run| run.weight >= mean / 2.0);
    let example = heavy.min_by_key(|run| run.pushes.len());
    drivers.sort_by(|one, other| other.share.total_cmp(&one.share));
    (drivers, example.map(|run| lab.example(run.seed, &run.pushes)))
}

fn words(
    lab: &Lab,
    Feature { class, side, rank }: Feature,
    value: i64,
    runs: &[&Violating],
) -> String {
    let Class { owner, is_chance, purpose } = class;
    let is_high = side == Side::High;
    let bound = match is_high {
        true => format!("{:#} or more", Time::micros(value)),
        false => format!("{:#} or less", Time::micros(-value)),
    };
    let not = if is_high { "" } else { "not " };
    let what = match owner {
        Owner::Fault(index) => {
            let faults = &lab.variant.plan.faults;
            let names: Vec<_> = lab.twins.of(index).map(|it| faults[it].name.as_str()).collect();
            let name = match names[..] {
                [one] => format!("“{one}”"),
                [one, other] => format!("“{one}” or “{other}”"),
                _ => format!("“{}” or its like", names[0]),
            };
            let kind = faults[index].effect.kind();
            match purpose {
                _ if is_chance => format!("{name} {not}firing"),
                "wait" => format!("a wait of {bound} before {name}"),
                "length" => {
                    let during = is_high.then(|| during(lab, &names, runs)).flatten();
                    format!("a {kind} ({name}) for {bound}{}", clause(" during ", during))
                }
                _ => format!("a {kind} ({name}) by {bound}"),
            }
        }
        Owner::Link if purpose == "loss" => format!("a message {not}being lost"),
        _ if is_chance => format!("the chance of “{purpose}” {not}coming up"),
        Owner::Link | Owner::Node => format!("“{purpose}” of {bound}"),
    };
    if rank == 0 { what } else { format!("{what}, at least {} times", rank + 1) }
}

/// What the node believes as the longest firing of these faults hits it, if that is nearly always the same.
fn during(lab: &Lab, faults: &[&str], runs: &[&Violating]) -> Option<String> {
    let belief = |run: &&Violating| {
        let plan = Plan { draws: lab.draws(&run.pushes), ..(*lab.variant.plan).clone() };
        let outcome = lab.variant.model.run(&Arc::new(plan), run.seed, Observer::tracing(true));
        let trace = outcome.ok()?.trace?;
        let firings =
            trace.firings.iter().filter(|firing| faults.contains(&firing.fault.name.as_str()));
        let longest = firings.max_by_key(|it| it.fault.length.as_ref().map(|it| it.longest()))?;
        let Target::These(nodes) = &longest.fault.nodes else { return None };
        let open = trace.intervals.iter().find(|it| {
            let is_open = it.start <= longest.time && it.end.is_none_or(|end| end >= longest.time);
            it.bar == Bar::Belief && nodes.contains(&it.node) && is_open
        });
        // What follows a comma is of this one time: a token, a term.
        open?.label.split(',').next().map(|label| format!("“{label}”"))
    };
    let beliefs: Vec<_> = runs.iter().take(TRACED).filter_map(belief).collect();
    let is_common =
        |one: &&String| beliefs.iter().filter(|other| other == one).count() >= TRACED - 1;
    beliefs.iter().find(is_common).cloned()
}
