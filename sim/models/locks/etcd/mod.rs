//! etcd's lock: a key for each contender, attached to a lease, on servers that run Raft.
//!
//! After etcd's `lease/lessor.go`, and its client's `concurrency/session.go` and `mutex.go`.

mod lifetimes;
mod messages;
mod mutex;
mod server;

use super::workload::{Expired, Granted, Offers, Removed, Workload};
use crate::{
    model::validation::{refuse, require_timeouts},
    models::elections::{raft, replication},
    prelude::*,
};
use lifetimes::Lifetimes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use server::{LeaseEnded, LeaseRenewed};
use std::rc::Rc;

/// etcd's mutex.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct EtcdLock {
    #[serde(flatten)]
    workload: Workload,
    /// How many etcd servers there are.
    #[schemars(range(min = 1, max = 51), extend("x-shrink" = true))]
    servers: usize,
    /// Whether a client that has waited looks whether its own key is still there, as etcd's
    /// client has since 3.5.0.
    recheck: bool,
    /// How long a client waits for one server before it tries the next.
    request_timeout: Time,
    #[serde(flatten)]
    raft: raft::Settings,
}

impl Default for EtcdLock {
    fn default() -> Self {
        Self {
            workload: Workload { ttl: Time::secs(60), ..Workload::default() },
            servers: 3,
            recheck: false,
            request_timeout: Time::millis(500),
            raft: raft::Settings {
                election_timeout: Dist::Uniform(Time::secs(1), Time::secs(2)),
                heartbeat: Time::millis(100),
                check_quorum: true,
                ..raft::Settings::default()
            },
        }
    }
}

impl Model for EtcdLock {
    const NAME: &'static str = "etcd-lock";

    fn declare(about: &mut About) {
        about
            .summary(
                "Each contender writes a key under its lease, and the oldest key holds the lock. \
                 Its create revision is the fencing token.",
            )
            .follows(
                "etcd 3.4. For 3.5 and later set `pre_vote = true`, which its servers turned on, \
                 and `recheck = true`, which its client added.",
            )
            .leaves_out(
                "Keeping the data in etcd, where a transaction can compare the lock key's create \
                 revision. Here a separate store checks it as a token.",
            )
            .leaves_out("Forwarding: a follower redirects the client to the leader.")
            .leaves_out("gRPC streams: a keep-alive is a request, and a watch is a long poll.")
            .leaves_out(
                "Running a request again: a retry gets the first answer, however old, as if TCP \
                 had held that up.",
            )
            .leaves_out("Lease checkpoints, which are off by default, and compaction.")
            .node("etcd-N", "A Raft server that keeps leases and keys.")
            .task("server", "A server's loop.")
            .task("keep-alive", "Renews a client's lease three times in each TTL.")
            .event::<Granted>()
            .event::<Expired>()
            .event::<Removed>()
            .event::<LeaseRenewed>()
            .event::<LeaseEnded>()
            .event::<server::LeasesExtended>()
            .event::<mutex::Queued>()
            .event::<mutex::SessionLost>();
        Workload::declare(about);
        about.metric(
            "lease_lifetime",
            Fold::Max,
            Unit::Seconds,
            "The longest that a lease outlived its last renewal, of those that ran out. One that \
             nobody revokes counts until the run ends.",
        );
        messages::declare(about);
        raft::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = self.workload.add_clients(cluster);
        let servers = cluster.group("etcd", self.servers);
        let model = self.clone();
        cluster.run(servers, "server", async move |node| {
            let machine = server::Etcd::new(model.raft.election_timeout.shortest());
            raft::serve(node, servers, &model.raft, machine).await;
        });
        let model = self.clone();
        self.workload.run(cluster, clients, move |node| mutex::Mutex::new(node, servers, &model));
        replication::add_checkers(cluster);
        let ttl = server::granted_ttl(self.workload.ttl, self.raft.election_timeout.shortest());
        cluster.check(Lifetimes::new(ttl));
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate(Offers { tokens: true, shared: false })?;
        refuse(
            self.workload.nesting > 1,
            "nesting",
            "etcd's mutex does not count nested acquisitions; leave `nesting` out",
        )?;
        require_timeouts(&[("request_timeout", self.request_timeout)])?;
        self.raft.validate()
    }

    fn settle(&self) -> Time {
        self.workload.settle() + self.raft.settle()
    }
}
