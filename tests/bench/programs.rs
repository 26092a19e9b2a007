//! What a turn of a Python program costs, against a bare JSON echo of the same lines.

use super::{best_of, splitbrain};
use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    time::Instant,
};

const ECHO: &str = "
import json, sys
for line in sys.stdin.buffer:
    sys.stdout.buffer.write(json.dumps(json.loads(line)).encode() + b'\\n')
    sys.stdout.buffer.flush()";
const TURNS: usize = 5;
/// Two counts, so that the difference leaves out the start and the check that runs repeat.
const SEEDS: [usize; 2] = [10, 70];

fn run(exercise: &str, wrap: impl Fn(String) -> String, seeds: usize, jobs: usize) -> Command {
    let mut command =
        splitbrain(&format!("exercise-{exercise} --variant calm --seeds {seeds} --jobs {jobs}"));
    command.args(["--program", &wrap(format!("python3 -B tests/programs/{exercise}.py"))]);
    command.env("PYTHONPATH", "exercises");
    command
}

/// Every line that the program reads.
fn lines(exercise: &str, seeds: usize) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let tee = |program| format!("sh -c 'tee -a {} | {program}'", file.path().display());
    run(exercise, tee, seeds, 1).output().unwrap();
    fs::read_to_string(file.path()).unwrap().split_inclusive('\n').map(String::from).collect()
}

fn echo(lines: &[String]) -> f64 {
    let mut python = Command::new("python3");
    python.args(["-c", ECHO]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = python.spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let mut turn = |line: &String| {
        input.write_all(line.as_bytes()).unwrap();
        output.skip_until(b'\n').unwrap();
    };
    turn(&lines[0]);
    let start = Instant::now();
    lines.iter().for_each(turn);
    let seconds = start.elapsed().as_secs_f64();
    drop(input);
    child.wait().unwrap();
    seconds / lines.len() as f64
}

pub fn table() {
    println!(
        "| Solution | Bare echo | A turn | Ratio | Two jobs against one |\n|---|--:|--:|--:|--:|"
    );
    for exercise in ["ids", "lock", "commit", "register"] {
        let [few, many] = SEEDS.map(|seeds| lines(exercise, seeds));
        let (mut bare, mut best) = (f64::MAX, [f64::MAX; 4]);
        for _ in 0..TURNS {
            let cases = [(0, 1), (1, 1), (0, 2), (1, 2)];
            let costs = best_of(1, cases.map(|(at, jobs)| run(exercise, |it| it, SEEDS[at], jobs)));
            best = std::array::from_fn(|at| best[at].min(costs[at].seconds));
            bare = bare.min(echo(&many));
        }
        let [one, two] = [best[1] - best[0], best[3] - best[2]];
        let turn = one / (many.len() - few.len()) as f64;
        println!(
            "| `{exercise}` | {:.0} µs | {:.0} µs | {:.2} | {:.2} |",
            bare * 1e6,
            turn * 1e6,
            turn / bare,
            one / two
        );
    }
}
