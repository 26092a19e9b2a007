//! `run`: every variant over the seeds.

use super::{
    Failure,
    args::Overlay,
    present::{Presentation, status},
    progress::Jobs,
    seeds::Seeds,
};
use crate::{
    explore::{Body, Heading, Results, Runner, ScenarioResult, Stop},
    model::Registry,
    scenario::Scenario,
};
use std::process::ExitCode;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Scenario files, folders of them, or names of built-in scenarios
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<String>,
    #[command(flatten)]
    overlay: Overlay,
    #[command(flatten)]
    seeds: Seeds,
    /// End each variant at the lowest seed that violates an invariant
    #[arg(long, conflicts_with = "shard")]
    stop_on_violation: bool,
    /// Fail if an enabled fault fires in no seed, as `strict = true` does
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    presentation: Presentation,
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let mut scenarios = args.overlay.load_all(registry, &args.scenarios)?;
    for variant in scenarios.iter_mut().flat_map(|scenario| &mut scenario.variants) {
        variant.is_strict |= args.strict;
    }
    args.presentation.prepare(true)?;
    let results = args.jobs.watch(|runner| {
        let runs = scenarios.iter().map(|scenario| {
            let seeds = args.seeds.share(scenario);
            (seeds.end - seeds.start).saturating_mul(scenario.variants.len() as u64)
        });
        runner.expect(runs.fold(0, u64::saturating_add));
        let each = |scenario| {
            run_one(&args, runner, scenario).map_err(|stop| Failure::stopped(stop, scenario))
        };
        let body = Body::Run(scenarios.iter().map(each).collect::<Result<_, _>>()?);
        let interrupted = runner.is_interrupted();
        Ok(Results { shard: args.seeds.shard, interrupted, ..Results::new(body) })
    })?;
    args.presentation.show(&results, &scenarios)?;
    Ok(status(&results))
}

fn run_one(args: &Args, runner: &Runner, scenario: &Scenario) -> Result<ScenarioResult, Stop> {
    let mut flags = [args.overlay.variant_flags(), args.seeds.flags()].concat();
    flags.extend(args.stop_on_violation.then(|| "--stop-on-violation".into()));
    flags.extend(args.strict.then(|| "--strict".into()));
    let heading = Heading::new(scenario, "run", &flags, args.seeds.all(scenario));
    runner.scenario(scenario, heading, args.seeds.share(scenario), args.stop_on_violation)
}
