//! Where a second run of the same seed parts from the first, and what it does in its place.

use super::{
    Account, Role, Topics,
    brief::{Brief, is_routine, name_of, told_as},
    groups::words,
};
use crate::{
    kernel::trace::{Record, Trace, What, concerns, is_kernel_event},
    render::replayed::Replayed,
};
use std::collections::BTreeSet;

/// How many new kinds of event are told.
const MOST_REMEDIES: usize = 3;
/// How many events that the other run has too, in other words, are favoured.
const MOST_DIFFERENCES: usize = 4;

impl Brief {
    pub fn contrast(&mut self, run: Replayed, (other, told): (Replayed, &Account)) {
        let Some((start, end)) = told.span(other) else { return };
        let trace = run.trace;
        let broken = told.violations.iter().map(|&it| other.trace.violations[it].invariant);
        self.mends = broken.filter(|name| run.held().any(|(held, _)| held.name == *name)).collect();
        if self.violations.is_empty() && !told.violations.is_empty() {
            let (mends, subject) = (std::mem::take(&mut self.mends), told.subject.clone());
            let own = std::mem::replace(self, Self { mends, subject, ..Self::default() }).firings;
            // A remedy may take a little longer than the failure did.
            self.until = end + (end - start) / 4;
            let same: BTreeSet<_> =
                told.firings.iter().filter_map(|&it| same_firing(other.trace, it, trace)).collect();
            let firings = if same.is_empty() && !told.firings.is_empty() { own } else { same };
            firings.into_iter().for_each(|firing| self.follow(trace, firing));
        } else if self.mends.is_empty() && !self.violations.is_empty() {
            return;
        } else if !self.mends.is_empty() {
            let same = told.firings.iter().filter_map(|&it| same_firing(other.trace, it, trace));
            same.for_each(|firing| self.follow(trace, firing));
        }
        self.is_cut_to_past = false;

        let since =
            self.firings.first().map_or(start, |&it| trace.firings[it].time.min(end).max(start));
        // A subject such as an id that was given twice may not be in this run at all.
        if trace.records.iter().all(|it| concerns(&self.subject, it) != Some(true)) {
            self.subject.clear();
        }
        let topics = Topics::new(trace, &self.subject, 0..trace.records.len());
        let events = || {
            trace.records.iter().enumerate().filter(|(at, record)| {
                name_of(record).is_some_and(|name| !is_kernel_event(name))
                    && topics.of(*at) != Some(false)
            })
        };
        let later = || events().filter(|(_, record)| record.time >= since);

        let mut known: BTreeSet<_> = other.trace.records.iter().filter_map(name_of).collect();
        let is_same_model = run.variant.model.entry.name == other.variant.model.entry.name;
        let new = later().filter(|(_, it)| name_of(it).is_some_and(|name| known.insert(name)));
        let new = new.filter(|(_, record)| is_same_model || !is_routine(record));
        let new: Vec<_> = new.take(MOST_REMEDIES).map(|(at, _)| at).collect();
        let remarks: BTreeSet<_> = other.trace.records.iter().filter_map(words).collect();
        let is_new_remark = |record: &Record| match &record.what {
            What::Event { is_remark: true, routine: false, name, text, .. } => {
                run.unusual.contains(name) && !remarks.contains(text.as_str())
            }
            _ => false,
        };
        let remark = || later().find(|it| is_new_remark(it.1)).map(|it| it.0);
        if let Some(first) = new.first().copied().or_else(remark) {
            self.pin(first, if is_same_model { Role::Remedy } else { Role::Counterpart });
            // A remedy that is repeated is followed until its node has something else to say.
            let (remedy, mut rest) = (&trace.records[first], later().filter(|it| it.0 > first));
            let next = rest.find(|(_, it)| it.node == remedy.node && !is_routine(it));
            let next = next.filter(|(_, it)| is_routine(remedy) && it.time - end <= end - start);
            next.into_iter().for_each(|(at, _)| self.pin(at, Role::Counterpart));
        }
        self.favoured.extend(new);

        let name =
            |run: Replayed<'_>, record: &Record| record.node.map(|it| run.trace.nodes[it].clone());
        let said: BTreeSet<_> = other
            .trace
            .records
            .iter()
            .filter(|it| !is_routine(it))
            .filter_map(|it| Some((words(it)?, name(other, it))))
            .collect();
        let heads = told.steps.iter().map(|step| &other.trace.records[step.records[0]]);
        let cast: BTreeSet<_> = heads.map(|record| name(other, record)).collect();
        let differs = |record: &Record| {
            !is_routine(record)
                && cast.contains(&name(run, record))
                && words(record).is_some_and(|it| !said.contains(&(it, name(run, record))))
        };
        self.favoured
            .extend(later().filter(|it| differs(it.1)).take(MOST_DIFFERENCES).map(|it| it.0));

        let first_known =
            told.violations.first().map_or(end, |&it| other.known_at(&other.trace.violations[it]));
        // What takes the place of each step, or for a witness, what is done at last.
        let mut used = BTreeSet::new();
        for step in &told.steps {
            let old = &other.trace.records[step.records[0]];
            let alike =
                || events().filter(|(at, it)| name_of(it) == name_of(old) && !used.contains(at));
            let is_twin = |it: &(usize, &Record)| {
                name(run, it.1) == name(other, old)
                    && (it.1.time - old.time).abs() <= (end - start) / 8
            };
            let twin = alike().filter(is_twin).min_by_key(|(_, it)| (it.time - old.time).abs());
            let late = || {
                alike()
                    .find(|(_, it)| it.time >= old.time)
                    .filter(|it| it.1.time <= self.until || old.time <= first_known)
            };
            match (step.role, twin.or_else(late)) {
                (Role::Witness, Some((at, record))) => {
                    used.insert(at);
                    self.culprits.extend(record.node);
                    self.pin(told_as(trace, at), Role::Counterpart);
                }
                _ => self.favoured.extend(twin.map(|(at, _)| at)),
            }
        }
        let last = self.pinned.keys().next_back().map(|&it| trace.records[it].time);
        self.until = self.until.max(last.unwrap_or_default());
    }
}

/// The firing in `new` that is the same fault's, and as early among that fault's, as one in `old`.
fn same_firing(old: &Trace, firing: usize, new: &Trace) -> Option<usize> {
    let name = &old.firings[firing].fault.name;
    let earlier = old.firings[..firing].iter().filter(|it| it.fault.name == *name).count();
    (0..new.firings.len()).filter(|&it| new.firings[it].fault.name == *name).nth(earlier)
}
