//! What a run runs on: madsim under `--cfg madsim`, and otherwise nothing but the calling thread.
//! No other file knows which, and a run's digest is the same on both.

pub(super) use chosen::Host;

#[cfg(madsim)]
mod chosen {
    use crate::kernel::Time;
    use madsim::{runtime::Runtime, time::TimeHandle};
    use std::time::Duration;

    /// Inside madsim, the standard library's clocks follow true time, its entropy follows the
    /// seed, and no thread can start.
    pub struct Host {
        clock: TimeHandle,
        now: Time,
    }

    impl Host {
        pub fn run<T>(seed: u64, work: impl FnOnce(&mut Self) -> T) -> T {
            let runtime = Runtime::with_seed_and_config(seed, madsim::Config::default());
            runtime.block_on(async {
                work(&mut Self { clock: TimeHandle::current(), now: Time::ZERO })
            })
        }

        pub fn set_clock(&mut self, now: Time) {
            if now > self.now {
                self.clock.advance(Duration::from_micros((now - self.now).as_micros() as u64));
                self.now = now;
            }
        }
    }
}

#[cfg(not(madsim))]
mod chosen {
    use crate::kernel::Time;

    pub struct Host;

    impl Host {
        pub fn run<T>(_seed: u64, work: impl FnOnce(&mut Self) -> T) -> T {
            work(&mut Self)
        }

        pub fn set_clock(&mut self, _now: Time) {}
    }
}
