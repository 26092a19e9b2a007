use super::{Desk, PAUSE, closed_form, seconds};
use serde_json::Value;

fn search(flags: &str) -> Value {
    let line = format!("threshold scenario.toml --format json {flags}");
    Desk::new(PAUSE).run(&line).json()["threshold"]["variants"][0].take()
}

#[test]
fn it_finds_the_closed_form_ttl() {
    // With retries at every second, the rate is a staircase: 10.5% at 39 s, and 5.5% from where
    // the lease outlasts the retry at 39.9 s.
    assert!(closed_form(40.0) < 0.08 && 0.08 < closed_form(39.0));
    let found = search("--vary params.ttl=10s..60s --max-rate 8% --seeds 1500");
    assert_eq!((&found["finding"], &found["side"]), (&"crossing".into(), &"at-least".into()));
    let (fails_at, value) = (seconds(&found["fails_at"]), seconds(&found["value"]));
    assert!((39.8..=39.9).contains(&fails_at) && (39.9..=40.0).contains(&value), "{found}");
    assert_eq!(found["monotonic"], true);
}

#[test]
fn it_finds_the_longest_pause_that_a_lease_covers() {
    let desk = Desk::new(PAUSE);
    let text = desk.run("threshold scenario.toml --vary fault.gc.for=1s..1h --max-rate 0.2").ok();
    // After 28.9 s and its 2 s of work, the holder is still writing when client 2 asks at 30.9 s.
    assert!(text.contains("fault.gc.for = 28.8s or less"), "{text}");
    assert!(text.contains("between 28.8s and 28.9s"), "{text}");
    assert!(desk.see_why(&text).contains(&"mutual-exclusion".into()));
}

#[test]
fn counts_stay_whole_and_probabilities_do_not() {
    assert_eq!(search("--vary params.clients=1..4 --max-rate 0.2")["value"], 1);
    let found =
        search("--vary fault.gc.chance=0..1 --set params.ttl=5s --max-rate 0.3 --seeds 300");
    let [value, fails_at] = ["value", "fails_at"].map(|key| found[key].as_f64().unwrap());
    assert!(0.2 < value && value < 0.3 && 0.3 < fails_at && fails_at < 0.4, "{value} {fails_at}");
}

#[test]
fn it_says_when_there_is_no_one_crossing() {
    for (flags, finding) in [
        ("--vary params.ttl=50s..60s", "always-below"),
        ("--vary params.ttl=5s..10s", "always-above"),
        ("--vary params.ttl=5s..10s --invariant no-oversell", "untested"),
        ("--vary params.ttl=5s..10s --set fault.gc.chance=0.2 --seeds 50", "undecided"),
        // Client 2 does harm only if it comes after the lease ends and before client 1 is done.
        (
            "--vary params.stagger=1s..55s --set params.retry=none --set params.ttl=10s",
            "not-monotonic",
        ),
    ] {
        let found = search(&format!("--max-rate 0.2 {flags}"));
        assert_eq!((&found["finding"], found.get("value")), (&finding.into(), None), "{flags}");
    }
}

#[test]
fn questions_that_it_cannot_answer_are_refused() {
    let desk = Desk::new(PAUSE);
    for (flags, word) in [
        ("params.ttl=5s..60s --max-rate 1e-6", "30,000,000 seeds"),
        ("params.ttl=5s..60s --max-rate 1% --max-seeds 100", "--max-seeds 3000"),
        ("params.ttl=5s..60s --max-rate 1% --seeds 100", "381"),
        ("params.ttl=5s..60s --max-rate 0", "zero"),
        ("params.ttl=5s..60s --max-rate 1.5", "rate"),
        ("params.ttl=5s..60s --max-rate NaN", "rate"),
        ("params.ttl=5s..60s --max-rate 1% --invariant progres", "`progress`"),
        ("params.ttl=60s..5s --max-rate 1%", "less than"),
        ("params.ttl=5..60 --max-rate 1%", "unit"),
        ("params.ttl=5s..60s:9 --max-rate 1%", "no steps"),
        ("network.loss=0..inf --max-rate 1%", "too large"),
    ] {
        desk.run(&format!("threshold scenario.toml --vary {flags}")).refused(&[word]);
    }
}
