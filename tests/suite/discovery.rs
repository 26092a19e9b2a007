//! The registries, against the delays that their timers add up to.

use crate::support::*;
use serde_json::Value;

fn extremes(variant: &Value, metric: &str) -> (f64, f64) {
    let read = |end: &str| variant["metrics"][metric][end].as_f64().unwrap();
    (read("min"), read("max"))
}

#[test]
fn a_dead_instance_is_called_for_as_long_as_the_timers_add_up_to() {
    // The death falls half a heartbeat after the last renewal, and each timer adds half its period.
    let cases = [
        ("eureka", 180.0 - 15.0 + 30.0 + 15.0 + 15.0, 300.0, 12.0),
        ("push", 90.0 - 15.0 + 0.5, 91.0, 5.0),
        ("nacos", 15.0 - 2.5 + 2.5, 20.0, 2.0),
    ];
    for (variant, expected, longest, tolerance) in cases {
        // The dead instance is called every two seconds, so its last call is a second early.
        let calls = ["--set", "params.callers=1", "--set", "params.call_interval=250ms"];
        let results =
            run_variant("stale-registry", variant, &[&calls[..], &["--seeds", "40"]].concat());
        let measured = mean(&results, "stale_for") + 1.0;
        assert!((measured - expected).abs() < tolerance, "{variant}: {measured}");
        assert!(extremes(&results, "stale_for").1 < longest + 0.1, "{variant}");
        assert_eq!(mean(&results, "failed_calls").round(), mean(&results, "dead_calls").round());
        assert!(mean(&results, "success_rate") > 0.9, "{variant}");
    }
}

#[test]
fn one_death_puts_a_small_eureka_cluster_into_self_preservation() {
    let args = ["--seeds", "10", "--set", "params.instances=4"];
    let results = run_variant("stale-registry", "eureka", &args);
    assert!(extremes(&results, "stale_for").0 > 320.0);
}

#[test]
fn self_preservation_ends_when_the_survivors_are_enough() {
    let args = ["--seeds", "10", "--set", "params.instances=20"];
    let results = run_variant("self-preservation", "preserve", &args);
    assert_eq!(rate(&results, "dead-forgotten"), 0.0);
    assert_eq!(mean(&results, "healthy_evictions"), 0.0);
    assert!(mean(&results, "success_rate") > 0.9);
}

#[test]
fn a_period_of_zero_is_refused() {
    for model in ["eureka", "nacos", "push-registry"] {
        let text = format!("model = \"{model}\"\nparams.heartbeat = \"0s\"\n");
        with_file("check", &text, &[]).refused(&["heartbeat", "1ms"]);
    }
}

#[test]
fn a_partition_costs_zookeeper_its_look_ups_and_eureka_its_freshness() {
    let run = |variant| {
        run_variant("registry-partition", variant, &["--seeds", "10", "--set", "duration=4min"])
    };
    let (cp, cached, ap) = (run("zookeeper"), run("zookeeper-cached"), run("eureka"));
    // One caller asks every two seconds through two minutes, and then needs a server again.
    assert!((58.0..70.0).contains(&mean(&cp, "refused_lookups")));
    // A session of 30 s, half a tick for a follower to report it, and a tick of rounding.
    assert!(extremes(&cp, "stale_for").1 < 33.1);
    assert!(mean(&ap, "stale_answers") > 5.0 * mean(&cp, "stale_answers"));
    // At worst, one instance of six is dead.
    assert!(mean(&ap, "success_rate") > 5.0 / 6.0);
    assert!(mean(&cached, "success_rate") > 5.0 / 6.0);
    assert!(mean(&cp, "success_rate") < 0.6);
}

#[test]
fn an_instance_whose_session_expired_registers_again() {
    let text = r#"
        model = "zookeeper-registry"
        duration = "3min"
        settle = "1s"
        params = { instances = 1, callers = 1, warm_up = "2min" }
        fault.gc = { kind = "pause", node = "instance-1", at = "10s", for = "1min" }
    "#;
    let results = run_text(text, &["--seeds", "5"]);
    assert_eq!(mean(&results, "expired_sessions"), 1.0);
    assert_eq!(mean(&results, "success_rate"), 1.0);
}
