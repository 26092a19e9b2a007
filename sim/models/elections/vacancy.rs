//! How long a cluster goes without a leader.

use crate::prelude::*;

/// Measures `time_without_leader` and judges `leader-eventually`, for a checker that knows who leads.
pub(super) struct Vacancy {
    since: Option<Time>,
}

impl Default for Vacancy {
    fn default() -> Self {
        Self { since: Some(Time::ZERO) }
    }
}

impl Vacancy {
    pub fn declare(about: &mut About) {
        about
            .liveness(
                "leader-eventually",
                "run",
                "no leader runs at any time in the second half of `settle`",
            )
            .metric("elections", Fold::Sum, Unit::Count, "Elections that were won.")
            .metric(
                "time_without_leader",
                Fold::Sum,
                Unit::Seconds,
                "Time in which the leader was down, paused, had stepped down or was not yet \
                 elected. A leader that is cut off counts until it is replaced or notices.",
            );
    }

    pub fn update(&mut self, has_leader: bool, judge: &mut Judge) {
        if !has_leader {
            self.since.get_or_insert(judge.now());
        } else if let Some(since) = self.since.take() {
            judge.measure("time_without_leader", (judge.now() - since).as_secs());
        }
    }

    pub fn finish(&self, judge: &mut Judge) {
        judge.tested("leader-eventually");
        let Some(since) = self.since else { return };
        let length = judge.now() - since;
        judge.measure("time_without_leader", length.as_secs());
        // A lossy network can start an election at any moment, the last one included.
        if since <= judge.duration().max((judge.duration() + judge.now()) / 2) {
            let summary = format_args!("there has been no leader for the last {length:#}");
            judge.violated_since(since, "leader-eventually", &[], summary);
        }
    }
}
