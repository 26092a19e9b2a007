//! `[figure]`, and settings in captions.

use super::{
    PAUSE,
    timelines::{assert_shows, read, texts},
};
use crate::support::{Output, with_file};

fn replay(figure: &str, args: &[&str]) -> Output {
    with_file("replay", &format!("{PAUSE}[figure]\n{figure}"), args)
}

fn draw(figure: &str, args: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    replay(figure, &[args, &["--out", folder.path().to_str().unwrap()]].concat()).ok();
    read(&folder, "timeline.svg")
}

#[test]
fn it_chooses_variants_seed_lanes_and_window() {
    let figure =
        "variants = ['fenced', 'bare']\nseed = 3\nnodes = ['client-*']\nfrom = '0s'\nto = '5s'";
    let svg = draw(figure, &[]);
    let texts = texts(&svg);
    let place = |words: &str| texts.iter().position(|it| it == words);
    assert!(place("fenced").unwrap() < place("bare").unwrap());
    assert_eq!((place("store"), place("resumes")), (None, None));
    assert_shows(&svg, &["seed 3", "pauses for 13s"]);
}

#[test]
fn it_shows_and_hides_events_but_never_a_witness() {
    let svg = draw("seed = 0\nhide = ['*']\nshow = ['lock.refused#2']", &[]);
    assert_shows(&svg, &["acquires the lock", "does not get the lock", "pauses"]);
    assert!(!texts(&svg).concat().contains("expires"));
}

#[test]
fn names_and_notes_are_in_any_language_and_change_no_run() {
    let figure = r#"seed = 0
        names = { client-1 = "Алиса <b>", client-2 = "client-1", gc = "сборка мусора" }
        notes = { "lock.expired" = "Аренда на {params.ttl} истекла." }"#;
    let svg = draw(figure, &[]);
    assert_shows(
        &svg,
        &["Алиса <b>", "(сборка мусора)", "Аренда на 10s истекла.", "lock = client-1"],
    );
    assert!(!svg.contains("client-2"));
    let digest =
        |figure| replay(figure, &["--seed", "0", "--format", "json"]).json()["digest"].take();
    assert!(digest("").is_string() && digest("") == digest(figure));
}

#[test]
fn what_is_chosen_for_one_seed_is_not_laid_on_another() {
    let svg = draw("seed = 0\nto = '2s'\nnames.store = 'Database'", &["--seed", "1"]);
    assert_shows(&svg, &["✗ mutual-exclusion", "Database"]);
}

#[test]
fn a_caption_follows_its_setting() {
    let scenario =
        format!("title = 'A lease of {{params.ttl}}, {{and}} {{fault.gc.for}}'\n{PAUSE}");
    let story = with_file("replay", &scenario, &["--seed", "0", "--set", "params.ttl=4s"]).ok();
    assert!(story.contains("A lease of 4s, {and} 13s"), "{story}");

    let args = ["replay", "redlock-clock-drift", "--set", "fault.drift.rate=1.1"];
    let story = crate::support::splitbrain(&args).ok();
    assert!(story.contains("run at 1.1 times") && !story.contains("1.5"), "{story}");
}

#[test]
fn mistakes_are_refused_at_their_place() {
    for (figure, words) in [
        ("variants = ['fencd']", "fenced"),
        ("nodes = ['clint-1']", "client-1"),
        ("show = ['lock.expird']", "lock.expired"),
        ("show = ['lock.expired#0']", "#0"),
        ("notes.'nobody:lock.expired' = 'x'", "nobody"),
        ("names.cg = 'x'", "cg"),
        ("invariant = 'exclusion'", "mutual-exclusion"),
        ("from = '5s'\nto = '2s'", "after `from`"),
        ("sead = 1", "seed"),
    ] {
        replay(figure, &["--seed", "0"]).refused(&[words, "scenario.toml:"]);
    }
}
