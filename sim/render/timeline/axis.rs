//! From time to place: one scale for all the busy stretches, and breaks between them.

use crate::kernel::Time;

/// A gap between two things drawn becomes a break if it would take more than this share of the axis,
const WIDEST_GAP: f64 = 0.11;
/// and is this many times as long as the short gaps that need the room.
const CONTRAST: i64 = 8;
const NARROWEST_BREAK: f64 = 36.0;
const WIDEST_BREAK: f64 = 110.0;
/// The room on each side of a stretch's outermost moments.
const MARGIN: f64 = 12.0;

/// Time in which the scale is constant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub start: Time,
    pub end: Time,
    pub left: f64,
    pub right: f64,
}

pub(super) struct Axis {
    /// In order, and never empty. What lies between two of them is compressed.
    pub stretches: Vec<Stretch>,
    pub left: f64,
    pub right: f64,
    /// Pixels for each microsecond.
    scale: f64,
}

impl Axis {
    /// An axis that gives room to each of `moments`, of which there must be one.
    pub fn new(mut moments: Vec<Time>, left: f64, right: f64) -> Self {
        moments.sort_unstable();
        moments.dedup();
        if let [only] = moments[..] {
            moments.push(only + Time::millis(1));
        }
        let width = right - left;
        let gap = |index: usize| (moments[index + 1] - moments[index]).as_micros();
        let mut gaps: Vec<usize> = (0..moments.len() - 1).collect();
        gaps.sort_by_key(|&index| -gap(index));
        let short = gap(gaps[gaps.len() * 2 / 3]);

        // A few moments are easy to tell apart, and best seen in proportion.
        let contrast = if gaps.len() < 5 { 40 * CONTRAST } else { CONTRAST };

        let break_width = |breaks: usize| {
            (0.25 * width / breaks.max(1) as f64).clamp(NARROWEST_BREAK, WIDEST_BREAK)
        };
        let room = |breaks: usize| {
            width - 2.0 * MARGIN - breaks as f64 * (break_width(breaks) + 2.0 * MARGIN)
        };
        let mut kept: i64 = gaps.iter().map(|&index| gap(index)).sum();
        let mut breaks = 0;
        while let Some(&index) = gaps.get(breaks)
            && gap(index) as f64 > WIDEST_GAP * kept as f64
            && gap(index) / contrast > short
            && gap(index) as f64 / kept as f64 * room(breaks) > break_width(breaks) + 2.0 * MARGIN
            && room(breaks + 1) > 0.3 * width
        {
            kept -= gap(index);
            breaks += 1;
        }
        let mut scale = room(breaks) / kept as f64;
        // Room that the stretches have no use for goes to the breaks, where the long bars are.
        let mut break_width = break_width(breaks);
        if let Some(&widest) = gaps.get(breaks).filter(|_| breaks > 0) {
            scale = scale.min(WIDEST_GAP * width / gap(widest) as f64);
            break_width += (room(breaks) - scale * kept as f64) / breaks as f64;
        }

        let mut ends = gaps[..breaks].to_vec();
        ends.sort_unstable();
        ends.push(moments.len() - 1);
        let (mut stretches, mut first, mut x) = (Vec::new(), 0, left + MARGIN);
        for last in ends {
            let (start, end) = (moments[first], moments[last]);
            let right = x + (end - start).as_micros() as f64 * scale;
            stretches.push(Stretch { start, end, left: x, right });
            (first, x) = (last + 1, right + break_width + 2.0 * MARGIN);
        }
        Self { stretches, left, right, scale }
    }

    pub fn start(&self) -> Time {
        self.stretches[0].start
    }

    pub fn end(&self) -> Time {
        self.stretches[self.stretches.len() - 1].end
    }

    /// A time that is off the axis is at its edge.
    pub fn x(&self, time: Time) -> f64 {
        let next = self.stretches.partition_point(|stretch| stretch.start <= time);
        let Some(stretch) = next.checked_sub(1).map(|index| &self.stretches[index]) else {
            let before = (self.start() - time).as_micros() as f64 * self.scale;
            return (self.stretches[0].left - before).max(self.left);
        };
        let linear = stretch.left + (time - stretch.start).as_micros() as f64 * self.scale;
        match self.stretches.get(next) {
            Some(next) if time > stretch.end => {
                let share = (time - stretch.end).as_secs() / (next.start - stretch.end).as_secs();
                stretch.right + share * (next.left - stretch.right)
            }
            _ => linear.min(self.right),
        }
    }

    pub fn is_to_scale(&self, time: Time) -> bool {
        self.stretches.iter().any(|stretch| (stretch.start..=stretch.end).contains(&time))
    }

    /// Whether all of the time from `start` to `end` is inside one break.
    pub fn compresses(&self, start: Time, end: Time) -> bool {
        self.stretches.windows(2).any(|pair| pair[0].end < start && end < pair[1].start)
    }

    /// Each break's left and right, and the time that passes in it.
    pub fn breaks(&self) -> impl Iterator<Item = (f64, f64, Time)> {
        self.stretches.windows(2).map(|pair| {
            (pair[0].right + MARGIN, pair[1].left - MARGIN, pair[1].start - pair[0].end)
        })
    }

    /// The round interval between ticks.
    fn step(&self) -> i64 {
        let least = 80.0 / self.scale;
        let steps = (0..17).flat_map(|power| [1, 2, 5].map(|digit| digit * 10i64.pow(power)));
        steps.into_iter().find(|&step| step as f64 >= least).unwrap_or(i64::MAX)
    }

    /// Round times inside the stretches. One that is too short to have any gives its start.
    pub fn ticks(&self) -> Vec<Time> {
        let step = self.step();
        let within = |stretch: &Stretch| {
            let first = (stretch.start.as_micros() + step - 1) / step;
            let round = first..=stretch.end.as_micros() / step;
            match round.is_empty() {
                true => vec![stretch.start],
                false => round.map(|count| Time::micros(count * step)).collect(),
            }
        };
        self.stretches.iter().flat_map(within).collect()
    }

    /// A time, with as many places as this scale can tell apart.
    pub fn label(&self, time: Time) -> String {
        let (unit, digits) = if time < Time::secs(1) { ("ms", 3) } else { ("s", 6) };
        let (micros, size) = (time.as_micros(), 10i64.pow(digits as u32));
        // Below a millisecond, only the ticks' own places are worth reading.
        let finest = self.step().ilog10() as i32;
        let places =
            (digits - if finest > 3 { finest - 1 } else { finest }).clamp(0, digits) as usize;
        let fraction = format!("{:01$}", micros % size, digits as usize);
        let number = format!("{}.{}", micros / size, fraction[..places].trim_end_matches('0'));
        number.trim_end_matches('.').to_owned() + unit
    }
}
