//! The flags that every command with a scenario takes.

use super::Failure;
use crate::{
    kernel::plan::MAX_STEPS,
    model::Registry,
    scenario::{self, Options, Scenario},
};

/// The agenda numbers its entries in 38 bits.
const MOST_STEPS: u64 = 10_000_000_000;

#[derive(clap::Args, Clone)]
pub(super) struct Overlay {
    /// Take only this variant (repeatable)
    #[arg(long = "variant", value_name = "NAME")]
    pub variants: Vec<String>,
    /// Change a setting, as in params.ttl=10s (repeatable)
    #[arg(long = "set", value_name = "PATH=VALUE")]
    pub sets: Vec<String>,
    /// The limit on kernel steps in one run
    #[arg(long, value_name = "N", default_value_t = MAX_STEPS, value_parser = clap::value_parser!(u64).range(1..=MOST_STEPS))]
    pub max_events: u64,
}

impl Overlay {
    /// Loads one file or built-in.
    pub fn load(&self, registry: &Registry, origin: &str) -> Result<Scenario, Failure> {
        let options = Options {
            sets: self.sets.clone(),
            variants: self.variants.clone(),
            max_steps: self.max_events,
        };
        Ok(Scenario::load(registry, origin, &options)?)
    }

    /// The words that choose the same variants again.
    pub fn variant_flags(&self) -> Vec<String> {
        self.variants.iter().flat_map(|name| ["--variant".into(), name.clone()]).collect()
    }

    /// Loads files, built-ins and folders.
    pub fn load_all(
        &self,
        registry: &Registry,
        origins: &[String],
    ) -> Result<Vec<Scenario>, Failure> {
        let files =
            origins.iter().map(|origin| scenario::expand(origin)).collect::<Result<Vec<_>, _>>()?;
        files.iter().flatten().map(|file| self.load(registry, file)).collect()
    }
}

pub(super) fn invariant_or_first(
    named: Option<&str>,
    scenario: &Scenario,
) -> Result<String, Failure> {
    let first = scenario.variants[0].model.criteria.invariants.first();
    let name = named.or(first.map(|invariant| invariant.name));
    name.map(String::from).ok_or_else(|| Failure::bare("the model has no invariant to keep"))
}

/// Reads `0.007` or `0.7%`.
pub(super) fn parse_number(text: &str) -> Option<f64> {
    // Moving the point in the text keeps the two the same number.
    let number = text.strip_suffix('%').map_or(text.into(), |share| format!("{}e-2", share.trim()));
    number.parse().ok()
}
