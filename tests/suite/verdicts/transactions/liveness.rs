//! A cluster that does no work does not pass, and a healthy one is not blamed.

use super::COMMIT_MODELS;
use crate::{
    support::{mean, rate, run_text, run_variant, with_file},
    verdicts::assert_verdicts,
};

const SAGA: &[&str] = &["all-or-nothing", "termination", "nothing-half-done"];

/// Each model, with work that goes on for three seconds, and its liveness invariants.
const WORKLOADS: &[(&str, &str, &[&str])] = &[
    ("two-phase-commit", "transactions = 30", &["termination"]),
    ("three-phase-commit", "transactions = 30", &["termination"]),
    ("replicated-commit", "transactions = 30", &["termination"]),
    ("tcc", "bookings = 30, guard = 'fence'", &["nothing-frozen"]),
    ("saga-booking", "trips = 30", SAGA),
    ("saga-booking", "trips = 30, style = 'choreographed'", SAGA),
    ("saga-booking", "trips = 30, orchestrators = 2", SAGA),
    ("saga-booking", "trips = 30, compensate = 'none'", SAGA),
    ("saga-transfer", "transfers = 30", SAGA),
    ("saga-transfer", "transfers = 30", &["ledger-reconciles"]),
    ("travel-booking", "trips = 12", SAGA),
    ("outbox", "orders = 30, publish = 'message-table'", &["no-lost-message"]),
    ("outbox", "orders = 30, publish = 'before-commit'", &["no-lost-message"]),
    ("best-effort-notify", "transfers = 30", &["accounted-for", "customer-told"]),
    ("double-submit", "payments = 30, interval = '100ms'", &["pays-eventually"]),
];

#[test]
fn a_cluster_that_is_dead_frozen_or_cut_off_does_not_pass() {
    let stops = [
        "kind = 'crash'",
        "kind = 'pause'",
        "kind = 'pause', task = 'main'",
        "kind = 'cancel', task = 'main'",
        "kind = 'partition'",
    ];
    // From the start, in the middle of one piece of work, and between two.
    let faults = stops.iter().flat_map(|stop| {
        ["1ms", "1515ms", "1595ms"].map(|at| format!("{{ {stop}, node = '*', at = '{at}' }}"))
    });
    let variant = |(number, fault)| format!("[variant.v{number}]\nfault.stop = {fault}\n");
    let variants: String = faults.enumerate().map(variant).collect();
    for (model, params, invariants) in WORKLOADS {
        let scenario = format!(
            "model = '{model}'\nduration = '4s'\nsettle = '10s'\nparams = {{ {params} }}
            [variant.healthy]\n{variants}"
        );
        let results = with_file("run", &scenario, &["--seeds", "2", "--format", "json"]).json();
        for variant in results["scenarios"][0]["variants"].as_array().unwrap() {
            for invariant in *invariants {
                let (name, verdict) =
                    (&variant["name"], &variant["invariants"][invariant]["verdict"]);
                assert!(verdict.is_string(), "{model} has no {invariant}");
                assert_eq!(verdict == "held", name == "healthy", "{name}: {invariant}\n{scenario}");
            }
        }
    }
}

#[test]
fn a_saga_in_the_manual_queue_is_still_half_done() {
    let run = run_variant("saga-booking", "failing-compensation", &[]);
    assert!(mean(&run, "manual") > 0.3);
    assert_eq!(rate(&run, "nothing-half-done"), mean(&run, "manual"));

    for (model, refusal) in [
        ("saga-booking", "declines = 1"),
        ("travel-booking", "declines = 1"),
        ("saga-transfer", "points_refusals = 1"),
    ] {
        let scenario = format!("model = '{model}'\nparams = {{ {refusal}, undo_errors = 1 }}");
        let verdicts = [
            ("nothing-half-done", "violated"),
            ("all-or-nothing", "untested"),
            ("termination", "untested"),
            ("true-answer", "untested"),
        ];
        assert_verdicts(&scenario, 2, &verdicts);
    }
}

#[test]
fn a_row_in_the_failure_table_does_not_tell_the_customer() {
    let scenario = "
        model = 'best-effort-notify'
        fault.deaf = { kind = 'drop', from = 'bank', at = '0s', for = '9s' }
        params = { transfers = 2, interval = '10s' }";
    assert_verdicts(scenario, 2, &[("accounted-for", "held"), ("customer-told", "violated")]);
}

#[test]
fn a_user_who_is_gone_is_not_stuck() {
    let gone = ["kind = 'crash'", "kind = 'pause'", "kind = 'cancel', task = 'payment'"];
    let scenario = "
        model = 'double-submit'
        fault.deaf = { kind = 'drop', from = 'user', at = '0s' }";
    assert_verdicts(scenario, 2, &[("pays-eventually", "violated")]);
    for fault in gone {
        let scenario =
            format!("{scenario}\nfault.gone = {{ {fault}, node = 'user', at = '1500ms' }}");
        assert_verdicts(&scenario, 2, &[("pays-eventually", "untested")]);
    }
}

#[test]
fn a_message_table_that_is_draining_loses_nothing() {
    let scenario = "
        model = 'outbox'
        duration = '4s'
        disk.sync = '5ms..40ms'
        params = { publish = 'message-table', deduplicate = true, orders = 20, interval = '200ms', timeout = '50ms' }
        network = { latency = '1ms..40ms', duplicate = 0.5, ordered = false }
        fault.crash = { kind = 'crash', node = '*', pick = 1, every = 'exp(80ms)', for = '1ms' }
        fault.power = { kind = 'power-loss', node = '*', pick = 1, every = 'exp(150ms)', for = '1ms' }";
    assert_verdicts(scenario, 1000, &[("no-lost-message", "held")]);
}

#[test]
fn a_slow_disk_that_works_through_its_backlog_is_not_cut_off() {
    for (model, params, node, invariant) in [
        ("two-phase-commit", "transactions = 100", "participant-2", "termination"),
        ("tcc", "bookings = 100, guard = 'fence'", "hotel", "nothing-frozen"),
        ("saga-booking", "trips = 100, style = 'choreographed'", "hotel", "termination"),
        (
            "outbox",
            "orders = 100, timeout = '100ms', deduplicate = true",
            "points",
            "no-lost-message",
        ),
        ("double-submit", "payments = 100, idempotency_key = true", "bank", "pays-eventually"),
    ] {
        let scenario = format!(
            "model = '{model}'\nduration = '2s'\nparams = {{ {params}, interval = '10ms' }}
            fault.slow = {{ kind = 'slow-disk', node = '{node}', sync = '500ms', at = '0s' }}"
        );
        assert_verdicts(&scenario, 1, &[(invariant, "held")]);
    }
}

#[test]
fn waits_that_never_end_count() {
    let commits = COMMIT_MODELS.map(|model| (model, "txn.prepared", "time_blocked"));
    let others =
        [("saga-booking", "saga.began", "saga_time"), ("outbox", "order.committed", "lag")];
    for (model, event, metric) in commits.into_iter().chain(others) {
        let scenario = format!(
            "model = '{model}'\nduration = '10s'
            fault.end = {{ kind = 'crash', node = '*', on = '{event}' }}"
        );
        assert!(mean(&run_text(&scenario, &["--seeds", "2"]), metric) > 9.0, "{model}");
    }
}

#[test]
fn a_transaction_that_reaches_nobody_has_not_committed() {
    let scenario = "
        model = 'two-phase-commit'
        params.transactions = 10
        fault.cut = { kind = 'partition', node = 'coordinator', at = '490ms' }";
    let results = run_text(scenario, &["--seeds", "2"]);
    assert_eq!([mean(&results, "committed"), mean(&results, "aborted")], [5.0, 5.0]);
}
