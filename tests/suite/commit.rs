//! Two-phase, three-phase and replicated commit.

use crate::support::*;
use serde_json::Value;

fn assert_atomic_and_finished(results: &Value) {
    for invariant in ["atomicity", "termination"] {
        assert_eq!(results["invariants"][invariant]["verdict"], "held", "{invariant}: {results}");
    }
}

/// How a run ends with the fault at each of the coordinator's events, in order.
fn endings(variant: &str) -> Vec<String> {
    let args = ["--fault", "crash", "--variant", variant, "--format", "json"];
    let scan = splitbrain(&[&["scan", "coordinator-crash"], &args[..]].concat()).json();
    let points = points(&scan).into_iter().filter(|point| point["node"] == "coordinator");
    points.map(|point| point["outcome"].as_str().unwrap().into()).collect()
}

fn points(scan: &Value) -> Vec<Value> {
    scan["scan"]["variants"][0]["points"].as_array().unwrap().clone()
}

#[test]
fn a_commit_costs_four_messages_a_participant_in_two_phases_and_six_in_three() {
    for (model, each) in [("two-phase-commit", 4), ("three-phase-commit", 6)] {
        let scenario =
            format!("model = '{model}'\nparams = {{ participants = 5, transactions = 7 }}");
        let results = run_text(&scenario, &["--seeds", "1"]);
        assert_eq!(results["messages"], each * 5 * 7);
        assert_eq!(mean(&results, "committed"), 7.0);
    }
}

#[test]
fn a_commit_needs_every_prepare_every_vote_and_every_yes() {
    let scenario = "model = 'two-phase-commit'\nparams.vote_no = 0.1\nnetwork.loss = 0.05";
    let results = run_text(scenario, &["--seeds", "2000"]);
    assert_rate(mean(&results, "committed"), (0.9_f64 * 0.95 * 0.95).powi(3), 2000);
    assert_atomic_and_finished(&results);
}

#[test]
fn the_crash_point_decides_how_a_transaction_ends() {
    // After: the start, the votes, the log record, and each of three commits.
    assert_eq!(endings("after-votes"), ["abort", "block", "block", "block", "block", "commit"]);
    assert_eq!(
        endings("one-commit-cooperative"),
        ["abort", "block", "block", "commit", "commit", "commit"]
    );
    assert_eq!(
        endings("one-commit-heuristic"),
        ["abort", "abort", "abort", "split", "split", "commit"]
    );
    assert_eq!(
        endings("restart-synced"),
        ["abort", "abort", "commit", "commit", "commit", "commit"]
    );
    assert_eq!(
        endings("restart-unsynced"),
        ["abort", "abort", "abort", "split", "split", "commit"]
    );
}

#[test]
fn a_split_names_the_amounts_and_the_money_that_vanished() {
    let args = ["--variant", "one-commit-heuristic", "--seed", "0", "--format", "json"];
    let replay = splitbrain(&[&["replay", "coordinator-crash"], &args[..]].concat()).json();
    let summary = |index: usize| replay["violations"][index]["summary"].as_str().unwrap();
    assert!(summary(0).contains("participant-1 has committed its debit of 20"), "{}", summary(0));
    assert_eq!(summary(1), "the balances add up to 2980, and began at 3000");
}

#[test]
fn participants_are_blocked_for_as_long_as_the_coordinator_is_down() {
    let args = ["--seeds", "20", "--set", "fault.crash.for=2500ms"];
    let results = run_variant("coordinator-crash", "restart-synced", &args);
    assert!((2.5..2.55).contains(&mean(&results, "time_blocked")));
    assert_eq!(mean(&results, "committed"), 1.0);
}

#[test]
fn a_lost_commit_blocks_for_one_timeout() {
    let results = run_variant("lost-commit", "wait", &["--seeds", "20"]);
    assert!((1.0..1.05).contains(&mean(&results, "time_blocked")));
    assert_eq!(mean(&results, "committed"), 1.0);
}

#[test]
fn a_peer_that_has_not_voted_frees_the_others() {
    let scenario = "
        model = 'two-phase-commit'
        fault.deaf = { kind = 'drop', to = 'participant-3', message = 'prepare', at = '0s' }
        fault.crash = { kind = 'crash', node = 'coordinator', on = 'txn.prepared' }";
    assert_eq!(rate(&run_text(scenario, &["--seeds", "20"]), "termination"), 1.0);
    let results = run_text(scenario, &["--seeds", "20", "--set", "params.termination=cooperative"]);
    assert_atomic_and_finished(&results);
    assert_eq!(mean(&results, "aborted"), 1.0);
}

#[test]
fn a_participant_that_loses_its_disk_breaks_its_promise() {
    let scenario = "
        model = 'two-phase-commit'
        fault.loss = { kind = 'disk-loss', node = 'participant-2', on = 'txn.votes-collected', for = '1s' }";
    assert_eq!(rate(&run_text(scenario, &["--seeds", "20"]), "atomicity"), 1.0);
    let kept = run_text(scenario, &["--seeds", "20", "--set", "fault.loss.kind=power-loss"]);
    assert_atomic_and_finished(&kept);
}

#[test]
fn correct_two_phase_commit_gets_work_done_under_mixed_faults() {
    for variant in ["wait", "cooperative"] {
        let results = run_variant("commit-mixed-faults", variant, &["--seeds", "100..300"]);
        assert_atomic_and_finished(&results);
        assert!(mean(&results, "committed") > 7.0 && mean(&results, "aborted") > 1.0);
    }
}

#[test]
fn three_phase_commit_survives_the_crash_of_any_node_at_any_event() {
    let scenario =
        "model = 'three-phase-commit'\nfault.crash = { kind = 'crash', on = 'txn.begun' }";
    let scan = with_file("scan", scenario, &["--fault", "crash", "--format", "json"]).json();
    let points = points(&scan);
    let ends = |label: &str| points.iter().filter(|it| it["outcome"] == label).count();
    assert!(ends("commit") > 5 && ends("abort") > 5);
    assert_eq!(ends("commit") + ends("abort"), points.len());
}

#[test]
fn three_phase_commit_survives_the_crash_of_its_stand_in_too() {
    let scenario = "
        model = 'three-phase-commit'
        params.participants = 4
        fault.first = { kind = 'crash', node = 'coordinator', on = 'txn.precommit-sent' }
        fault.second = { kind = 'crash', on = 'txn.taken-over', after = '0ms..20ms' }";
    let committing = run_text(scenario, &["--seeds", "100"]);
    let at_once = run_text(scenario, &["--seeds", "100", "--set", "fault.second.after=0s"]);
    assert_atomic_and_finished(&committing);
    assert_atomic_and_finished(&at_once);
    assert_eq!(mean(&committing, "committed"), 1.0);
    // The only precommit has died with the stand-in.
    assert_eq!(mean(&at_once, "aborted"), 1.0);
}

#[test]
fn a_new_leader_commits_what_the_old_one_began() {
    for variant in ["after-votes", "after-one-commit", "five-servers"] {
        let results = run_variant("replicated-coordinator", variant, &["--seeds", "20"]);
        assert_eq!(mean(&results, "committed"), 1.0);
        assert!(mean(&results, "time_blocked") < 1.0);
    }
}

#[test]
fn a_replicated_coordinator_never_splits_under_mixed_faults() {
    let scenario = "
        model = 'replicated-commit'
        duration = '3s'
        params = { transactions = 20, timeout = '200ms', vote_no = 0.05 }
        network = { loss = 0.02, duplicate = 0.05, ordered = false }
        fault.power = { kind = 'power-loss', node = '*', pick = 1, every = 'exp(700ms)', for = '1ms..300ms' }
        fault.pause = { kind = 'pause', on = 'txn.votes-collected', nth = 'every', chance = 0.1, for = '500ms' }
        fault.cut = { kind = 'partition', on = 'txn.begun', nth = 'every', chance = 0.1, for = '500ms' }";
    let results = run_text(scenario, &["--seeds", "100"]);
    assert_atomic_and_finished(&results);
    assert!(mean(&results, "committed") > 5.0 && mean(&results, "elections") > 2.0);
}
