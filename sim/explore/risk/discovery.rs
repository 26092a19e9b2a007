//! Finds the ways in which rare draws break the invariant.
//!
//! Wild runs push whole classes of draws, chosen at random. One that violates is cut down to the
//! fewest and mildest pushes that still do. Later wild runs are kept short of what is already
//! known, so that one easy way does not hide a likelier one that takes two or three causes.

use super::{
    Effort,
    lab::Lab,
    rarity::{Cell, Class, DEEPEST, Side},
    steering::{Dice, Policy, Push},
};
use crate::{
    explore::Stop,
    kernel::{draws::DrawId, stable_hash},
};
use std::{collections::BTreeMap, sync::Arc};

const WILD_RUNS: u64 = 400;
/// In each round this many violations are cut down, each in at most this many runs.
const CUT_DOWN: u64 = 8;
const RUNS_TO_CUT: u64 = 80;
/// How many rounds may find something new.
const MOST_ROUNDS: usize = 6;

/// One way to a violation.
#[derive(Clone)]
pub(super) struct Way {
    /// How many pushes each tail takes.
    pub counts: BTreeMap<(Class, Side), usize>,
    pub witnesses: Vec<Witness>,
}

/// A violating run, with the pushes that were left once it was cut down.
#[derive(Clone)]
pub(super) struct Witness {
    pub seed: u64,
    pub pushes: Vec<Push>,
}

impl Way {
    pub fn pushes(&self) -> impl Iterator<Item = &Push> {
        self.witnesses.iter().flat_map(|witness| &witness.pushes)
    }

    /// The chance that some given draws are as extreme as those of its likeliest witness.
    pub fn rarity(&self) -> f64 {
        self.witnesses.iter().map(|witness| rarity(&witness.pushes)).fold(0.0, f64::max)
    }
}

fn rarity(pushes: &[Push]) -> f64 {
    pushes.iter().map(|push| push.rarity).product()
}

/// How many draws of each class a plain run makes, and at least one.
#[derive(Default)]
pub(super) struct Census(pub BTreeMap<Class, f64>);

impl Census {
    pub fn draws(&self, class: Class) -> f64 {
        self.0.get(&class).map_or(1.0, |mean| mean.max(1.0))
    }
}

struct Wild {
    seed: u64,
    census: Arc<Census>,
    /// The share of classes that are pushed, and how deep at most.
    breadth: f64,
    reach: u8,
    /// Tails that must stay shallower than this.
    limits: BTreeMap<(Class, Side), u8>,
    /// For each class met so far, where its draws go and what share of them.
    plans: BTreeMap<Class, Option<(Cell, f64)>>,
}

impl Wild {
    fn new(seed: u64, census: &Arc<Census>, known: &[Way]) -> Self {
        let mut dice = Dice::new(seed, 1);
        let mut limits = BTreeMap::new();
        for way in known.iter().filter(|way| !way.counts.is_empty()) {
            let place = (dice.roll() * way.counts.len() as f64) as usize;
            let tail = *way.counts.keys().nth(place).expect("a roll is below one");
            let pushes = way.pushes().filter(|push| (push.class, push.cell.side) == tail);
            let limit = limits.entry(tail).or_insert(DEEPEST);
            *limit = pushes.map(|push| push.cell.depth).fold(*limit, u8::min);
        }
        let breadth = [0.2, 0.5, 0.9][dice.pick([0.3, 0.5, 0.2])];
        let reach = [6, 12, 24, DEEPEST][dice.pick([0.2, 0.25, 0.25, 0.3])];
        Self { seed, census: census.clone(), breadth, reach, limits, plans: BTreeMap::new() }
    }

    fn plan(&self, class: Class) -> Option<(Cell, f64)> {
        let mut dice = Dice::new(self.seed, stable_hash(class));
        let side = if dice.roll() < 0.7 { Side::High } else { Side::Low };
        let limit = self.limits.get(&(class, side)).map_or(DEEPEST, |limit| limit - 1);
        let deepest = if class.is_chance { 1 } else { self.reach }.min(limit);
        // The deeper of two rolls, since it takes only one draw that falls short to miss.
        let depth = (dice.roll().max(dice.roll()) * f64::from(deepest)) as u8 + 1;
        let share = libm::pow(self.census.draws(class), -(1.5 * dice.roll() - 0.5).max(0.0));
        (deepest > 0 && dice.roll() < self.breadth).then_some((Cell { side, depth }, share))
    }
}

impl Policy for Wild {
    fn push(&mut self, class: Class, _: DrawId, dice: &mut Dice) -> Option<(Cell, f64)> {
        let plan = self.plans.get(&class).copied().unwrap_or_else(|| self.plan(class));
        self.plans.insert(class, plan);
        plan.filter(|(_, share)| dice.roll() < *share).map(|(cell, _)| (cell, 0.5))
    }
}

impl Policy for BTreeMap<DrawId, Cell> {
    fn push(&mut self, _: Class, id: DrawId, _: &mut Dice) -> Option<(Cell, f64)> {
        Some((*self.get(&id)?, 0.5))
    }
}

/// The ways found, and whether the search had to stop early. It leaves `spare` seeds in any case.
pub(super) fn discover(
    lab: &mut Lab,
    census: &Arc<Census>,
    effort: &Effort,
    spare: u64,
) -> Result<(Vec<Way>, bool), Stop> {
    let (mut ways, mut rounds) = (Vec::<Way>::new(), 0);
    // Wild runs since the last find, and how many there are to be.
    let (mut idle, mut patience) = (0, effort.search);
    while rounds < MOST_ROUNDS && idle < patience {
        if lab.left() < spare + WILD_RUNS + RUNS_TO_CUT {
            let is_hasty = !ways.is_empty() && idle < patience / 2;
            return Ok((ways, is_hasty));
        }
        let seeds = lab.take(WILD_RUNS);
        let wild = |lab: &Lab, seed| lab.run(seed, Wild::new(seed, census, &ways), false);
        let mut found = Vec::new();
        let work = |seed| Ok(wild(lab, seed)?.violates().then_some(seed));
        lab.each(seeds, work, |seed| found.extend(seed))?;

        let count = (found.len() as u64).min(CUT_DOWN).min((lab.left() - spare) / RUNS_TO_CUT);
        let cut = |index| {
            let run = wild(lab, found[index as usize])?;
            Cutter { lab, seed: run.seed, pushes: run.pushes, runs: 1 }.cut(index % 2 == 0)
        };
        let mut witnesses = Vec::new();
        lab.each(0..count, cut, |witness| witnesses.push(witness))?;

        let known = ways.len();
        for (witness, runs) in witnesses {
            lab.take(runs);
            add(&mut ways, witness);
        }
        idle += WILD_RUNS;
        if ways.len() > known {
            let least = (effort.search / 8).clamp(2 * WILD_RUNS, 10 * WILD_RUNS);
            (rounds, idle, patience) =
                (rounds + 1, 0, least.max(effort.patience * idle / found.len() as u64));
        }
    }
    Ok((ways, false))
}

fn add(ways: &mut Vec<Way>, witness: Witness) {
    let mut counts = BTreeMap::new();
    for push in &witness.pushes {
        *counts.entry((push.class, push.cell.side)).or_default() += 1;
    }
    match ways.iter_mut().find(|way| way.counts == counts) {
        Some(way) => way.witnesses.push(witness),
        None => ways.push(Way { counts, witnesses: vec![witness] }),
    }
}

/// Cuts down the pushes of one violating run.
struct Cutter<'a> {
    lab: &'a Lab<'a>,
    seed: u64,
    pushes: Vec<Push>,
    runs: u64,
}

impl Cutter<'_> {
    /// Gives what is left, and the runs that it took. Easing first leads to many mild pushes, and
    /// dropping first to a few deep ones. Either may be the likelier.
    fn cut(mut self, eases_first: bool) -> Result<(Witness, u64), Stop> {
        if self.keep_if_violating(|_| None)? {
            return Ok((Witness { seed: self.seed, pushes: Vec::new() }, self.runs));
        }
        if eases_first {
            self.ease(|_| true)?;
        }
        for class in self.classes() {
            self.keep_if_violating(|push| (push.class != class).then_some(push.cell))?;
        }
        self.thin_out()?;
        for class in self.classes() {
            self.ease(|push| push.class == class)?;
        }
        Ok((Witness { seed: self.seed, pushes: self.pushes }, self.runs))
    }

    fn classes(&self) -> Vec<Class> {
        let mut classes: Vec<_> = self.pushes.iter().map(|push| push.class).collect();
        classes.sort_by_key(|class| stable_hash((self.seed, class)));
        classes.dedup();
        classes
    }

    /// Drops stretches of ever fewer pushes. Later ones go first, as that shifts nothing before.
    fn thin_out(&mut self) -> Result<(), Stop> {
        let mut length = self.pushes.len();
        while length > 1 {
            length = length.min(self.pushes.len()).div_ceil(2);
            let mut end = self.pushes.len();
            // Some runs are kept for easing.
            while end > 0 && self.runs < RUNS_TO_CUT * 3 / 4 {
                let start = end.saturating_sub(length);
                let mut ids: Vec<_> = self.pushes[start..end].iter().map(|push| push.id).collect();
                ids.sort();
                self.keep_if_violating(|it| ids.binary_search(&it.id).err().map(|_| it.cell))?;
                end = start.min(self.pushes.len());
            }
        }
        Ok(())
    }

    /// Finds the least depth to which the chosen pushes can all be brought back.
    fn ease(&mut self, is_chosen: impl Fn(&Push) -> bool) -> Result<(), Stop> {
        let chosen = self.pushes.iter().filter(|push| is_chosen(push));
        let (mut fails, mut works) = (0, chosen.map(|push| push.cell.depth).max().unwrap_or(0));
        while works > fails + 1 {
            let depth = u8::midpoint(fails, works);
            let eased = |push: &Push| match is_chosen(push) {
                true => Some(Cell { depth: depth.min(push.cell.depth), ..push.cell }),
                false => Some(push.cell),
            };
            *(if self.keep_if_violating(eased)? { &mut works } else { &mut fails }) = depth;
        }
        Ok(())
    }

    fn keep_if_violating(&mut self, change: impl Fn(&Push) -> Option<Cell>) -> Result<bool, Stop> {
        if self.runs == RUNS_TO_CUT {
            return Ok(false);
        }
        self.runs += 1;
        let cells = self.pushes.iter().filter_map(|push| Some((push.id, change(push)?)));
        let run = self.lab.run(self.seed, cells.collect::<BTreeMap<_, _>>(), false)?;
        let violates = run.violates();
        if violates {
            self.pushes = run.pushes;
        }
        Ok(violates)
    }
}
