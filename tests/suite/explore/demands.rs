//! `expect` with a rate, `require` and `strict`, in every form of output.

use super::{Desk, PAUSE, words};
use crate::support::{run_text, splitbrain, with_file};
use serde_json::json;

/// Mutual exclusion breaks in 55.5% of runs. Each run has two acquisitions.
fn desk(more: &str) -> Desk {
    Desk::new(&format!("{PAUSE}expect.no-lost-update = 'any'\n{more}"))
}

#[track_caller]
fn assert_says(desk: &Desk, flags: &str, status: i32, words: &str) {
    let output = desk.run(&format!("run scenario.toml {flags}"));
    assert_eq!(output.status, status, "{flags}: {}{}", output.stdout, output.stderr);
    assert!(output.stdout.contains(words), "no `{words}` in:\n{}", output.stdout);
}

#[test]
fn a_rate_is_met_when_its_whole_interval_is_on_that_side() {
    let desk = desk("");
    for (rate, status, words) in [
        ("> 30%", 0, "All as expected"),
        ("<80 %", 0, "All as expected"),
        ("< 30%", 1, "expected to break in under 30% of runs: violated in"),
        ("> 80%", 1, "expected to break in over 80% of runs: violated in"),
        ("> 55.5%", 1, "does not decide it"),
        ("< 55.5%", 1, "does not decide it"),
    ] {
        assert_says(&desk, &format!("--set 'expect.mutual-exclusion={rate}'"), status, words);
    }
    let untested = "--set expect.mutual-exclusion=any --set 'expect.no-oversell=< 50%'";
    assert_says(&desk, untested, 1, "untested");
}

#[test]
fn the_seeds_that_would_decide_a_rate_are_the_fewest_that_do() {
    let safe = format!("{PAUSE}expect.mutual-exclusion = '< 1%'");
    let with = |seeds: u64| {
        let flags = format!("--set params.ttl=60s --seeds {seeds}");
        run_text(&safe, &words(&flags))["invariants"]["mutual-exclusion"].take()
    };
    // With no violation the interval ends at z² / (n + z²), which is 1% at n = 380.3.
    assert_eq!((&with(100)["met"], &with(100)["seeds_to_decide"]), (&json!(false), &json!(381)));
    assert_eq!((&with(380)["met"], &with(381)["met"]), (&json!(false), &json!(true)));
}

#[test]
fn a_bound_is_on_the_least_the_mean_or_the_greatest() {
    let desk = desk("expect.mutual-exclusion = 'any'");
    // The second client waits until the first is done, in 22 s or more, or for the 30 s lease.
    for (bound, status) in [
        ("acquisitions=min >= 2", 0),
        ("acquisitions=min > 2", 1),
        ("acquisitions=max<=2", 0),
        ("acquisitions=mean < 2", 1),
        ("longest_wait=max < 31s", 0),
        ("longest_wait=max < 29s", 1),
        ("longest_wait=min < 29s", 0),
        ("longest_wait=[\"min > 20s\", \"mean < 0.5min\"]", 0),
        ("longest_wait=[\"min > 20s\", \"mean < 22s\"]", 1),
    ] {
        let words = if status == 0 { "✓ default: " } else { "was required to have" };
        assert_says(&desk, &format!("--set 'require.{bound}'"), status, words);
    }
    let text = desk.run("run scenario.toml --set 'require.longest_wait=min > 23s'").stdout;
    let command = text.split_once("See why: splitbrain ").unwrap().1.trim();
    let replay = desk.run(&format!("{command} --format json")).json();
    assert!(replay["metrics"]["longest_wait"].as_f64().unwrap() <= 23.0);
}

#[test]
fn a_metric_that_has_no_value_meets_no_bound() {
    let dead = "fault.dead = { kind = 'crash', node = 'client-*', at = '0s' }";
    let desk = desk(&format!("require.longest_wait = 'max < 1h'\n{dead}"));
    assert_says(&desk, "", 1, "it had no value in 100 seeds");
}

#[test]
fn bad_demands_are_refused_at_their_place() {
    for (line, word) in [
        ("expect.progress = '< 1'", "percentage"),
        ("expect.progress = '1%'", "< or >"),
        ("expect.progress = '< 0%'", "held"),
        ("expect.progress = '> 100%'", "between 0% and 100%"),
        ("expect.progress = 'hold'", "did you mean `held`"),
        ("require.longest_wiat = 'max < 1s'", "did you mean `longest_wait`"),
        ("require.longest_wait = 'max < 10'", "is a time"),
        ("require.writes = 'min > 10s'", "no unit"),
        ("require.writes = 'p99 < 10'", "min, mean or max"),
        ("require.writes = 'min > 1, max < 5'", "one bound in each"),
        ("require.writes = 'min > nan'", "not a value"),
        ("require.writes = 5", "max < 10s"),
        ("strict = 'yes'", "true or false"),
        ("fault.f = { kind = 'crash', at = '1s', node = '@leader' }", "no role, in snowflake,"),
    ] {
        let model = if line.contains('@') { "snowflake" } else { "redis-lock" };
        let scenario = format!("model = '{model}'\n{line}");
        with_file("check", &scenario, &[]).refused(&[word, "scenario.toml:2"]);
    }
}

const ALL_UNMET: &str = "strict = true
expect.mutual-exclusion = '< 10%'
require.writes = ['min >= 1', 'max < 1']
fault.never = { kind = 'crash', on = 'work.failed' }";

#[test]
fn each_form_of_output_has_every_demand() {
    let desk = desk(ALL_UNMET);
    let output = desk.run("run scenario.toml --format junit --out out");
    let xml = roxmltree::Document::parse(&output.stdout).unwrap();
    let failures: Vec<_> = xml.descendants().filter(|it| it.has_tag_name("failure")).collect();
    let names = failures.iter().map(|it| it.parent().unwrap().attribute("name").unwrap());
    assert_eq!(
        names.collect::<Vec<_>>(),
        ["mutual-exclusion", "writes max < 1", "fault never fires"]
    );
    assert!(xml.descendants().any(|it| it.attribute("name") == Some("writes min >= 1")));

    let (text, page) = (desk.run("plot out").ok(), desk.read("out/index.html"));
    let page = page.replace("<code>", "`").replace("</code>", "`");
    for failure in failures {
        let message = failure.attribute("message").unwrap();
        assert!(
            text.contains(message) && page.contains(&message.replace('<', "&lt;")),
            "{message}"
        );
    }
    let variant = desk.run("plot out --format json").json()["scenarios"][0]["variants"][0].take();
    let required = json!([
        { "bound": "min >= 1", "met": true, "first_seed": null },
        { "bound": "max < 1", "met": false, "first_seed": 0 },
    ]);
    assert_eq!(
        (&variant["metrics"]["writes"]["required"], &variant["strict"]),
        (&required, &json!(true))
    );

    desk.write("resolved.toml", &desk.run("check scenario.toml --resolved").ok());
    let again = desk.run("run resolved.toml --format json").json();
    assert_eq!(again["scenarios"][0]["variants"][0], variant);
    desk.run("replay scenario.toml --seed 0 --save saved.toml").ok();
    desk.run("run saved.toml").ok();
}

#[test]
fn a_shard_fails_only_on_what_no_other_shard_can_mend() {
    let desk = desk(&ALL_UNMET.replace("max < 1", "mean < 1"));
    for index in 1..=2 {
        desk.run(&format!("run scenario.toml --shard {index}/2 --out part-{index}")).ok();
    }
    let merged = desk.run("merge part-2 part-1 --check --format json");
    assert_eq!(merged.status, 1);
    assert_eq!(merged.stdout, desk.run("run scenario.toml --format json").stdout);
    assert_says(&desk, "--shard 1/2 --set 'require.writes=max < 1'", 1, "required to have");
}

#[test]
fn a_fault_that_never_fires_has_the_last_line_and_fails_a_strict_run() {
    let desk = desk(
        "fault.never = { kind = 'crash', on = 'work.failed' }\nexpect.mutual-exclusion = 'any'",
    );
    for scenarios in ["scenario.toml", "scenario.toml scenario.toml"] {
        let text = desk.run(&format!("run {scenarios}")).ok();
        assert!(text.lines().last().unwrap().contains("the fault `never` never fired"), "{text}");
    }
    assert_says(&desk, "--strict", 1, "the fault `never` must fire");
    assert_says(&desk, "--strict --set fault.never.enabled=false", 0, "All as expected");
    assert!(desk.run("replay scenario.toml --seed 0").ok().contains("`never` never fired"));
    assert!(desk.run("replay scenario.toml --seed 0 --format json").stderr.contains("never fired"));

    desk.write("scenario.toml", &splitbrain(&["new", "gc-pause", "--out", "-"]).ok());
    assert_says(&desk, "--seeds 5 --set fault.gc.on=work.failed", 1, "must fire");
}

#[test]
fn a_step_of_a_clock_that_nothing_reads_is_pointed_out() {
    let warning = "the fault `step` made no difference, as nothing read that wall clock";
    let desk = desk("fault.step = { kind = 'clock-step', node = 'store', at = '1s', by = '1h' }");
    for command in
        ["run scenario.toml", "run scenario.toml --format junit", "replay scenario.toml --seed 0"]
    {
        assert!(desk.run(command).stdout.contains(&warning[1..]), "{command}");
        let on_the_server = desk.run(&format!("{command} --set fault.step.node=redis-1"));
        assert!(!on_the_server.stdout.contains("no difference"), "{command}");
    }
}
