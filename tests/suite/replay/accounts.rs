//! Why a violation happened: its witnesses, its steps, and the faults that it needs.

use super::{
    PAUSE, json,
    stories::assert_in_order,
    timelines::{read, texts},
};
use crate::support::{splitbrain, with_file};
use serde_json::{Value, json};
use std::{collections::BTreeSet, fs, path::Path};

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

/// A figure wraps its words, and a story pads them.
fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// What the story or the timeline leaves out of a violation of each of a built-in's `variants`,
/// which are as `run` reports them. Its `[figure]` is taken away, and cannot help.
pub fn omissions(name: &str, variants: &[Value]) -> Vec<String> {
    let families = Path::new("scenarios").read_dir().unwrap();
    let mut files = families.map(|it| it.unwrap().path().join(format!("{name}.toml")));
    let source = files.find_map(|file| fs::read_to_string(file).ok()).unwrap();
    let source = source.split("[figure]").next().unwrap();
    let mut found = Vec::new();
    for variant in variants {
        let results = variant["invariants"].as_object().unwrap().values();
        let Some(seed) = results.filter_map(|it| it["first_seed"].as_u64()).min() else { continue };
        let (variant, seed) = (text(variant, "name"), seed.to_string());
        let missing = omitted(source, &["--variant", variant, "--seed", &seed]);
        found.extend(missing.iter().map(|it| format!("{name}, {variant}, seed {seed}: {it}")));
    }
    found
}

fn omitted(source: &str, args: &[&str]) -> Vec<String> {
    let replay = |more: &[&str]| with_file("replay", source, &[args, more].concat()).ok();
    let folder = tempfile::tempdir().unwrap();
    let story = squeezed(&replay(&["--out", folder.path().to_str().unwrap()]));
    let figure = squeezed(&texts(&read(&folder, "timeline.svg")).concat());
    let run: Value = serde_json::from_str(&replay(&["--format", "json"])).unwrap();

    let (mut missing, mut seen) = (Vec::new(), BTreeSet::new());
    for violation in items(&run["violations"]).filter(|it| seen.insert(text(it, "invariant"))) {
        let is_first = std::ptr::eq(violation, &run["violations"][0]);
        let steps = || items(&violation["because"]);
        let mut wanted: Vec<_> = steps().filter(|step| step["witness"] == true).collect();
        if wanted.is_empty() && violation["nodes"] != json!([]) {
            missing.push(format!("{} has no witness", violation["invariant"]));
        }
        for fault in items(&violation["needs"]) {
            let firings = items(&run["faults"]).filter(|it| it["name"] == *fault);
            let mut told = firings.filter_map(|it| {
                steps().find(|step| ["time_us", "text"].iter().all(|key| step[key] == it[key]))
            });
            match told.next() {
                Some(step) => wanted.push(step),
                None => missing.push(format!("no step is the fault {fault}")),
            }
        }
        for step in wanted {
            // What is in brackets may be a count of repeats, which depends on what else is told.
            let words = squeezed(text(step, "text").split(" (").next().unwrap());
            if !story.contains(&words) {
                missing.push(format!("the story lacks {}", step["text"]));
            }
            // A lane speaks of its own node, and of a cut from its own side.
            let own = words.split_once(":each").filter(|_| words.starts_with("hits"));
            let forms = match words.starts_with("cuts") {
                true => vec!["cuts", "iscutoff", "cannotreach", "cannothear"],
                false => vec![own.map_or(words.as_str(), |it| it.1)],
            };
            if is_first && !forms.iter().any(|form| figure.contains(form)) {
                missing.push(format!("the figure lacks {}", step["text"]));
            }
        }
    }
    missing
}

/// The first violation of seed 0, with some more lines in the scenario.
fn violation(more: &str, args: &[&str]) -> Value {
    let args = [&["--seed", "0", "--format", "json"], args].concat();
    with_file("replay", &format!("{PAUSE}{more}"), &args).json()["violations"][0].clone()
}

fn sentences(violation: &Value) -> String {
    let steps = items(&violation["because"]);
    steps.map(|step| format!("{} {}\n", text(step, "node"), text(step, "text"))).collect()
}

#[test]
fn a_pause_is_told_from_one_acquisition_to_the_other_without_the_retries() {
    let violation = violation("", &[]);
    let told = sentences(&violation);
    assert_in_order(&told, &["acquires", "pauses for 13s", "redis-1 expires", "acquires"]);
    assert!(told.lines().count() <= 6 && !told.contains("does not get"), "{told}");
    let witnesses = items(&violation["because"]).filter(|step| step["witness"] == true);
    let holders: BTreeSet<_> = witnesses.map(|step| text(step, "node")).collect();
    assert_eq!(holders, BTreeSet::from(["client-1", "client-2"]));
}

#[test]
fn a_fault_is_needed_just_when_the_run_is_clean_without_it() {
    let more = r#"fault.skew = { kind = "clock-step", node = "store", at = "1s", by = "5s" }
        fault.late = { kind = "crash", node = "store", at = "39s", for = "1ms" }"#;
    let found = violation(more, &[]);
    assert_eq!((&found["needs"], &found["bystanders"]), (&json!(["gc"]), &json!(["skew"])));
    assert!(!sentences(&found).contains("wall clock"));
    assert!(violation(more, &["--set", "fault.gc.enabled=false"]).is_null());
    assert!(!violation(more, &["--set", "fault.skew.enabled=false"]).is_null());
}

#[test]
fn two_faults_are_both_needed_if_neither_is_enough() {
    let more = r#"fault.fast = { kind = "clock-drift", node = "redis-1", at = "0s", rate = 2 }"#;
    let found = violation(more, &["--set", "fault.gc.for=7s"]);
    assert_eq!(found["needs"], json!(["fast", "gc"]));
}

#[test]
fn of_two_faults_that_are_each_enough_neither_is_needed_and_the_story_says_so() {
    let more = r#"fault.again = { kind = "pause", on = "store.read", for = "14s" }"#;
    assert_eq!(violation(more, &[])["needs"], json!([]));
    let story = with_file("replay", &format!("{PAUSE}{more}"), &["--seed", "0"]).ok();
    assert!(story.contains("It needs a fault, and no one of"), "{story}");
}

#[test]
fn a_violation_of_the_design_alone_needs_no_fault() {
    let args = ["--seed", "0", "--set", "params.work=15s", "--set", "fault.gc.for=1ms"];
    assert!(with_file("replay", PAUSE, &args).ok().contains("It needs no fault"));
}

#[test]
fn what_was_never_sent_is_a_step() {
    let run = json(&["redis-failover", "--variant", "async-replica", "--seed", "0"]);
    let phrases = ["crashes", "unreplicated writes (lock = client-1)", "(it has no keys)"];
    assert_in_order(&sentences(&run["violations"][0]), &phrases);
    // The story goes on to a second violation, and still has room for the first one's cause.
    let story = ["replay", "redis-failover", "--variant", "async-replica", "--seed", "0"];
    assert_in_order(&splitbrain(&story).ok(), &phrases);
}

#[test]
fn the_steps_of_one_trip_name_no_other() {
    let mut checked = 0;
    for seed in ["0", "1", "2", "3"] {
        let run = json(&["travel-booking", "--variant", "naive", "--seed", seed]);
        for found in items(&run["violations"]).filter(|it| it["invariant"] == "true-answer") {
            let number =
                |words: &str| words.split(|it: char| !it.is_ascii_digit()).next().map(String::from);
            let trip = text(found, "summary").split("trip ").nth(1).and_then(number);
            // A fault's own step and the event that set it off may be of any trip.
            let steps = items(&found["because"]).map(|step| text(step, "text"));
            for step in steps.filter(|it| it.starts_with("books") || it.starts_with("reports")) {
                assert_eq!(step.split("trip ").nth(1).and_then(number), trip, "{step}");
                checked += 1;
            }
        }
    }
    assert!(checked > 10);
}

#[test]
fn where_finds_the_first_seed_that_run_would_count() {
    let args = ["raft-split-vote", "--variant", "three"];
    let seed =
        json(&[&args[..], &["--where", "split_vote > 0"]].concat())["seed"].as_u64().unwrap();
    let splits = |seeds: u64| {
        let seeds = seeds.to_string();
        let run = crate::support::run_variant(args[0], args[2], &["--seeds", &seeds]);
        crate::support::mean(&run, "split_vote")
    };
    assert!(splits(seed + 1) > 0.0 && (seed == 0 || splits(seed) == 0.0));

    let lost = json(&["gc-pause", "--variant", "write-fencing", "--where", "no-lost-update"]);
    assert!(items(&lost["violations"]).any(|it| it["invariant"] == "no-lost-update"));
}

#[test]
fn where_says_what_it_cannot_find_or_understand() {
    let replay =
        |args: &[&str]| splitbrain(&[&["replay", "raft-split-vote", "--where"], args].concat());
    replay(&["split_vote"]).refused(&["split_vote > 0"]);
    replay(&["split_vot > 0"]).refused(&["split_vote"]);
    replay(&["split_vote > soon"]).refused(&["soon"]);
    let none = replay(&["one-leader-per-term", "--set", "seeds=5"]);
    assert!(none.status != 0 && none.stderr.contains("seed"), "{none:?}");
}
