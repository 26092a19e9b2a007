//! A mutex inside each process, like Java's `ReentrantLock`. It excludes the threads of its own
//! process, and knows nothing of any other.

use crate::{
    checks::exclusion::Key,
    prelude::*,
    workloads::lock::{Claim, Grant, Lock, Offers, Workload},
};
use std::{collections::BTreeMap, rc::Rc};

parameters! {
    /// A mutex inside each process.
    pub(super) struct LocalLock {
        #[serde(flatten)]
        workload: Workload,
    }
}

/// The thread that holds each of this process's mutexes.
#[derive(Default)]
struct Mutexes(BTreeMap<Key, u64>);

impl Lock for Mutexes {
    /// Whether this is the outermost acquisition.
    type Handle = bool;

    async fn acquire(&mut self, node: Node, claim: Claim) -> Option<Grant<bool>> {
        let was_free = !self.0.contains_key(&claim.key);
        let holder = *self.0.entry(claim.key).or_insert(claim.thread);
        (holder == claim.thread).then(|| {
            node.detail("a mutex inside its own process");
            Grant { token: None, handle: was_free }
        })
    }

    async fn release(&mut self, _: Node, claim: Claim, is_outermost: bool) {
        if is_outermost {
            self.0.remove(&claim.key);
        }
    }
}

impl Model for LocalLock {
    const NAME: &'static str = "local-lock";

    fn declare(about: &mut About) {
        about
            .summary("Each client has a mutex of its own, which no other client can see.")
            .leaves_out("Threads that run side by side: a process makes one round at a time.")
            .leaves_out("A lease: a mutex has none, so `ttl` only lengthens `settle`.");
        Workload::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let clients = self.workload.add_clients(cluster);
        self.workload.run(cluster, clients, |_| Mutexes::default());
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate(Offers::default())
    }

    fn settle(&self) -> Time {
        self.workload.settle()
    }
}
