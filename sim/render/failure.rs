//! Why a command stops, and with which exit status.

use crate::{
    explore::Stop,
    kernel::{Abort, plan::MAX_IN_FORCE},
    scenario::{Problem, Scenario, quoted},
};
use std::{io::Write, process::ExitCode};

pub(crate) const INTERRUPTED: u8 = 130;

#[derive(Debug)]
pub(crate) struct Failure {
    pub message: String,
    pub status: u8,
}

impl Failure {
    /// Bad input, or a limit passed. `help` is the likely fix.
    pub fn input(message: impl Into<String>, help: impl Into<String>) -> Self {
        Problem::new(message, help).into()
    }

    /// The same, with no known fix.
    pub fn bare(message: impl Into<String>) -> Self {
        Problem::bare(message).into()
    }

    /// Work on `scenario` that has no result.
    pub fn stopped(stop: Stop, scenario: &Scenario) -> Self {
        match stop {
            Stop::Aborted { abort, variant, sets, seed } => {
                let mut at_point = scenario.clone();
                at_point.sets.extend(sets);
                Self::aborted(abort, &at_point, &variant, seed)
            }
            Stop::Invalid(problem) => (*problem).into(),
            Stop::Interrupted => Self {
                message: "interrupted before there was an answer; nothing was written".into(),
                status: INTERRUPTED,
            },
        }
    }

    /// An exercise with nothing to run its servers.
    pub fn no_program(scenario: &Scenario) -> Self {
        let entry = &scenario.variants[0].model.entry;
        Self::input(
            format!("{} needs a program for its servers", scenario.name),
            format!(
                "add --program 'python3 mine.py'; `{} new {} --language python` writes one to start from",
                entry.program, entry.name
            ),
        )
    }

    /// A run that has no outcome.
    pub fn aborted(abort: Abort, scenario: &Scenario, variant: &str, seed: u64) -> Self {
        let run = format!("seed {seed} of {}, variant {variant},", scenario.name);
        let replay =
            format!("{} --variant {} --seed {seed}", scenario.command("replay"), quoted(variant));
        match abort {
            Abort::OutOfSteps(time) => Self::input(
                format!(
                    "{run} passed the limit of {} kernel steps at {time:#} of simulated time",
                    scenario.variants[0].plan.max_steps
                ),
                "shorten `duration`, lengthen any interval that is zero or tiny, or raise --max-events",
            ),
            Abort::TooManyFaults(time) => Self::input(
                format!(
                    "{run} passed the limit of {MAX_IN_FORCE} faults in force at once, at {time:#} of simulated time"
                ),
                "shorten their `for`, or see whether a fault speeds up the event that sets it off",
            ),
            Abort::Interrupted => {
                Self { message: format!("{run} was interrupted"), status: INTERRUPTED }
            }
            Abort::WaitsOutside { node, task } => {
                let message = format!(
                    "{run} cannot be judged: the task `{task}` of {node} waits for a timer of another runtime, or for something else outside the simulation\nThis is a bug in the model. Use node.sleep, node.timeout and node.spawn in place of those of tokio, madsim or a thread."
                );
                Self { message, status: 3 }
            }
            Abort::Program { .. }
                if !scenario.variants.iter().any(|it| it.model.entry.supplier.is_some()) =>
            {
                Self::no_program(scenario)
            }
            Abort::Program { node, time, what } => {
                let what = what.replace(|char: char| char.is_control() && char != '\n', " ");
                let message = format!(
                    "{run} stopped at {time:#}, in {node}: the program {what}\nTo see it again: {replay}"
                );
                Self { message, status: 2 }
            }
            Abort::Panic(panic) => {
                let message = format!(
                    "{run} panicked: {panic}\nThis is a bug in the model or in splitbrain. To see it again: {replay}"
                );
                Self { message, status: 3 }
            }
        }
    }

    pub fn report(&self) -> ExitCode {
        // If standard error is closed too, the status is all that is left to say.
        let _ = writeln!(std::io::stderr(), "error: {}", self.message);
        ExitCode::from(self.status)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { message: problem.report(), status: 2 }
    }
}
