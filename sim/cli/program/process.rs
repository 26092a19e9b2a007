//! One process of a program, in lock step: a line in, and a line out.

use crate::model::supplier::Housing;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{Errno, ioctl_fionbio},
    process::{Pid, Signal, kill_process_group},
    time::{ClockId, clock_gettime},
};
use std::{
    io::{ErrorKind, Read, Write},
    os::unix::process::CommandExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio},
    sync::{Mutex, PoisonError},
};

/// The limits on one turn. The first also has to start the program.
const TURN_SECONDS: i64 = 5;
const FIRST_TURN_SECONDS: i64 = 20;
const LONGEST_LINE: usize = 16 << 20;
/// How much of the end of its standard error a message has.
const TAIL_BYTES: usize = 3_000;

/// The process groups that have been started and not ended.
static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

fn groups() -> std::sync::MutexGuard<'static, Vec<Pid>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For an exit that drops nothing. The list stays locked, so that no other starts meanwhile.
pub(in crate::cli) fn end_all() {
    let groups = groups();
    groups.iter().for_each(|&group| _ = kill_process_group(group, Signal::KILL));
    std::mem::forget(groups);
}

pub(super) struct Process {
    child: Child,
    input: ChildStdin,
    output: ChildStdout,
    /// None once it has closed, or if it is the terminal's.
    errors: Option<ChildStderr>,
    tail: Vec<u8>,
    /// How long the next turn may take. None under a debugger.
    seconds: Option<i64>,
}

/// Every error reads on from "the program".
impl Process {
    pub fn start(words: &[String], housing: Housing) -> Result<Self, String> {
        let is_heard = matches!(housing, Housing::Heard | Housing::Debugged);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(if is_heard { Stdio::inherit() } else { Stdio::piped() });
        // A group of its own can be ended whole, but only the terminal's may read from that.
        match housing {
            Housing::Debugged => command.env("SPLITBRAIN_DEBUG", "1"),
            _ => command.env_remove("SPLITBRAIN_DEBUG").process_group(0),
        };
        let mut groups = groups();
        let mut child =
            command.spawn().map_err(|error| format!("cannot start: {}: {error}", words[0]))?;
        groups.extend((housing != Housing::Debugged).then(|| Pid::from_child(&child)));
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let _ = ioctl_fionbio(&input, true);
        let (errors, seconds) =
            (child.stderr.take(), (housing != Housing::Debugged).then_some(FIRST_TURN_SECONDS));
        Ok(Self { child, input, output, errors, tail: Vec::new(), seconds })
    }

    pub fn turn(&mut self, line: &str) -> Result<String, String> {
        let answer = self.exchange(line.as_bytes()).map_err(|what| self.last_words(what))?;
        self.seconds = self.seconds.and(Some(TURN_SECONDS));
        String::from_utf8(answer).map_err(|_| "wrote a line that is not UTF-8".into())
    }

    /// An error of None says that it has closed its output.
    fn exchange(&mut self, mut unsent: &[u8]) -> Result<Vec<u8>, Option<String>> {
        // Within a run on madsim, the standard library's clock tells simulated time.
        let now = || clock_gettime(ClockId::Monotonic).tv_sec;
        let (deadline, mut answer) = (self.seconds.map(|seconds| now() + seconds), Vec::new());
        let mut chunk = [0; 16 << 10];
        self.tail.clear();
        loop {
            if !unsent.is_empty() {
                match self.input.write(unsent) {
                    Ok(count) => unsent = &unsent[count..],
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    Err(_) => return Err(None),
                }
            }
            let [has_output, has_errors] = self.wait(!unsent.is_empty(), self.seconds).filter(|_| deadline.is_none_or(|it| now() <= it)).ok_or_else(|| {
                format!(
                    "gave no answer in {} s\nIt must write one line for each that it reads, and flush it.",
                    self.seconds.unwrap_or_default()
                )
            })?;
            if has_errors {
                self.listen(&mut chunk);
            }
            if !has_output {
                continue;
            }
            let count = self.output.read(&mut chunk).ok().filter(|&it| it > 0).ok_or(None)?;
            answer.extend(&chunk[..count]);
            match chunk[..count].iter().position(|&byte| byte == b'\n') {
                Some(end) if end + 1 == count => return Ok(answer),
                Some(_) => {
                    return Err(Some(format!(
                        "wrote more than one line for one input: {:.200}\n\
                         Standard output is the wire; print to standard error.",
                        String::from_utf8_lossy(&answer).replace('\n', "␊")
                    )));
                }
                None if answer.len() > LONGEST_LINE => {
                    return Err(Some("wrote a line that is past the limit of 16 MiB".into()));
                }
                None => {}
            }
        }
    }

    /// Whether its output and its standard error can be read. None if time ran out.
    fn wait(&self, is_writing: bool, seconds: Option<i64>) -> Option<[bool; 2]> {
        let mut all = vec![PollFd::new(&self.output, PollFlags::IN)];
        all.extend(self.errors.iter().map(|errors| PollFd::new(errors, PollFlags::IN)));
        all.extend(is_writing.then(|| PollFd::new(&self.input, PollFlags::OUT)));
        match poll(&mut all, seconds.map(|tv_sec| Timespec { tv_sec, tv_nsec: 0 }).as_ref()) {
            Ok(1..) | Err(Errno::INTR) => {}
            _ => return None,
        }
        let is_ready = |at: usize| !all[at].revents().is_empty();
        Some([is_ready(0), self.errors.is_some() && is_ready(1)])
    }

    fn listen(&mut self, chunk: &mut [u8]) {
        match self.errors.as_mut().and_then(|errors| errors.read(chunk).ok()) {
            Some(count @ 1..) => {
                self.tail.extend(&chunk[..count]);
                self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
            }
            _ => self.errors = None,
        }
    }

    /// Ends it, and adds what it last wrote to standard error.
    fn last_words(&mut self, what: Option<String>) -> String {
        // One that has closed its output may still be on its way out, with a traceback to print.
        let mut chunk = [0; 16 << 10];
        for _ in 0..if what.is_none() { 200 } else { 0 } {
            let Some(errors) = &self.errors else { break };
            let pause = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
            if poll(&mut [PollFd::new(errors, PollFlags::IN)], Some(&pause)) == Ok(1) {
                self.listen(&mut chunk);
            }
        }
        let status = self.end();
        let what = what.unwrap_or_else(|| match status {
            Some(code) => format!("ended with status {code}, and gave no answer"),
            None => "ended, or closed its output, and gave no answer".into(),
        });
        match String::from_utf8_lossy(&self.tail).trim_end() {
            "" => what,
            tail => format!("{what}\nIts standard error ends:\n  {}", tail.replace('\n', "\n  ")),
        }
    }

    /// Kills it and all that it has started. Gives its exit status, if it had one.
    fn end(&mut self) -> Option<i32> {
        let own = Pid::from_child(&self.child);
        for group in groups().extract_if(.., |group| *group == own) {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = self.child.kill();
        self.child.wait().ok()?.code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}
