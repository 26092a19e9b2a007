//! Input past a limit is refused at once, in little memory.

use crate::support::Output;
use std::{fs, process::Command};

const LOCK: &str = "model = 'redis-lock'\n";

/// Runs `splitbrain LINE` with 2 GiB of address space and a minute of processor time.
fn capped(scenario: &str, line: &str) -> Output {
    in_shell(scenario, &format!("exec \"$0\" {line}"))
}

/// Runs a script under those caps. In it, `$0` is the command.
fn in_shell(scenario: &str, script: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.toml"), scenario).unwrap();
    for (name, mebibytes) in [("big.toml", 17), ("big.log", 257), ("big.json", 1_025)] {
        fs::File::create(folder.path().join(name)).unwrap().set_len(mebibytes << 20).unwrap();
    }
    if scenario.contains("many.csv") {
        fs::write(folder.path().join("many.csv"), "1\n".repeat(5_000_001)).unwrap();
    }
    // macOS cannot cap address space.
    let script = format!("ulimit -v 2097152 2>/dev/null; ulimit -t 60; {script}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_splitbrain")]).current_dir(folder.path());
    shell.output().unwrap().into()
}

/// Each limit, and the command's answer to input that passes it. The manual prints this table.
pub fn refusals() -> Vec<(&'static str, Output)> {
    let many = |count, line: fn(u32) -> String| {
        LOCK.to_owned() + &(0..count).map(line).collect::<String>()
    };
    let with = |line: &str| format!("{LOCK}{line}");
    let cases = [
        ("Scenario file", with(""), "check big.toml"),
        ("Sample file or GC log", with("params.work.jvm_gc_log = 'big.log'"), "check s.toml"),
        ("Kind of file", with("params.work.samples = '/dev/zero'"), "check s.toml"),
        ("Samples", with("params.work = { samples = 'many.csv', unit = 'ms' }"), "check s.toml"),
        ("Results file", with(""), "plot big.json"),
        ("Nodes", "model = 'snowflake'\nparams.workers = 1001".into(), "check s.toml"),
        ("Each count; the models list theirs", with("params.clients = 501"), "check s.toml"),
        ("`duration`", with("duration = '400days'"), "check s.toml"),
        ("Any other length of time", with("params.ttl = '4000days'"), "check s.toml"),
        ("Faults", many(100_001, |it| format!("fault.f{it} = {{}}\n")), "check s.toml"),
        ("Links", many(10_001, |it| format!("link.l{it} = {{}}\n")), "check s.toml"),
        ("Variants", many(1_001, |it| format!("variant.v{it} = {{}}\n")), "check s.toml"),
        ("Seeds", with("seeds = 1000000001"), "check s.toml"),
        ("Sweep points", with(""), "sweep s.toml --vary params.ttl=1s..9s:10001"),
        (
            "A sweep's JSON",
            many(40, |it| format!("variant.v{it} = {{}}\n")),
            "sweep s.toml --vary params.ttl=1s..9s:10000 --out out",
        ),
        (
            "Faults in force",
            "model = 'snowflake'\nduration = '1s'\nfault.d = { kind = 'clock-drift', \
             on = 'id.issued', nth = 'every', rate = 2.0, for = '100ms' }"
                .into(),
            "run s.toml --seeds 1 --jobs 1",
        ),
        (
            "Steps in one run",
            with(
                "params = { think = '0s', work = '0s' }\nnetwork.latency = '0s'\ndisk.sync = '0s'",
            ),
            "run s.toml --seeds 1 --jobs 1",
        ),
    ];
    cases.into_iter().map(|(what, scenario, line)| (what, capped(&scenario, line))).collect()
}

#[test]
fn a_run_at_the_limits_of_nodes_and_duration_fits_the_caps() {
    let crowd = "model = 'snowflake'\nduration = '10ms'\nparams.workers = 1000";
    assert!(capped(crowd, "run s.toml --seeds 1 --jobs 1").ok().contains("✓"));
    let year = format!("{LOCK}duration = '365days'\nparams.think = '1day'");
    assert!(capped(&year, "run s.toml --seeds 1 --jobs 1").ok().contains("✓"));
}

/// Were a fault's cost to grow with those in force, these would pass the cap on processor time.
#[test]
#[ignore = "large"]
fn faults_that_pile_up_fit_the_caps_and_so_does_their_reproduction() {
    for effect in ["'clock-drift', rate = 1.000001", "'delay', by = '1us'", "'partition'"] {
        let scenario = format!(
            "model = 'snowflake'\nduration = '25s'\n\
             fault.f = {{ kind = {effect}, on = 'id.issued', nth = 'every', for = '1h' }}"
        );
        let both = r#""$0" replay s.toml --seed 0 --save r.toml > story && "$0" run r.toml -j 1"#;
        let table = in_shell(&scenario, both).ok();
        assert!(table.contains("✓") && table.lines().count() < 30, "{effect}");
    }
}

#[test]
#[ignore = "large"]
fn the_pictures_of_a_long_run_fit_the_caps() {
    let scenario = "model = 'raft'\nduration = '3h'";
    let story = capped(scenario, "replay s.toml --seed 0 --from 1h --out out").ok();
    assert!(story.contains("The run is long, so only") && story.contains(" 3600."), "{story}");
}

#[test]
fn a_reproduction_can_be_read_however_long_its_run_settles() {
    let scenario = "model = 'two-phase-commit'\nduration = '1s'\nparams.timeout = '400days'";
    let both = r#""$0" replay s.toml --seed 0 --save r.toml && "$0" replay r.toml"#;
    let output = in_shell(scenario, both);
    assert!(!output.stderr.contains("warning"), "{}", output.stderr);
    output.ok();
}
