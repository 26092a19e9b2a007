//! The ladders: each solution passes, and each wrong one fails on its own rung and on none before.

use super::{python, with, with_in};
use crate::support::{splitbrain, splitbrain_in};
use std::fs;

/// Each rung's name, and what its problems say.
fn rungs(exercise: &str, program: &str, flags: &str) -> Vec<(String, String)> {
    let grade = with(program, &format!("grade exercise-{exercise} --format json {flags}")).json();
    let cases = grade["grade"]["cases"].as_array().unwrap().iter();
    cases.map(|it| (it["variant"].as_str().unwrap().into(), it["problems"].to_string())).collect()
}

fn assert_ladder(exercise: &str, wrong: &[(&str, &str, &str)]) {
    // Seeds that the scenario does not have, and more of them.
    let solved = rungs(exercise, &python(exercise, "Solution"), "--seeds 1000..1060");
    assert!(solved.iter().all(|(_, problems)| problems == "[]"), "{solved:?}");
    for (class, rung, broken) in wrong {
        let last = solved.iter().position(|(name, _)| name == rung).unwrap();
        let flags: String =
            solved[..=last].iter().map(|it| format!(" --variant {}", it.0)).collect();
        let found = rungs(exercise, &python(exercise, class), &flags);
        assert!(found[..last].iter().all(|(_, problems)| problems == "[]"), "{class}: {found:?}");
        assert!(found[last].1.contains(broken), "{class}: {found:?}");
    }
}

#[test]
#[ignore = "needs Python"]
fn ids() {
    let wrong = [
        ("AsksTheFirst", "partition", "longest_wait"),
        ("InMemory", "crash", "unique-ids"),
        ("NeverSyncs", "power-loss", "unique-ids"),
        ("Snowflake", "clock-rollback", "unique-ids"),
    ];
    assert_ladder("ids", &wrong);
    with(&python("ids", "Huge"), "grade exercise-ids --variant calm").ok();
}

#[test]
#[ignore = "needs Python"]
fn register() {
    let wrong = [
        ("OnePrimary", "one-dies", "progress"),
        ("LocalReads", "partition", "linearizable"),
        ("InMemory", "crash", "linearizable"),
        ("SendsBeforeSyncing", "power-loss", "linearizable"),
    ];
    assert_ladder("register", &wrong);
}

#[test]
#[ignore = "needs Python"]
fn lock() {
    let wrong = [
        ("NoLease", "holder-dies", "progress"),
        ("IgnoresRenewals", "long-work", "mutual-exclusion"),
        ("AnyoneReleases", "late-release", "mutual-exclusion"),
        ("WallClock", "clock-step", "mutual-exclusion"),
        ("AnswersBeforeSyncing", "power-loss", "mutual-exclusion"),
        ("FallingTokens", "gc-pause", "writes"),
    ];
    assert_ladder("lock", &wrong);
}

#[test]
#[ignore = "needs Python"]
fn commit() {
    let wrong = [
        ("SaysYes", "calm", "atomicity"),
        ("SaysNo", "calm", "atomicity"),
        ("TakesNoForYes", "refusals", "atomicity"),
        ("SendsOnce", "lost-messages", "termination"),
        ("GivesUp", "account-crashes", "termination"),
        ("NoLog", "coordinator-crashes", "termination"),
        ("ActsBeforeSyncing", "power-loss", "atomicity"),
    ];
    assert_ladder("commit", &wrong);
}

#[test]
fn saying_nothing_earns_no_point() {
    let silent = r#"sh -c 'while read -r line; do echo "{\"actions\": []}"; done'"#;
    for exercise in ["ids", "register", "lock", "commit"] {
        for (rung, problems) in rungs(exercise, silent, "--seeds 1") {
            assert!(
                problems.contains("progress was expected to hold: violated"),
                "{rung}: {problems}"
            );
        }
    }
}

#[test]
#[ignore = "needs Node"]
fn the_example_in_javascript_solves_ids() {
    let program = format!("node '{}/book/examples/ids.mjs'", env!("CARGO_MANIFEST_DIR"));
    assert!(with(&program, "grade exercise-ids").ok().ends_with("Score: 5 of 5\n"));
}

#[test]
#[ignore = "needs Python"]
fn each_skeleton_runs_at_once_and_has_something_left_to_do() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["ids", "exercise-register", "lock", "commit"] {
        let printed = splitbrain_in(folder.path(), &["new", name, "--language", "python"]).ok();
        let words = shlex::split(printed.lines().last().unwrap()).unwrap();
        let words = words[1..].iter().map(String::as_str).chain(["--seeds", "3"]);
        let graded = splitbrain_in(folder.path(), &Vec::from_iter(words));
        assert_eq!(graded.status, 1, "{}", graded.stderr);
        assert!(!graded.stdout.contains("the program"), "{}", graded.stdout);
    }
}

#[test]
fn new_writes_over_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("exercise_ids.py"), "mine").unwrap();
    let new = splitbrain_in(folder.path(), &["new", "ids", "--language", "python"]);
    new.refused(&["exercise_ids.py exists already"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    splitbrain(&["new", "gc-pause", "--language", "python"]).refused(&["there is no exercise"]);
}

#[test]
#[ignore = "needs Python"]
fn every_command_works_on_a_program() {
    let folder = tempfile::tempdir().unwrap();
    let program = python("commit", "NoLog");
    let run = |line: &str| with_in(folder.path(), &program, line);
    let target = "exercise-commit --variant coordinator-crashes";
    let story = run(&format!("replay {target} --where termination --slides --out deck")).ok();
    assert!(
        story.contains("server-1       crashes") && story.contains("It needs the fault"),
        "{story}"
    );
    assert!(folder.path().join("deck/slides.pdf").exists());
    assert!(
        fs::read_to_string(folder.path().join("deck/timeline.svg")).unwrap().contains("--program")
    );

    let seed = story.split_whitespace().nth(5).unwrap();
    run(&format!("shrink {target} --seed {seed} --invariant termination --out small.toml")).ok();
    let small = run("replay small.toml");
    assert!(small.stderr.is_empty() && small.ok().contains("✗ termination"));
    assert!(!fs::read_to_string(folder.path().join("small.toml")).unwrap().contains("python"));

    let swept =
        run(&format!("sweep {target} --vary fault.crash.chance=0,0.2 --seeds 5 --format json"))
            .json();
    let rate = |at: usize| {
        &swept["sweep"]["variants"][0]["points"][at]["invariants"]["termination"]["rate"]
    };
    assert_eq!([rate(0), rate(1)], [0.0, 1.0]);

    let small = "--set duration=300ms --set params.clients=1 --set fault.crash.chance=1";
    let scanned = run(&format!("scan {target} {small} --fault crash")).ok();
    assert!(scanned.contains("atomicity") && scanned.contains("termination"), "{scanned}");
}

#[test]
#[ignore = "needs Python"]
fn a_fault_can_name_a_note_a_role_and_a_message_of_the_program() {
    let folder = tempfile::tempdir().unwrap();
    let text = r#"model = "exercise-register"
        fault.first = { kind = "crash", on = "note.leads in term 1", for = "1s" }
        fault.second = { kind = "pause", node = "@leader", at = "4s", for = "10ms" }
        fault.third = { kind = "drop", message = "appended", count = 1, at = "0s" }"#;
    fs::write(folder.path().join("it.toml"), text).unwrap();
    let results = with_in(
        folder.path(),
        &python("register", ""),
        "run it.toml --seeds 4 --strict --format json",
    );
    assert_eq!(results.status, 0, "{}", results.stdout);
    let faults = &results.json()["scenarios"][0]["variants"][0]["faults"];
    assert!(faults["third"]["unfelt_seeds"].is_null(), "{faults}");
}
