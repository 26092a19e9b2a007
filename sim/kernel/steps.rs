//! The limit on a run's work, which is counted out in stretches.

use super::{Abort, window::STRETCH_STEPS, world::World};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

/// A run of no more steps than this finishes even after Ctrl-C, so that the seeds that count are
/// not just the quick ones.
const STEPS_OF_GRACE: u64 = 500_000;

pub(super) struct Steps {
    limit: u64,
    taken: u64,
    end_of_stretch: u64,
    /// Once this is set, a long run is abandoned.
    stop: Option<Arc<AtomicBool>>,
}

impl Steps {
    pub fn new(limit: u64, stop: Option<Arc<AtomicBool>>) -> Self {
        Self { limit, taken: 0, end_of_stretch: limit.min(STRETCH_STEPS), stop }
    }

    pub fn taken(&self) -> u64 {
        self.taken
    }
}

impl World {
    /// Counts a step. A model's actions count too, so that a loop with no `await` also ends.
    pub fn step(&mut self) {
        self.steps.taken += 1;
        if self.steps.taken > self.steps.end_of_stretch {
            self.begin_stretch();
        }
    }

    #[cold]
    fn begin_stretch(&mut self) {
        let Steps { limit, end_of_stretch: done, ref stop, .. } = self.steps;
        if self.abort.is_some() {
            // The task has had a whole stretch in which to reach an `await`.
            std::panic::resume_unwind(Box::new(()));
        } else if done == limit {
            self.halt(Abort::OutOfSteps(self.now()));
        } else if done > STEPS_OF_GRACE && stop.as_ref().is_some_and(|stop| stop.load(Relaxed)) {
            self.halt(Abort::Interrupted);
        } else {
            self.steps.end_of_stretch = limit.min(done + STRETCH_STEPS);
            self.recorder.end_stretch();
        }
    }

    /// Ends the run at the running task's next `await`, since WebAssembly cannot unwind.
    pub fn halt(&mut self, why: Abort) {
        self.abort.get_or_insert(why);
        self.running.is_interrupted = true;
        self.steps.end_of_stretch = self.steps.taken + STRETCH_STEPS;
    }
}
