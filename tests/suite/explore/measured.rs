//! What measured values and the physics of pauses come to in whole runs.

use super::Desk;
use crate::support::{assert_rate, rate, run_text};
use serde_json::Value;
use std::io::Write;

fn exclusion(text: &str, sets: &[&str]) -> Value {
    let args: Vec<_> = sets.iter().flat_map(|set| ["--set", set]).collect();
    run_text(text, &args)["invariants"]["mutual-exclusion"].take()
}

#[test]
fn only_computing_stands_still_in_a_pause() {
    let text = r#"
        model = "redis-lock"
        duration = "30s"
        seeds = 20
        params = { ttl = "10s", work = "8s" }
        fault.gc = { kind = "pause", on = "store.read", after = "100ms", for = "7s" }
        "#;
    assert_eq!(exclusion(text, &[])["verdict"], "held");
    assert_eq!(exclusion(text, &["params.work_kind=cpu"])["rate"], 1.0);
    assert_eq!(exclusion(text, &["params.work_kind=cpu", "fault.gc.for=1.8s"])["verdict"], "held");
    // A pause of the watchdog alone holds back no work.
    let other_task = ["params.work_kind=cpu", "fault.gc.task=watchdog"];
    assert_eq!(exclusion(text, &other_task)["verdict"], "held");
}

#[test]
fn an_overrun_counts_once_however_many_holds_it_meets() {
    let text = r#"
        model = "redis-lock"
        duration = "10min"
        seeds = 100
        network.latency = "100us"
        params = { ttl = "5s", work = "lognormal(200ms, 2s)", think = "100ms", retry = "100ms" }
        "#;
    let found = exclusion(text, &[]);
    let [share, all] =
        ["share_of_operations", "per_operation"].map(|it| found[it].as_f64().unwrap());
    // The log-normal's tail past 5.05 s, when the other client next asks.
    assert_rate(share, 0.000_553, found["operations"].as_u64().unwrap());
    assert!(all > 2.0 * share, "{found}");
}

#[test]
fn a_run_starts_at_a_random_point_of_a_measured_gap() {
    let log = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/gc/long-gaps.log");
    let text = format!(
        "model = 'redis-lock'\nparams.rounds = 1\nfault.gc = {{ kind = 'pause', node = 'client-1', \
         every = {{ jvm_gc_log = '{log}' }}, for = '1ms' }}"
    );
    let per_hour = |(duration, seeds): (u32, u32)| {
        let args = ["--set", &format!("duration={duration}s"), "--seeds", &seeds.to_string()];
        let firings = run_text(&text, &args)["faults"]["gc"]["firings"].as_f64().unwrap();
        firings * 3_600.0 / f64::from(duration * seeds)
    };
    let [short, long] = [(30, 8_000), (36_000, 20)].map(per_hour);
    assert!((short / long - 1.0).abs() < 0.1, "{short} and {long}");
}

/// Client 2 asks once, after 3 s, so the rate is the share of the work that is longer.
fn share_over_three_seconds(desk: &Desk, work: &str) -> f64 {
    let text = format!(
        "model = 'redis-lock'\nnetwork.latency = '1us'\n[params]\nrounds = 1\nttl = '1s'\n\
         think = '0s'\nstagger = '3s'\nretry = 'none'\nwork = {work}"
    );
    desk.write("scenario.toml", &text);
    let results = desk.run("run scenario.toml --seeds 4000 --format json").json();
    rate(&results["scenarios"][0]["variants"][0], "mutual-exclusion")
}

#[test]
fn each_source_is_drawn_from_as_it_says() {
    let desk = Desk::new("");
    desk.write("k6.csv", "name,ms,n\na,100,3\na,5000,1\nb,9000,50\n");
    desk.write("gc.log.0", "[1s] GC(0) Pause Full 9M->1M(9M) 5.000ms\n");
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packed.write_all(b"[9s] GC(1) Pause Full 9M->1M(9M) 4000.000ms\n").unwrap();
    std::fs::write(desk.0.path().join("gc.log.1.gz"), packed.finish().unwrap()).unwrap();
    for (work, expected) in [
        ("{ percentiles = { p50 = '1s', p90 = '2s', max = '6s' } }", 0.075),
        ("{ bands = [['0s', '2s', 1], ['2s', '4s', 3]] }", 0.375),
        (
            "{ samples = 'k6.csv', column = 'ms', unit = 'ms', weight = 'n', where = { name = 'a' } }",
            0.25,
        ),
        ("{ jvm_gc_log = ['gc.log*'] }", 0.5),
    ] {
        assert_rate(share_over_three_seconds(&desk, work), expected, 4_000);
        // A reproduction needs none of the files.
        desk.run("replay scenario.toml --seed 1 --save saved.toml").ok();
        assert!(!desk.run("replay saved.toml").stderr.contains("digest"));
    }
    desk.write("scenario.toml", "model = 'redis-lock'\nparams.work.percentiles = { p99 = '2s' }");
    desk.run("check scenario.toml").refused(&["no `max`"]);
}

#[test]
fn a_file_under_the_wrong_key_is_told_the_right_one() {
    let desk =
        Desk::new("model = \"redis-lock\"\nparams.work = { samples = \"file\", unit = \"ms\" }");
    for (text, key) in [
        (include_str!("../../data/measured/metrics.txt"), "write prometheus"),
        (include_str!("../../data/measured/latency.hgrm"), "write hgrm"),
        (include_str!("../../data/gc/zgc.log"), "write jvm_gc_log"),
        (include_str!("../../data/gc/go.log"), "write go_gc_log"),
    ] {
        desk.write("file", text);
        desk.run("run scenario.toml").refused(&[key]);
    }
}
