//! A worker's stock of ids, after `SegmentIDGenImpl.java` in Meituan-Dianping/Leaf.

use super::database::{Allocate, Segment};
use crate::prelude::*;
use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    ops::Range,
    rc::Rc,
};

events! {
    const EVENTS;
    /// A worker has a new segment in memory.
    "segment.loaded" pub(super) struct Loaded { first: u64, count: u64 }
        => ("loads ids {first} to {}", first + count - 1);
}

parameters! {
    /// How a worker draws segments.
    #[derive(Copy)]
    pub(in crate::models::ids) struct Settings {
        /// How many ids a segment has.
        pub step: u64 [1..=1_000_000_000] = 1000,
        /// With one buffer a worker fetches a segment when it has run out. With two it fetches
        /// ahead.
        pub buffers: usize [1..=2] = 2,
        /// With two buffers, the share of a segment that is used before the next is fetched.
        pub prefetch_at: f64 [0..=1] = 0.1,
        /// How long a worker waits for the database, and a caller for a segment.
        pub timeout: Time = Time::millis(50),
    }
}

/// The segments that one process holds. A crash loses them, and their ids are never issued.
pub(in crate::models::ids) struct Buffers {
    node: Node,
    settings: Settings,
    databases: Group,
    /// Which of them last gave a segment, or is to be tried next.
    primary: Cell<usize>,
    segments: RefCell<VecDeque<Range<u64>>>,
    is_fetching: Cell<bool>,
    fetched: Signal,
}

impl Buffers {
    pub fn declare(about: &mut About) {
        about.follows(
            "Meituan's Leaf for segments, which fetches the next once 10% of one is used.",
        );
        about.task("fetch", "A worker's request for a segment.").events(EVENTS);
        super::database::declare(about);
    }

    pub fn new(node: Node, settings: Settings, databases: Group) -> Rc<Self> {
        let (primary, segments, is_fetching, fetched) = Default::default();
        Rc::new(Self { node, settings, databases, primary, segments, is_fetching, fetched })
    }

    /// The next id. None if there is none in memory, and the database gives none in time.
    pub async fn next(self: &Rc<Self>) -> Option<u64> {
        if self.segments.borrow().is_empty() {
            self.start_fetch();
            self.fetched.until(|| (!self.is_fetching.get()).then_some(())).await;
        }
        let Settings { step, buffers, prefetch_at, .. } = self.settings;
        let mut segments = self.segments.borrow_mut();
        let id = segments.front_mut()?.next()?;
        let left = segments[0].end - segments[0].start;
        if segments.len() < buffers
            && buffers > 1
            && (step - left) as f64 >= prefetch_at * step as f64
        {
            self.start_fetch();
        }
        if left == 0 {
            segments.pop_front();
        }
        let stock: u64 = segments.iter().map(|ids| ids.end - ids.start).sum();
        self.node.plot("ids in memory", stock as f64);
        Some(id)
    }

    fn start_fetch(self: &Rc<Self>) {
        if !self.is_fetching.replace(true) {
            self.node.spawn("fetch", Fetching(self.clone()).run());
        }
    }

    async fn fetch(&self) {
        let (node, Settings { step, timeout, .. }) = (self.node, self.settings);
        let connection = node.connect(self.databases.get(self.primary.get()));
        let answer = node.call(connection, Allocate(step), timeout).await;
        node.close(connection);
        if let Ok(Segment(Some(ids))) = answer {
            node.emit(Loaded { first: ids.start, count: step }).await;
            self.segments.borrow_mut().push_back(ids);
        } else {
            self.primary.set((self.primary.get() + 1) % self.databases.len());
        }
    }
}

/// A fetch under way. However it ends, even by being cancelled, another may then start.
struct Fetching(Rc<Buffers>);

impl Fetching {
    async fn run(self) {
        self.0.fetch().await;
    }
}

impl Drop for Fetching {
    fn drop(&mut self) {
        self.0.is_fetching.set(false);
        self.0.fetched.notify();
    }
}
