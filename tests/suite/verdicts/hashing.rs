//! The verdicts of the hashing models.

use super::{assert_verdicts, random_faults::assert_tolerates};
use crate::support::{mean, run_text};

/// Four seconds of reads and writes of a few keys, with these `params` and `faults` added.
fn ring(params: &str, faults: &str) -> String {
    format!(
        "model = 'cache-ring'\nduration = '4s'\n{faults}
        [params]\nplacement = 'ring'\nkeys = 6\nrate = 100\nwrite_share = 0.2\n{params}"
    )
}

#[test]
fn a_database_that_loses_its_disk_makes_old_values_look_new() {
    // Versions start again from 1, so the caches keep what they have.
    let wipe = "fault.f = { kind = 'disk-loss', node = 'db', at = '2s', for = '10ms' }";
    let results = assert_verdicts(&ring("", wipe), 3, &[("fresh-reads", "violated")]);
    assert!(mean(&results, "stale_reads") > 50.0);
    let restart = wipe.replace("disk-loss", "power-loss");
    assert_verdicts(&ring("", &restart), 3, &[("fresh-reads", "held")]);
}

#[test]
fn a_server_that_wakes_to_a_backlog_sheds_it() {
    for (node, invariant) in [("db", "no-database-overload"), ("cache-*", "no-cache-overload")] {
        let params = "db_capacity = 60\ncache_capacity = 150\nnodes = 1";
        assert_verdicts(&ring(params, ""), 3, &[(invariant, "held")]);
        let pause =
            format!("fault.f = {{ kind = 'pause', node = '{node}', at = '1s', for = '2s' }}");
        assert_verdicts(&ring(params, &pause), 3, &[(invariant, "violated")]);
    }
}

#[test]
fn servers_that_are_dead_frozen_or_cut_off_do_not_keep_serving() {
    let outages = [
        ("kind = 'crash', node = ['cache-*', 'db']", "violated"),
        ("kind = 'pause', node = ['cache-*', 'db']", "violated"),
        ("kind = 'cancel', node = ['cache-*', 'db'], task = 'main'", "violated"),
        ("kind = 'partition', node = 'client-1'", "violated"),
        ("kind = 'crash', node = '*'", "untested"),
        ("kind = 'pause', node = '*'", "untested"),
        ("kind = 'pause', node = 'client-*', task = 'request'", "untested"),
        ("kind = 'cancel', node = 'client-*', task = 'main'", "untested"),
    ];
    for (fault, verdict) in outages {
        let text = ring("", &format!("fault.f = {{ {fault}, at = '1s' }}"));
        let results = assert_verdicts(&text, 2, &[("keeps-serving", verdict)]);
        assert!(mean(&results, "longest_gap") > 2.9, "{fault}");
    }
    let passing =
        "fault.f = { kind = 'crash', node = ['cache-*', 'db'], at = '1s', for = '1500ms' }";
    assert_verdicts(&ring("", passing), 3, &[("keeps-serving", "held")]);
}

#[test]
fn warm_caches_do_not_hide_that_every_write_fails() {
    let text = ring("", "fault.f = { kind = 'crash', node = 'db', at = '1s' }");
    let results = assert_verdicts(&text, 3, &[("keeps-serving", "violated")]);
    assert_eq!(mean(&results, "failed_reads"), 0.0);
    assert!(mean(&results, "failed_writes") > 40.0);
}

#[test]
fn clients_that_never_start_fail_all_their_reads() {
    let text = ring("", "fault.f = { kind = 'crash', node = 'registry', at = '0s' }");
    let results = assert_verdicts(&text, 2, &[("keeps-serving", "violated")]);
    assert!((300.0..=320.0).contains(&mean(&results, "failed_reads")), "{results}");
}

#[test]
fn the_load_on_a_server_does_not_fall_because_it_is_dead() {
    for (node, metric) in [("db", "database_load"), ("cache-*", "cache_load")] {
        let load = |faults: &str| mean(&run_text(&ring("", faults), &["--seeds", "3"]), metric);
        let dead = load(&format!("fault.f = {{ kind = 'crash', node = '{node}', at = '0s' }}"));
        assert!(dead > 0.75 * load(""), "{metric}: {dead}");
    }
}

/// A cache that leaves and comes back, or restarts under a slow reader, does serve old values.
#[test]
fn reads_are_fresh_while_the_ring_stands_and_the_caches_keep_their_memory() {
    let allowed = [
        ("pause pause-task cancel slow-disk clock-step clock-drift partition delay drop", "*"),
        ("crash power-loss", "db"),
        ("crash power-loss", "registry"),
        ("crash power-loss disk-loss", "client-*"),
    ];
    // The pings of the first round are the last, so no cache is ever taken out.
    let text = ring("down_after = '1h'\ndb_capacity = 10000", "");
    let invariants = ["fresh-reads", "no-database-overload", "no-cache-overload"];
    assert_tolerates(&text, &allowed, &invariants);
}
