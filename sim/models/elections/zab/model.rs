//! The `zab` model: ZAB driving one register, with clients.

use super::{Port, Settings};
use crate::{
    models::elections::replication::{self, register::Workload},
    prelude::*,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// ZAB.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Zab {
    /// How many servers vote.
    #[schemars(range(min = 1, max = 51), extend("x-shrink" = true))]
    nodes: usize,
    /// How many more servers copy the log without voting.
    #[schemars(range(min = 0, max = 50), extend("x-shrink" = true))]
    observers: usize,
    #[serde(flatten)]
    settings: Settings,
    #[serde(flatten)]
    workload: Workload,
}

impl Default for Zab {
    fn default() -> Self {
        Self {
            nodes: 3,
            observers: 0,
            settings: Settings::default(),
            workload: Workload::default(),
        }
    }
}

impl Model for Zab {
    const NAME: &'static str = "zab";

    fn declare(about: &mut About) {
        about
            .summary(
                "ZooKeeper's atomic broadcast: elect, agree on an epoch and a history, commit.",
            )
            .leaves_out("Forwarding: here a follower sends the register's clients to the leader.")
            .node("node-N", "A server that votes. The higher N wins a tie.")
            .node("observer-N", "A server that is sent what is committed, and never votes.")
            .task("zab", "A server's elections, log and register.");
        super::declare(about);
        Workload::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let voters = cluster.group("node", self.nodes);
        let observers = cluster.group("observer", self.observers);
        for servers in [voters, observers] {
            let model = self.clone();
            cluster.run(servers, "zab", async move |node| {
                let new_machine = || model.workload.machine();
                super::serve(node, voters, model.settings, &Port::default(), &new_machine).await;
            });
        }
        self.workload.add_clients(cluster, voters);
        replication::add_checkers(cluster);
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.settings.validate()?;
        self.workload.validate()
    }

    fn duration(&self) -> Time {
        Time::secs(30)
    }

    fn settle(&self) -> Time {
        self.settings.settle() + self.workload.settle(self.nodes)
    }
}
