//! The message table, best-effort notification and double submission.

use crate::support::*;

const MIXED_FAULTS: &str = "
    duration = '3s'
    network = { loss = 0.05, duplicate = 0.05, ordered = false }
    disk.sync = '1ms..20ms'
    fault.crash = { kind = 'crash', node = '*', pick = 1, every = 'exp(400ms)', for = '1ms..100ms' }
    fault.power = { kind = 'power-loss', node = '*', pick = 1, every = 'exp(400ms)', for = '1ms..100ms' }
";

#[test]
fn a_message_table_and_a_key_credit_every_order_once_under_mixed_faults() {
    let scenario = format!(
        "model = 'outbox'{MIXED_FAULTS}
        params = {{ orders = 20, timeout = '200ms', publish = 'message-table', deduplicate = true }}"
    );
    let results = run_text(&scenario, &["--seeds", "200"]);
    for invariant in ["no-lost-message", "no-phantom-message", "credited-once"] {
        assert_eq!(results["invariants"][invariant]["verdict"], "held");
    }
    assert!(mean(&results, "orders") > 15.0);
    assert!((mean(&results, "points") - 10.0 * mean(&results, "orders")).abs() < 1e-3);
}

#[test]
fn the_audit_finds_a_row_whose_writer_crashed_during_the_sync() {
    // The first sync is for the order's number, and the second for the order.
    let scenario = "
        model = 'outbox'
        params.orders = 1
        disk.sync = '100ms'
        fault.crash = { kind = 'crash', node = 'orders', at = '150ms', for = '10ms' }";
    let results = run_text(scenario, &["--seeds", "1"]);
    assert_eq!((mean(&results, "orders"), rate(&results, "no-lost-message")), (1.0, 1.0));
    let unwritten = run_text(scenario, &["--seeds", "1", "--set", "fault.crash.kind=power-loss"]);
    assert_eq!(mean(&unwritten, "orders"), 0.0);
}

#[test]
fn notices_fail_as_often_as_six_tries_do() {
    let args = ["--seeds", "3000", "--set", "params.transfers=1"];
    let results = run_variant("best-effort-notify", "keyed", &args);
    // A try reaches the customer half the time, and its answer comes back half of that.
    assert_rate(mean(&results, "notified"), 1.0 - 0.5_f64.powi(6), 3000);
    assert_rate(mean(&results, "failures"), 0.75_f64.powi(6), 3000);
    // SMS delivers but never answers, and then e-mail delivers.
    let both = (0.75_f64.powi(3) - 0.5_f64.powi(3)) * (1.0 - 0.5_f64.powi(3));
    assert_rate(mean(&results, "told_by_both"), both, 3000);
}

#[test]
fn the_wait_between_tries_doubles() {
    let args = ["--seed", "0", "--set", "params.transfers=1", "--set", "network.loss=1"];
    let command = [&["replay", "best-effort-notify", "--format", "json"], &args[..]].concat();
    let replay = splitbrain(&command).json();
    let events = replay["events"].as_array().unwrap().iter();
    let unanswered = events.filter(|event| event["name"] == "notice.unanswered");
    let times: Vec<_> = unanswered.map(|event| event["time_us"].as_i64().unwrap() / 1000).collect();
    let gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_eq!(gaps, [1500, 2500, 500, 1500, 2500]);
}

#[test]
fn every_transfer_is_accounted_for_under_mixed_faults() {
    let scenario = format!("model = 'best-effort-notify'{MIXED_FAULTS}params.keyed = true");
    let results = run_text(&scenario, &["--seeds", "200"]);
    for invariant in ["transfer-stands", "notified-once", "accounted-for"] {
        assert_eq!(results["invariants"][invariant]["verdict"], "held");
    }
    assert!(mean(&results, "notified") > 8.0);
}

#[test]
fn two_submissions_cost_one_price_only_with_the_right_remedy() {
    for (variant, charged) in [
        ("lock-alone", 100.0),
        ("idempotency-key", 50.0),
        ("double-click", 100.0),
        ("double-click-locked", 50.0),
    ] {
        let results = run_variant("double-submit", variant, &["--seeds", "20"]);
        assert_eq!((mean(&results, "submissions"), mean(&results, "charged")), (2.0, charged));
    }
}

#[test]
fn a_payment_waits_for_a_dead_lock_server_and_a_key_needs_none() {
    let scenario = "
        model = 'double-submit'
        params.idempotency_key = true
        fault.down = { kind = 'crash', node = 'redis-1', at = '0s' }";
    assert_eq!(rate(&run_text(scenario, &["--seeds", "5"]), "pays-eventually"), 1.0);
    let unlocked = run_text(scenario, &["--seeds", "5", "--set", "params.lock=false"]);
    assert_eq!(mean(&unlocked, "charged"), 50.0);
}
