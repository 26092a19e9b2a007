//! Runs scenarios in WebAssembly, where a panic is a trap. `.ci/hosts.sh` builds and starts it.
//! It is also the engine of a playground that has a model with a bug.

use splitbrain::prelude::*;
use std::rc::Rc;

parameters! {
    /// A node that waits, and then perhaps panics.
    struct Brittle {
        /// Whether it panics.
        breaks: bool = false,
    }
}

impl Model for Brittle {
    const NAME: &'static str = "brittle";

    fn declare(_: &mut About) {}

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let node = cluster.node("node-1");
        cluster.run(node, "main", async move |node| {
            node.sleep(Time::secs(1)).await;
            assert!(!self.breaks, "it <b>broke</b>");
        });
    }
}

splitbrain::__engine!(Registry::default().with::<Brittle>());

fn main() {
    let registry = splitbrain::models::registry();
    splitbrain::check_scenario(&registry, include_str!("../../scenarios/locks/gc-pause.toml"));
    splitbrain::check_model(
        &registry,
        include_str!("../../scenarios/elections/raft-mixed-faults.toml"),
    );
}
