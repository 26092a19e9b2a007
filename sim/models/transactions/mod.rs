//! Distributed transactions.

mod booking;
mod commit;
mod holder;
mod inventory;
mod liveness;
mod once;
mod saga;
mod saga_transfer;
mod tcc;

use crate::prelude::*;
use liveness::Asked;

pub(super) fn register(registry: Registry) -> Registry {
    registry
        .with::<commit::TwoPhaseCommit>()
        .with::<commit::ThreePhaseCommit>()
        .with::<commit::ReplicatedCommit>()
        .with::<tcc::Tcc>()
        .with::<once::Outbox>()
        .with::<once::Notify>()
        .with::<once::DoubleSubmit>()
        .with::<booking::SagaBooking>()
        .with::<saga_transfer::SagaTransfer>()
        .with::<booking::TravelBooking>()
}

/// Calls `start` with the numbers from 1 to `count`, one every `interval`, until new work stops.
/// The count is kept on disk, so that no number is used again after a restart.
async fn number_each(node: Node, count: u32, interval: Time, mut start: impl AsyncFnMut(u32)) {
    for number in node.load("last-number").unwrap_or(0) + 1..=count {
        if !node.takes_new_work() {
            return;
        }
        node.witness(Asked { number, is_last: number == count });
        let next = node.sleep(interval);
        node.save("last-number", number);
        node.sync().await;
        start(number).await;
        next.await;
    }
}

/// Sends `request` again after each `timeout`, until an answer comes. It may arrive many times.
async fn insist<R: Request>(node: Node, to: NodeId, request: R, timeout: Time) -> R::Reply {
    loop {
        if let Ok(reply) = node.call(to, request.clone(), timeout).await {
            return reply;
        }
    }
}
