//! `grade`, `open` and `--with`, on the manual's homework.

use crate::support::{Output, splitbrain, with_file};
use serde_json::Value;
use std::fs;

const HOMEWORK: &str = "book/examples/homework.toml";

fn hand_in(settings: impl AsRef<[u8]>, args: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("answer.toml");
    fs::write(&file, settings).unwrap();
    splitbrain(&[&["grade", HOMEWORK, "--with", file.to_str().unwrap()], args].concat())
}

fn scores(settings: &str) -> Vec<Value> {
    let grade = hand_in(settings, &["--format", "json"]).json()["grade"].take();
    let scores =
        Vec::from_iter(grade["cases"].as_array().unwrap().iter().map(|it| it["score"].clone()));
    assert_eq!(grade["score"], scores.iter().filter_map(Value::as_u64).sum::<u64>());
    assert_eq!(grade["out_of"], 4);
    scores
}

#[test]
fn only_a_real_answer_earns_every_point() {
    assert_eq!(scores(&fs::read_to_string("book/examples/answer.toml").unwrap()), [1, 1, 2]);
    assert_eq!(scores("params.ttl = '5s'"), [1, 1, 0]);
    assert_eq!(scores("params.ttl = '1h'"), [1, 0, 2]);
    let as_saved = "\u{feff}\"params.ttl\" = \"5s\"\r\n[params]\r\nfencing = \"version\"\r\n";
    assert!(hand_in(as_saved, &[]).ok().ends_with("Score: 4 of 4\n"));
}

#[test]
fn what_is_not_open_is_refused_at_its_place() {
    hand_in("[params]\nttl = '5s'\nclients = 1", &[])
        .refused(&["`params.clients` is not open", "answer.toml:3"]);
    for line in [
        "fault.gc.enabled = false",
        "expect.no-lost-update = 'any'",
        "open = ['*']",
        "seeds = 1",
        "params = 1",
    ] {
        hand_in(line, &[]).refused(&["is not open"]);
    }
    hand_in("params.ttl = 'long'", &[]).refused(&["answer.toml:1"]);
    let wide = ["--set", "open=[\"*\"]"];
    hand_in("require.writes = 'min >= 0'", &wide).refused(&["is not open"]);
    hand_in("params.work = { samples = 'other.csv' }", &wide).refused(&["names no other file"]);
    hand_in(
        "params.work = { values = ['1s', '2s'] }\nparams.ttl = '5s'\nparams.fencing = 'version'",
        &wide,
    )
    .ok();
}

#[test]
fn a_lost_point_has_its_story_and_a_command_that_replays_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my answer.toml");
    fs::write(&file, "params.ttl = '5s'").unwrap();
    let grade = |format| {
        splitbrain(&["grade", HOMEWORK, "--with", file.to_str().unwrap(), "--format", format])
    };
    let case = grade("json").json()["grade"]["cases"][2].take();
    let [story, replay] = ["story", "replay"].map(|key| case[key].as_str().unwrap());
    assert!(story.contains("✗ no-lost-update"));
    let words = shlex::split(replay).unwrap();
    assert!(
        splitbrain(&Vec::from_iter(words[1..].iter().map(String::as_str))).ok().starts_with(story)
    );

    let text = grade("text");
    assert!(
        text.status == 1
            && text.stdout.contains(replay)
            && text.stdout.ends_with("Score: 2 of 4\n")
    );
    let junit = grade("junit").stdout;
    let xml = roxmltree::Document::parse(&junit).unwrap();
    let failures = Vec::from_iter(xml.descendants().filter(|it| it.has_tag_name("failure")));
    assert_eq!(
        Vec::from_iter(failures.iter().map(|it| it.text())),
        [Some(&*format!("{story}{replay}"))]
    );
}

#[test]
fn points_are_whole_numbers() {
    with_file("grade", "model = 'redis-lock'\npoints = -1", &[])
        .refused(&["a whole number from 0"]);
}
