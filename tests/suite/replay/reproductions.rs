//! A saved run is the same run.

use super::{HOSTILE, builtins, json};
use crate::support::{splitbrain, splitbrain_in};
use serde_json::Value;
use std::fs;

/// The violations without their accounts. A reproduction has its firings written out, so a run
/// without one of them is not the scenario's run without that fault.
fn findings(run: &Value) -> Vec<Value> {
    let mut violations = run["violations"].as_array().unwrap().clone();
    for violation in &mut violations {
        let fields = violation.as_object_mut().unwrap();
        fields.retain(|key, _| !["because", "needs", "bystanders"].contains(&key.as_str()));
    }
    violations
}

#[test]
fn every_builtin_replays_from_its_reproduction_in_another_folder() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("saved.toml");
    for name in builtins().iter().map(String::as_str).chain([HOSTILE]) {
        let original = json(&[name, "--seed", "3", "--save", file.to_str().unwrap()]);
        let again = splitbrain_in(folder.path(), &["replay", "saved.toml", "--format", "json"]);
        assert!(again.stderr.lines().all(|it| it.contains("made no difference")), "{again:?}");
        let again = again.json();
        for field in ["seed", "variant", "digest", "faults", "metrics"] {
            assert_eq!(original[field], again[field], "{field} of {name}");
        }
        assert_eq!(findings(&original), findings(&again), "violations of {name}");
    }
}

#[test]
fn a_reproduction_needs_no_sample_file_and_keeps_each_set() {
    let folder = tempfile::tempdir().unwrap();
    let replay = |args: &[&str]| {
        splitbrain_in(folder.path(), &[&["replay", "--format", "json"], args].concat())
    };
    fs::write(folder.path().join("pauses.csv"), "pause\n1500\n31000\n47000\n").unwrap();
    let scenario = r#"model = "redis-lock"
        fault.gc = { kind = "pause", node = "client-1", every = "exp(5s)", for = { samples = "pauses.csv", column = "pause", unit = "ms" } }"#;
    fs::write(folder.path().join("mine.toml"), scenario).unwrap();
    let original = replay(&[
        "mine.toml",
        "--seed",
        "5",
        "--set",
        "params.clients=4",
        "--save",
        "deep/saved.toml",
    ])
    .json();
    assert_ne!(original["digest"], replay(&["mine.toml", "--seed", "5"]).json()["digest"]);
    assert!(!original["faults"].as_array().unwrap().is_empty());

    fs::remove_file(folder.path().join("pauses.csv")).unwrap();
    assert_eq!(original["digest"], replay(&["deep/saved.toml"]).json()["digest"]);
}

#[test]
fn another_digest_is_told_and_still_runs() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("saved.toml");
    let name = file.to_str().unwrap();
    let saved = json(&["gc-pause", "--seed", "0", "--save", name]);
    let text = fs::read_to_string(&file).unwrap();
    let text = text.replace(saved["digest"].as_str().unwrap(), "0123456789abcdef");
    fs::write(&file, text.replace(env!("CARGO_PKG_VERSION"), "0.0.1")).unwrap();

    let output = splitbrain(&["replay", name]);
    for word in ["not the run that was saved", "0123456789abcdef", "0.0.1"] {
        assert!(output.stderr.contains(word), "{}", output.stderr);
    }
    assert!(output.ok().contains("acquires the lock"));
    // Whoever changes the seed or a setting expects another run.
    assert_eq!(splitbrain(&["replay", name, "--seed", "1"]).stderr, "");
    assert_eq!(splitbrain(&["replay", name, "--set", "params.ttl=5s"]).stderr, "");
}

#[test]
fn saving_never_replaces_the_scenario() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("mine.toml"), super::PAUSE).unwrap();
    let save = |file| {
        splitbrain_in(folder.path(), &["replay", "mine.toml", "--seed", "0", "--save", file])
    };
    save("./mine.toml").refused(&["the scenario itself"]);
    save(".").refused(&["is a folder"]);
    assert_eq!(fs::read_to_string(folder.path().join("mine.toml")).unwrap(), super::PAUSE);
}
