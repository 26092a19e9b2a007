//! The whole state of a run, and what happens next in it.

use super::{
    Abort, Cluster, Judge, NodeId, Observer, Time,
    agenda::{Agenda, Due, Entry, Lane},
    audience::Audience,
    choices::Choices,
    clock::{Timer, is_stale},
    cluster::Program,
    connections::Connections,
    criteria::Criteria,
    disk::Sync,
    faults::Faults,
    felt::Felt,
    lookout::Lookout,
    machine::Machine,
    mailbox::Calls,
    network::Network,
    plan::{Plan, Settle},
    recorder::Recorder,
    steps::Steps,
    tasks::{Running, Tasks},
    triggers::Triggers,
    truth::Truth,
    wakers::Body,
};
use slab::Slab;
use std::{mem::take, rc::Rc, sync::Arc};

/// Each part has a file of its own, which also holds what the world does with it.
pub(super) struct World {
    pub plan: Arc<Plan>,
    /// The latest that the run can end, as things stand.
    pub horizon: Time,
    /// Set when the run cannot go on.
    pub abort: Option<Abort>,
    pub truth: Rc<Truth>,
    pub steps: Steps,
    pub choices: Choices,
    pub agenda: Agenda,
    pub machines: Vec<Machine>,
    pub programs: Vec<Program>,
    pub tasks: Tasks,
    pub running: Running,
    pub timers: Slab<Timer>,
    pub syncs: Slab<Sync>,
    pub network: Network,
    pub connections: Connections,
    pub calls: Calls,
    pub triggers: Triggers,
    pub faults: Faults,
    pub felt: Felt,
    pub audience: Audience,
    pub recorder: Recorder,
    pub lookout: Option<Lookout>,
}

/// What must be done outside the world.
pub(super) enum Turn {
    Poll(Box<Body>, Time),
    Drop(Box<Body>),
    End,
}

impl World {
    pub fn new(
        seed: u64,
        plan: Arc<Plan>,
        cluster: &mut Cluster,
        criteria: Arc<Criteria>,
        Observer { window, stop, guide, lookout }: Observer,
    ) -> Self {
        let settle = plan.settle.shortest();
        let names = &cluster.names;
        let truth = Rc::new(Truth::new(plan.duration, names.len()));
        let recorder = Recorder::new(&truth, names, window);
        let judge = Judge::new(criteria, truth.clone(), recorder.clone());
        let guide = guide.or_else(|| (!plan.draws.is_empty()).then(|| plan.guide(names)));
        let machine = |(index, name): (_, &String)| Machine::new(seed, NodeId::at(index), name);
        let mut world = Self {
            horizon: plan.duration + settle.min(Time::LONGEST),
            abort: None,
            truth,
            steps: Steps::new(plan.max_steps, stop),
            choices: Choices::new(seed, guide),
            agenda: Agenda::default(),
            machines: names.iter().enumerate().map(machine).collect(),
            programs: take(&mut cluster.programs),
            tasks: Tasks::new(),
            running: Running::default(),
            timers: Slab::new(),
            syncs: Slab::new(),
            network: Network::new(names.len()),
            connections: Connections::default(),
            calls: Calls::default(),
            triggers: Triggers::new(&plan),
            faults: Faults::default(),
            felt: Felt::default(),
            audience: Audience::new(take(&mut cluster.checkers), judge),
            recorder,
            lookout,
            plan,
        };
        for node in 0..names.len() {
            world.schedule(Time::ZERO, world.machines[node].lane, Due::Boot(node as u32));
        }
        world.schedule_timed_faults();
        world
    }

    /// True time.
    pub fn now(&self) -> Time {
        self.truth.now.get()
    }

    /// Puts something on the agenda, and gives its entry's serial number.
    pub fn schedule(&mut self, time: Time, lane: Lane, due: Due) -> u64 {
        self.agenda.add(time, self.choices.tie(lane, time), due)
    }

    /// Works the agenda until there is a task to poll or to drop.
    pub fn next_turn(&mut self) -> Turn {
        while self.abort.is_none() {
            if let Some(body) = self.tasks.discarded.pop_front() {
                return Turn::Drop(body);
            }
            if let Some(body) = self.begin_poll() {
                return Turn::Poll(body, self.now());
            }
            let Some(entry) = self.next_entry() else { break };
            self.carry_out(entry);
        }
        Turn::End
    }

    fn next_entry(&mut self) -> Option<Entry> {
        let entry =
            std::iter::from_fn(|| self.agenda.pop()).find(|it| !is_stale(&self.timers, it))?;
        if entry.time > self.horizon
            && let Settle::AfterFaults(recovery) = self.plan.settle
            && let Some(later) = self.audience.judge.backlog.extend(self.horizon, recovery)
        {
            self.run_until(later);
        }
        if entry.time > self.horizon {
            self.truth.now.set(self.horizon);
            return None;
        }
        Some(entry)
    }

    /// Moves the horizon out, but no further than a scenario's `settle` can say.
    pub fn run_until(&mut self, time: Time) {
        self.horizon = self.horizon.max(time).min(self.plan.duration + Time::LONGEST);
    }

    fn carry_out(&mut self, Entry { time, due, .. }: Entry) {
        self.step();
        let before = self.truth.now.replace(time);
        match due {
            Due::Arrival(slot) => self.arrive(slot as usize),
            Due::Timer(slot) => self.fire_timer(slot as usize),
            Due::Sync(slot) => self.finish_sync(slot as usize),
            Due::Boot(node) => self.boot_first(NodeId(node)),
            Due::FaultEnd(firing) => self.end_fault(firing as usize),
            Due::FaultStart(slot) => {
                // A firing that does not happen must not move the end of the run.
                if !self.fire_pending(slot as usize) {
                    self.truth.now.set(before);
                }
            }
        }
    }
}
