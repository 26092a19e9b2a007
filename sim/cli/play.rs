//! `play`: the playground, served on loopback or written as one file.

use super::{Failure, files, program::ProgramArg, progress::note, server::Server};
use crate::{
    model::Registry,
    play::{self, Engine},
    scenario::Original,
};
use std::{fs, path::PathBuf, process::ExitCode};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A scenario file, which the page follows as it is edited, or the name of a built-in scenario
    scenario: Option<String>,
    /// The port to listen on, at 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    program: ProgramArg,
    /// For sim/play/build.sh: the engine as WebAssembly, and the page to write with it
    #[arg(long, hide = true, requires = "out", conflicts_with_all = ["scenario", "port"])]
    engine: Option<PathBuf>,
    #[arg(long, hide = true, requires = "engine")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    if let Some((engine, out)) = args.engine.zip(args.out) {
        let unread = |error| Failure::bare(format!("cannot read {}: {error}", engine.display()));
        files::write(&out, play::page(Some(&fs::read(&engine).map_err(unread)?)))?;
        note(&format!("Wrote {}.", out.display()));
        return Ok(ExitCode::SUCCESS);
    }
    // What is wrong within the file shows on the page, where it can be mended.
    args.scenario.as_deref().map(Original::read).transpose()?;
    let server = Server::bind(
        args.port.unwrap_or(0),
        Engine::new(args.program.supply(registry)?, args.scenario),
    )?;
    let address = server.address();
    files::print(&format!("{address}\n"))?;
    note("The playground is at that address. Ctrl-C ends it.");
    if !args.no_open && open::that_detached(&address).is_err() {
        note("No browser could be started; open the address in one.");
    }
    Err(server.serve())
}
