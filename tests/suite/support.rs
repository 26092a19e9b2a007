//! Driving the built command as a user would.

use serde_json::Value;
use std::{path::Path, process::Command};

/// What a command did.
#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Output {
    /// Standard output, of a command that must have exited 0.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Standard output as JSON, whether or not the expectations were met.
    #[track_caller]
    pub fn json(self) -> Value {
        assert!(self.status <= 1, "exit {}: {}", self.status, self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Asserts exit 2, with each of `words` in the message.
    #[track_caller]
    pub fn refused(self, words: &[&str]) {
        assert_eq!(self.status, 2, "{}{}", self.stdout, self.stderr);
        for word in words {
            assert!(self.stderr.contains(word), "no `{word}` in:\n{}", self.stderr);
        }
    }
}

/// The command, in the project's folder. `SPLITBRAIN_UNDER_TEST` names another build of it.
pub fn command() -> Command {
    let program = std::env::var_os("SPLITBRAIN_UNDER_TEST");
    let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_splitbrain").into()));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).env("NO_COLOR", "1").env("COLUMNS", "100");
    command
}

pub fn splitbrain(args: &[&str]) -> Output {
    splitbrain_in(Path::new(env!("CARGO_MANIFEST_DIR")), args)
}

pub fn splitbrain_in(folder: &Path, args: &[&str]) -> Output {
    command().current_dir(folder).args(args).output().unwrap().into()
}

/// Runs `splitbrain VERB scenario.toml ARGS` on a scenario with this text.
pub fn with_file(verb: &str, text: &str, args: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("scenario.toml"), text).unwrap();
    splitbrain_in(folder.path(), &[&[verb, "scenario.toml"], args].concat())
}

/// The results of one variant of a file or built-in. `args` may hold `--seeds` and `--set`.
#[track_caller]
pub fn run_variant(scenario: &str, variant: &str, args: &[&str]) -> Value {
    let args = [&["run", scenario, "--variant", variant, "--format", "json"], args].concat();
    splitbrain(&args).json()["scenarios"][0]["variants"][0].take()
}

/// The results of the first variant of a scenario with this text.
#[track_caller]
pub fn run_text(text: &str, args: &[&str]) -> Value {
    with_file("run", text, &[&["--format", "json"], args].concat()).json()["scenarios"][0]["variants"][0].take()
}

/// The share of a variant's seeds that break `invariant`.
#[track_caller]
pub fn rate(variant: &Value, invariant: &str) -> f64 {
    variant["invariants"][invariant]["rate"].as_f64().unwrap()
}

/// The mean of a variant's `metric`.
#[track_caller]
pub fn mean(variant: &Value, metric: &str) -> f64 {
    variant["metrics"][metric]["mean"].as_f64().unwrap()
}

/// Asserts that a rate measured over `seeds` is within four standard errors of `expected`.
#[track_caller]
pub fn assert_rate(measured: f64, expected: f64, seeds: u64) {
    let error = (expected * (1.0 - expected) / seeds as f64).sqrt();
    assert!(
        (measured - expected).abs() <= 4.0 * error + 1e-9,
        "measured {measured}, expected {expected} ± {error}"
    );
}

/// The names of the built-in `scenarios` or `models`: all, or those that `SPLITBRAIN_ONLY` lists
/// between commas.
pub fn builtins(section: &str) -> Vec<String> {
    let list = splitbrain(&["list", "--format", "json"]).json();
    let name = |entry: &Value| entry.get("name").unwrap_or(entry).as_str().unwrap().to_owned();
    let mut names: Vec<_> = list[section].as_array().unwrap().iter().map(name).collect();
    if let Ok(only) = std::env::var("SPLITBRAIN_ONLY") {
        names.retain(|name| only.split(',').any(|chosen| chosen == name));
    }
    names
}
