//! A distribution given as bands of time, each with a weight: a histogram, or percentiles.

use super::{Time, distribution::fraction};
use std::sync::Arc;

/// What is left of a gap is kept in about this many bands.
const BANDS_OF_A_REMAINDER: f64 = 1_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Band {
    low: Time,
    high: Time,
    weight: f64,
    /// The weight of all later bands. Summing from the top keeps the far tail exact.
    later: f64,
}

/// Bands of time that do not overlap, each with a weight. Within a band, draws are spread evenly.
#[derive(Clone, Debug, PartialEq)]
pub struct Bands(Arc<[Band]>);

impl Bands {
    /// From `(low, high, weight)` in rising order. None if they are out of order, or weigh nothing.
    pub(crate) fn new(bands: impl IntoIterator<Item = (Time, Time, f64)>) -> Option<Self> {
        let bands = bands.into_iter().filter(|band| band.2 != 0.0);
        let mut bands: Vec<_> =
            bands.map(|(low, high, weight)| Band { low, high, weight, later: 0.0 }).collect();
        let mut total = 0.0;
        for band in bands.iter_mut().rev() {
            (band.later, total) = (total, total + band.weight);
        }
        let is_sound = bands.iter().all(|band| band.low <= band.high && band.weight > 0.0)
            && bands.windows(2).all(|pair| pair[0].high <= pair[1].low);
        (is_sound && total.is_normal()).then(|| Self(bands.into()))
    }

    /// Each distinct value as a band of no width, with the sum of its weights.
    pub(crate) fn of_points(points: impl IntoIterator<Item = (Time, f64)>) -> Option<Self> {
        let mut points: Vec<_> = points.into_iter().collect();
        points.sort_by_key(|point| point.0);
        let equal = points.chunk_by(|one, other| one.0 == other.0);
        Self::new(equal.map(|all| (all[0].0, all[0].0, all.iter().map(|point| point.1).sum())))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Time, Time, f64)> {
        self.0.iter().map(|band| (band.low, band.high, band.weight))
    }

    pub(super) fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(super) fn ends(&self) -> [Time; 2] {
        [self.0[0].low, self.0[self.0.len() - 1].high]
    }

    fn total(&self) -> f64 {
        self.0[0].later + self.0[0].weight
    }

    pub(super) fn sample(&self, word: u64) -> Time {
        let above = (1.0 - fraction(word)) * self.total();
        let band = self.0[self.0.partition_point(|band| band.later >= above).min(self.0.len() - 1)];
        let down = (band.high - band.low).as_micros() as f64 * (above - band.later) / band.weight;
        (band.high - Time::micros(down as i64)).max(band.low)
    }

    /// The share of draws that are longer than `time`.
    pub(super) fn share_above(&self, time: Time) -> f64 {
        let Some(band) = self.0.get(self.0.partition_point(|band| band.high <= time)) else {
            return 0.0;
        };
        let part = match time < band.low {
            true => 1.0,
            false => (band.high - time).as_secs() / (band.high - band.low).as_secs(),
        };
        (band.later + band.weight * part) / self.total()
    }

    /// Where these are the gaps between events, the wait from a random moment until the next one.
    /// A moment is likelier to fall in a long gap, so the density at `t` is the share above `t`.
    pub(crate) fn remainder(&self) -> Option<Self> {
        let (mut pieces, mut from) = (Vec::new(), Time::ZERO);
        for Band { low, high, weight, later } in self.0.iter().copied() {
            pieces.push((low, (low - from).as_secs() * (later + weight)));
            for quarter in (1..=4).filter(|_| high > low) {
                let density = later + weight * (4.5 - f64::from(quarter)) / 4.0;
                let end = low + (high - low) * quarter.into() / 4;
                pieces.push((end, (high - low).as_secs() / 4.0 * density));
            }
            from = high;
        }
        let least = pieces.iter().map(|piece| piece.1).sum::<f64>() / BANDS_OF_A_REMAINDER;
        let (mut bands, mut start, mut gathered) = (Vec::new(), Time::ZERO, 0.0);
        for (end, weight) in pieces {
            gathered += weight;
            if gathered >= least {
                bands.push((
                    std::mem::replace(&mut start, end),
                    end,
                    std::mem::take(&mut gathered),
                ));
            }
        }
        Self::new(bands.into_iter().chain([(start, from, gathered)]))
    }
}
