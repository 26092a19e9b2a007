//! Scenarios as tests, for crates that bring their own models.

use crate::{
    explore::{Body, Heading, Progress, Results, Runner},
    kernel::trace::{What, is_kernel_event},
    model::Registry,
    render::{failure::Failure, tables},
    scenario::{Options, Scenario, Variant},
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

/// Looks for mistakes in the model itself, on three seeds of each variant of a scenario.
///
/// # Panics
///
/// If a seed's run depends on the runs before it or on being traced, as when a model keeps state
/// in a `static`. If it uses an event or a kind of message that it does not declare, which no fault
/// could name. With the reason, if the scenario is invalid or a run panics.
#[track_caller]
pub fn check_model(registry: &Registry, toml_text: &str) {
    let checked = parse(registry, toml_text).and_then(|scenario| {
        scenario.variants.iter().try_for_each(|variant| check_variant(&scenario, variant))
    });
    if let Err(failure) = checked {
        panic!("{}", failure.message);
    }
}

fn check_variant(scenario: &Scenario, variant: &Variant) -> Result<(), Failure> {
    let Variant { name, model, .. } = variant;
    let run = |seed, traced| {
        variant.run(seed, traced).map_err(|abort| Failure::aborted(abort, scenario, name, seed))
    };
    let untraced = [run(0, false)?, run(1, false)?, run(2, false)?];
    for first in untraced.into_iter().rev() {
        let mut again = run(first.seed, true)?;
        let trace = again.trace.take().expect("it was traced");
        if format!("{first:?}") != format!("{again:?}") {
            let message = format!("seed {} of variant {name} does not repeat", first.seed);
            return Err(Failure::input(message, "take state, time and chance only from `Node`"));
        }
        let about = &model.entry.about;
        let events = trace.records.iter().filter_map(|record| match record.what {
            What::Event { name, is_remark: true, .. } => Some((name, &about.remarks)),
            What::Event { name, .. } => Some((name, &about.events)),
            _ => None,
        });
        let messages = trace.messages.iter().map(|message| (message.kind, &about.messages));
        for (used, declared) in events.chain(messages) {
            if !is_kernel_event(used)
                && !about.is_programmed
                && declared.iter().all(|term| term.name != used)
            {
                let message = format!("variant {name} uses `{used}`, which is not declared");
                return Err(Failure::input(message, "add it in the model's `declare`"));
            }
        }
    }
    Ok(())
}

fn parse(registry: &Registry, text: &str) -> Result<Scenario, Failure> {
    Ok(Scenario::parse(registry, "scenario.toml", text, &Options::default())?)
}

fn run(registry: &Registry, text: &str) -> Result<Results, Failure> {
    let scenario = parse(registry, text)?;
    let heading = Heading::new(&scenario, "run", &[], scenario.seeds.clone());
    let progress = Progress::default();
    let result =
        Runner::new(None, &progress)?.scenario(&scenario, heading, scenario.seeds.clone(), false);
    let result = result.map_err(|stop| Failure::stopped(stop, &scenario))?;
    Ok(Results::new(Body::Run(vec![result])))
}
