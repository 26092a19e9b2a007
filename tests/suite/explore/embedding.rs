//! What a crate with a model of its own sees.

use super::PAUSE;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use splitbrain::{check_scenario, models::registry, prelude::*};
use std::rc::Rc;

/// Panics in about one seed in twenty.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
struct Fragile {}

impl Model for Fragile {
    const NAME: &'static str = "fragile";

    fn declare(about: &mut About) {
        about.node("only", "The one node.").task("main", "Throws the die.");
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let only = cluster.node("only");
        cluster.run(only, "main", async |node| assert!(!node.chance("die", 0.05), "unlucky"));
    }
}

fn complaint(registry: &Registry, scenario: &str) -> Option<String> {
    let check = std::panic::AssertUnwindSafe(|| check_scenario(registry, scenario));
    std::panic::catch_unwind(check).err().map(|panic| *panic.downcast::<String>().unwrap())
}

#[test]
fn check_scenario_panics_with_the_verdicts_or_the_reason() {
    assert_eq!(complaint(&registry(), &PAUSE.replace("30s", "60s")), None);
    let table = complaint(&registry(), PAUSE).unwrap();
    assert!(table.contains("default   ✗ "), "{table}");
    assert!(table.contains("mutual-exclusion was expected not to be violated"), "{table}");
    assert!(complaint(&registry(), "model = 'redis-lok'").unwrap().contains("`redis-lock`"));
}

#[test]
fn of_several_seeds_that_panic_the_lowest_is_reported() {
    let registry = Registry::default().with::<Fragile>();
    let run =
        |start, end| complaint(&registry, &format!("model = 'fragile'\nseeds = '{start}..{end}'"));
    for start in [0, 100, 200] {
        let lowest = (start..).find(|&seed| run(seed, seed + 1).is_some()).unwrap();
        let message = run(start, 100_000).unwrap();
        assert!(
            message.starts_with(&format!("seed {lowest} ")) && message.contains("unlucky"),
            "{message}"
        );
    }
}
