//! Waiting for the first of several futures.

use super::current::with_world;
use pin_project_lite::pin_project;
use std::{
    future::poll_fn,
    pin::Pin,
    task::{Context, Poll},
};

/// Waits for one of several futures, and runs its arm. Of those that are ready the first wins, and
/// all are dropped before the arm runs. A pattern must fit whatever its future gives.
///
/// ```
/// # use splitbrain::prelude::*;
/// # messages! { "heartbeat" struct Heartbeat; }
/// async fn watch(node: Node) -> Option<NodeId> {
///     select! {
///         heartbeat = node.receive::<Heartbeat>() => Some(heartbeat.from),
///         () = node.sleep(Time::secs(1)) => None,
///     }
/// }
/// ```
#[macro_export]
macro_rules! select {
    (@read [$($read:tt)*] $pattern:pat = $future:expr => $arm:block $(,)?) => {
        $crate::select!(@run $($read)* ($pattern, $future, $arm))
    };
    (@read [$($read:tt)*] $pattern:pat = $future:expr => $arm:block, $($rest:tt)+) => {
        $crate::select!(@read [$($read)* ($pattern, $future, $arm)] $($rest)+)
    };
    (@read [$($read:tt)*] $pattern:pat = $future:expr => $arm:block $($rest:tt)+) => {
        $crate::select!(@read [$($read)* ($pattern, $future, $arm)] $($rest)+)
    };
    (@read [$($read:tt)*] $pattern:pat = $future:expr => $arm:expr $(, $($rest:tt)*)?) => {
        $crate::select!(@read [$($read)*] $pattern = $future => { $arm } $($($rest)*)?)
    };
    (@run $(($pattern:pat, $future:expr, $arm:block))+) => {{
        let winner = $crate::select!(@race $($future),+).await;
        $crate::select!(@match winner $(($pattern, $arm))+)
    }};
    (@race $last:expr) => { $last };
    (@race $first:expr, $($rest:expr),+) => {
        $crate::kernel::race($first, $crate::select!(@race $($rest),+))
    };
    (@match $winner:ident ($pattern:pat, $arm:block)) => {{
        let $pattern = $winner;
        $arm
    }};
    (@match $winner:ident ($pattern:pat, $arm:block) $($rest:tt)+) => {
        match $winner {
            $crate::kernel::Either::First($pattern) => $arm,
            $crate::kernel::Either::Second(later) => $crate::select!(@match later $($rest)+),
        }
    };
    ($pattern:pat = $($rest:tt)+) => { $crate::select!(@read [] $pattern = $($rest)+) };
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

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let race = self.project();
        match race.first.poll(context) {
            Poll::Ready(result) => Poll::Ready(Either::First(result)),
            Poll::Pending if with_world(|world| world.running.is_interrupted) => Poll::Pending,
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
