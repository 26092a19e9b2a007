//! The Redis locks, and the workload that all locks share.

mod claims;
mod closed_forms;
mod observed;
mod redisson;
mod roles;

use crate::support::{run_variant, splitbrain, with_file};
use serde_json::Value;

/// `--set` before each of `settings`.
fn set<'a>(settings: &[&'a str]) -> Vec<&'a str> {
    settings.iter().flat_map(|setting| ["--set", setting]).collect()
}

fn run(scenario: &str, variant: &str, seeds: u64, settings: &[&str]) -> Value {
    run_variant(scenario, variant, &[&["--seeds", &seeds.to_string()], &set(settings)[..]].concat())
}

/// One run, as `replay` tells it.
struct Story(Value);

impl Story {
    fn of(scenario: &str, variant: &str, seed: u64, settings: &[&str]) -> Self {
        let seed = seed.to_string();
        let args = ["replay", scenario, "--variant", variant, "--seed", &seed, "--format", "json"];
        Self(splitbrain(&[&args, &set(settings)[..]].concat()).json())
    }

    fn of_text(text: &str, settings: &[&str]) -> Self {
        let args = [&["--seed", "0", "--format", "json"], &set(settings)[..]].concat();
        Self(with_file("replay", text, &args).json())
    }

    fn events(&self, name: &str) -> Vec<&Value> {
        self.0["events"].as_array().unwrap().iter().filter(|event| event["name"] == name).collect()
    }

    /// When each event of this name happened, in seconds.
    fn times(&self, name: &str) -> Vec<f64> {
        self.events(name).iter().map(|event| event["time_us"].as_f64().unwrap() / 1e6).collect()
    }

    /// One field of each event of this name.
    fn fields(&self, name: &str, field: &str) -> Vec<Value> {
        self.events(name).iter().map(|event| event["fields"][field].clone()).collect()
    }

    fn breaks(&self, invariant: &str) -> bool {
        self.0["violations"].as_array().unwrap().iter().any(|it| it["invariant"] == invariant)
    }
}
