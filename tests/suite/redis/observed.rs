//! Experiments that were made on Redis 8.8.0, made again on the models.

use super::Story;

/// The master's link to its replicas is cut, it grants the lock, and a second later it is killed.
const CUT_THEN_KILLED: &str = r#"
model = "redis-lock"
duration = "5s"
settle = "40s"
params = { rounds = 1, stagger = "1s", work = "10s", replicas = 1, down_after = "3s" }
fault.cut = { kind = "partition", between = ["redis-1", "redis-2"], at = "500ms" }
fault.kill = { kind = "crash", node = "redis-1", on = "lock.granted", after = "1500ms" }
"#;

#[test]
fn a_holder_stopped_past_its_ttl_leaves_one_of_two_increments() {
    let story = Story::of("gc-pause", "lease-only", 0, &["fault.gc.for=35s"]);
    assert!(story.breaks("mutual-exclusion"));
    assert_eq!(story.fields("store.applied", "value"), [1, 1]);
}

#[test]
fn a_late_del_removes_the_other_lock_and_compare_and_delete_does_not() {
    let story = |variant| Story::of("wrong-unlock", variant, 0, &["fault.stall.for=4s"]);
    assert!(story("del").breaks("own-release"));
    let careful = story("compare-delete");
    assert_eq!(careful.fields("lock.expired", "holder"), ["client-1"]);
    assert_eq!(careful.fields("lock.removed", "holder"), careful.fields("lock.removed", "by"));
}

#[test]
fn the_key_of_a_client_killed_between_setnx_and_expire_never_expires() {
    let settings = ["fault.crash.on=lock.set", "fault.crash.after=0s", "settle=10min"];
    let story = Story::of("setnx-crash", "setnx-expire", 0, &settings);
    assert!(story.events("lock.expired").is_empty() && story.breaks("progress"));
}

#[test]
fn a_promoted_replica_grants_the_lock_and_the_token_again() {
    let story = Story::of_text(CUT_THEN_KILLED, &["params.fencing=read-write"]);
    assert!(story.breaks("mutual-exclusion"));
    assert_eq!(story.fields("lock.acquired", "token"), [1, 1]);
}

#[test]
fn min_replicas_to_write_does_not_prevent_that() {
    let settings = [
        "params.replicas=2",
        "params.min_replicas_to_write=1",
        r#"fault.cut.between=["redis-1", ["redis-2", "redis-3"]]"#,
    ];
    assert!(Story::of_text(CUT_THEN_KILLED, &settings).breaks("mutual-exclusion"));
}

#[test]
fn wait_with_one_replica_prevents_it_but_leaves_the_key_on_the_master() {
    let story = Story::of_text(CUT_THEN_KILLED, &["params.wait=1"]);
    assert!(story.events("lock.acquired").is_empty());
    // The key was still there for the client to remove after WAIT had failed.
    assert!(story.times("lock.removed")[0] > story.times("lock.unconfirmed")[0]);
    assert_eq!(story.fields("lock.removed", "by")[0], "client-1");
}

#[test]
fn wait_for_one_of_two_replicas_fails_if_the_other_is_promoted() {
    let settings = ["params.wait=1", "params.replicas=2", "params.work=25s"];
    assert!(!Story::of_text(CUT_THEN_KILLED, &settings).breaks("mutual-exclusion"));
    // Sentinel prefers the replica that has the write, so that one must be away when it chooses.
    let away = r#"fault.away = { kind = "pause", node = "redis-3", at = "2s", for = "8s" }"#;
    let story = Story::of_text(&format!("{CUT_THEN_KILLED}{away}"), &settings);
    assert_eq!(story.events("redis.promoted")[0]["node"], "redis-2");
    assert!(story.breaks("mutual-exclusion"));
}

#[test]
fn a_frozen_master_resumes_and_takes_writes_for_ten_seconds() {
    let text = r#"
        model = "redis-lock"
        duration = "30s"
        settle = "20s"
        params = { stagger = "12s", think = "10s", work = "4s", replicas = 1, down_after = "3s" }
        fault.freeze = { kind = "pause", node = "redis-1", at = "15s", for = "8s" }
    "#;
    let story = Story::of_text(text, &[]);
    assert!(story.breaks("mutual-exclusion"));
    let astray = story.times("redis.demoted")[0] - story.times("node.resumed")[0];
    assert!((10.0..11.1).contains(&astray), "{astray}");
}

#[test]
fn redlock_fails_on_an_empty_restart_but_not_with_a_log_or_a_delay() {
    let has_second_holder = |variant| {
        let story = Story::of("redlock-restart", variant, 0, &["fault.restart.after=10ms"]);
        assert_eq!(story.events("lock.acquired").len(), 2);
        story.breaks("mutual-exclusion")
    };
    let variants = ["no-persistence", "everysec-crash", "delayed-restart"];
    assert_eq!(variants.map(has_second_holder), [true, false, false]);
}

#[test]
fn a_token_checked_only_on_writes_lets_both_writes_through() {
    // The first client wakes between the second's read and its write.
    let story = |variant| Story::of("gc-pause", variant, 0, &["fault.gc.for=29.8s"]);
    let on_writes = story("write-fencing");
    assert_eq!(on_writes.fields("store.applied", "writer"), ["client-1", "client-2"]);
    assert!(on_writes.breaks("no-lost-update"));
    assert_eq!(story("fencing").fields("store.applied", "writer"), ["client-2"]);
}
