//! The parsers of measured values, on real logs, on files as people save them, and on noise.

use super::{Axis, gc_log, problem::Source, samples};
use crate::kernel::Time;
use proptest::{prelude::*, test_runner::RngSeed};

fn log(text: &str) -> gc_log::GcLog {
    gc_log::parse(&Source::given("gc.log", text)).unwrap()
}

fn micros(times: &[Time]) -> Vec<i64> {
    times.iter().map(|time| time.as_micros()).collect()
}

#[test]
fn a_g1_log_gives_its_pauses_and_the_gaps_between_them() {
    let log = log(include_str!("../../tests/data/jvm-g1.log"));
    assert_eq!((log.pauses.len(), log.gaps.len()), (225, 224));
    assert_eq!(log.pauses.iter().max(), Some(&Time::micros(240_140)));
    // The first ended at 0.142 s; the second took 19.679 ms and ended at 0.235 s.
    assert_eq!(log.gaps[0], Time::micros(73_321));
}

/// Logs of OpenJDK 17. The counts and the longest pauses were taken from them with grep and awk.
#[test]
fn every_collector_gives_its_pauses_and_not_its_concurrent_phases() {
    for (text, pauses, longest, gaps) in [
        (include_str!("../../tests/data/gc/zgc.log"), 18, 21, 17),
        (include_str!("../../tests/data/gc/shenandoah.log"), 46, 3_862, 45),
        (include_str!("../../tests/data/gc/parallel.log"), 17, 18_180, 16),
        // It has no decorators, so no times.
        (include_str!("../../tests/data/gc/serial.log"), 9, 83_574, 0),
    ] {
        let log = log(text);
        assert_eq!((log.pauses.len(), log.gaps.len()), (pauses, gaps));
        assert_eq!(log.pauses.iter().max(), Some(&Time::micros(longest)));
    }
}

#[test]
fn every_time_decorator_gives_the_same_gap() {
    let stamps = [
        ("[1.000s][info][gc]", "[3.000s][info][gc]"),
        ("[1,000s]", "[3,000s]"),
        ("[host][77][1000ms][info ]", "[host][77][3000ms][info ]"),
        ("[1000000000ns]", "[3000000000ns]"),
        ("[2026-10-25T02:59:59.000+0200]", "[2026-10-25T02:00:01.000+0100]"),
        ("[2026-01-01T23:59:59.000-0330]", "[2026-01-02T00:00:01.000-0330]"),
    ];
    for (first, second) in stamps {
        let log = log(&format!(
            "{first} GC(0) Pause Full 9M->1M(9M) 5.000ms\r\n{second} GC(1) y: Pause Mark End 500,000ms\r\n"
        ));
        assert_eq!(
            (micros(&log.pauses), micros(&log.gaps)),
            (vec![5_000, 500_000], vec![1_500_000]),
            "{first}"
        );
    }
}

fn csv(text: &str, column: Option<&str>) -> Result<Vec<i64>, String> {
    let values = samples::parse(&Source::given("pauses.csv", text), column, Some(1e3));
    values.map(|values| micros(&values)).map_err(|problem| problem.report())
}

#[test]
fn sample_files_read_the_same_however_they_were_saved() {
    let with_column = [
        "at,pause\n1,1.5\n2,1200.25\n",
        "at;pause\r\n1;1,5\r\n2;1200,25\r\n",
        "sep=;\nat;pause\n1;1,5\n2;1.200,25",
        "Pause report,,\n,,\nat, Pause ,\n1,\"1.5\",\n\n2,\"1,200.25\",\n,,\n",
        "at\tpause\r1\t1.5 ms\r2\t1.20025s\r",
    ];
    for text in with_column {
        assert_eq!(csv(text, Some("pause")), Ok(vec![1_500, 1_200_250]), "{text:?}");
    }
    for text in ["1.5\n1200.25", "# pauses\npause\n1,5\n\n1.20025e3\n", "\"1500us\"\r\n1200.25\r\n"]
    {
        assert_eq!(csv(text, None), Ok(vec![1_500, 1_200_250]), "{text:?}");
    }
}

#[test]
fn an_ambiguous_sample_file_is_refused_at_its_line() {
    let cases = [
        ("pause\n1\n\"1,234\"\n", Some("pause"), "could be 1.234 or 1234", ":3:"),
        ("at;pause\n1;1.500\n2;80\n", Some("pause"), "could be 1.500 or 1500", ":2:"),
        ("35,5\n1.500\n", None, "could be 1.500 or 1500", ":2:"),
        ("at,pause\r\n1,1,5\r\n", Some("pause"), "more cells", ":2:"),
        ("at,pause\n1,2\nTotal,2\n", Some("pause"), "summary", ":3:"),
        ("at,pause\n1,2\n2,\n", Some("pause"), "no sample", ":3:"),
        ("at,pause\n1,-2\n", Some("pause"), "zero or more", ":2:"),
        ("at,pause\n1,2\n", Some("puase"), "did you mean `pause`", ":1:"),
        ("at,pause\n1,2\n", None, "several columns", ":1:"),
        ("1\nNaN\n", None, "not a sample", ":2:"),
    ];
    for (text, column, why, line) in cases {
        let message = csv(text, column).unwrap_err();
        assert!(message.contains(why) && message.contains(line), "{message}");
    }
}

#[test]
fn an_axis_spreads_durations_counts_and_probabilities() {
    let values = |text: &str| serde_json::to_string(&Axis::parse(text).unwrap().values).unwrap();
    assert_eq!(values("a=500ms..1.5s:3"), r#"["500ms","1s","1.5s"]"#);
    assert_eq!(values("a=1..4:9"), "[1,2,3,4]");
    assert_eq!(values("a=0..0.3:4"), "[0.0,0.1,0.2,0.3]");
    assert_eq!(
        values("a=lognormal(1s, 2s),1s..2s,off,3"),
        r#"["lognormal(1s, 2s)","1s..2s","off",3]"#
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn noise_is_samples_or_a_message(text in "(pause|[0-9]{1,22}|[.,;\t\"#e-]|\r?\n|\r|ms|µs|é| ){0,16}", named: bool) {
        match csv(&text, named.then_some("pause")) {
            Ok(values) => prop_assert!(!values.is_empty() && values.iter().all(|value| *value >= 0)),
            Err(message) => prop_assert!(message.contains("help:"), "{}", message),
        }
    }

    #[test]
    fn noise_is_a_gc_log_or_a_message(text in r"((\[([0-9.,e]{1,21}[mn]?s|2026-0[0-9]-[0-9]{2}T01:02:03[-+é][0-9é]{3,4})\]){0,2} GC\(1\) (Y: )?(Pause)? [0-9.e-]{1,22}ms\n){0,4}") {
        match gc_log::parse(&Source::given("gc.log", text)) {
            Ok(log) => prop_assert!(log.gaps.len() < log.pauses.len() && log.gaps.iter().chain(&log.pauses).all(|time| *time >= Time::ZERO)),
            Err(problem) => prop_assert!(problem.report().contains("-Xlog")),
        }
    }

    #[test]
    fn noise_is_an_axis_or_a_message(text in r"a?=?(-|[0-9]{1,20}|\.\.?|:|,|\(|\)|m?s|e|é|\[|\{){0,9}") {
        match Axis::parse(&text) {
            Ok(axis) => prop_assert!((1..=10_000).contains(&axis.values.len())),
            Err(problem) => prop_assert!(problem.report().contains("help:")),
        }
    }
}
