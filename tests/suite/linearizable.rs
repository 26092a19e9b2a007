//! Clients' histories, judged by Porcupine, which shares no code with the models or their checkers.
//!
//! `SPLITBRAIN_HISTORIES=10000` raises the number of seeds.

use crate::support::splitbrain;
use porcupine_rs::{Model, Operation};
use serde_json::Value;
use std::{collections::BTreeMap, ops::Range};

#[derive(Clone, Copy, Debug)]
enum Request {
    Read,
    Write(u64),
    Increment,
}

/// The specification: one number in one place. An operation is a request and its answer, if any.
#[derive(Clone, Debug)]
struct Register;

impl Model for Register {
    type State = u64;
    type Op = (Request, Option<u64>);
    type Metadata = ();

    fn init() -> u64 {
        0
    }

    fn step(&before: &u64, &(request, answer): &Self::Op) -> (bool, u64) {
        let after = match request {
            Request::Read => before,
            Request::Write(value) => value,
            Request::Increment => before + 1,
        };
        (answer.is_none_or(|value| value == after), after)
    }
}

/// Times are places in the stream of events. An unanswered operation may take effect at any time.
fn history(replay: &Value) -> Vec<Operation<Register>> {
    let mut history: Vec<Operation<Register>> = Vec::new();
    let mut open = BTreeMap::new();
    for (time, event) in (0..).zip(replay["events"].as_array().unwrap()) {
        let (client, fields) = (event["node"].as_str(), &event["fields"]);
        if event["name"] == "op.invoked" {
            let request = match fields["operation"].as_str() {
                Some("read") => Request::Read,
                Some("increment") => Request::Increment,
                _ => Request::Write(fields["operation"]["write"].as_u64().unwrap()),
            };
            open.insert(client, history.len());
            history.push(Operation {
                client_id: None,
                call_time: time,
                return_time: i64::MAX,
                op: (request, None),
                metadata: None,
            });
        } else if event["name"] == "op.returned" {
            let operation = &mut history[open.remove(&client).unwrap()];
            (operation.return_time, operation.op.1) = (time, fields["value"].as_u64());
        }
    }
    history
}

fn seeds() -> Range<u64> {
    0..std::env::var("SPLITBRAIN_HISTORIES").map_or(40, |count| count.parse().unwrap())
}

/// The seeds whose history is not linearizable, for any model with the register workload.
/// `args` may hold `--set`. The model's own checkers must object to each of them too.
pub fn rejected_seeds_with(scenario: &str, variant: &str, args: &[&str]) -> Vec<u64> {
    let mut operations = 0;
    let is_rejected = |seed: &u64| {
        let seed = seed.to_string();
        let replay =
            ["replay", scenario, "--variant", variant, "--seed", &seed, "--format", "json"];
        let replay = splitbrain(&[&replay, args].concat()).json();
        let history = history(&replay);
        operations += history.len();
        let is_rejected = !porcupine_rs::check_operations(&history);
        let violations = replay["violations"].as_array().unwrap();
        assert!(!is_rejected || !violations.is_empty(), "only Porcupine rejects seed {seed}");
        is_rejected
    };
    let rejected = seeds().filter(is_rejected).collect();
    assert!(operations >= 5 * seeds().count(), "only {operations} operations were checked");
    rejected
}

pub fn rejected_seeds(scenario: &str, variant: &str) -> Vec<u64> {
    rejected_seeds_with(scenario, variant, &[])
}

#[test]
fn raft_is_linearizable_under_mixed_faults() {
    for variant in ["raft", "pre-vote"] {
        assert_eq!(rejected_seeds("raft-mixed-faults", variant), [0; 0], "{variant}");
    }
}

#[test]
fn reading_from_a_deposed_leader_is_not_linearizable() {
    assert!(!rejected_seeds("raft-stale-read", "leader-reads").is_empty());
    assert_eq!(rejected_seeds("raft-stale-read", "log-reads"), [0; 0]);
}

#[test]
fn reading_from_any_server_is_not_linearizable() {
    let args = ["--set", "params.reads=local"];
    assert!(!rejected_seeds_with("raft-mixed-faults", "raft", &args).is_empty());
}
