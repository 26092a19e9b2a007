//! What a story tells, folds and refuses.

use super::{HOSTILE, PAUSE, json};
use crate::support::{run_variant, splitbrain, with_file};
use serde_json::Value;

fn tell(args: &[&str]) -> String {
    with_file("replay", PAUSE, &[&["--seed", "0"], args].concat()).ok()
}

#[track_caller]
pub(super) fn assert_in_order(story: &str, phrases: &[&str]) {
    let mut rest = story;
    for phrase in phrases {
        rest =
            rest.split_once(phrase).unwrap_or_else(|| panic!("no `{phrase}` in turn:\n{story}")).1;
    }
}

#[test]
fn a_story_goes_from_the_fault_to_the_violation() {
    let story = tell(&[]);
    let phrases = [
        "acquires",
        "pauses for 13s (gc)",
        "expires",
        "acquires",
        "✗ mutual-exclusion",
        "resumes",
        "writes 1",
        "stores 1",
        "✗ no-lost-update",
    ];
    assert_in_order(&story, &phrases);
    assert!(story.lines().count() < 50, "{story}");
}

#[test]
fn a_story_tells_the_routine_event_that_set_a_fault_off() {
    let story = crate::support::splitbrain(&["replay", "redlock-pause", "--seed", "1"]).ok();
    assert_in_order(&story, &["client-1  asks every server", "client-1  pauses"]);
}

#[test]
fn a_story_follows_a_woken_holder_until_it_lets_go() {
    let args = ["replay", "zookeeper-session", "--variant", "fencing", "--seed", "0"];
    let story = crate::support::splitbrain(&args).ok();
    assert_in_order(&story, &["client-1  resumes", "client-1  is refused by the store"]);
}

#[test]
fn a_story_goes_on_to_the_remedy() {
    let phrases = ["✗ mutual-exclusion", "resumes", "is refused by the store", "✓ Held"];
    assert_in_order(&tell(&["--variant", "fenced"]), &phrases);
}

#[test]
fn a_folded_line_counts_what_all_spells_out() {
    let (brief, all) = (tell(&["--from", "0s", "--to", "9s"]), tell(&["--all", "--to", "9s"]));
    let refusals = all.split_once("pauses").unwrap().1.matches("does not get the lock").count();
    assert!(refusals > 50);
    assert!(brief.contains(&format!("does not get the lock ({refusals} times")), "{brief}");
    assert!(!all.contains(" sends ") && tell(&["--messages"]).contains(" sends redis-1: "));
}

#[test]
fn a_replay_is_the_run_that_was_counted() {
    let counted = run_variant("gc-pause", "lease-only", &["--seeds", "12"]);
    let breaks = |seed: &u64| {
        let violations = json(&["gc-pause", "--seed", &seed.to_string()])["violations"].take();
        violations.as_array().unwrap().iter().any(|it| it["invariant"] == "no-lost-update")
    };
    let failing: Vec<u64> = (0..12).filter(breaks).collect();
    assert_eq!(counted["invariants"]["no-lost-update"]["violating_seeds"], failing.len());
    assert_eq!(counted["invariants"]["no-lost-update"]["first_seed"], failing[0]);
}

#[test]
fn jsonl_is_in_order_and_every_cause_comes_first() {
    let text =
        splitbrain(&["replay", "raft-mixed-faults", "--seed", "4", "--format", "jsonl"]).ok();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.is_sorted_by_key(|line| line["time_us"].as_i64().unwrap()));
    let records: Vec<_> = lines.iter().filter(|line| line["type"] != "violation").collect();
    for (index, record) in records.iter().enumerate() {
        assert_eq!(record["id"], index);
        let cause = record["cause"].as_u64().map(|cause| records[..index][cause as usize]);
        if record["type"] == "received" || record["type"] == "lost" {
            assert_eq!(cause.unwrap()["type"], "sent");
            assert_eq!(cause.unwrap()["message"], record["message"]);
        }
    }
    assert!(records.iter().any(|record| record["type"] == "lost"));
}

#[test]
fn flags_choose_the_window_and_the_nodes() {
    let run =
        json(&["gc-pause", "--seed", "0", "--from", "5s", "--to", "20s", "--node", "client-*"]);
    let events = run["events"].as_array().unwrap();
    assert!(!events.is_empty());
    for event in events {
        assert!(event["node"].as_str().unwrap().starts_with("client-"));
        assert!((5_000_000..=20_000_000).contains(&event["time_us"].as_i64().unwrap()));
    }
}

#[test]
fn a_title_cannot_drive_the_terminal() {
    let mut command = crate::support::command();
    command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1");
    let output = command.args(["replay", HOSTILE, "--seed", "0"]).output().unwrap();
    let story = String::from_utf8(output.stdout).unwrap();
    let title = story.lines().nth(1).unwrap();
    assert!(story.contains('\u{1b}') && title.contains("时钟回拨") && !title.contains('\u{1b}'));
}

#[test]
fn bad_flags_are_refused() {
    with_file("replay", PAUSE, &[]).refused(&["--seed N"]);
    let replay =
        |args: &[&str]| splitbrain(&[&["replay", "gc-pause", "--seed", "0"], args].concat());
    replay(&["--node", "clint-1"]).refused(&["clint-1", "client-1"]);
    replay(&["--from", "5s", "--to", "2s"]).refused(&["--to 2s"]);
    replay(&["--from=-5s"]).refused(&["before the run"]);
    replay(&["--from", "5"]).refused(&["5s"]);
    replay(&["--from", "9h"]).refused(&["--from", "the run ends"]);
    replay(&["--compare", "--format", "json"]).refused(&["one run"]);
    replay(&["--invariant", "mutual-exclusoin"]).refused(&["mutual-exclusion"]);
    replay(&["--slides"]).refused(&["--out"]);
    replay(&["--variant", "fencng"]).refused(&["fencing"]);
}
