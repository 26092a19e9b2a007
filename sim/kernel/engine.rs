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
    world::{OutOfSteps, World, replace_world, with_world},
};
use madsim::{
    runtime::{Handle, Runtime},
    time::TimeHandle,
};
use std::{
    any::Any,
    cell::{Cell, RefCell},
    future::poll_fn,
    hash::Hasher,
    mem::ManuallyDrop,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Once},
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
    pub trace: Option<Trace>,
}

/// Why a run has no outcome.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Abort {
    /// It passed the plan's `max_steps`, at this true time.
    OutOfSteps(Time),
    /// A bug in the model or the kernel, with the panic's message and place.
    Panic(String),
}

/// A node on madsim's side.
struct Process {
    id: madsim::task::NodeId,
    /// None until its task has first run, and again once it is killed.
    waker: Option<Waker>,
}

struct Engine {
    clock: TimeHandle,
    processes: Vec<Process>,
    /// The task that the node just woken is to poll.
    handed_over: Option<TaskFuture>,
    /// The task that starts and kills processes, and ends the run.
    supervisor: Waker,
    ending: Option<Result<(), Box<dyn Any + Send>>>,
}

thread_local! {
    static ENGINE: ManuallyDrop<RefCell<Option<Engine>>> = const { ManuallyDrop::new(RefCell::new(None)) };
    /// During a run, the last panic's message and place.
    static PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs one seed.
pub(crate) fn run(
    build: impl FnOnce(&mut Cluster),
    criteria: &Arc<Criteria>,
    plan: &Arc<Plan>,
    seed: u64,
    traced: bool,
) -> Result<Outcome, Abort> {
    capture_panics();
    PANIC.set(Some(String::new()));
    let ending = panic::catch_unwind(AssertUnwindSafe(|| {
        let mut cluster = Cluster::default();
        build(&mut cluster);
        let Cluster { names, programs, checkers } = cluster;
        let trace = traced.then(|| Box::new(Trace { nodes: names.clone(), ..Trace::default() }));
        let judge = Judge::new(criteria.clone(), plan.duration, names.len(), trace);
        replace_world(Some(Box::new(World::new(
            seed,
            plan.clone(),
            &names,
            programs,
            checkers,
            judge,
        ))));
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
        (Ok(()), Some(world)) => Ok(outcome(*world)),
        (Err(payload), Some(world)) if payload.is::<OutOfSteps>() => {
            Err(Abort::OutOfSteps(world.judge.now))
        }
        _ => Err(Abort::Panic(message)),
    }
}

fn outcome(mut world: World) -> Outcome {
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
        steps: world.plan.max_steps - world.steps_left,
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

fn replace_engine(engine: Option<Engine>) -> Option<Engine> {
    ENGINE.with(|current| current.replace(engine))
}

#[inline(always)]
fn with_engine<T>(action: impl FnOnce(&mut Engine) -> T) -> T {
    const BEGUN: &str = "the supervisor has begun";
    ENGINE.try_with(|engine| action(engine.borrow_mut().as_mut().expect(BEGUN))).expect(BEGUN)
}

async fn supervise(nodes: usize) -> Result<(), Box<dyn Any + Send>> {
    let handle = Handle::current();
    replace_engine(Some(Engine {
        clock: TimeHandle::current(),
        processes: (0..nodes)
            .map(|_| Process { id: handle.create_node().build().id(), waker: None })
            .collect(),
        supervisor: poll_fn(|context| Poll::Ready(context.waker().clone())).await,
        handed_over: None,
        ending: None,
    }));
    let ending = poll_fn(|_| {
        for node in with_world(|world| std::mem::take(&mut world.killed)) {
            with_engine(|engine| {
                let process = &mut engine.processes[node.index()];
                process.waker = None;
                handle.kill(process.id);
                handle.restart(process.id);
            });
        }
        with_engine(|engine| engine.ending.take()).map_or_else(
            || {
                take_turns(None, None);
                Poll::Pending
            },
            Poll::Ready,
        )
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
    poll_fn(move |context| {
        let first = with_engine(|engine| {
            engine.processes[node.index()].waker.get_or_insert_with(|| context.waker().clone());
            engine.handed_over.take()
        });
        take_turns(Some(node), first);
        Poll::Pending
    })
}

enum Turn {
    Poll(NodeId, TaskFuture, Time),
    Drop,
    Supervisor,
    End,
}

/// Polls the tasks of node `me`, from `first` on, for as long as it is their turn. Then it wakes
/// whoever is next.
#[inline(always)]
fn take_turns(me: Option<NodeId>, mut first: Option<TaskFuture>) {
    let ending = panic::catch_unwind(AssertUnwindSafe(|| {
        loop {
            let polled = first.take().map(|mut future| {
                let progress = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
                (future, progress.is_ready())
            });
            match with_world(|world| next_turn(world, polled)) {
                Turn::Poll(node, future, now) => {
                    first = with_engine(|engine| {
                        keep_in_step(&engine.clock, now);
                        if Some(node) == me { Some(future) } else { engine.hand_over(node, future) }
                    });
                    // It is another node's turn, and that node has been woken.
                    first.as_ref()?;
                }
                Turn::Drop => drop(with_world(|world| std::mem::take(&mut world.discarded))),
                Turn::Supervisor => return Some(false),
                Turn::End => return Some(true),
            }
        }
    }));
    if let Some(is_over) = ending.transpose() {
        with_engine(|engine| {
            engine.ending = (!matches!(is_over, Ok(false))).then(|| is_over.map(drop));
            engine.supervisor.wake_by_ref();
        });
    }
}

impl Engine {
    #[inline]
    fn hand_over(&mut self, node: NodeId, future: TaskFuture) -> Option<TaskFuture> {
        match &self.processes[node.index()] {
            Process { waker: Some(waker), .. } => waker.wake_by_ref(),
            Process { id, .. } => {
                drop(Handle::current().get_node(*id).expect("it was created").spawn(process(node)))
            }
        }
        self.handed_over.replace(future)
    }
}

/// Puts back the future just `polled`, and works the agenda until there is another thing to do.
#[inline(always)]
fn next_turn(world: &mut World, polled: Option<(TaskFuture, bool)>) -> Turn {
    if let Some((future, finished)) = polled {
        world.end_poll(future, finished);
        world.step();
    }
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

/// madsim adds up to 100 ns for each of its polls, so its clock may already be ahead.
#[inline]
fn keep_in_step(clock: &TimeHandle, now: Time) {
    if let Some(behind) = Duration::from_micros(now.as_micros() as u64).checked_sub(clock.elapsed())
    {
        clock.advance(behind);
    }
}
