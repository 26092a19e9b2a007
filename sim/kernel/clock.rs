//! A node's two clocks, and the timers that follow them.

use super::{
    NodeId, Time,
    agenda::{Due, Entry},
    trace::What,
    wakers::Waiter,
    world::World,
};
use slab::Slab;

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

/// A reading of one of the two clocks, or a true time.
#[derive(Clone, Copy)]
pub(super) enum Deadline {
    Monotonic(Time),
    Wall(Time),
    True(Time),
}

impl Clocks {
    pub fn monotonic(&self, now: Time) -> Time {
        let passed = now - self.since;
        self.reading + if self.rate == 1.0 { passed } else { passed.scaled(self.rate) }
    }

    pub fn wall(&self, now: Time) -> Time {
        Time::WALL_START + self.stepped + self.monotonic(now)
    }

    /// The first true time from `now` at which the clock has reached `deadline`.
    fn reaches(&self, deadline: Deadline, now: Time) -> Time {
        let target = match deadline {
            Deadline::Monotonic(reading) => reading,
            Deadline::Wall(reading) => reading - Time::WALL_START - self.stepped,
            Deadline::True(time) => return time.max(now),
        };
        if self.rate == 1.0 {
            return now.max(target - (self.reading - self.since));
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
    pub waiter: Option<Waiter>,
    /// Its entry on the agenda, until it fires. Any other entry for this slot is stale.
    entry: Option<u64>,
}

impl Timer {
    pub fn has_fired(&self) -> bool {
        self.entry.is_none()
    }
}

impl World {
    pub fn read_monotonic(&mut self, node: NodeId) -> Time {
        self.step();
        self.machines[node.index()].clocks.monotonic(self.now())
    }

    pub fn start_timer(&mut self, node: NodeId, deadline: Deadline) -> usize {
        self.agenda.tidy(|entry| is_stale(&self.timers, entry));
        let slot = self.timers.insert(Timer { node, deadline, waiter: None, entry: None });
        self.arm(slot);
        slot
    }

    fn arm(&mut self, slot: usize) {
        let Timer { node, deadline, .. } = self.timers[slot];
        let machine = &self.machines[node.index()];
        let time = machine.clocks.reaches(deadline, self.now());
        self.sight_timer(time);
        self.timers[slot].entry = Some(self.schedule(time, machine.lane, Due::Timer(slot as u32)));
    }

    pub fn fire_timer(&mut self, slot: usize) {
        let timer = &mut self.timers[slot];
        timer.entry = None;
        if let Some(waiter) = timer.waiter.take() {
            self.tasks.wake(waiter);
        }
    }

    pub fn waits_on_wall_clock(&self, node: NodeId) -> bool {
        self.timers.iter().any(|(_, timer)| {
            timer.node == node && !timer.has_fired() && matches!(timer.deadline, Deadline::Wall(_))
        })
    }

    /// Steps the wall clock by `step`, sets both clocks' rate, and moves the waiting timers.
    pub fn adjust_clocks(
        &mut self,
        node: NodeId,
        step: Time,
        rate: Option<f64>,
        cause: Option<usize>,
    ) {
        let now = self.now();
        let clocks = &mut self.machines[node.index()].clocks;
        clocks.stepped += step;
        if let Some(rate) = rate {
            (clocks.since, clocks.reading, clocks.rate) = (now, clocks.monotonic(now), rate);
        }
        self.recorder.record(Some(node), cause, || What::Clock {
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
pub(super) fn is_stale(timers: &Slab<Timer>, entry: &Entry) -> bool {
    matches!(entry.due, Due::Timer(slot)
        if timers.get(slot as usize).is_none_or(|timer| timer.entry != Some(entry.serial())))
}
