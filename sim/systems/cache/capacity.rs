//! A server that can only do so much: one queue, a fixed time a request, and a bound on waiting.

use super::Item;
use crate::prelude::*;
use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
};

/// How long a server must go without refusing before its overload counts as over.
const CALM: Time = Time::millis(500);
/// How many requests are remembered, to say what an overload is made of.
const RECENT: usize = 100;

events! {
    const EVENTS;
    /// A request reached a cache or the database, which queued it or, being full, shed it.
    "request.arrived" routine pub(crate) struct Arrived { shed: bool }
        => ("{} a request", if *shed { "sheds" } else { "queues" });
    /// A server's queue is full, and it begins to shed requests.
    "server.overloaded" pub(crate) struct Overloaded { backlog: Time }
        => ("has {backlog:#} of work queued, and starts to shed requests");
    /// A server has shed nothing for half a second.
    "server.recovered" struct Recovered { shed: u64 } => ("copes again, after shedding {shed}");
}

/// One server's queue.
pub(crate) struct Capacity<K> {
    service: Time,
    max_backlog: Time,
    /// When the queued work will be done, by the monotonic clock.
    busy_until: Time,
    /// During an overload, how many requests were shed and when the last was.
    overload: Option<(u64, Time)>,
    /// The keys of the latest requests.
    recent: VecDeque<K>,
}

pub(crate) fn declare(about: &mut About) {
    about.events(EVENTS);
    about.task("reply", "One request that waits its turn in a server's queue.");
}

impl<K: Item> Capacity<K> {
    pub(crate) fn new(per_second: u32, max_backlog: Time) -> Self {
        let service = Time::secs(1) / i64::from(per_second);
        Self {
            service,
            max_backlog,
            busy_until: Time::ZERO,
            overload: None,
            recent: VecDeque::new(),
        }
    }

    fn describe_recent(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut counts = BTreeMap::<_, usize>::new();
        self.recent.iter().for_each(|key| *counts.entry(key).or_default() += 1);
        let (all, keys) = (self.recent.len(), counts.len());
        match counts.into_iter().max_by_key(|(_, count)| *count) {
            Some((key, count)) if 4 * count > all => {
                write!(f, "{count} of its last {all} requests were for {key}")
            }
            _ => write!(f, "its last {all} requests were for {keys} different keys"),
        }
    }

    /// Queues a request and says how long it has to wait. None if the queue is full.
    pub(crate) async fn admit(&mut self, node: Node, key: K) -> Option<Time> {
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(key);
        let now = node.monotonic();
        let backlog = (self.busy_until - now).max(Time::ZERO);
        let shed = backlog > self.max_backlog;
        match (shed, self.overload) {
            (true, None) => {
                self.overload = Some((1, now));
                node.begin("load", Bar::Phase, "overloaded");
                node.detail(fmt::from_fn(|f| self.describe_recent(f)));
                node.emit(Overloaded { backlog }).await;
            }
            (true, Some((count, _))) => self.overload = Some((count + 1, now)),
            (false, Some((count, last))) if now - last > CALM => {
                self.overload = None;
                node.end("load");
                node.emit(Recovered { shed: count }).await;
            }
            (false, _) => {}
        }
        node.emit(Arrived { shed }).await;
        if shed {
            return None;
        }
        self.busy_until = now + backlog + self.service;
        Some(backlog)
    }
}

/// Sends an answer once its request has waited its turn.
pub(crate) fn answer_after(node: Node, wait: Time, to: Route, answer: impl Message) {
    if wait == Time::ZERO {
        return node.send(to, answer);
    }
    node.spawn("reply", async move {
        node.sleep(wait).await;
        node.send(to, answer);
    });
}
