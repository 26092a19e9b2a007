//! Correct variants under random faults that they should tolerate.
//!
//! None survives a lost disk. A cancelled task leaves its work undone, which breaks only liveness.

use crate::verdicts::random_faults::assert_tolerates;

/// The faults that heal.
const PASSING: &str =
    "pause pause-task crash power-loss slow-disk clock-step clock-drift partition delay drop";

/// Checks `safety` and `liveness` under faults that heal, and `safety` under cancelled tasks too.
#[track_caller]
fn assert_correct(model: &str, params: &str, safety: &[&str], liveness: &[&str]) {
    let scenario = format!("model = '{model}'\nduration = '4s'\nparams = {{ {params} }}");
    assert_tolerates(&scenario, &[(PASSING, "*")], &[safety, liveness].concat());
    assert_tolerates(&scenario, &[("cancel crash pause partition", "*")], safety);
}

#[test]
fn two_phase_commit() {
    for termination in ["wait", "cooperative"] {
        let params = format!("transactions = 30, vote_no = 0.1, termination = '{termination}'");
        assert_correct("two-phase-commit", &params, &["atomicity"], &["termination"]);
    }
}

/// It takes silence for death, so it tolerates nothing that makes a live node silent. It also
/// needs one participant to stay up.
#[test]
fn three_phase_commit() {
    let scenario = "model = 'three-phase-commit'\nduration = '4s'\nparams.transactions = 30";
    let allowed = [
        ("crash power-loss", "coordinator"),
        ("crash power-loss", "participant-1"),
        ("crash power-loss", "participant-3"),
        ("clock-step", "*"),
    ];
    assert_tolerates(scenario, &allowed, &["atomicity", "termination"]);
}

#[test]
fn replicated_commit() {
    let params = "transactions = 30, vote_no = 0.1";
    assert_correct("replicated-commit", params, &["atomicity"], &["termination"]);
}

#[test]
fn try_confirm_cancel() {
    let params = "bookings = 30, rooms = 25, guard = 'fence', tries = 2";
    assert_correct("tcc", params, &["stock-balanced", "atomicity"], &["nothing-frozen"]);
}

/// With attempts enough to outlast every fault, no saga is left to a person.
#[test]
fn sagas() {
    let liveness = ["all-or-nothing", "termination", "nothing-half-done"];
    let safety = ["true-answer", "no-double-booking"];
    for style in ["orchestrators = 1", "orchestrators = 2", "style = 'choreographed'"] {
        let params = format!("trips = 30, declines = 0.2, attempts = 9, {style}");
        assert_correct("saga-booking", &params, &safety, &liveness);
    }
    assert_correct(
        "saga-transfer",
        "transfers = 30, accounts = 4, balance = 2000, points_refusals = 0.2, spends = 0.2, attempts = 9",
        &["true-answer", "no-money-made", "no-double-spend", "no-overdraft"],
        &[&liveness[..], &["ledger-reconciles"]].concat(),
    );
    assert_correct(
        "travel-booking",
        "declines = 0.2, attempts = 9, on_rollback = 'logical', persist = 'ahead'",
        &[&safety[..], &["unique-ids", "increasing-ids"]].concat(),
        &liveness,
    );
}

#[test]
fn the_message_table() {
    let params = "orders = 30, publish = 'message-table', deduplicate = true";
    assert_correct(
        "outbox",
        params,
        &["no-phantom-message", "credited-once"],
        &["no-lost-message"],
    );
}

#[test]
fn keyed_notices() {
    let safety = ["transfer-stands", "notified-once"];
    assert_correct(
        "best-effort-notify",
        "transfers = 30, keyed = true",
        &safety,
        &["accounted-for"],
    );
}

#[test]
fn idempotency_keys() {
    let params =
        "payments = 10, interval = '300ms', double_click = '0ms..400ms', idempotency_key = true";
    assert_correct("double-submit", params, &["pays-once"], &["pays-eventually"]);
}
