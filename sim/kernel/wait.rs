//! The things that a task can wait for.
//!
//! The kernel knows which task it is polling, so these futures need no waker. It follows that a
//! task may await only these and plain combinations of them, not another runtime's channels.

use super::{
    Message, NoReply, NodeId, Received,
    clock::Deadline,
    connections::EndId,
    message::CallId,
    tasks::TaskId,
    world::{World, tidy_world, with_world},
};
use pin_project_lite::pin_project;
use smallvec::SmallVec;
use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    marker::PhantomData,
    mem::ManuallyDrop,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, ready},
};

/// Polls with the world at hand. Once a fault has cut in on the task, nothing more is ready.
#[inline(always)]
pub(super) fn poll_world<T>(action: impl FnOnce(&mut World) -> Option<T>) -> Poll<T> {
    with_world(
        #[inline(always)]
        |world| if world.interrupted { None } else { action(world) },
    )
    .map_or(Poll::Pending, Poll::Ready)
}

/// A timer, which runs from when it was made. Dropping it cancels it.
#[must_use = "a timer does nothing unless it is awaited"]
pub struct Sleep(u32);

impl Sleep {
    #[inline]
    pub(super) fn start(world: &mut World, node: NodeId, deadline: Deadline) -> Self {
        Self(world.start_timer(node, deadline))
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
        poll_world(|world| {
            let timer = &mut world.timers[self.0];
            timer.waiter = Some(world.current);
            timer.has_fired().then_some(())
        })
    }
}

impl Drop for Sleep {
    #[inline]
    fn drop(&mut self) {
        tidy_world(|world| world.cancel_timer(self.0));
    }
}

/// The next message of one mailbox.
pub(super) struct Receiving<M> {
    pub mailbox: usize,
    pub message: PhantomData<fn() -> M>,
}

impl<M: Message> Future for Receiving<M> {
    type Output = Received<M>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, _: &mut Context) -> Poll<Received<M>> {
        // In two steps, so that a poll that finds nothing has no message to pass along.
        let slot = ready!(poll_world(
            #[inline(always)]
            |world| world.next_packet(self.mailbox, true)
        ));
        Poll::Ready(with_world(
            #[inline(always)]
            |world| world.receive(slot),
        ))
    }
}

/// The answer to a request that has been sent. It fails only if its connection closes.
/// Dropping it discards the answer.
#[must_use = "the answer is discarded unless it is awaited"]
pub struct Call<R> {
    pub(super) id: CallId,
    pub(super) end: Option<EndId>,
    pub(super) reply: PhantomData<fn() -> R>,
}

impl<R: Message> Future for Call<R> {
    type Output = Result<R, NoReply>;

    #[inline]
    fn poll(self: Pin<&mut Self>, _: &mut Context) -> Poll<Self::Output> {
        poll_world(|world| {
            let call = &mut world.calls[self.id.slot];
            (call.waiter, call.is_gathered) = (Some(world.current), false);
            match call.answer.take() {
                Some(packet) => Some(Ok(world.open(packet))),
                None => self.has_failed(world).then_some(Err(NoReply)),
            }
        })
    }
}

impl<R: Message> Call<R> {
    #[inline]
    fn has_failed(&self, world: &World) -> bool {
        self.end.is_some_and(|end| !world.connections.is_open(end))
    }

    /// The answer, if it has come.
    #[inline(always)]
    pub fn answer(self) -> Option<R> {
        let id = ManuallyDrop::new(self).id;
        with_world(|world| world.close_call(id).map(|packet| world.open(packet)))
    }
}

impl<R> Drop for Call<R> {
    #[inline]
    fn drop(&mut self) {
        tidy_world(|world| {
            if let Some(unread) = world.close_call(self.id) {
                world.network.discard(unread);
            }
        });
    }
}

/// Waits until each of `calls` has its [answer](Call::answer) or has failed. The task is woken
/// once, not for each.
#[inline(always)]
pub fn all_of<R: Message>(calls: &[Call<R>]) -> impl Future<Output = ()> + Unpin {
    poll_fn(
        #[inline(always)]
        move |_| {
            poll_world(
                #[inline(always)]
                |world| {
                    let mut to_come = 0;
                    for call in calls {
                        if world.calls[call.id.slot].answer.is_none() && !call.has_failed(world) {
                            let slot = &mut world.calls[call.id.slot];
                            (slot.waiter, slot.is_gathered) = (Some(world.current), true);
                            to_come += 1;
                        }
                    }
                    if let Some(task) = world.tasks.get(world.current).filter(|_| to_come > 0) {
                        task.answers_to_come = task.answers_to_come.min(to_come);
                    }
                    (to_come == 0).then_some(())
                },
            )
        },
    )
}

/// A disk sync under way.
pub(super) struct Syncing(pub usize);

impl Future for Syncing {
    type Output = ();

    fn poll(self: Pin<&mut Self>, _: &mut Context) -> Poll<()> {
        poll_world(|world| {
            let sync = &mut world.syncs[self.0];
            sync.waiter = Some(world.current);
            sync.done.then_some(())
        })
    }
}

impl Drop for Syncing {
    fn drop(&mut self) {
        tidy_world(|world| match &mut world.syncs[self.0] {
            sync if sync.done => drop(world.syncs.remove(self.0)),
            sync => sync.abandoned = true,
        });
    }
}

/// Lets one task of a node tell the others that something they share has changed.
#[derive(Default)]
pub struct Signal {
    waiters: RefCell<SmallVec<[TaskId; 2]>>,
}

impl Signal {
    /// Has every waiting task look again.
    pub fn notify(&self) {
        tidy_world(|world| {
            for task in self.waiters.borrow_mut().drain(..) {
                let cause = world.cause;
                world.tasks.get(task).into_iter().for_each(|slot| slot.cause = cause);
                world.tasks.wake(task);
            }
        });
    }

    /// Waits until `look` gives something. It looks at once, and again after each `notify`.
    pub async fn until<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        poll_fn(|_| {
            let task = ready!(poll_world(|world| Some(world.current)));
            let found = look();
            if found.is_none() && !self.waiters.borrow().contains(&task) {
                self.waiters.borrow_mut().push(task);
            }
            found.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// A task that was spawned. It runs on if this is dropped.
pub struct Task<T = ()> {
    pub(super) id: TaskId,
    pub(super) ending: Rc<Ending<T>>,
}

pub(super) struct Ending<T> {
    pub result: Cell<Option<T>>,
    pub over: Cell<bool>,
    pub signal: Signal,
}

/// Lives in a task's future, and so tells when the task has finished or been dropped.
pub(super) struct Farewell<T>(pub Rc<Ending<T>>);

impl<T> Farewell<T> {
    pub fn say(self, result: T) {
        self.0.result.set(Some(result));
    }
}

impl<T> Drop for Farewell<T> {
    fn drop(&mut self) {
        self.0.over.set(true);
        self.0.signal.notify();
    }
}

impl<T> Task<T> {
    /// Drops the task where it stands.
    pub fn cancel(&self) {
        tidy_world(|world| world.cancel(self.id));
    }

    /// Waits for the task's result. None if it was cancelled.
    pub async fn join(self) -> Option<T> {
        let Ending { result, over, signal } = &*self.ending;
        signal.until(|| over.get().then(|| result.take())).await
    }
}

/// Which of two futures finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Either<A, B> {
    /// The first, with its result.
    First(A),
    /// The second, with its result.
    Second(B),
}

/// Waits for one of two futures. If both are ready, the first wins. The other is dropped with the
/// race, as its `await` ends.
#[inline(always)]
pub fn race<A: Future, B: Future>(
    first: A,
    second: B,
) -> impl Future<Output = Either<A::Output, B::Output>> {
    Race { first, second }
}

pin_project! {
    /// An `async fn` would keep each future twice, and copy it at its first poll.
    struct Race<A, B> {
        #[pin]
        first: A,
        #[pin]
        second: B,
    }
}

impl<A: Future, B: Future> Future for Race<A, B> {
    type Output = Either<A::Output, B::Output>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let race = self.project();
        match race.first.poll(context) {
            Poll::Ready(result) => Poll::Ready(Either::First(result)),
            Poll::Pending if with_world(|world| world.interrupted) => Poll::Pending,
            Poll::Pending => race.second.poll(context).map(Either::Second),
        }
    }
}

/// Waits for one of `futures`, takes it out and gives its tag and result. None if there are none.
///
/// Call it in a loop to gather the answers to several requests as they come.
pub async fn next_of<K, F: Future + Unpin>(futures: &mut Vec<(K, F)>) -> Option<(K, F::Output)> {
    poll_fn(|context| {
        for index in 0..futures.len() {
            if let Poll::Ready(result) = Pin::new(&mut futures[index].1).poll(context) {
                return Poll::Ready(Some((futures.remove(index).0, result)));
            }
        }
        if futures.is_empty() { Poll::Ready(None) } else { Poll::Pending }
    })
    .await
}
