//! Distributed transactions.

mod booking;
mod commit;
mod holder;
mod inventory;
mod once;
mod saga;
mod saga_transfer;
mod tcc;

use crate::prelude::*;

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
