//! A node's two clocks, and the timers that follow them.

use super::{
    NodeId, Time,
    agenda::{Due, Entry},
    slots::Slots,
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
    /// While the rate is 1, how far each clock is ahead of true time.
    leads: Option<Leads>,
}

#[derive(Clone, Copy)]
struct Leads {
    monotonic: Time,
    wall: Time,
}

impl Default for Clocks {
    fn default() -> Self {
        Self::new(Time::ZERO, Time::ZERO, 1.0, Time::ZERO)
    }
}

/// A reading of one of the two clocks.
#[derive(Clone, Copy)]
pub(super) enum Deadline {
    Monotonic(Time),
    Wall(Time),
}

impl Clocks {
    fn new(since: Time, reading: Time, rate: f64, stepped: Time) -> Self {
        let monotonic = reading - since;
        let leads = Leads { monotonic, wall: Time::WALL_START + stepped + monotonic };
        Self { since, reading, rate, stepped, leads: (rate == 1.0).then_some(leads) }
    }

    #[inline(always)]
    pub fn monotonic(&self, now: Time) -> Time {
        self.leads.map_or_else(|| self.drifted(now), |leads| now + leads.monotonic)
    }

    #[inline(always)]
    pub fn wall(&self, now: Time) -> Time {
        match self.leads {
            Some(leads) => now + leads.wall,
            None => Time::WALL_START + self.stepped + self.drifted(now),
        }
    }

    #[inline(never)]
    fn drifted(&self, now: Time) -> Time {
        self.reading + (now - self.since).scaled(self.rate)
    }

    /// The first true time from `now` at which the clock has reached `deadline`.
    #[inline(always)]
    fn reaches(&self, deadline: Deadline, now: Time) -> Time {
        match (deadline, self.leads) {
            (Deadline::Monotonic(reading), Some(leads)) => now.max(reading - leads.monotonic),
            (Deadline::Wall(reading), Some(leads)) => now.max(reading - leads.wall),
            (Deadline::Monotonic(reading), None) => self.drifts_to(reading, now),
            (Deadline::Wall(reading), None) => {
                self.drifts_to(reading - Time::WALL_START - self.stepped, now)
            }
        }
    }

    #[inline(never)]
    fn drifts_to(&self, target: Time, now: Time) -> Time {
        // Rounding rules out dividing by the rate, and the clock never falls: bisect.
        let (mut early, mut late) = (now, now + Time::LONGEST * 100);
        while early < late {
            let middle = early + (late - early) / 2;
            if self.drifted(middle) >= target {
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
    /// Its entry on the agenda, until it fires or is dropped. Any other entry for this slot is stale.
    entry: Option<u64>,
}

impl Default for Timer {
    fn default() -> Self {
        let deadline = Deadline::Monotonic(Time::ZERO);
        Self { node: NodeId(0), deadline, waiter: None, entry: None }
    }
}

impl Timer {
    pub fn has_fired(&self) -> bool {
        self.entry.is_none()
    }
}

impl World {
    #[inline(always)]
    pub fn read_monotonic(&mut self, node: NodeId) -> Time {
        self.step();
        self.hosts[node.index()].clocks.monotonic(self.judge.now)
    }

    #[inline(never)]
    pub fn start_timer(&mut self, node: NodeId, deadline: Deadline) -> u32 {
        self.agenda.tidy(|entry| is_stale(&self.timers, entry));
        let slot = self.timers.insert(Timer { node, deadline, waiter: None, entry: None });
        self.arm(slot);
        slot
    }

    #[inline(always)]
    fn arm(&mut self, slot: u32) {
        let timer = &mut self.timers[slot];
        let host = &self.hosts[timer.node.index()];
        let time = host.clocks.reaches(timer.deadline, self.judge.now);
        timer.entry = Some(self.agenda.add(time, host.lane, Due::Timer(slot)));
    }

    #[inline]
    pub fn cancel_timer(&mut self, slot: u32) {
        self.timers.release(slot).entry = None;
    }

    #[inline]
    pub fn fire_timer(&mut self, slot: u32) {
        let timer = &mut self.timers[slot];
        timer.entry = None;
        if let Some(task) = timer.waiter {
            self.tasks.wake(task);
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
        let now = self.judge.now;
        let clocks = &mut self.hosts[node.index()].clocks;
        let stepped = clocks.stepped + step;
        *clocks = match rate {
            Some(rate) => Clocks::new(now, clocks.monotonic(now), rate, stepped),
            None => Clocks::new(clocks.since, clocks.reading, clocks.rate, stepped),
        };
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
pub(super) fn is_stale(timers: &Slots<Timer>, entry: &Entry) -> bool {
    matches!(entry.due, Due::Timer(slot)
        if timers[slot].entry != Some(entry.serial))
}
