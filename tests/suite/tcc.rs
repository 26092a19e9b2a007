//! Try, confirm, cancel.

use crate::support::*;

#[test]
fn a_try_is_late_when_its_delay_exceeds_the_timeout() {
    // The delay is uniform from 0.5 s to 3 s, and the cancel leaves after 1 s.
    let late = (3.0 - 1.0) / (3.0 - 0.5);
    let naive = run_variant("tcc-anomalies", "late-try", &["--seeds", "1000"]);
    assert_rate(rate(&naive, "nothing-frozen"), late, 1000);
    let fenced = run_variant("tcc-anomalies", "late-try-fenced", &["--seeds", "1000"]);
    assert_rate(mean(&fenced, "booked"), 1.0 - late, 1000);
    assert_eq!(mean(&fenced, "left_frozen"), 0.0);
}

#[test]
fn each_anomaly_names_the_booking_and_the_stock() {
    for (variant, words) in [
        ("empty-cancel", "a room that booking 1 did not hold: 11 free, -1 frozen, 0 sold"),
        ("late-try", "a room frozen for booking 1: 9 free, 1 frozen, 0 sold"),
        ("repeated-confirm", "sold 2 seats to booking 1"),
    ] {
        let args = ["--variant", variant, "--seed", "0", "--set", "fault.slow-try.by=2s"];
        let story = splitbrain(&[&["replay", "tcc-anomalies"], &args[..]].concat()).ok();
        assert!(story.contains(words), "{story}");
    }
}

#[test]
fn a_full_hotel_limits_the_bookings_and_frees_the_seats() {
    let scenario = "model = 'tcc'\nparams = { guard = 'fence', bookings = 10, rooms = 4 }";
    let results = run_text(scenario, &["--seeds", "10"]);
    assert_eq!((mean(&results, "booked"), mean(&results, "left_frozen")), (4.0, 0.0));
}

#[test]
fn a_restarted_coordinator_finishes_from_its_log() {
    let scenario = "
        model = 'tcc'
        params.guard = 'fence'
        fault.crash = { kind = 'power-loss', node = 'coordinator', on = 'booking.decided', for = '1s' }";
    assert_eq!(mean(&run_text(scenario, &["--seeds", "10"]), "booked"), 1.0);
    let early = run_text(scenario, &["--seeds", "10", "--set", "fault.crash.on=stock.changed"]);
    assert_eq!((mean(&early, "booked"), mean(&early, "left_frozen")), (0.0, 0.0));
    let gone = run_text(scenario, &["--seeds", "10", "--set", "fault.crash.for=forever"]);
    assert_eq!(mean(&gone, "left_frozen"), 2.0);
}

#[test]
fn a_hotel_that_loses_its_database_leaves_a_seat_without_a_room() {
    let scenario = "
        model = 'tcc'
        params.guard = 'fence'
        fault.loss = { kind = 'disk-loss', node = 'hotel', on = 'booking.decided', for = '1s' }";
    assert_eq!(rate(&run_text(scenario, &["--seeds", "10"]), "atomicity"), 1.0);
}

#[test]
fn the_fence_gets_work_done_under_mixed_faults() {
    let results = run_variant("tcc-mixed-faults", "fence", &["--seeds", "100..400"]);
    for invariant in ["stock-balanced", "nothing-frozen", "atomicity"] {
        assert_eq!(results["invariants"][invariant]["verdict"], "held");
    }
    assert!(mean(&results, "booked") > 9.0);
    assert_eq!(results["metrics"]["booked"]["max"].as_f64(), Some(12.0));
}

#[test]
fn with_a_branch_for_each_call_a_repeated_try_reserves_twice_despite_the_fence() {
    let story = |variant, setting| {
        let args = ["--variant", variant, "--seed", "0", "--all", "--set", setting];
        splitbrain(&[&["replay", "tcc-anomalies"], &args[..]].concat()).stdout
    };
    let sold = story("repeated-try-seata", "params.rooms=10");
    assert!(sold.contains("sells a seat for booking 1: 8 free, 0 frozen, 2 sold"), "{sold}");
    let freed = story("repeated-try-seata", "params.rooms=0");
    assert!(freed.contains("frees a seat for booking 1: 10 free, 0 frozen, 0 sold"), "{freed}");
    let once = story("repeated-try-fenced", "params.rooms=10");
    assert!(once.contains("sells a seat for booking 1: 9 free, 0 frozen, 1 sold"), "{once}");
}

#[test]
fn every_branch_is_confirmed_or_cancelled_under_mixed_faults() {
    let args =
        ["--seeds", "50", "--set", "params.repeated_try=new-branch", "--set", "params.tries=2"];
    let results = run_variant("tcc-mixed-faults", "fence", &args);
    assert!(rate(&results, "stock-balanced") > 0.5);
    for invariant in ["nothing-frozen", "atomicity"] {
        assert_eq!(results["invariants"][invariant]["verdict"], "held");
    }
}
