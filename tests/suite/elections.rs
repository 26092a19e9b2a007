//! Bully and Raft against closed forms, and what their scenarios claim besides verdicts.

use crate::support::{assert_rate, mean, rate, run_text, run_variant, splitbrain, with_file};
use serde_json::Value;

fn replay(scenario: &str, variant: &str, seed: u64) -> Value {
    let seed = seed.to_string();
    splitbrain(&["replay", scenario, "--variant", variant, "--seed", &seed, "--format", "json"])
        .json()
}

/// The nodes that were elected, in order.
fn leaders(replay: &Value) -> Vec<&str> {
    let events = replay["events"].as_array().unwrap().iter();
    let elected = events.filter(|event| event["name"] == "leader.elected");
    elected.map(|event| event["node"].as_str().unwrap()).collect()
}

#[test]
fn split_votes_agree_with_the_formula() {
    // P(Binomial(alive, latency ÷ spread) ≥ alive − ⌊members ÷ 2⌋), with one member dead.
    for (variant, spread, expected) in [
        ("three", "150ms", 0.19),
        ("four", "150ms", 0.271),
        ("five", "150ms", 0.0523),
        ("three", "50ms", 0.51),
        ("four", "50ms", 0.657),
        ("five", "50ms", 0.3483),
    ] {
        let spread = format!("params.timeout_spread={spread}");
        let args = ["--seeds", "3000", "--set", &spread, "--set", "settle=250ms"];
        let results = run_variant("raft-split-vote", variant, &args);
        assert_rate(mean(&results, "split_vote"), expected, 3000);
        assert!((mean(&results, "split_formula") - expected).abs() < 1e-4);
    }
}

#[test]
fn equal_timeouts_tie_for_ever() {
    let args = ["--seeds", "5", "--set", "params.timeout_spread=0ms"];
    assert_eq!(rate(&run_variant("raft-split-vote", "three", &args), "leader-eventually"), 1.0);
}

#[test]
fn a_cluster_elects_exactly_while_a_majority_lives() {
    for (variant, members) in [("three", 3), ("four", 4), ("five", 5), ("six", 6), ("seven", 7)] {
        for dead in 1..=3 {
            let args = ["--seeds", "10", "--set", &format!("fault.dead.pick={dead}")];
            let leaderless =
                rate(&run_variant("cluster-size", variant, &args), "leader-eventually");
            assert_eq!(leaderless, f64::from(2 * dead >= members), "{dead} of {members} dead");
        }
    }
}

#[test]
fn a_cut_link_unseats_leaders_until_the_server_between_wins() {
    let mut longest = 0;
    for seed in 0..20 {
        let replay = replay("raft-partial-partition", "plain", seed);
        let leaders = leaders(&replay);
        assert_eq!(leaders.last(), Some(&"node-3"), "seed {seed}");
        longest = longest.max(leaders.len());
    }
    assert!(longest >= 3);
    let stable = run_variant("raft-partial-partition", "pre-vote", &["--seeds", "50"]);
    assert_eq!(mean(&stable, "elections"), 1.0);
    assert!(mean(&stable, "operations") > 15.0);
}

#[test]
fn raft_commits_through_mixed_faults() {
    for variant in ["raft", "pre-vote"] {
        let results = run_variant("raft-mixed-faults", variant, &["--seeds", "40"]);
        assert!(mean(&results, "operations") > 15.0 && mean(&results, "elections") > 4.0);
        assert!(results["metrics"]["commits"]["min"].as_f64().unwrap() > 1.0);
    }
}

#[test]
fn the_real_rules_still_commit_where_the_broken_ones_fail() {
    for (scenario, variant) in [
        ("raft-forgotten-vote", "synced"),
        ("raft-forgotten-vote", "synced-random"),
        ("raft-old-term-commit", "own-term"),
        ("raft-stale-read", "log-reads"),
    ] {
        let results = run_variant(scenario, variant, &["--seeds", "30"]);
        assert!(results["metrics"]["commits"]["min"].as_f64().unwrap() >= 1.0, "{scenario}");
    }
}

#[test]
fn a_crash_alone_does_not_lose_an_unsynced_vote() {
    let args = ["--seeds", "100", "--set", "fault.power.kind=crash"];
    assert_eq!(
        rate(&run_variant("raft-forgotten-vote", "unsynced", &args), "one-leader-per-term"),
        0.0
    );
}

#[test]
fn random_faults_find_the_forgotten_vote_and_shrink_makes_it_short() {
    let (scenario, variant) = ("raft-forgotten-vote", "unsynced-random");
    let results = run_variant(scenario, variant, &["--seeds", "100"]);
    let seed = results["invariants"]["one-leader-per-term"]["first_seed"].as_u64().unwrap();
    let count = |replay: &Value, key: &str| replay[key].as_array().unwrap().len();
    let found = replay(scenario, variant, seed);
    assert!(count(&found, "faults") >= 40);

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("small.toml");
    let (file, seed) = (file.to_str().unwrap(), seed.to_string());
    splitbrain(&["shrink", scenario, "--variant", variant, "--seed", &seed, "--out", file]).ok();
    let small = splitbrain(&["replay", file, "--format", "json"]).json();
    assert_eq!(small["violations"][0]["invariant"], "one-leader-per-term");
    assert!(count(&small, "faults") <= 6, "{}", small["faults"]);
    let broken_at = small["violations"][0]["time_us"].as_i64();
    let events = small["events"].as_array().unwrap().iter();
    assert!(events.filter(|event| event["time_us"].as_i64() <= broken_at).count() <= 40);
}

#[test]
fn clients_wait_in_vain_without_a_majority() {
    let text = "model = 'raft'\nparams.check_quorum = true\n\
                [fault.dead]\nkind = 'crash'\nnode = ['node-1', 'node-2']\nat = '1s'";
    let results = run_text(text, &["--seeds", "10"]);
    assert_eq!((rate(&results, "progress"), rate(&results, "leader-eventually")), (1.0, 1.0));
}

#[test]
fn one_server_is_its_own_majority() {
    let results = run_text("model = 'raft'\nparams.nodes = 1", &["--seeds", "5"]);
    assert!(mean(&results, "operations") > 30.0);
}

#[test]
fn timers_that_could_be_zero_are_refused() {
    let cases = [("raft", "election_timeout", "exp(1s)"), ("bully", "heartbeat", "0s")];
    for (model, name, value) in cases {
        with_file("check", &format!("model = '{model}'\nparams.{name} = '{value}'"), &[])
            .refused(&[name, "1ms"]);
    }
}

#[test]
fn bully_elects_the_highest_survivor_with_the_textbook_number_of_messages() {
    for seed in 0..5 {
        assert_eq!(leaders(&replay("bully-split-brain", "crash", seed)), ["node-5", "node-4"]);
    }
    for nodes in [3, 5, 10, 20] {
        let args = ["--seeds", "10", "--set", &format!("params.nodes={nodes}")];
        let sent = mean(&run_variant("bully-split-brain", "crash", &args), "election_messages");
        let first_announcement = nodes - 1;
        assert_eq!(sent, f64::from(first_announcement + nodes * nodes - nodes - 1));
    }
}

#[test]
fn a_restarted_bully_takes_the_lead_back() {
    let text = "model = 'bully'\nparams.nodes = 3\n\
                [fault.top]\nkind = 'crash'\nnode = 'node-3'\nat = '500ms'\n\
                [fault.next]\nkind = 'crash'\nnode = 'node-2'\nat = '500ms'\nfor = '1s'";
    let replay = with_file("replay", text, &["--seed", "0", "--format", "json"]).json();
    assert_eq!(leaders(&replay), ["node-3", "node-1", "node-2"]);
}
