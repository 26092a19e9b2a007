//! Redisson's WAIT and watchdog, and WAIT on Redis Cluster.

use super::{Story, run};
use crate::support::{assert_rate, rate};

/// One client asks once, of a master with one replica.
const ONE_REPLICA: &str = r#"
model = "redis-lock"
duration = "80s"
settle = "5s"
[params]
clients = 1
rounds = 1
think = "5s"
retry = "none"
replicas = 1
sentinels = 0
redisson_wait = true
[fault.replica]
kind = "pause"
node = "redis-2"
at = "2s"
"#;

#[test]
fn a_grant_fails_only_if_the_master_reports_replicas_and_none_confirms() {
    let cases: [(&[&str], usize); 6] = [
        (&["fault.replica.enabled=false"], 1),
        (&[], 0),
        (&["params.think=59s"], 0),
        (&["params.think=63s"], 1),
        (&["fault.replica.kind=crash"], 1),
        (&["params.replicas=2"], 1),
    ];
    for (settings, acquisitions) in cases {
        let story = Story::of_text(ONE_REPLICA, settings);
        assert_eq!(story.events("lock.acquired").len(), acquisitions, "{settings:?}");
        assert_eq!(story.events("lock.unconfirmed").len(), 1 - acquisitions, "{settings:?}");
        assert_eq!(story.events("lock.removed").len(), 1, "{settings:?}");
    }
}

#[test]
fn a_silent_second_replica_costs_the_grant_and_the_release_a_whole_wait_each() {
    let story = Story::of_text(ONE_REPLICA, &["params.replicas=2"]);
    for (from, to) in [("lock.granted", "lock.acquired"), ("lock.removed", "round.ended")] {
        let waited = story.times(to)[0] - story.times(from)[0];
        assert!((1.0..1.1).contains(&waited), "{from} to {to}: {waited}");
    }
}

#[test]
fn a_promoted_master_with_no_replica_grants_at_once() {
    // The master dies before anybody has asked, so no key is in the way.
    let early = ["fault.crash.at=500ms", "params.retry=100ms", "params.command_timeout=200ms"];
    for (scenario, master) in [("redis-failover", "redis-1"), ("redisson-cluster", "redis-2")] {
        let master = format!("fault.crash.node={master}");
        let story = Story::of(scenario, "redisson", 0, &[&early[..], &[&master]].concat());
        let delay = story.times("lock.acquired")[0] - story.times("redis.promoted")[0];
        assert!((0.0..1.0).contains(&delay), "{scenario}: {delay}");
    }
}

#[test]
fn on_a_cluster_a_fixed_wait_gets_nothing_from_the_promoted_master() {
    let story = Story::of("redisson-cluster", "wait-for-one", 0, &[]);
    let promoted = story.times("redis.promoted")[0];
    assert!(story.times("lock.acquired").iter().all(|&time| time < promoted));
    assert!(story.times("lock.unconfirmed").iter().any(|&time| time > promoted));
}

#[test]
fn waiting_for_both_replicas_refuses_the_grant_that_redisson_accepts() {
    let settings = ["params.redisson_wait=false", "params.wait=2"];
    let story = Story::of("redisson-cluster", "one-of-two", 0, &settings);
    assert!(story.events("lock.acquired").is_empty());
    assert_eq!(story.events("lock.unconfirmed")[0]["node"], "client-1");
}

#[test]
fn in_a_partition_only_the_new_master_serves_until_the_old_one_forgets_its_replica() {
    let story = Story::of("sentinel-split-brain", "redisson-long-cut", 0, &[]);
    let first_after_the_cut = |client: &str| {
        let grants = story.events("lock.acquired").into_iter().zip(story.times("lock.acquired"));
        grants.filter(|(it, time)| it["node"] == client && *time > 4.1).map(|it| it.1).next()
    };
    assert!(first_after_the_cut("client-2").unwrap() < 30.0);
    assert!((63.0..68.0).contains(&first_after_the_cut("client-1").unwrap()));
}

#[test]
fn the_old_watchdog_stops_as_often_as_a_renewal_and_its_wait_fall_in_the_stall() {
    // Of a stall of 5 s the last second is harmless, and renewals come every 10 s.
    let results = run("redisson-watchdog", "before-3-44", 400, &[]);
    assert_rate(rate(&results, "mutual-exclusion"), 0.4, 400);
}

#[test]
fn after_the_same_error_one_watchdog_stops_and_the_other_renews_again() {
    let story = |variant| Story::of("redisson-watchdog", variant, 0, &["fault.stall.after=8s"]);
    let (old, new) = (story("before-3-44"), story("from-3-44"));
    // The unconfirmed renewal did lengthen the lease on the master.
    let lasted = old.times("lock.expired")[0] - old.times("lock.abandoned")[0];
    assert!((28.9..29.1).contains(&lasted), "{lasted}");
    assert!(new.events("lock.abandoned").is_empty() && new.events("lock.expired").is_empty());
    assert!(new.times("lock.renewed")[0] > old.times("lock.abandoned")[0]);
}
