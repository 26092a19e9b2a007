//! What `--out` does with a folder that is not empty.

use super::{Desk, PAUSE};
use std::{fs, path::Path};

const FAILING: &str = "run scenario.toml --seeds 20 --out .";
const CLEAN: &str = "run scenario.toml --seeds 20 --set params.ttl=60s --out .";

fn files(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut names = Vec::new();
    for path in entries {
        let name = path.file_name().unwrap().to_str().unwrap();
        match path.is_dir() {
            true => names.extend(files(&path).iter().map(|inner| format!("{name}/{inner}"))),
            false => names.push(name.to_owned()),
        }
    }
    names.sort();
    names
}

fn after_a_clean_run() -> Vec<String> {
    let desk = Desk::new(PAUSE);
    desk.run(CLEAN).ok();
    files(desk.0.path())
}

#[test]
fn earlier_output_is_removed() {
    let desk = Desk::new(PAUSE);
    for earlier in [FAILING, "run scenario.toml scenario.toml --seeds 5 --out ."] {
        desk.run(earlier);
        assert_ne!(files(desk.0.path()), after_a_clean_run());
        assert_eq!(desk.run(CLEAN).stderr, "");
        assert_eq!(files(desk.0.path()), after_a_clean_run());
    }
    assert!(!desk.0.path().join("scenario").exists());
}

#[test]
fn a_users_files_are_kept_or_moved_aside() {
    let desk = Desk::new(PAUSE);
    desk.write("index.html", "mine");
    let output = desk.run(FAILING);
    assert!(output.stderr.contains("aside-1: index.html"), "{}", output.stderr);

    let figure = desk.read("timeline-default.svg");
    desk.write("slide.svg", &figure);
    desk.write("timeline-default.svg", "stale, and touched up");
    desk.write("timeline.svg", "touched up");
    desk.run(CLEAN).ok();
    assert_eq!(desk.read("aside-1/index.html"), "mine");
    assert_eq!(desk.read("aside-2/timeline.svg"), "touched up");
    assert_eq!(desk.read("aside-2/timeline-default.svg"), "stale, and touched up");
    assert_eq!(desk.read("slide.svg"), figure);

    let results = desk.read("results.json");
    desk.run("replay scenario.toml --seed 0 --out .").ok();
    assert_eq!(desk.read("aside-3/results.json"), results);
}

#[test]
fn output_that_no_list_names_is_moved_aside() {
    let desk = Desk::new(PAUSE);
    desk.run(FAILING);
    fs::remove_file(desk.0.path().join(".splitbrain-files.json")).unwrap();
    desk.run(CLEAN).ok();
    let (aside, rest): (Vec<_>, Vec<_>) =
        files(desk.0.path()).into_iter().partition(|name| name.starts_with("aside-1/"));
    assert_eq!(rest, after_a_clean_run());
    assert!(aside.contains(&"aside-1/timeline-default.svg".into()), "{aside:?}");
}

#[test]
fn a_list_cannot_name_a_file_outside_its_folder() {
    let desk = Desk::new(PAUSE);
    fs::create_dir(desk.0.path().join("out")).unwrap();
    let list = serde_json::json!({ "../scenario.toml": format!("{:x}", md5::compute(PAUSE)) });
    desk.write("out/.splitbrain-files.json", &list.to_string());
    desk.run("run scenario.toml --seeds 2 --out out");
    assert_eq!(desk.read("scenario.toml"), PAUSE);
}
