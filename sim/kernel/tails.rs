//! How rare a duration is, and which duration is that rare.

use super::{Bands, Dist, Time, distribution::Z_99};
use std::{cell::RefCell, collections::VecDeque, f64::consts::SQRT_2, sync::Arc};

/// How many lists of values a thread keeps in order.
const LISTS_KEPT: usize = 16;

thread_local! {
    /// A list keeps the order in which it was written, as seeds depend on that.
    static SORTED: RefCell<VecDeque<(Arc<[Time]>, Bands)>> = const { RefCell::new(VecDeque::new()) };
}

impl Dist {
    /// The same draws as bands, if they are measured values.
    pub(crate) fn bands(&self) -> Option<Bands> {
        let values = match self {
            Self::Bands(bands) => return Some(bands.clone()),
            Self::Values(values) => values,
            _ => return None,
        };
        SORTED.with_borrow_mut(|lists| {
            if let Some((_, bands)) = lists.iter().find(|(list, _)| Arc::ptr_eq(list, values)) {
                return Some(bands.clone());
            }
            let bands = Bands::of_points(values.iter().map(|value| (*value, 1.0)))?;
            lists.push_front((values.clone(), bands.clone()));
            lists.truncate(LISTS_KEPT);
            Some(bands)
        })
    }

    /// The share of draws that are longer than `time`.
    pub(crate) fn share_above(&self, time: Time) -> f64 {
        // A continuous draw is rounded to the nearest microsecond.
        let edge = time.as_secs() + 0.5e-6;
        match *self {
            _ if time >= Time::LONGEST => 0.0,
            Self::Fixed(only) => f64::from(time < only),
            Self::Uniform(low, high) => {
                let count = (high - low).as_micros() as f64 + 1.0;
                ((high - time).as_micros() as f64 / count).clamp(0.0, 1.0)
            }
            Self::Exp(_) | Self::LogNormal(..) if edge < 0.0 => 1.0,
            Self::Exp(mean) => libm::exp(-edge / mean.as_secs()),
            Self::LogNormal(median, p99) => {
                let sigma = libm::log(p99.as_secs() / median.as_secs()) / Z_99;
                libm::erfc(libm::log(edge / median.as_secs()) / sigma / SQRT_2) / 2.0
            }
            Self::Values(_) | Self::Bands(_) => self.bands().map_or(0.0, |it| it.share_above(time)),
        }
    }

    pub(crate) fn median(&self) -> Time {
        self.passed_by(0.5)
    }

    /// The shortest duration that less than `share` of the draws pass.
    pub(crate) fn passed_by(&self, share: f64) -> Time {
        let (mut low, mut high) = (-Time::LONGEST, Time::LONGEST);
        while low < high {
            let middle = low + (high - low) / 2;
            if self.share_above(middle) < share {
                high = middle;
            } else {
                low = middle + Time::micros(1);
            }
        }
        high
    }
}
