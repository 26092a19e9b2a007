//! The judges of a lock: who held it when, what the store accepted, and who was left waiting.

mod exclusion;
mod ledger;
mod progress;
mod waits;

use super::Workload;
use crate::prelude::*;
use exclusion::Exclusion;
use ledger::Ledger;
use progress::Progress;
use waits::Waits;

pub(super) fn declare(about: &mut About) {
    about
        .safety(
            "mutual-exclusion",
            "acquisition",
            "Two clients hold one key in conflicting modes at one true time. A hold runs from \
             `lock.acquired` to `lock.releasing`, a crash, or the work's failure or cancellation.",
        )
        .safety(
            "no-lost-update",
            "write",
            "The store accepts a write based on a value that has since been replaced, or at the \
             end has lost a write that it acknowledged.",
        )
        .safety("no-oversell", "sale", "More is sold than `stock`.")
        .safety("runs-once", "job", "An initialisation, or one period's job, is done twice.")
        .safety("own-release", "release", "A release removes another client's lock.")
        .liveness(
            "progress",
            "round",
            "At the end a running client is stuck in a round, or every round has been given up \
             for longer than leases and turns explain. Only a run that got work done, and kept a \
             client, can pass.",
        )
        .metric("acquisitions", Fold::Sum, Unit::Count, "Locks acquired, nested ones aside.")
        .metric("writes", Fold::Sum, Unit::Count, "Writes that the store accepted.")
        .metric(
            "waiting_time",
            Fold::Mean,
            Unit::Seconds,
            "From a round's start to its lock. A wait that lasts until the client or the run ends \
             counts too, unless it is shorter than the others' mean. A round that is given up \
             counts in `refusals` instead.",
        )
        .metric("longest_wait", Fold::Max, Unit::Seconds, "The longest such wait.")
        .metric(
            "longest_gap",
            Fold::Max,
            Unit::Seconds,
            "The longest time before `duration` in which the store accepted no write.",
        )
        .metric("refusals", Fold::Sum, Unit::Count, "Tries for a lock that came to nothing.")
        .metric("fenced", Fold::Sum, Unit::Count, "Reads and writes that the store refused.")
        .metric(
            "fewest_acquisitions",
            Fold::Last,
            Unit::Count,
            "The acquisitions of the client that had fewest.",
        )
        .metric("acquired_by_first", Fold::Sum, Unit::Count, "The acquisitions of `client-1`.")
        .metric("acquired_by_others", Fold::Sum, Unit::Count, "Those of all other clients.");
}

pub(super) fn add(cluster: &mut Cluster, workload: &Workload, clients: Group, store: NodeId) {
    cluster.check(All {
        exclusion: Exclusion::default(),
        ledger: Ledger::new(store, workload.stock),
        progress: Progress::new(clients, workload.settle()),
        waits: Waits::new(clients),
    });
}

/// The four as one checker, which an event reaches with one call.
struct All {
    exclusion: Exclusion,
    ledger: Ledger,
    progress: Progress,
    waits: Waits,
}

impl Checker for All {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.exclusion.observe(seen, judge);
        self.ledger.observe(seen, judge);
        self.progress.observe(seen, judge);
        self.waits.observe(seen, judge);
    }

    fn inspect(&mut self, disks: &Disks) {
        self.ledger.inspect(disks);
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.exclusion.finish(judge);
        self.ledger.finish(judge);
        self.progress.finish(judge);
        self.waits.finish(judge);
    }
}
