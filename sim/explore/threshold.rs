//! Finds the value of one setting at which an invariant's rate crosses a limit.
//!
//! A coarse grid shows the shape. Two bisections then find the last value whose 95% interval lies
//! wholly under the limit and the first whose interval lies wholly over it. Every value runs the
//! same seeds, so the rates move together and the pair brackets the true crossing.

use super::{
    Crossing, Finding, Heading, Point, Runner, Side, Stop, Summary, ThresholdResult,
    ThresholdVariant, VariantHeading, Verdict,
    statistics::{BILLION, Z_95, wilson},
};
use crate::{
    kernel::Time,
    scenario::{Problem, Scenario, Variant},
};
use serde_json::Value;
use std::{collections::BTreeMap, ops::Range};

const GRID_STEPS: i64 = 8;
/// The seeds at a value double from this until they decide it or run out.
const FIRST_SEEDS: u64 = 100;
/// Looking after each doubling gives chance many tries, so stopping early takes a 99.9% interval.
const Z_EARLY: f64 = 3.290_526_731_491_926;
/// Violations to expect at the limit. Thirty pin a rate down to about a third either way.
const VIOLATIONS_AT_LIMIT: f64 = 30.0;
/// For the estimate of time left: about what one variant costs, in values run on every seed.
const TYPICAL_COST: u64 = 6;

/// The fewest seeds in which no violation at all shows a rate under `max_rate`.
pub(crate) fn seeds_to_support(max_rate: f64) -> u64 {
    (Z_95 * Z_95 * (1.0 - max_rate) / max_rate).ceil() as u64
}

/// Enough seeds to say where a rate crosses `max_rate`, and not only where it falls to nothing.
pub(crate) fn seeds_to_locate(max_rate: f64) -> u64 {
    ((VIOLATIONS_AT_LIMIT / max_rate).round() as u64).max(1_000)
}

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Micros,
    Whole,
    Billionths,
}

/// A setting and the range to search, in whole units of its scale.
pub(crate) struct Span {
    path: String,
    scale: Scale,
    from: i64,
    to: i64,
}

impl Span {
    /// Reads `PATH=FROM..TO`.
    pub fn parse(text: &str, scenario: &Scenario) -> Result<Self, Stop> {
        let refuse = |why: &str| Stop::refused(format!("--vary {text} cannot be searched"), why);
        let shape = || refuse("write PATH=FROM..TO, with no steps, as in params.ttl=5s..60s");
        let (path, range) = text.split_once('=').ok_or_else(shape)?;
        let (from, to) =
            range.split_once("..").filter(|_| !range.contains(':')).ok_or_else(shape)?;
        let path = path.trim();
        let (scale, from, to) = match [from, to].map(|end| end.trim().parse::<f64>()) {
            [Ok(from), Ok(to)] => {
                // `1..2` may be a count or a clock rate. Only the setting knows if it takes halves.
                let half = [(path, &Value::from(from + 0.5))];
                let takes_halves = scenario.variant_at(&scenario.variants[0].name, &half).is_ok();
                let (scale, factor) = match takes_halves || from.fract() != 0.0 || to.fract() != 0.0
                {
                    true => (Scale::Billionths, BILLION),
                    false => (Scale::Whole, 1.0),
                };
                if ![from, to].iter().all(|end| (end * factor).abs() <= 1e18) {
                    return Err(refuse("an end is too large, or is not a number"));
                }
                (scale, (from * factor).round() as i64, (to * factor).round() as i64)
            }
            _ => {
                let micros = |end: &str| end.parse().map(Time::as_micros);
                let [from, to] =
                    [from, to].map(|end| micros(end).map_err(|why: String| refuse(&why)));
                (Scale::Micros, from?, to?)
            }
        };
        if from >= to {
            return Err(refuse("FROM must be less than TO"));
        }
        Ok(Self { path: path.into(), scale, from, to })
    }

    fn value(&self, at: i64) -> Value {
        match self.scale {
            Scale::Micros => Time::micros(at).to_string().into(),
            Scale::Whole => at.into(),
            Scale::Billionths => (at as f64 / BILLION).into(),
        }
    }

    fn resolve(&self, scenario: &Scenario, variant: &str, at: i64) -> Result<Variant, Stop> {
        Ok(scenario.variant_at(variant, &[(&self.path, &self.value(at))])?)
    }

    /// Both ends, and round values between them.
    fn grid(&self) -> impl Iterator<Item = i64> {
        let gap = ((self.to - self.from) / GRID_STEPS).max(1);
        let inner = (1..GRID_STEPS).map(move |step| rounded(self.from + gap * step, gap / 2));
        inner.filter(|at| (self.from..self.to).contains(at)).chain([self.from, self.to])
    }

    /// A round value between two others, unless they are as close as is worth saying: three
    /// significant digits, and a two-hundredth of the range.
    fn between(&self, one: i64, other: i64) -> Option<i64> {
        let (low, high, range) = (one.min(other), one.max(other), self.to - self.from);
        let digits = low.abs().max(high.abs()) / 100;
        let finest = digits.min(range / 200).max(range / 1_000_000);
        let middle = rounded(low.midpoint(high), finest.max((high - low) / 4));
        (low < middle && middle < high).then_some(middle)
    }
}

/// The nearest multiple of the largest power of ten within `grain`.
fn rounded(value: i64, grain: i64) -> i64 {
    let step = 10i64.pow(grain.max(1).ilog10());
    (value + step / 2).div_euclid(step) * step
}

/// What to look for.
pub(crate) struct Search {
    pub span: Span,
    pub invariant: String,
    pub max_rate: f64,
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
        let names: Vec<_> =
            variant.model.criteria.invariants.iter().map(|each| each.name).collect();
        if !names.contains(&invariant.as_str()) {
            let what = format!("invariant, in variant `{}`, named", variant.name);
            return Err(Problem::unknown(&what, invariant, names).into());
        }
        for at in span.grid() {
            span.resolve(scenario, &variant.name, at)?;
        }
    }
    let mut variants = Vec::new();
    for (index, variant) in scenario.variants.iter().enumerate() {
        let cost = (search.seeds.end - search.seeds.start).saturating_mul(TYPICAL_COST);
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
    verdict: Verdict,
    /// The wider interval, against which a rise or a fall is judged.
    wide: [f64; 2],
    summary: Summary,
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
        let mut crossing = None;
        if let Ok(side) = self.shape() {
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
            crossing = Some(Crossing { value: span.value(value), side, fails_at });
        }
        // The bisections may have come upon another crossing.
        let finding = self.shape().err().unwrap_or(Finding::Crossing);
        let shown = crossing.as_ref().map_or(span.value(span.to), |found| found.value.clone());
        let shown = self.scenario.variant_at(&self.variant.name, &[(&span.path, &shown)])?;
        let monotonic = self.is_monotonic();
        let points = self.tried.into_iter().map(|(at, trial)| Point {
            values: vec![span.value(at)],
            summary: trial.summary.without_histograms(),
        });
        Ok(ThresholdVariant {
            heading: VariantHeading::new(&shown),
            finding,
            monotonic: monotonic && finding != Finding::NotMonotonic,
            crossing: crossing.filter(|_| finding == Finding::Crossing),
            points: points.collect(),
        })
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
            _ if self.tried.values().all(|trial| trial.verdict == Verdict::Untested) => {
                Err(Finding::Untested)
            }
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
        while let Some(middle) = self.search.span.between(inside, outside) {
            *(if self.standing(middle)? == wanted { &mut inside } else { &mut outside }) = middle;
        }
        Ok(inside)
    }

    fn standing(&mut self, at: i64) -> Result<Standing, Stop> {
        if let Some(trial) = self.tried.get(&at) {
            return Ok(trial.standing);
        }
        let Search { span, invariant, max_rate, seeds } = self.search;
        let variant = span.resolve(self.scenario, &self.variant.name, at)?;
        let against_limit = |[low, high]: [f64; 2]| match () {
            () if high <= *max_rate => Standing::Below,
            () if low > *max_rate => Standing::Above,
            () => Standing::Unclear,
        };
        let mut summary = Summary::empty(&variant);
        loop {
            let start = seeds.start + summary.seeds;
            let end = start.saturating_add(summary.seeds.max(FIRST_SEEDS)).min(seeds.end);
            let more = self.runner.summarise(&variant, start..end);
            summary.merge(&more.map_err(|stop| stop.at(&[(&span.path, &span.value(at))]))?);
            if self.runner.is_interrupted() {
                return Err(Stop::Interrupted);
            }
            let result = summary.invariant(invariant).expect("every variant was checked for it");
            let wide = wilson(result.violating_seeds, summary.seeds, Z_EARLY);
            if end == seeds.end || against_limit(wide) != Standing::Unclear {
                let verdict = result.verdict;
                let standing = match verdict {
                    Verdict::Untested | Verdict::Inconclusive => Standing::Unclear,
                    _ => against_limit(result.interval),
                };
                self.tried.insert(at, Trial { standing, verdict, wide, summary });
                return Ok(standing);
            }
        }
    }
}
