//! Work that is owed, so that a run does not end while it is draining.

use super::Time;

#[derive(Default)]
pub(super) struct Backlog {
    owed: u64,
    last_done: Option<Time>,
    /// What was owed when the run was last lengthened.
    owed_before: Option<u64>,
}

impl Backlog {
    pub fn add(&mut self) {
        self.owed += 1;
    }

    pub fn remove(&mut self, now: Time) {
        self.owed = self.owed.saturating_sub(1);
        self.last_done = Some(now);
    }

    /// A later end for the run, if work is owed and some got done in the last half of `recovery`.
    /// Each extension must leave less owed than the one before, so they come to an end.
    pub fn extend(&mut self, horizon: Time, recovery: Time) -> Option<Time> {
        let last_done = self.last_done.filter(|&done| done > horizon - recovery / 2)?;
        let shrinks = self.owed_before.replace(self.owed).is_none_or(|before| self.owed < before);
        (self.owed > 0 && shrinks).then_some(last_done + recovery)
    }
}
