use super::{Desk, PAUSE, closed_form, seconds, words};
use crate::support::{assert_rate, rate, run_text, splitbrain, with_file};
use serde_json::{Value, json};

fn points(results: &Value) -> &Vec<Value> {
    results["sweep"]["variants"][0]["points"].as_array().unwrap()
}

/// The holder pauses for 20 to 40 s and then works for 2 s. It is alone only if that fits the TTL.
#[test]
fn the_gc_pause_sweep_lies_on_its_closed_form() {
    let line = "sweep gc-pause --variant lease-only --seeds 200 --format json \
                --set fault.gc.for=20s..40s --set params.work=2s --vary params.ttl=20s..44s:7";
    let results = splitbrain(&words(line)).json();
    assert_eq!(points(&results).len(), 7);
    for point in points(&results) {
        let expected = ((42.0 - seconds(&point["values"][0])) / 20.0).clamp(0.0, 1.0);
        assert_rate(rate(point, "mutual-exclusion"), expected, 200);
    }
}

#[test]
fn each_point_of_a_grid_is_a_run_on_the_same_seeds() {
    let scenario = format!(
        "{PAUSE}[sweep]\n'params.ttl' = ['25s', '35s']\n'params.work' = ['1s', '2s', '3s']"
    );
    let results = with_file("sweep", &scenario, &words("--format json")).json();
    let point = &points(&results)[4];
    assert_eq!((points(&results).len(), &point["values"]), (6, &json!(["35s", "2s"])));
    assert_eq!(point["digest"], run_text(PAUSE, &words("--set params.ttl=35s"))["digest"]);
    assert_rate(rate(point, "mutual-exclusion"), closed_form(35.0), 100);

    let pinned = with_file("sweep", &scenario, &words("--format json --set params.work=2s")).json();
    assert_eq!((points(&pinned).len(), &points(&pinned)[1]["digest"]), (2, &point["digest"]));
}

#[test]
fn text_and_csv_tell_the_same_sweep() {
    let desk = Desk::new(PAUSE);
    let line = "sweep scenario.toml --seeds 10 --vary params.ttl=50s,10s";
    let text = desk.run(line).ok();
    assert!(text.contains("✓ none (below 28%)") && text.contains("✗ 100% (72–100)"), "{text}");
    assert!(desk.see_why(&text).contains(&"mutual-exclusion".into()));

    let text = desk.run(&format!("{line} --format csv")).ok();
    let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
    let cells = |row: Result<serde_json::Map<_, _>, _>| {
        let row = row.unwrap();
        ["params.ttl.seconds", "mutual-exclusion.rate", "acquisitions.mean"]
            .map(|it| row[it].as_f64().unwrap())
    };
    assert_eq!(rows.map(cells).collect::<Vec<_>>(), [[50.0, 0.0, 2.0], [10.0, 1.0, 2.0]]);
}

#[test]
fn sweeps_that_make_no_sense_are_refused() {
    let desk = Desk::new(PAUSE);
    let ttl = "--vary params.ttl=1s..200s:200";
    for (flags, word) in [
        (String::new(), "nothing to vary"),
        (format!("{ttl} {ttl}"), "twice"),
        (format!("{ttl} --vary params.work=1s..200s:200"), "10,000"),
        (format!("{ttl} --vary params.work=1s --vary params.think=1s"), "one or two"),
        (format!("{ttl} --set params.ttl=5s"), "both --set and --vary"),
        (format!("{ttl} --format junit"), "only `run`"),
        ("--vary params.tll=1s,2s".into(), "`ttl`"),
        ("--vary seeds=1,2".into(), "seeds"),
        ("--seeds 1000000000 --vary network.loss=0,1.5".into(), "1.5"),
    ] {
        desk.run(&format!("sweep scenario.toml {flags}")).refused(&[word]);
    }
}

#[test]
fn a_large_sweep_is_saved_without_indentation_and_read_back() {
    let desk = Desk::new(PAUSE);
    let line = "sweep scenario.toml --seeds 1 --vary params.ttl=20s..50s:1001 --format json";
    let saved = desk.run(line).ok();
    assert_eq!(saved.lines().count(), 1);
    desk.write("saved.json", &saved);
    assert!(desk.run("plot saved.json --format json").ok() == saved);
}

#[test]
fn only_commands_with_verdicts_offer_junit() {
    let offers = |verb| Desk::new("").run(&format!("{verb} --help")).ok().contains("junit");
    assert_eq!(["run", "sweep", "threshold", "scan"].map(offers), [true, false, false, false]);
}
