//! How long each client waited for a lock, and how often it got one.

use crate::{checks::exclusion::Acquired, prelude::*, workloads::lock::events::*};

#[derive(Clone, Default)]
struct Client {
    /// When its latest round began.
    begun: Time,
    is_waiting: bool,
    acquisitions: u32,
    refusals: u32,
}

impl Client {
    /// How long it has waited, if it was waiting.
    fn end_wait(&mut self, now: Time) -> Option<f64> {
        std::mem::take(&mut self.is_waiting).then(|| (now - self.begun).as_secs())
    }
}

fn measure(wait: f64, judge: &mut Judge) {
    judge.measure("waiting_time", wait);
    judge.measure("longest_wait", wait);
}

pub(super) struct Waits {
    nodes: Group,
    clients: Vec<Client>,
    /// The sum of the waits that brought a lock.
    finished: f64,
    /// The waits that a client's end cut short.
    unfinished: Vec<f64>,
}

impl Waits {
    pub fn new(nodes: Group) -> Self {
        let clients = vec![Client::default(); nodes.len()];
        Self { nodes, clients, finished: 0.0, unfinished: Vec::new() }
    }

    /// Without these a lock that is stuck would seem the quickest. But each would have gone on,
    /// so a short one is no sign of a quick lock.
    fn measure_unfinished(&mut self, judge: &mut Judge) {
        let end = judge.end_of_wait();
        self.unfinished.extend(self.clients.iter_mut().filter_map(|client| client.end_wait(end)));
        let acquisitions: u32 = self.clients.iter().map(|client| client.acquisitions).sum();
        let mean = self.finished / f64::from(acquisitions.max(1));
        self.unfinished.iter().filter(|&&wait| wait >= mean).for_each(|&wait| measure(wait, judge));
    }
}

impl Checker for Waits {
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
            let wait = client.end_wait(seen.time).unwrap_or_default();
            self.finished += wait;
            measure(wait, judge);
        } else if seen.is::<Reentered>() || seen.is::<Ended>() {
            // Neither a nested lock nor a prompt refusal should bring the mean down.
            client.is_waiting = false;
        } else if seen.ends("client") {
            self.unfinished.extend(client.end_wait(seen.time));
        } else if seen.is::<Fenced>() {
            judge.measure("fenced", 1.0);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.measure_unfinished(judge);
        for (position, client) in self.clients.iter().enumerate() {
            judge.measure("acquisitions", client.acquisitions.into());
            let side = if position == 0 { "acquired_by_first" } else { "acquired_by_others" };
            judge.measure(side, client.acquisitions.into());
            judge.measure("refusals", client.refusals.into());
        }
        let fewest = self.clients.iter().map(|client| client.acquisitions).min();
        judge.measure("fewest_acquisitions", fewest.unwrap_or_default().into());
    }
}
