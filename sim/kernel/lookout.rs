//! What a search can see of a run, for a small part of the cost of a trace.

use super::{NodeId, Time, audience::AnyEvent, digest::fold, plan::Fault, world::World};
use std::{cell::RefCell, fmt, hash::Hasher, rc::Rc};

/// Of a longer run, only the start is seen.
const MOST_SIGHTINGS: usize = 100_000;
/// A text is known by this many of its first letters.
const MOST_LETTERS: u8 = 40;

/// Shared by a run and whoever asked for it. Looking changes nothing in the run.
pub(crate) type Lookout = Rc<RefCell<Sightings>>;

#[derive(Default)]
pub(crate) struct Sightings {
    pub seen: Vec<Sighting>,
    /// Each with its time, and the number of sightings before it.
    pub firings: Vec<(usize, Time, Fault)>,
    /// Bit n is set if some timer ran for at least 2ⁿ microseconds, and less than twice that.
    pub timers: u64,
    /// For each node, the words of each part of its state.
    states: Vec<Vec<(&'static str, u64)>>,
}

impl Sightings {
    /// Whether something may have gone unseen by this time.
    pub fn is_cut_short(&self, by: Time) -> bool {
        self.seen.get(MOST_SIGHTINGS - 1).is_some_and(|last| last.time <= by)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sight {
    Event {
        is_routine: bool,
    },
    Remark,
    Message,
    /// A change of a role, or of what a node shows.
    State,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sighting {
    pub time: Time,
    pub node: usize,
    pub sight: Sight,
    pub name: &'static str,
    pub gist: Gist,
}

/// A value, parted into what names a case and what counts something.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Gist {
    /// A hash of its flags, of its enums' cases, and of the letters of its texts.
    pub words: u64,
    /// Its first few numbers.
    pub numbers: [u64; 3],
    counted: u8,
    letters: u8,
}

impl Hasher for Gist {
    fn finish(&self) -> u64 {
        self.words
    }

    fn write(&mut self, bytes: &[u8]) {
        let letters = bytes.iter().filter(|byte| byte.is_ascii_alphabetic());
        for &letter in letters.take((MOST_LETTERS - self.letters).into()) {
            self.letters += 1;
            self.write_u8(letter);
        }
    }

    fn write_u8(&mut self, flag: u8) {
        self.words = fold(self.words, flag.into());
    }

    fn write_isize(&mut self, case: isize) {
        self.write_u8(case as u8);
    }

    fn write_u64(&mut self, number: u64) {
        if let Some(slot) = self.numbers.get_mut(usize::from(self.counted)) {
            *slot = number;
            self.counted += 1;
        }
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }

    // These are mostly nodes' addresses, and which node it is makes no new case.
    fn write_u32(&mut self, _: u32) {}
    fn write_u16(&mut self, _: u16) {}
    fn write_u128(&mut self, _: u128) {}
}

impl fmt::Write for Gist {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.write(text.as_bytes());
        Ok(())
    }
}

impl World {
    #[inline]
    fn look(&self, at: impl FnOnce(&mut Sightings)) {
        if let Some(lookout) = &self.lookout {
            at(&mut lookout.borrow_mut());
        }
    }

    fn add(&self, to: &mut Sightings, node: NodeId, what: (Sight, &'static str, Gist)) {
        let (time, node, (sight, name, gist)) = (self.now(), node.index(), what);
        to.seen.extend((to.seen.len() < MOST_SIGHTINGS).then_some(Sighting {
            time,
            node,
            sight,
            name,
            gist,
        }));
    }

    pub(super) fn sight_event(&self, node: NodeId, event: &dyn AnyEvent, is_remark: bool) {
        self.look(|all| {
            let (gist, is_routine) = event.gist();
            let sight = if is_remark { Sight::Remark } else { Sight::Event { is_routine } };
            self.add(all, node, (sight, event.name(), gist));
        });
    }

    pub(super) fn sight_message(&self, node: NodeId, kind: impl FnOnce() -> &'static str) {
        self.look(|all| self.add(all, node, (Sight::Message, kind(), Gist::default())));
    }

    pub(super) fn sight_state(&self, node: NodeId, name: &'static str, value: &dyn fmt::Display) {
        self.look(|all| {
            let mut gist = Gist::default();
            let _ = fmt::write(&mut gist, format_args!("{value}"));
            all.states.resize(self.machines.len(), Vec::new());
            let parts = &mut all.states[node.index()];
            if !parts.contains(&(name, gist.words)) {
                parts.retain(|part| part.0 != name);
                parts.push((name, gist.words));
                self.add(all, node, (Sight::State, name, gist));
            }
        });
    }

    pub(super) fn sight_timer(&self, end: Time) {
        let size = || (end - self.now()).as_micros().checked_ilog2();
        self.look(|all| all.timers |= size().map_or(0, |size| 1 << size));
    }

    pub(super) fn sight_firing(&self, fault: &Fault) {
        self.look(|all| all.firings.push((all.seen.len(), self.now(), fault.clone())));
    }
}
