//! `exercise-lock`: leases with fencing tokens, under the clients of every other lock.

use crate::{
    model::validation::require_timeouts,
    prelude::*,
    systems::program::{self, Caller, Reply},
    workloads::lock::{Claim, Grant, Lock, Offers, Workload},
};
use serde::Deserialize;
use serde_json::json;
use std::rc::Rc;

const WATCHDOG: &str = "watchdog";

parameters! {
    pub(super) struct LockService {
        /// How many servers the program runs.
        servers: usize [1..=25] = 1,
        /// How long a client waits for the answer to `acquire`.
        timeout: Time = Time::millis(200),
        #[serde(flatten)]
        workload: Workload,
    }
}

impl Model for LockService {
    const NAME: &'static str = "exercise-lock";

    fn declare(about: &mut About) {
        about
            .summary(
                "An exercise: your program grants a lock as a lease of `ttl`, with rising tokens.",
            )
            .task(WATCHDOG, "Sends `renew` every third of `ttl`, while its client holds the lock.")
            .message(
                "acquire",
                "A client asks for the lock `key`. If it is taken, the answer is `error`.",
            )
            .message("acquire_ok", "The lock is the client's, with a `token` above all before.")
            .message("renew", "A client asks that the lease of its `token` start again.")
            .message("release", "A client gives back the lease of its `token`.")
            .message("error", "A server says that it did nothing.");
        Workload::declare(about);
        program::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = self.workload.add_clients(cluster);
        let servers = cluster.group("server", self.servers);
        program::run(cluster, servers, &[clients], &*self);
        let client = Client { caller: Caller::new(servers, self.timeout), ttl: self.workload.ttl };
        self.workload.run(cluster, clients, move |_| client.clone());
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_timeouts(&[("timeout", self.timeout)])?;
        self.workload.validate(Offers::default().tokens())
    }

    fn duration(&self) -> Time {
        Time::secs(10)
    }

    fn settle(&self) -> Time {
        self.workload.settle()
    }
}

/// It works on whatever comes of a `renew`, as a client with a watchdog does.
#[derive(Clone)]
struct Client {
    caller: Caller,
    ttl: Time,
}

impl Lock for Client {
    type Handle = (u64, Task);

    async fn acquire(&mut self, node: Node, claim: Claim) -> Option<Grant<Self::Handle>> {
        #[derive(Deserialize)]
        struct Granted {
            token: u64,
        }
        let (Self { caller, ttl }, key) = (self.clone(), claim.key);
        let server = caller.pick(node);
        let Reply::Done(body) = caller.call(node, server, "acquire", json!({ "key": key })).await
        else {
            return None;
        };
        let Granted { token } = body.read(node, server).await;
        let watchdog = node.spawn(WATCHDOG, async move {
            loop {
                node.sleep(ttl / 3).await;
                caller.tell(
                    node,
                    caller.pick(node),
                    "renew",
                    json!({ "key": key, "token": token }),
                );
            }
        });
        Some(Grant::new((token, watchdog)).with_token(token))
    }

    async fn release(&mut self, node: Node, claim: Claim, (token, watchdog): Self::Handle) {
        watchdog.cancel();
        let fields = json!({ "key": claim.key, "token": token });
        self.caller.tell(node, self.caller.pick(node), "release", fields);
    }
}
