//! What holds for every built-in scenario.

use crate::{
    replay::accounts::omissions,
    support::{builtins, splitbrain},
};
use serde_json::Value;

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Where a scenario's results fall short of what a lesson needs. None may expect `any`.
fn faults_of(variants: &[Value]) -> Vec<String> {
    let mut found = Vec::new();
    for variant in variants {
        let name = &variant["name"];
        for (invariant, result) in entries(&variant["invariants"]) {
            let is_fit = match result["expected"].as_str() {
                Some(rate) if rate.ends_with('%') => true,
                Some("violated") => result["rate"].as_f64().unwrap() >= 0.02,
                Some(expected) => result["verdict"] == expected,
                None => result["verdict"] != "violated",
            };
            found.extend((!is_fit).then(|| format!("{name}: {invariant}: {result}")));
        }
        let idle = entries(&variant["faults"]).filter(|(_, fault)| fault["seeds"] == 0);
        found.extend(idle.map(|(fault, _)| format!("{name}: the fault {fault} never fires")));
    }
    found
}

/// The snapshot holds each variant's digest over all its seeds, and the first variant's story.
/// Every variant that violates anything must show why.
#[test]
fn each_meets_its_expectations_and_tells_its_story() {
    let mut unmet = Vec::new();
    for name in builtins("scenarios") {
        let output = splitbrain(&["run", &name, "--format", "json"]);
        unmet.extend((output.status != 0).then(|| format!("{name}: exit {}", output.status)));
        let results = output.json();
        let variants = results["scenarios"][0]["variants"].as_array().unwrap();
        unmet.extend(faults_of(variants).into_iter().map(|fault| format!("{name}: {fault}")));

        unmet.extend(omissions(&name, variants));

        let failing = variants.iter().find_map(|variant| {
            let mut seeds =
                entries(&variant["invariants"]).filter_map(|(_, it)| it["first_seed"].as_u64());
            Some((variant, seeds.next()?))
        });
        let (variant, seed) = failing.unwrap_or((&variants[0], 0));
        let args = [
            "replay",
            &name,
            "--variant",
            variant["name"].as_str().unwrap(),
            "--seed",
            &seed.to_string(),
        ];
        let digests: String =
            variants.iter().map(|it| format!("{} {}\n", it["digest"], it["name"])).collect();
        // Of a run under dozens of random faults, the digest says all that a reader could check.
        let story =
            if name.ends_with("-mixed-faults") { String::new() } else { splitbrain(&args).ok() };
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false, snapshot_path => "stories" }, {
            insta::assert_snapshot!(name.as_str(), format!("{}\n{story}", digests.replace('"', "")));
        });
    }
    assert!(unmet.is_empty(), "{}", unmet.join("\n"));
}

#[test]
fn another_process_with_more_jobs_gives_the_same_bytes() {
    let run = |jobs| {
        splitbrain(&["run", "scenarios", "--seeds", "4", "--format", "json", "--jobs", jobs])
    };
    let (one, two) = (run("1"), run("2"));
    assert!(one.stdout == two.stdout);
    assert_eq!(one.json()["scenarios"].as_array().unwrap().len(), builtins("scenarios").len());
}

#[test]
fn each_repeats_whether_traced_or_not_and_declares_all_that_it_uses() {
    let registry = splitbrain::models::registry();
    let files =
        std::fs::read_dir("scenarios").unwrap().flat_map(|it| it.unwrap().path().read_dir());
    let files = files.flatten().map(|file| file.unwrap().path());
    let files: Vec<_> = files.filter(|it| it.extension().is_some_and(|it| it == "toml")).collect();
    assert_eq!(files.len(), builtins("scenarios").len());
    for file in files {
        println!("{}", file.display());
        splitbrain::check_model(&registry, &std::fs::read_to_string(file).unwrap());
    }
}
