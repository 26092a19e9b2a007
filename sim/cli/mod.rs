//! Arguments, progress and exit codes.

use crate::model::Registry;
use std::process::ExitCode;

/// Runs the command line with these models.
pub fn main(registry: Registry) -> ExitCode {
    registry.entries().iter().for_each(|entry| println!("{}", entry.name));
    ExitCode::SUCCESS
}
