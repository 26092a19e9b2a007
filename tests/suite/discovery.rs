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
        // The only instance of eight that is dead is called every two seconds.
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
