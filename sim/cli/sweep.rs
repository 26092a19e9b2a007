//! `sweep`: every variant at each value of one or two settings.

use super::{
    Failure,
    args::Overlay,
    present::{Presentation, status, without_junit},
    progress::Jobs,
    seeds::Seeds,
};
use crate::{
    explore::{self, Body, Heading, MAX_SAVED_BYTES, Results},
    model::Registry,
    scenario::{Axis, Scenario},
};
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(mut_arg("format", without_junit))]
pub(super) struct Args {
    /// A scenario file, or the name of a built-in scenario
    scenario: String,
    /// A setting to vary in place of the scenario's sweep: PATH=FROM..TO:STEPS or PATH=A,B,C. Give
    /// it twice for a grid
    #[arg(long, value_name = "PATH=VALUES")]
    vary: Vec<String>,
    #[command(flatten)]
    overlay: Overlay,
    #[command(flatten)]
    seeds: Seeds,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    presentation: Presentation,
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let scenario = args.overlay.load(registry, &args.scenario)?;
    args.presentation.prepare(false)?;
    args.vary.iter().try_for_each(|vary| refuse_if_set(&scenario, vary))?;
    let varied = args.vary.iter().map(|vary| Axis::parse(vary)).collect::<Result<Vec<_>, _>>()?;
    let axes = if varied.is_empty() { &scenario.sweep } else { &varied };

    let size =
        explore::saved_size(&scenario, axes).map_err(|stop| Failure::stopped(stop, &scenario))?;
    if size > MAX_SAVED_BYTES && args.presentation.writes_json() {
        return Err(Failure::input(
            "this sweep's JSON could pass the limit of 1 GiB for saved results",
            "use fewer steps, take some of the variants with --variant, or use --format csv with no --out",
        ));
    }
    let mut flags = [args.overlay.variant_flags(), args.seeds.flags()].concat();
    flags.extend(args.vary.iter().flat_map(|vary| ["--vary".into(), vary.clone()]));
    let heading = Heading::new(&scenario, "sweep", &flags, args.seeds.all(&scenario));
    let results = args.jobs.watch(|runner| {
        let sweep = explore::sweep(runner, &scenario, heading, axes, args.seeds.share(&scenario));
        let body = Body::Sweep(sweep.map_err(|stop| Failure::stopped(stop, &scenario))?);
        let interrupted = runner.is_interrupted();
        Ok(Results { shard: args.seeds.shard, interrupted, ..Results::new(body) })
    })?;
    args.presentation.show(&results, &[scenario])?;
    Ok(status(&results))
}

/// A setting that is both varied and set would have one of the two ignored.
pub(super) fn refuse_if_set(scenario: &Scenario, vary: &str) -> Result<(), Failure> {
    let path = |setting: &str| setting.split('=').next().unwrap_or_default().trim().to_owned();
    match scenario.sets.iter().any(|set| path(set) == path(vary)) {
        true => Err(Failure::input(
            format!("`{}` is given to both --set and --vary", path(vary)),
            "leave one out",
        )),
        false => Ok(()),
    }
}
