//! Looks for the same violation in a smaller setting.
//!
//! Taking a fault or a stretch of time out of a run shifts all that follows, and the violation is
//! lost though it never needed either. So look for it again among other timings: the same seed, with
//! fewer faults or less time, and other draws from the same distributions.

use super::{FEW_MESSAGES, Shrinker, Stop, values::round_times_below};
use crate::{
    explore::hunt::{self, Again, Effort},
    kernel::{Time, plan::Settle},
    scenario::Variant,
};

/// The most steps of one search, and of all.
const ONE_SEARCH: u64 = 4_000_000;
pub(super) const ALL_SEARCHES: u64 = 40_000_000;
/// The most runs of a search in less time, and of one with fewer faults, for each fault.
const RUNS_IN_LESS_TIME: u64 = 6_000;
const RUNS_A_FAULT: u64 = 1_000;

impl Shrinker<'_> {
    pub(super) fn spare_faults(&mut self) {
        while !self.faults().is_empty() && !self.is_of_liveness() {
            // Other draws may need a little longer.
            let longer = self.best.plan.duration.scaled(1.5).min(Time::LONGEST);
            let runs = RUNS_A_FAULT * self.faults().len() as u64;
            let Some(found) = self.search(hunt::retell, longer, runs) else { break };
            self.best = found;
            self.remove_faults();
        }
    }

    pub(super) fn spare_time(&mut self) -> Result<(), Stop> {
        'gained: while !self.is_of_liveness() {
            let size = self.size()?;
            // Short runs cost least, so they are tried first.
            for share in
                [0.03, 0.1, 0.25, 0.5, 0.7, 1.0].into_iter().filter(|_| size.1 > FEW_MESSAGES)
            {
                let most = self.best.plan.duration.scaled(share) + Time::micros(1);
                let Some(duration) = round_times_below(most).pop() else { continue };
                let Some(found) = self.search(hunt::restage, duration, RUNS_IN_LESS_TIME) else {
                    continue;
                };
                let old = std::mem::replace(&mut self.best, found);
                self.make_passes()?;
                if self.faults().len() > size.0 {
                    self.spare_faults();
                    self.make_passes()?;
                }
                if self.size()? < size {
                    continue 'gained;
                }
                self.best = old;
            }
            break;
        }
        Ok(())
    }

    fn size(&mut self) -> Result<(usize, u64), Stop> {
        Ok((self.faults().len(), self.untraced()?.messages))
    }

    /// Most of a run may come after its violation, so the search's runs end sooner. What it finds
    /// must also break the invariant in a whole one.
    fn search(
        &mut self,
        how: fn(&Again) -> (Option<Variant>, Effort),
        duration: Time,
        runs: u64,
    ) -> Option<Variant> {
        let whole = self.best.plan.settle;
        let settle = whole.shortest();
        let needed = self.first_violation(&self.best)?.until - self.best.plan.duration;
        let enough = (needed * 2).max(settle / 8);
        let variant = self.best.edited(|plan| {
            plan.duration = duration;
            plan.settle = if enough < settle { Settle::Exactly(enough) } else { whole };
        });
        let budget = [runs, ONE_SEARCH.min(self.steps_left)].map(|it| it / self.cost_of_a_step());
        let (found, effort) = how(&Again {
            runner: self.runner,
            variant,
            seed: self.seed,
            invariant: self.target,
            budget,
        });
        self.runs += effort.runs;
        self.steps_left = self.steps_left.saturating_sub(effort.steps * self.cost_of_a_step());
        let found = found?.edited(|plan| plan.settle = whole);
        self.first_violation(&found).map(|_| found)
    }
}
