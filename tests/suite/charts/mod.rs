//! Figures, the files that hold them, and the gallery.

mod data;
mod files;
mod gallery;
mod layout;

use crate::support::splitbrain_in;
use std::{collections::BTreeMap, fs, path::Path};
use tempfile::TempDir;

/// Cheap, with a rate near one half, a clock that steps and a variant that holds.
const ROLLBACK: &str = r#"
title = "A clock steps back"
model = "snowflake"
duration = "40ms"
seeds = 20
params = { workers = 2, interval = "1ms" }
fault.step = { kind = "clock-step", node = "worker-1", at = "20ms", by = "-10ms..-5ms", chance = 0.5 }
"#;
const VARIANTS: &str = r#"
[variant.ignore]
description = "The generator trusts its clock."
params.on_rollback = "ignore"
expect = { unique-ids = "violated", increasing-ids = "violated" }
[variant.refuse]
params.on_rollback = "refuse"
"#;

/// A folder with a scenario in `it.toml`.
struct Desk(TempDir);

impl Desk {
    fn with(scenario: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        fs::write(desk.path().join("it.toml"), scenario).unwrap();
        desk
    }

    fn rollback() -> Self {
        Self::with(&[ROLLBACK, VARIANTS].concat())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    /// The SVG files that a command writes to an empty `out`. No argument may hold a space.
    #[track_caller]
    fn draw(&self, command: &str) -> BTreeMap<String, String> {
        let out = self.path().join("out");
        let _ = fs::remove_dir_all(&out);
        let args: Vec<_> = command.split(' ').chain(["--out", "out"]).collect();
        splitbrain_in(self.path(), &args).ok();
        let names = files_in(&out).into_iter().filter(|name| name.ends_with(".svg"));
        names.map(|name| (name.clone(), fs::read_to_string(out.join(name)).unwrap())).collect()
    }
}

/// Every file below a folder, in order.
fn files_in(folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.path().is_dir() {
            true => files.extend(files_in(&entry.path()).iter().map(|it| format!("{name}/{it}"))),
            false => files.push(name),
        }
    }
    files.sort();
    files
}

/// What a figure says, as an XML parser reads it.
fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| node.text().unwrap_or_default().to_owned()).collect()
}

#[track_caller]
fn assert_says(svg: &str, words: &[&str]) {
    let said = texts(svg).join(" ");
    for word in words {
        assert!(said.contains(word), "no `{word}` in: {said}");
    }
}

/// A scenario with a variant `design-R/fault-C` for each row and column.
fn matrix(rows: usize, columns: usize) -> String {
    let variant = |row: usize, column: usize| {
        format!(
            "[variant.\"design-{row}/fault-{column}\"]\nparams.on_rollback = \"{}\"\n\
             fault.step.chance = {}\nexpect = {{ unique-ids = \"any\", increasing-ids = \"any\" }}\n",
            ["ignore", "refuse", "spare-id", "wait"][row % 4],
            [1, 0][column % 2]
        )
    };
    let variants = (0..rows * columns).map(|index| variant(index / columns, index % columns));
    ROLLBACK.replace("seeds = 20", "seeds = 3") + &variants.collect::<String>()
}
