//! The verdict `linearizable` beside that of Porcupine, which shares no code with it.
//!
//! `SPLITBRAIN_HISTORIES=10000` raises the number of seeds.

mod histories;

use crate::support::{run_text, run_variant, splitbrain, with_file};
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
/// `args` may hold `--set`. The invariant `linearizable` must be violated in those seeds and hold in
/// the others, and a stale answer must be in one of them.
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
        let find = |invariant: &str| violations.iter().find(|it| it["invariant"] == invariant);
        assert_eq!(find("linearizable").is_some(), is_rejected, "seed {seed}");
        assert!(is_rejected || find("no-stale-answer").is_none(), "seed {seed} is not stale");
        is_rejected
    };
    let rejected = seeds().filter(is_rejected).collect();
    assert!(operations >= 5 * seeds().count(), "only {operations} operations were checked");
    let count = seeds().end.to_string();
    let results = run_variant(scenario, variant, &[&["--seeds", &count], args].concat());
    assert_eq!(results["invariants"]["linearizable"].get("inconclusive_seeds"), None);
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

#[test]
fn operations_of_clients_that_crash_may_or_may_not_take_effect() {
    let crashes = ["--set", "fault.crash.node=client-*", "--set", "fault.crash.every=exp(300ms)"];
    assert_eq!(rejected_seeds_with("raft-mixed-faults", "raft", &crashes), [0; 0]);
    let args = [&crashes[..], &["--set", "params.reads=local"]].concat();
    assert!(!rejected_seeds_with("raft-mixed-faults", "raft", &args).is_empty());
}

#[test]
fn a_violation_names_the_answer_that_cannot_be_placed() {
    let text = "model = 'raft'\nparams = { nodes = 1, clients = 1 }\n\
                fault.wipe = { kind = 'disk-loss', node = 'node-1', at = '2s', for = '1ms' }";
    let seed =
        run_text(text, &["--seeds", "10"])["invariants"]["linearizable"]["first_seed"].take();
    let replay =
        with_file("replay", text, &["--seed", &seed.to_string(), "--format", "json"]).json();
    let mut violations = replay["violations"].as_array().unwrap().iter();
    let violation = violations.find(|it| it["invariant"] == "linearizable").unwrap();
    let mut answers = crate::zab::named(&replay, "op.returned");
    // The first answer after the loss of the disk starts from nothing.
    let answer = answers.find(|it| it["time_us"].as_i64() > Some(2_100_000)).unwrap();
    assert_eq!(violation["time_us"], answer["time_us"]);
    let told = format!("is told {},", answer["fields"]["value"]);
    assert!(violation["summary"].as_str().unwrap().contains(&told), "{violation}");
}

#[test]
fn long_and_crowded_healthy_runs_are_conclusive() {
    for settings in ["duration = '5min'", "duration = '3s'\nparams.clients = 100"] {
        let results = run_text(&format!("model = 'raft'\n{settings}"), &["--seeds", "2"]);
        let linearizable = &results["invariants"]["linearizable"];
        assert_eq!(linearizable["verdict"], "held", "{settings}");
        assert!(linearizable["operations"].as_u64() > Some(2 * 1024), "{linearizable}");
    }
}

#[test]
fn too_many_orders_to_rule_out_are_inconclusive_and_do_not_count_as_held() {
    // A hundred operations wait for the first leader, and then all overlap.
    let text = "model = 'raft'\nduration = '1s'\n\
                params = { clients = 100, think = '0ms..100ms', read_share = 0.3, reads = 'local' }\n\
                expect = { no-stale-answer = 'any', committed-stays = 'held' }";
    let results = run_text(text, &["--seeds", "1"]);
    assert_eq!(results["invariants"]["linearizable"]["verdict"], "inconclusive");
    assert!(with_file("run", text, &["--seeds", "1"]).ok().to_lowercase().contains("inconclusive"));
    let demanding = text.replace("committed-stays", "linearizable");
    assert_eq!(with_file("run", &demanding, &["--seeds", "1"]).status, 1);
}
