//! The SQL locks and the local mutex. The first three tests repeat what MySQL 9.6 was seen to do.

use crate::support::*;
use serde_json::Value;

/// Client 1 takes the lock at once and meets the fault; client 2 asks from 100 ms on.
fn after(style: &str, fault: &str, more: &[&str]) -> Value {
    let scenario = format!(
        "model = 'sql-lock'
        duration = '10s'
        params = {{ style = '{style}', rounds = 1, think = '0s', stagger = '100ms', work = '1s', ttl = '3s' }}
        fault.it = {{ on = 'store.read', {fault} }}"
    );
    run_text(&scenario, &[&["--seeds", "10"], more].concat())
}

#[test]
fn a_unique_row_outlives_its_killed_holder() {
    let results = after("unique-row", "kind = 'crash'", &[]);
    assert_eq!((mean(&results, "acquisitions"), rate(&results, "progress")), (1.0, 1.0));
}

#[test]
fn a_row_lock_ends_on_disconnect() {
    let results = after("for-update", "kind = 'crash', after = '500ms'", &[]);
    assert_eq!(mean(&results, "writes"), 1.0);
    assert!((0.4..0.45).contains(&mean(&results, "longest_wait")));
}

#[test]
fn a_row_lock_lasts_through_a_pause() {
    let results = after("for-update", "kind = 'pause', for = '8s'", &[]);
    assert_eq!((mean(&results, "writes"), rate(&results, "mutual-exclusion")), (2.0, 0.0));
    assert!(mean(&results, "longest_wait") > 8.9);
}

#[test]
fn an_expiring_row_frees_the_lock_after_its_ttl() {
    let results = after("row-with-expiry", "kind = 'crash'", &[]);
    assert_eq!(mean(&results, "writes"), 1.0);
    assert!((2.9..3.1).contains(&mean(&results, "longest_wait")));
}

#[test]
fn the_id_of_a_row_fences_a_paused_holder() {
    let pause = "kind = 'pause', for = '8s'";
    assert_eq!(rate(&after("row-with-expiry", pause, &[]), "no-lost-update"), 1.0);
    let fenced = after("row-with-expiry", pause, &["--set", "params.fencing=read-write"]);
    assert_eq!((mean(&fenced, "writes"), mean(&fenced, "fenced")), (1.0, 1.0));
}

#[test]
fn a_restart_of_the_database_keeps_rows_and_forgets_row_locks() {
    let restart = "kind = 'power-loss', node = 'db', for = '50ms'";
    assert_eq!(rate(&after("for-update", restart, &[]), "mutual-exclusion"), 1.0);
    let rows = after("unique-row", restart, &[]);
    assert_eq!((mean(&rows, "writes"), rate(&rows, "mutual-exclusion")), (2.0, 0.0));
}

#[test]
fn the_idle_timeout_frees_the_row_lock_of_a_dead_machine() {
    let timeouts = ["--set", "params.idle_timeout=5s", "--set", "params.lock_wait_timeout=2s"];
    let results = after("for-update", "kind = 'power-loss'", &timeouts);
    assert!((4.9..5.0).contains(&mean(&results, "longest_wait")));
    assert_eq!((mean(&results, "writes"), mean(&results, "refusals")), (1.0, 2.0));
}

#[test]
fn an_insert_whose_reply_is_lost_leaves_no_row_behind() {
    let scenario = "
        model = 'sql-lock'
        params.rounds = 1
        fault.loss = { kind = 'drop', from = 'db', count = 2, at = '0s' }";
    let results = run_text(scenario, &["--seeds", "20"]);
    assert_eq!((mean(&results, "writes"), rate(&results, "progress")), (2.0, 0.0));
}

#[test]
fn each_remedy_sells_exactly_the_stock() {
    let sold = |variant, more: &[&str]| {
        mean(&run_variant("oversell", variant, &[&["--seeds", "10"], more].concat()), "writes")
    };
    assert!(sold("local-mutex", &[]) > 120.0);
    assert_eq!(sold("redis-lock", &[]), 100.0);
    assert_eq!(sold("conditional-update", &[]), 100.0);
    assert_eq!(sold("local-mutex", &["--set", "params.clients=1", "--set", "duration=15s"]), 100.0);
}

#[test]
fn redlock_keeps_working_with_two_servers_down() {
    let gap = |variant| {
        mean(&run_variant("lock-server-down", variant, &["--seeds", "20"]), "longest_gap")
    };
    assert!(gap("redlock-two-down") < 1.0);
    assert!(gap("redis") > 2.9 && gap("database") > 2.9);
}
