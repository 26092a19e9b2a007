//! Clients that try each job until it is done, and `progress`, which saying nothing breaks.

use crate::{
    model::validation::require_timeouts,
    prelude::*,
    systems::program::{self, Caller},
};
use std::collections::BTreeMap;

pub(super) const TASK: &str = "client";
/// Time for a few elections, and for each client's turn.
pub(super) const SETTLE: Time = Time::secs(5);
const PAUSE_BEFORE_RETRY: Dist = Dist::Uniform(Time::millis(10), Time::millis(50));

events! {
    const EVENTS;
    /// A server has told a client that nothing was done.
    "request.refused" routine pub(super) struct Refused { server: NodeId } => ("is refused by {server}");
    /// A client has had no answer for `timeout`, and will never know.
    "request.unanswered" routine pub(super) struct Unanswered { server: NodeId }
        => ("has no answer from {server}");
}

parameters! {
    pub(super) struct Clients {
        /// How many servers the program runs.
        pub servers: usize [1..=25] = 3,
        /// How many clients there are.
        pub clients: usize [1..=100, shrinks] = 3,
        /// A client's wait before each job.
        pub think: Dist = Dist::Uniform(Time::millis(50), Time::millis(250)),
        /// How long a client waits for an answer.
        pub timeout: Time = Time::millis(500),
    }
}

/// A fact: a client has set out on a job, or has it done.
enum Job {
    Begun,
    Done,
}

impl Clients {
    pub fn declare(about: &mut About) {
        program::declare(about);
        about
            .node("client-N", "Asks any server, and then each in turn until it is served.")
            .task(TASK, "Does one job at a time.")
            .message("error", "A server says that it did nothing.")
            .events(EVENTS)
            .liveness("progress", "job", "at the end a running client has still not been served")
            .metric("served", Fold::Sum, Unit::Count, "Jobs that were done before `duration`.")
            .metric("longest_wait", Fold::Max, Unit::Seconds, "The longest that a job took.");
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        require_timeouts(&[("timeout", self.timeout)])
    }

    /// Adds the clients and the servers.
    pub fn add(&self, cluster: &mut Cluster) -> (Group, Caller) {
        let clients = cluster.group("client", self.clients);
        cluster.check(Progress::default());
        (clients, Caller::new(cluster.group("server", self.servers), self.timeout))
    }

    /// Until new work stops: thinks, has `plan` choose a job, and makes an `attempt` at that until
    /// one succeeds. It starts at any server and then takes them in turn, so that no luck is needed.
    pub async fn work<J>(
        &self,
        node: Node,
        caller: &Caller,
        plan: impl Fn() -> J,
        attempt: impl AsyncFn(&J, NodeId) -> bool,
    ) {
        loop {
            node.sleep(node.draw("think", &self.think)).await;
            if !node.takes_new_work() {
                return;
            }
            let (job, mut server) = (plan(), caller.pick(node));
            node.witness(Job::Begun);
            while !attempt(&job, server).await {
                server = caller.after(server);
                node.sleep(node.draw("retry", &PAUSE_BEFORE_RETRY)).await;
            }
            node.witness(Job::Done);
        }
    }
}

#[derive(Default)]
struct Progress {
    waiting_since: BTreeMap<NodeId, Time>,
}

impl Checker for Progress {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        match seen.get() {
            Some(Job::Begun) => _ = self.waiting_since.insert(seen.node, seen.time),
            Some(Job::Done) => {
                let since = self.waiting_since.remove(&seen.node).unwrap_or(seen.time);
                judge.tested("progress");
                judge.measure("served", f64::from(seen.time < judge.duration()));
                judge.measure("longest_wait", (seen.time - since).as_secs());
            }
            None if seen.ends(TASK) => _ = self.waiting_since.remove(&seen.node),
            None => {}
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        for (&client, &since) in &self.waiting_since {
            let waited = judge.end_of_wait() - since;
            judge.measure("longest_wait", waited.as_secs());
            if judge.lets_run(client, TASK) {
                judge.tested("progress");
                let summary = format_args!("{client} has tried for {waited:#}, and is not served");
                judge.violated("progress", &[client], summary);
            }
        }
    }
}
