//! The entries that the wheel has no place for: a short sorted list in front of a heap.

use super::Entry;
use std::collections::BinaryHeap;

/// Up to this length, a sorted list takes and gives entries at a third of a heap's cost.
const SOON: usize = 64;

pub(super) struct Backlog {
    /// The next entries, the very next last. All come before any that is `later`, and it is empty
    /// only if that is.
    soon: Vec<Entry>,
    later: BinaryHeap<Entry>,
    /// How long `later` may grow before it is swept again.
    room: usize,
}

impl Default for Backlog {
    fn default() -> Self {
        Self { soon: Vec::with_capacity(SOON / 2), later: BinaryHeap::new(), room: 0 }
    }
}

impl Backlog {
    #[inline(always)]
    pub fn add(&mut self, entry: Entry) {
        if self.later.peek().is_some_and(|first| *first > entry) {
            return self.later.push(entry);
        }
        self.soon.push(entry);
        let (mut hole, mut ahead) = self.soon.split_last_mut().expect("it was just pushed");
        while let [rest @ .., next] = ahead
            && *next > entry
        {
            *hole = *next;
            (hole, ahead) = (next, rest);
        }
        *hole = entry;
        if self.soon.len() > SOON {
            self.spill();
        }
    }

    #[cold]
    fn spill(&mut self) {
        self.later.extend(self.soon.drain(..self.soon.len().saturating_sub(SOON / 2)));
    }

    #[inline(always)]
    pub fn first(&self) -> Option<&Entry> {
        self.soon.last()
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Entry> {
        let first = self.soon.pop();
        if self.soon.is_empty() {
            self.bring_forward();
        }
        first
    }

    #[inline(never)]
    fn bring_forward(&mut self) {
        self.soon.extend(self.later.pop());
    }

    /// Cancelled timers stay on the agenda. This says when to sweep them out: before they push live
    /// entries onto the heap, and before they outnumber the rest of it.
    #[inline(always)]
    pub fn is_crowded(&self) -> bool {
        self.soon.len() > SOON * 3 / 4 || self.later.len() > self.room
    }

    #[cold]
    pub fn sweep(&mut self, keep: impl Fn(&Entry) -> bool) {
        self.soon.retain(&keep);
        self.spill();
        if self.later.len() > self.room {
            self.later.retain(keep);
            self.room = 256 + 2 * self.later.len();
        }
        if self.soon.is_empty() {
            self.bring_forward();
        }
    }
}
