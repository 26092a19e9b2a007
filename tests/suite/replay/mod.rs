//! `replay`: stories, reproductions, timelines and exports. `.ci/exports.sh` gives the exports to
//! the tools that they are for.

pub mod accounts;
mod figure;
mod reproductions;
mod slides;
mod stories;
mod storyboards;
mod timelines;

use crate::support::splitbrain;
use serde_json::Value;

const HOSTILE: &str = "tests/data/hostile.toml";

/// One pause that surely outlives its lease.
const PAUSE: &str = r#"
model = "redis-lock"
duration = "40s"
params = { clients = 2, ttl = "10s", work = "1s", retry = "100ms", think = "1s" }
fault.gc = { kind = "pause", on = "store.read", for = "13s" }
variant.bare = {}
variant.fenced.params.fencing = "read-write"
"#;

fn builtins() -> Vec<String> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
    let files = files.flat_map(|family| std::fs::read_dir(family.unwrap().path()).unwrap());
    let mut names: Vec<String> = files
        .map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().into())
        .collect();
    names.sort();
    assert!(names.len() > 20);
    names
}

fn json(args: &[&str]) -> Value {
    splitbrain(&[&["replay"], args, &["--format", "json"]].concat()).json()
}
