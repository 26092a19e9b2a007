//! `--program`: the processes that supply an exercise's servers.

mod process;

pub(super) use process::end_all;

use super::{Failure, progress};
use crate::{
    kernel::wire::{SharedWire, Wire},
    model::{
        Registry,
        supplier::{Housing, Supplier},
    },
};
use process::Process;
use signal_hook::{consts::SIGTERM, iterator::Signals, low_level::emulate_default_handler};
use std::{
    cell::RefCell,
    collections::{BTreeMap, btree_map::Entry},
    rc::Rc,
    sync::{Arc, Mutex, PoisonError},
    thread,
};

#[derive(clap::Args, Clone)]
pub(super) struct ProgramArg {
    /// The program that runs an exercise's servers, as in 'python3 mine.py'. It has your rights
    #[arg(long, value_name = "COMMAND")]
    program: Option<String>,
}

impl ProgramArg {
    pub fn is_given(&self) -> bool {
        self.program.is_some()
    }

    /// `registry`, with the program if one is given.
    pub fn supply(&self, registry: &Registry) -> Result<Registry, Failure> {
        let Some(command) = &self.program else { return Ok(registry.clone()) };
        let words = shlex::split(command).filter(|words| !words.is_empty()).ok_or_else(|| {
            Failure::input("--program is no command", "write one like --program 'python3 mine.py'")
        })?;
        end_with_this_process();
        let pool = Pool { words, idle: Mutex::default() };
        Ok(registry
            .clone()
            .supplied(Arc::new(Program { command: command.clone(), pool: pool.into() })))
    }
}

/// A program has a process group of its own, so no signal to this process reaches it.
fn end_with_this_process() {
    progress::handle_interrupts();
    let Ok(mut signals) = Signals::new([SIGTERM]) else { return };
    thread::spawn(move || {
        for signal in &mut signals {
            end_all();
            let _ = emulate_default_handler(signal);
        }
    });
}

struct Program {
    command: String,
    pool: Arc<Pool>,
}

struct Pool {
    words: Vec<String>,
    /// Those that no run is using, so at most one for each job.
    idle: Mutex<Vec<Process>>,
}

impl Pool {
    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Supplier for Program {
    fn command(&self) -> &str {
        &self.command
    }

    fn wire(&self, housing: Housing) -> SharedWire {
        Rc::new(RefCell::new(Lease { pool: self.pool.clone(), housing, held: BTreeMap::new() }))
    }
}

/// The processes of one run.
struct Lease {
    pool: Arc<Pool>,
    housing: Housing,
    /// By node if they are apart, and else just one.
    held: BTreeMap<usize, Process>,
}

impl Wire for Lease {
    fn turn(&mut self, node: usize, is_start: bool, line: &str) -> Result<String, String> {
        let place = if self.housing == Housing::Apart { node } else { 0 };
        if self.housing == Housing::Apart && is_start {
            self.held.remove(&place);
        }
        let process = match self.held.entry(place) {
            Entry::Occupied(held) => held.into_mut(),
            Entry::Vacant(empty) => {
                let idle = (self.housing == Housing::Shared).then(|| self.pool.idle().pop());
                let start = || Process::start(&self.pool.words, self.housing);
                empty.insert(idle.flatten().map_or_else(start, Ok)?)
            }
        };
        process.turn(line)
    }

    fn spoil(&mut self) {
        self.held.clear();
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.housing == Housing::Shared {
            self.pool.idle().extend(self.held.remove(&0));
        }
    }
}
