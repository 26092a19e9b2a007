//! The optimised builds that the benchmark compares.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// The release that the mix is held against.
pub const RELEASE: &str = "7c5418a";

pub struct Builds {
    pub on_madsim: PathBuf,
    pub plain: PathBuf,
}

fn succeed(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?} failed");
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn build(source: &Path, name: &str, flags: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--locked", "--target-dir"]).arg(scratch(name));
    succeed(cargo.current_dir(source).env("RUSTFLAGS", flags));
    scratch(name).join("release/splitbrain")
}

/// This checkout, on each host.
pub fn present() -> Builds {
    let plain = build(Path::new("."), "plain", "");
    Builds { on_madsim: env!("CARGO_BIN_EXE_splitbrain").into(), plain }
}

/// The release's program, and the folder of its scenarios.
pub fn released() -> (PathBuf, PathBuf) {
    let (source, program) = (scratch("source"), scratch(RELEASE).join("release/splitbrain"));
    fs::create_dir_all(&source).unwrap();
    let export = format!("git archive {RELEASE} | tar -x -C \"$0\"");
    succeed(Command::new("sh").args(["-c", &export]).arg(&source));
    if !program.exists() {
        build(&source, RELEASE, "--cfg madsim");
    }
    (program, source.join("scenarios"))
}
