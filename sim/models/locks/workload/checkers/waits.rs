//! How long each client waited for a lock, and how often it got one.

use super::cancels;
use crate::{models::locks::workload::events::*, prelude::*};

#[derive(Clone, Default)]
struct Client {
    /// When its latest round began.
    begun: Time,
    is_waiting: bool,
    acquisitions: u32,
    refusals: u32,
}

impl Client {
    /// A wait counts even if it brings no lock, or a lock that is stuck would seem the quickest.
    fn end_wait(&mut self, now: Time, judge: &mut Judge) {
        if std::mem::take(&mut self.is_waiting) {
            let wait = (now - self.begun).as_secs();
            judge.measure("waiting_time", wait);
            judge.measure("longest_wait", wait);
        }
    }
}

pub(super) struct Waits {
    nodes: Group,
    clients: Vec<Client>,
}

impl Waits {
    pub fn new(nodes: Group) -> Self {
        Self { nodes, clients: vec![Client::default(); nodes.len()] }
    }
}

impl Checker for Waits {
    #[inline(always)]
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let Some(position) = self.nodes.position(seen.node) else { return };
        let client = &mut self.clients[position];
        if seen.is::<Refused>() {
            client.refusals += 1;
        } else if seen.is::<Begun>() {
            client.begun = seen.time;
        } else if seen.get() == Some(&Step::AsksForLock) {
            client.is_waiting = true;
        } else if seen.is::<Acquired>() {
            client.acquisitions += 1;
            client.end_wait(seen.time, judge);
        } else if seen.is::<Reentered>() || seen.is::<Ended>() {
            // Neither a nested lock nor a prompt refusal should bring the mean down.
            client.is_waiting = false;
        } else if seen.is::<Crashed>() || cancels(seen, "client") {
            client.end_wait(seen.time, judge);
        } else if seen.is::<Fenced>() {
            judge.measure("fenced", 1.0);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        // A run in which nothing more can happen ends early.
        let end = judge.now().max(judge.duration());
        for (position, client) in self.clients.iter_mut().enumerate() {
            client.end_wait(end, judge);
            judge.measure("acquisitions", client.acquisitions.into());
            let side = if position == 0 { "acquired_by_first" } else { "acquired_by_others" };
            judge.measure(side, client.acquisitions.into());
            judge.measure("refusals", client.refusals.into());
        }
        let fewest = self.clients.iter().map(|client| client.acquisitions).min();
        judge.measure("fewest_acquisitions", fewest.unwrap_or_default().into());
    }
}
