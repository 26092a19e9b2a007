//! Atomic commit, under the transfer workload.

mod replicated;
mod three_phase;
mod two_phase;

pub(super) use replicated::ReplicatedCommit;
pub(super) use three_phase::ThreePhaseCommit;
pub(super) use two_phase::TwoPhaseCommit;
