//! `shrink`: a minimal reproduction of one failing seed.

use super::{Failure, args::Overlay, files, progress::Jobs};
use crate::{
    explore::{self, Shrunk},
    model::Registry,
    render::tables,
};
use std::{path::PathBuf, process::ExitCode};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A scenario file, or the name of a built-in scenario
    scenario: String,
    /// A seed that violates an invariant [default: a reproduction's own]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where to write the reproduction
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The invariant to keep broken [default: the first to break]
    #[arg(long, value_name = "NAME")]
    invariant: Option<String>,
    #[command(flatten)]
    overlay: Overlay,
    #[command(flatten)]
    jobs: Jobs,
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let scenario = args.overlay.load(registry, &args.scenario)?;
    if args.overlay.variants.len() > 1 {
        return Err(Failure::input("`shrink` takes one run", "give --variant once"));
    }
    let seed = args.seed.or(scenario.replay.as_ref().map(|replay| replay.seed));
    let seed =
        seed.ok_or_else(|| Failure::input("there is no seed", "add --seed N, as `run` prints it"))?;
    files::check_target(&args.out, "--out", &args.scenario)?;

    let shrunk: Shrunk = args.jobs.watch(|runner| {
        let shrunk =
            explore::shrink(runner, &scenario.variants[0], seed, args.invariant.as_deref());
        shrunk.map_err(|stop| Failure::stopped(stop, &scenario))
    })?;
    files::write(&args.out, shrunk.after.reproduction(&scenario, &shrunk.outcome)?)?;
    // On a device, such as standard output itself, the file must stand alone.
    if args.out.is_file() {
        files::print(&tables::shrunk(&scenario.name, &shrunk, &args.out.display().to_string()))?;
    }
    Ok(ExitCode::SUCCESS)
}
