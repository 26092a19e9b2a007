//! The distribution that weighted runs are drawn from, and how it is fitted to violations.
//!
//! A run follows one of several recipes, or none. A recipe has a lever for each class of draws
//! that one way to a violation needs. A lever pushes each draw with a chance that depends on how
//! lately another was pushed, since causes must often meet. A run's weight is its plain
//! probability over its probability under all recipes together, so any bias gives a fair estimate
//! and a good one gives it sooner. Fitting is the cross-entropy method, by steps of EM.

use super::{
    discovery::{Census, Way},
    rarity::{CELLS, Cell, Class},
    steering::{Dice, Policy},
};
use crate::kernel::{choices::Site, draws::DrawId};
use std::{array, sync::Arc};

const MOST_RECIPES: usize = 10;
/// This share of runs is always plain, so that no weight is above its inverse.
const LEAST_PLAIN: f64 = 0.2;
/// The share of runs that is spread evenly over the recipes.
const EVEN_SHARE: f64 = 0.2;
/// A lever keeps this much of its first guess, for violations that it has not met.
const KEPT_OF_GUESS: f64 = 0.06;
const MOST_PUSHED: f64 = 0.95;

/// Where a draw stands: before any push, after all that its lever wants, or in between. Then it is
/// so many draws of its class after the last push, at the same site or at others.
const BEFORE: usize = 0;
const AFTER: usize = 1;
const LATER: usize = 2;
const SAME_SITE: usize = 3;
const OTHER_SITE: usize = 6;
const PLACES: usize = 10;
/// Draws since a push are told apart up to these counts, with a first guess at the chance for each.
const STRETCHES: [(u32, f64); 4] = [(1, 0.4), (4, 0.12), (16, 0.03), (64, 0.008)];

/// For each place, the chance of a push. For each cell, its share of the pushes.
#[derive(Clone)]
struct Setting {
    chances: [f64; PLACES],
    cells: [f64; CELLS],
}

#[derive(Clone)]
struct Lever {
    class: Class,
    wanted: usize,
    guess: Setting,
    setting: Setting,
}

#[derive(Clone)]
struct Recipe {
    levers: Vec<Lever>,
    share: f64,
}

/// The first recipe has no lever.
#[derive(Clone)]
pub(super) struct Bias(Vec<Recipe>);

fn normalised<const N: usize>(values: [f64; N]) -> [f64; N] {
    let total: f64 = values.iter().sum();
    values.map(|value| value / total)
}

impl Lever {
    fn guess(way: &Way, class: Class, census: &Census) -> Self {
        let own = || way.pushes().filter(|push| push.class == class).map(|push| push.cell);
        let wanted: usize = way.counts.iter().filter(|it| it.0.0 == class).map(|it| it.1).sum();
        // Where causes add up, one of them may take the rarity of all.
        let reach = way
            .witnesses
            .iter()
            .map(|it| it.pushes.iter().map(|it| f64::from(it.cell.depth)).sum());
        let reach = reach.fold(f64::INFINITY, f64::min);
        let shares = |share: &dyn Fn(f64, f64) -> f64| {
            normalised(array::from_fn::<_, CELLS, _>(|index| {
                let cell = Cell::at(index);
                let seen =
                    own().filter(|it| it.side == cell.side && (!class.is_chance || *it == cell));
                seen.map(|seen| share(cell.depth.into(), seen.depth.into())).sum()
            }))
        };
        let near = shares(&|depth, seen| libm::pow(0.5, (depth - seen).abs()));
        let wide = shares(&|depth, _| libm::pow(0.5, (depth - reach).max(0.0)));

        let anywhere = (wanted as f64 / census.draws(class)).min(0.8);
        let chances = array::from_fn(|place| match place {
            BEFORE | LATER => anywhere,
            AFTER => anywhere / 5.0,
            SAME_SITE..OTHER_SITE => STRETCHES[place - SAME_SITE].1.max(anywhere),
            _ => STRETCHES[place - OTHER_SITE].1.max(anywhere),
        });
        let cells = array::from_fn(|index| near[index].midpoint(wide[index]));
        let (guess, setting) = (Setting { chances, cells: wide }, Setting { chances, cells });
        Self { class, wanted, guess, setting }
    }

    /// `counts` are worth so many violations as they hold. The old setting is worth one push.
    fn fit(&mut self, counts: &Counts) {
        let (old, guess) = (&self.setting, &self.guess);
        let chances = array::from_fn(|place| {
            let chance =
                (counts.pushed[place] + 1.0) / (counts.met[place] + 1.0 / old.chances[place]);
            chance.clamp(guess.chances[place] * KEPT_OF_GUESS, MOST_PUSHED)
        });
        let blurred = normalised(array::from_fn::<_, CELLS, _>(|index| {
            let near = (index.saturating_sub(2)..CELLS.min(index + 3)).map(|other| {
                let is_beside =
                    Cell::at(other).side == Cell::at(index).side && guess.cells[index] > 0.0;
                f64::from(is_beside)
                    * counts.cells[other]
                    * [0.64, 0.13, 0.05][other.abs_diff(index)]
            });
            near.sum::<f64>() + 4.0 * old.cells[index]
        }));
        let cells = array::from_fn(|index| {
            blurred[index] * (1.0 - KEPT_OF_GUESS) + guess.cells[index] * KEPT_OF_GUESS
        });
        self.setting = Setting { chances, cells };
    }
}

impl Bias {
    /// A recipe for each of the ways, which are the likeliest first.
    pub fn guess(ways: &[Way], census: &Census) -> Self {
        let ways = &ways[..ways.len().min(MOST_RECIPES)];
        let recipes = ways.iter().map(|way| {
            let mut classes: Vec<_> = way.counts.keys().map(|(class, _)| *class).collect();
            classes.dedup();
            let levers = classes.into_iter().map(|class| Lever::guess(way, class, census));
            Recipe { levers: levers.collect(), share: (1.0 - LEAST_PLAIN) / ways.len() as f64 }
        });
        let share = if ways.is_empty() { 1.0 } else { LEAST_PLAIN };
        Self([Recipe { levers: Vec::new(), share }].into_iter().chain(recipes).collect())
    }

    pub fn recipes(&self) -> usize {
        self.0.len()
    }

    /// Moves towards these violations, each with its weight.
    pub fn fit(&mut self, violations: &[(f64, &Biased)]) {
        let parts: Vec<_> = violations.iter().map(|(_, run)| run.parts()).collect();
        let mut shares = Vec::new();
        for (index, recipe) in self.0.iter_mut().enumerate() {
            let weights = violations.iter().zip(&parts).map(|((weight, _), it)| weight * it[index]);
            let total: f64 = weights.clone().sum();
            // Unequal weights are worth fewer violations.
            let worth = total / weights.clone().map(|it| it * it).sum::<f64>();
            for (place, lever) in recipe.levers.iter_mut().enumerate().filter(|_| worth.is_finite())
            {
                let mut counts = Counts::NONE;
                for (weight, (_, run)) in weights.clone().zip(violations) {
                    counts.add(&run.followers[index].levers[place].counts, weight * worth);
                }
                lever.fit(&counts);
            }
            shares.push(total);
        }
        let (total, even) = (shares.iter().sum::<f64>(), EVEN_SHARE / shares.len() as f64);
        for (index, recipe) in self.0.iter_mut().enumerate().filter(|_| total > 0.0) {
            let earned = (1.0 - LEAST_PLAIN - EVEN_SHARE) * shares[index] / total;
            let share = earned + even + if index == 0 { LEAST_PLAIN } else { 0.0 };
            recipe.share = recipe.share.midpoint(share);
        }
    }
}

/// How many draws a lever met in each place, how many of them it would have pushed, and where to.
#[derive(Clone)]
struct Counts {
    met: [f64; PLACES],
    pushed: [f64; PLACES],
    cells: [f64; CELLS],
}

impl Counts {
    const NONE: Self = Self { met: [0.0; PLACES], pushed: [0.0; PLACES], cells: [0.0; CELLS] };

    fn add(&mut self, other: &Self, weight: f64) {
        let own = self.met.iter_mut().chain(&mut self.pushed).chain(&mut self.cells);
        let theirs = other.met.iter().chain(&other.pushed).chain(&other.cells);
        own.zip(theirs).for_each(|(own, theirs)| *own += weight * theirs);
    }
}

#[derive(Clone)]
struct Progress {
    pushes: usize,
    /// Draws since the last push, at other sites and at its own.
    since: [u32; 2],
    counts: Counts,
}

/// One recipe's view of a run. It goes by what was drawn, never by what was really pushed, so it
/// is the same whichever recipe the run follows.
struct Follower {
    /// The logarithm of the run's probability under the recipe, over its plain one.
    log_ratio: f64,
    last_push: Option<Site>,
    levers: Vec<Progress>,
}

impl Follower {
    /// The lever for a class, and the place of its next draw.
    fn place(&self, recipe: &Recipe, class: Class, site: Site) -> Option<(usize, usize)> {
        let index = recipe.levers.iter().position(|lever| lever.class == class)?;
        let Progress { pushes, since, .. } = self.levers[index];
        let stretch = |since| STRETCHES.iter().position(|(end, _)| since < *end);
        let place = match self.last_push {
            None => Some(BEFORE),
            _ if pushes >= recipe.levers[index].wanted => Some(AFTER),
            Some(last) if last == site => {
                stretch(since[1]).map(|it| SAME_SITE + it).filter(|it| *it < OTHER_SITE)
            }
            Some(_) => stretch(since[0]).map(|it| OTHER_SITE + it),
        };
        Some((index, place.unwrap_or(LATER)))
    }
}

/// The policy of one weighted run.
pub(super) struct Biased {
    bias: Arc<Bias>,
    /// The one that it follows.
    pub recipe: usize,
    followers: Vec<Follower>,
}

impl Biased {
    pub fn new(bias: &Arc<Bias>, seed: u64) -> Self {
        let follower = |recipe: &Recipe| Follower {
            log_ratio: 0.0,
            last_push: None,
            levers: vec![
                Progress { pushes: 0, since: [0; 2], counts: Counts::NONE };
                recipe.levers.len()
            ],
        };
        let recipe = Dice::new(seed, 1).pick(bias.0.iter().map(|recipe| recipe.share));
        Self { bias: bias.clone(), recipe, followers: bias.0.iter().map(follower).collect() }
    }

    fn ratios(&self) -> impl Iterator<Item = f64> {
        let all = self.bias.0.iter().zip(&self.followers);
        all.map(|(recipe, follower)| recipe.share * libm::exp(follower.log_ratio.min(600.0)))
    }

    pub fn weight(&self) -> f64 {
        1.0 / self.ratios().sum::<f64>()
    }

    /// The chance that the run came from each recipe, given its draws.
    fn parts(&self) -> Vec<f64> {
        let weight = self.weight();
        self.ratios().map(|ratio| ratio * weight).collect()
    }
}

impl Policy for Biased {
    fn push(&mut self, class: Class, id: DrawId, dice: &mut Dice) -> Option<(Cell, f64)> {
        let recipe = &self.bias.0[self.recipe];
        let (lever, place) = self.followers[self.recipe].place(recipe, class, id.site)?;
        let Setting { chances, cells } = &recipe.levers[lever].setting;
        (dice.roll() < chances[place]).then(|| (Cell::at(dice.pick(*cells)), dice.roll()))
    }

    fn follows(&self, class: Class) -> bool {
        self.bias.0.iter().flat_map(|recipe| &recipe.levers).any(|lever| lever.class == class)
    }

    fn see(&mut self, class: Class, id: DrawId, cell: Cell, mass: f64) {
        for (recipe, follower) in self.bias.0.iter().zip(&mut self.followers) {
            let Some((lever, place)) = follower.place(recipe, class, id.site) else { continue };
            let Setting { chances, cells } = &recipe.levers[lever].setting;
            let by_push = chances[place] * cells[cell.index()] / mass;
            let ratio = 1.0 - chances[place] + by_push;
            follower.log_ratio += libm::log(ratio);

            let (progress, was_pushed) = (&mut follower.levers[lever], by_push / ratio);
            progress.counts.met[place] += 1.0;
            progress.counts.pushed[place] += was_pushed;
            progress.counts.cells[cell.index()] += was_pushed;
            progress.since[usize::from(follower.last_push == Some(id.site))] += 1;
            if was_pushed > 0.5 {
                progress.pushes += 1;
                follower.last_push = Some(id.site);
                follower.levers.iter_mut().for_each(|progress| progress.since = [0; 2]);
            }
        }
    }
}
