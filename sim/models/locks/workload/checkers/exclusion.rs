//! `mutual-exclusion` and `own-release`: who relied on a lock when, and whose lock was removed.

use crate::{
    models::locks::workload::{Key, Mode, events::*},
    prelude::*,
};

struct Hold {
    client: NodeId,
    key: Key,
    mode: Mode,
    since: Time,
    /// Whether the task that took the lock is still there.
    has_caller: bool,
    /// Whether work is running under the lock.
    has_work: bool,
}

#[derive(Default)]
pub(super) struct Exclusion {
    /// Oldest first.
    holds: Vec<Hold>,
}

impl Exclusion {
    /// Work that has started runs on without its caller, and relies on the lock until it is over.
    fn update(&mut self, client: NodeId, judge: &mut Judge, change: impl Fn(&mut Hold)) {
        self.holds.iter_mut().filter(|hold| hold.client == client).for_each(change);
        self.end(judge, |hold| !hold.has_caller && !hold.has_work);
    }

    /// Ends the holds that are `over`. An overlap is reported as it ends, with its length.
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
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let client = seen.node;
        if let Some(&Acquired { key, mode, .. }) = seen.get() {
            judge.tested("mutual-exclusion");
            let since = seen.time;
            self.holds.push(Hold { client, key, mode, since, has_caller: true, has_work: false });
        } else if let Some(&Releasing { key }) = seen.get() {
            self.end(judge, |hold| hold.client == client && hold.key == key);
        } else if let Some(&Removed { key, holder, by }) = seen.get() {
            judge.tested("own-release");
            if holder != by {
                let summary = format_args!("{by}'s release removes {holder}'s hold on {key}");
                judge.violated("own-release", &[by, holder, seen.node], summary);
            }
        } else if let Some(&step @ (Step::StartsWork | Step::EndsWork)) = seen.get() {
            self.update(client, judge, |hold| hold.has_work = step == Step::StartsWork);
        } else if seen.cancels("client") {
            self.update(client, judge, |hold| hold.has_caller = false);
        } else if seen.is::<Failed>() || seen.ends("work") {
            self.end(judge, |hold| hold.client == client);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.end(judge, |_| true);
    }
}
