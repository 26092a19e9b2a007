//! Finds the value of one setting at which an invariant's rate crosses a limit.
//!
//! A coarse grid shows the shape. Two bisections then find the last value whose 95% interval lies
//! wholly under the limit and the first whose interval lies wholly over it. Every value runs the
//! same seeds, so the rates move together and the pair brackets the true crossing.

use super::{
    Crossing, Finding, Heading, Per, Point, Quest, Risk, Runner, Side, Span, Stop, Summary,
    ThresholdResult, ThresholdVariant, VariantHeading, Verdict,
    price::price,
    risk::{Doubt, PRECISION, assess, index_of},
    statistics::{Z_95, wilson},
};
use crate::scenario::{Scenario, Variant};
use std::{collections::BTreeMap, ops::Range};

/// The seeds at a value double from this until they decide it or run out.
const FIRST_SEEDS: u64 = 100;
/// Looking after each doubling gives chance many tries, so stopping early takes a 99.9% interval.
const Z_EARLY: f64 = 3.290_526_731_491_926;
/// Violations to expect at the limit. Thirty pin a rate down to about a third either way.
const VIOLATIONS_AT_LIMIT: f64 = 30.0;
/// For the estimate of time left: about what one variant costs, in values run on every seed.
const TYPICAL_COST: u64 = 6;
/// The same in runs, for a search by risk.
const TYPICAL_RUNS: u64 = 150_000;
/// An estimate in doubt is taken to be under the limit only if it is by this factor.
const DOUBT: f64 = 1_000.0;

/// The fewest seeds in which no violation at all shows a rate under `max_rate`.
pub(crate) fn seeds_to_support(max_rate: f64) -> u64 {
    (Z_95 * Z_95 * (1.0 - max_rate) / max_rate).ceil() as u64
}

/// Enough seeds to say where a rate crosses `max_rate`, and not only where it falls to nothing.
pub(crate) fn seeds_to_locate(max_rate: f64) -> u64 {
    ((VIOLATIONS_AT_LIMIT / max_rate).round() as u64).max(1_000)
}

/// What to look for.
pub(crate) struct Search {
    pub span: Span,
    pub invariant: String,
    pub max_rate: f64,
    /// With this, each value's rate is a [`Risk`].
    pub per: Option<Per>,
    /// The most that any one value runs.
    pub seeds: Range<u64>,
}

pub(crate) fn threshold(
    runner: &Runner,
    scenario: &Scenario,
    heading: Heading,
    search: &Search,
) -> Result<ThresholdResult, Stop> {
    let Search { span, invariant, .. } = search;
    for variant in &scenario.variants {
        index_of(invariant, variant)?;
        for at in span.grid() {
            span.resolve(scenario, &variant.name, at)?;
        }
    }
    let mut variants = Vec::new();
    for (index, variant) in scenario.variants.iter().enumerate() {
        let cost = (search.seeds.end - search.seeds.start).saturating_mul(TYPICAL_COST);
        let cost = if search.per.is_some() { cost.min(TYPICAL_RUNS) } else { cost };
        runner.guess(cost.saturating_mul((scenario.variants.len() - index) as u64));
        variants.push(Seeker { runner, scenario, search, variant, tried: BTreeMap::new() }.seek()?);
    }
    Ok(ThresholdResult {
        heading,
        path: span.path.clone(),
        from: span.value(span.from),
        to: span.value(span.to),
        invariant: invariant.clone(),
        max_rate: search.max_rate,
        per: search.per,
        variants,
    })
}

/// Where a value's interval lies against the limit.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Below,
    Above,
    /// It holds the limit, or nothing was tested, which is no evidence of a low rate.
    Unclear,
}

struct Trial {
    standing: Standing,
    is_untested: bool,
    /// The wider interval, against which a rise or a fall is judged.
    wide: [f64; 2],
    summary: Summary,
    risk: Option<Risk>,
    /// It has had only a glance, which is not enough to rest an answer on.
    is_provisional: bool,
}

struct Seeker<'a> {
    runner: &'a Runner<'a>,
    scenario: &'a Scenario,
    search: &'a Search,
    variant: &'a Variant,
    tried: BTreeMap<i64, Trial>,
}

impl Seeker<'_> {
    fn seek(mut self) -> Result<ThresholdVariant, Stop> {
        let span = &self.search.span;
        for at in span.grid() {
            self.standing(at)?;
        }
        let crossing = loop {
            let crossing = self.cross()?;
            let answers = match &crossing {
                Some((value, _)) => vec![*value],
                None if self.shape() == Err(Finding::AlwaysBelow) => vec![span.from, span.to],
                None => Vec::new(),
            };
            match answers.into_iter().find(|at| self.tried[at].is_provisional) {
                Some(at) => _ = self.try_value(at, true)?,
                None => break crossing.map(|(_, crossing)| crossing),
            }
        };
        // The bisections may have come upon another crossing.
        let finding = self.shape().err().unwrap_or(Finding::Crossing);
        let shown = crossing.as_ref().map_or(span.value(span.to), |found| found.value.clone());
        let shown = self.scenario.variant_at(&self.variant.name, &[(&span.path, &shown)])?;
        let monotonic = self.is_monotonic();
        let points = self.tried.into_iter().map(|(at, trial)| Point {
            values: vec![span.value(at)],
            summary: trial.summary.without_histograms(),
            risk: trial.risk.map(Box::new),
        });
        let is_priced = self.search.per.is_some() && finding == Finding::Crossing;
        Ok(ThresholdVariant {
            heading: VariantHeading::new(&shown),
            finding,
            monotonic: monotonic && finding != Finding::NotMonotonic,
            crossing: crossing.filter(|_| finding == Finding::Crossing),
            price: if is_priced { price(self.runner, &shown)? } else { None },
            points: points.collect(),
        })
    }

    /// Narrows down the crossing, if the values tried have one. Gives its value's place too.
    fn cross(&mut self) -> Result<Option<(i64, Crossing)>, Stop> {
        let (span, Ok(side)) = (&self.search.span, self.shape()) else { return Ok(None) };
        let mut inwards: Vec<_> = self.standings().collect();
        if side == Side::AtLeast {
            inwards.reverse();
        }
        let edge = inwards.iter().take_while(|(_, is)| *is == Standing::Below).count();
        let value = self.bisect(inwards[edge - 1].0, inwards[edge].0, Standing::Below)?;
        let failing = self.standings().filter(|(_, is)| *is == Standing::Above);
        let failing = failing.map(|(at, _)| at).min_by_key(|at| at.abs_diff(value));
        let fails_at = failing.map(|at| self.bisect(at, value, Standing::Above)).transpose()?;
        let fails_at = fails_at.map(|at| span.value(at));
        Ok(Some((value, Crossing { value: span.value(value), side, fails_at })))
    }

    fn standings(&self) -> impl Iterator<Item = (i64, Standing)> {
        self.tried.iter().map(|(&at, trial)| (at, trial.standing))
    }

    /// The side on which the rate is low, or why there is no one crossing.
    fn shape(&self) -> Result<Side, Finding> {
        use Standing::{Above, Below, Unclear};
        let mut runs: Vec<_> = self.standings().map(|(_, standing)| standing).collect();
        runs.dedup();
        let mut clear: Vec<_> = runs.iter().filter(|standing| **standing != Unclear).collect();
        clear.dedup();
        match runs[..] {
            _ if self.tried.values().all(|trial| trial.is_untested) => Err(Finding::Untested),
            _ if clear.len() > 2 => Err(Finding::NotMonotonic),
            [Below] => Err(Finding::AlwaysBelow),
            [Above] => Err(Finding::AlwaysAbove),
            [Above | Unclear, .., Below] => Ok(Side::AtLeast),
            [Below, .., Above | Unclear] => Ok(Side::AtMost),
            _ => Err(Finding::Undecided),
        }
    }

    fn is_monotonic(&self) -> bool {
        let wide: Vec<_> = self.tried.values().map(|trial| trial.wide).collect();
        let pairs =
            || (0..wide.len()).flat_map(|later| (0..later).map(move |early| (early, later)));
        let rises = pairs().any(|(early, later)| wide[early][1] < wide[later][0]);
        let falls = pairs().any(|(early, later)| wide[early][0] > wide[later][1]);
        !(rises && falls)
    }

    /// The value nearest `outside` that still stands as `wanted`, which `inside` does.
    fn bisect(&mut self, mut inside: i64, mut outside: i64, wanted: Standing) -> Result<i64, Stop> {
        // A risk is known only to a fifth, and each value costs thousands of runs.
        let coarseness = if self.search.per.is_some() { 4 } else { 1 };
        while let Some(middle) = self.search.span.between(inside, outside, coarseness) {
            *(if self.standing(middle)? == wanted { &mut inside } else { &mut outside }) = middle;
        }
        Ok(inside)
    }

    fn standing(&mut self, at: i64) -> Result<Standing, Stop> {
        if let Some(trial) = self.tried.get(&at) {
            return Ok(trial.standing);
        }
        self.try_value(at, false)
    }

    fn try_value(&mut self, at: i64, is_thorough: bool) -> Result<Standing, Stop> {
        let span = &self.search.span;
        let variant = span.resolve(self.scenario, &self.variant.name, at)?;
        let trial = match self.search.per {
            Some(per) => self.by_risk(&variant, per, is_thorough),
            None => self.by_seeds(&variant),
        };
        let trial = trial.map_err(|stop| stop.at(&[(&span.path, &span.value(at))]))?;
        let standing = trial.standing;
        self.tried.insert(at, trial);
        Ok(standing)
    }

    fn against_limit(&self, [low, high]: [f64; 2]) -> Standing {
        match self.search.max_rate {
            limit if high <= limit => Standing::Below,
            limit if low > limit => Standing::Above,
            _ => Standing::Unclear,
        }
    }

    fn by_seeds(&self, variant: &Variant) -> Result<Trial, Stop> {
        let Search { invariant, seeds, .. } = self.search;
        let mut summary = Summary::empty(variant);
        loop {
            let start = seeds.start + summary.seeds;
            let end = start.saturating_add(summary.seeds.max(FIRST_SEEDS)).min(seeds.end);
            summary.merge(&self.runner.summarise(variant, start..end)?);
            if self.runner.is_interrupted() {
                return Err(Stop::Interrupted);
            }
            let result = summary.invariant(invariant).expect("every variant was checked for it");
            let wide = wilson(result.violating_seeds, summary.seeds, Z_EARLY);
            if end == seeds.end || self.against_limit(wide) != Standing::Unclear {
                let standing = match result.verdict {
                    Verdict::Untested | Verdict::Inconclusive => Standing::Unclear,
                    _ => self.against_limit(result.interval),
                };
                let is_untested = result.verdict == Verdict::Untested;
                return Ok(Trial {
                    standing,
                    is_untested,
                    wide,
                    summary,
                    risk: None,
                    is_provisional: false,
                });
            }
        }
    }

    fn by_risk(&self, variant: &Variant, per: Per, is_thorough: bool) -> Result<Trial, Stop> {
        let Search { invariant, seeds, .. } = self.search;
        let wide = |risk: &Risk| risk.rate(per).widened(Z_EARLY / Z_95);
        let standing = |risk: &Risk, [low, high]: [f64; 2]| match risk.doubts[..] {
            [] => self.against_limit([low, high]),
            [Doubt::NoViolation] if risk.example.is_none() => Standing::Below,
            _ if risk.is_none_found() => Standing::Unclear,
            _ => self.against_limit([low, high * DOUBT]),
        };
        let is_settled = |risk: &Risk| match standing(risk, wide(risk)) {
            Standing::Above => !risk.doubts.contains(&Doubt::FewViolations),
            standing => standing == Standing::Below,
        };
        let quest = Quest { invariant, precision: PRECISION, seeds: seeds.clone(), shard: None };
        let glance = (!is_thorough).then_some(&is_settled as &dyn Fn(&Risk) -> bool);
        let (risk, summary) = assess(self.runner, variant, &quest, glance)?;
        Ok(Trial {
            standing: standing(&risk, risk.rate(per).interval),
            is_untested: risk.doubts.contains(&Doubt::Untested),
            wide: wide(&risk),
            is_provisional: !is_thorough,
            summary,
            risk: Some(risk),
        })
    }
}
