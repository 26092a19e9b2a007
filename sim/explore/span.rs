//! The range of one setting that a search may try, and the round values within it.

use super::{Stop, statistics::BILLION};
use crate::{
    kernel::Time,
    scenario::{Scenario, Variant},
};
use serde_json::Value;

const GRID_STEPS: i64 = 8;

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Micros,
    Whole,
    Billionths,
}

/// A setting and the range to search, in whole units of its scale.
pub(crate) struct Span {
    pub(super) path: String,
    scale: Scale,
    pub(super) from: i64,
    pub(super) to: i64,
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

    pub(super) fn value(&self, at: i64) -> Value {
        match self.scale {
            Scale::Micros => Time::micros(at).to_string().into(),
            Scale::Whole => at.into(),
            Scale::Billionths => (at as f64 / BILLION).into(),
        }
    }

    pub(super) fn resolve(
        &self,
        scenario: &Scenario,
        variant: &str,
        at: i64,
    ) -> Result<Variant, Stop> {
        Ok(scenario.variant_at(variant, &[(&self.path, &self.value(at))])?)
    }

    /// Both ends, and round values between them.
    pub(super) fn grid(&self) -> impl Iterator<Item = i64> {
        let gap = ((self.to - self.from) / GRID_STEPS).max(1);
        let inner = (1..GRID_STEPS).map(move |step| rounded(self.from + gap * step, gap / 2));
        inner.filter(|at| (self.from..self.to).contains(at)).chain([self.from, self.to])
    }

    /// A round value between two others, unless they are as close as is worth saying: three
    /// significant digits, and a two-hundredth of the range, times `coarseness`.
    pub(super) fn between(&self, one: i64, other: i64, coarseness: i64) -> Option<i64> {
        let (low, high, range) = (one.min(other), one.max(other), self.to - self.from);
        let digits = low.abs().max(high.abs()) / 100;
        let finest = digits.min(range / 200).max(range / 1_000_000) * coarseness;
        let middle = rounded(low.midpoint(high), finest.max((high - low) / 4));
        (low < middle && middle < high).then_some(middle)
    }
}

/// The nearest multiple of the largest power of ten within `grain`.
fn rounded(value: i64, grain: i64) -> i64 {
    let step = 10i64.pow(grain.max(1).ilog10());
    (value + step / 2).div_euclid(step) * step
}
