//! All that protocol code can do. It cannot read true time, or see which faults are on.

use super::{
    Call, Connection, Dist, Either, Event, Message, NoReply, NodeId, Received, Request, Route,
    Sleep, Task, Time,
    audience::AnyEvent,
    choices::Law,
    clock::Deadline,
    cluster::TaskFuture,
    current::with_world,
    felt::Use,
    packet::{Packet, kind_of},
    race,
    tasks::TaskId,
    wait::{Ender, Ending, Pending, Signal, Syncing, poll_world},
    world::World,
};
use futures_util::FutureExt;
use std::{
    any::{Any, TypeId},
    cell::Cell,
    future::poll_fn,
    marker::PhantomData,
    rc::Rc,
    task::{Context, Poll},
};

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
        with_world(|world| world.now() < world.plan.duration)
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
    pub fn emit<E: Event>(self, event: E) -> impl Future<Output = ()> + Unpin + use<E> {
        self.emit_under(None, &event)
    }

    pub(super) fn emit_under(
        self,
        alias: Option<&str>,
        event: &dyn AnyEvent,
    ) -> impl Future<Output = ()> + Unpin + use<> {
        let mut is_interrupted = self.announce(alias, event);
        poll_fn(move |context| {
            if !std::mem::take(&mut is_interrupted) {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
    }

    /// Whether a fault has cut in.
    fn announce(self, alias: Option<&str>, event: &dyn AnyEvent) -> bool {
        with_world(|world| {
            world.step();
            if world.truth.is_alive(self.id) {
                world.running.cause = world.announce(self.id, world.running.cause, event);
                world.trigger(self.id, event.name());
                alias.into_iter().for_each(|alias| world.trigger(self.id, alias));
            }
            if world.running.is_interrupted {
                world.tasks.wake_first(world.running.task);
            }
            world.running.is_interrupted
        })
    }

    /// Shows the checkers something that really happened here, as a value of any type.
    ///
    /// Unlike an event, a fact is in neither the digest nor the trace, and sets off no fault.
    pub fn witness<F: 'static>(self, fact: F) {
        self.show_checkers(&fact);
    }

    fn show_checkers(self, fact: &dyn Any) {
        with_world(|world| {
            if world.truth.is_alive(self.id) {
                world.show_checkers(self.id, fact);
            }
        });
    }

    /// Takes or gives up a role that the model declares, by which a fault can name this node:
    /// `leader` for `@leader`. A crash gives up all. Set it before the event that tells of it.
    pub fn set_role(self, role: &'static str, has_it: bool) {
        with_world(|world| {
            world.sight_state(self.id, role, &has_it);
            let roles = &mut world.machines[self.id.index()].roles;
            roles.retain(|known| *known != role);
            roles.extend((has_it && world.truth.is_alive(self.id)).then_some(role));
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
        let ender = Ender(ending.clone());
        let id = self.start_task(name, Box::pin(future.map(move |result| ender.finish(result))));
        Task { id, ending }
    }

    fn start_task(self, name: &'static str, future: TaskFuture) -> TaskId {
        with_world(|world| {
            world.step();
            let id = world.tasks.spawn(self.id, name, future, world.running.cause);
            if !world.truth.is_alive(self.id) {
                world.tasks.cancel(id);
            }
            id
        })
    }
}

/// Clocks and timers.
impl Node {
    /// The monotonic clock. It never steps, but it can drift, and it runs on through a pause.
    pub fn monotonic(self) -> Time {
        with_world(|world| world.read_monotonic(self.id))
    }

    /// The wall clock, since the Unix epoch. It can drift, and step either way.
    pub fn wall(self) -> Time {
        with_world(|world| {
            world.step();
            world.count_use(self.id, Use::WallClock);
            world.machines[self.id.index()].clocks.wall(world.now())
        })
    }

    /// Waits for `length` by the monotonic clock.
    pub fn sleep(self, length: Time) -> Sleep {
        with_world(|world| {
            let deadline = Deadline::Monotonic(world.read_monotonic(self.id) + length);
            Sleep::start(world, self.id, deadline)
        })
    }

    /// Waits until the monotonic clock reads `deadline`.
    pub fn sleep_until(self, deadline: Time) -> Sleep {
        with_world(|world| Sleep::start(world, self.id, Deadline::Monotonic(deadline)))
    }

    /// Waits until the wall clock reads `deadline`, however it is stepped meanwhile.
    pub fn sleep_until_wall(self, deadline: Time) -> Sleep {
        with_world(|world| {
            world.count_use(self.id, Use::WallClock);
            Sleep::start(world, self.id, Deadline::Wall(deadline))
        })
    }

    /// Keeps the processor busy for `length`. Unlike a [sleep](Self::sleep), this makes no progress
    /// during a pause of the process or the task, and takes no notice of clocks.
    pub async fn compute(self, length: Time) {
        let worked = |world: &mut World| {
            let task = world.tasks.get(world.running.task).map_or("", |task| task.name);
            world.truth.time_running(self.id, task)
        };
        let end = with_world(worked) + length;
        let mut left = length;
        loop {
            with_world(|world| Sleep::start(world, self.id, Deadline::True(world.now() + left)))
                .await;
            left = end - with_world(worked);
            if left <= Time::ZERO {
                return;
            }
        }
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

fn post(packet: Box<Packet>) {
    with_world(|world| world.send(packet));
}

fn open_call(mut request: Box<Packet>) -> Pending {
    with_world(|world| {
        let id = world.calls.open(request.route.end);
        request.call = Some(id);
        world.send(request);
        Pending(id)
    })
}

/// The network.
impl Node {
    /// Sends a message to a node, over a connection, or back along a `reply_to`.
    pub fn send(self, to: impl Into<Route>, message: impl Message) {
        post(Packet::new(self.id, to.into(), message));
    }

    /// Waits for the oldest message of type `M`. Dropping the future loses nothing.
    ///
    /// Each type has its own queue: messages whose order matters belong in one enum.
    pub fn receive<M: Message>(self) -> impl Future<Output = Received<M>> + Unpin {
        poll_fn(move |context| self.poll_mailbox(kind_of::<M>(), context).map(|mut it| it.open()))
    }

    fn poll_mailbox(self, kind: TypeId, context: &Context) -> Poll<Box<Packet>> {
        poll_world(context, |world| world.next_packet(self.id, kind, Some(context)))
    }

    /// The oldest message of type `M`, if one has arrived.
    pub fn try_receive<M: Message>(self) -> Option<Received<M>> {
        with_world(|world| world.next_packet(self.id, kind_of::<M>(), None)).map(|mut it| it.open())
    }

    /// Sends a request now. The receiver answers by sending to its `reply_to`.
    pub fn request<R: Request>(self, to: impl Into<Route>, request: R) -> Call<R::Reply> {
        let route = Route { answers: None, ..to.into() };
        Call(open_call(Packet::new(self.id, route, request)), PhantomData)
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
    pub fn is_open(self, connection: Connection) -> bool {
        with_world(|world| world.connections.is_open(connection.end))
    }

    /// Waits until this end knows that the connection has closed. Messages that came before may
    /// still be in their queues.
    pub fn closed(self, connection: Connection) -> impl Future<Output = ()> + Unpin {
        poll_fn(move |context| {
            poll_world(context, |world| {
                world.connections.watch(connection.end, world.waiter(context));
                (!world.connections.is_open(connection.end)).then_some(())
            })
        })
    }
}

/// The disk. A write survives a crash at once, and a power loss once it is synced.
impl Node {
    fn write(self, file: &'static str, replaces: bool, record: Box<dyn Any>) {
        with_world(|world| {
            world.step();
            if world.truth.is_alive(self.id) {
                world.machines[self.id.index()].disk.write(file, replaces, record);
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
        with_world(|world| world.machines[self.id.index()].disk.read(file))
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
    pub fn random(self, purpose: &'static str) -> u64 {
        with_world(|world| {
            let (choices, stream) = world.stream(self.id, purpose);
            choices.word(stream, purpose, Law::Bits)
        })
    }

    /// A number from 0 up to, but not including, `bound`.
    pub fn random_below(self, purpose: &'static str, bound: usize) -> usize {
        with_world(|world| {
            let (choices, stream) = world.stream(self.id, purpose);
            choices.below(stream, purpose, bound)
        })
    }

    /// True with the given probability.
    pub fn chance(self, purpose: &'static str, probability: f64) -> bool {
        with_world(|world| {
            let (choices, stream) = world.stream(self.id, purpose);
            choices.chance(stream, purpose, probability)
        })
    }

    /// A duration drawn from `dist`.
    pub fn draw(self, purpose: &'static str, dist: &Dist) -> Time {
        if let Dist::Fixed(time) = dist {
            return *time;
        }
        with_world(|world| {
            let (choices, stream) = world.stream(self.id, purpose);
            choices.duration(stream, purpose, dist)
        })
    }
}
