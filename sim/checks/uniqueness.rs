//! What every id generator is judged on.

use crate::prelude::*;
use std::collections::BTreeMap;

events! {
    const EVENTS;
    /// `count` consecutive ids were handed out at one instant, starting with `id`.
    "id.issued" routine pub struct Issued { id: u64, count: u64 }
        => ("issues id {id}{}", if *count > 1 { format!(" and the next {}", count - 1) } else { String::new() });
    /// A request for `count` ids got an error.
    "id.refused" routine pub struct Refused { count: u64 }
        => ("refuses to issue {count} {}", if *count == 1 { "id" } else { "ids" });
}

/// The first issue of the ids from some start up to `end`, which is excluded.
#[derive(Clone, Copy)]
struct Origin {
    end: u64,
    node: NodeId,
    time: Time,
}

/// Checks `unique-ids` and `increasing-ids`.
#[derive(Default)]
pub struct Uniqueness {
    /// Ranges that do not overlap, by their start.
    issued: BTreeMap<u64, Origin>,
    /// Each node's latest id, and when it was issued. A restart does not clear it: the ids are still out there.
    latest: BTreeMap<NodeId, (u64, Time)>,
}

impl Uniqueness {
    /// Declares what it reads and reports.
    pub fn declare(about: &mut About) {
        about
            .events(EVENTS)
            .safety("unique-ids", "issue", "an id is issued a second time, by any node")
            .safety("increasing-ids", "issue", "a node issues an id that is not above its last one")
            .metric("ids_issued", Fold::Sum, Unit::Count, "Ids handed out, repeats included.")
            .metric("duplicates", Fold::Sum, Unit::Count, "Ids that had been handed out before.")
            .metric("refusals", Fold::Sum, Unit::Count, "Ids that were asked for and not given.");
    }

    fn check_unique(&mut self, seen: &Seen, start: u64, end: u64, judge: &mut Judge) {
        let earlier = self.issued.range(..end).rev().take_while(|(_, origin)| origin.end > start);
        let earlier: Vec<_> = earlier.map(|(&from, &origin)| (from.max(start), origin)).collect();

        judge.tested("unique-ids");
        if let Some(&(id, Origin { node, time, .. })) = earlier.last() {
            let culprits = if node == seen.node { vec![node] } else { vec![node, seen.node] };
            judge.about("id", id).cite::<Issued>(node, time).cite::<Issued>(seen.node, seen.time);
            judge.violated(
                "unique-ids",
                &culprits,
                format_args!("{} issues id {id}, which {node} issued at {time:#}", seen.node),
            );
        }

        let mut remember = |from: u64, end: u64| {
            if from < end {
                self.issued.insert(from, Origin { end, node: seen.node, time: seen.time });
            }
        };
        let mut unseen_from = start;
        for (from, origin) in earlier.into_iter().rev() {
            judge.measure("duplicates", (origin.end.min(end) - from) as f64);
            remember(unseen_from, from);
            unseen_from = origin.end;
        }
        remember(unseen_from, end);
    }
}

impl Checker for Uniqueness {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(&Issued { id, count }) = seen.get() {
            judge.measure("ids_issued", count as f64);
            self.check_unique(seen, id, id + count, judge);
            if let Some((last, time)) = self.latest.insert(seen.node, (id + count - 1, seen.time)) {
                judge.tested("increasing-ids");
                if id <= last {
                    judge.about("id", id).about("id", last);
                    judge.cite::<Issued>(seen.node, time).cite::<Issued>(seen.node, seen.time);
                    judge.violated(
                        "increasing-ids",
                        &[seen.node],
                        format_args!("{} issues id {id} after id {last}", seen.node),
                    );
                }
            }
        } else if let Some(&Refused { count }) = seen.get() {
            judge.measure("refusals", count as f64);
        }
    }
}
