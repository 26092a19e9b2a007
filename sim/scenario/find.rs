//! From what a command line names to a scenario's text: a file, a folder or a built-in.

use super::{
    MAX_FILE,
    problem::{Problem, Source},
    text_file,
};
use include_dir::{Dir, File, include_dir};
use std::{path::Path, sync::Arc};

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static EXERCISES: Dir = include_dir!("$CARGO_MANIFEST_DIR/exercises");
const MAX_FOLDER_DEPTH: usize = 16;

/// A scenario that the binary carries.
#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    pub family: &'static str,
    pub name: &'static str,
    pub text: &'static str,
}

/// Every built-in scenario, by family and then by name.
pub(crate) fn builtins() -> Vec<Builtin> {
    let files = SCENARIOS.dirs().flat_map(Dir::files).filter(|file| is_toml(file.path()));
    let mut all: Vec<_> = files
        .filter_map(|file| {
            let (family, name) =
                (file.path().parent()?.to_str()?, file.path().file_stem()?.to_str()?);
            Some(Builtin { family, name, text: file.contents_utf8()? })
        })
        .collect();
    all.sort_by_key(|builtin| (builtin.family, builtin.name));
    all
}

/// The scenarios that need a program.
pub(crate) fn exercises() -> Vec<Builtin> {
    let files = EXERCISES.files().filter(|file| is_toml(file.path()));
    let builtin = |file: &'static File| {
        let (name, text) = (file.path().file_stem()?.to_str()?, file.contents_utf8()?);
        Some(Builtin { family: "exercises", name, text })
    };
    files.filter_map(builtin).collect()
}

/// A skeleton or a library.
pub(crate) fn exercise_file(name: &str) -> &'static str {
    EXERCISES.get_file(name).and_then(File::contents_utf8).unwrap_or_default()
}

/// A built-in scenario or an exercise.
pub(crate) fn builtin(name: &str) -> Result<Builtin, Problem> {
    among(&[builtins(), exercises()].concat(), "scenario file or built-in scenario", name)
}

/// Its name may lack `exercise-`.
pub(crate) fn exercise(name: &str) -> Result<Builtin, Problem> {
    let find = |name: &str| among(&exercises(), "exercise", name);
    find(&format!("exercise-{name}")).or_else(|_| find(name))
}

fn among(all: &[Builtin], what: &str, name: &str) -> Result<Builtin, Problem> {
    let found = all.iter().find(|builtin| builtin.name == name).copied();
    found.ok_or_else(|| Problem::unknown(what, name, all.iter().map(|builtin| builtin.name)))
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// A file wins over a built-in of the same name. A folder does not: it may be that one's output.
pub(super) fn source(origin: &str) -> Result<Arc<Source>, Problem> {
    let path = Path::new(origin);
    if path.is_file() || origin.contains(['/', '\\', '.']) {
        return text_file::read(path, "scenario file", MAX_FILE);
    }
    builtin(origin).map(|builtin| Source::given(origin, builtin.text))
}

/// The scenario files in a folder and below it, in order; or else just `origin`.
pub(crate) fn expand(origin: &str) -> Result<Vec<String>, Problem> {
    let mut files = Vec::new();
    if Path::new(origin).is_dir() {
        collect(Path::new(origin), MAX_FOLDER_DEPTH, &mut files)
            .map_err(|error| Problem::bare(format!("cannot read the folder {origin}: {error}")))?;
        if files.is_empty() && builtin(origin).is_err() {
            let message = format!("the folder {origin} holds no scenario");
            return Err(Problem::new(message, "their names end in .toml"));
        }
    }
    files.sort();
    Ok(if files.is_empty() { vec![origin.to_owned()] } else { files })
}

fn collect(folder: &Path, depth: usize, files: &mut Vec<String>) -> std::io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let path = entry.path();
        // Editors and macOS leave hidden files beside the real ones.
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if entry.file_type()?.is_dir() {
            let depth = depth
                .checked_sub(1)
                .ok_or_else(|| std::io::Error::other("it is past the limit of 16 levels"))?;
            collect(&path, depth, files)?;
        } else if is_toml(&path) {
            files.push(path.display().to_string());
        }
    }
    Ok(())
}
