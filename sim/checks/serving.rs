//! Whether a steady stream of requests is still being served when it ends. A system that does
//! nothing repeats no id, overloads no server and calls no dead instance.

use crate::prelude::*;
use std::collections::BTreeMap;

const INVARIANT: &str = "keeps-serving";

/// What one client asks for, again and again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Demand {
    pub client: NodeId,
    /// In the singular: "read".
    pub kind: &'static str,
}

/// What has become of one request.
pub(crate) enum Step {
    Asked(Demand),
    Served(Demand),
    /// The client stops waiting, with nothing to show.
    Unserved(Demand),
}

impl Step {
    pub fn ended(demand: Demand, is_served: bool) -> Self {
        if is_served { Self::Served(demand) } else { Self::Unserved(demand) }
    }
}

#[derive(Default)]
struct Account {
    last_asked: Time,
    last_served: Option<Time>,
    /// When the client first asked since it was last served.
    unserved_since: Option<Time>,
    is_waiting: bool,
}

/// Checks `keeps-serving`.
pub(crate) struct Serving {
    clients: Group,
    /// The tasks that ask. A client that has lost one, or is frozen, is not the system's failure.
    tasks: &'static [&'static str],
    /// How long one request may rightly take.
    timeout: Time,
    /// When the requests begin.
    start: Time,
    accounts: BTreeMap<Demand, Account>,
    /// When each client's present gap in service began. Its crashes do not end that.
    gap_since: BTreeMap<NodeId, Time>,
}

impl Serving {
    pub fn declare(about: &mut About) {
        about
            .liveness(
                INVARIANT,
                "client",
                "a running client is never served again, though it asks or waits for over a \
                 quarter of the time in which requests are made",
            )
            .optional(INVARIANT)
            .metric(
                "longest_gap",
                Fold::Max,
                Unit::Seconds,
                "The longest that a client went without being served, for any reason, up to \
                 `duration`.",
            );
    }

    pub fn new(clients: Group, tasks: &'static [&'static str], timeout: Time) -> Self {
        let (accounts, gap_since) = Default::default();
        Self { clients, tasks, timeout, start: Time::ZERO, accounts, gap_since }
    }

    pub fn starting_at(self, start: Time) -> Self {
        Self { start, ..self }
    }

    fn end_gap(&mut self, client: NodeId, time: Time, judge: &mut Judge) {
        let until = time.min(judge.duration());
        let since = self.gap_since.insert(client, until).unwrap_or(self.start);
        if since < until {
            judge.measure("longest_gap", (until - since).as_secs());
        }
    }

    fn record(&mut self, step: &Step, judge: &mut Judge) {
        let now = judge.now();
        let (Step::Asked(demand) | Step::Served(demand) | Step::Unserved(demand)) = *step;
        let account = self.accounts.entry(demand).or_default();
        account.is_waiting = matches!(step, Step::Asked(_));
        match step {
            Step::Asked(_) => {
                account.last_asked = now;
                account.unserved_since.get_or_insert(now);
            }
            Step::Served(_) => {
                (account.last_served, account.unserved_since) = (Some(now), None);
                self.end_gap(demand.client, now, judge);
            }
            Step::Unserved(_) => {}
        }
    }

    /// A client whose failures began too late to tell counts neither way.
    fn give_verdict(&self, Demand { client, kind }: Demand, account: &Account, judge: &mut Judge) {
        let quarter = (judge.duration() - self.start) / 4;
        let Some(since) = account.unserved_since else {
            if account.last_served.is_some_and(|time| time >= judge.duration() - quarter) {
                judge.tested(INVARIANT);
            }
            return;
        };
        let until = if account.is_waiting { judge.end_of_wait() } else { account.last_asked };
        if until - since > quarter.max(self.timeout) {
            judge.tested(INVARIANT);
            let summary = format_args!("{client} has had no {kind} served since {since:#}");
            judge.violated_since(since, INVARIANT, &[client], summary);
        }
    }
}

impl Checker for Serving {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        let is_own = |demand: &Demand| demand.client == seen.node;
        if let Some(step) = seen.get() {
            self.record(step, judge);
        } else if self.tasks.iter().any(|task| seen.ends(task)) {
            self.accounts.retain(|demand, _| !is_own(demand));
        } else if seen.is::<Resumed>() {
            for (_, account) in self.accounts.iter_mut().filter(|(demand, _)| is_own(demand)) {
                account.unserved_since = account.unserved_since.and(Some(seen.time));
            }
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        for client in self.clients.iter() {
            self.end_gap(client, judge.duration(), judge);
        }
        for (&demand, account) in &self.accounts {
            if self.tasks.iter().all(|task| judge.lets_run(demand.client, task)) {
                self.give_verdict(demand, account, judge);
            }
        }
    }
}
