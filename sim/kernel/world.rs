//! The whole state of a run, and the step from one entry of the agenda to the next.

use super::{
    Abort, Checker, Disks, Event, Group, Judge, Node, NodeId, Seen, Time,
    agenda::{Agenda, Due, Lane},
    clock::{Clocks, Timer, is_stale},
    cluster::{Program, TaskFuture},
    connections::Connections,
    disk::{Disk, Sync},
    faults::Faults,
    felt::Felt,
    in_force::OnMachine,
    mailbox::{CallSlot, Mailbox},
    message::Connection,
    network::Network,
    plan::{Plan, Settle},
    random::{Digest, Stream, stable_hash},
    slots::Slots,
    tasks::{TaskId, Tasks},
    trace::What,
    triggers::Triggers,
    window::STRETCH_STEPS,
};
use slab::Slab;
use smallvec::SmallVec;
use std::{
    any::TypeId,
    cell::Cell,
    collections::VecDeque,
    hash::Hash,
    mem::ManuallyDrop,
    num::NonZeroU32,
    panic,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

/// A run of no more steps than this finishes even after Ctrl-C, so that the seeds that count are
/// not just the quick ones.
const STEPS_OF_GRACE: u64 = 500_000;

thread_local! {
    /// A run never leaves its thread. Keeping the world here makes a [`Node`] a plain `Copy` value.
    /// Each run takes its world out again, so no use need pay for a destructor's bookkeeping.
    static WORLD: ManuallyDrop<Cell<Option<Box<World>>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

/// `try_with` is inlined across codegen units and `with` is not, which costs a tenth of a run.
#[inline(always)]
pub(super) fn replace_world(world: Option<Box<World>>) -> Option<Box<World>> {
    WORLD.try_with(|current| current.replace(world)).ok().flatten()
}

/// Has the world out of its cell, and puts it back even after a panic.
struct Loan(Option<Box<World>>);

impl Drop for Loan {
    #[inline(always)]
    fn drop(&mut self) {
        // The cell is empty meanwhile, so there is nothing to drop.
        std::mem::forget(replace_world(self.0.take()));
    }
}

#[inline(always)]
pub(super) fn with_world<T>(action: impl FnOnce(&mut World) -> T) -> T {
    let mut loan = Loan(replace_world(None));
    action(loan.0.as_mut().expect("a node is only usable during its run"))
}

/// For destructors, which also run when the world is gone or on loan.
#[inline(always)]
pub(super) fn tidy_world(action: impl FnOnce(&mut World)) {
    if let Some(world) = &mut Loan(replace_world(None)).0 {
        action(world);
    }
}

/// Ends the run from wherever it is.
#[cold]
pub(super) fn halt(why: Abort) -> ! {
    panic::resume_unwind(Box::new(why))
}

/// One node's machine.
#[derive(Default)]
pub(super) struct Host {
    /// The hash of its name, which keys its streams and its links' streams.
    pub key: u64,
    /// That of its timers and syncs.
    pub lane: Lane,
    pub clocks: Clocks,
    pub disk: Disk,
    pub faults: OnMachine,
    /// How often it has made each [`Use`](super::felt::Use).
    pub uses: [u64; 3],
    pub connections: SmallVec<[Connection; 8]>,
    /// Tasks that woke during a pause.
    pub held: Vec<TaskId>,
    /// Its open intervals in the trace.
    pub intervals: Vec<usize>,
    pub boots: u32,
    /// The roles that its process has taken.
    pub roles: Vec<&'static str>,
    streams: Vec<(&'static str, Stream)>,
}

pub(super) struct World {
    pub seed: u64,
    pub plan: Arc<Plan>,
    pub horizon: Time,
    /// The steps left in this stretch, and those that the plan allows after it.
    pub steps_left: u64,
    pub later_steps: u64,
    /// Once this is set, a long run is abandoned.
    pub stop: Option<Arc<AtomicBool>>,
    pub digest: Digest,
    pub agenda: Agenda,
    pub hosts: Vec<Host>,
    pub network: Network,
    pub connections: Connections,
    /// For each type of message, one for each node.
    pub mailboxes: Vec<Mailbox>,
    pub timers: Slots<Timer>,
    pub syncs: Slab<Sync>,
    pub calls: Slots<CallSlot>,
    pub calls_made: NonZeroU32,
    pub triggers: Triggers,
    pub faults: Faults,
    pub felt: Felt,

    pub tasks: Tasks,
    /// The task being polled, its last record, and whether a fault has just cut in on it.
    pub current: TaskId,
    pub cause: Option<usize>,
    pub interrupted: bool,
    /// Futures to drop, and nodes whose madsim process is to be killed.
    pub discarded: VecDeque<TaskFuture>,
    pub killed: Vec<NodeId>,

    programs: Vec<(Group, &'static str, Program)>,
    checkers: Vec<Box<dyn Checker>>,
    pub judge: Judge,
}

impl World {
    pub fn new(
        seed: u64,
        plan: Arc<Plan>,
        names: &[String],
        programs: Vec<(Group, &'static str, Program)>,
        checkers: Vec<Box<dyn Checker>>,
        judge: Judge,
    ) -> Self {
        let (Settle::Exactly(settle) | Settle::AfterFaults(settle)) = plan.settle;
        let mut world = Self {
            seed,
            horizon: plan.duration + settle.min(Time::LONGEST),
            steps_left: plan.max_steps.min(STRETCH_STEPS),
            later_steps: plan.max_steps.saturating_sub(STRETCH_STEPS),
            stop: None,
            digest: Digest::default(),
            agenda: Agenda::default(),
            hosts: names
                .iter()
                .map(stable_hash)
                .map(|key| Host { key, lane: Lane::new(seed, key), ..Host::default() })
                .collect(),
            network: Network::new(names.len()),
            connections: Connections::new(names.len()),
            mailboxes: Vec::with_capacity(4 * names.len()),
            timers: Slots::default(),
            syncs: Slab::new(),
            calls: Slots::default(),
            calls_made: NonZeroU32::MIN,
            triggers: Triggers::new(&plan),
            faults: Faults::default(),
            felt: Felt::default(),
            tasks: Tasks::default(),
            current: TaskId::NONE,
            cause: None,
            interrupted: false,
            discarded: VecDeque::new(),
            killed: Vec::new(),
            programs,
            checkers,
            judge,
            plan,
        };
        for node in 0..names.len() as u32 {
            world.agenda.add(Time::ZERO, world.hosts[node as usize].lane, Due::Boot(node));
        }
        world.schedule_timed_faults();
        world
    }

    /// Counts a step. A model's actions count too, so that a loop with no `await` also ends.
    #[inline]
    pub fn step(&mut self) {
        match self.steps_left.checked_sub(1) {
            Some(left) => self.steps_left = left,
            None => self.begin_stretch(),
        }
    }

    /// Takes the first step of the next stretch, if the run may go on.
    #[cold]
    fn begin_stretch(&mut self) {
        let steps = self.later_steps.min(STRETCH_STEPS);
        if steps == 0 {
            halt(Abort::OutOfSteps(self.judge.now));
        }
        let is_long = self.plan.max_steps - self.later_steps > STEPS_OF_GRACE;
        if is_long && self.stop.as_ref().is_some_and(|stop| stop.load(Relaxed)) {
            halt(Abort::Interrupted);
        }
        (self.steps_left, self.later_steps) = (steps - 1, self.later_steps - steps);
        if let Some(trace) = &mut self.judge.trace {
            trace.end_stretch(self.judge.now, &mut self.hosts);
        }
    }

    /// Carries out entries of the agenda until one may have left something to do. False if the run
    /// is over.
    #[inline(always)]
    pub fn advance(&mut self) -> bool {
        while let Some(entry) = self.agenda.pop() {
            if is_stale(&self.timers, &entry) {
                continue;
            }
            if entry.time > self.horizon && !self.drains_until(entry.time) {
                self.judge.now = self.horizon;
                return false;
            }
            self.step();
            let before = std::mem::replace(&mut self.judge.now, entry.time);
            match entry.due {
                Due::Arrival(slot) => self.admit(slot),
                Due::Timer(slot) => self.fire_timer(slot),
                due => {
                    self.carry_out_rarer(due, before);
                    return true;
                }
            }
            if self.tasks.any_ready() {
                return true;
            }
        }
        false
    }

    /// Moves the horizon if a backlog is draining, and says whether that reaches `time`.
    #[cold]
    fn drains_until(&mut self, time: Time) -> bool {
        if let Settle::AfterFaults(recovery) = self.plan.settle
            && let Some(later) = self.judge.backlog.extend(self.horizon, recovery)
        {
            self.run_until(later);
        }
        time <= self.horizon
    }

    /// Moves the horizon out, but no further than a scenario's `settle` can say.
    pub fn run_until(&mut self, time: Time) {
        self.horizon = self.horizon.max(time).min(self.plan.duration + Time::LONGEST);
    }

    #[inline(never)]
    fn carry_out_rarer(&mut self, due: Due, before: Time) {
        match due {
            Due::Arrival(_) | Due::Timer(_) => unreachable!("`advance` carries these out"),
            Due::Sync(slot) => self.finish_sync(slot as usize),
            Due::Boot(node) => self.boot_first(NodeId(node)),
            Due::FaultEnd(firing) => self.end_fault(firing as usize),
            Due::FaultStart(slot) => {
                // A firing that does not happen must not move the end of the run.
                if !self.fire_pending(slot as usize) {
                    self.judge.now = before;
                }
            }
        }
    }

    /// A fault at time zero may have crashed the node, and even restarted it.
    fn boot_first(&mut self, node: NodeId) {
        if self.judge.is_alive(node) && self.hosts[node.index()].boots == 0 {
            self.boot(node, None);
        }
    }

    pub fn boot(&mut self, node: NodeId, cause: Option<usize>) {
        self.hosts[node.index()].boots += 1;
        for index in 0..self.programs.len() {
            let (nodes, task, program) = &self.programs[index];
            if nodes.position(node).is_some() {
                self.tasks.spawn(node, task, program(Node::new(node)), cause);
            }
        }
    }

    /// Ends the node's process. If its machine stays up, its peers hear their connections close.
    pub fn kill(&mut self, node: NodeId, machine_stays_up: bool) {
        self.tasks.of(node).into_iter().for_each(|(task, _)| self.cancel(task));
        self.empty_mailboxes(node);
        let host = &mut self.hosts[node.index()];
        host.roles.clear();
        if let Some(trace) = &mut self.judge.trace {
            host.intervals
                .drain(..)
                .for_each(|index| trace.intervals[index].end = Some(self.judge.now));
        }
        std::mem::take(&mut host.connections)
            .into_iter()
            .for_each(|end| self.close(end, machine_stays_up));
        self.killed.push(node);
    }

    /// The next word of the node's stream for `purpose`. Streams run on through a restart.
    #[inline]
    pub fn word(&mut self, node: NodeId, purpose: &'static str) -> u64 {
        let Host { key, streams, .. } = &mut self.hosts[node.index()];
        let index = streams.iter().position(|(known, _)| *known == purpose).unwrap_or_else(|| {
            streams.push((purpose, Stream::new(self.seed, ("node", *key, purpose))));
            streams.len() - 1
        });
        streams[index].1.word()
    }

    /// Records something that the running task did.
    #[inline]
    pub fn note(&mut self, node: NodeId, what: impl FnOnce() -> What) {
        self.cause = self.judge.record(Some(node), self.cause, what);
    }

    /// Puts an event in the digest and the trace, and shows it to the checkers.
    #[inline]
    pub fn announce<E: Event>(
        &mut self,
        node: NodeId,
        cause: Option<usize>,
        event: &E,
    ) -> Option<usize> {
        let time = self.judge.now;
        (time, node, E::NAME, event).hash(&mut self.digest);
        let record = self.judge.record(Some(node), cause, || What::Event {
            name: E::NAME,
            text: event.to_string(),
            fields: serde_json::to_value(event).expect("an event's fields have a JSON form"),
            routine: E::ROUTINE,
        });
        self.show_checkers(node, event);
        record
    }

    #[inline]
    pub fn show_checkers<F: 'static>(&mut self, node: NodeId, fact: &F) {
        let seen = Seen { time: self.judge.now, node, event: fact, kind: TypeId::of::<F>() };
        self.checkers.iter_mut().for_each(|checker| checker.observe(&seen, &mut self.judge));
    }

    pub fn finish_checkers(&mut self) {
        self.judge.planned_end = Some(self.horizon);
        for checker in &mut self.checkers {
            checker.inspect(&Disks(&self.hosts));
            checker.finish(&mut self.judge);
        }
    }
}
