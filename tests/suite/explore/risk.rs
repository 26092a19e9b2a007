use super::{Desk, seconds};
use crate::support::splitbrain;
use serde_json::Value;

const CLOSED_FORMS: &str = include_str!("../../data/risk/closed-forms.toml");

fn risks(desk: &Desk, flags: &str) -> Vec<Value> {
    let mut results = desk.run(&format!("risk scenario.toml --format json {flags}")).json();
    std::mem::take(results["risk"]["variants"].as_array_mut().unwrap())
}

fn interval(rate: &Value) -> std::ops::RangeInclusive<f64> {
    rate["interval"][0].as_f64().unwrap()..=rate["interval"][1].as_f64().unwrap()
}

fn truth(variant: &Value) -> f64 {
    variant["description"].as_str().unwrap().parse().unwrap()
}

/// Asserts that `expected` is within twice the interval, which is four standard errors, and `slack`.
#[track_caller]
fn assert_near(rate: &Value, expected: f64, slack: f64) {
    let estimate = rate["estimate"].as_f64().unwrap();
    let allowed = 2.0 * (interval(rate).end() / estimate).ln() + slack;
    assert!((expected / estimate).ln().abs() <= allowed, "{rate} is not {expected:e}");
}

#[test]
fn one_two_and_three_causes_meet_their_closed_forms() {
    for variant in risks(&Desk::new(CLOSED_FORMS), "--max-seeds 40000") {
        assert_eq!(variant["reliable"], true, "{variant}");
        assert_near(&variant["per_run"], truth(&variant), 0.001);
        // A run of 30 s has two acquisitions.
        assert_near(&variant["per_operation"], truth(&variant) / 2.0, 0.001);
        assert_near(&variant["per_hour"], truth(&variant) * 120.0, 0.001);
    }
}

#[test]
#[ignore = "a thousand estimates"]
fn the_intervals_cover_the_truth_nine_times_in_ten() {
    let desk = Desk::new(CLOSED_FORMS);
    let seeds = |repeat: u64| format!("--seeds {}..{}", repeat * 40_000, (repeat + 1) * 40_000);
    let repeats: Vec<_> = (0..100).map(|repeat| risks(&desk, &seeds(repeat))).collect();
    let count = |index: usize| {
        let all = repeats.iter().map(|variants| &variants[index]);
        let covering = all.clone().filter(|it| interval(&it["per_run"]).contains(&truth(it)));
        (
            &repeats[0][index]["name"],
            covering.count(),
            all.filter(|it| it["reliable"] == true).count(),
        )
    };
    let counts: Vec<_> = (0..repeats[0].len()).map(count).collect();
    counts.iter().for_each(|(name, covering, reliable)| {
        println!("{name}: {covering} cover, {reliable} reliable")
    });
    assert!(counts.iter().all(|(_, covering, reliable)| *covering >= 90 && *reliable >= 90));
}

/// Two services that each pause in one hold of about ten, and whose pauses differ.
const SERVICES: &str = r#"
model = "redis-lock"
duration = "60s"
params = { ttl = "5s", work = "1s", work_kind = "cpu", think = "4s..8s", retry = "1s" }
fault.one = { kind = "pause", node = "client-1", every = "exp(10s)", for = "exp(700ms)" }
fault.two = { kind = "pause", node = "client-2", every = "exp(10s)", for = "exp(710ms)" }
"#;

#[test]
fn it_agrees_with_plain_seeds_where_they_reach() {
    let desk = Desk::new(SERVICES);
    let risk = risks(&desk, "--max-seeds 40000").remove(0);
    let plain = desk.run("run scenario.toml --seeds 60000 --format json").json();
    let plain = &plain["scenarios"][0]["variants"][0]["invariants"]["mutual-exclusion"];
    let slack = 4.0 / plain["violating_seeds"].as_f64().unwrap().sqrt();
    assert!(slack < 0.5 && risk["sums"]["plain_runs"] != risk["sums"]["runs"], "{plain} {risk}");
    assert_near(&risk["per_run"], plain["rate"].as_f64().unwrap(), slack);
    assert_near(&risk["per_operation"], plain["share_of_operations"].as_f64().unwrap(), slack);
}

#[test]
fn it_names_each_cause_and_saves_a_run_that_shows_one() {
    let desk = Desk::new(SERVICES);
    let text =
        desk.run("risk scenario.toml --set params.ttl=12s --max-seeds 40000 --save one.toml").ok();
    for fault in ["one", "two"] {
        let line = text.lines().find(|line| line.contains(&format!("a pause (“{fault}”) for")));
        assert!(line.expect(&text).contains("during “holds the lock”"), "{text}");
    }
    assert!(desk.see_why(&text).contains(&"mutual-exclusion".into()));
    assert!(desk.run("replay one.toml").ok().contains("✗ mutual-exclusion"));
}

/// All holds of a run overrun, or none does.
#[test]
fn operations_that_fail_together_widen_the_interval() {
    let desk = Desk::new(
        r#"
        model = "redis-lock"
        duration = "30s"
        params = { ttl = "2s", work = "1s", think = "0s..100ms", retry = "100ms" }
        fault.fast = { kind = "clock-drift", node = "redis-1", at = "0s", rate = 5, chance = 0.2 }
        "#,
    );
    let risk = risks(&desk, "").remove(0);
    let width = |rate: &Value| (interval(rate).end() / interval(rate).start()).ln();
    assert!(risk["per_hour"]["estimate"].as_f64().unwrap() > 0.2 * 120.0 * 5.0, "{risk}");
    // The share s of operations then varies only with the share p of runs, by (1 − s) / (1 − p).
    let rest = |rate: &str| 1.0 - risk[rate]["estimate"].as_f64().unwrap();
    let expected = width(&risk["per_run"]) * rest("per_operation") / rest("per_run");
    assert!((width(&risk["per_operation"]) / expected - 1.0).abs() < 0.1, "{risk}");
}

#[test]
fn shards_and_jobs_change_nothing() {
    let desk = Desk::new(CLOSED_FORMS);
    let line = "risk scenario.toml --variant two-chances-1e-6 --max-seeds 12000 --format json";
    let whole = desk.run(&format!("{line} --jobs 1")).ok();
    for shard in 1..=3 {
        desk.write(&format!("{shard}.json"), &desk.run(&format!("{line} --shard {shard}/3")).ok());
    }
    assert_eq!(desk.run("merge 3.json 1.json 2.json --format json").ok(), whole);
    desk.run("merge 1.json 2.json").refused(&["3/3 is missing"]);
    desk.write("3.json", &desk.run(&format!("{line} --shard 3/3 --precision 10%")).ok());
    desk.run("merge 1.json 2.json 3.json").refused(&["does not match"]);

    desk.write("whole.json", &whole);
    assert!(desk.run("plot whole.json --out again").ok().contains("1 in 2 million acquisitions"));
    assert!(desk.read("again/risk.svg").contains("per acquisition"));
}

#[test]
fn it_gives_no_figure_that_the_runs_do_not_support() {
    let desk = Desk::new(CLOSED_FORMS);
    for (flags, doubt) in [
        ("--variant one-chance-1e-7 --set params.stagger=6s --max-seeds 3000", "no-violation"),
        ("--variant one-draw-1e-3 --set params.stagger=5s --max-seeds 1500", "few-violations"),
        ("--variant one-chance-1e-7 --max-seeds 3000", "unmeasured-cause"),
        ("--variant one-draw-1e-3 --invariant no-oversell --max-seeds 500", "untested"),
    ] {
        let risk = risks(&desk, flags).remove(0);
        assert!(risk["reliable"] == false && risk["doubts"].to_string().contains(doubt), "{risk}");
    }
}

#[test]
fn it_says_when_a_rate_per_hour_rests_on_a_fault_that_comes_once() {
    let line = ["risk", "coordinator-crash", "--variant", "restart-unsynced", "--max-seeds", "400"];
    let text = splitbrain(&line).ok();
    assert!(
        text.contains("nearly every transaction") && text.contains("once in every 1s"),
        "{text}"
    );
    let text =
        Desk::new(SERVICES).run("risk scenario.toml --set params.ttl=2s --max-seeds 2000").ok();
    assert!(text.contains("an hour") && !text.contains("once in every"), "{text}");
}

#[test]
fn bad_questions_are_refused() {
    let desk = Desk::new(CLOSED_FORMS);
    for (flags, word) in [
        ("--invariant mutual-exclusio", "`mutual-exclusion`"),
        ("--precision 0", "above zero"),
        ("--max-seeds 5", "at least 100"),
        ("--save scenario.toml", "the scenario itself"),
        ("--set draw.fault:a:length:1=9s", "`[draw]`"),
        ("--set draw.fault:z:length:1=9s", "`z`"),
        ("--format junit", "only `run`"),
    ] {
        desk.run(&format!("risk scenario.toml {flags}")).refused(&[word]);
    }
}

#[test]
fn a_threshold_per_operation_meets_its_closed_form_and_has_a_price() {
    // Four in a million jobs are spread from 10 s to 60 s. Only the first of a run's two can be
    // overtaken, within 2 s of its lease's end. So 2e-7 of them are once the TTL is about 54 s.
    let desk = Desk::new(
        r#"
        model = "redis-lock"
        duration = "100s"
        [params]
        think = "0s"
        retry = "2s"
        rounds = 1
        clients = 2
        stagger = "5s"
        work = { prometheus = "metrics.txt", max = "60s" }
        "#,
    );
    desk.write("metrics.txt", include_str!("../../../book/examples/ttl/metrics.txt"));
    let line = "threshold scenario.toml --vary params.ttl=20s..70s --max-rate 2e-7 --per operation --seeds 20000";
    let text = desk.run(&format!("{line} --out out")).ok();
    let results: Value = serde_json::from_str(&desk.read("out/results.json")).unwrap();
    let found = &results["threshold"]["variants"][0];
    let value = seconds(&found["value"]);
    assert!((53.0..57.0).contains(&value), "{text}");
    let wait = found["price"]["mean_us"].as_f64().unwrap() / 1e6;
    assert!((value..value + 2.1).contains(&wait), "{text}");
    assert!(text.contains("under 1 in 5 million acquisitions"), "{text}");
    assert!(desk.see_why(&text).contains(&"mutual-exclusion".into()));
    splitbrain(&[
        "threshold",
        "gc-pause",
        "--vary",
        "params.ttl=1s..2s",
        "--max-rate",
        "2",
        "--per",
        "run",
    ])
    .refused(&["per hour"]);
}
