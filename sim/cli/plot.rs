//! `plot`: draws saved results.

use super::{Failure, present::Presentation};
use crate::{
    explore::{Body, MAX_SAVED_BYTES, Results},
    scenario::Problem,
};
use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The JSON of run, sweep, threshold, scan, risk or merge, or the folder that --out wrote
    file: PathBuf,
    #[command(flatten)]
    presentation: Presentation,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let results = read(&args.file)?;
    args.presentation.prepare(matches!(results.body, Body::Run(_)))?;
    args.presentation.show(&results, &[])?;
    Ok(ExitCode::SUCCESS)
}

/// Reads saved results from a file, a pipe, or the folder that holds them.
pub(super) fn read(path: &Path) -> Result<Results, Problem> {
    let path = if path.is_dir() { path.join("results.json") } else { path.into() };
    let name = path.display();
    let unreadable = |error: io::Error| Problem::bare(format!("cannot read {name}: {error}"));
    let too_large =
        || Problem::bare(format!("{name} is past the limit of 1 GiB for saved results"));
    let file = File::open(&path).map_err(unreadable)?;
    if file.metadata().map_err(unreadable)?.len() > MAX_SAVED_BYTES {
        return Err(too_large());
    }
    // A shell on Windows redirects output as UTF-16.
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    let mut bytes = Vec::new();
    // A pipe has no length to ask for.
    if text.take(MAX_SAVED_BYTES).read_to_end(&mut bytes).map_err(unreadable)? as u64
        == MAX_SAVED_BYTES
    {
        return Err(too_large());
    }
    Results::from_json(&String::from_utf8_lossy(&bytes))
        .map_err(|problem| problem.reworded(|why| format!("{name} {why}")))
}
