//! `--program`. Tests that need Python or Node are ignored, and `.ci/run slow` runs them.

mod exercises;
mod failures;

use crate::support::{Output, command};
use std::{path::Path, process::Command};

/// A class of a file in `tests/programs`.
fn python(file: &str, class: &str) -> String {
    format!("python3 '{}/tests/programs/{file}.py' {class}", env!("CARGO_MANIFEST_DIR"))
}

fn command_with(folder: &Path, program: &str, line: &str) -> Command {
    let mut command = command();
    command.current_dir(folder).args(shlex::split(line).unwrap()).args(["--program", program]);
    command.env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/exercises"));
    command.env("PYTHONDONTWRITEBYTECODE", "1").env_remove("PYTHONHASHSEED");
    command
}

fn with_in(folder: &Path, program: &str, line: &str) -> Output {
    command_with(folder, program, line).output().unwrap().into()
}

fn with(program: &str, line: &str) -> Output {
    with_in(tempfile::tempdir().unwrap().path(), program, line)
}
