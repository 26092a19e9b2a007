//! ZAB: who is elected, what observers do, and that it works on under faults.

use crate::{linearizable::*, support::*};
use serde_json::Value;

/// The story of one seed of a scenario with this text.
pub fn replay_text(text: &str, seed: u64) -> Value {
    with_file("replay", text, &["--seed", &seed.to_string(), "--format", "json"]).json()
}

pub fn replay(scenario: &str, variant: &str, seed: u64) -> Value {
    let seed = seed.to_string();
    splitbrain(&["replay", scenario, "--variant", variant, "--seed", &seed, "--format", "json"])
        .json()
}

pub fn named<'a>(replay: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    replay["events"].as_array().unwrap().iter().filter(move |event| event["name"] == name)
}

fn leaders(replay: &Value) -> Vec<&str> {
    named(replay, "leader.elected").map(|event| event["node"].as_str().unwrap()).collect()
}

#[test]
fn the_highest_id_wins_a_tie_and_a_newer_history_beats_it() {
    for seed in 0..10 {
        assert_eq!(
            leaders(&replay("zab-election", "history", seed)),
            ["node-3", "node-2", "node-1"]
        );
    }
}

#[test]
fn a_later_epoch_beats_a_later_zxid() {
    // node-3 logs an entry that nobody else gets. Epoch 2 then passes with no entry at all.
    let text = r#"
        model = "zab"
        duration = "10s"
        settle = "5s"
        params = { clients = 1, think = "1s", tick = "200ms", max_backoff = "400ms" }
        fault.cut = { kind = "partition", between = ["node-3", ["node-1", "node-2"]], at = "900ms", for = "4500ms" }
        fault.client = { kind = "crash", node = "client-1", at = "1600ms" }
        fault.second = { kind = "crash", node = "node-2", at = "5s" }
    "#;
    for seed in 0..10 {
        let replay = replay_text(text, seed);
        assert!(named(&replay, "log.truncated").any(|event| event["node"] == "node-3"));
        assert_eq!(leaders(&replay), ["node-3", "node-2", "node-1"]);
    }
}

#[test]
fn a_nominee_with_an_old_history_is_refused() {
    let replay = replay("zab-election", "id-checked", 0);
    assert!(named(&replay, "follower.refused").any(|event| event["node"] == "node-3"));
    assert!(!leaders(&replay)[1..].contains(&"node-3"));
}

#[test]
fn observers_get_every_commit_and_count_for_nothing() {
    let with = |fault: &str| {
        let settings = r#"params = { observers = 3, tick = "200ms", max_backoff = "400ms" }"#;
        replay_text(&format!("model = \"zab\"\nduration = \"4s\"\n{settings}\n{fault}"), 0)
    };
    let commits = |replay: &Value, node: &str| {
        named(replay, "entry.committed").filter(|event| event["node"] == node).count()
    };

    let healthy = with("");
    assert!(commits(&healthy, "node-3") > 20);
    assert_eq!(commits(&healthy, "observer-1"), commits(&healthy, "node-3"));

    // Three of six are left, and two of them vote.
    let voters = with(
        r#"fault.down = { kind = "crash", node = ["node-1", "observer-1", "observer-2"], at = "1s" }"#,
    );
    assert!(commits(&voters, "node-3") > 20);

    // Four of six are left, the leader among them.
    let observers =
        with(r#"fault.down = { kind = "crash", node = ["node-1", "node-2"], at = "1s" }"#);
    let last = named(&observers, "entry.committed").last().unwrap();
    assert!(last["time_us"].as_u64().unwrap() < 1_050_000);
    assert_eq!(named(&observers, "leader.stepped-down").count(), 1);
}

#[test]
fn every_size_elects_once_and_commits() {
    for nodes in 1..=7 {
        let text =
            format!("model = \"zab\"\nduration = \"3s\"\nsettle = \"1s\"\nparams.nodes = {nodes}");
        let results = run_text(&text, &["--seeds", "10"]);
        assert_eq!(mean(&results, "elections"), 1.0, "{nodes} nodes");
        assert!(mean(&results, "commits") > 15.0, "{nodes} nodes");
    }
}

#[test]
fn it_commits_and_elects_under_mixed_faults() {
    let results = run_variant("zab-mixed-faults", "zab", &["--seeds", "50"]);
    assert!(mean(&results, "commits") > 20.0);
    assert!(mean(&results, "elections") > 3.0);
}

#[test]
fn mixed_faults_alone_catch_an_election_by_id() {
    let broken = ["--set", "params.vote_order=id", "--set", "params.check_ahead=false"];
    let results =
        run_variant("zab-mixed-faults", "zab", &[&broken[..], &["--seeds", "30"]].concat());
    assert!(rate(&results, "committed-stays") > 0.1);
}

#[test]
fn it_is_linearizable_under_mixed_faults() {
    assert_eq!(rejected_seeds("zab-mixed-faults", "zab"), [0; 0]);
}

#[test]
fn local_reads_and_lost_entries_are_not_linearizable() {
    assert!(!rejected_seeds("zab-mixed-faults", "local-reads").is_empty());
    assert!(!rejected_seeds("zab-election", "id-only").is_empty());
}

#[test]
fn a_tick_of_zero_is_refused() {
    for model in ["zab", "zookeeper-lock", "zookeeper-registry"] {
        let text = format!("model = \"{model}\"\nparams.tick = \"0s\"");
        with_file("check", &text, &[]).refused(&["tick", "1ms"]);
    }
}
