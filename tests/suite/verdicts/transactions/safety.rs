//! Each safety invariant, broken by a route that no built-in scenario takes.

use super::COMMIT_MODELS;
use crate::{
    support::{mean, with_file},
    verdicts::assert_verdicts,
};

/// How long a node that loses its disk stays away. The harm is the same if it never returns.
const ABSENCES: [&str; 2] = ["10ms", "forever"];

fn disk_loss(node: &str, at: &str, absence: &str) -> String {
    format!(
        "fault.loss = {{ kind = 'disk-loss', node = '{node}', at = '{at}', for = '{absence}' }}"
    )
}

/// Asserts that seed 0 breaks `invariant`, and that a summary of that has these `words`.
#[track_caller]
fn assert_breaks(scenario: &str, invariant: &str, words: &str) {
    let replay = with_file("replay", scenario, &["--seed", "0", "--format", "json"]).json();
    let found = replay["violations"].as_array().unwrap().iter().any(|violation| {
        violation["invariant"] == invariant
            && violation["summary"].as_str().unwrap().contains(words)
    });
    assert!(found, "no `{words}` for {invariant} in {}\n{scenario}", replay["violations"]);
}

#[test]
fn a_participant_that_loses_its_disk_after_a_commit_splits_it() {
    for model in COMMIT_MODELS {
        for absence in ABSENCES {
            let scenario =
                format!("model = '{model}'\n{}", disk_loss("participant-2", "2s", absence));
            assert_breaks(&scenario, "atomicity", "the balances add up to 2990, and began at 3000");
            let results = assert_verdicts(&scenario, 3, &[("atomicity", "violated")]);
            assert_eq!(mean(&results, "committed"), 0.0);
        }
    }
}

#[test]
fn a_participant_that_forgets_its_vote_and_is_asked_again_splits_nothing() {
    let scenario = "
        model = 'replicated-commit'
        fault.crash = { kind = 'crash', on = 'txn.votes-collected' }
        fault.loss = { kind = 'disk-loss', node = 'participant-2', on = 'txn.votes-collected', for = '10ms' }";
    let results = assert_verdicts(scenario, 5, &[("atomicity", "held"), ("termination", "held")]);
    assert_eq!(mean(&results, "committed"), 1.0);
}

#[test]
fn a_hotel_that_forgets_its_sales_unbalances_the_stock_and_splits_the_bookings() {
    for absence in ABSENCES {
        let scenario = format!(
            "model = 'tcc'\nparams = {{ guard = 'fence', bookings = 6, rooms = 3 }}\n{}",
            disk_loss("hotel", "280ms", absence)
        );
        assert_breaks(&scenario, "stock-balanced", "has sold 3 of its 3 rooms");
        assert_breaks(&scenario, "atomicity", "booking 1 has bought a seat and has no room");
    }
}

#[test]
fn an_airline_that_forgets_a_seat_makes_an_answer_false_and_sells_the_seat_again() {
    for (model, params) in
        [("saga-booking", "trips = 8"), ("travel-booking", "caches = 1, flights = 1")]
    {
        let scenario = |absence| {
            let loss = disk_loss("airline", "490ms", absence);
            format!("model = '{model}'\nparams = {{ {params} }}\n{loss}")
        };
        for absence in ABSENCES {
            assert_breaks(&scenario(absence), "true-answer", "is confirmed, but it has no seat");
        }
        // A cache would go on offering only the seats that were free before.
        let cold = if model == "travel-booking" {
            "fault.cold = { kind = 'crash', node = 'cache-1', at = '490ms', for = '10ms' }"
        } else {
            ""
        };
        assert_breaks(&format!("{}\n{cold}", scenario("10ms")), "no-double-booking", "seat 1");
    }
}

#[test]
fn a_forgotten_seat_of_a_cancelled_trip_may_be_sold_again() {
    let scenario = "
        model = 'saga-booking'
        params = { trips = 2, interval = '2s', declines = 1 }
        fault.loss = { kind = 'disk-loss', node = 'airline', on = 'step.done', for = '10ms' }";
    assert_verdicts(scenario, 3, &[("no-double-booking", "held"), ("true-answer", "held")]);
}

#[test]
fn a_server_that_loses_its_disk_while_its_clock_is_set_back_repeats_an_order_id() {
    let scenario = "
        model = 'travel-booking'
        duration = '2s'
        params = { apps = 1, trips = 200, interval = '1ms', lock = false, persist = 'ahead' }
        fault.loss = { kind = 'disk-loss', node = 'app-1', at = '100ms', for = '10ms' }
        fault.back = { kind = 'clock-step', node = 'app-1', at = '105ms', by = '-100ms' }";
    assert_verdicts(scenario, 3, &[("unique-ids", "violated"), ("increasing-ids", "violated")]);
}

#[test]
fn a_bank_that_forgets_a_debit_makes_money() {
    for absence in ABSENCES {
        let scenario =
            format!("model = 'saga-transfer'\n{}", disk_loss("bank-1", "500ms", absence));
        assert_breaks(&scenario, "no-money-made", "transfer 1 has made 100 out of nothing");
        assert_breaks(&scenario, "true-answer", "alice is even and bob is 100 up");
        assert_breaks(&scenario, "ledger-reconciles", "-100 for alice in the ledger, and 0");
    }
}

#[test]
fn a_bank_that_forgets_a_purchase_makes_money_with_no_transfer_to_blame() {
    let loss = disk_loss("bank-2", "500ms", "10ms");
    let scenario = format!("model = 'saga-transfer'\nparams.spends = 1\n{loss}");
    assert_breaks(
        &scenario,
        "no-money-made",
        "the banks hold 100 that customers have already spent",
    );
}

#[test]
fn a_lost_ledger_or_lost_points_make_an_answer_false() {
    for (node, words) in [("ledger", "with 0 in the ledger"), ("points", "and 0 points")] {
        let scenario = format!("model = 'saga-transfer'\n{}", disk_loss(node, "500ms", "forever"));
        assert_breaks(&scenario, "true-answer", words);
    }
}

#[test]
fn money_goes_wrong_in_a_transfer_whose_messages_are_late_or_repeated() {
    // The credit times out and is not undone. Bob spends it, and alice her refund.
    let late = "
        model = 'saga-transfer'
        params = { compensate = 'answered', spends = 1, spend_after = '1s' }
        fault.slow = { kind = 'delay', from = 'bank-2', message = 'step-reply', by = '300ms', at = '0s' }";
    assert_breaks(late, "no-double-spend", "alice and bob have both spent the 100");
    let repeated = "
        model = 'saga-transfer'
        params = { balance = 100, points_refusals = 1, barrier = 'off', shortfall = 'overdraw' }
        fault.lost = { kind = 'drop', from = 'bank-2', message = 'undo-reply', count = 2, at = '0s' }";
    assert_breaks(repeated, "no-overdraft", "bob's balance goes to -100");
}

#[test]
fn a_customer_sees_half_a_transfer_after_a_bank_has_lost_the_other_half() {
    let looks = "model = 'saga-transfer'\nduration = '5s'\nparams.look_every = '300ms'";
    assert_verdicts(looks, 3, &[("isolation", "held")]);
    let scenario = format!("{looks}\n{}", disk_loss("bank-2", "200ms", "10ms"));
    assert_breaks(&scenario, "isolation", "alice is 100 down and bob is even");
}

#[test]
fn the_outbox_is_judged_by_what_both_databases_hold_at_the_end() {
    let outbox = "model = 'outbox'\nparams = { publish = 'message-table', deduplicate = true }";
    for absence in ABSENCES {
        let scenario = format!("{outbox}\n{}", disk_loss("points", "1500ms", absence));
        assert_breaks(&scenario, "no-lost-message", "order 1 is committed, and has lost its 10");
    }
    let scenario = format!("{outbox}\n{}", disk_loss("orders", "1500ms", "forever"));
    assert_breaks(&scenario, "no-phantom-message", "order 1 has got 10 points, and does not exist");
}

#[test]
fn a_receiver_that_loses_its_keys_does_the_work_again() {
    for (model, params, event, invariant) in [
        (
            "outbox",
            "publish = 'message-table', deduplicate = true",
            "points.credited",
            "credited-once",
        ),
        ("double-submit", "idempotency_key = true", "payment.charged", "pays-once"),
        ("best-effort-notify", "keyed = true", "notice.delivered", "notified-once"),
    ] {
        let scenario = |kind| {
            format!(
                "model = '{model}'\nparams = {{ {params} }}
                fault.loss = {{ kind = '{kind}', on = '{event}', for = '10ms' }}"
            )
        };
        assert_verdicts(&scenario("disk-loss"), 3, &[(invariant, "violated")]);
        assert_verdicts(&scenario("power-loss"), 3, &[(invariant, "held")]);
    }
}

#[test]
fn a_bank_that_loses_its_ledger_takes_back_transfers_and_payments() {
    for absence in ABSENCES {
        let loss = disk_loss("bank", "2s", absence);
        let words = "the payee loses the 100 of transfer 1, after hearing of it";
        assert_breaks(&format!("model = 'best-effort-notify'\n{loss}"), "transfer-stands", words);
        assert_breaks(
            &format!("model = 'double-submit'\n{loss}"),
            "pays-eventually",
            "lost by the bank",
        );
    }
}
