//! The verdicts of the discovery models.

use super::{assert_verdicts, random_faults::assert_tolerates};
use crate::support::{mean, rate, run_variant};

const REGISTRIES: [&str; 4] = ["eureka", "push-registry", "nacos", "zookeeper-registry"];

fn scenario(model: &str, rest: &str) -> String {
    format!("model = '{model}'\n{rest}")
}

#[test]
fn dead_forgotten_is_untested_until_an_instance_has_been_dead_for_too_long() {
    let cases = [
        "duration = '100s'\nfault.f = { kind = 'crash', at = '91s', node = 'instance-*' }",
        "duration = '200s'",
        // No registry ever knew of this one.
        "duration = '200s'\nfault.f = { kind = 'crash', at = '0s', node = 'instance-1' }",
    ];
    for model in REGISTRIES {
        for case in cases {
            assert_verdicts(&scenario(model, case), 3, &[("dead-forgotten", "untested")]);
        }
    }
}

#[test]
fn an_empty_list_has_forgotten_the_dead_and_serves_nobody() {
    let case = "fault.f = { kind = 'crash', at = '91s', node = 'instance-*' }";
    let expected = [("dead-forgotten", "held"), ("keeps-serving", "violated")];
    for model in ["push-registry", "nacos", "zookeeper-registry"] {
        assert_verdicts(&scenario(model, case), 3, &expected);
    }
}

#[test]
fn a_caller_fetches_when_it_starts() {
    let cases = [
        "params.warm_up = '10s'",
        "fault.restart = { kind = 'crash', node = 'caller-1', at = '100s', for = '1s' }",
    ];
    let expected = ["lookups-answered", "healthy-listed", "keeps-serving"].map(|it| (it, "held"));
    for model in REGISTRIES {
        for case in cases {
            assert_verdicts(&scenario(model, case), 10, &expected);
        }
    }
}

#[test]
fn a_caller_that_has_just_started_hears_of_a_death_at_once() {
    let text = "
        duration = '3min'
        params = { refresh = '1h', max_staleness = '25s', warm_up = '10s' }
        fault.death = { kind = 'crash', node = 'instance-1', at = '30s' }";
    assert_verdicts(&scenario("nacos", text), 5, &[("dead-forgotten", "held")]);
}

#[test]
fn a_caller_that_starts_while_the_registry_is_down_gets_no_list() {
    let text = "
        duration = '2min'
        fault.down = { kind = 'crash', node = 'registry-*', at = '95s' }
        fault.restart = { kind = 'crash', node = 'caller-1', at = '100s', for = '1s' }";
    for model in REGISTRIES {
        assert_verdicts(&scenario(model, text), 3, &[("lookups-answered", "violated")]);
    }
}

#[test]
fn a_frozen_registry_leaves_the_dead_in_every_cache() {
    let text = "
        duration = '4min'
        fault.frozen = { kind = 'pause', node = 'registry-*', at = '95s' }
        fault.death = { kind = 'crash', node = 'instance-1', at = '100s' }";
    for model in REGISTRIES {
        assert_verdicts(&scenario(model, text), 3, &[("dead-forgotten", "violated")]);
    }
}

#[test]
fn a_registry_that_loses_its_memory_drops_healthy_instances_without_evicting_any() {
    let text = "
        duration = '3min'
        params = { cache = false, call_interval = '200ms' }
        fault.wipe = { kind = 'disk-loss', node = 'registry-*', at = '100s', for = '1s' }";
    for model in REGISTRIES {
        let results = assert_verdicts(&scenario(model, text), 3, &[("healthy-listed", "violated")]);
        assert_eq!(mean(&results, "healthy_evictions"), 0.0, "{model}");
    }
}

#[test]
fn a_service_that_is_dead_frozen_or_cut_off_does_not_keep_serving() {
    let outages = [
        ("kind = 'crash', node = 'instance-*'", "violated"),
        ("kind = 'pause', node = 'instance-*'", "violated"),
        ("kind = 'cancel', node = 'instance-*', task = 'service'", "violated"),
        ("kind = 'partition', node = 'caller-1'", "violated"),
        ("kind = 'crash', node = '*'", "untested"),
        ("kind = 'pause', node = 'caller-*', task = 'call'", "untested"),
    ];
    for model in REGISTRIES {
        for (fault, verdict) in outages {
            let text = format!("duration = '200s'\nfault.f = {{ {fault}, at = '120s' }}");
            let results =
                assert_verdicts(&scenario(model, &text), 2, &[("keeps-serving", verdict)]);
            assert!(mean(&results, "longest_gap") >= 79.9, "{model}: {fault}");
        }
    }
}

#[test]
fn eureka_expects_renewals_by_its_own_setting() {
    let dead_called = |expected: &str| {
        let settings = ["params.heartbeat=10s", &format!("params.expected_heartbeat={expected}")];
        let args = ["--seeds", "10", "--set", settings[0], "--set", settings[1]];
        rate(&run_variant("self-preservation", "preserve", &args), "dead-forgotten")
    };
    // Six survivors send 36 renewals a minute. The threshold for eight is 13, or 40 at 10 s.
    assert_eq!([dead_called("30s"), dead_called("10s")], [0.0, 1.0]);

    // Eight instances that beat once a minute never reach 13.
    let slow = "
        params = { heartbeat = '60s', max_staleness = '310s' }
        fault.death = { kind = 'crash', node = 'instance-1', at = '120s' }";
    assert_verdicts(&scenario("eureka", slow), 5, &[("dead-forgotten", "violated")]);
}

/// Nothing here comes between a registry and a running instance, or a caller and the registry.
#[test]
fn no_registry_is_blamed_for_faults_of_its_clients() {
    let allowed = [
        ("crash power-loss disk-loss slow-disk clock-step", "caller-*"),
        ("crash power-loss disk-loss pause slow-disk clock-step", "instance-*"),
    ];
    // Eureka evicts a few at a time, and with self-preservation perhaps never.
    let eureka = "self_preservation = false, renewal_threshold = 0, max_staleness = '301s'";
    let limits =
        [eureka, "max_staleness = '122s'", "max_staleness = '31s'", "max_staleness = '35s'"];
    for (model, limit) in REGISTRIES.into_iter().zip(limits) {
        let text = format!(
            "params = {{ instances = 4, {limit} }}
            fault.death = {{ kind = 'crash', node = 'instance-1', at = '100s' }}"
        );
        let invariants = ["dead-forgotten", "healthy-listed", "lookups-answered"];
        assert_tolerates(&scenario(model, &text), &allowed, &invariants);
    }
}

#[test]
fn look_ups_are_answered_whatever_befalls_the_instances() {
    let kinds = "pause pause-task cancel crash power-loss disk-loss slow-disk clock-step \
        clock-drift partition delay drop";
    for model in REGISTRIES {
        let text = scenario(model, "params = { instances = 2, cache = false }");
        assert_tolerates(&text, &[(kinds, "instance-*")], &["lookups-answered"]);
    }
}
