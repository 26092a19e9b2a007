//! `new`: files to start from.

use super::{Failure, catalogue::done, files};
use crate::scenario::{self, Builtin, quoted};
use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

const LIBRARY: &str = "splitbrain.py";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Python,
}

#[derive(clap::Args)]
pub(super) struct Args {
    /// The name of a built-in scenario, or of an exercise
    name: String,
    /// Where to write it, or - for standard output [default: NAME.toml]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Beside an exercise, also write a program to start from, and its library
    #[arg(long, value_enum)]
    language: Option<Language>,
}

pub(super) fn run(args: &Args, program: &str) -> Result<ExitCode, Failure> {
    let builtin = match args.language {
        Some(Language::Python) => scenario::exercise(&args.name)?,
        None => scenario::builtin(&args.name)?,
    };
    let path = args.out.clone().unwrap_or_else(|| format!("{}.toml", builtin.name).into());
    let name = path.display().to_string();
    if let Some(Language::Python) = args.language {
        return exercise(builtin, &path, program);
    }
    let text = format!("strict = true # A fault that never fires fails the run.\n{}", builtin.text);
    if name == "-" {
        return done(&text);
    }
    write_new(&[(path, &text)])?;
    done(&format!("Wrote {name}. Edit it, then: {program} run {}\n", quoted(&name)))
}

fn exercise(builtin: Builtin, path: &Path, program: &str) -> Result<ExitCode, Failure> {
    if path == Path::new("-") {
        return Err(Failure::input("an exercise is three files", "give --out the scenario's name"));
    }
    let folder_given = path.extension().is_none() || path.is_dir();
    let path =
        &if folder_given { path.join(format!("{}.toml", builtin.name)) } else { path.into() };
    let source = path.with_file_name(format!("{}.py", builtin.name.replace('-', "_")));
    let skeleton = scenario::exercise_file(&format!("{}.py", builtin.name.replace('-', "_")));
    let mut all = vec![(path.clone(), builtin.text), (source.clone(), skeleton)];
    // Several exercises may share a folder, and so the library.
    let library = (path.with_file_name(LIBRARY), scenario::exercise_file(LIBRARY));
    if !fs::read_to_string(&library.0).is_ok_and(|found| found == library.1) {
        all.push(library);
    }
    write_new(&all)?;
    let [path, source] = [path, &source].map(|it| quoted(&it.display().to_string()));
    let target = format!("{path} --program {}", quoted(&format!("python3 {source}")));
    done(&format!(
        "Wrote {}.\nEdit {source}. To see what breaks, and to get a score:\n  \
         {program} run {target} --out out\n  {program} grade {target}\n",
        Vec::from_iter(all.iter().map(|(path, _)| path.display().to_string())).join(", ")
    ))
}

/// Writes none of the files if any is there already.
fn write_new(all: &[(PathBuf, &str)]) -> Result<(), Failure> {
    if let Some((taken, _)) = all.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let message = format!("{} exists already", taken.display());
        return Err(Failure::input(message, "choose another name with --out FILE"));
    }
    all.iter().try_for_each(|(path, text)| files::write(path, text))
}
