//! Splits seeds among machines, and joins their results.

use super::{Body, Heading, Results, Risk, Summary, VariantHeading};
use crate::scenario::Problem;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt, ops::Range, str::FromStr};

const MAX_SHARDS: u32 = 100_000;

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Its stretch of `seeds`, which is empty if there are too few to go round.
    pub fn share(self, seeds: &Range<u64>) -> Range<u64> {
        let total = u128::from(seeds.end.saturating_sub(seeds.start));
        let edge =
            |index| seeds.start + (total * u128::from(index) / u128::from(self.count)) as u64;
        edge(self.index - 1)..edge(self.index)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').map(|(index, count)| (index.parse(), count.parse()));
        match numbers {
            Some((Ok(_), Ok(count))) if count > MAX_SHARDS => {
                Err(format!("{count} shards are past the limit of 100,000 shards"))
            }
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => {
                Ok(Self { index, count })
            }
            _ => Err("a shard is I/N with I from 1 to N, as in 1/4".into()),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// Joins every shard, each with its file's name, into what one machine would have found.
pub(crate) fn merge(
    files: impl IntoIterator<Item = Result<(String, Results), Problem>>,
) -> Result<Results, Problem> {
    let mut seen = BTreeMap::new();
    let mut merged: Option<(String, Shard, Results)> = None;
    for file in files {
        let (name, mut results) = file?;
        let shard =
            whole_shard(&mut results).map_err(|it| it.reworded(|why| format!("{name} {why}")))?;
        merged = Some(match merged {
            None => (name.clone(), shard, results),
            Some((first, first_shard, total)) => {
                let ours = identity(&total, first_shard);
                let differing = ours.into_iter().zip(identity(&results, shard));
                if let Some((ours, theirs)) =
                    differing.into_iter().find(|(one, other)| one != other)
                {
                    return Err(Problem::new(
                        format!("{name} does not match {first}: it has {theirs}, not {ours}"),
                        "run every shard with the same files, flags and release",
                    ));
                }
                // Machines may name the scenario by different paths. The lowest shard's stands.
                let (mut total, mut part, lowest) = match shard.index < first_shard.index {
                    true => (results, total, (name.clone(), shard)),
                    false => (total, results, (first, first_shard)),
                };
                let pairs = summaries(&mut total).into_iter().zip(summaries(&mut part));
                pairs.for_each(|((_, total), (_, part))| total.merge(part));
                let pairs = risks(&mut total).into_iter().zip(risks(&mut part));
                pairs.for_each(|(total, part)| total.merge(part));
                (lowest.0, lowest.1, total)
            }
        });
        if let Some(other) = seen.insert(shard.index, name.clone()) {
            let message = format!("shard {shard} is repeated, in {other} and {name}");
            return Err(Problem::new(message, "give it once"));
        }
    }
    let (_, Shard { count, .. }, total) =
        merged.ok_or_else(|| Problem::bare("there are no shards to merge"))?;
    let missing: Vec<_> = (1..=count).filter(|index| !seen.contains_key(index)).collect();
    let names: Vec<_> = missing.iter().take(20).map(|index| format!("{index}/{count}")).collect();
    let names = names.join(", ");
    match missing.len() {
        0 => Ok(Results { shard: None, ..total }),
        1 => Err(Problem::new(
            format!("shard {names} is missing"),
            format!("run it with --shard {names}"),
        )),
        2..=20 => Err(Problem::new(format!("shards {names} are missing"), "run each with --shard")),
        all => Err(Problem::bare(format!("shards {names} and {} more are missing", all - 20))),
    }
}

/// The shard that `results` are, if it ran all its seeds.
fn whole_shard(results: &mut Results) -> Result<Shard, Problem> {
    let shard = results
        .shard
        .ok_or_else(|| Problem::new("is not a shard", "make shards with --shard I/N"))?;
    let is_short = |seeds: &Range<u64>, count: u64| {
        let share = shard.share(seeds);
        count != share.end - share.start
    };
    match results.interrupted
        || summaries(results).iter().any(|(seeds, summary)| is_short(seeds, summary.seeds))
        || risks(results).iter().any(|risk| is_short(&risk.weighed, risk.sums.runs))
    {
        true => {
            Err(Problem::new(format!("holds only part of shard {shard}"), "run that shard again"))
        }
        false => Ok(shard),
    }
}

/// Each summary, with the seeds that all shards divide for it.
fn summaries(results: &mut Results) -> Vec<(Range<u64>, &mut Summary)> {
    let mut all = Vec::new();
    match &mut results.body {
        Body::Run(scenarios) => {
            for scenario in scenarios {
                let seeds = &scenario.heading.seed_range;
                all.extend(scenario.variants.iter_mut().map(|it| (seeds.clone(), &mut it.summary)));
            }
        }
        Body::Sweep(sweep) => {
            let points = sweep.variants.iter_mut().flat_map(|variant| &mut variant.points);
            all.extend(points.map(|point| (sweep.heading.seed_range.clone(), &mut point.summary)));
        }
        Body::Threshold(_) | Body::Scan(_) | Body::Risk(_) => {}
    }
    all
}

fn risks(results: &mut Results) -> Vec<&mut Risk> {
    let Body::Risk(result) = &mut results.body else { return Vec::new() };
    result.variants.iter_mut().map(|variant| &mut variant.risk).collect()
}

/// All that two shards must agree on, in words.
fn identity(results: &Results, shard: Shard) -> Vec<String> {
    let mut facts =
        vec![format!("release {}", results.version), format!("{} shards in all", shard.count)];
    let mut describe = |what: String, heading: &Heading, variants: Vec<(&VariantHeading, _)>| {
        let names: Vec<_> = variants.iter().map(|(variant, _)| variant.name.as_str()).collect();
        facts.extend([what, format!("the scenario `{}`", heading.name)]);
        facts.push(format!("seeds {:?}", heading.seed_range));
        facts.push(format!("the variants {}", names.join(", ")));
        for (VariantHeading { name, fingerprint, .. }, summary) in variants {
            facts.push(format!("settings {fingerprint:016x} for `{name}`"));
            let invariants = Option::<&Summary>::into_iter(summary).flat_map(|it| &it.invariants);
            facts.extend(invariants.map(|invariant| {
                format!("`{name}` expecting {} {}", invariant.name, invariant.expectation())
            }));
        }
    };
    match &results.body {
        Body::Run(scenarios) => {
            for scenario in scenarios {
                let variants = scenario.variants.iter().map(|it| (&it.heading, Some(&it.summary)));
                let what = format!("a run of {} scenario(s)", scenarios.len());
                describe(what, &scenario.heading, variants.collect());
            }
        }
        Body::Sweep(sweep) => {
            let axes = sweep.axes.iter();
            let axes = axes.map(|axis| format!("{} values of {}", axis.values.len(), axis.path));
            let what = format!("a sweep over {}", axes.collect::<Vec<_>>().join(" and "));
            let variants = sweep.variants.iter().map(|variant| (&variant.heading, None));
            describe(what, &sweep.heading, variants.collect());
        }
        Body::Risk(risk) => {
            let what = format!("the risk of {} to ±{}", risk.invariant, risk.precision);
            let variants = risk.variants.iter().map(|variant| (&variant.heading, None));
            describe(what, &risk.heading, variants.collect());
            let weighed = risk.variants.iter().map(|variant| &variant.risk.weighed);
            facts.extend(weighed.map(|seeds| format!("seeds {seeds:?} weighed")));
        }
        Body::Threshold(_) | Body::Scan(_) => {}
    }
    facts.push("nothing more".into());
    facts
}
