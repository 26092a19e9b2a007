//! Shards, and files that earlier releases wrote.

use super::{Desk, PAUSE};
use crate::support::splitbrain;
use serde_json::Value;

const FORMAT_1: &str = "tests/data/format-1";

fn save(desk: &Desk, name: &str, line: &str) {
    let output = desk.run(&format!("{line} --format json"));
    assert!(output.status <= 1, "{}", output.stderr);
    desk.write(name, &output.stdout);
}

#[test]
fn merged_shards_equal_the_whole_byte_for_byte() {
    let scenario = PAUSE.replace("rounds = 1,", "").replace("\"2s\"", "\"1s..9s\"");
    let desk = Desk::new(&format!("{scenario}[variant.a]\n[variant.b]\nparams.ttl = '35s'"));
    for line in [
        "run scenario.toml --seeds 5..52",
        "run scenario.toml scenario.toml --seeds 2",
        "sweep scenario.toml --seeds 10 --vary params.work=1s,5s --vary network.loss=0,0.1",
    ] {
        (1..=3)
            .for_each(|it| save(&desk, &format!("{it}.json"), &format!("{line} --shard {it}/3")));
        for format in ["json", "text", "csv"] {
            let whole = desk.run(&format!("{line} --format {format}")).stdout;
            for files in ["1.json 2.json 3.json", "3.json 1.json 2.json"] {
                assert_eq!(
                    desk.run(&format!("merge {files} --format {format}")).ok(),
                    whole,
                    "{line}"
                );
            }
        }
    }
}

#[test]
fn only_the_whole_can_miss_an_expected_violation() {
    let desk = Desk::new(&format!("{}expect.progress = 'violated'", PAUSE.replace("30s", "60s")));
    for index in 1..=2 {
        desk.run(&format!("run scenario.toml --seeds 4 --shard {index}/2 --out part-{index}")).ok();
    }
    assert_eq!(desk.run("merge part-1 part-2").status, 0);
    assert_eq!(desk.run("merge part-1 part-2 --check").status, 1);
}

#[test]
fn missing_repeated_and_mismatched_shards_are_refused_by_name() {
    let desk = Desk::new(PAUSE);
    let run = "run scenario.toml --seeds 9";
    (1..=3).for_each(|it| save(&desk, &format!("{it}.json"), &format!("{run} --shard {it}/3")));
    desk.run("merge 1.json 3.json").refused(&["shard 2/3 is missing"]);
    desk.run("merge 3.json").refused(&["shards 1/3, 2/3 are missing"]);
    desk.write("copy.json", &desk.read("2.json"));
    desk.run("merge 1.json 2.json 3.json copy.json").refused(&[
        "2/3 is repeated",
        "2.json",
        "copy.json",
    ]);

    for (line, word) in [
        (format!("{run} --shard 2/4"), "4 shards"),
        (format!("{run} --shard 2/3 --set params.ttl=31s"), "settings"),
        (format!("{run} --shard 2/3 --set expect.progress=held"), "settings"),
        ("run scenario.toml --seeds 10 --shard 2/3".into(), "seeds 0..10"),
        ("sweep scenario.toml --seeds 9 --shard 2/3 --vary params.ttl=30s".into(), "a sweep"),
        (run.into(), "not a shard"),
    ] {
        save(&desk, "odd.json", &line);
        desk.run("merge 1.json odd.json 3.json").refused(&["odd.json", word]);
    }
    let good = desk.read("2.json");
    for (text, word) in [
        (good.replace(env!("CARGO_PKG_VERSION"), "99.0.0"), "release 99.0.0"),
        (good.replace("\"shard\"", "\"interrupted\": true, \"shard\""), "only part"),
        (good.replace("\"format\": 1", "\"format\": 2"), "format 2"),
        (good.replace("violating_seeds", "other"), "damaged"),
        (good[..good.len() / 2].into(), "not whole JSON"),
        (String::new(), "not whole JSON"),
        ("[]".into(), "no results"),
    ] {
        desk.write("odd.json", &text);
        desk.run("merge 1.json odd.json 3.json").refused(&["odd.json", word]);
    }
    desk.run("merge 1.json absent.json").refused(&["absent.json"]);
}

/// These files are never regenerated: every later release must open them.
#[test]
fn results_in_format_1_open_and_draw() {
    for kind in ["run", "sweep", "threshold", "scan"] {
        let file = format!("{FORMAT_1}/{kind}.json");
        let saved: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        assert_eq!(splitbrain(&["plot", &file, "--format", "json"]).json(), saved);

        let desk = Desk::new("");
        desk.write("saved.json", &saved.to_string());
        insta::assert_snapshot!(kind, desk.run("plot saved.json --out out").ok());
        let mut files = desk.0.path().join("out").read_dir().unwrap();
        assert!(files.any(|file| file.unwrap().path().extension().is_some_and(|it| it == "svg")));
    }
    let [first, second] = [1, 2].map(|index| format!("{FORMAT_1}/shard-{index}.json"));
    let merged = splitbrain(&["merge", &first, &second, "--format", "json"]).ok();
    assert_eq!(
        merged,
        splitbrain(&["plot", &format!("{FORMAT_1}/run.json"), "--format", "json"]).ok()
    );
}

#[test]
fn reproductions_in_format_1_still_break_what_they_broke() {
    for name in ["saved-replay", "shrunk-pause", "shrunk-crash"] {
        let text = std::fs::read_to_string(format!("{FORMAT_1}/{name}.toml")).unwrap();
        assert!(text.contains("\"violated\""), "{name}");
        let desk = Desk::new(&text);
        desk.run("run scenario.toml").ok();
        assert!(desk.run("replay scenario.toml").ok().contains('✗'), "{name}");
    }
}
