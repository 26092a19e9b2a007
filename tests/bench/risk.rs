//! What a rare risk costs, against the plain seeds that would give the same interval.

use super::{best_of, splitbrain};
use serde_json::Value;
use std::{process::Command, time::Instant};

const FILE: &str = "tests/data/risk/closed-forms.toml";
const PLAIN_SEEDS: f64 = 50_000.0;

pub fn table() {
    println!("| Causes | Truth | Estimate | Runs | Plain seeds for ±20% | Times as fast |");
    println!("|---|--:|--:|--:|--:|--:|");
    for name in ["one-draw", "two-draws", "three-draws", "three-chances", "chance-and-draw"] {
        let variant = format!("{FILE} --variant {name}-1e-9");
        let [plain] = best_of(3, [splitbrain(&format!("{variant} --seeds {PLAIN_SEEDS}"))]);
        let mut command = Command::new(env!("CARGO_BIN_EXE_splitbrain"));
        command.args(["risk", "--format", "json"]).args(variant.split(' '));
        let start = Instant::now();
        let results: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        let seconds = start.elapsed().as_secs_f64();

        let risk = &results["risk"]["variants"][0];
        let truth: f64 = risk["description"].as_str().unwrap().parse().unwrap();
        let rate = &risk["per_run"];
        let [estimate, high] =
            [&rate["estimate"], &rate["interval"][1]].map(|it| it.as_f64().unwrap());
        let needed = (1.96 / 0.2_f64).powi(2) / truth;
        println!(
            "| {} | {truth:.2e} | {estimate:.2e} ±{:.0}% | {} | {needed:.0e} | {:.0e} |",
            name.replace('-', " "),
            100.0 * (high / estimate - 1.0),
            risk["runs"],
            needed / PLAIN_SEEDS * plain.seconds / seconds,
        );
    }
}
