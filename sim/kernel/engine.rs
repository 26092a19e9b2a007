//! Runs a world on madsim. No other file names it.
//!
//! Each process is one madsim task on a madsim node of its own. The task that is running also
//! works the agenda, until it finds another node's turn and wakes that node's task. So madsim
//! never has two tasks to choose between, and a message costs at most one of its polls.

use super::{
    Cluster, Judge, NodeId, Time,
    cluster::{NAMES, TaskFuture},
    judge::{Criteria, Tally},
    plan::Plan,
    trace::Trace,
    window::Window,
    world::{World, replace_world, with_world},
};
use madsim::{
    runtime::{Handle, Runtime},
    time::TimeHandle,
};
use std::{
    any::Any,
    cell::Cell,
    future::poll_fn,
    hash::Hasher,
    mem::ManuallyDrop,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Once, atomic::AtomicBool},
    task::{Context, Poll, Waker},
    time::Duration,
};

/// What one run came to. Its lists follow the order of the model's declarations and of the plan.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub seed: u64,
    pub digest: u64,
    /// When the run ended, and when it would have ended at the latest.
    pub end: Time,
    pub horizon: Time,
    pub messages: u64,
    #[cfg(test)]
    pub steps: u64,
    pub invariants: Vec<Tally>,
    pub metrics: Vec<Option<f64>>,
    pub label: Option<usize>,
    /// How often each fault fired.
    pub fired: Vec<u64>,
    /// Whether anything met each fault: a message, a read of the clock, a sync or a task.
    pub felt: Vec<bool>,
    pub trace: Option<Trace>,
}

/// Why a run has no outcome.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Abort {
    /// It passed the plan's `max_steps`, at this true time.
    OutOfSteps(Time),
    /// It passed the limit on faults in force, at this true time.
    TooManyFaults(Time),
    /// Its observer stopped it.
    Interrupted,
    /// A bug in the model or the kernel, with the panic's message and place.
    Panic(String),
}

/// How a run is watched. Nothing here changes what happens in it.
#[derive(Default)]
pub(crate) struct Observer {
    /// The part to trace, if any.
    pub window: Option<Window>,
    /// Once this is set, a long run is abandoned.
    pub stop: Option<Arc<AtomicBool>>,
}

impl Observer {
    /// Traces the whole run, or none of it.
    pub fn tracing(is_traced: bool) -> Self {
        Self { window: is_traced.then(Window::default), stop: None }
    }
}

/// A node on madsim's side.
struct Process {
    id: madsim::task::NodeId,
    /// None until its task has first run, and again once it is killed.
    waker: Option<Waker>,
}

struct Engine {
    clock: Pacer,
    processes: Vec<Process>,
    /// The task that the node just woken is to poll.
    handed_over: Option<TaskFuture>,
    /// The task that starts and kills processes, and ends the run.
    supervisor: Waker,
    ending: Option<Ending>,
}

/// An error is the payload of a panic.
type Ending = Result<(), Box<dyn Any + Send>>;

thread_local! {
    /// The madsim task that is running takes it out for its turn.
    static ENGINE: ManuallyDrop<Cell<Option<Box<Engine>>>> = const { ManuallyDrop::new(Cell::new(None)) };
    /// During a run, the last panic's message and place.
    static PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs one seed.
pub(crate) fn run(
    build: impl FnOnce(&mut Cluster),
    criteria: &Arc<Criteria>,
    plan: &Arc<Plan>,
    seed: u64,
    Observer { window, stop }: Observer,
) -> Result<Outcome, Abort> {
    capture_panics();
    PANIC.set(Some(String::new()));
    let ending = panic::catch_unwind(AssertUnwindSafe(|| {
        let mut cluster = Cluster::default();
        build(&mut cluster);
        let Cluster { names, programs, checkers } = cluster;
        let trace = window
            .map(|window| Box::new(Trace { nodes: names.clone(), window, ..Trace::default() }));
        let judge = Judge::new(criteria.clone(), plan.duration, names.len(), trace);
        let mut world = Box::new(World::new(seed, plan.clone(), &names, programs, checkers, judge));
        world.stop = stop;
        replace_world(Some(world));
        let nodes = names.len();
        NAMES.set(names);
        let runtime = Runtime::with_seed_and_config(seed, madsim::Config::default());
        runtime.block_on(supervise(nodes)).unwrap_or_else(|payload| panic::resume_unwind(payload));
        with_world(World::finish_checkers);
    }));
    // With the world gone, whatever the tasks do as they are dropped changes nothing.
    let mut world = replace_world(None);
    let futures = world.as_mut().map(|world| world.take_all_futures());
    let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(futures)));
    let message = PANIC.take().unwrap_or_default();
    NAMES.take();
    match (ending, world) {
        (Ok(()), Some(world)) => Ok(outcome(world)),
        (Err(payload), _) => Err(payload.downcast().map_or(Abort::Panic(message), |why| *why)),
        _ => Err(Abort::Panic(message)),
    }
}

fn outcome(mut world: Box<World>) -> Outcome {
    if let Some(trace) = &mut world.judge.trace {
        trace.violations.sort_by_key(|violation| violation.time);
    }
    Outcome {
        seed: world.seed,
        digest: world.digest.finish(),
        end: world.judge.now,
        horizon: world.horizon,
        messages: world.network.messages,
        #[cfg(test)]
        steps: world.plan.max_steps - world.later_steps - world.steps_left,
        felt: world.felt_faults(),
        metrics: world.judge.metrics(),
        invariants: world.judge.tallies,
        label: world.judge.label,
        fired: world.triggers.fired,
        trace: world.judge.trace.map(|trace| *trace),
    }
}

/// Keeps the message of a panic inside a run for [`Abort::Panic`], in place of printing it.
fn capture_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let outside_a_run = panic::take_hook();
        panic::set_hook(Box::new(move |info| match PANIC.take() {
            Some(_) => {
                let place =
                    info.location().map(|place| format!(" (at {place})")).unwrap_or_default();
                PANIC.set(Some(format!("{}{place}", info.payload_as_str().unwrap_or("a panic"))));
            }
            None => outside_a_run(info),
        }));
    });
}

#[inline(always)]
fn replace_engine(engine: Option<Box<Engine>>) -> Option<Box<Engine>> {
    ENGINE.try_with(|current| current.replace(engine)).ok().flatten()
}

#[inline(always)]
fn with_engine<T>(action: impl FnOnce(&mut Engine) -> T) -> T {
    let mut engine = replace_engine(None).expect("the supervisor has begun");
    let result = action(&mut engine);
    replace_engine(Some(engine));
    result
}

async fn supervise(nodes: usize) -> Ending {
    let handle = Handle::current();
    replace_engine(Some(Box::new(Engine {
        clock: Pacer { clock: TimeHandle::current(), reached_nanos: 0, unchecked: 0 },
        processes: (0..nodes)
            .map(|_| Process { id: handle.create_node().build().id(), waker: None })
            .collect(),
        supervisor: poll_fn(|context| Poll::Ready(context.waker().clone())).await,
        handed_over: None,
        ending: None,
    })));
    let ending = poll_fn(|_| {
        with_engine(|engine| {
            for node in with_world(|world| std::mem::take(&mut world.killed)) {
                let process = &mut engine.processes[node.index()];
                process.waker = None;
                handle.kill(process.id);
                handle.restart(process.id);
            }
            engine.ending.take().map(Poll::Ready).unwrap_or_else(|| engine.take_turns(None))
        })
    })
    .await;
    // A runtime that is dropped with live tasks leaks them.
    replace_engine(None)
        .iter()
        .flat_map(|engine| &engine.processes)
        .for_each(|process| handle.kill(process.id));
    ending
}

/// The one madsim task of a node.
fn process(node: NodeId) -> impl Future<Output = ()> {
    let mut has_begun = false;
    poll_fn(move |context| {
        with_engine(|engine| {
            if !std::mem::replace(&mut has_begun, true) {
                engine.processes[node.index()].waker = Some(context.waker().clone());
            }
            engine.take_turns(Some(node))
        })
    })
}

enum Turn {
    Poll(NodeId, TaskFuture, Time),
    Drop,
    Supervisor,
    End,
}

impl Engine {
    /// Works for node `me` or for the supervisor, and leaves one madsim task woken.
    #[inline(always)]
    fn take_turns<T>(&mut self, me: Option<NodeId>) -> Poll<T> {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| self.work(me))) {
            self.call_supervisor(Some(Err(payload)));
        }
        Poll::Pending
    }

    /// Polls the tasks of node `me` for as long as it is their turn. Then it wakes whoever is next.
    #[inline(never)]
    fn work(&mut self, me: Option<NodeId>) {
        if let Some(future) = self.handed_over.take() {
            poll_task(future);
        }
        loop {
            match with_world(next_turn) {
                Turn::Poll(node, future, now) => {
                    self.clock.keep_in_step(now);
                    if Some(node) != me {
                        return self.hand_over(node, future);
                    }
                    poll_task(future);
                }
                Turn::Drop => drop_discarded(),
                Turn::Supervisor => return self.call_supervisor(None),
                Turn::End => return self.call_supervisor(Some(Ok(()))),
            }
        }
    }

    #[inline(always)]
    fn hand_over(&mut self, node: NodeId, future: TaskFuture) {
        self.handed_over = Some(future);
        match &self.processes[node.index()] {
            Process { waker: Some(waker), .. } => waker.wake_by_ref(),
            Process { id, .. } => start_process(*id, node),
        }
    }

    #[cold]
    fn call_supervisor(&mut self, ending: Option<Ending>) {
        self.ending = ending;
        self.supervisor.wake_by_ref();
    }
}

#[cold]
fn start_process(id: madsim::task::NodeId, node: NodeId) {
    Handle::current().get_node(id).expect("it was created").spawn(process(node));
}

#[inline(always)]
fn poll_task(mut future: TaskFuture) {
    let progress = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    with_world(|world| {
        world.end_poll(future, progress.is_ready());
        world.step();
    });
}

/// A future's destructors use the world, so each is dropped while that is not on loan.
#[inline(never)]
fn drop_discarded() {
    drop(with_world(|world| world.discarded.pop_front()));
}

/// Works the agenda until there is another thing to do.
#[inline(always)]
fn next_turn(world: &mut World) -> Turn {
    loop {
        if !world.discarded.is_empty() {
            return Turn::Drop;
        }
        if !world.killed.is_empty() {
            return Turn::Supervisor;
        }
        if let Some((node, future)) = world.begin_poll() {
            return Turn::Poll(node, future, world.judge.now);
        }
        if !world.advance() {
            return Turn::End;
        }
    }
}

/// Keeps madsim's clock at true time, or ahead of it by the little that madsim itself adds.
struct Pacer {
    clock: TimeHandle,
    /// What the clock reads, less what madsim has added since it was last read.
    reached_nanos: u64,
    /// Steps since the clock was last read.
    unchecked: u8,
}

impl Pacer {
    /// madsim adds under 100 ns for each of its polls. Reading the clock takes a lock, so
    /// only every tenth step allows for that.
    #[inline(always)]
    fn keep_in_step(&mut self, now: Time) {
        self.unchecked += 1;
        if self.unchecked == 10 {
            self.unchecked = 0;
            self.reached_nanos = self.clock.elapsed().as_nanos().try_into().unwrap_or(u64::MAX);
        }
        let now_nanos = (now.as_micros() as u64).saturating_mul(1_000);
        if now_nanos > self.reached_nanos {
            self.clock.advance(Duration::from_nanos(now_nanos - self.reached_nanos));
            self.reached_nanos = now_nanos;
        }
    }
}
