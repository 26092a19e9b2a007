//! `plot`: draws saved results.

use super::{failure::Failure, present::Presentation};
use crate::explore::{Body, Results};
use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

const MAX_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The JSON of run, sweep, threshold, scan or merge, or the folder that --out wrote
    file: PathBuf,
    #[command(flatten)]
    presentation: Presentation,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let results = read(&args.file).map_err(Failure::input)?;
    args.presentation.prepare(matches!(results.body, Body::Run(_)))?;
    args.presentation.show(&results, &[])?;
    Ok(ExitCode::SUCCESS)
}

/// Reads saved results from a file, a pipe, or the folder that holds them.
pub(super) fn read(path: &Path) -> Result<Results, String> {
    let path = if path.is_dir() { path.join("results.json") } else { path.into() };
    let name = path.display();
    let unreadable = |error: io::Error| format!("cannot read {name}: {error}");
    // A shell on Windows redirects output as UTF-16.
    let file = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(File::open(&path).map_err(unreadable)?);
    let mut bytes = Vec::new();
    if file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > MAX_BYTES {
        return Err(format!("{name} is past the limit of 256 MiB for saved results"));
    }
    Results::from_json(&String::from_utf8_lossy(&bytes)).map_err(|why| format!("{name} {why}"))
}
