//! How long a cluster goes without a leader that reaches its followers.

use crate::prelude::*;
use std::collections::BTreeMap;

/// A leader that has reached nobody for this many heartbeats has not led since it last did.
const MISSED_HEARTBEATS: i64 = 3;

/// How fast a healthy cluster works, which tells a silence from the wait for the next message.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pace {
    pub heartbeat: Time,
    /// How long an election may take with no fault.
    pub election: Time,
}

/// What is known of one server's time as leader.
struct Reign {
    /// When it last had its quorum, or else when it was elected.
    confirmed: Time,
    has_led: bool,
    /// The followers that it has reached since, and when.
    reached: Vec<(NodeId, Time)>,
}

impl Reign {
    fn new(now: Time) -> Self {
        Self { confirmed: now, has_led: false, reached: Vec::new() }
    }
}

/// Measures `time_without_leader` and judges `leader-eventually`. Winning an election counts for
/// nothing until the winner is seen to reach its followers.
#[derive(Default)]
pub(crate) struct Vacancy {
    pace: Pace,
    reigns: BTreeMap<NodeId, Reign>,
    /// The end of the last stretch in which some server led.
    led_until: Time,
}

impl Vacancy {
    pub fn declare(about: &mut About) {
        about
            .liveness(
                "leader-eventually",
                "run",
                "no leader reaches its followers at any time in the second half of `settle`",
            )
            .metric("elections", Fold::Sum, Unit::Count, "Elections that were won.")
            .metric(
                "time_without_leader",
                Fold::Sum,
                Unit::Seconds,
                "Time in which no leader was running and reaching its followers. A silence of up \
                 to three heartbeats does not count.",
            );
    }

    /// Sees the servers' [`Pace`], and the faults that stop a leader.
    pub fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(&pace) = seen.get() {
            self.pace = pace;
        } else if seen.is::<Crashed>() || seen.is::<Paused>() || seen.is::<Cancelled>() {
            self.end_reign(seen.node, judge);
        }
    }

    pub fn begin_reign(&mut self, leader: NodeId, judge: &Judge) {
        self.reigns.insert(leader, Reign::new(judge.now()));
    }

    pub fn end_reign(&mut self, leader: NodeId, judge: &mut Judge) {
        if let Some(reign) = self.reigns.remove(&leader)
            && reign.has_led
            && judge.now() - reign.confirmed <= self.patience()
        {
            self.fill(reign.confirmed, judge);
        }
    }

    /// Notes that `leader` has reached `follower`, which may be itself. It needs `quorum` servers,
    /// itself included.
    pub fn reach(&mut self, leader: NodeId, follower: NodeId, quorum: usize, judge: &mut Judge) {
        let (now, lately) = (judge.now(), judge.now() - self.patience());
        let reign = self.reigns.entry(leader).or_insert_with(|| Reign::new(now));
        if follower != leader {
            reign.reached.retain(|&(known, at)| known != follower && at >= lately);
            reign.reached.push((follower, now));
        }
        if reign.reached.len() + 1 >= quorum {
            let since = if reign.confirmed >= lately { reign.confirmed } else { now };
            (reign.confirmed, reign.has_led) = (now, true);
            reign.reached.clear();
            self.fill(since, judge);
        }
    }

    /// A leader that commits has its quorum, even if it is too busy for heartbeats.
    pub fn commit(&mut self, server: NodeId, judge: &mut Judge) {
        if self.reigns.contains_key(&server) {
            self.reach(server, server, 1, judge);
        }
    }

    /// Some server has led from `since` until now.
    fn fill(&mut self, since: Time, judge: &mut Judge) {
        if since > self.led_until {
            judge.measure("time_without_leader", (since - self.led_until).as_secs());
        }
        self.led_until = judge.now();
    }

    fn patience(&self) -> Time {
        self.pace.heartbeat * MISSED_HEARTBEATS
    }

    pub fn finish(&mut self, judge: &mut Judge) {
        let (since, end) = (self.led_until, judge.end_of_wait());
        let length = end - since;
        let is_silent_for_at_most = |limit| {
            self.reigns.values().any(|reign| reign.has_led && end - reign.confirmed <= limit)
        };
        if !is_silent_for_at_most(self.patience()) {
            judge.measure("time_without_leader", length.as_secs());
        }
        // A lossy network can start an election at any moment, the last one included.
        let led_lately = since > (judge.duration() + end) / 2;
        if led_lately || is_silent_for_at_most(self.pace.heartbeat) {
            judge.tested("leader-eventually");
        } else if length > self.patience().max(self.pace.election) {
            judge.tested("leader-eventually");
            let summary = format_args!("there has been no leader for the last {length:#}");
            judge.violated_since(since, "leader-eventually", &[], summary);
        }
    }
}
