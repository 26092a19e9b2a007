//! The etcd model against outcomes that were observed on etcd 3.4.

use crate::support::{mean, rate, run_text, run_variant, splitbrain};
use serde_json::Value;

/// A variant of `etcd-lease`, with a pause that always outlasts the lease and the second holder.
pub fn lease_results(variant: &str) -> Value {
    run_variant("etcd-lease", variant, &["--seeds", "20", "--set", "fault.holder.for=9s"])
}

/// The shortest and the longest that the dead holder's lease lasted, in seconds.
pub fn lifetimes(variant: &str) -> (f64, f64) {
    let lifetime = &lease_results(variant)["metrics"]["lease_lifetime"];
    (lifetime["min"].as_f64().unwrap(), lifetime["max"].as_f64().unwrap())
}

#[test]
fn a_paused_holder_gets_a_rival_and_loses_an_update() {
    let results = lease_results("paused-holder");
    assert_eq!((rate(&results, "mutual-exclusion"), rate(&results, "no-lost-update")), (1.0, 1.0));
}

#[test]
fn the_create_revision_refuses_the_stale_write() {
    let results = lease_results("revision-checked");
    assert_eq!((rate(&results, "mutual-exclusion"), rate(&results, "no-lost-update")), (1.0, 0.0));
    let args =
        ["--variant", "revision-checked", "--set", "fault.holder.for=9s", "--format", "json"];
    let replay = splitbrain(&[&["replay", "etcd-lease", "--seed", "0"], &args[..]].concat()).json();
    let events = replay["events"].as_array().unwrap();
    let count = |name: &str| events.iter().filter(|event| event["name"] == name).count();
    assert_eq!((count("store.written"), count("store.refused")), (1, 1));
}

#[test]
fn a_waiter_whose_lease_ended_is_told_that_it_holds_the_lock_unless_it_rechecks() {
    assert_eq!(rate(&lease_results("expired-waiter"), "mutual-exclusion"), 1.0);
    let results = lease_results("recheck");
    assert_eq!((rate(&results, "mutual-exclusion"), mean(&results, "acquisitions")), (0.0, 3.0));
}

#[test]
fn a_new_leader_lengthens_a_lease() {
    let (shortest, longest) = lifetimes("dead-holder");
    assert!(5.0 <= shortest && longest < 5.6, "{shortest} to {longest}");
    // A 5 s lease whose leader was killed at 4 s was seen to last 11.6 s.
    let (shortest, longest) = lifetimes("new-leader");
    assert!(10.5 < shortest && shortest < 11.6 && 11.6 < longest, "{shortest} to {longest}");
}

#[test]
fn a_lease_lasts_two_seconds_at_least() {
    let args = ["--seeds", "10", "--set", "params.ttl=100ms"];
    let lifetime = mean(&run_variant("etcd-lease", "dead-holder", &args), "lease_lifetime");
    assert!((2.0..2.6).contains(&lifetime), "{lifetime}");
}

#[test]
fn fenced_work_gets_done_under_mixed_faults() {
    let results = run_variant("etcd-mixed-faults", "fencing", &["--seeds", "40"]);
    assert_eq!((rate(&results, "no-lost-update"), rate(&results, "progress")), (0.0, 0.0));
    assert!(mean(&results, "acquisitions") > 8.0 && mean(&results, "elections") > 1.5);
}

#[test]
fn a_fenced_job_takes_effect_once_in_each_period() {
    for (variant, runs) in [("every-instance", 9.0), ("leader", 3.0), ("fenced", 3.0)] {
        let results = run_variant("singleton-job", variant, &["--seeds", "20"]);
        assert_eq!(mean(&results, "writes"), runs, "{variant}");
    }
}

#[test]
fn pre_vote_keeps_a_server_that_was_cut_off_from_unseating_the_leader() {
    // In some seeds the server that is cut off leads, and one more election is due.
    let scenario = "
        model = 'etcd-lock'
        duration = '20s'
        settle = '5s'
        fault.cut = { kind = 'partition', node = 'etcd-1', at = '5s', for = '8s' }";
    let fewest_elections = |more: &[&str]| {
        let results = run_text(scenario, &[&["--seeds", "10"], more].concat());
        results["metrics"]["elections"]["min"].as_f64().unwrap()
    };
    assert_eq!(fewest_elections(&[]), 2.0);
    assert_eq!(fewest_elections(&["--set", "params.pre_vote=true"]), 1.0);
}
