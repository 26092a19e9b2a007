//! Arguments, progress and exit codes.

mod args;
mod catalogue;
mod figures;
mod files;
mod gallery;
mod grade;
mod hunt;
mod merge;
mod new;
mod out;
mod pictures;
mod play;
mod plot;
mod present;
mod program;
mod progress;
mod replay;
mod risk;
mod run;
mod scan;
mod seeds;
mod server;
mod shrink;
mod sweep;
mod threshold;

pub use crate::check_scenario;

use crate::{model::Registry, render::failure::Failure, scenario};
use clap::{CommandFactory, Parser};
use std::process::ExitCode;

/// A deterministic simulator of distributed coordination.
///
/// Start with `splitbrain list`, then `splitbrain run gc-pause`.
#[derive(Parser)]
#[command(
    name = "splitbrain",
    version,
    after_help = "Exit status: 0 done, 1 an expectation was not met, 2 bad input or a limit passed, 3 a bug, 130 interrupted."
)]
enum Command {
    /// List the built-in scenarios and the models
    List(catalogue::List),
    /// Show a model's nodes, parameters, events and invariants
    Describe(catalogue::Describe),
    /// Write an editable copy of a built-in scenario, or an exercise to start on
    New(new::Args),
    /// Validate scenarios without running them
    Check(catalogue::Check),
    /// Run every variant over many seeds, and print the verdicts
    Run(run::Args),
    /// Tell one seed as a story, draw it, export it or save it
    Replay(replay::Args),
    /// Open the playground in a browser: change anything, and watch
    Play(play::Args),
    /// Write a minimal reproduction of a failing seed
    Shrink(shrink::Args),
    /// Run every variant at each value of one or two settings
    Sweep(sweep::Args),
    /// Estimate how likely an invariant is to break, however rare that is
    Risk(risk::Args),
    /// Find the value of a setting at which an invariant's rate crosses a limit
    Threshold(threshold::Args),
    /// Move one fault to every event of a fault-free run
    Scan(scan::Args),
    /// Search for faults and timings that break an invariant
    Hunt(hunt::Args),
    /// Score a program on an exercise, or a file of settings on a scenario
    Grade(grade::Args),
    /// Join the results of shards
    Merge(merge::Args),
    /// Draw saved results again, or print them in another format
    Plot(plot::Args),
    /// Draw the figures of every built-in scenario, with an index
    Gallery(gallery::Args),
    /// Print the JSON Schema of scenario files, for editors
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command line of this process with these models, and gives its exit status.
pub fn main(registry: Registry) -> ExitCode {
    let command = Command::parse();
    // The panic has been printed by the time it is caught.
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| dispatch(command, &registry))) {
        Ok(result) => result.unwrap_or_else(|failure| failure.report()),
        Err(_) => {
            Failure { message: "this is a bug in splitbrain or a model".into(), status: 3 }.report()
        }
    }
}

fn dispatch(command: Command, registry: &Registry) -> Result<ExitCode, Failure> {
    match command {
        Command::List(args) => catalogue::list(&args, registry),
        Command::Describe(args) => catalogue::describe(&args, registry),
        Command::New(args) => new::run(&args, registry.program()),
        Command::Check(args) => catalogue::check(&args, registry),
        Command::Run(args) => run::run(args, registry),
        Command::Replay(args) => replay::run(args, registry),
        Command::Play(args) => play::run(args, registry),
        Command::Shrink(args) => shrink::run(args, registry),
        Command::Sweep(args) => sweep::run(args, registry),
        Command::Risk(args) => risk::run(args, registry),
        Command::Threshold(args) => threshold::run(args, registry),
        Command::Scan(args) => scan::run(args, registry),
        Command::Hunt(args) => hunt::run(args, registry),
        Command::Grade(args) => grade::run(args, registry),
        Command::Merge(args) => merge::run(args),
        Command::Plot(args) => plot::run(args),
        Command::Gallery(args) => gallery::run(&args, registry),
        Command::Schema => catalogue::done(&format!("{:#}\n", scenario::schema(registry))),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut Command::command(),
                registry.program(),
                &mut script,
            );
            catalogue::done(&String::from_utf8_lossy(&script))
        }
    }
}
