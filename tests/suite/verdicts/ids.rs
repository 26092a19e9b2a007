//! The verdicts of the ids models.

use super::{assert_verdicts, random_faults::assert_tolerates};
use crate::support::{mean, run_text};

/// For each model whose ids come over the network: its settings, its clients and its servers.
const SERVICES: [(&str, &str, &str); 4] = [
    ("model = 'auto-increment'\nparams.stride = 3", "client-*", "shard-*"),
    ("model = 'redis-incr'\nparams.command_timeout = '200ms'", "worker-*", "redis-*"),
    ("model = 'segments'\nparams = { step = 10, interval = '10ms' }", "worker-*", "db-*"),
    ("model = 'id-locality'", "worker-*", "db"),
];
const SNOWFLAKE: &str = "model = 'snowflake'\nparams.interval = '10ms'";

/// Runs `model` for 4 s under one fault, and asserts the verdict of `keeps-serving`.
#[track_caller]
fn longest_gap(model: &str, fault: &str, verdict: &str) -> f64 {
    let text = format!("{model}\nduration = '4s'\nfault.f = {{ {fault} }}");
    mean(&assert_verdicts(&text, 3, &[("keeps-serving", verdict)]), "longest_gap")
}

#[test]
fn a_lost_disk_repeats_ids() {
    let cases = [
        ("auto-increment", "stride = 3", "shard-1"),
        ("redis-incr", "persistence = 'always', command_timeout = '100ms'", "redis-1"),
        ("segments", "step = 10, interval = '10ms'", "db-1"),
    ];
    let wiped = |model: &str, params: &str, node: &str| {
        format!(
            "model = '{model}'\nduration = '2s'\nparams = {{ {params} }}
            fault.wipe = {{ kind = 'disk-loss', node = '{node}', at = '1s', for = '10ms' }}\n"
        )
    };
    let both = [("unique-ids", "violated"), ("increasing-ids", "violated")];
    for (model, params, node) in cases {
        assert_verdicts(&wiped(model, params, node), 3, &both);
    }
    let index = wiped("id-locality", "scheme = 'segments', step = 10", "counter");
    assert_verdicts(&index, 3, &both[..1]);

    // The high-water mark goes with the disk.
    let snowflake = wiped("snowflake", "on_rollback = 'refuse', persist = 'ahead'", "worker-1")
        + "fault.step = { kind = 'clock-step', node = 'worker-1', at = '1005ms', by = '-500ms' }";
    assert_verdicts(&snowflake, 3, &both);
    assert_verdicts(&snowflake.replace("disk-loss", "power-loss"), 3, &[("unique-ids", "held")]);
}

#[test]
fn servers_that_are_dead_frozen_or_cut_off_do_not_keep_serving() {
    for (model, clients, servers) in SERVICES {
        let faults = [
            format!("kind = 'crash', node = '{servers}'"),
            format!("kind = 'pause', node = '{servers}'"),
            format!("kind = 'partition', between = ['{clients}', '{servers}']"),
        ];
        for fault in faults {
            assert!(longest_gap(model, &format!("{fault}, at = '1s'"), "violated") > 2.7);
            // An outage that ends is forgiven, and one that has barely begun tells nothing.
            let passing = format!("{fault}, at = '1s', for = '1500ms'");
            assert!(longest_gap(model, &passing, "held") > 1.2, "{model}: {fault}");
            longest_gap(model, &format!("{fault}, at = '3500ms'"), "untested");
        }
    }
}

#[test]
fn workers_that_are_dead_or_frozen_neither_pass_nor_are_blamed() {
    let models = SERVICES.map(|(model, clients, _)| (model, clients));
    let kinds = ["'crash'", "'pause'", "'pause', task = 'main'", "'cancel', task = 'main'"];
    for (model, clients) in models.into_iter().chain([(SNOWFLAKE, "worker-*")]) {
        for kind in kinds {
            let fault = format!("kind = {kind}, node = '{clients}', at = '1s'");
            assert!(longest_gap(model, &fault, "untested") > 2.9, "{model}: {fault}");
        }
        let outlasting = format!("kind = 'pause', node = '{clients}', at = '1s', for = '5s'");
        let text = format!("{model}\nduration = '4s'\nfault.f = {{ {outlasting} }}");
        assert_ne!(
            run_text(&text, &["--seeds", "3"])["invariants"]["keeps-serving"]["verdict"],
            "violated"
        );
    }
}

#[test]
fn refusing_for_good_is_not_serving() {
    let model = format!("{SNOWFLAKE}\nparams.on_rollback = 'refuse'");
    let step = "kind = 'clock-step', node = 'worker-1', at = '1s', by = '-1h'";
    assert!(longest_gap(&model, step, "violated") > 2.9);
}

#[test]
fn a_wait_that_never_ends_counts() {
    let behind = "
        model = 'snowflake'
        duration = '4s'
        settle = '1s'
        params = { workers = 1, interval = '10ms', persist = 'ahead' }
        fault.crash = { kind = 'crash', node = 'worker-1', at = '1s', for = '10ms' }
        fault.step = { kind = 'clock-step', node = 'worker-1', at = '1005ms', by = '-1h' }";
    let stalled = "
        model = 'segments'
        duration = '4s'
        fault.f = { kind = 'pause', node = 'worker-*', task = 'fetch', at = '0s' }";
    for text in [behind, stalled] {
        let results = assert_verdicts(text, 2, &[("keeps-serving", "violated")]);
        assert!(mean(&results, "longest_wait") > 3.9, "{text}");
    }
}

#[test]
fn a_worker_whose_fetch_is_cancelled_fetches_again() {
    let model = SERVICES[2].0;
    let fault = "kind = 'cancel', node = 'worker-*', task = 'fetch', at = '500us'";
    assert!(longest_gap(model, fault, "held") < 0.1);
}

#[test]
fn the_role_primary_follows_a_failover() {
    let model =
        "model = 'segments'\nparams = { step = 10, interval = '10ms', replication = 'sync' }";
    let first =
        format!("{model}\nfault.first = {{ kind = 'crash', node = '@primary', at = '200ms' }}");
    longest_gap(model, "kind = 'crash', node = '@primary', at = '200ms'", "held");
    longest_gap(&first, "kind = 'crash', node = '@primary', at = '2s'", "violated");
}

#[test]
fn correct_generators_tolerate_every_fault_but_a_lost_counter() {
    let keeping_disks = "pause pause-task cancel crash power-loss slow-disk clock-step \
        clock-drift partition delay drop";
    let both = ["unique-ids", "increasing-ids"];
    for remedy in ["refuse", "wait", "logical"] {
        let text = format!(
            "{SNOWFLAKE}\nparams.persist = 'ahead'\nparams.persist_interval = '50ms'
            params.on_rollback = '{remedy}'"
        );
        assert_tolerates(&text, &[(keeping_disks, "*")], &both);
    }
    let services = [
        ("model = 'auto-increment'\nparams.stride = 3", "client-*"),
        ("model = 'redis-incr'\nparams.persistence = 'always'", "worker-*"),
        (
            "model = 'segments'\nparams = { step = 20, interval = '10ms', replication = 'sync' }",
            "worker-*",
        ),
    ];
    for (text, clients) in services {
        assert_tolerates(text, &[(keeping_disks, "*"), ("disk-loss", clients)], &both);
    }
    let index =
        |scheme| format!("model = 'id-locality'\nduration = '2s'\nparams.scheme = '{scheme}'");
    assert_tolerates(&index("uuid-v7"), &[(keeping_disks, "*"), ("disk-loss", "*")], &both[..1]);
    assert_tolerates(&index("segments"), &[(keeping_disks, "*")], &both[..1]);
}
