//! All that protocol code can do. It cannot read true time, or see which faults are on.

use super::{
    Bar, Call, Connection, Dial, Dist, Either, Event, Message, NoReply, NodeId, Received, Request,
    Route, Sleep, Task, Time,
    clock::Deadline,
    distribution::{below, fraction},
    felt::Use,
    race,
    trace::{Interval, What},
    wait::{Ending, Farewell, Receiving, Signal, Syncing, poll_world},
    world::{World, with_world},
};
use futures_util::FutureExt;
use std::{cell::Cell, fmt::Display, future::poll_fn, marker::PhantomData, rc::Rc, task::Poll};

/// A process's handle on its own machine: its clocks, network, disk, tasks and random streams.
#[derive(Clone, Copy)]
pub struct Node {
    id: NodeId,
    stays_on_its_thread: PhantomData<Rc<()>>,
}

/// Identity, events and tasks.
impl Node {
    pub(super) fn new(id: NodeId) -> Self {
        Self { id, stays_on_its_thread: PhantomData }
    }

    /// This node's address.
    pub fn id(self) -> NodeId {
        self.id
    }

    /// Whether new work may still start, which is so until the scenario's `duration`.
    pub fn takes_new_work(self) -> bool {
        with_world(|world| world.judge.now < world.plan.duration)
    }

    /// The scenario's `duration`, for a workload that plans a step part of the way through.
    pub fn duration(self) -> Time {
        with_world(|world| world.plan.duration)
    }

    /// Tells the checkers, the trace and the fault triggers that `event` happened.
    ///
    /// It takes no time, and no other task runs meanwhile, unless it sets off a fault: that lands
    /// here, before the task's next action.
    #[must_use = "a fault that the event sets off lands where it is awaited"]
    #[inline]
    pub fn emit<E: Event>(self, event: E) -> impl Future<Output = ()> + Unpin + use<E> {
        let mut interrupted = with_world(|world| {
            world.step();
            if world.judge.is_alive(self.id) {
                world.cause = world.announce(self.id, world.cause, &event);
                world.trigger(self.id, E::NAME);
            }
            if world.interrupted {
                world.tasks.wake_first(world.current);
            }
            world.interrupted
        });
        poll_fn(
            move |_| if std::mem::take(&mut interrupted) { Poll::Pending } else { Poll::Ready(()) },
        )
    }

    /// Shows the checkers something that really happened here, as a value of any type.
    ///
    /// Unlike an event, a fact is in neither the digest nor the trace, and sets off no fault.
    #[inline]
    pub fn witness<F: 'static>(self, fact: F) {
        with_world(|world| {
            if world.judge.is_alive(self.id) {
                world.show_checkers(self.id, &fact);
            }
        });
    }

    /// Takes or gives up a role that the model declares, by which a fault can name this node:
    /// `leader` for `@leader`. A crash gives up all. Set it before the event that tells of it.
    pub fn set_role(self, role: &'static str, has_it: bool) {
        with_world(|world| {
            let roles = &mut world.hosts[self.id.index()].roles;
            roles.retain(|known| *known != role);
            roles.extend((has_it && world.judge.is_alive(self.id)).then_some(role));
        });
    }

    /// Starts another task in this process. `pause` and `cancel` faults can pick it by `name`.
    pub fn spawn<T: 'static>(
        self,
        name: &'static str,
        future: impl Future<Output = T> + 'static,
    ) -> Task<T> {
        let ending = Rc::new(Ending {
            result: Cell::new(None),
            over: Cell::new(false),
            signal: Signal::default(),
        });
        let farewell = Farewell(ending.clone());
        let future = Box::pin(future.map(move |result| farewell.say(result)));
        let id = with_world(|world| {
            world.step();
            let id = world.tasks.spawn(self.id, name, future, world.cause);
            if !world.judge.is_alive(self.id) {
                world.cancel(id);
            }
            id
        });
        Task { id, ending }
    }
}

/// Clocks and timers.
impl Node {
    /// The monotonic clock. It never steps, but it can drift, and it runs on through a pause.
    #[inline]
    pub fn monotonic(self) -> Time {
        with_world(|world| world.read_monotonic(self.id))
    }

    /// The wall clock, since the Unix epoch. It can drift, and step either way.
    #[inline]
    pub fn wall(self) -> Time {
        with_world(|world| {
            world.step();
            world.count_use(self.id, Use::WallClock);
            world.hosts[self.id.index()].clocks.wall(world.judge.now)
        })
    }

    /// Waits for `length` by the monotonic clock.
    #[inline]
    pub fn sleep(self, length: Time) -> Sleep {
        with_world(|world| {
            let deadline = Deadline::Monotonic(world.read_monotonic(self.id) + length);
            Sleep::start(world, self.id, deadline)
        })
    }

    /// Waits until the monotonic clock reads `deadline`.
    #[inline]
    pub fn sleep_until(self, deadline: Time) -> Sleep {
        with_world(|world| Sleep::start(world, self.id, Deadline::Monotonic(deadline)))
    }

    /// Waits until the wall clock reads `deadline`, however it is stepped meanwhile.
    #[inline]
    pub fn sleep_until_wall(self, deadline: Time) -> Sleep {
        with_world(|world| {
            world.count_use(self.id, Use::WallClock);
            Sleep::start(world, self.id, Deadline::Wall(deadline))
        })
    }

    /// Gives `future` up after `limit`. If a pause outlasts both, the future's result wins, as
    /// data in a socket's buffer does.
    pub async fn timeout<F: Future>(self, limit: Time, future: F) -> Option<F::Output> {
        match race(future, self.sleep(limit)).await {
            Either::First(result) => Some(result),
            Either::Second(()) => None,
        }
    }
}

/// The network.
impl Node {
    /// Sends a message to a node, over a connection, or back along a `reply_to`.
    #[inline(always)]
    pub fn send(self, to: impl Into<Route>, message: impl Message) {
        let route = to.into();
        with_world(
            #[inline(always)]
            |world| world.send(self.id, route, None, message),
        );
    }

    /// Waits for the oldest message of type `M`. Dropping the future loses nothing.
    ///
    /// Each type has its own queue: messages whose order matters belong in one enum.
    #[inline]
    pub fn receive<M: Message>(self) -> impl Future<Output = Received<M>> + Unpin {
        Receiving { mailbox: self.mailbox::<M>(), message: PhantomData }
    }

    /// The oldest message of type `M`, if one has arrived.
    pub fn try_receive<M: Message>(self) -> Option<Received<M>> {
        let mailbox = self.mailbox::<M>();
        with_world(|world| world.next_packet(mailbox, false).map(|slot| world.receive(slot)))
    }

    #[inline(always)]
    fn mailbox<M: Message>(self) -> usize {
        with_world(|world| {
            let shelf = world.network.bodies.with_shelf::<M, _>(|shelf| shelf.id);
            world.mailbox(self.id, shelf)
        })
    }

    /// Sends a request now. The receiver answers by sending to its `reply_to`.
    #[inline]
    pub fn request<R: Request>(self, to: impl Into<Route>, request: R) -> Call<R::Reply> {
        let route = Route { answers: None, ..to.into() };
        with_world(|world| {
            let id = world.open_call(route.end);
            world.send(self.id, route, Some(id), request);
            Call { id, end: route.end, reply: PhantomData }
        })
    }

    /// Sends a request and waits up to `limit` for the answer.
    pub async fn call<R: Request>(
        self,
        to: impl Into<Route>,
        request: R,
        limit: Time,
    ) -> Result<R::Reply, NoReply> {
        self.timeout(limit, self.request(to, request)).await.unwrap_or(Err(NoReply))
    }

    /// Opens a connection. There is no handshake: the peer learns of it with the first message.
    pub fn connect(self, to: NodeId) -> Connection {
        with_world(|world| world.connect(self.id, to))
    }

    /// Closes a connection. What was sent on it before still arrives.
    pub fn close(self, connection: Connection) {
        with_world(|world| world.close(connection, true));
    }

    /// Whether the connection is open, as far as this end knows.
    #[inline]
    pub fn is_open(self, connection: Connection) -> bool {
        with_world(|world| world.connections.is_open(connection.end))
    }

    /// Waits until this end knows that the connection has closed. Messages that came before may
    /// still be in their queues.
    pub fn closed(self, connection: Connection) -> impl Future<Output = ()> + Unpin {
        poll_fn(move |_| {
            poll_world(|world| {
                world.connections.watch(connection.end, world.current);
                (!world.connections.is_open(connection.end)).then_some(())
            })
        })
    }
}

/// The disk. A write survives a crash at once, and a power loss once it is synced.
impl Node {
    fn write(self, file: &'static str, replaces: bool, record: Box<dyn std::any::Any>) {
        with_world(|world| {
            world.step();
            if world.judge.is_alive(self.id) {
                world.hosts[self.id.index()].disk.write(file, replaces, record);
            }
        });
    }

    /// Adds a record to the end of `file`. All records of a file have one type.
    pub fn append<T: Clone + 'static>(self, file: &'static str, record: T) {
        self.write(file, false, Box::new(record));
    }

    /// Makes `record` the only one in `file`, atomically.
    pub fn save<T: Clone + 'static>(self, file: &'static str, record: T) {
        self.write(file, true, Box::new(record));
    }

    /// Every record of `file`, synced or not. Sync before relying on what a crash left behind.
    pub fn records<T: Clone + 'static>(self, file: &str) -> Vec<T> {
        with_world(|world| world.hosts[self.id.index()].disk.read(file))
    }

    /// The last record of `file`.
    pub fn load<T: Clone + 'static>(self, file: &str) -> Option<T> {
        self.records(file).pop()
    }

    /// Starts making every write so far durable, in all files. The future waits for that.
    pub fn sync(self) -> impl Future<Output = ()> + Unpin {
        Syncing(with_world(|world| world.start_sync(self.id)))
    }
}

/// Randomness. Each `purpose` is a stream of its own, so one kind of draw never shifts another.
impl Node {
    /// Sixty-four random bits.
    #[inline]
    pub fn random(self, purpose: &'static str) -> u64 {
        with_world(|world| world.word(self.id, purpose))
    }

    /// A number from 0 up to, but not including, `bound`.
    pub fn random_below(self, purpose: &'static str, bound: usize) -> usize {
        below(self.random(purpose), bound as u64) as usize
    }

    /// True with the given probability.
    pub fn chance(self, purpose: &'static str, probability: f64) -> bool {
        fraction(self.random(purpose)) < probability
    }

    /// A duration drawn from `dist`.
    #[inline]
    pub fn draw(self, purpose: &'static str, dist: &Dist) -> Time {
        match dist {
            Dist::Fixed(time) => *time,
            _ => dist.sample(self.random(purpose)),
        }
    }
}

/// Reports for results and pictures. None of them changes the run. Text is displayed only in a
/// replay, so `format_args!` costs a search nothing.
impl Node {
    /// Adds one measurement to a metric that the model declares.
    pub fn measure(self, metric: &str, value: f64) {
        with_world(|world| world.judge.measure(metric, value));
    }

    /// Sets one named part of this node's state, as the player shows it.
    #[inline]
    pub fn show(self, name: &'static str, value: impl Display) {
        with_world(|world| {
            world.judge.record(Some(self.id), world.cause, || What::State {
                name,
                value: value.to_string(),
            })
        });
    }

    /// Adds a point to this node's curve of `name` over time.
    #[inline]
    pub fn plot(self, name: &'static str, value: f64) {
        with_world(|world| {
            world.judge.record(Some(self.id), world.cause, || What::Value { name, value })
        });
    }

    /// Sets the run's picture of a circle that nodes share. Only a replay calls `dial`.
    pub fn dial(self, dial: impl FnOnce() -> Dial) {
        with_world(|world| {
            if let Some(trace) = &mut world.judge.trace {
                trace.dial = Some(dial());
            }
        });
    }

    /// Starts a bar on this node's lane, in place of any open bar with the same `key`.
    /// If that one says the same, it just goes on.
    #[inline]
    pub fn begin(self, key: impl Display, bar: Bar, label: impl Display) {
        with_world(|world| {
            if world.judge.trace.is_some() {
                world.set_interval(self.id, key.to_string(), Some((bar, label.to_string())));
            }
        });
    }

    /// Ends the bar with this `key`, if one is open.
    #[inline]
    pub fn end(self, key: impl Display) {
        with_world(|world| {
            if world.judge.trace.is_some() {
                world.set_interval(self.id, key.to_string(), None);
            }
        });
    }
}

impl World {
    fn set_interval(&mut self, node: NodeId, key: String, next: Option<(Bar, String)>) {
        let (now, open) = (self.judge.now, &mut self.hosts[node.index()].intervals);
        let Some(trace) = &mut self.judge.trace else { return };
        if let Some(at) = open.iter().position(|&index| trace.intervals[index].key == key) {
            let last = &mut trace.intervals[open[at]];
            if next.as_ref().is_some_and(|(bar, label)| (bar, label) == (&last.bar, &last.label)) {
                return;
            }
            last.end = Some(now);
            open.remove(at);
        }
        if let Some((bar, label)) = next.filter(|_| !trace.window.has_closed()) {
            open.push(trace.intervals.len());
            trace.intervals.push(Interval {
                node: node.index(),
                bar,
                key,
                label,
                start: now,
                end: None,
            });
        }
    }
}
