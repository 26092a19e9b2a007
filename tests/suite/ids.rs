//! Id generators against closed forms, and what each remedy costs.

use crate::support::*;

#[track_caller]
fn assert_near(measured: f64, expected: f64, tolerance: f64) {
    assert!((measured - expected).abs() <= tolerance, "measured {measured}, expected {expected}");
}

#[test]
fn random_worker_ids_collide_at_the_birthday_rate() {
    for (workers, published) in [(10, 0.043), (30, 0.349)] {
        let distinct: f64 = (0..workers).map(|taken| 1.0 - f64::from(taken) / 1024.0).product();
        assert_near(1.0 - distinct, published, 0.0005);
        let set = format!("params.workers={workers}");
        let run = run_variant("worker-id-collision", "random", &["--seeds", "2000", "--set", &set]);
        assert_rate(rate(&run, "unique-ids"), 1.0 - distinct, 2000);
    }
}

#[test]
fn each_remedy_for_a_rollback_has_its_price() {
    let run = |variant| {
        run_variant("clock-rollback", variant, &["--seeds", "20", "--set", "fault.step.by=-10ms"])
    };
    // Two workers issue an id each millisecond for 100 ms. One of them meets ten milliseconds
    // again. A careful generator can use the last of those, whose sequence it still knows.
    assert_eq!(mean(&run("ignore"), "duplicates"), 10.0);
    let refuse = run("refuse");
    assert_eq!([mean(&refuse, "refusals"), mean(&refuse, "ids_issued")], [9.0, 191.0]);
    let wait = run("wait");
    assert_eq!(mean(&wait, "refusals"), 4.0);
    assert_near(mean(&wait, "longest_wait"), 0.005, 1e-6);
    for variant in ["logical", "spare-id"] {
        assert_eq!(mean(&run(variant), "ids_issued"), 200.0);
    }
}

#[test]
fn a_high_water_mark_delays_a_restart_and_then_ids_flow_again() {
    let run =
        run_variant("snowflake-restart", "ahead", &["--seeds", "10", "--set", "duration=12s"]);
    assert!(mean(&run, "longest_wait") > 0.5);
    // At most 2,750 ids come before the crash.
    assert!(run["metrics"]["ids_issued"]["min"].as_f64().unwrap() > 2750.0);
}

#[test]
fn an_overflowing_burst_is_issued_whole() {
    let run = run_variant("snowflake-overflow", "later", &["--seeds", "50"]);
    assert_eq!(mean(&run, "ids_issued"), 40_000.0);
    assert!(mean(&run, "time_waiting") > 0.0);
}

#[test]
fn strided_shards_keep_issuing_through_an_outage() {
    let run = run_variant("sharded-autoincrement", "offset-and-stride", &["--seeds", "50"]);
    assert!(mean(&run, "refusals") > 0.0 && mean(&run, "ids_issued") > 36.0, "{run}");
}

#[test]
fn a_synced_redis_counter_carries_on_after_a_power_loss() {
    // At most 42 ids come before it.
    let run = run_variant("redis-incr", "always", &["--seeds", "20"]);
    assert!(mean(&run, "refusals") > 0.0 && mean(&run, "ids_issued") > 100.0, "{run}");
}

#[test]
fn a_second_buffer_hides_the_database_and_outlasts_it() {
    // A segment lasts 0.5 s. An outage finds half of it left, and nine times in ten a second one.
    let run = |variant| run_variant("segment-ids", variant, &["--seeds", "150"]);
    let (one, two) = (run("one-buffer"), run("two-buffers"));
    assert_near(mean(&one, "time_survived"), 0.5 * 0.5, 0.05);
    assert_near(mean(&two, "time_survived"), (0.5 + 0.9) * 0.5, 0.06);

    let healthy = |variant| {
        let args = ["--seeds", "10", "--set", "fault.outage.enabled=false"];
        mean(&run_variant("segment-ids", variant, &args), "longest_wait")
    };
    assert!(healthy("one-buffer") > 0.003);
    assert_eq!(healthy("two-buffers"), 0.0);
}

#[test]
fn segments_flow_again_after_a_failover_and_leave_a_gap_after_a_restart() {
    let failover = run_variant("segment-ids", "sync-failover", &["--seeds", "20"]);
    assert!(mean(&failover, "ids_issued") > 550.0, "{failover}");
    let restart = run_variant("segment-ids", "worker-restart", &["--seeds", "100"]);
    assert_near(mean(&restart, "ids_skipped"), (0.5 + 0.9) * 50.0, 8.0);
}

#[test]
fn pages_fill_as_the_order_of_the_keys_predicts() {
    let run = |variant, more: &[&str]| {
        run_variant("id-locality", variant, &[&["--seeds", "2"], more].concat())
    };
    let random = run("uuid-v4", &["--set", "params.page_size=20"]);
    assert_near(mean(&random, "fill"), std::f64::consts::LN_2, 0.03);
    assert!(mean(&random, "page_misses") > 0.7);
    for variant in ["uuid-v7", "snowflake"] {
        let ordered = run(variant, &[]);
        assert_near(mean(&ordered, "fill"), 0.9, 0.01);
        assert_near(mean(&ordered, "page_splits"), 8000.0 / 45.0, 2.0);
        assert!(mean(&ordered, "page_misses") < 0.001);
    }
    assert_near(mean(&run("snowflake", &["--set", "params.split=middle"]), "fill"), 0.5, 0.01);
    // One range in four is the rightmost.
    let segments = run("segments", &[]);
    assert_near(mean(&segments, "fill"), 1.0 / (0.75 / 0.5 + 0.25 / 0.9), 0.03);
    assert!(mean(&segments, "page_misses") < 0.01);
}

#[test]
fn the_index_notices_a_repeated_key() {
    let scenario = r#"
        model = "id-locality"
        duration = "1s"
        params = { scheme = "snowflake", workers = 1 }
        fault.step = { kind = "clock-step", node = "worker-1", at = "505ms", by = "-100ms" }
    "#;
    assert_eq!(rate(&run_text(scenario, &["--seeds", "3"]), "unique-ids"), 1.0);
}

#[test]
fn settings_that_would_never_let_time_pass_are_refused() {
    for model in ["snowflake", "auto-increment", "redis-incr", "segments", "id-locality"] {
        let scenario = format!("model = \"{model}\"\nparams.interval = \"0s\"");
        with_file("check", &scenario, &[]).refused(&["interval", "cannot be zero"]);
    }
}
