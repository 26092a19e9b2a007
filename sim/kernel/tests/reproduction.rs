//! Whatever the faults, a run's firings replay it, and a trace changes nothing.

use super::*;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

/// Three nodes that call each other, on connections and off, and write to their disks.
fn gossip(cluster: &mut Cluster) {
    let nodes = cluster.group("node", 3);
    cluster.run(nodes, "server", async |node| {
        loop {
            let asked = node.receive::<Ping>().await;
            node.append("log", asked.body.0);
            node.sync().await;
            node.emit(Mark {}).await;
            node.send(asked.reply_to, Ping(node.records::<u64>("log").len() as u64));
        }
    });
    cluster.run(nodes, "client", async move |node| {
        while node.takes_new_work() {
            let peer = nodes.get(node.random_below("peer", 3));
            let to: Route =
                if node.chance("connect", 0.5) { node.connect(peer).into() } else { peer.into() };
            let answer = node.call(to, Ping(node.random("number")), ms(30)).await;
            note(node, format!("{:?} {}", answer.map(|ping| ping.0), node.wall())).await;
            node.sleep(ms(10)).await;
        }
    });
}

/// Times are few and round, so that faults often tie with each other and with messages.
fn any_fault() -> impl Strategy<Value = Fault> {
    let times = |choices: [i64; 3]| Dist::Values(choices.map(ms).into());
    let on = |nth, after| Trigger::On { nodes: Target::All, event: "mark".into(), nth, after };
    let effects = vec![
        Effect::Pause { task: None },
        Effect::Pause { task: Some("server".into()) },
        Effect::Cancel { task: "client".into() },
        Effect::Crash,
        Effect::PowerLoss,
        Effect::DiskLoss,
        Effect::SlowDisk { sync: times([0, 10, 20]) },
        Effect::ClockStep { by: times([-10, 10, 20]) },
        Effect::ClockDrift { rate: 1.01 },
        Effect::Partition { both_ways: true, hold: false },
        Effect::Partition { both_ways: false, hold: true },
        Effect::Delay { by: times([0, 10, 40]), message: None },
        Effect::Drop { message: Some("odd".into()), count: Some(2) },
    ];
    let triggers = vec![
        Trigger::At(times([0, 50, 400])),
        Trigger::Every { gap: times([0, 20, 50]), first: None },
        on(Some(3), Time::ZERO.into()),
        on(None, times([0, 0, 10])),
    ];
    let lengths = vec![None, Some(times([0, 10, 30]))];
    (select(effects), select(triggers), select(lengths), select(vec![0.4, 1.0])).prop_map(
        |(effect, trigger, length, chance)| {
            let nodes = Target::These(vec![0, 1, 2]);
            Fault { trigger, length, chance, nodes, pick: Some(1), ..fault(effect, A, 0, None) }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn firings_replay_a_run(faults in prop::collection::vec(any_fault(), 1..6), seed in 0..1_000u64) {
        let faults = faults.into_iter().enumerate().map(|(index, fault)| Fault { name: format!("f{}", 9 - index), ..fault });
        let drawn = Plan { duration: ms(400), ..plan(faults) };
        let go = |plan: &Plan, traced| run(gossip, &Arc::default(), &Arc::new(plan.clone()), seed, Observer::tracing(traced)).unwrap();
        let traced = go(&drawn, true);
        prop_assert_eq!(go(&drawn, false).digest, traced.digest);

        let faults = traced.trace.unwrap().firings.into_iter().map(|firing| firing.fault).collect();
        let settle = Settle::Exactly(traced.horizon - drawn.duration);
        let replayed = go(&Plan { faults, settle, ..drawn }, false);
        prop_assert_eq!((replayed.digest, replayed.end), (traced.digest, traced.end));
    }
}
