//! From time to place. Long waits are shortened, but never to less than a shorter one gets.

use crate::kernel::Time;

/// The width that the usual gap between two moments needs.
const USUAL_WIDTH: f64 = 13.0;
/// What lasts longer is wider by at least this power of the ratio: ten times as long, 1.4 as wide.
const GROWTH: f64 = 0.15;
/// Two lengths nearer than this ratio count as equal. Keeping them in order too would leave only
/// an axis that is to scale.
const CLEARLY_LONGER: f64 = 1.2;
/// The room before the first moment, and after the last.
const MARGINS: [f64; 2] = [14.0, 26.0];

pub(crate) struct Axis {
    /// At least two, in order, each with its place. Between two of them time runs evenly.
    pub knots: Vec<(Time, f64)>,
    pub left: f64,
    pub right: f64,
    pub is_linear: bool,
    usual: Time,
}

/// The gap between moments that a third of the gaps are shorter than.
pub(super) fn usual_gap<'a>(lists: impl Iterator<Item = &'a [Time]>) -> Time {
    let gaps = lists.flat_map(|moments| moments.windows(2).map(|pair| pair[1] - pair[0]));
    let mut gaps: Vec<_> = gaps.filter(|gap| *gap > Time::ZERO).collect();
    gaps.sort_unstable();
    gaps.get(gaps.len() / 3).copied().unwrap_or(Time::millis(1))
}

impl Axis {
    /// An axis that gives room to each of `moments`, of which there must be one. `spans` are the
    /// starts and ends of the bars.
    pub fn new(
        mut moments: Vec<Time>,
        usual: Time,
        spans: &[[Time; 2]],
        [left, right]: [f64; 2],
    ) -> Self {
        moments.extend(spans.as_flattened());
        moments.sort_unstable();
        moments.dedup();
        if let [only] = moments[..] {
            moments.push(only + usual);
        }
        let gaps: Vec<_> = moments.windows(2).map(|it| (it[1] - it[0]).as_secs()).collect();
        let room = right - left - MARGINS[0] - MARGINS[1];
        let is_linear = usual.as_secs() / gaps.iter().sum::<f64>() * room >= USUAL_WIDTH / 2.0;
        let widths = match is_linear {
            true => gaps,
            false => {
                let place = |time: Time| moments.partition_point(|&it| it < time);
                let bars = spans.iter().map(|&[start, end]| place(start)..place(end));
                let all = (0..gaps.len()).map(|gap| gap..gap + 1).chain(bars);
                in_order(shortened(&gaps, usual.as_secs(), room), &gaps, all.collect())
            }
        };
        let scale = room / widths.iter().sum::<f64>();
        let places = [0.0].iter().chain(&widths).scan(left + MARGINS[0], |x, width| {
            *x += width * scale;
            Some(*x)
        });
        Self { knots: moments.into_iter().zip(places).collect(), left, right, is_linear, usual }
    }

    pub fn start(&self) -> Time {
        self.knots[0].0
    }

    pub fn end(&self) -> Time {
        self.knots[self.knots.len() - 1].0
    }

    /// A time that is off the axis is at its edge.
    pub fn x(&self, time: Time) -> f64 {
        if time < self.start() || time > self.end() {
            return if time < self.start() { self.left } else { self.right };
        }
        let next = self.knots.partition_point(|knot| knot.0 <= time).min(self.knots.len() - 1);
        let [(start, left), (end, right)] = [self.knots[next - 1], self.knots[next]];
        left + (right - left) * (time - start).as_secs() / (end - start).as_secs()
    }

    /// Each gap that has been shortened much: its left, its right, and the time that passes in it.
    pub fn waits(&self) -> impl Iterator<Item = (f64, f64, Time)> {
        let gaps = self.knots.windows(2).map(|it| (it[0].1, it[1].1, it[1].0 - it[0].0));
        gaps.filter(|gap| !self.is_linear && gap.2 > self.usual * 8)
    }

    /// The round times of an axis that is to scale.
    pub fn round_times(&self) -> Vec<Time> {
        let (start, end) = (self.start().as_micros(), self.end().as_micros());
        let least = (end - start) as f64 * 90.0 / (self.right - self.left);
        let mut steps = (0..17).flat_map(|power| [1, 2, 5].map(|digit| digit * 10i64.pow(power)));
        let step = steps.find(|&step| step as f64 >= least).unwrap_or(end.max(1));
        ((start + step - 1) / step..=end / step).map(|count| Time::micros(count * step)).collect()
    }

    /// A time, with as many places as tell the usual moments apart.
    pub fn label(&self, time: Time) -> String {
        let grain = 10i64.pow(self.usual.as_micros().max(1).ilog10().min(3));
        Time::micros(time.as_micros() / grain * grain).to_string()
    }
}

/// Widths that grow as the logarithm of the gaps, and as nearly in proportion as `room` allows.
fn shortened(gaps: &[f64], usual: f64, room: f64) -> Vec<f64> {
    let width = |gap: f64, knee: f64| libm::log1p(gap / knee);
    let fits = |&knee: &f64| {
        width(usual, knee) / gaps.iter().map(|&gap| width(gap, knee)).sum::<f64>() * room
            >= USUAL_WIDTH
    };
    let mut knees = [1000.0, 300.0, 100.0, 30.0, 10.0, 3.0].into_iter().map(|it| it * usual);
    let knee = knees.find(fits).unwrap_or(usual);
    gaps.iter().map(|&gap| width(gap, knee)).collect()
}

/// Widens gaps until, of any two `spans` of them, one that is clearly longer is wider.
fn in_order(
    mut widths: Vec<f64>,
    gaps: &[f64],
    mut spans: Vec<std::ops::Range<usize>>,
) -> Vec<f64> {
    let sum = |of: &[f64], span: &std::ops::Range<usize>| of[span.clone()].iter().sum::<f64>();
    spans.retain(|span| !span.is_empty());
    spans.sort_by(|one, other| sum(gaps, one).total_cmp(&sum(gaps, other)));
    let lengths: Vec<_> = spans.iter().map(|span| sum(gaps, span)).collect();
    // Each change brings the axis nearer to scale, which meets every demand.
    for _ in 0..200 {
        let (mut level, mut shorter, mut is_settled) = (0.0_f64, 0, true);
        for (span, &length) in spans.iter().zip(&lengths) {
            while lengths[shorter] * CLEARLY_LONGER <= length {
                level =
                    level.max(sum(&widths, &spans[shorter]) / libm::pow(lengths[shorter], GROWTH));
                shorter += 1;
            }
            let least = level * libm::pow(length, GROWTH);
            let lack = least - sum(&widths, span);
            if lack > 0.0 {
                is_settled &= lack < 1e-4 * least;
                span.clone().for_each(|gap| widths[gap] += lack * gaps[gap] / length);
            }
        }
        if is_settled {
            return widths;
        }
    }
    gaps.to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default()
        })]

        #[test]
        fn a_longer_wait_is_never_narrower(
            gaps in prop::collection::vec((1..10i64, 0..8u32), 2..40),
            picks in prop::collection::vec((0..40usize, 0..40usize), 0..12),
        ) {
            let moments: Vec<_> = gaps.iter().scan(Time::ZERO, |time, &(digit, power)| {
                *time += Time::micros(digit * 10i64.pow(power));
                Some(*time)
            }).collect();
            let at = |pick: usize| moments[pick % moments.len()];
            let mut spans: Vec<_> = picks.iter().map(|&(a, b)| [at(a).min(at(b)), at(a).max(at(b))]).collect();
            let usual = usual_gap([&moments[..]].into_iter());
            let axis = Axis::new(moments.clone(), usual, &spans, [0.0, 1000.0]);
            spans.extend(moments.windows(2).map(|it| [it[0], it[1]]));
            spans.sort_by_key(|[start, end]| *end - *start);
            let sizes = spans.iter().map(|&[start, end]| ((end - start).as_secs(), axis.x(end) - axis.x(start)));
            for (short, narrow) in sizes.clone() {
                for (long, wide) in sizes.clone().filter(|it| it.0 > CLEARLY_LONGER * short) {
                    prop_assert!(narrow <= wide + 0.25, "{short} s has {narrow}, {long} s has {wide}");
                }
            }
        }
    }

    #[test]
    fn milliseconds_keep_their_room_beside_half_a_minute() {
        let moments = [0, 4, 9, 15, 30_000, 30_005, 30_011].map(Time::millis).to_vec();
        let axis = Axis::new(moments, Time::millis(5), &[], [0.0, 1000.0]);
        let width = |from, to| axis.x(Time::millis(to)) - axis.x(Time::millis(from));
        assert!(width(4, 9) >= USUAL_WIDTH && width(15, 30_000) > 500.0);
    }
}
