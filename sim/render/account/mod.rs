//! The account of a run: the dozen steps that explain it. Stories, figures, slides, the player and
//! JSON all read this, and choose nothing themselves.

mod brief;
mod choice;
mod contrast;
mod groups;
mod past;

pub(crate) use past::Topics;

use super::replayed::Replayed;
use crate::{
    kernel::{
        Time,
        trace::{Trace, Violation},
    },
    scenario::View,
};
use brief::{Brief, is_routine, name_of};
use serde_json::Value;
use std::ops::Range;

/// How many steps explain one violation, unless more than this are indispensable.
const STEPS: usize = 12;
/// How many more each further violation brings that has the same cause.
const STEPS_FOR_ANOTHER: usize = 1;
const TURNING_POINTS: usize = 2;
/// A window is one that somebody wants a closer look at.
const STEPS_IN_A_WINDOW: usize = 20;

/// Why a step is told, from the least reason to the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Context,
    /// It comes after the violation, and shows what came of it.
    Sequel,
    /// A fault that is needed, what set it off, or what it took.
    Cause,
    /// It takes the place of a witness in the run that this one is compared with.
    Counterpart,
    /// What a fixed variant does that the broken one does not.
    Remedy,
    /// The violation names it.
    Witness,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// A record, and then those that repeat it on the same node or on others.
    pub records: Vec<usize>,
    pub role: Role,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Account {
    /// Those that it explains, by their place in the trace.
    pub violations: Vec<usize>,
    /// The invariants that hold here, and are broken in the run that this is compared with.
    pub mends: Vec<&'static str>,
    /// In order.
    pub steps: Vec<Step>,
    pub firings: Vec<usize>,
    pub subject: Vec<(&'static str, Value)>,
}

/// A step or a violation, by its place in [`Account::steps`] or in the trace.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Beat {
    Step(usize),
    Violation(usize),
}

impl Account {
    /// What led to one violation, and nothing that came after it.
    pub fn of_violation(run: Replayed, violation: usize) -> Self {
        Brief::of_violation(run, violation).fill(run, &View::default(), STEPS)
    }

    /// One for each group of violations with a common cause, of the first of each invariant in
    /// view. With none, one of the first faults and what came of them.
    pub fn chapters(run: Replayed, view: &View) -> Vec<Self> {
        briefs(run, view).into_iter().map(|brief| tell(brief, run, view)).collect()
    }

    /// The first chapter of each run. Each after the first also shows where it parts from that one.
    pub fn side_by_side(runs: &[Replayed], view: &View) -> Vec<Self> {
        let mut accounts: Vec<Self> = Vec::new();
        for &run in runs {
            accounts.push(match accounts.first() {
                Some(first) => Self::against(run, (runs[0], first), view),
                None => tell(briefs(run, view).swap_remove(0), run, view),
            });
        }
        accounts
    }

    /// The first chapter of `run`, told as an answer to another run's.
    pub fn against(run: Replayed, other: (Replayed, &Self), view: &View) -> Self {
        let mut brief = briefs(run, view).swap_remove(0);
        brief.contrast(run, other);
        tell(brief, run, view)
    }

    /// What happens in some records, cut down to `most` steps. `is_full` adds routine events and
    /// messages, and folds nothing.
    pub fn of_stretch(
        run: Replayed,
        view: &View,
        records: Range<usize>,
        most: usize,
        is_full: bool,
    ) -> Self {
        Brief::of_stretch(run, view, records, is_full).fill(run, view, most)
    }

    /// When the first and the last thing that it tells happened.
    pub fn span(&self, run: Replayed) -> Option<(Time, Time)> {
        let beats = self.beats(run);
        Some((beats.first()?.0, beats.last()?.0))
    }

    /// Its steps and its violations in the order of telling, each with its time.
    pub fn beats(&self, run: Replayed) -> Vec<(Time, Beat)> {
        let trace = run.trace;
        let steps = self.steps.iter().enumerate().map(|(index, step)| {
            (trace.records[step.records[0]].time, step.records[0], Beat::Step(index))
        });
        let violations = self.violations.iter().map(|&index| {
            let violation = &trace.violations[index];
            let last = violation.evidence.witnesses(trace).last().copied().max(violation.record);
            let record = if run.is_liveness(violation) { usize::MAX } else { last.unwrap_or(0) };
            (run.known_at(violation), record, Beat::Violation(index))
        });
        let mut beats: Vec<_> = steps.chain(violations).collect();
        beats.sort_by_key(|(time, record, _)| (*time, *record));
        beats.into_iter().map(|(time, _, beat)| (time, beat)).collect()
    }
}

/// The place of each invariant's first violation in view, in order of time.
pub(crate) fn first_violations(trace: &Trace, view: &View) -> Vec<usize> {
    let mut firsts: Vec<usize> = Vec::new();
    for (index, Violation { invariant, time, .. }) in trace.violations.iter().enumerate() {
        if view.has_time(*time)
            && firsts.iter().all(|&it| trace.violations[it].invariant != *invariant)
        {
            firsts.push(index);
        }
    }
    firsts
}

/// Never empty.
fn briefs(run: Replayed, view: &View) -> Vec<Brief> {
    let mut firsts = first_violations(run.trace, view);
    let is_asked =
        |&it: &usize| Some(run.trace.violations[it].invariant) == view.invariant.as_deref();
    if view.invariant.is_some() {
        firsts.retain(is_asked);
    }
    let mut briefs: Vec<Brief> = Vec::new();
    for brief in firsts.into_iter().map(|violation| Brief::of_violation(run, violation)) {
        match briefs.iter_mut().find(|earlier| earlier.shares_cause_with(&brief)) {
            Some(earlier) => {
                keep_turning_points(earlier, run, view);
                earlier.merge(brief);
            }
            None => briefs.push(brief),
        }
    }
    if briefs.is_empty() {
        briefs.push(Brief::of_faults(run, view));
    }
    briefs
}

/// A later violation's steps must not crowd out the last things that the faults brought about on
/// the way to the first.
fn keep_turning_points(brief: &mut Brief, run: Replayed, view: &View) {
    let alone = Brief::of_violation(run, brief.violations[0]).fill(run, view, STEPS);
    let context = alone.steps.iter().filter(|step| step.role == Role::Context);
    let turns = context.map(|step| step.records[0]).filter(|&index| {
        let record = &run.trace.records[index];
        !is_routine(record) && name_of(record).is_some_and(|name| run.unusual.contains(name))
    });
    turns.rev().take(TURNING_POINTS).for_each(|index| brief.pin(index, Role::Context));
}

fn tell(mut brief: Brief, run: Replayed, view: &View) -> Account {
    brief.add_sequel(run);
    brief.obey(run, view);
    let most = STEPS + STEPS_FOR_ANOTHER * brief.violations.len().saturating_sub(1);
    brief.fill(run, view, if view.has_window() { STEPS_IN_A_WINDOW } else { most })
}
