//! Why a command stops, and with which exit status.

use super::progress::INTERRUPTED;
use crate::{
    kernel::{Abort, plan::MAX_IN_FORCE},
    scenario::{Problem, Scenario, quoted},
};
use std::{io::Write, process::ExitCode};

#[derive(Debug)]
pub(super) struct Failure {
    pub message: String,
    pub status: u8,
}

impl Failure {
    /// Bad input, or a limit passed. `message` gives the fault, then a semicolon and the fix.
    pub fn input(message: impl Into<String>) -> Self {
        Problem::new(message).into()
    }

    /// A run that has no outcome.
    pub fn aborted(abort: Abort, scenario: &Scenario, variant: &str, seed: u64) -> Self {
        let run = format!("seed {seed} of {}, variant {variant},", scenario.name);
        match abort {
            Abort::OutOfSteps(time) => Self::input(format!(
                "{run} passed the limit of {} kernel steps at {time:#} of simulated time; shorten `duration`, lengthen any interval that is zero or tiny, or raise --max-events",
                scenario.variants[0].plan.max_steps
            )),
            Abort::TooManyFaults(time) => Self::input(format!(
                "{run} passed the limit of {MAX_IN_FORCE} faults in force at once, at {time:#} of simulated time; shorten their `for`, or see whether a fault speeds up the event that sets it off"
            )),
            Abort::Interrupted => {
                Self { message: format!("{run} was interrupted"), status: INTERRUPTED }
            }
            Abort::WaitsOutside { node, task } => {
                let message = format!(
                    "{run} cannot be judged: the task `{task}` of {node} waits for a timer of another runtime, or for something else outside the simulation\nThis is a bug in the model. Use node.sleep, node.timeout and node.spawn in place of those of tokio, madsim or a thread."
                );
                Self { message, status: 3 }
            }
            Abort::Panic(panic) => {
                let replay = format!(
                    "{} --variant {} --seed {seed}",
                    scenario.command("replay"),
                    quoted(variant)
                );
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
        Self { message: problem.to_string(), status: 2 }
    }
}
