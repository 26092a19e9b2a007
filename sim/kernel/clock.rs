//! A node's two clocks, and the timers that follow them.

use super::{
    NodeId, Time,
    agenda::{Due, Entry},
    tasks::TaskId,
    trace::What,
    world::World,
};

/// Both clocks as functions of true time.
pub(super) struct Clocks {
    /// The true time of the last change of rate, and the monotonic reading then.
    since: Time,
    reading: Time,
    rate: f64,
    /// The sum of the wall clock's steps.
    stepped: Time,
}

impl Default for Clocks {
    fn default() -> Self {
        Self { since: Time::ZERO, reading: Time::ZERO, rate: 1.0, stepped: Time::ZERO }
    }
}

/// A reading of one of the two clocks.
#[derive(Clone, Copy)]
pub(super) enum Deadline {
    Monotonic(Time),
    Wall(Time),
}

impl Clocks {
    #[inline]
    pub fn monotonic(&self, now: Time) -> Time {
        let passed = now - self.since;
        self.reading + if self.rate == 1.0 { passed } else { passed.scaled(self.rate) }
    }

    #[inline]
    pub fn wall(&self, now: Time) -> Time {
        Time::WALL_START + self.stepped + self.monotonic(now)
    }

    /// The first true time from `now` at which the clock has reached `deadline`.
    #[inline]
    fn reaches(&self, deadline: Deadline, now: Time) -> Time {
        let target = match deadline {
            Deadline::Monotonic(reading) => reading,
            Deadline::Wall(reading) => reading - Time::WALL_START - self.stepped,
        };
        if self.rate == 1.0 {
            return now.max(self.since + (target - self.reading));
        }
        // Rounding rules out dividing by the rate, and the clock never falls: bisect.
        let (mut early, mut late) = (now, now + Time::LONGEST * 100);
        while early < late {
            let middle = early + (late - early) / 2;
            if self.monotonic(middle) >= target {
                late = middle;
            } else {
                early = middle + Time::micros(1);
            }
        }
        late
    }
}

pub(super) struct Timer {
    node: NodeId,
    deadline: Deadline,
    pub waiter: Option<TaskId>,
    /// Its entry on the agenda, until it fires. Any other entry for this slot is stale.
    entry: Option<u64>,
}

impl Timer {
    pub fn has_fired(&self) -> bool {
        self.entry.is_none()
    }
}

impl World {
    #[inline]
    pub fn start_timer(&mut self, node: NodeId, deadline: Deadline) -> usize {
        if self.agenda.is_crowded() {
            self.agenda.sweep(|entry| !is_stale(&self.timers, entry));
        }
        let slot = self.timers.insert(Timer { node, deadline, waiter: None, entry: None });
        self.arm(slot);
        slot
    }

    #[inline]
    fn arm(&mut self, slot: usize) {
        let timer = &mut self.timers[slot];
        let host = &self.hosts[timer.node.index()];
        let time = host.clocks.reaches(timer.deadline, self.judge.now);
        timer.entry = Some(self.agenda.add(time, host.lane, Due::Timer(slot as u32)));
    }

    #[inline]
    pub fn fire_timer(&mut self, slot: usize) {
        let timer = &mut self.timers[slot];
        timer.entry = None;
        if let Some(task) = timer.waiter {
            self.wake(task);
        }
    }

    /// Steps the wall clock by `step`, sets both clocks' rate, and moves the waiting timers.
    pub fn adjust_clocks(
        &mut self,
        node: NodeId,
        step: Time,
        rate: Option<f64>,
        cause: Option<usize>,
    ) {
        let now = self.judge.now;
        let clocks = &mut self.hosts[node.index()].clocks;
        clocks.stepped += step;
        if let Some(rate) = rate {
            *clocks = Clocks { since: now, reading: clocks.monotonic(now), rate, ..*clocks };
        }
        self.judge.record(Some(node), cause, || What::Clock {
            wall: clocks.wall(now) - Time::WALL_START,
            monotonic: clocks.monotonic(now),
            rate: clocks.rate,
        });
        let waiting =
            self.timers.iter().filter(|(_, timer)| timer.node == node && !timer.has_fired());
        let mut waiting: Vec<_> = waiting.map(|(slot, timer)| (timer.entry, slot)).collect();
        waiting.sort_unstable();
        waiting.into_iter().for_each(|(_, slot)| self.arm(slot));
    }
}

/// Whether `entry` is for a timer that has since been cancelled or moved.
#[inline]
pub(super) fn is_stale(timers: &slab::Slab<Timer>, entry: &Entry) -> bool {
    matches!(entry.due, Due::Timer(slot)
        if timers.get(slot as usize).is_none_or(|timer| timer.entry != Some(entry.serial())))
}
