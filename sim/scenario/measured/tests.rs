//! The readers of measured values: on what real tools wrote, on files as people save them, on noise.
//!
//! Counts and longest values were taken from the files with grep and awk, or from the tool's input.

use super::{
    Filter, Reading, Wanted, go, hgrm, jvm,
    layout::Column,
    logs::{self, Format},
    prometheus, samples,
};
use crate::{
    kernel::{Dist, Time},
    scenario::problem::{Problem, Source},
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

macro_rules! data {
    ($name:literal) => {
        include_str!(concat!("../../../tests/data/", $name))
    };
}

fn micros(reading: &Reading) -> Vec<i64> {
    let Dist::Values(values) = &reading.dist else { panic!("{} has no list", reading.origin) };
    values.iter().map(|time| time.as_micros()).collect()
}

fn log(texts: &[&str], wanted: Wanted, format: &Format) -> Result<Reading, Problem> {
    let sources: Vec<_> = texts.iter().map(|text| Source::given("gc.log", *text)).collect();
    logs::parse(&sources, "gc.log", wanted, format)
}

fn java(texts: &[&str], wanted: Wanted) -> Vec<i64> {
    micros(&log(texts, wanted, &jvm::FORMAT).unwrap())
}

fn count_and_longest(values: &[i64]) -> (usize, i64) {
    (values.len(), *values.iter().max().unwrap())
}

fn refusal(result: Result<Reading, Problem>) -> String {
    result.map(|reading| reading.origin).unwrap_err().report()
}

#[test]
fn every_collector_gives_its_pauses_and_not_its_concurrent_phases() {
    for (text, expected) in [
        (data!("jvm-g1.log"), (225, 240_140)),
        (data!("gc/zgc.log"), (18, 21)),
        (data!("gc/shenandoah.log"), (46, 3_862)),
        (data!("gc/parallel.log"), (17, 18_180)),
        (data!("gc/serial.log"), (9, 83_574)),
        (data!("gc/jdk8-cms.log"), (5, 157_662)),
        (data!("gc/jdk8-g1.log"), (6, 63_608)),
        // Its three safepoints hold four pauses.
        (data!("gc/jdk8-parallel.log"), (3, 195_907)),
    ] {
        assert_eq!(count_and_longest(&java(&[text], Wanted::Lengths)), expected, "{text}");
    }
}

#[test]
fn a_gap_runs_from_the_end_of_one_pause_to_the_start_of_the_next() {
    // The first ended at 0.142 s; the second took 19.679 ms and ended at 0.235 s.
    assert_eq!(java(&[data!("jvm-g1.log")], Wanted::Gaps)[0], 73_321);
    // JDK 8 stamps the start: 0.763 s for 157.662 ms, and then 1.696 s.
    assert_eq!(java(&[data!("gc/jdk8-cms.log")], Wanted::Gaps)[0], 775_338);
    let untimed = log(&[data!("gc/serial.log")], Wanted::Gaps, &jvm::FORMAT);
    assert!(refusal(untimed).contains("has no times"));
}

#[test]
fn a_safepoint_replaces_the_pause_inside_it_whichever_file_has_it() {
    let (pauses, safepoints) = (data!("gc/slow.gc.log"), data!("gc/slow.safepoint.log"));
    for files in [&[safepoints][..], &[pauses, safepoints], &[safepoints, pauses]] {
        let reading = log(files, Wanted::Lengths, &jvm::FORMAT).unwrap();
        assert_eq!((micros(&reading), reading.warnings.len()), (vec![16_369_708], 0));
    }
    let alone = log(&[pauses], Wanted::Lengths, &jvm::FORMAT).unwrap();
    assert!(alone.warnings[0].contains("no safepoint lines"));
}

#[test]
fn a_pasted_log_reads_as_the_file_does() {
    for (text, format) in
        [(data!("gc/slow.safepoint.log"), &jvm::FORMAT), (data!("gc/go.log"), &go::FORMAT)]
    {
        let read = |text: &str| micros(&log(&[text], Wanted::Lengths, format).unwrap());
        assert_eq!(read(&text.replace(' ', "\u{a0}")), read(text));
    }
}

#[test]
fn an_allocation_stall_is_a_standstill() {
    let (_, longest) = count_and_longest(&java(&[data!("gc/zgc-stalls.log")], Wanted::Lengths));
    assert_eq!((longest + 5_000) / 10_000, 269);
}

#[test]
fn rotated_files_read_as_the_whole_in_any_order() {
    let whole = include_str!("../../../book/examples/ttl/gc.log");
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    let parts: Vec<_> = lines.chunks(lines.len() / 3 + 1).map(|part| part.concat()).collect();
    for wanted in [Wanted::Lengths, Wanted::Gaps] {
        assert_eq!(java(&[&parts[2], &parts[0], &parts[1]], wanted), java(&[whole], wanted));
    }
    assert_eq!(java(&[whole], Wanted::Lengths).len(), whole.matches("Safepoint \"").count());
}

#[test]
fn every_time_decorator_gives_the_same_gap() {
    for (first, second) in [
        ("[1.000s][info][gc]", "[3.000s][info][gc]"),
        ("[1,000s]", "[3,000s]"),
        ("[host][77][1000ms][info ]", "[host][77][3000ms][info ]"),
        ("[1000000000ns]", "[3000000000ns]"),
        ("[2026-10-25T02:59:59.000+0200]", "[2026-10-25T02:00:01.000+0100]"),
        ("[2026-01-01T23:59:59.000-0330]", "[2026-01-02T00:00:01.000-0330]"),
    ] {
        let text = format!(
            "{first} GC(0) Pause Full 9M->1M(9M) 5.000ms\r\n{second} GC(1) y: Pause Mark End 500,000ms\r\n"
        );
        let found = [Wanted::Lengths, Wanted::Gaps].map(|wanted| java(&[&text], wanted));
        assert_eq!(found, [vec![5_000, 500_000], vec![1_500_000]], "{first}");
    }
}

#[test]
fn go_stops_twice_in_each_collection() {
    let stops = micros(&log(&[data!("gc/go.log")], Wanted::Lengths, &go::FORMAT).unwrap());
    assert_eq!((count_and_longest(&stops), &stops[..2]), ((24, 970), &[42, 8][..]));
}

#[test]
fn a_log_with_no_pause_is_refused_for_the_real_cause() {
    for (text, format, why) in [
        (data!("gc/go.log"), &jvm::FORMAT, "go_gc_log"),
        (data!("gc/zgc.log"), &go::FORMAT, "jvm_gc_log"),
        ("[1s] GC(0) Pause Full 9M->1M(9M) 5.000ms\"}\n", &jvm::FORMAT, "tells of a pause"),
        ("[1s] GC(0) Garbage Collection (Warmup) 44M(11%)->58M(14%)\n", &jvm::FORMAT, "other tags"),
        ("\n", &jvm::FORMAT, "is empty"),
    ] {
        let message = refusal(log(&[text], Wanted::Lengths, format));
        assert!(message.contains(why), "{message}");
    }
}

fn filter(name: &str, value: &str) -> Vec<Filter> {
    vec![Filter { name: name.into(), values: vec![value.into()] }]
}

fn histogram(text: &str, filters: Vec<Filter>) -> Result<Reading, Problem> {
    let query = prometheus::Query { max: Some(Time::secs(60)), filters, ..Default::default() };
    prometheus::parse(&Source::given("metrics.txt", text), "metrics.txt", &query)
}

fn counts_above(reading: &Reading, millis: &[i64]) -> Vec<f64> {
    let count = |time| reading.dist.share_above(Time::millis(time)) * reading.count.unwrap();
    millis.iter().map(|&time| count(time).round()).collect()
}

#[test]
fn a_histogram_keeps_the_count_above_each_bound() {
    let (text, bounds) = (data!("measured/metrics.txt"), [100, 500, 1_000, 5_000]);
    let above = |filters| counts_above(&histogram(text, filters).unwrap(), &bounds);
    assert_eq!(above(Vec::new()), [13_694.0, 2_627.0, 670.0, 6.0]);
    assert_eq!(above(filter("job", "checkout")), [6_861.0, 1_361.0, 349.0, 4.0]);
    assert_eq!(above(filter("job", "say \"hi\", {x}")), [6_833.0, 1_266.0, 321.0, 2.0]);

    let unbounded = prometheus::parse(&Source::given("m", text), "m", &Default::default());
    assert!(refusal(unbounded).contains("6 are over 5s"));
    assert!(refusal(histogram(text, filter("job", "chekout"))).contains("did you mean `checkout`"));
    assert!(refusal(histogram(&text.repeat(2), Vec::new())).contains("given twice"));
    let cut_off = &text[..text.find("le=\"+Inf\"").unwrap()];
    assert!(histogram(cut_off, Vec::new()).is_err());
}

fn table(text: &str) -> Result<Reading, Problem> {
    hgrm::parse(&Source::given("latency.hgrm", text), "latency.hgrm", 1e3)
}

#[test]
fn a_percentile_table_errs_on_the_long_side() {
    let text = data!("measured/latency.hgrm");
    let reading = table(text).unwrap();
    // Of the values that went in, so many were over each of these.
    let (found, real) = (counts_above(&reading, &[500, 1_000, 5_000]), [2_627.0, 670.0, 6.0]);
    assert!(
        found.iter().zip(real).all(|(found, real)| (real..1.2 * real).contains(found)),
        "{found:?}"
    );
    assert_eq!(reading.dist.longest(), Time::micros(9_854_975));
    assert!(
        refusal(table(&text[..text.find("    9854.975").unwrap()])).contains("lacks its longest")
    );
}

fn sheet(text: &str, query: samples::Query) -> Result<Reading, Problem> {
    let query = samples::Query { unit: Some(1e3), ..query };
    samples::parse(&Source::given("pauses.csv", text), "pauses.csv", &query)
}

fn csv(text: &str, column: Option<&str>) -> Result<Reading, Problem> {
    sheet(text, samples::Query { column: column.map(Column::Named), ..Default::default() })
}

#[test]
fn sample_files_read_the_same_however_they_were_saved() {
    let with_column = [
        "at,pause\n1,1.5\n2,1200.25\n",
        "at;pause\r\n1;1,5\r\n2;1200,25\r\n",
        "sep=;\nat;pause\n1;1,5\n2;1.200,25",
        "Pause report,,\n,,\nat, Pause ,\n1,\"1.5\",\n\n2,\"1,200.25\",\n,,\n",
        "at\tpause\r1\t1.5 ms\r2\t1.20025s\r",
        "host,pause\napp-1,1.5\n#N/A,1200.25\n",
        "#,pause\n1,1.5\n2,1200.25\n",
        "sep=,\n\"Time\",\"pause\"\n1,1500 µs\n2,NaN\n3,\n4,1.20025 secs\n",
        "run;pause\n1;1,500\n2;1200,25\n",
    ];
    let alone = [
        "1.5\n1200.25",
        "# pauses\npause\n1,5\n\n1.20025e3\n",
        "\"1500us\"\r\n1200.25\r\n",
        "GC pauses\n\npause\n1.5\n1200.25\n",
    ];
    let texts =
        with_column.map(|it| (it, Some("pause"))).into_iter().chain(alone.map(|it| (it, None)));
    for (text, column) in texts {
        let values = csv(text, column).map(|it| micros(&it)).map_err(|it| it.report());
        assert_eq!(values, Ok(vec![1_500, 1_200_250]), "{text:?}");
    }
}

#[test]
fn what_was_skipped_or_is_in_slight_doubt_is_said() {
    let reading = csv("at,pause\n1,2\n2,\n3,NaN\n4,1.05 mins\n", Some("pause")).unwrap();
    let notes = reading.notes(Wanted::Lengths).concat();
    assert!(notes.contains("2 samples (2 blank or NaN skipped), from 2ms to 63s"), "{notes}");
    let marks = "pause\n950\n1.250\n31.000\n";
    assert!(csv(marks, None).unwrap().warnings[0].contains("If it marks thousands"));
    let told = sheet(marks, samples::Query { decimal: Some(','), ..Default::default() });
    assert_eq!(micros(&told.unwrap()), [950_000, 1_250_000, 31_000_000]);
}

#[test]
fn an_ambiguous_sample_file_is_refused_at_its_line() {
    for (text, column, why, line) in [
        ("pause\n1\n\"1,234\"\n", Some("pause"), "could be 1.234 or 1234", ":3:"),
        ("at;pause\n1;1.500\n2;80\n", Some("pause"), "could be 1.500 or 1500", ":2:"),
        ("pause\n35,5\n1.500\n", None, "could be 1.500 or 1500", ":3:"),
        ("at,pause\r\n1,1,5\r\n", Some("pause"), "more cells", ":2:"),
        ("at,pause\n1,2\nTotal,2\n", Some("pause"), "summary", ":3:"),
        ("at,pause\n1,2\n2,7\nMax,7\n", Some("pause"), "summary", ":4:"),
        ("run,pause\n1,12\n2,45\n,57\n", Some("pause"), "may be a total", ":4:"),
        ("at,pause\n1,-2\n", Some("pause"), "zero or more", ":2:"),
        ("at,pause\n1,2\n", Some("puase"), "did you mean `pause`", ":1:"),
        ("at,pause\n1,2\n", None, "several columns", ":1:"),
        ("#,pause\n1,12\n3,4500\n", None, "column = 2", ":2:"),
        ("1,12\n2,45\n3,45000\n", None, "could be two columns", ":1:"),
    ] {
        let message = refusal(csv(text, column));
        assert!(message.contains(why) && message.contains(line), "{message}");
    }
}

#[test]
fn rows_are_chosen_and_weighted() {
    let text = "name,ms,count\ncheckout,10,999\nsearch,90000,5\ncheckout,4000,1\n";
    let query = samples::Query {
        column: Some(Column::Numbered(2)),
        weight: Some(Column::Named("count")),
        filters: filter("name", "checkout"),
        ..Default::default()
    };
    assert_eq!(
        counts_above(&sheet(text, query).unwrap(), &[9, 10, 3_999, 4_000]),
        [1_000.0, 1.0, 1.0, 0.0]
    );
}

/// Reads it in every format. Each gives times that can be drawn, or says what to do.
fn read_every_way(text: &str) -> Result<(), TestCaseError> {
    let numbered = samples::Query {
        column: Some(Column::Numbered(2)),
        weight: Some(Column::Numbered(1)),
        ..Default::default()
    };
    for result in [
        csv(text, None),
        csv(text, Some("pause")),
        sheet(text, numbered),
        histogram(text, Vec::new()),
        table(text),
        log(&[text], Wanted::Lengths, &jvm::FORMAT),
        log(&[text, text], Wanted::Gaps, &jvm::FORMAT),
        log(&[text], Wanted::Gaps, &go::FORMAT),
    ] {
        match result {
            Ok(Reading { dist, .. }) => {
                prop_assert!(Time::ZERO <= dist.shortest() && dist.longest() <= Time::LONGEST);
                prop_assert!(
                    dist.bands().is_some_and(|bands| bands.remainder().is_some())
                        || dist.longest() == Time::ZERO
                );
            }
            Err(problem) => {
                prop_assert!(problem.report().contains("help:"), "{}", problem.report())
            }
        }
    }
    Ok(())
}

const REAL: [&str; 8] = [
    data!("gc/go.log"),
    data!("gc/jdk8-cms.log"),
    data!("gc/jdk8-parallel.log"),
    data!("gc/slow.safepoint.log"),
    data!("gc/zgc-stalls.log"),
    data!("measured/latency.hgrm"),
    data!("measured/metrics.txt"),
    "n,pause\n1,1.5\n2,\"1,200.25\"\n3,4 ms\n",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn noise_is_values_or_a_message(text in "(pause|[0-9]{1,22}|[.,;\t\"#e-]|\r?\n|\r|ms|µs|é| ){0,16}") {
        read_every_way(&text)?;
    }

    #[test]
    fn noise_in_stamps_is_values_or_a_message(text in r"((\[([0-9.,e]{1,21}[mn]?s|2026-0[0-9]-[0-9]{2}T01:02:03[-+é][0-9é]{3,4})\]){0,2} GC\(1\) (Y: )?(Pause)? [0-9.e-]{1,22}ms\n){0,4}") {
        read_every_way(&text)?;
    }

    #[test]
    fn a_damaged_file_is_values_or_a_message(
        file: Index,
        edits in prop::collection::vec((any::<Index>(), 0..30usize, "([0-9]{1,20}|[\\]\\[{}\"\\\\,.+:e -]|\n|NaN|inf|é){0,2}"), 1..5),
    ) {
        let mut text: Vec<_> = file.get(&REAL).chars().collect();
        for (place, length, new) in edits {
            let start = place.index(text.len() + 1);
            text.splice(start..text.len().min(start + length * length / 30), new.chars());
        }
        read_every_way(&String::from_iter(text))?;
    }
}
