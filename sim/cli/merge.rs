//! `merge`: joins the results of shards.

use super::{Failure, plot::read, present::Presentation};
use crate::explore::{self, Body};
use std::{path::PathBuf, process::ExitCode};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Every shard's JSON, or the folder that its --out wrote, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Exit with 1 if an expectation is unmet, as `run` does
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    presentation: Presentation,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let files = args.files.iter().map(|file| Ok((file.display().to_string(), read(file)?)));
    let results = explore::merge(files)?;
    let has_verdicts = matches!(results.body, Body::Run(_));
    if args.check && !has_verdicts {
        return Err(Failure::input(
            "a sweep or a risk has no expectations to judge",
            "leave out --check",
        ));
    }
    args.presentation.prepare(has_verdicts)?;
    args.presentation.show(&results, &[])?;
    Ok(u8::from(args.check && results.has_failed()).into())
}
