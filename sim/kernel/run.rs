//! One run, from its model and its seed to its outcome.

use super::{
    Cluster, Time,
    choices::Guide,
    cluster::NAMES,
    criteria::{Criteria, Tally},
    current::{replace_world, with_world},
    host::Host,
    lookout::Lookout,
    plan::Plan,
    trace::Trace,
    wakers::Stranded,
    window::Window,
    world::{Turn, World},
};
use std::{
    cell::Cell,
    hash::Hasher,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Once, atomic::AtomicBool},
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
    /// A task has waited for something outside the simulation, such as another runtime's timer.
    WaitsOutside { node: String, task: &'static str },
    /// A program did `what` in place of taking a node's turn, at this true time.
    Program { node: String, time: Time, what: String },
    /// A bug in the model or the kernel, with the panic's message and place.
    Panic(String),
}

/// Whoever asks for a run, and what it wants of it.
#[derive(Default)]
pub(crate) struct Observer {
    /// The part to trace, if any. Tracing changes nothing in the run.
    pub window: Option<Window>,
    /// Once this is set, a long run is abandoned.
    pub stop: Option<Arc<AtomicBool>>,
    /// It has the last word on each random choice.
    pub guide: Option<Box<dyn Guide>>,
    pub lookout: Option<Lookout>,
}

impl Observer {
    /// Traces this part of the run.
    pub fn through(window: Window) -> Self {
        Self { window: Some(window), ..Self::default() }
    }

    /// Traces the whole run, or none of it.
    pub fn tracing(is_traced: bool) -> Self {
        Self { window: is_traced.then(Window::default), ..Self::default() }
    }
}

thread_local! {
    /// During a run, the last panic's message and place.
    static PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs one seed.
pub(crate) fn run(
    build: impl FnOnce(&mut Cluster),
    criteria: &Arc<Criteria>,
    plan: &Arc<Plan>,
    seed: u64,
    observer: Observer,
) -> Result<Outcome, Abort> {
    capture_panics();
    PANIC.set(Some(String::new()));
    let outcome = Host::run(seed, |host| {
        let played = catching(|| {
            let mut cluster = Cluster::default();
            build(&mut cluster);
            let world = World::new(seed, plan.clone(), &mut cluster, criteria.clone(), observer);
            NAMES.set(cluster.names);
            replace_world(Some(Box::new(world)));
            play(host);
        });
        // With the world gone, whatever the tasks do as they are dropped changes nothing.
        match replace_world(None) {
            Some(world) => conclude(*world, played),
            None => Err(played.expect_err("only a panic leaves no world")),
        }
    });
    PANIC.take();
    NAMES.take();
    outcome
}

/// Polls one task at a time. A future uses the world even as it is dropped, so both are done here,
/// where the world is not borrowed.
fn play(host: &mut Host) {
    loop {
        match with_world(World::next_turn) {
            Turn::Poll(mut body, now) => {
                host.set_clock(now);
                body.blame_early_wakes();
                let is_finished = body.poll().is_ready();
                with_world(|world| world.end_poll(body, is_finished));
            }
            Turn::Drop(body) => {
                if let Some(stranded) = body.discard() {
                    with_world(|world| world.tasks.stranded.push(stranded));
                }
            }
            Turn::End => return with_world(World::finish_checkers),
        }
    }
}

fn conclude(mut world: World, played: Result<(), Abort>) -> Result<Outcome, Abort> {
    let mut stranded = std::mem::take(&mut world.tasks.stranded);
    let bodies = world.tasks.take_all();
    let _ = catching(|| stranded.extend(bodies.filter_map(|body| body.discard())));
    world.abort.take().map_or(played, Err)?;
    let inbox = world.tasks.inbox.clone();
    let outcome = outcome(world);
    // All that belongs to the run is gone, so whoever still has a task's waker is outside it.
    match inbox.woken_from_outside().or_else(|| stranded.iter().find_map(Stranded::still_held)) {
        Some((node, task)) => Err(Abort::WaitsOutside { node: node.to_string(), task }),
        None => Ok(outcome),
    }
}

fn outcome(world: World) -> Outcome {
    Outcome {
        seed: world.choices.seed,
        digest: world.audience.digest.finish(),
        end: world.now(),
        horizon: world.horizon,
        messages: world.network.messages,
        steps: world.steps.taken(),
        felt: world.felt_faults(),
        metrics: world.audience.judge.metrics(),
        invariants: world.audience.judge.tallies,
        label: world.audience.judge.label,
        fired: world.triggers.fired,
        trace: world.recorder.finish(),
    }
}

fn catching(work: impl FnOnce()) -> Result<(), Abort> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| Abort::Panic(PANIC.replace(Some(String::new())).unwrap_or_default()))
}

/// Keeps the message of a panic inside a run for [`Abort::Panic`], in place of printing it.
fn capture_panics() {
    static HOOK: Once = Once::new();
    // Where nothing unwinds, the program's own hook is the last to hear of it.
    if cfg!(panic = "abort") {
        return;
    }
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
