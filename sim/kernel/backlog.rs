//! Work that is owed, so that a run does not end while it is draining.

use super::Time;

#[derive(Default)]
pub(super) struct Backlog {
    owed: u64,
    ever_owed: u64,
    last_moved: Option<Time>,
    /// One for each piece of work there had been by the first, so that they come to an end.
    extensions_left: Option<u64>,
}

impl Backlog {
    /// Once new work has stopped, a new debt means that a queue has reached another request.
    pub fn add(&mut self, now: Time) {
        (self.owed, self.ever_owed) = (self.owed + 1, self.ever_owed + 1);
        self.advance(now);
    }

    pub fn remove(&mut self, now: Time) {
        self.owed = self.owed.saturating_sub(1);
        self.advance(now);
    }

    pub fn advance(&mut self, now: Time) {
        self.last_moved = Some(now);
    }

    /// A later end for the run, if work is owed and has moved in the last half of `recovery`.
    pub fn extend(&mut self, horizon: Time, recovery: Time) -> Option<Time> {
        let moved =
            self.last_moved.filter(|&time| self.owed > 0 && time > horizon - recovery / 2)?;
        let left = self.extensions_left.get_or_insert(self.ever_owed);
        *left = left.checked_sub(1)?;
        Some(moved + recovery)
    }
}
