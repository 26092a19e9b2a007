//! Ties faults that fire at a time to the event just before them.
//!
//! A pause at 71.3s may matter only because its client had just read. Remove an earlier fault and
//! the client is elsewhere at 71.3s, so the earlier fault seems needed. "Just after the client
//! reads" survives such removals, and says more.

use super::{Shrinker, Stop};
use crate::kernel::{
    Time,
    plan::{Fault, Target, Trigger},
    trace::{Trace, What},
};

impl Shrinker<'_> {
    pub(super) fn anchor_faults(&mut self) -> Result<(), Stop> {
        let Some(trace) = self.traced()?.trace else { return Ok(()) };
        let choices: Vec<_> =
            self.faults().iter().map(|fault| self.anchors(fault, &trace)).collect();

        // If one fault is the whole cause, it does as much alone at the first such event.
        if self.faults().len() > 1 {
            for (fault, anchors) in self.faults().to_vec().iter().zip(&choices).rev() {
                let triggers = anchors.iter().chain([&fault.trigger]);
                for trigger in triggers.flat_map(earliest) {
                    if self
                        .attempt_edit(|plan| plan.faults = vec![Fault { trigger, ..fault.clone() }])
                    {
                        return Ok(());
                    }
                }
            }
        }
        for (index, anchors) in choices.into_iter().enumerate() {
            let mut anchors = anchors.into_iter();
            anchors.any(|anchor| self.attempt_edit(|plan| plan.faults[index].trigger = anchor));
        }
        Ok(())
    }

    /// For a timed fault: the last notable event of a node that it hits, and that of any node.
    fn anchors(&self, fault: &Fault, trace: &Trace) -> Vec<Trigger> {
        let Trigger::At(time) = &fault.trigger else { return Vec::new() };
        let time = time.shortest();
        let declared = &self.best.model.entry.about.events;
        let past = &trace.records[..trace.records.partition_point(|record| record.time < time)];
        let events = past.iter().filter_map(|record| match record.what {
            What::Event { name, routine, is_remark: false, .. }
                if declared.iter().any(|term| term.name == name) =>
            {
                Some((record.node?, name, routine, record.time))
            }
            _ => None,
        });
        let after_last = |among: &Target| {
            let (node, name, _, then) =
                events.clone().rfind(|(node, _, routine, _)| !routine && among.covers(*node))?;
            let alike = events.clone().filter(|event| (event.0, event.1) == (node, name));
            Some(Trigger::On {
                nodes: Target::These(vec![node]),
                event: name.into(),
                nth: Some(alike.count() as u64),
                after: (time - then).into(),
            })
        };
        let mut anchors: Vec<_> =
            [&fault.nodes, &Target::All].into_iter().filter_map(after_last).collect();
        anchors.dedup();
        anchors
    }
}

/// An event's trigger as it is, at the event's first occurrence, and also with no wait.
fn earliest(trigger: &Trigger) -> Vec<Trigger> {
    let Trigger::On { nodes, event, after, .. } = trigger else { return Vec::new() };
    let first =
        |after| Trigger::On { nodes: nodes.clone(), event: event.clone(), nth: Some(1), after };
    let mut triggers = vec![first(Time::ZERO.into()), first(after.clone()), trigger.clone()];
    triggers.dedup();
    triggers
}
