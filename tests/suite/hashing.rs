//! Key placements against test vectors and closed forms.

use crate::support::*;
use serde_json::Value;

/// Counts where the keys go, with no traffic.
fn census(params: &str, seeds: u32) -> Value {
    let scenario = format!(
        "model = \"cache-ring\"\nduration = \"10ms\"\nparams = {{ clients = 0, warm = false, {params} }}"
    );
    run_text(&scenario, &["--seeds", &seeds.to_string()])
}

#[test]
fn moved_fractions_match_the_vectors() {
    let vectors = [("ring", 3, 0.22748), ("modulo", 3, 0.75243), ("modulo", 10, 0.90849)];
    for (placement, nodes, expected) in vectors {
        let params = format!(
            "placement = '{placement}', nodes = {nodes}, add = 1, keys = 100000, names = 'letters'"
        );
        let moved = mean(&census(&params, 1), "moved_fraction");
        assert!((moved - expected).abs() < 2e-6, "{placement} on {nodes} moved {moved}");
    }
}

#[test]
fn a_newcomer_takes_only_its_share() {
    for placement in ["ring", "rendezvous", "jump", "slots"] {
        for nodes in [3, 10] {
            let params =
                format!("placement = '{placement}', nodes = {nodes}, add = 1, keys = 10000");
            let moved = mean(&census(&params, 12), "moved_fraction");
            let share = 1.0 / f64::from(nodes + 1);
            assert!((moved / share - 1.0).abs() < 0.12, "{placement} on {nodes} moved {moved}");
        }
    }
}

#[test]
fn a_ring_is_as_uneven_as_the_formula_says() {
    let (nodes, keys) = (20.0, 20_000.0);
    for points in [1.0_f64, 10.0, 100.0] {
        let params =
            format!("placement = 'ring', nodes = {nodes}, points = {points}, keys = {keys}");
        let run = census(&params, 40);
        let variance = (nodes - 1.0) / (nodes * points + 1.0);
        assert!((mean(&run, "imbalance_formula") - variance.sqrt()).abs() < 1e-5);
        // A finite number of keys adds a multinomial's variance.
        let expected = (variance + (nodes - 1.0) / keys).sqrt();
        let measured = mean(&run, "imbalance");
        assert!(
            (measured / expected - 1.0).abs() < 0.12,
            "{points} points: {measured}, {expected}"
        );
    }
}

#[test]
fn a_ring_serves_every_read_while_modulo_fails_some() {
    for (modulo, ring) in [("modulo", "ring"), ("modulo-death", "ring-death")] {
        let [modulo, ring] = [modulo, ring]
            .map(|variant| run_variant("cache-avalanche", variant, &["--seeds", "3"]));
        assert!(mean(&modulo, "failed_reads") > 50.0);
        assert_eq!(mean(&ring, "failed_reads"), 0.0);
        assert!(mean(&ring, "reads") > 2500.0);
        assert!(mean(&ring, "hit_rate") > mean(&modulo, "hit_rate") + 0.1);
    }
}

#[test]
fn copies_of_a_hot_key_spread_its_load_and_go_stale_for_a_bounded_time() {
    let [one, suffixes, local] = ["one-copy", "suffixes", "local-cache"]
        .map(|variant| run_variant("hot-key", variant, &["--seeds", "4"]));
    for remedy in [&suffixes, &local] {
        assert!(mean(remedy, "cache_load") < 0.65 * mean(&one, "cache_load"));
        assert_eq!(mean(remedy, "reads"), mean(&one, "reads"));
    }
    assert!(mean(&suffixes, "staleness") < 0.1);
    assert!((0.1..0.25).contains(&mean(&local, "staleness")));
}
