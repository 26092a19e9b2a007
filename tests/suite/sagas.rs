//! Sagas: closed forms, what the remedies achieve, and what the violations say.

use crate::support::*;

/// The summaries of one seed's violations of `invariant`.
fn summaries(scenario: &str, variant: &str, invariant: &str) -> Vec<String> {
    let run = run_variant(scenario, variant, &["--seeds", "30"]);
    let seed = run["invariants"][invariant]["first_seed"].to_string();
    let args = ["replay", scenario, "--variant", variant, "--seed", &seed, "--format", "json"];
    let story = splitbrain(&args).json();
    let violations = story["violations"].as_array().unwrap().iter();
    let wanted = violations.filter(|violation| violation["invariant"] == invariant);
    wanted.map(|violation| violation["summary"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn violations_name_the_seat_the_amount_or_the_id() {
    let cases = [
        ("saga-booking", "no-compensation", "true-answer", "it has seat 1, room 1 and no charge"),
        ("saga-booking", "timeout-ignored", "all-or-nothing", "no seat, room 1 and no charge"),
        ("saga-transfer", "repeated-refund", "no-money-made", "transfer 1 has made 100"),
        (
            "saga-transfer",
            "payer-first",
            "no-double-spend",
            "alice and bob have both spent the 100",
        ),
        ("saga-transfer", "full-reversal", "true-answer", "alice is even and bob is 100 down"),
        ("saga-transfer", "overdraw", "no-overdraft", "bob's balance goes to -100"),
        ("saga-transfer", "half-done", "isolation", "alice sees a balance of 0"),
        ("travel-booking", "trusts-the-lock", "no-double-booking", " of flight "),
        ("travel-booking", "trusts-the-clock", "unique-ids", "issues id 18742"),
    ];
    for (scenario, variant, invariant, words) in cases {
        let found = summaries(scenario, variant, invariant);
        assert!(found[0].contains(words), "{variant}: {found:?}");
    }
}

#[test]
fn both_styles_confirm_exactly_the_trips_whose_cards_are_good() {
    let [orchestrated, choreographed] = ["orchestrated", "choreographed"]
        .map(|variant| run_variant("saga-booking", variant, &["--seeds", "400"]));
    assert_rate(mean(&orchestrated, "confirmed"), 0.5, 400);
    assert_eq!(mean(&orchestrated, "confirmed"), mean(&choreographed, "confirmed"));
    assert_eq!(mean(&choreographed, "confirmed") + mean(&choreographed, "cancelled"), 1.0);
}

#[test]
fn an_ignored_timeout_strands_a_room_whenever_the_answer_is_late() {
    // The delay is uniform on 100 to 400 ms. Two 5 ms hops and a 1 ms sync leave it 189 ms.
    let args = ["--seeds", "1000", "--set", "network.latency=5ms", "--set", "params.declines=0"];
    let late = (400.0 - 189.0) / 300.0;
    let ignored = run_variant("saga-booking", "timeout-ignored", &args);
    assert_rate(rate(&ignored, "all-or-nothing"), late, 1000);
    let compensated = run_variant("saga-booking", "timeout-compensated", &args);
    assert_rate(mean(&compensated, "confirmed"), 1.0 - late, 1000);
}

#[test]
fn only_the_full_barrier_stops_a_step_that_arrives_after_its_compensation() {
    let broken = |barrier| {
        let args = ["--set", "network.ordered=false", "--set", barrier];
        rate(&run_variant("saga-booking", "timeout-compensated", &args), "all-or-nothing")
    };
    assert!(broken("params.barrier=repeats") > 0.5);
    assert_eq!(broken("params.barrier=full"), 0.0);
}

#[test]
fn a_saga_goes_to_the_manual_queue_when_a_compensation_fails_every_time() {
    // Each of two compensations has six tries, and each try fails with chance 0.8.
    let expected = 1.0 - (1.0 - 0.8_f64.powi(6)).powi(2);
    for style in ["params.style=orchestrated", "params.style=choreographed"] {
        let run = run_variant(
            "saga-booking",
            "failing-compensation",
            &["--seeds", "600", "--set", style],
        );
        assert_rate(mean(&run, "manual"), expected, 600);
    }
    // The waits are 100, 200, 400, 800 and 1,600 ms, and the messages add a little.
    let args = ["--seeds", "5", "--set", "params.undo_errors=1"];
    let hopeless = run_variant("saga-booking", "failing-compensation", &args);
    assert!((3.1..3.3).contains(&mean(&hopeless, "saga_time")));
}

#[test]
fn spent_money_becomes_a_debt_and_failed_transfers_become_reverse_entries() {
    let debt = run_variant(
        "saga-transfer",
        "debt",
        &["--seeds", "20", "--set", "params.spend_after=0ms", "--set", "network.latency=5ms"],
    );
    assert_eq!([mean(&debt, "debt"), mean(&debt, "cancelled")], [100.0, 1.0]);

    let run = run_variant("saga-transfer", "reconciled", &["--seeds", "100"]);
    assert_rate(mean(&run, "confirmed") / 10.0, 0.9 * 0.7, 1000);
    assert_rate(mean(&run, "reversals") / 10.0, 0.9 * 0.3, 1000);
    assert_eq!(mean(&run, "notified"), mean(&run, "confirmed"));
}

#[test]
fn hardened_flows_complete_work_under_mixed_faults() {
    for variant in ["orchestrated", "fenced", "choreographed", "transfer"] {
        let run = run_variant("saga-mixed-faults", variant, &["--seeds", "30"]);
        assert!(mean(&run, "confirmed") > 4.0 && mean(&run, "manual") < 0.2, "{variant}: {run}");
    }
    assert!(
        mean(&run_variant("travel-booking", "hardened", &["--seeds", "30"]), "confirmed") > 10.0
    );
}

#[test]
fn on_a_good_day_the_lock_alone_keeps_two_trips_off_one_seat() {
    let run = |params: &str| {
        let scenario = format!("model = 'travel-booking'\nparams = {{ flights = 1, {params} }}");
        run_text(&scenario, &["--seeds", "10"])
    };
    assert_eq!(rate(&run("lock = false, check_seat = false"), "no-double-booking"), 1.0);
    let locked = run("lock = true, check_seat = false");
    assert_eq!([rate(&locked, "no-double-booking"), mean(&locked, "confirmed")], [0.0, 20.0]);
    assert_eq!(mean(&locked, "hit_rate"), 0.95);
    // The airline's check is safe without the lock, but one of each two rivals loses its trip.
    let checked = run("lock = false, check_seat = true");
    assert_eq!([rate(&checked, "no-double-booking"), mean(&checked, "confirmed")], [0.0, 10.0]);
}

#[test]
fn a_full_flight_cancels_the_trips_that_come_too_late() {
    let run =
        run_text("model = 'saga-booking'\nparams = { trips = 8, capacity = 5 }", &["--seeds", "5"]);
    assert_eq!([mean(&run, "confirmed"), mean(&run, "cancelled")], [5.0, 3.0]);
}

#[test]
fn settings_that_do_not_fit_together_are_refused() {
    let check = |params| {
        with_file("check", &format!("model = 'saga-booking'\nparams = {{ {params} }}"), &[])
    };
    check("style = 'choreographed', compensate = 'none'").refused(&["choreography", "compensate"]);
    check("orchestrators = 2, log = false").refused(&["log"]);
    check("timeout = '0s'").refused(&["timeout"]);
}

#[test]
fn a_freed_seat_is_the_next_to_be_sold() {
    let scenario = "model = 'saga-booking'\nparams = { trips = 40, capacity = 5, declines = 0.5 }";
    let run = run_text(scenario, &["--seeds", "10"]);
    assert_eq!([mean(&run, "confirmed"), rate(&run, "no-double-booking")], [5.0, 0.0]);
}

#[test]
fn a_full_flight_is_an_answer_and_not_a_standstill() {
    let scenario = "model = 'travel-booking'\nparams = { flights = 1, seats = 2 }";
    let run = run_text(scenario, &["--seeds", "3"]);
    assert_eq!(mean(&run, "confirmed"), 2.0);
    assert_eq!(run["invariants"]["termination"]["verdict"], "held");
}
