//! Runs many seeds under a progress bar, and stops them at Ctrl-C.

use super::Failure;
use crate::{
    explore::{Progress, Runner},
    render::{
        failure::INTERRUPTED,
        tables::numbers::{counted, grouped},
    },
};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use std::{
    io::Write,
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

const TICK: Duration = Duration::from_millis(200);
/// Where there is no terminal to redraw, as in CI, lines are logged: the first soon, then few.
const FIRST_LINE_TICK: u32 = 10;
const TICKS_PER_LINE: u32 = 50;

static PROGRESS: LazyLock<Progress> = LazyLock::new(Progress::default);
static IS_WATCHED: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub(super) struct Jobs {
    /// How many seeds to run at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

/// The first Ctrl-C keeps what has finished. The second does not wait, nor does one that comes when
/// no runner is there to see it.
pub(super) fn handle_interrupts() {
    // This fails if it has been done, or a program that embeds the command line has a handler.
    let _ = ctrlc::set_handler(|| {
        if PROGRESS.interrupted.swap(true, Relaxed) || !IS_WATCHED.load(Relaxed) {
            super::program::end_all();
            std::process::exit(INTERRUPTED.into());
        }
    });
}

impl Jobs {
    pub fn watch<T>(&self, work: impl FnOnce(&Runner) -> Result<T, Failure>) -> Result<T, Failure> {
        handle_interrupts();
        let runner = Runner::new(self.jobs.map(usize::from), &PROGRESS)?;
        thread::scope(|scope| {
            let (_working, finished) = mpsc::channel();
            scope.spawn(|| show(finished));
            IS_WATCHED.store(true, Relaxed);
            let result = work(&runner);
            IS_WATCHED.store(false, Relaxed);
            result
        })
    }
}

/// Reports progress on standard error until the other end of `finished` is dropped.
fn show(finished: Receiver<()>) {
    let style = ProgressStyle::with_template("{bar:30} {msg}").expect("the template is sound");
    let bar = ProgressBar::no_length().with_style(style);
    for tick in 1u32.. {
        if finished.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout) {
            break;
        }
        let (done, planned) = (PROGRESS.done.load(Relaxed), PROGRESS.planned.load(Relaxed));
        bar.set_length(planned.max(done));
        bar.set_position(done);
        let message = match done {
            1.. if done < planned => {
                let seconds = bar.elapsed().as_secs_f64() * (planned - done) as f64 / done as f64;
                let left = HumanDuration(Duration::from_secs_f64(seconds.min(1e12)));
                format!("{} of {}, about {left} left", grouped(done), counted(planned, "run"))
            }
            _ => counted(done, "run"),
        };
        if bar.is_hidden() && tick % TICKS_PER_LINE == FIRST_LINE_TICK {
            note(&message);
        }
        bar.set_message(message);
    }
    bar.finish_and_clear();
}

/// Says something on standard error, if that is still open.
pub(super) fn note(message: &str) {
    let _ = writeln!(std::io::stderr(), "{message}");
}
