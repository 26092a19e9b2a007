//! The part of a run that its trace keeps, so that a picture of a long run takes bounded memory.

use super::{
    Crashed, Event, Time,
    showing::Shown,
    trace::{Record, Trace, What},
};
use std::{collections::BTreeSet, ops::Range};

/// A run is counted out in stretches of this many steps.
pub(super) const STRETCH_STEPS: u64 = 16_384;
/// The stretches in an excerpt, whose trace takes about 100 MB at most.
const EXCERPT: usize = 24;

#[derive(Clone, Debug)]
pub(crate) struct Window {
    /// The stretches to keep, from 0.
    kept: Range<usize>,
    /// When each stretch so far ended.
    ends: Vec<Time>,
}

/// The whole run.
impl Default for Window {
    fn default() -> Self {
        Self { kept: 0..usize::MAX, ends: Vec::new() }
    }
}

impl Window {
    /// An excerpt from the start, which is the whole of most runs.
    pub fn opening() -> Self {
        Self { kept: 0..EXCERPT, ends: Vec::new() }
    }

    /// No part of the run, which leaves its firings and its violations.
    pub fn shut() -> Self {
        Self { kept: 0..0, ends: Vec::new() }
    }

    /// For a second go at the run that this one has seen: an excerpt that starts at `time`, or
    /// that `leads_up` to it. None if this one will do.
    pub fn moved_to(&self, time: Time, leads_up: bool) -> Option<Self> {
        let stretch = self.ends.partition_point(|&end| end < time);
        let start = stretch.saturating_sub(if leads_up { EXCERPT / 4 * 3 } else { 0 });
        let start = start.min((self.ends.len() + 1).saturating_sub(EXCERPT));
        (start != self.kept.start).then(|| Self { kept: start..start + EXCERPT, ends: Vec::new() })
    }

    /// The true times between which a run that ended at `end` was kept, unless all of it was.
    pub fn excerpt(&self, end: Time) -> Option<(Time, Time)> {
        let from = self.kept.start.checked_sub(1).map(|before| self.ends[before]);
        let to = self.ends.get(self.kept.end - 1).copied();
        from.or(to).map(|_| (from.unwrap_or_default(), to.unwrap_or(end)))
    }

    pub(super) fn is_open(&self) -> bool {
        self.kept.contains(&self.ends.len())
    }

    pub(super) fn has_closed(&self) -> bool {
        self.ends.len() >= self.kept.end
    }
}

impl Trace {
    /// Appends a record, and gives its index. One from before the window may be forgotten again,
    /// so nothing can refer to it.
    pub(super) fn add(&mut self, record: impl FnOnce() -> Record) -> Option<usize> {
        if self.window.has_closed() {
            return None;
        }
        self.records.push(record());
        self.window.is_open().then(|| self.records.len() - 1)
    }

    pub(super) fn end_stretch(&mut self, now: Time, shown: &mut [Shown]) {
        if self.window.ends.len() < self.window.kept.start {
            self.keep_only_the_scene(shown);
        }
        self.window.ends.push(now);
    }

    /// Forgets all but what is still so: states, clocks, open bars and the faults in force.
    fn keep_only_the_scene(&mut self, shown: &mut [Shown]) {
        let (mut told, mut crashed) = (BTreeSet::new(), BTreeSet::new());
        self.records.reverse();
        self.records.retain(|Record { node, what, .. }| match what {
            What::Event { name: Crashed::NAME, .. } => {
                crashed.insert(*node);
                false
            }
            What::State { name, sketch, .. } => {
                (sketch.is_on_disk || !crashed.contains(node)) && told.insert((*node, Some(*name)))
            }
            What::Clock { .. } => told.insert((*node, None)),
            What::FaultBegan(firing) => self.firings[*firing].end.is_none(),
            _ => false,
        });
        self.records.reverse();
        self.violations.iter_mut().for_each(|violation| violation.record = None);

        let intervals = std::mem::take(&mut self.intervals);
        let mut open: Vec<_> = shown.iter_mut().flat_map(|it| &mut it.bars).collect();
        open.sort_unstable();
        for index in open {
            self.intervals.push(intervals[*index].clone());
            *index = self.intervals.len() - 1;
        }
    }
}
