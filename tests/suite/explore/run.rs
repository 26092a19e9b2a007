use super::{Desk, PAUSE, closed_form, words};
use crate::support::{assert_rate, command, rate, run_text, with_file};
use serde_json::{Value, json};
use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

const EXPECTED: &str =
    "expect = { mutual-exclusion = \"violated\", no-lost-update = \"violated\" }";

fn expecting() -> String {
    format!("{PAUSE}{EXPECTED}")
}

#[test]
fn results_are_the_same_bytes_for_any_number_of_jobs() {
    let json = |jobs| with_file("run", &expecting(), &["--format", "json", "--jobs", jobs]).ok();
    assert_eq!(json("1"), json("2"));
    assert_eq!(json("1"), json("7"));
}

#[test]
fn a_summary_agrees_with_its_seeds_run_one_by_one() {
    let scenario = PAUSE.replace("rounds = 1,", "").replace("\"2s\"", "\"1s..9s\"");
    let whole = run_text(&scenario, &["--seeds", "3..15"]);
    let each: Vec<_> =
        (3..15).map(|it| run_text(&scenario, &["--seeds", &format!("{it}..{}", it + 1)])).collect();
    let column = |pointer: &str| -> Vec<f64> {
        each.iter().map(|one| one.pointer(pointer).unwrap().as_f64().unwrap()).collect()
    };
    assert_eq!(whole["messages"], column("/messages").iter().sum::<f64>() as u64);

    let broken = column("/invariants/mutual-exclusion/rate");
    let invariant = &whole["invariants"]["mutual-exclusion"];
    assert_eq!(invariant["violating_seeds"], broken.iter().sum::<f64>() as u64);
    assert_eq!(invariant["first_seed"], 3 + broken.iter().position(|rate| *rate == 1.0).unwrap());
    // Twelve runs of a minute are a fifth of an hour.
    let violations = invariant["violations"].as_f64().unwrap();
    assert!((invariant["per_hour"].as_f64().unwrap() - 5.0 * violations).abs() < 1e-9);

    let values = column("/metrics/acquisitions/mean");
    let mean = values.iter().sum::<f64>() / 12.0;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 11.0;
    let metric = &whole["metrics"]["acquisitions"];
    assert!(variance > 0.0);
    assert!((metric["mean"].as_f64().unwrap() - mean).abs() < 1e-9);
    let margin = metric["interval"][1].as_f64().unwrap() - mean;
    assert!((margin - 1.959964 * (variance / 12.0).sqrt()).abs() < 1e-5);
    for (bucket, count) in metric["histogram"].as_object().unwrap() {
        assert_eq!(*count, values.iter().filter(|value| value.to_string() == *bucket).count());
    }
}

#[test]
fn rates_have_wilson_intervals() {
    let variant = run_text(PAUSE, &["--seeds", "400"]);
    let observed = rate(&variant, "mutual-exclusion");
    assert_rate(observed, closed_form(30.0), 400);
    // By definition each end is a rate from which the observed one lies 1.96 deviations away.
    for end in variant["invariants"]["mutual-exclusion"]["interval"].as_array().unwrap() {
        let end = end.as_f64().unwrap();
        let deviations = (observed - end).abs() / (end * (1.0 - end) / 400.0).sqrt();
        assert!((deviations - 1.959964).abs() < 1e-5, "{deviations}");
    }
}

#[test]
fn the_exit_status_follows_the_expectations() {
    let desk = Desk::new(&expecting());
    let text = desk.run("run scenario.toml").ok();
    assert!(text.contains("All as expected."), "{text}");
    assert!(desk.see_why(&text).contains(&"mutual-exclusion".into()));

    for (sets, complaint) in [
        (
            "--set params.ttl=60s",
            "expected to be violated: no violation in 100 seeds (rate below 4%)",
        ),
        ("--set expect.mutual-exclusion=held", "expected to hold: violated in"),
        ("--set expect.no-oversell=held", "expected to hold: untested"),
    ] {
        let output = desk.run(&format!("run scenario.toml {sets}"));
        assert_eq!(output.status, 1, "{sets}");
        assert!(output.stdout.contains(complaint), "{}", output.stdout);
    }
    assert_eq!(with_file("run", PAUSE, &[]).status, 1, "an unlisted invariant must hold");
}

#[test]
fn a_fault_that_never_fires_is_pointed_out() {
    let text = with_file("run", PAUSE, &words("--seeds 5 --set fault.gc.nth=9")).ok();
    assert!(text.contains("the fault `gc` never fired"), "{text}");
    assert!(!with_file("run", PAUSE, &words("--seeds 5")).stdout.contains("never fired"));
}

#[test]
fn stopping_on_a_violation_ends_at_the_lowest_seed_that_has_one() {
    let rare = |more: &str| run_text(PAUSE, &words(&format!("--set params.ttl=41s {more}")));
    let first =
        rare("--seeds 1000")["invariants"]["mutual-exclusion"]["first_seed"].as_u64().unwrap();
    let stopped = rare("--seeds 1000000000 --stop-on-violation --jobs 1");
    assert_eq!((&stopped["seeds"], &stopped["stopped"]), (&json!(first + 1), &json!(true)));
    assert_eq!(stopped, rare("--seeds 1000000000 --stop-on-violation --jobs 8"));
    assert_eq!(stopped["digest"], rare(&format!("--seeds {}", first + 1))["digest"]);
}

#[test]
fn bad_flags_are_refused() {
    let desk = Desk::new(PAUSE);
    for (flags, word) in [
        ("--seeds 0", "empty"),
        ("--seeds 9..3", "empty"),
        ("--jobs 0", "--jobs"),
        ("--shard 0/4", "from 1 to N"),
        ("--shard 5/4", "from 1 to N"),
        ("--shard 1/2 --stop-on-violation", "cannot be used with"),
        ("--png", "--out"),
        ("--out scenario.toml", "is a file"),
        ("--seeds 7..99 --max-events 5 --jobs 4", "seed 7 "),
    ] {
        desk.run(&format!("run scenario.toml {flags}")).refused(&[word]);
    }
}

#[test]
fn junit_has_a_case_for_each_invariant_and_keeps_names_as_text() {
    let scenario = format!("{PAUSE}[variant.'<a&\"b\">']\nexpect.no-lost-update = 'violated'");
    let output = with_file("run", &scenario, &words("--seeds 20 --format junit"));
    assert_eq!(output.status, 1);
    let xml = roxmltree::Document::parse(&output.stdout).unwrap();
    let tagged = |tag| xml.descendants().filter(|node| node.has_tag_name(tag)).collect::<Vec<_>>();
    let suite = tagged("testsuite")[0];
    assert_eq!(suite.attribute("tests").unwrap(), tagged("testcase").len().to_string());
    assert_eq!(suite.attribute("failures"), Some("1"));
    let case = tagged("failure")[0].parent().unwrap();
    assert_eq!(case.attribute("name"), Some("mutual-exclusion"));
    assert_eq!(case.attribute("classname"), Some("scenario.<a&\"b\">"));
}

#[test]
fn csv_keeps_a_formula_as_text() {
    let scenario = format!("{PAUSE}[variant.'=1+1']\n[variant.'@a,b']");
    let text = with_file("run", &scenario, &words("--seeds 5 --format csv")).stdout;
    let rows = csv::Reader::from_reader(text.as_bytes()).into_records();
    assert_eq!(rows.map(|row| row.unwrap()[1].to_owned()).collect::<Vec<_>>(), ["'=1+1", "'@a,b"]);
}

fn start(desk: &Desk, line: &str) -> Command {
    let mut command = command();
    command.current_dir(desk.0.path()).args(words(line)).stderr(Stdio::piped());
    command
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let desk = Desk::new(PAUSE);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = start(&desk, "run scenario.toml --seeds 20").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &[][..]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_and_the_folder_is_still_written() {
    let desk = Desk::new(PAUSE);
    let full = File::options().write(true).open("/dev/full").unwrap();
    let output =
        start(&desk, "run scenario.toml --seeds 5 --out out").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("No space left"));
    assert!(desk.read("out/results.json").contains("mutual-exclusion"));
}

#[test]
fn ctrl_c_reports_the_seeds_finished_and_spoils_no_file() {
    let desk = Desk::new(PAUSE);
    desk.write("results.json", "earlier results");
    let line = "run scenario.toml --seeds 1000000000 --jobs 2 --format json --out .";
    let mut child = start(&desk, line).stdout(Stdio::piped()).spawn().unwrap();
    // A line of progress shows that the work, and the watch for Ctrl-C, have begun.
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    let progress = stderr.next().unwrap().unwrap();
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let output = child.wait_with_output().unwrap();

    assert!(progress.contains("of 1,000,000,000 runs") && progress.ends_with("left"), "{progress}");
    assert_eq!(output.status.code(), Some(130));
    assert_eq!(desk.read("results.json"), "earlier results");
    assert_eq!(desk.0.path().read_dir().unwrap().count(), 2);
    let results: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(results["interrupted"], true);
    let part = &results["scenarios"][0]["variants"][0];
    assert_eq!(*part, run_text(PAUSE, &["--seeds", &part["seeds"].to_string()]));
}

#[test]
fn one_ctrl_c_ends_a_long_seed() {
    let desk = Desk::new("model = 'raft'\nduration = '365days'\nparams.clients = 0");
    let line = "run scenario.toml --seeds 1 --max-events 10000000000 --format json";
    let mut child = start(&desk, line).stdout(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    stderr.next().unwrap().unwrap();
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    let results: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(results["scenarios"][0]["variants"][0]["seeds"], 0);
}
