//! A lock whose value is its deadline. Whoever finds the deadline past takes the lock over.

use splitbrain::{prelude::*, systems::redis::*, workloads::lock::*};
use std::rc::Rc;

struct DeadlineLock(Client, Rc<Deadline>);

impl Lock for DeadlineLock {
    type Handle = Rc<str>;

    async fn acquire(&mut self, node: Node, claim: Claim) -> Option<Grant<Rc<str>>> {
        let (Self(redis, params), now) = (self, node.wall());
        let deadline: Rc<str> = (now + params.workload.ttl).as_millis().to_string().into();
        let write = Command::set(claim.key.name(), deadline.clone());
        let expired = (now - params.margin).as_millis();
        let take = Script::new("take", claim.key.name(), move |data, key| {
            let is_held = matches!(data.call(Command::Get(key.clone()))?,
                Reply::Bulk(held) if held.parse().is_ok_and(|at: i64| at > expired));
            if is_held { Ok(Reply::Nil) } else { data.call(write.clone()) }
        });
        (redis.call(Command::Eval(take)).await == Ok(Reply::Ok)).then(|| Grant::new(deadline))
    }

    async fn release(&mut self, _: Node, claim: Claim, deadline: Rc<str>) {
        let delete = Script::compare_delete(claim.key.name(), deadline);
        let _ = self.0.call(Command::Eval(delete)).await;
    }
}

parameters! {
    struct Deadline {
        /// How long past a deadline a client waits before it takes the lock over.
        margin: Time,
        #[serde(flatten)] workload: Workload,
        #[serde(flatten)] redis: Deployment,
    }
}

impl Model for Deadline {
    const NAME: &'static str = "deadline-lock";

    fn declare(about: &mut About) {
        about.summary("A lock that ends by its clients' clocks.").message("take", "Tries for it.");
        Workload::declare(about);
        Deployment::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (clients, address) = (self.workload.add_clients(cluster), self.redis.add(cluster));
        let params = self.clone();
        let open = move |node| DeadlineLock(Client::new(node, address), params.clone());
        self.workload.run(cluster, clients, open);
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate(Offers::default()).and(self.redis.validate())
    }

    fn settle(&self) -> Time {
        self.workload.settle() + self.redis.settle() + self.margin
    }
}

fn main() -> std::process::ExitCode {
    splitbrain::cli::main(Registry::default().with::<Deadline>().named("own-lock"))
}

#[test]
fn a_margin_must_cover_the_difference_between_clocks() {
    let registry = Registry::default().with::<Deadline>();
    splitbrain::check_scenario(&registry, include_str!("own_lock.toml"));
}
