//! Who hears of an event: the digest, the trace and the checkers.

use super::{
    Checker, Disks, Event, Judge, NodeId, Seen, digest::Digest, trace::What, world::World,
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
    fn describe(&self) -> What;
}

impl<E: Event> AnyEvent for E {
    fn name(&self) -> &'static str {
        E::NAME
    }

    fn add_to(&self, digest: &mut Digest) {
        (E::NAME, self).hash(digest);
    }

    fn describe(&self) -> What {
        What::Event {
            name: E::NAME,
            text: self.to_string(),
            fields: serde_json::to_value(self).expect("an event's fields have a JSON form"),
            routine: E::ROUTINE,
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
        let record = self.recorder.record(Some(node), cause, || event.describe());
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
