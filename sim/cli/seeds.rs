//! `--seeds` and `--shard`.

use crate::{
    explore::Shard,
    scenario::{Scenario, parse_seeds},
};
use std::ops::Range;

#[derive(clap::Args)]
pub(super) struct Seeds {
    /// N for seeds 0 to N−1, or A..B with B left out [default: the scenario's]
    #[arg(long, value_name = "N|A..B", value_parser = parse_seeds)]
    seeds: Option<Range<u64>>,
    /// Run only part I of N of the seeds, from 1; `merge` joins the parts
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

impl Seeds {
    /// The seeds of all shards together.
    pub fn all(&self, scenario: &Scenario) -> Range<u64> {
        self.seeds.as_ref().unwrap_or(&scenario.seeds).clone()
    }

    /// The seeds to run here.
    pub fn share(&self, scenario: &Scenario) -> Range<u64> {
        let all = self.all(scenario);
        self.shard.map_or(all.clone(), |shard| shard.share(&all))
    }

    pub fn flags(&self) -> Vec<String> {
        self.seeds.iter().flat_map(flag).collect()
    }
}

/// The words that ask for these seeds.
pub(super) fn flag(seeds: &Range<u64>) -> [String; 2] {
    ["--seeds".into(), if seeds.start == 0 { seeds.end.to_string() } else { format!("{seeds:?}") }]
}
