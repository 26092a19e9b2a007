//! The commands that run many seeds.

mod demands;
mod embedding;
mod hunt;
mod measured;
mod out;
mod risk;
mod run;
mod saved;
mod scan;
mod shrink;
mod sweep;
mod threshold;

use serde_json::Value;

/// Client 1 takes the lock, reads, pauses for P, then works for 2 s. Client 2 asks every second,
/// from 0.9 s on, so it takes the lock 0.9 s after a TTL of whole seconds ends. The two overlap if
/// P + 2 s > TTL + 0.9 s, give or take some microseconds of latency.
const PAUSE: &str = r#"
model = "redis-lock"
duration = "60s"
seeds = 100
params = { clients = 2, rounds = 1, ttl = "30s", work = "2s", think = "0s", stagger = "900ms", retry = "1s" }
network.latency = "10us"
fault.gc = { kind = "pause", on = "store.read", for = "20s..40s" }
"#;

/// The rate at which [`PAUSE`] breaks mutual exclusion.
fn closed_form(ttl_secs: f64) -> f64 {
    ((40.0 + 2.0 - (ttl_secs + 0.9)) / 20.0).clamp(0.0, 1.0)
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn seconds(duration: &Value) -> f64 {
    duration.as_str().unwrap().parse::<splitbrain::kernel::Time>().unwrap().as_secs()
}

/// A folder that holds a scenario, `scenario.toml`.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new(scenario: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("scenario.toml", scenario);
        desk
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs splitbrain there, splitting `line` as a shell would.
    fn run(&self, line: &str) -> crate::support::Output {
        let args = shlex::split(line).unwrap();
        crate::support::splitbrain_in(
            self.0.path(),
            &args.iter().map(String::as_str).collect::<Vec<_>>(),
        )
    }

    /// Pastes the first "See why" command in `text`, and gives the invariants that it breaks.
    fn see_why(&self, text: &str) -> Vec<String> {
        let (_, rest) = text.split_once("See why: splitbrain ").expect(text);
        let replay = self.run(&format!("{} --format json", rest.lines().next().unwrap())).json();
        let violations = replay["violations"].as_array().unwrap().iter();
        violations.map(|violation| violation["invariant"].as_str().unwrap().to_owned()).collect()
    }
}
