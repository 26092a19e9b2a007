//! The `raft` model: Raft servers that replicate one register.

use super::{Rules, Server, Settings};
use crate::{
    models::elections::replication::{self, Campaigning, Elected, register::Workload},
    prelude::*,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// Raft.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Raft {
    /// How many servers there are.
    #[schemars(range(min = 1, max = 51), extend("x-shrink" = true))]
    nodes: usize,
    #[serde(flatten)]
    settings: Settings,
    #[serde(flatten)]
    rules: Rules,
    #[serde(flatten)]
    workload: Workload,
}

impl Default for Raft {
    fn default() -> Self {
        Self {
            nodes: 3,
            settings: Settings::default(),
            rules: Rules::default(),
            workload: Workload::default(),
        }
    }
}

impl Model for Raft {
    const NAME: &'static str = "raft";

    fn declare(about: &mut About) {
        about
            .summary("Servers elect a leader by majority, and it replicates a log of operations.")
            .node("node-N", "A Raft server.")
            .task("server", "A server's loop.")
            .metric(
                "split_vote",
                Fold::Last,
                Unit::Fraction,
                "Whether the first term ended with no leader. Its mean is the split-vote rate.",
            );
        super::declare(about);
        Workload::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let servers = cluster.group("node", self.nodes);
        self.workload.add_clients(cluster, servers);
        cluster.run(servers, "server", async move |node| {
            let machine = self.workload.machine();
            Server::recover(node, servers, &self.settings, self.rules, machine).await.run().await;
        });
        replication::add_checkers(cluster);
        cluster.check(FirstTerm::default());
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.settings.validate()?;
        self.workload.validate()
    }

    fn duration(&self) -> Time {
        Time::secs(5)
    }

    fn settle(&self) -> Time {
        self.settings.settle() + self.workload.settle(self.nodes)
    }
}

/// Measures `split_vote`.
#[derive(Default)]
struct FirstTerm {
    has_ended: bool,
    was_won: bool,
}

impl Checker for FirstTerm {
    fn observe(&mut self, seen: &Seen, _: &mut Judge) {
        self.was_won |= matches!(seen.get(), Some(Elected { term: 1 }));
        self.has_ended |= matches!(seen.get(), Some(Campaigning { term: 2.. }));
    }

    fn finish(&mut self, judge: &mut Judge) {
        if self.was_won || self.has_ended {
            judge.measure("split_vote", f64::from(!self.was_won));
        }
    }
}
