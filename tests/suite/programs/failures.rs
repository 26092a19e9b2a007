//! Programs that fail, and those that do not repeat.

use super::{command_with, python, with, with_in};
use crate::support::{splitbrain, with_file};
use std::{fs, path::Path, process::Command, thread::sleep, time::Duration};

const CALM: &str = "run exercise-ids --variant calm --seeds 2";

#[test]
fn a_program_is_named_only_on_the_command_line_and_only_for_an_exercise() {
    splitbrain(&["run", "exercise-ids"]).refused(&["needs a program", "--language python"]);
    splitbrain(&["check", "exercise-ids"]).ok();
    with("true", "run gc-pause").refused(&["no servers for --program"]);
    with("'", CALM).refused(&["is no command"]);
    let text = "model = 'exercise-ids'\nprogram = 'true'";
    with_file("run", text, &[]).refused(&["there is no setting `program`"]);
}

#[test]
fn what_is_no_answer_gets_a_message_with_its_seed_and_its_node() {
    let answering = |line: &str| {
        let script = format!("while read -r line; do echo '{line}'; done");
        format!("sh -c {}", shlex::try_quote(&script).unwrap())
    };
    for (program, words) in [
        ("no-such-program".into(), "cannot start: no-such-program"),
        (
            "sh -c 'echo last words >&2; exit 3'".into(),
            "status 3, and gave no answer\nIts standard error ends:\n  last words",
        ),
        ("yes".into(), "more than one line"),
        ("cat /dev/zero".into(), "past the limit of 16 MiB"),
        (answering("hello"), "Standard output is the wire"),
        (answering(r#"{"actions": [{"sned": 1}]}"#), "unknown field `sned`"),
        (answering(r#"{"actions": [{"timer": "t"}]}"#), "`timer` with `after_us`"),
        (
            answering(r#"{"actions": [{"send": "server-1", "body": [""]}]}"#),
            "no object with a `type`",
        ),
        (answering(r#"{"actions": [{"send": "store", "body": {}}]}"#), "sent to `store`"),
        (answering(r#"{"actions": [{"send": "client-1", "body": {"type": "x"}}]}"#), "in_reply_to"),
    ] {
        with(&program, CALM).refused(&["seed 0 of exercise-ids", "in server-", words, "replay"]);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_python_program_that_fails_shows_why() {
    for (class, words) in [
        ("Throws", &["Traceback", "broken.py\", line", "ZeroDivisionError", "\"msg_id\":5"][..]),
        ("Exits", &["status 7"]),
        ("Storms", &["a limit on one run"]),
        ("Misaddresses", &["`server-9`", "server-3"]),
        ("Misanswers", &["missing field `id`"]),
    ] {
        with(&python("broken", class), CALM).refused(words);
    }
    let graded = with(&python("broken", "Throws"), "grade exercise-ids --seeds 1");
    assert!(graded.status == 1 && graded.stdout.matches("ZeroDivisionError").count() == 5);
}

/// Waits until the processes that `Hangs` has listed are gone.
fn assert_none_left(folder: &Path) {
    let pids = fs::read_to_string(folder.join("pids")).unwrap();
    let is_running = |pid| {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        state.first().is_some_and(|letter| *letter != b'Z')
    };
    let is_over = || {
        sleep(Duration::from_millis(100));
        !pids.split_whitespace().any(is_running)
    };
    assert!(!pids.is_empty() && (0..100).any(|_| is_over()), "{pids}");
}

#[test]
#[ignore = "needs Python"]
fn a_program_that_hangs_is_ended_with_all_that_it_started() {
    let (folder, program) = (tempfile::tempdir().unwrap(), python("broken", "Hangs"));
    with_in(folder.path(), &program, CALM).refused(&["no answer in 5 s", "still here"]);
    assert_none_left(folder.path());

    for signal in ["-INT", "-TERM"] {
        let folder = tempfile::tempdir().unwrap();
        let mut child = command_with(folder.path(), &program, CALM).spawn().unwrap();
        while fs::read(folder.path().join("pids")).map_or(true, |it| it.is_empty()) {
            sleep(Duration::from_millis(20));
        }
        Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
        assert!(!child.wait().unwrap().success());
        assert_none_left(folder.path());
    }
}

#[test]
#[ignore = "needs Python"]
fn a_program_that_does_not_repeat_is_refused_with_the_place_and_the_causes() {
    for (class, words) in [
        ("RealClock", ["the second time", "real clock"]),
        ("OwnRandomness", ["the second time", "own randomness"]),
        ("OutlivesTheRun", ["the second time", "outlives a run"]),
        ("SharesState", ["a process for each node", "nodes share"]),
        ("HashOrder", ["a process for each node", "hash order"]),
    ] {
        let place = ["does not repeat", "The two runs part here", "generate_ok id="];
        with(&python("broken", class), CALM).refused(&[&place[..], &words].concat());
    }
    let graded = with(&python("broken", "SharesState"), "grade exercise-ids --variant calm");
    assert!(graded.status == 1 && graded.stdout.contains("does not repeat"));
}

#[test]
#[ignore = "needs Python"]
fn print_shows_once_in_a_replay_and_a_breakpoint_stops_only_under_debug() {
    let program = python("broken", "Solution");
    assert!(!with(&program, CALM).stderr.contains("serving"));
    let replay = "replay exercise-ids --variant calm --seed 0 --set duration=100ms";
    let told = with(&program, &format!("{replay} --all"));
    let prints = told.stderr.matches("serving client-").count();
    assert!(prints > 0 && prints == told.ok().matches("gets id").count());

    let line = command_with(Path::new("."), &program, &format!("{replay} --debug"));
    let mut terminal = Command::new("python3");
    terminal.args(["tests/programs/terminal.py"]).arg(line.get_program()).args(line.get_args());
    terminal.envs(line.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let screen = String::from_utf8(terminal.output().unwrap().stdout).unwrap();
    assert!(screen.contains("'GENERATE'") && screen.contains("The run ends at"), "{screen}");
}
