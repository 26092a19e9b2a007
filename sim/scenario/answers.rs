//! `open` and `--with`: the settings that a scenario leaves to a student, and those handed in.

use super::{
    MAX_FILE, Problem,
    measured::names_files,
    overlay::Change,
    setting::{Data, Setting, path_keys},
    text_file,
};
use serde_json::Value;
use std::path::Path;
use wildmatch::WildMatch;

/// What judges the answers, and so is never open.
const CLOSED: [&str; 5] = ["expect", "require", "points", "strict", "description"];

/// The patterns of `open`.
pub(super) fn patterns(open: &Setting) -> Result<Vec<String>, Problem> {
    let texts = match open.json() {
        Value::Array(items) => items.iter().map(|it| it.as_str().map(String::from)).collect(),
        one => one.as_str().map(|it| vec![it.to_owned()]),
    };
    texts.ok_or_else(|| {
        open.expected("a list of settings, as in [\"params.ttl\", \"params.fenc*\"]")
    })
}

/// The settings of the file at `path`, each of which must be among those that are `open`.
pub(super) fn read(path: &Path, open: &[String]) -> Result<Vec<Change>, Problem> {
    let file = Setting::parse(&text_file::read(path, "file of settings", MAX_FILE)?)?;
    let globs: Vec<_> = open.iter().map(|it| WildMatch::new(&path_keys(it).join("."))).collect();
    let mut waiting = vec![(Vec::new(), &file)];
    let mut changes = Vec::new();
    while let Some((keys, setting)) = waiting.pop() {
        let path: String = keys.join(".");
        let is_open = keys.first().is_some_and(|first: &String| !CLOSED.contains(&first.as_str()))
            && globs.iter().any(|glob| glob.matches(&path));
        match &setting.data {
            _ if is_open => {
                refuse_files(setting)?;
                let tree = Setting::at_path(&keys, &setting.json(), &setting.key, &setting.place);
                changes.push(Change { path: keys, tree });
            }
            Data::Table(table) => {
                let inner =
                    |(key, setting): (&String, _)| ([&keys[..], &path_keys(key)].concat(), setting);
                waiting.extend(Vec::from_iter(table.iter().map(inner)).into_iter().rev());
            }
            Data::Value(_) => {
                let help = match open {
                    [] => "the scenario has no `open`, so nothing is".into(),
                    _ => format!("the scenario leaves open {}", open.join(", ")),
                };
                return Err(setting.key.problem(format!("`{path}` is not open"), help));
            }
        }
    }
    Ok(changes)
}

fn refuse_files(setting: &Setting) -> Result<(), Problem> {
    setting.table().into_iter().flatten().try_for_each(|(key, inner)| match names_files(key) {
        true => {
            Err(inner.key.problem("a file of settings names no other file", "write the values out"))
        }
        false => refuse_files(inner),
    })
}
