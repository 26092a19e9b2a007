//! Whether the first election splits, and how often the formula in Ongaro's dissertation
//! says that it should.

use crate::{
    checks::consensus::{Campaigning, Elected},
    prelude::*,
};

pub(super) struct SplitVotes {
    servers: Group,
    /// The latency and the spread of timeouts for which to work the formula out.
    assumed: Option<(Time, Time)>,
    first_term_was_won: bool,
    second_term_began: bool,
}

impl SplitVotes {
    pub fn declare(about: &mut About) {
        about
            .metric(
                "split_vote",
                Fold::Last,
                Unit::Fraction,
                "Whether the first term ended with no leader. Its mean is the split-vote rate.",
            )
            .metric(
                "split_formula",
                Fold::Last,
                Unit::Fraction,
                "That rate in closed form, for timers that start together and `formula_latency`.",
            );
    }

    pub fn new(servers: Group, assumed: Option<(Time, Time)>) -> Self {
        Self { servers, assumed, first_term_was_won: false, second_term_began: false }
    }
}

/// The chance that more than `spare` other servers time out within one latency of the first,
/// where `ratio` is the latency over the spread: P(Binomial(alive, ratio) > spare).
fn formula(alive: usize, spare: usize, ratio: f64) -> f64 {
    let mut exactly = vec![0.0; alive + 1];
    exactly[0] = 1.0;
    for _ in 0..alive {
        for count in (0..alive).rev() {
            exactly[count + 1] += exactly[count] * ratio;
            exactly[count] *= 1.0 - ratio;
        }
    }
    exactly[spare + 1..].iter().sum()
}

impl Checker for SplitVotes {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.first_term_was_won |= matches!(seen.get(), Some(Elected { term: 1 }));
        self.second_term_began |= matches!(seen.get(), Some(Campaigning { term: 2.. }));
        if seen.is::<Campaigning>()
            && let Some((latency, spread)) = self.assumed.take()
        {
            let alive = self.servers.iter().filter(|&server| judge.is_alive(server)).count();
            let ratio = if latency < spread { latency.as_secs() / spread.as_secs() } else { 1.0 };
            let spare = alive.checked_sub(self.servers.majority());
            judge.measure("split_formula", spare.map_or(1.0, |spare| formula(alive, spare, ratio)));
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        if self.first_term_was_won || self.second_term_began {
            judge.measure("split_vote", f64::from(!self.first_term_was_won));
        }
    }
}
