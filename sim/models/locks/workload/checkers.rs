//! The judges of a lock: who held it when, what the store accepted, and who was left waiting.

use super::{Key, Mode, events::*};
use crate::prelude::*;
use std::collections::BTreeMap;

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
            "The store accepts a write based on a value that has since been replaced.",
        )
        .safety("no-oversell", "sale", "More is sold than `stock`.")
        .safety("runs-once", "job", "An initialisation, or one period's job, is done twice.")
        .safety("own-release", "release", "A release removes another client's lock.")
        .liveness(
            "progress",
            "round",
            "At the end a live, unpaused client has begun a round and neither finished nor \
             abandoned it.",
        )
        .metric("acquisitions", Fold::Sum, Unit::Count, "Locks acquired, nested ones aside.")
        .metric("writes", Fold::Sum, Unit::Count, "Writes that the store accepted.")
        .metric("waiting_time", Fold::Mean, Unit::Seconds, "From a round's start to its lock.")
        .metric("longest_wait", Fold::Max, Unit::Seconds, "The longest such wait that ended.")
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

pub(super) fn add(cluster: &mut Cluster, clients: Group, stock: Option<u64>) {
    let data = Data { stock, ..Data::default() };
    let progress = Progress { clients, rounds: vec![Rounds::default(); clients.len()] };
    cluster.check(All(Exclusion::default(), data, progress));
}

/// The three as one checker, which an event reaches with one call.
struct All(Exclusion, Data, Progress);

impl Checker for All {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.0.observe(seen, judge);
        self.1.observe(seen, judge);
        self.2.observe(seen, judge);
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.0.finish(judge);
        self.1.finish(judge);
        self.2.finish(judge);
    }
}

struct Hold {
    client: NodeId,
    key: Key,
    mode: Mode,
    since: Time,
}

#[derive(Default)]
struct Exclusion {
    /// Oldest first.
    holds: Vec<Hold>,
}

impl Exclusion {
    /// Ends the holds that are `over`. An overlap is reported as it ends, with its length.
    #[inline(never)]
    fn end(&mut self, judge: &mut Judge, over: impl Fn(&Hold) -> bool) {
        while let Some(index) = self.holds.iter().position(&over) {
            let hold = self.holds.remove(index);
            for other in &self.holds {
                let conflicts = other.key == hold.key
                    && other.client != hold.client
                    && (other.mode == Mode::Exclusive || hold.mode == Mode::Exclusive);
                if conflicts {
                    let (first, second) =
                        if other.since < hold.since { (other, &hold) } else { (&hold, other) };
                    let length = judge.now() - second.since;
                    judge.violated_since(
                        second.since,
                        "mutual-exclusion",
                        &[first.client, second.client],
                        format_args!(
                            "{} and {} both hold {}, for {length:#}",
                            first.client, second.client, hold.key
                        ),
                    );
                }
            }
        }
    }
}

impl Checker for Exclusion {
    #[inline(always)]
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let client = seen.node;
        if let Some(&Acquired { key, mode, .. }) = seen.get() {
            judge.tested("mutual-exclusion");
            self.holds.push(Hold { client, key, mode, since: seen.time });
        } else if let Some(&Releasing { key }) = seen.get() {
            self.end(judge, |hold| hold.client == client && hold.key == key);
        } else if let Some(&Removed { key, holder, by }) = seen.get() {
            judge.tested("own-release");
            if holder != by {
                let summary = format_args!("{by}'s release removes {holder}'s hold on {key}");
                judge.violated("own-release", &[by, holder, seen.node], summary);
            }
        } else if seen.is::<Crashed>()
            || seen.is::<Failed>()
            || seen.get::<Cancelled>().is_some_and(|lost| matches!(lost.task, "work" | "client"))
        {
            self.end(judge, |hold| hold.client == client);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.end(judge, |_| true);
    }
}

#[derive(Default)]
struct Data {
    stock: Option<u64>,
    /// The last write to each key.
    latest: BTreeMap<Key, Applied>,
    /// The first write of each job's result.
    jobs: BTreeMap<(Key, u64), Applied>,
    last_write: Time,
    longest_gap: Time,
}

impl Data {
    #[inline(never)]
    fn judge_write(&mut self, write: &Applied, seen: &Seen, judge: &mut Judge) {
        let &Applied { key, writer, value, version, based_on, once } = write;
        let (place, nodes) = (at(key), [writer, seen.node]);
        judge.measure("writes", 1.0);
        self.end_gap(seen.time.min(judge.duration()));

        judge.tested("no-lost-update");
        if let Some(last) = self.latest.insert(key, write.clone())
            && based_on + 1 < version
        {
            let summary = format_args!(
                "{writer} writes {value}{place} over {}'s {}, which it never read",
                last.writer, last.value
            );
            judge.violated("no-lost-update", &nodes, summary);
        }
        if let Some(stock) = self.stock {
            // Each write is one sale, whatever count it leaves behind.
            judge.tested("no-oversell");
            if version > stock {
                let summary =
                    format_args!("{writer} makes sale {version}{place} from a stock of {stock}");
                judge.violated("no-oversell", &nodes, summary);
            }
        }
        if once {
            judge.tested("runs-once");
            let first = self.jobs.entry((key, value)).or_insert_with(|| write.clone());
            if first.version != version {
                let summary =
                    format_args!("{writer} does job {value}{place}, as {} has", first.writer);
                judge.violated("runs-once", &nodes, summary);
            }
        }
    }

    fn end_gap(&mut self, time: Time) {
        self.longest_gap = self.longest_gap.max(time - self.last_write);
        self.last_write = time;
    }
}

impl Checker for Data {
    #[inline(always)]
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(write) = seen.get() {
            self.judge_write(write, seen, judge);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.end_gap(judge.duration());
        judge.measure("longest_gap", self.longest_gap.as_secs());
    }
}

#[derive(Clone, Default)]
struct Rounds {
    /// When the round under way began.
    begun: Option<Time>,
    acquisitions: u32,
    refusals: u32,
}

struct Progress {
    clients: Group,
    rounds: Vec<Rounds>,
}

impl Checker for Progress {
    #[inline(always)]
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let Some(position) = self.clients.position(seen.node) else { return };
        let rounds = &mut self.rounds[position];
        if seen.is::<Refused>() {
            rounds.refusals += 1;
        } else if seen.is::<Begun>() {
            judge.tested("progress");
            rounds.begun = Some(seen.time);
        } else if seen.is::<Ended>() || seen.is::<Crashed>() {
            rounds.begun = None;
        } else if seen.is::<Acquired>() {
            rounds.acquisitions += 1;
            let wait = (seen.time - rounds.begun.unwrap_or(seen.time)).as_secs();
            judge.measure("waiting_time", wait);
            judge.measure("longest_wait", wait);
        } else if seen.is::<Fenced>() {
            judge.measure("fenced", 1.0);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        for (client, rounds) in self.clients.iter().zip(&self.rounds) {
            judge.measure("acquisitions", rounds.acquisitions.into());
            let is_first = client == self.clients.get(0);
            let side = if is_first { "acquired_by_first" } else { "acquired_by_others" };
            judge.measure(side, rounds.acquisitions.into());
            judge.measure("refusals", rounds.refusals.into());
            if let Some(begun) = rounds.begun.filter(|_| judge.is_running(client)) {
                let length = judge.now() - begun;
                let summary = format_args!("{client} is still stuck in its round after {length:#}");
                judge.violated("progress", &[client], summary);
            }
        }
        let fewest = self.rounds.iter().map(|rounds| rounds.acquisitions).min();
        judge.measure("fewest_acquisitions", fewest.unwrap_or_default().into());
    }
}
