//! Who hears of an event: the digest, the trace and the checkers.

use super::{
    Checker, Disks, Event, Judge, NodeId, Seen,
    digest::Digest,
    lookout::Gist,
    trace::{What, is_kernel_event},
    world::World,
};
use std::{any::Any, hash::Hash};

pub(super) struct Audience {
    pub digest: Digest,
    checkers: Vec<Box<dyn Checker>>,
    pub judge: Judge,
}

impl Audience {
    pub fn new(checkers: Vec<Box<dyn Checker>>, judge: Judge) -> Self {
        Self { digest: Digest::default(), checkers, judge }
    }
}

/// An [`Event`] of any type.
pub(super) trait AnyEvent: Any {
    fn name(&self) -> &'static str;
    fn add_to(&self, digest: &mut Digest);
    /// Also whether it is routine.
    fn gist(&self) -> (Gist, bool);
    fn describe(&self, is_remark: bool) -> What;
}

impl<E: Event> AnyEvent for E {
    fn name(&self) -> &'static str {
        E::NAME
    }

    fn add_to(&self, digest: &mut Digest) {
        (E::NAME, self).hash(digest);
    }

    fn gist(&self) -> (Gist, bool) {
        let mut gist = Gist::default();
        self.hash(&mut gist);
        (gist, E::ROUTINE)
    }

    fn describe(&self, is_remark: bool) -> What {
        What::Event {
            name: E::NAME,
            text: self.to_string(),
            fields: serde_json::to_value(self).expect("an event's fields have a JSON form"),
            routine: E::ROUTINE,
            is_remark,
        }
    }
}

impl World {
    /// Tells the whole audience of an event, and gives its record.
    pub fn announce(
        &mut self,
        node: NodeId,
        cause: Option<usize>,
        event: &dyn AnyEvent,
    ) -> Option<usize> {
        (self.now(), node).hash(&mut self.audience.digest);
        event.add_to(&mut self.audience.digest);
        self.sight_event(node, event, false);
        // The kernel's own events are not those that a model has words for.
        let detail = self.recorder.shown(node, |shown| {
            (!is_kernel_event(event.name())).then(|| std::mem::take(&mut shown.detail))
        });
        let record = self.recorder.record(Some(node), cause, || {
            let mut what = event.describe(false);
            if let (What::Event { text, .. }, Some(detail)) = (&mut what, detail.flatten())
                && !detail.is_empty()
            {
                *text += &format!(" ({detail})");
            }
            what
        });
        self.show_checkers(node, event);
        record
    }

    pub fn show_checkers(&mut self, node: NodeId, fact: &dyn Any) {
        let seen = Seen { time: self.now(), node, event: fact, kind: fact.type_id() };
        let Audience { checkers, judge, .. } = &mut self.audience;
        checkers.iter_mut().for_each(|checker| checker.observe(&seen, judge));
    }

    pub fn finish_checkers(&mut self) {
        self.truth.planned_end.set(Some(self.horizon));
        for checker in self.audience.checkers.iter_mut().filter(|_| self.abort.is_none()) {
            checker.inspect(&Disks(&self.machines));
            checker.finish(&mut self.audience.judge);
        }
    }
}
