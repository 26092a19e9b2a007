//! Wakers, by which any future that needs no runtime of its own works in a task: a channel, a
//! `FuturesUnordered`. One that does need another runtime, such as its timer, is found out.

use super::{NodeId, cluster::TaskFuture, tasks::TaskId, world::World};
use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Wake, Waker},
    thread::{self, ThreadId},
};

/// A task's node and name.
type Owner = (NodeId, &'static str);

/// Where wakers leave word, as they may be called at any time and on any thread.
pub(super) struct Inbox {
    thread: ThreadId,
    has_news: AtomicBool,
    woken: Mutex<Vec<(TaskId, Owner)>>,
    outsider: OnceLock<Owner>,
}

impl Inbox {
    pub fn new() -> Arc<Self> {
        let (has_news, woken, outsider) = Default::default();
        Arc::new(Self { thread: thread::current().id(), has_news, woken, outsider })
    }

    pub fn has_news(&self) -> bool {
        self.has_news.load(Relaxed)
    }

    #[cold]
    pub fn take(&self) -> Vec<(TaskId, Owner)> {
        self.has_news.store(false, Relaxed);
        self.woken.lock().map(|mut woken| std::mem::take(&mut *woken)).unwrap_or_default()
    }

    /// The first task that another thread or the host has tried to wake.
    pub fn woken_from_outside(&self) -> Option<Owner> {
        self.outsider.get().copied()
    }
}

struct TaskWaker {
    task: TaskId,
    owner: Owner,
    inbox: Arc<Inbox>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        if thread::current().id() != self.inbox.thread {
            self.inbox.outsider.get_or_init(|| self.owner);
        } else if let Ok(mut woken) = self.inbox.woken.lock() {
            woken.push((self.task, self.owner));
            self.inbox.has_news.store(true, Relaxed);
        }
    }
}

/// A task's future and its waker.
pub(super) struct Body {
    future: TaskFuture,
    waker: Waker,
    shared: Arc<TaskWaker>,
}

impl Body {
    pub fn new(future: TaskFuture, task: TaskId, owner: Owner, inbox: &Arc<Inbox>) -> Box<Self> {
        let shared = Arc::new(TaskWaker { task, owner, inbox: inbox.clone() });
        Box::new(Self { future, waker: shared.clone().into(), shared })
    }

    /// Tells its waker from any other.
    pub fn waker_address(&self) -> usize {
        self.waker.data().addr()
    }

    /// Call it just before a poll. The kernel has emptied the inbox, so any news is the host's work.
    pub fn blame_early_wakes(&self) {
        let inbox = &self.shared.inbox;
        if inbox.has_news()
            && let Some(&(_, owner)) = inbox.take().first()
        {
            inbox.outsider.get_or_init(|| owner);
        }
    }

    pub fn poll(&mut self) -> Poll<()> {
        self.future.as_mut().poll(&mut Context::from_waker(&self.waker))
    }

    /// Drops the future. Gives something if another still has the task's waker.
    pub fn discard(self) -> Option<Stranded> {
        drop((self.future, self.waker));
        Some(Stranded(self.shared)).filter(|it| it.still_held().is_some())
    }
}

/// The waker of a task that is gone. A channel of the run may have it, or another runtime.
pub(super) struct Stranded(Arc<TaskWaker>);

impl Stranded {
    pub fn still_held(&self) -> Option<Owner> {
        (Arc::strong_count(&self.0) > 1).then_some(self.0.owner)
    }
}

/// Who waits for a timer, a message or the like.
pub(super) struct Waiter {
    pub task: TaskId,
    /// The waker of a combinator inside the task, which polls only those that tell it to.
    inner: Option<Waker>,
}

impl Waiter {
    pub fn is_whole_task(&self) -> bool {
        self.inner.is_none()
    }

    /// Adds it to `waiters`, unless it is there.
    pub fn join(self, waiters: &mut Vec<Self>) {
        let is_same = |other: &Self| match (&self.inner, &other.inner) {
            (Some(own), Some(other)) => own.will_wake(other),
            (own, others) => own.is_none() && others.is_none() && self.task == other.task,
        };
        if !waiters.iter().any(is_same) {
            waiters.push(self);
        }
    }

    /// Tells the combinator, if there is one, and gives the task.
    pub fn rouse(self) -> TaskId {
        self.inner.into_iter().for_each(Waker::wake);
        self.task
    }
}

impl World {
    /// The future that is being polled with `context`.
    pub fn waiter(&self, context: &Context) -> Waiter {
        let is_inner = context.waker().data().addr() != self.running.waker_address;
        Waiter { task: self.running.task, inner: is_inner.then(|| context.waker().clone()) }
    }
}
