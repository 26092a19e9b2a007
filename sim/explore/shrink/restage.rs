//! Hunts for the same violation in a smaller setting.
//!
//! Taking a fault or a stretch of time out of a run shifts all that follows, and the violation is
//! lost though it never needed either. So look for it again among other timings: the same seed, with
//! faults like those that are left, and other draws from the same distributions.

use super::{FEW_MESSAGES, Shrinker, Stop, values::round_times_below};
use crate::{explore::hunt::restage, kernel::Time, scenario::Variant};

/// With more faults than this, a shorter run is the quicker way to fewer.
const FEW_FAULTS: usize = 6;
/// The most runs and steps of one search, and the most steps of all.
const ONE_SEARCH: [u64; 2] = [6_000, 4_000_000];
const ALL_SEARCHES: u64 = 30_000_000;
/// A fault that plays no part is soon shown up, so that search is this many times shorter.
const SOONER: u64 = 4;

impl Shrinker<'_> {
    pub(super) fn restage(&mut self) -> Result<(), Stop> {
        let scale = self.cost_of_a_step();
        let (budget, mut steps) = (ONE_SEARCH.map(|it| it / scale), ALL_SEARCHES / scale);
        'gained: while !self.is_of_liveness() && steps > 0 {
            let (faults, messages) = self.size()?;
            let mut settings = Vec::new();
            for at in (0..faults).rev().filter(|_| faults <= FEW_FAULTS) {
                let without = self.best.edited(|plan| drop(plan.faults.remove(at)));
                settings.push((without, budget.map(|it| it / SOONER)));
            }
            // Short runs cost least, so they are tried first.
            for share in [0.03, 0.1, 0.25, 0.5, 0.7].into_iter().filter(|_| messages > FEW_MESSAGES)
            {
                let most = self.best.plan.duration.scaled(share) + Time::micros(1);
                let shorter =
                    |duration| (self.best.edited(|plan| plan.duration = duration), budget);
                settings.extend(round_times_below(most).pop().map(shorter));
            }
            for (setting, [runs, most]) in settings {
                let budget = [runs, most.min(steps)];
                let (found, effort) =
                    restage(self.runner, &setting, self.seed, self.target, budget);
                self.runs += effort.runs;
                steps = steps.saturating_sub(effort.steps);
                if let Some(found) = found
                    && self.is_smaller_in_the_end(found, (faults, messages))?
                {
                    continue 'gained;
                }
            }
            break;
        }
        Ok(())
    }

    fn size(&mut self) -> Result<(usize, u64), Stop> {
        Ok((self.faults().len(), self.untraced()?.messages))
    }

    /// Shrinks what was found, and keeps it if it has fewer faults, or as many and fewer messages.
    fn is_smaller_in_the_end(&mut self, found: Variant, than: (usize, u64)) -> Result<bool, Stop> {
        let old = std::mem::replace(&mut self.best, found);
        self.make_passes()?;
        let is_smaller = self.size()? < than;
        if !is_smaller {
            self.best = old;
        }
        Ok(is_smaller)
    }
}
