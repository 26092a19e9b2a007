//! Pictures of state, in storyboards and in what `replay` exports.

use super::timelines::{assert_shows, drawn, flaws, read};
use crate::support::splitbrain;

fn storyboard(args: &[&str]) -> String {
    read(&drawn(args), "storyboard.svg")
}

#[test]
fn figure_8_has_five_logs_and_keeps_those_of_crashed_servers() {
    let svg = storyboard(&["raft-old-term-commit"]);
    assert_shows(
        &svg,
        &["node-1", "node-5", "log terms", "down", "committed", "on disk", "✗ committed-stays"],
    );
}

#[test]
fn a_failover_shows_the_write_that_was_never_sent() {
    let svg = storyboard(&["redis-failover"]);
    assert_shows(&svg, &["unreplicated writes", "lock = client-1", "none"]);
}

#[test]
fn a_lease_runs_down_by_its_own_nodes_clock() {
    let args = ["replay", "redlock-clock-drift", "--variant", "fast-majority", "--seed", "2"];
    assert!(splitbrain(&args).ok().contains("3 of 5 grants"));
    assert_shows(&storyboard(&args[1..]), &["left", "validity"]);
}

#[test]
fn twin_ids_are_shown_by_their_fields() {
    assert_shows(&storyboard(&["clock-rollback"]), &["time", "worker", "sequence"]);
}

#[test]
fn every_size_is_clean() {
    for size in ["640", "1920x1080"] {
        for name in ["raft-old-term-commit", "travel-booking"] {
            assert_eq!(flaws(&storyboard(&[name, "--size", size])), [""; 0], "{name} at {size}");
        }
    }
}
