//! Scenarios as tests, for crates that bring their own models.

use crate::{
    explore::{Body, Heading, Progress, Results, Runner},
    model::Registry,
    render::{failure::Failure, tables},
    scenario::{Options, Scenario},
};

/// Runs every variant of the scenario in `toml_text` over its seeds. Call it from a `#[test]`.
///
/// Paths in the text are relative to the working folder, which for a test is its package's.
///
/// # Panics
///
/// With the table of verdicts, if an expectation is unmet. With the reason, if the scenario is
/// invalid or a run panics.
#[track_caller]
pub fn check_scenario(registry: &Registry, toml_text: &str) {
    match run(registry, toml_text) {
        Ok(results) if results.has_failed() => {
            panic!("{}", anstream::adapter::strip_str(&tables::text(&results)))
        }
        Ok(_) => {}
        Err(failure) => panic!("{}", failure.message),
    }
}

fn run(registry: &Registry, text: &str) -> Result<Results, Failure> {
    let scenario = Scenario::parse(registry, "scenario.toml", text, &Options::default())?;
    let heading = Heading::new(&scenario, "run", &[], scenario.seeds.clone());
    let progress = Progress::default();
    let result =
        Runner::new(None, &progress)?.scenario(&scenario, heading, scenario.seeds.clone(), false);
    let result = result.map_err(|stop| Failure::stopped(stop, &scenario))?;
    Ok(Results::new(Body::Run(vec![result])))
}
