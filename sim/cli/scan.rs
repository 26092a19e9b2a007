//! `scan`: one fault at each event of a run.

use super::{
    Failure,
    args::Overlay,
    present::{Presentation, without_junit},
    progress::{Jobs, note},
};
use crate::{
    explore::{self, Body, Heading, Results, Scan},
    model::Registry,
};
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(mut_arg("format", without_junit))]
pub(super) struct Args {
    /// A scenario file, or the name of a built-in scenario
    scenario: String,
    /// The fault to move. With no `node` of its own, it hits the node that emits each event
    #[arg(long, value_name = "NAME")]
    fault: String,
    /// The run to scan [default: the scenario's first seed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Leave the scenario's other faults on
    #[arg(long)]
    keep_faults: bool,
    #[command(flatten)]
    overlay: Overlay,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    presentation: Presentation,
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let scenario = args.overlay.load(registry, &args.scenario)?;
    args.presentation.prepare(false)?;
    let recorded = scenario.replay.as_ref().map(|replay| replay.seed);
    let seed = args.seed.or(recorded).unwrap_or(scenario.seeds.start);
    let scan = Scan { fault: args.fault, seed, keep_faults: args.keep_faults };

    let mut flags = args.overlay.variant_flags();
    flags.extend(["--fault".into(), scan.fault.clone(), "--seed".into(), seed.to_string()]);
    flags.extend(scan.keep_faults.then(|| "--keep-faults".into()));
    let heading = Heading::new(&scenario, "scan", &flags, seed..seed.saturating_add(1));
    let result = args.jobs.watch(|runner| {
        explore::scan(runner, &scenario, heading, &scan)
            .map_err(|stop| Failure::stopped(stop, &scenario))
    })?;
    for variant in scenario.variants.iter().filter(|it| !it.fault_keys.contains(&scan.fault)) {
        note(&format!("`{}` is left out: it has no fault `{}`.", variant.name, scan.fault));
    }
    args.presentation.show(&Results::new(Body::Scan(result)), &[scenario])?;
    Ok(ExitCode::SUCCESS)
}
