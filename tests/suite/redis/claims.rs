//! What the scenarios claim beyond their verdicts, and that each remedy still gets work done.

use super::{Story, run, set};
use crate::support::{mean, rate, run_text, with_file};

#[test]
fn every_remedy_gets_work_done_under_its_fault() {
    let fewest_writes = [
        ("gc-pause", "fencing", 1.0),
        ("redis-failover", "wait", 2.0),
        ("redis-failover", "redisson", 2.0),
        ("redis-failover", "version", 1.0),
        ("redisson-cluster", "redisson", 2.0),
        ("redisson-watchdog", "from-3-44", 2.0),
        ("redlock-clock-drift", "within-allowance", 2.0),
        ("redlock-clock-drift", "monotonic-expiry", 2.0),
        ("setnx-crash", "atomic-set", 1.0),
        ("wrong-unlock", "compare-delete", 3.0),
        ("slow-work", "watchdog", 2.0),
        ("forgotten-unlock", "finally", 1.0),
        ("reentrancy", "hash-count", 2.0),
        ("init-once", "check-again", 1.0),
        ("multi-lock", "sorted", 20.0),
        ("sentinel-split-brain", "wait", 2.0),
        ("sentinel-split-brain", "redisson", 2.0),
        ("redlock-restart", "always", 2.0),
        ("redlock-restart", "delayed-restart", 2.0),
        ("redlock-pause", "checked", 2.0),
    ];
    for (scenario, variant, fewest) in fewest_writes {
        let writes = run(scenario, variant, 20, &[])["metrics"]["writes"]["min"].as_f64().unwrap();
        assert!(writes >= fewest, "{scenario} {variant}: {writes}");
    }
}

#[test]
fn with_wait_nobody_acquires_until_the_old_master_has_rejoined() {
    for seed in 0..5 {
        let story = Story::of("redis-failover", "wait", seed, &[]);
        let alone = story.times("redis.promoted")[0]..story.times("redis.demoted")[0];
        let acquired = story.times("lock.acquired");
        assert!(!acquired.iter().any(|time| alone.contains(time)) && acquired[1] > alone.end);
    }
}

#[test]
fn clocks_at_half_speed_double_a_dead_holders_lease() {
    let story = Story::of("redlock-clock-drift", "slow-clocks", 0, &[]);
    let acquired = story.times("lock.acquired");
    assert!((19.9..21.6).contains(&(acquired[1] - acquired[0])), "{acquired:?}");
}

#[test]
fn a_count_raised_twice_keeps_the_key_for_a_ttl_after_its_release() {
    let story = Story::of("reentrancy", "lost-reply", 0, &[]);
    let lingered = story.times("lock.expired")[0] - story.times("lock.releasing")[0];
    assert!((10.0..10.1).contains(&lingered), "{lingered}");
}

#[test]
fn a_lock_for_each_key_does_more_and_waits_less() {
    let [one, each] = ["one-lock", "lock-per-key"].map(|it| run("lock-granularity", it, 10, &[]));
    // One lock allows no more than a write for each 200 ms of work, and one more for each waiter.
    assert!(mean(&one, "writes") <= 10.0 / 0.2 + 8.0);
    assert!(mean(&each, "writes") > 3.0 * mean(&one, "writes"));
    assert!(mean(&each, "waiting_time") < mean(&one, "waiting_time") / 10.0);
}

#[test]
fn a_queue_bounds_the_wait_and_polling_does_not() {
    let [polling, queue] = ["polling", "queue"].map(|it| run("fair-lock", it, 10, &[]));
    // Five others go first, each for its work, a sync and at most eight messages.
    assert!(queue["metrics"]["longest_wait"]["max"].as_f64().unwrap() < 5.0 * 0.281 + 0.04);
    assert!(mean(&polling, "longest_wait") > 5.0);
}

#[test]
fn a_fair_lock_goes_round_in_one_order() {
    let holders = Story::of("fair-lock", "queue", 0, &[]).fields("lock.granted", "holder");
    assert!(holders.len() > 60 && holders.iter().zip(&holders[6..]).all(|(one, next)| one == next));
}

#[test]
fn a_dead_waiter_holds_up_the_queue_until_its_turn_times_out() {
    let results = run("fair-lock", "dead-waiter", 10, &[]);
    assert!(mean(&results, "longest_gap") > 5.0 && mean(&results, "writes") > 20.0);
}

#[test]
fn sales_stop_on_every_shard_or_only_on_the_dead_one() {
    let sellers = |variant| {
        let story = Story::of("flash-sale", variant, 0, &[]);
        let agreed = story.times("cluster.failed")[0] + 0.2;
        let grants = story.events("lock.granted").into_iter().zip(story.times("lock.granted"));
        let late = grants.filter(|(_, time)| *time > agreed).map(|(it, _)| it["node"].to_string());
        late.collect::<std::collections::BTreeSet<_>>().len()
    };
    assert_eq!(["full-coverage", "partial-coverage"].map(sellers), [0, 2]);
}

#[test]
fn a_cluster_master_that_is_cut_off_stops_and_then_follows_its_heir() {
    let text = r#"
        model = "redis-cluster-lock"
        duration = "20s"
        settle = "10s"
        params = { keys = 4, ttl = "2s", node_timeout = "2s" }
        fault.cut = { kind = "partition", node = "redis-1", at = "3s", for = "10s" }
    "#;
    let story = Story::of_text(text, &[]);
    let stops = story.events("cluster.down").iter().position(|it| it["node"] == "redis-1").unwrap();
    assert!((5.0..6.3).contains(&story.times("cluster.down")[stops]));
    assert_eq!(story.events("redis.promoted")[0]["node"], "redis-4");
    assert_eq!(story.fields("redis.demoted", "master"), ["redis-4"]);
    assert!(story.events("lock.granted").iter().any(|it| it["node"] == "redis-4"));
}

#[test]
fn every_deployment_recovers_from_mixed_faults_and_versions_keep_the_data() {
    let faults = r#"
        duration = "40s"
        seeds = 20
        network.loss = 0.01
        fault.crash = { kind = "power-loss", node = "*", pick = 1, every = "exp(5s)", for = "0s..8s" }
        fault.pause = { kind = "pause", node = "*", pick = 1, every = "exp(5s)", for = "0s..8s" }
        fault.cut = { kind = "partition", node = "*", pick = 1, every = "exp(5s)", for = "0s..8s" }
        fault.step = { kind = "clock-step", node = "*", pick = 1, every = "exp(9s)", by = "-1s..3s" }
        [params]
        clients = 3
        keys = 4
        ttl = "3s"
        fencing = "version"
        persistence = "everysec"
    "#;
    let sentinel = "replicas = 2\ndown_after = '2s'\nfailover_timeout = '3s'\nwatchdog = true";
    for (model, settings) in [
        ("redis-lock", format!("{sentinel}\nwait = 1")),
        ("redis-lock", format!("{sentinel}\nfair = true\nqueue_timeout = '2s'")),
        ("redis-cluster-lock", "node_timeout = '2s'".into()),
        ("redlock", "restart_delay = '3s'".into()),
    ] {
        let results = run_text(&format!("model = '{model}'\n{faults}\n{settings}"), &[]);
        for invariant in ["no-lost-update", "own-release", "progress"] {
            assert_eq!(rate(&results, invariant), 0.0, "{model}, {settings}: {invariant}");
        }
        assert!(mean(&results, "writes") > 15.0, "{model}, {settings}");
    }
}

#[test]
fn settings_that_do_not_fit_together_are_refused() {
    let cases: [(&str, &[&str], &str); 12] = [
        ("redlock", &["params.fencing=write"], "no fencing tokens"),
        ("redlock", &["params.node_timeout=0s"], "\"1ms\" or more"),
        ("redis-lock", &["params.acquire=setnx", "params.fencing=write"], "no fencing tokens"),
        ("redis-lock", &["params.acquire=setnx", "params.watchdog=true"], "no lease to renew"),
        ("redis-lock", &["params.fair=true", "params.release=del"], "scripts of its own"),
        ("redis-lock", &["params.wait=1"], "raise `replicas`"),
        ("redis-cluster-lock", &["params.wait=2"], "raise `replicas`"),
        ("redis-cluster-lock", &["params.wait_timeout=0s"], "\"1ms\" or more"),
        ("redis-cluster-lock", &["params.wait=1", "params.redisson_wait=true"], "this or `wait`"),
        ("redis-lock", &["params.readers=1"], "no shared mode"),
        ("redis-lock", &["params.keys_per_round=2"], "raise `keys`"),
        ("redis-cluster-lock", &["params.masters=2"], "masters"),
    ];
    for (model, settings, words) in cases {
        with_file("check", &format!("model = '{model}'"), &set(settings)).refused(&[words]);
    }
}
