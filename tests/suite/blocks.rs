//! Logic that no built-in model has, on the public systems, workloads and checks. Each has a
//! careless form that a checker must catch, and a careful one that must do useful work.

use splitbrain::{
    checks::{Conservation, exclusion::*},
    prelude::*,
    systems::{etcd, queue, zookeeper},
    workloads::{ids, register},
};
use std::rc::Rc;

/// A model with a `careful` switch beside the shared parts' parameters.
macro_rules! model {
    ($name:ident { $($part:ident: $type:ty),* }, $declare:expr, $build:expr) => {
        parameters! {
            struct $name { careful: bool, $(#[serde(flatten)] $part: $type),* }
        }

        impl Model for $name {
            const NAME: &'static str = "mine";

            fn declare(about: &mut About) {
                $(<$type>::declare(about);)*
                let declare: fn(&mut About) = $declare;
                declare(about);
            }

            fn build(self: Rc<Self>, cluster: &mut Cluster) {
                let build: fn(Rc<Self>, &mut Cluster) = $build;
                build(self, cluster);
            }
        }
    };
}

/// The careless form breaks `broken`. The careful one breaks nothing, and meets `requirement`.
#[track_caller]
fn assert_care_matters<M: Model>(settings: &str, broken: &[&str], requirement: &str) {
    let expect = |verdict| broken.iter().map(move |name| format!("expect.{name} = '{verdict}'\n"));
    let [violated, held]: [String; 2] = ["violated", "held"].map(|it| expect(it).collect());
    let scenario = format!(
        "model = 'mine'\nduration = '20s'\nseeds = 10\nstrict = true\n{settings}
         [variant.careless]\n{violated}
         [variant.careful]\nparams.careful = true\n{held}{requirement}"
    );
    splitbrain::check_scenario(&Registry::default().with::<M>(), &scenario);
}

/// A number in one etcd key.
struct OnEtcd {
    etcd: etcd::Client,
    compares: bool,
}

impl register::Register for OnEtcd {
    async fn call(&mut self, operation: register::Operation) -> register::Contents {
        loop {
            let entry = self.etcd.get("number").await;
            let (old, version) =
                entry.map_or((0, 0), |it| (it.value.parse().unwrap(), it.mod_revision));
            let value = match operation {
                register::Operation::Write(value) => value,
                register::Operation::Increment => old + 1,
                _ => return register::Contents { value: old, version },
            };
            let written = match self.compares {
                true => self.etcd.put_if("number", version, &value.to_string(), None).await,
                false => self.etcd.put("number", &value.to_string(), None).await,
            };
            if let Some(version) = written {
                return register::Contents { value, version };
            }
        }
    }
}

#[test]
fn a_register_on_etcd_is_linearizable_only_if_it_compares_revisions() {
    model!(
        Mine { clients: register::Workload, etcd: etcd::Deployment },
        |_| {},
        |mine, cluster| {
            let (address, compares) = (mine.etcd.add(cluster), mine.careful);
            let open = move |node| OnEtcd { etcd: etcd::Client::new(node, address), compares };
            mine.clients.run(cluster, Time::secs(5), open);
        }
    );
    let settings = "params = { clients = 3, think = '0ms..20ms' }
        expect.no-stale-answer = 'any'
        fault.kill = { kind = 'crash', node = '@leader', at = '5s', for = '3s' }";
    let requirement = "expect.no-stale-answer = 'held'\nrequire.operations = 'min > 500'";
    assert_care_matters::<Mine>(settings, &["linearizable"], requirement);
}

/// A counter in a ZooKeeper node's data.
struct OnZooKeeper {
    session: Rc<zookeeper::Session>,
    compares: bool,
}

impl ids::IdService for OnZooKeeper {
    async fn next_id(&mut self) -> Option<u64> {
        let counter = zookeeper::Folder::at("/counter");
        let data = self.session.data(counter).await?;
        let (id, version) =
            (data.text.parse().unwrap_or(0) + 1, self.compares.then_some(data.version));
        self.session.set_data(counter, &id.to_string(), version).await?.then_some(id)
    }
}

#[test]
fn a_counter_on_zookeeper_repeats_ids_unless_it_compares_versions() {
    model!(
        Mine { workers: ids::Workload, zk: zookeeper::Ensemble },
        |about| {
            about.node("zk-N", "A server.");
        },
        |mine, cluster| {
            let (workers, servers) = (mine.workers.add_workers(cluster), cluster.group("zk", 3));
            mine.zk.run::<()>(cluster, servers);
            let (timeout, compares) = (Time::secs(6), mine.careful);
            mine.workers.run(cluster, workers, timeout, move |node| {
                let session = zookeeper::Session::open(node, servers, node.id().index(), timeout);
                OnZooKeeper { session, compares }
            });
        }
    );
    let settings = "expect.increasing-ids = 'any'";
    assert_care_matters::<Mine>(settings, &["unique-ids"], "require.ids_issued = 'min > 100'");
}

#[test]
fn a_leased_key_excludes_only_if_it_is_written_when_absent() {
    async fn lead(node: Node, mut etcd: etcd::Client, only_if_absent: bool) {
        while node.takes_new_work() {
            let lease = Some(etcd.grant(Time::secs(5)).await.id);
            let written = match only_if_absent {
                true => etcd.put_if("/leader", 0, "me", lease).await,
                false => etcd.put("/leader", "me", lease).await,
            };
            if written.is_some() {
                node.emit(Acquired { key: Key(0), mode: Mode::Exclusive, token: written }).await;
                node.measure("terms", 1.0);
                node.sleep(Time::secs(1)).await;
                node.emit(Releasing { key: Key(0) }).await;
                // It never deletes the key, so the next term needs the lease to end.
            }
            node.sleep(Time::millis(500)).await;
        }
    }
    model!(
        Mine { etcd: etcd::Deployment },
        |about| {
            about.node("app-N", "A candidate.").metric("terms", Fold::Sum, Unit::Count, "Terms.");
            Exclusion::declare(about);
        },
        |mine, cluster| {
            let (apps, address) = (cluster.group("app", 2), mine.etcd.add(cluster));
            cluster.run(apps, "main", move |it| {
                lead(it, etcd::Client::new(it, address), mine.careful)
            });
            cluster.check(Exclusion::new("main"));
        }
    );
    let requirement = "require.terms = ['min >= 3', 'max <= 4']";
    assert_care_matters::<Mine>("", &["mutual-exclusion"], requirement);
}

#[test]
fn money_sent_through_a_queue_is_conserved_only_if_repeats_are_recognised() {
    const TIMEOUT: Time = Time::millis(100);
    async fn pay(node: Node, queue: NodeId) {
        for id in 0..20 {
            node.append("ledger", (id, -5_i64));
            let payment = queue::Publish(queue::Letter::new(id, "5"));
            node.call_until_answered(queue, payment, TIMEOUT).await;
        }
    }
    async fn collect(node: Node, recognises_repeats: bool) {
        loop {
            let Received { body: queue::Deliver(letter), reply_to, .. } = node.receive().await;
            let entry: (u32, i64) = (letter.id, letter.text.parse().unwrap());
            if !recognises_repeats || !node.records("ledger").contains(&entry) {
                node.append("ledger", entry);
                node.measure("credits", 1.0);
            }
            node.send(reply_to, queue::Ack(letter.id));
        }
    }
    model!(
        Mine {},
        |about| {
            about.node("bank-N", "A bank.").metric("credits", Fold::Sum, Unit::Count, "Credits.");
            queue::declare(about);
            Conservation::declare(about);
        },
        |mine, cluster| {
            let (banks, broker) = (cluster.group("bank", 2), cluster.node("queue"));
            cluster.run(banks.get(0), "main", move |node| pay(node, broker));
            cluster.run(banks.get(1), "main", move |node| collect(node, mine.careful));
            cluster.run(broker, "main", move |node| queue::serve(node, banks.get(1), TIMEOUT));
            cluster.check(Conservation::new(banks, 0, |disks: &Disks, bank| {
                Some(disks.records::<(u32, i64)>(bank, "ledger").iter().map(|entry| entry.1).sum())
            }));
        }
    );
    let settings = "fault.lost = { kind = 'drop', message = 'ack', count = 3, at = '10ms' }";
    let requirement = "require.credits = ['min >= 20', 'max <= 20']";
    assert_care_matters::<Mine>(settings, &["conservation"], requirement);
}

mod mistakes_in_a_model {
    use super::*;
    use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

    messages! { "hello" struct Hello; }

    model!(Mine {}, |_| {}, |mine, cluster| {
        static RUNS: AtomicI64 = AtomicI64::new(0);
        let solo = cluster.node("solo");
        cluster.run(solo, "main", async move |node| {
            let wait = if mine.careful { 1 } else { RUNS.fetch_add(1, Relaxed) };
            node.sleep(Time::millis(wait)).await;
            node.send(solo, Hello);
        });
    });

    fn check(settings: &str) {
        let registry = Registry::default().with::<Mine>().named("my-tool");
        splitbrain::check_model(&registry, &format!("model = 'mine'\n{settings}"));
    }

    #[test]
    #[should_panic = "seed 2 of variant default does not repeat"]
    fn state_that_outlives_a_run_is_found() {
        check("");
    }

    #[test]
    #[should_panic = "uses `hello`, which is not declared"]
    fn an_undeclared_message_is_found() {
        check("params.careful = true");
    }

    #[test]
    #[should_panic = "`my-tool describe mine`"]
    fn a_suggested_command_starts_with_the_name_of_the_program() {
        check("params.zzzzzz = 1");
    }
}
