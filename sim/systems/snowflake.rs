//! The Snowflake generator, for any model that needs ids.
//!
//! An id is 41 bits of milliseconds, 5 of datacenter, 5 of worker and 12 of sequence. It is unique
//! as long as no two generators share the middle ten bits, and none uses a millisecond twice.
//!
//! The layout and `refuse` follow Twitter's `IdWorker.scala`. `wait` follows
//! `SnowflakeIDGenImpl.java` in Meituan-Dianping/Leaf.

use crate::prelude::*;
use std::{fmt, ops::Range};

/// How many values the datacenter and worker bits have together.
pub(crate) const WORKER_IDS: usize = 1 << 10;
const SEQUENCES: u64 = 1 << 12;
const MILLISECONDS: i64 = 1 << 41;
/// Twitter's epoch, 4 November 2010, in Unix milliseconds.
const EPOCH: i64 = 1_288_834_974_657;
/// How often a generator that spins looks at the clock.
const POLL: Time = Time::micros(100);
const FILE: &str = "snowflake-timestamp";

events! {
    const EVENTS;
    /// The wall clock reads less than the timestamp of the generator's last id.
    "clock.behind" struct Behind { by: Time } => ("finds its clock {by:#} behind its last id");
    /// The wall clock has reached the generator's last timestamp again.
    "clock.caught-up" struct CaughtUp {} => ("finds that its clock has caught up");
    /// A millisecond's 4,096 sequence numbers are used up.
    "sequence.exhausted" struct Exhausted {} => ("has used all 4,096 ids of this millisecond");
    /// The generator went over to another of its worker ids.
    "worker.switched" struct Switched { worker_id: usize } => ("switches to worker id {worker_id}");
    /// A timestamp was written to disk.
    "timestamp.saved" struct Saved { ahead: Time }
        => ("saves {}", match *ahead {
            Time::ZERO => "its last timestamp".to_owned(),
            _ => format!("a high-water mark {ahead:#} ahead"),
        });
    /// A generator that starts has found a saved timestamp that its clock has not passed.
    "timestamp.awaited" struct Awaited { ahead: Time }
        => ("finds a saved timestamp {ahead:#} ahead of its clock, and waits");
}

parameters! {
    /// What to do when the clock reads less than the last timestamp used.
    pub(crate) enum OnRollback {
        /// Trust the clock.
        Ignore,
        /// Give an error until the clock has caught up.
        Refuse,
        /// Wait for the clock if it is at most `max_wait` behind, and otherwise refuse.
        Wait,
        /// Stay on the last timestamp, and add one to it when its sequence runs out.
        Logical,
        /// Go over to a spare worker id that has not used this time, and refuse if there is none.
        SpareId,
    }

    /// What a generator waits for once a millisecond's sequence is used up.
    pub(crate) enum OnOverflow {
        /// A later millisecond: `while now <= last`.
        Later,
        /// Any other millisecond: `while now == last`.
        Different,
    }

    /// What a generator keeps on disk. After a restart it waits until its clock has passed that.
    pub(crate) enum Persist {
        /// Nothing.
        None,
        /// The last timestamp, every `persist_interval`.
        Periodic,
        /// A synced high-water mark, `persist_interval` ahead, that ids never pass.
        Ahead,
    }

    /// How a generator defends itself against its clock.
    #[derive(Copy)]
    pub(crate) struct Settings {
        /// What to do when the clock reads less than the last timestamp used.
        pub on_rollback: OnRollback = OnRollback::Ignore,
        /// The longest rollback that `wait` sits out.
        pub max_wait: Time = Time::millis(5),
        /// How many more worker ids `spare-id` gives each worker.
        pub spare_ids: usize [1..=31] = 1,
        /// What to wait for once a millisecond's 4,096 ids are used up.
        pub on_overflow: OnOverflow = OnOverflow::Later,
        /// What is kept on disk for after a restart.
        pub persist: Persist = Persist::None,
        /// How often `periodic` saves, and how far `ahead` reserves.
        pub persist_interval: Time = Time::secs(3),
    }
}

impl Settings {
    fn ids_per_worker(&self) -> usize {
        if self.on_rollback == OnRollback::SpareId { 1 + self.spare_ids } else { 1 }
    }

    /// How many workers fit in ten bits. Their spare ids lie this far apart.
    pub fn most_workers(&self) -> usize {
        WORKER_IDS / self.ids_per_worker()
    }
}

/// The clock is behind, and the generator will not issue an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClockBehind;

/// How far one worker id has got.
#[derive(Clone, Copy)]
struct Cursor {
    worker_id: usize,
    /// The last timestamp used, in Unix milliseconds.
    millisecond: i64,
    /// The next sequence number of that millisecond.
    sequence: u64,
}

/// One process's generator. All of it is lost in a crash.
pub(crate) struct Generator {
    node: Node,
    settings: Settings,
    cursor: Cursor,
    spares: Vec<Cursor>,
    /// Under `ahead`, the last millisecond that the disk allows.
    reserved: i64,
    /// Under `periodic`, when to save next, by the monotonic clock.
    next_save: Time,
    is_behind: bool,
}

/// An id, read as its three fields. Its time counts from the start of the run.
pub(crate) struct Fields(pub u64);

impl Fields {
    pub fn each(&self) -> [(&'static str, String); 3] {
        let time = Time::millis((self.0 >> 22) as i64 + EPOCH) - Time::WALL_START;
        let (worker, sequence) = ((self.0 >> 12) % WORKER_IDS as u64, self.0 % SEQUENCES);
        [
            ("time", time.to_string()),
            ("worker", worker.to_string()),
            ("sequence", sequence.to_string()),
        ]
    }
}

impl fmt::Display for Fields {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.each().map(|(name, value)| format!("{name} {value}")).join(", "))
    }
}

/// Puts the three fields together. The timestamp wraps after 69 years, as it does in 41 bits.
pub(crate) fn compose(millisecond: i64, worker_id: usize, sequence: u64) -> u64 {
    let timestamp = (millisecond - EPOCH).rem_euclid(MILLISECONDS) as u64;
    timestamp << 22 | (worker_id as u64) << 12 | sequence
}

impl Generator {
    /// Declares a generator's sources and events.
    pub fn declare(about: &mut About) {
        about.follows(
            "Twitter's `IdWorker.scala` for Snowflake ids, and Meituan's Leaf for `wait`.",
        );
        about.events(EVENTS);
    }

    /// Starts a generator, once the clock has passed any timestamp that an earlier one saved.
    pub async fn start(node: Node, worker_id: usize, settings: Settings) -> Self {
        let saved: Option<i64> = node.load(FILE);
        if let Some(saved) = saved
            && saved >= node.wall().as_millis()
        {
            let safe = Time::millis(saved + 1);
            node.emit(Awaited { ahead: safe - node.wall() }).await;
            node.begin("clock", Bar::Phase, "waits for its clock");
            node.sleep_until_wall(safe).await;
            node.end("clock");
        }
        let millisecond = saved.unwrap_or(i64::MIN);
        let cursor = |spare: usize| Cursor {
            worker_id: (worker_id + spare * settings.most_workers()) % WORKER_IDS,
            millisecond,
            sequence: SEQUENCES,
        };
        Self {
            node,
            settings,
            cursor: cursor(0),
            spares: (1..settings.ids_per_worker()).map(cursor).collect(),
            reserved: millisecond,
            next_save: node.monotonic() + settings.persist_interval,
            is_behind: false,
        }
    }

    /// The next id.
    pub async fn next(&mut self) -> Result<u64, ClockBehind> {
        Ok(self.take(1).await?.start)
    }

    /// The next `count` ids, or as many of them as fit in one millisecond.
    pub async fn take(&mut self, count: u64) -> Result<Range<u64>, ClockBehind> {
        let mut millisecond = self.timestamp().await?;
        if millisecond == self.cursor.millisecond && self.cursor.sequence == SEQUENCES {
            millisecond = self.leave(millisecond).await;
        }
        self.persist(millisecond).await;

        let cursor = &mut self.cursor;
        if millisecond != cursor.millisecond {
            (cursor.millisecond, cursor.sequence) = (millisecond, 0);
        }
        let first = compose(millisecond, cursor.worker_id, cursor.sequence);
        let count = count.min(SEQUENCES - cursor.sequence);
        cursor.sequence += count;
        Ok(first..first + count)
    }

    fn clock(&self) -> i64 {
        self.node.wall().as_millis()
    }

    /// The millisecond to use: the clock's, unless that has gone back.
    async fn timestamp(&mut self) -> Result<i64, ClockBehind> {
        let (node, now, last) = (self.node, self.clock(), self.cursor.millisecond);
        if now >= last {
            if std::mem::take(&mut self.is_behind) {
                node.end("clock");
                node.emit(CaughtUp {}).await;
            }
            return Ok(now);
        }

        let behind = Time::millis(last - now);
        if !self.is_behind {
            node.emit(Behind { by: behind }).await;
        }
        match self.settings.on_rollback {
            OnRollback::Ignore => return Ok(now),
            OnRollback::Logical => {
                self.is_behind = true;
                node.begin("clock", Bar::Phase, "counts on from its last timestamp");
                return Ok(last);
            }
            OnRollback::Wait if behind <= self.settings.max_wait => {
                self.is_behind = true;
                node.begin("clock", Bar::Phase, "waits for its clock");
                node.sleep(behind).await;
                // The clock may have been set back again meanwhile.
                let now = self.clock();
                if now >= last {
                    return Ok(now);
                }
            }
            OnRollback::SpareId => {
                if let Some(spare) = self.spares.iter_mut().find(|spare| spare.millisecond < now) {
                    std::mem::swap(spare, &mut self.cursor);
                    node.emit(Switched { worker_id: self.cursor.worker_id }).await;
                    return Ok(now);
                }
            }
            OnRollback::Refuse | OnRollback::Wait => {}
        }
        self.is_behind = true;
        node.begin("clock", Bar::Phase, "refuses");
        Err(ClockBehind)
    }

    /// Finds a millisecond to follow `full`, whose sequence is used up.
    async fn leave(&self, full: i64) -> i64 {
        self.node.emit(Exhausted {}).await;
        loop {
            let now = self.clock();
            if now < full && self.settings.on_rollback == OnRollback::Logical {
                return full + 1;
            }
            match self.settings.on_overflow {
                OnOverflow::Later if now > full => return now,
                OnOverflow::Different if now != full => return now,
                // Polling would come to the same, and a long rollback makes that a long loop.
                OnOverflow::Later => {
                    self.node.begin("sequence", Bar::Phase, "waits for a later millisecond");
                    self.node.sleep_until_wall(Time::millis(full + 1)).await;
                    self.node.end("sequence");
                }
                OnOverflow::Different => self.node.sleep(POLL).await,
            }
        }
    }

    /// Does what must be done on disk before `millisecond` is used.
    async fn persist(&mut self, millisecond: i64) {
        let (node, interval) = (self.node, self.settings.persist_interval);
        match self.settings.persist {
            Persist::Periodic if node.monotonic() >= self.next_save => {
                self.next_save = node.monotonic() + interval;
                node.save(FILE, millisecond);
                // No id waits for this sync: it finishes in the background.
                drop(node.sync());
                node.emit(Saved { ahead: Time::ZERO }).await;
            }
            Persist::Ahead if millisecond > self.reserved => {
                let mark = millisecond + interval.as_millis();
                node.save(FILE, mark);
                node.sync().await;
                self.reserved = mark;
                node.emit(Saved { ahead: interval }).await;
            }
            _ => {}
        }
    }
}
