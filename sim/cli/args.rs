//! The flags that every command with a scenario takes.

use super::{Failure, program::ProgramArg, progress::note};
use crate::{
    explore::divergence,
    kernel::plan::MAX_STEPS,
    model::Registry,
    render::story,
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
    /// Take the settings that the scenario leaves `open` from this file
    #[arg(long, value_name = "FILE")]
    with: Option<String>,
    #[command(flatten)]
    program: ProgramArg,
    /// The limit on kernel steps in one run
    #[arg(long, value_name = "N", default_value_t = MAX_STEPS, value_parser = clap::value_parser!(u64).range(1..=MOST_STEPS))]
    pub max_events: u64,
}

impl Overlay {
    /// Loads one file or built-in, to be run.
    pub fn load(&self, registry: &Registry, origin: &str) -> Result<Scenario, Failure> {
        let scenario = self.read(&self.program.supply(registry)?, origin)?;
        self.vet(&scenario).map(|()| scenario)
    }

    /// The same for files, built-ins and folders.
    pub fn load_all(
        &self,
        registry: &Registry,
        origins: &[String],
    ) -> Result<Vec<Scenario>, Failure> {
        let scenarios = self.read_all(registry, origins)?;
        scenarios.iter().try_for_each(|scenario| self.vet(scenario)).map(|()| scenarios)
    }

    /// Loads them, and runs nothing.
    pub fn read_all(
        &self,
        registry: &Registry,
        origins: &[String],
    ) -> Result<Vec<Scenario>, Failure> {
        let registry = self.program.supply(registry)?;
        let files =
            origins.iter().map(|origin| scenario::expand(origin)).collect::<Result<Vec<_>, _>>()?;
        files.iter().flatten().map(|file| self.read(&registry, file)).collect()
    }

    fn read(&self, registry: &Registry, origin: &str) -> Result<Scenario, Failure> {
        let options = Options {
            sets: self.sets.clone(),
            variants: self.variants.clone(),
            with: self.with.clone(),
            max_steps: self.max_events,
        };
        Ok(Scenario::load(registry, origin, &options)?)
    }

    /// Refuses an exercise with no program, and a program with no exercise.
    pub fn check_program(&self, scenario: &Scenario) -> Result<(), Failure> {
        let is_exercise = scenario.variants.iter().any(|it| it.model.entry.about.is_programmed);
        match (is_exercise, self.program.is_given()) {
            (true, false) => Err(Failure::no_program(scenario)),
            (false, true) => Err(Failure::input(
                format!("{} has no servers for --program to run", scenario.name),
                "leave it out, or choose a model whose name starts with `exercise-`",
            )),
            _ => Ok(()),
        }
    }

    /// Also refuses a program that does not repeat. A model in Rust gets a warning, since the
    /// commands that ran it before must go on doing so.
    fn vet(&self, scenario: &Scenario) -> Result<(), Failure> {
        self.check_program(scenario)?;
        let mut unsure = scenario.variants.iter().filter(|it| it.model.entry.may_not_repeat());
        let found = unsure.find_map(|it| Some((it, divergence(it, scenario.seeds.start)?)));
        let Some((variant, found)) = found else { return Ok(()) };
        let message = story::divergence(&scenario.name, variant, &found);
        if self.program.is_given() {
            return Err(Failure { message, status: 2 });
        }
        note(&format!("warning: {message}"));
        Ok(())
    }

    /// The words that choose the same variants again.
    pub fn variant_flags(&self) -> Vec<String> {
        self.variants.iter().flat_map(|name| ["--variant".into(), name.clone()]).collect()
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
