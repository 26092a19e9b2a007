//! Axes: where a value lies along one, and which values are labelled.

use crate::{
    kernel::Unit,
    render::{
        canvas::Font,
        tables::numbers::{grouped, percent, significant},
    },
};

#[derive(Clone, PartialEq)]
enum Spacing {
    Linear,
    /// Linear, with no tick between two whole numbers.
    Whole,
    Logarithmic,
    /// The values 0, 1, 2… have these names.
    Named(Vec<String>),
}

#[derive(Clone)]
pub(super) struct Scale {
    low: f64,
    high: f64,
    unit: Unit,
    spacing: Spacing,
}

/// The least and the greatest, or zeroes if there is none.
pub(super) fn extremes(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let values = values.into_iter().filter(|value| value.is_finite()).map(|value| [value; 2]);
    let both = values.reduce(|one, other| [one[0].min(other[0]), one[1].max(other[1])]);
    both.unwrap_or_default().map(|value| value.clamp(-1e30, 1e30))
}

/// The least of 1, 2, 5, 10, 20… at any power of ten that is `least` or more.
pub(super) fn round_step(least: f64) -> f64 {
    let power = libm::exp10(libm::log10(least).floor());
    [1.0, 2.0, 5.0].into_iter().find(|it| it * power >= least * 0.999).unwrap_or(10.0) * power
}

impl Scale {
    pub fn linear([low, high]: [f64; 2], unit: Unit) -> Self {
        let is_flat = high - low <= 1e-12_f64.max(high.abs() * 1e-12);
        let (low, high) = match is_flat {
            true if low.abs() <= 1e-12 => (0.0, 1.0),
            true => (low - low.abs() / 2.0, high + high.abs() / 2.0),
            false => (low, high),
        };
        Self { low, high, unit, spacing: Spacing::Linear }
    }

    /// A linear scale that takes in zero and ends at round values.
    pub fn from_zero([low, high]: [f64; 2], unit: Unit) -> Self {
        Self::linear([low.min(0.0), high.max(0.0)], unit).rounded()
    }

    /// The same, unless the values lie so close together that they would look flat from zero.
    pub fn fitted([low, high]: [f64; 2], unit: Unit) -> Self {
        match low > 0.8 * high && low < 0.999 * high {
            true => Self::linear([low, high], unit).rounded(),
            false => Self::from_zero([low, high], unit),
        }
    }

    /// Both ends must be above zero.
    pub fn logarithmic([low, high]: [f64; 2], unit: Unit) -> Self {
        Self { low, high: high.max(2.0 * low), unit, spacing: Spacing::Logarithmic }
    }

    /// A log scale from one power of ten to another, round those of the rates that are above zero.
    pub fn of_risks(rates: impl Iterator<Item = f64>) -> Self {
        let ends = extremes(rates.filter(|rate| *rate > 0.0)).map(|end| end.max(1e-30));
        Self::logarithmic(if ends[1] > 1e-30 { ends } else { [1e-6, 1.0] }, Unit::Count).rounded()
    }

    pub fn named(names: Vec<String>) -> Self {
        let high = names.len() as f64 - 0.5;
        Self { low: -0.5, high, unit: Unit::Count, spacing: Spacing::Named(names) }
    }

    /// The same, for values that are all whole numbers if `is_whole`.
    pub fn whole_if(self, is_whole: bool) -> Self {
        let is_whole = is_whole && self.unit == Unit::Count && self.spacing == Spacing::Linear;
        if is_whole { Self { spacing: Spacing::Whole, ..self } } else { self }
    }

    /// The same, widened to round values.
    pub fn rounded(self) -> Self {
        let (low, high) = if self.is_logarithmic() {
            let [low, high] = [self.low, self.high].map(libm::log10);
            (libm::exp10((low + 1e-9).floor()), libm::exp10((high - 1e-9).ceil()))
        } else {
            let step = round_step((self.high - self.low) / 6.0);
            ((self.low / step + 1e-9).floor() * step, (self.high / step - 1e-9).ceil() * step)
        };
        Self { low, high, ..self }
    }

    pub fn is_logarithmic(&self) -> bool {
        self.spacing == Spacing::Logarithmic
    }

    pub fn ends(&self) -> [f64; 2] {
        [self.low, self.high]
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let share = match self.is_logarithmic() {
            true => libm::log10(value / self.low) / libm::log10(self.high / self.low),
            false => (value - self.low) / (self.high - self.low),
        };
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }

    /// As many labelled places, each a share of the axis, as fit side by side in `length`.
    pub fn ticks_across(&self, length: f64, font: Font) -> Vec<(f64, String)> {
        let fits = |ticks: &Vec<(f64, String)>| {
            ticks.windows(2).all(|pair| {
                let half_widths = (font.width(&pair[0].1) + font.width(&pair[1].1)) / 2.0;
                (pair[1].0 - pair[0].0) * length >= half_widths + 10.0
            })
        };
        let most = match &self.spacing {
            Spacing::Named(names) => names.len().min(60),
            _ => (length / 48.0) as usize,
        };
        let mut choices = (1..=most.max(1)).rev().map(|most| self.ticks(most, length, font));
        choices.find(fits).unwrap_or_default()
    }

    /// As many as fit one above the other.
    pub fn ticks_down(&self, length: f64, font: Font) -> Vec<(f64, String)> {
        let pitch = if matches!(self.spacing, Spacing::Named(_)) { 16.0 } else { 30.0 };
        self.ticks(((length / pitch) as usize).max(2), f64::INFINITY, font)
    }

    fn ticks(&self, most: usize, length: f64, font: Font) -> Vec<(f64, String)> {
        let is_inside = |value: &f64| (self.low * 0.999..=self.high * 1.001).contains(value);
        let values: Vec<f64> = match &self.spacing {
            Spacing::Named(names) => {
                let stride = names.len().div_ceil(most).max(1);
                let room = (length / names.len() as f64 * stride as f64 - 10.0).clamp(60.0, 160.0);
                let tick = |(index, name): (usize, &String)| {
                    (self.share(index as f64), font.shorten(name, room))
                };
                return names.iter().enumerate().step_by(stride).map(tick).collect();
            }
            Spacing::Logarithmic => {
                let [first, last] = self.ends().map(|end| libm::log10(end).floor() as i32);
                let powers = (first..=last + 1).map(|power| libm::exp10(f64::from(power)));
                let all = powers.clone().flat_map(|it| [it, 2.0 * it, 5.0 * it]).filter(is_inside);
                match all.clone().count() <= most + 1 {
                    true => all.collect(),
                    false => {
                        let powers = powers.filter(is_inside);
                        let stride = powers.clone().count().div_ceil(most + 1).max(1);
                        powers.step_by(stride).collect()
                    }
                }
            }
            Spacing::Linear | Spacing::Whole => {
                let step = round_step((self.high - self.low) / most.min(10) as f64);
                let step = if self.spacing == Spacing::Whole { step.max(1.0) } else { step };
                let first = (self.low / step - 1e-6).ceil() as i64;
                let last = (self.high / step + 1e-6).floor() as i64;
                (first..=last).map(|count| count as f64 * step).collect()
            }
        };
        values.into_iter().map(|value| (self.share(value), self.label(value))).collect()
    }

    /// A round value with its unit. Along a linear axis every time has the same unit.
    pub fn label(&self, value: f64) -> String {
        let size = if self.is_logarithmic() { value } else { self.low.abs().max(self.high.abs()) };
        match self.unit {
            Unit::Count if self.is_logarithmic() && value < 0.000_999 => significant(value),
            Unit::Count => plain(value),
            Unit::Fraction if (0.0..=1.0).contains(&value) => percent(value),
            Unit::Fraction => plain(100.0 * value) + "%",
            Unit::Seconds if size < 0.000_999 => plain(value * 1e6) + "us",
            Unit::Seconds if size < 0.999 => plain(value * 1e3) + "ms",
            Unit::Seconds => plain(value) + "s",
        }
    }
}

/// A number without the dust that arithmetic leaves on it.
fn plain(value: f64) -> String {
    let sign = if value < -1e-12 { "−" } else { "" };
    match value.abs() {
        size if size >= 1e12 => format!("{sign}{size:.3e}"),
        size if size >= 1e3 && (size - size.round()).abs() < 1e-6 => {
            sign.to_owned() + &grouped(size.round() as u64)
        }
        size => format!("{sign}{size:.9}").trim_end_matches('0').trim_end_matches('.').into(),
    }
}
