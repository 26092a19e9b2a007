//! The agenda's first choice: a timing wheel, which takes and gives an entry with no search.

use super::{Due, Entry};
use crate::kernel::Time;

/// One place for each tick of 256 µs. So it reaches 16 ms ahead, past most messages' arrival.
const TICK_BITS: u32 = 8;
const PLACES: usize = u64::BITS as usize;

pub(super) struct Wheel {
    places: [Entry; PLACES],
    /// One bit for each place in use.
    taken: u64,
    /// The earliest tick that it can hold.
    tick: i64,
}

impl Default for Wheel {
    fn default() -> Self {
        let unused = Entry { time: Time::ZERO, key: 0, serial: 0, due: Due::Boot(0) };
        Self { places: [unused; PLACES], taken: 0, tick: 0 }
    }
}

fn tick_of(time: Time) -> i64 {
    time.as_micros() >> TICK_BITS
}

impl Wheel {
    /// The place for an entry due at `time`, unless that is out of reach or taken.
    #[inline(always)]
    pub fn claim(&mut self, time: Time) -> Option<&mut Entry> {
        let place = tick_of(time) as usize % PLACES;
        let is_in_reach = (0..PLACES as i64).contains(&(tick_of(time) - self.tick));
        (is_in_reach && self.taken & 1 << place == 0).then(|| {
            self.taken |= 1 << place;
            &mut self.places[place]
        })
    }

    /// Takes out the earliest entry, unless `rival` comes before it.
    #[inline(always)]
    pub fn pop_before(&mut self, rival: Option<&Entry>) -> Option<Entry> {
        let ahead = self.taken.rotate_right(self.tick as u32).trailing_zeros();
        let tick = self.tick + i64::from(ahead);
        let place = tick as usize % PLACES;
        if self.taken == 0 || rival.is_some_and(|rival| *rival > self.places[place]) {
            return None;
        }
        (self.tick, self.taken) = (tick, self.taken ^ 1 << place);
        Some(self.places[place])
    }

    /// Moves its reach on to `now`, which must not be past any of its entries.
    #[inline(always)]
    pub fn turn_to(&mut self, now: Time) {
        self.tick = self.tick.max(tick_of(now));
    }
}
