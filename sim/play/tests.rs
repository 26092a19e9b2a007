//! The engine, asked as the page asks it.

use super::Engine;
use crate::{
    explore::{Progress, Runner},
    models::registry,
    scenario::{Options, Scenario, builtins},
};
use serde_json::{Value, json};
use std::fs;

fn ask(engine: &Engine, ask: &str, state: &Value, mut fields: Value) -> Value {
    (fields["ask"], fields["state"]) = (ask.into(), state.clone());
    let answer = engine.answer(fields.to_string().as_bytes(), &Progress::default());
    serde_json::from_slice(&answer).unwrap()
}

fn once(kind: &str, state: Value) -> Value {
    ask(&Engine::new(registry(), None), kind, &state, json!({}))
}

fn error(answer: &Value) -> &str {
    answer["error"].as_str().unwrap_or_default()
}

fn list(value: &Value) -> &Vec<Value> {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

#[test]
fn every_builtin_opens_and_its_controls_show_its_own_values() {
    let engine = Engine::new(registry(), None);
    for builtin in builtins() {
        let shown = ask(&engine, "run", &json!({ "name": builtin.name }), json!({}));
        assert_eq!(error(&shown), "", "{}", builtin.name);
        let mut sets = Vec::new();
        for control in list(&shown["controls"]) {
            let (path, value) = (&control["path"], &control["value"]);
            let stops = list(&control["stops"]);
            assert!(stops.is_empty() || stops.contains(value), "{path}: {value} among {stops:?}");
            let [path, value] = [path, value].map(|it| it.as_str().unwrap());
            sets.extend((!value.is_empty()).then(|| format!("{path}={value}")));
        }
        let again = json!({ "name": builtin.name, "sets": sets });
        let again = ask(&engine, "verdict", &again, json!({}));
        assert_eq!(again["digest"], shown["digest"], "{}: {}", builtin.name, error(&again));
    }
}

#[test]
fn the_controls_of_the_lesson_come_first_and_stay_put() {
    let controls =
        |sets: &[&str]| once("run", json!({ "name": "gc-pause", "sets": sets }))["controls"].take();
    let (before, after) = (controls(&[]), controls(&["params.ttl=5s", "fault.gc.enabled=false"]));
    let chief = list(&before).iter().filter(|it| it["is_chief"] == true).map(|it| &it["path"]);
    let chief: Vec<_> = chief.collect();
    assert!(chief.contains(&&json!("params.ttl")) && chief.contains(&&json!("fault.gc.for")));
    let moved = list(&before).iter().zip(list(&after)).filter(|(one, other)| {
        assert_eq!((&one["path"], &one["stops"]), (&other["path"], &other["stops"]));
        one["value"] != other["value"]
    });
    assert_eq!(Vec::from_iter(moved.map(|it| &it.1["value"])), ["5s", "false"]);
}

/// The entries of a recording up to a time, less what they say of later times.
fn past(shown: &Value, until: i64) -> Vec<Value> {
    let mut time = 0;
    let entries = list(&shown["reel"][0]["entries"]).iter().take_while(|entry| {
        time += entry["after"].as_i64().unwrap();
        time <= until
    });
    let happened = entries.filter(|entry| entry["kind"] != "violation");
    happened.map(|it| json!([it["kind"], it["node"], it["text"]])).collect()
}

#[test]
fn a_poke_leaves_the_past_and_the_download_replays() {
    let engine = Engine::new(registry(), None);
    let pokes = [
        r#"kind="crash",node="NODE",for="1s""#,
        r#"kind="pause",node="NODE",for="1s""#,
        r#"kind="power-loss",node="NODE""#,
        r#"kind="clock-step",node="NODE",by="-1s""#,
        r#"kind="partition",node="NODE",for="1s""#,
        r#"kind="intercept""#,
        r#"kind="intercept",by="700ms""#,
    ];
    for name in ["gc-pause", "redis-failover", "raft-old-term-commit", "coordinator-crash"] {
        let plain = ask(&engine, "run", &json!({ "name": name }), json!({}));
        let entries = list(&plain["reel"][0]["entries"]);
        let mut sendings = (0..entries.len()).filter(|&at| entries[at]["kind"] == "sent");
        for poke in pokes {
            let sent = sendings.next().unwrap();
            let time: i64 = entries[..=sent].iter().map(|it| it["after"].as_i64().unwrap()).sum();
            let node = &plain["nodes"][entries[sent]["to"].as_u64().unwrap() as usize];
            let poke = poke.replace("\"NODE\"", &node.to_string());
            let set = format!("fault.poke-1={{{poke},at=\"{}us\"}}", time + 1);
            let state = json!({ "name": name, "sets": [set] });
            let poked = ask(&engine, "run", &state, json!({}));
            assert_eq!(past(&poked, time), past(&plain, time), "{state}");
            assert_ne!(poked["digest"], plain["digest"], "{state}");

            let text = ask(&engine, "save", &state, json!({}))["text"].take();
            let saved =
                Scenario::parse(&registry(), "saved", text.as_str().unwrap(), &Options::default());
            let saved = saved.unwrap();
            let outcome = saved.variants[0].run(saved.replay.unwrap().seed, false).unwrap();
            assert_eq!(poked["digest"], format!("{:016x}", outcome.digest), "{state}");
        }
    }
}

#[test]
fn rates_in_parts_come_to_those_of_run() {
    let (engine, state) = (Engine::new(registry(), None), json!({ "name": "gc-pause" }));
    let (mut answer, mut parts) = (json!({ "so_far": "", "seeds": 0, "wanted": 1 }), 0);
    while answer["seeds"] != answer["wanted"] {
        answer = ask(&engine, "rates", &state, json!({ "so_far": answer["so_far"] }));
        parts += 1;
    }
    let scenario = Scenario::load(&registry(), "gc-pause", &Options::default()).unwrap();
    let progress = Progress::default();
    let whole =
        Runner::new(None, &progress).unwrap().summarise(&scenario.variants[0], scenario.seeds);
    assert!(parts > 2);
    assert_eq!(answer["so_far"], json!(whole.ok().unwrap()).to_string());
}

#[test]
fn a_setting_that_only_another_variant_has_stays_out_of_the_command() {
    let text = "model = 'redis-lock'\nvariant.calm = {}\n\
                variant.rough.fault.gc = { kind = 'pause', on = 'store.read' }";
    let command = |variant| {
        let state = json!({ "name": "mine", "text": text, "variant": variant, "sets": ["fault.gc.for=1s"] });
        once("run", state)["command"].take()
    };
    assert_eq!(command("calm"), "splitbrain replay mine.toml --variant calm --seed 0");
    assert_eq!(
        command("rough"),
        "splitbrain replay mine.toml --set fault.gc.for=1s --variant rough --seed 0"
    );
}

#[test]
fn no_file_is_read_but_those_that_the_command_line_leads_to() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let text = |file: &str| format!("model = 'redis-lock'\nparams.work = {{ samples = '{file}' }}");
    for (name, text) in [
        ("a.csv", "1s\n2s"),
        ("b.csv", "3s\n4s"),
        ("a.toml", &text("a.csv")),
        ("b.toml", "model = 'raft'"),
    ] {
        fs::write(path(name), text).unwrap();
    }
    let engine = Engine::new(registry(), Some(path("a.toml")));
    let refusal = |state| error(&ask(&engine, "verdict", &state, json!({}))).to_owned();
    let name = path("a.toml");
    assert_eq!(refusal(json!({ "name": name })), "");
    assert_eq!(refusal(json!({ "name": name, "text": text("a.csv") + "\n# edited" })), "");
    for state in [
        json!({ "name": name, "text": text("b.csv") }),
        json!({ "name": name, "text": text(&path("b.csv")) }),
        json!({ "name": "other", "text": text(&path("a.csv")) }),
        json!({ "name": name, "sets": [format!("params.think={{samples='{}'}}", path("b.csv"))] }),
        json!({ "name": "gc-pause", "sets": [format!("fault.gc.for={{jvm_gc_log='{}'}}", path("*"))] }),
    ] {
        assert!(refusal(state.clone()).contains("reads only the files"), "{state}");
    }
    assert!(refusal(json!({ "name": path("b.toml") })).contains("there is no scenario"));
}

#[test]
fn a_mistake_has_its_place_as_a_text_area_counts() {
    let text = "title = '😀é'\nmodel = 'redis-lokc'";
    let answer = once("run", json!({ "name": "mine", "text": text }));
    assert!(error(&answer).contains("did you mean `redis-lock`"));
    let units: Vec<_> = text.encode_utf16().collect();
    let [start, end] = ["start", "end"].map(|it| answer["place"][it].as_u64().unwrap() as usize);
    assert_eq!(String::from_utf16(&units[start..end]).unwrap(), "'redis-lokc'");
}

#[test]
fn what_makes_no_sense_or_takes_too_long_gets_a_message() {
    for (state, words) in [
        (json!(7), "no state of the playground"),
        (json!({ "name": "gc-pause", "seed": "-1" }), "is not a seed"),
        (json!({ "name": "gc-pause", "sets": ["nonsense"] }), "sets nothing"),
        (
            json!({ "name": "raft-split-vote", "sets": ["duration=1day"] }),
            "too long for the playground",
        ),
    ] {
        let answer = once("run", state);
        assert!(error(&answer).contains(words), "{}", error(&answer));
    }
    let engine = Engine::new(registry(), None);
    for records in [[0, usize::MAX], [usize::MAX, 0]] {
        let fields = json!({ "records": records, "is_full": true });
        assert!(ask(&engine, "page", &json!({ "name": "gc-pause" }), fields)["svg"].is_string());
    }
}
