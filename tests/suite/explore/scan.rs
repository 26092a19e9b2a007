use super::{Desk, PAUSE};

/// With no other faults, 2PC blocks for good exactly when a prepared participant loses the
/// coordinator before hearing its decision. It never splits.
#[test]
fn two_phase_commit_blocks_between_the_votes_and_the_last_decision() {
    let desk = Desk::new(
        r#"
        model = "two-phase-commit"
        params = { participants = 3, transactions = 1 }
        fault.crash = { kind = "crash", node = "coordinator", at = "1s" }
        fault.other = { kind = "drop", at = "0s" }
        "#,
    );
    let line = "scan scenario.toml --fault crash";
    let results = desk.run(&format!("{line} --format json")).json();
    let variant = &results["scan"]["variants"][0];
    assert_eq!(variant["baseline"]["violated"], serde_json::json!([]));
    let points = variant["points"].as_array().unwrap();
    let violated = |event: &str| -> Vec<_> {
        points
            .iter()
            .filter(|it| it["event"] == event)
            .map(|it| it["violated"].to_string())
            .collect()
    };
    let blocked = r#"["termination"]"#;
    assert_eq!(violated("txn.votes-collected"), [blocked]);
    assert_eq!(violated("txn.decision-sent"), [blocked, blocked, "[]"]);
    assert!(points.iter().all(|point| !point["violated"].to_string().contains("atomicity")));

    assert!(desk.see_why(&desk.run(line).ok()).contains(&"termination".into()));
    assert_eq!(desk.run(&format!("{line} --format csv")).ok().lines().count(), points.len() + 1);
}

#[test]
fn a_pause_does_harm_only_inside_the_critical_section() {
    let desk = Desk::new(PAUSE);
    let line = "scan scenario.toml --fault gc --set fault.gc.for=40s --set fault.gc.after=9s --format json";
    let results = desk.run(&format!("{line} --jobs 1")).json();
    assert_eq!(results, desk.run(&format!("{line} --jobs 3")).json());
    let points = results["scan"]["variants"][0]["points"].as_array().unwrap();
    let harmful =
        points.iter().filter(|it| it["violated"].to_string().contains("mutual-exclusion"));
    let harmful: Vec<_> =
        harmful.filter(|it| it["node"] == "client-1").map(|it| &it["event"]).collect();
    assert_eq!(harmful, ["lock.acquired", "store.read", "store.written"]);
}

#[test]
fn an_unknown_fault_and_too_many_points_are_refused() {
    let desk = Desk::new(PAUSE);
    desk.run("scan scenario.toml --fault g").refused(&["`gc`"]);
    desk.run("scan scenario.toml --fault gc --set params.rounds=5000 --set duration=3h")
        .refused(&["10,000"]);
}
