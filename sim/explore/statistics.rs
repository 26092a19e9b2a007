//! Intervals and histograms.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::collections::BTreeMap;

/// The standard normal distribution's 97.5th percentile.
pub(super) const Z_95: f64 = 1.959_963_984_540_054;
/// A metric's values are counted in billionths.
pub(super) const BILLION: f64 = 1e9;

/// Wilson's score interval for a proportion, `z` standard deviations wide on each side.
pub(super) fn wilson(hits: u64, trials: u64, z: f64) -> [f64; 2] {
    let (count, total) = (hits.min(trials) as f64, trials as f64);
    let centre = count + z * z / 2.0;
    let margin = z * (count * (total - count) / total.max(1.0) + z * z / 4.0).sqrt();
    let bound = |edge: f64| edge / (total + z * z);
    [
        if hits == 0 { 0.0 } else { bound(centre - margin) },
        if hits >= trials { 1.0 } else { bound(centre + margin) },
    ]
}

/// The fewest seeds in which `rate` has a 95% interval that leaves `limit` out. None if no number
/// that could be run would do.
pub(super) fn seeds_to_tell_apart(rate: f64, limit: f64) -> Option<u64> {
    let seeds = Z_95 * Z_95 * limit * (1.0 - limit) / ((rate - limit) * (rate - limit));
    (seeds < 1e18).then(|| seeds as u64 + 1)
}

/// Counts of values cut to two significant digits, so that the buckets are the same everywhere.
///
/// In JSON each key is a bucket's edge nearest zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Histogram(BTreeMap<i128, u64>);

/// The width of the bucket that a value falls in.
fn width(billionths: i128) -> i128 {
    10i128.pow(billionths.unsigned_abs().checked_ilog10().unwrap_or(0).saturating_sub(1))
}

impl Histogram {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each bucket that is not empty, in rising order: its low edge, high edge and count.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, f64, u64)> {
        self.0.iter().map(|(&edge, &count)| {
            let (near, width) = (edge as f64 / BILLION, width(edge) as f64 / BILLION);
            if edge < 0 { (near - width, near, count) } else { (near, near + width, count) }
        })
    }

    pub(super) fn add(&mut self, billionths: i128) {
        *self.0.entry(billionths - billionths % width(billionths)).or_default() += 1;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (&edge, &count) in &other.0 {
            let total = self.0.entry(edge).or_default();
            *total = total.saturating_add(count);
        }
    }
}

impl Serialize for Histogram {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let key = |edge: i128| {
            let sign = if edge < 0 { "-" } else { "" };
            let (size, billion) = (edge.unsigned_abs(), BILLION as u128);
            let text = format!("{sign}{}.{:09}", size / billion, size % billion);
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        };
        serializer.collect_map(self.0.iter().map(|(&edge, count)| (key(edge), count)))
    }
}

impl<'de> Deserialize<'de> for Histogram {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bucket = |(key, count): (String, u64)| {
            let (whole, fraction) = key.split_once('.').unwrap_or((&key, ""));
            let edge = format!("{whole}{fraction:0<9.9}").parse();
            Ok((edge.map_err(|_| D::Error::custom(format!("`{key}` is not a bucket")))?, count))
        };
        let buckets = BTreeMap::<String, u64>::deserialize(deserializer)?;
        buckets.into_iter().map(bucket).collect::<Result<_, _>>().map(Self)
    }
}
