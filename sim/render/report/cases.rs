//! Which runs the player holds. A case is one seed, with the same settings, for each variant.

use crate::{
    explore::{Heading, setting},
    kernel::{Outcome, Time},
    render::{
        account::Account,
        failure::Failure,
        player::{Drawn, Reel, pack, staged, violated},
    },
    scenario::{Scenario, Variant},
};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

pub(super) const MAX_CASES: usize = 24;
/// A grid that has a report to itself has a case for each of this many cells.
pub(super) const MAX_CELLS: usize = 256;
/// Past this many runs, a new case holds only the variant that it is there for.
const MAX_COMPARED: usize = 64;
/// However many runs share a report, each has room for this many records.
const FEWEST_RECORDS: usize = 600;
/// A browser takes a second or two to open this many.
const MOST_RECORDS: usize = 250_000;

/// A run has a page of each level of detail for every so many records that it has room for.
const RECORDS_A_PAGE: usize = 4_000;
const FEWEST_PAGES: usize = 2;
/// Laying out a page takes a few milliseconds, so only the run that a page opens with has many.
const MOST_PAGES: [usize; 2] = [40, 6];

/// A run that a table would link to.
pub(super) struct Wanted<'a> {
    pub variant: &'a str,
    pub seed: u64,
    /// Settings on top of the variant's own.
    pub point: Vec<(String, Value)>,
    /// If given, any seed that breaks this will do.
    pub invariant: Option<&'a str>,
}

struct Case {
    seed: u64,
    point: Vec<(String, Value)>,
    /// The variant that it opens with.
    opening: String,
    runs: Vec<(Variant, Outcome)>,
}

/// The cases of one scenario. The first is the one that its page opens with.
pub(super) struct Cases<'a> {
    /// None for saved results, which hold nothing to run.
    scenario: Option<&'a Scenario>,
    cases: Vec<Case>,
}

#[derive(Serialize)]
pub(super) struct Recorded {
    label: String,
    opening: usize,
    takes: Vec<Take>,
}

#[derive(Serialize)]
struct Take {
    variant: String,
    description: String,
    command: String,
    violated: Vec<&'static str>,
    outcome: Option<&'static str>,
    packed: String,
}

impl<'a> Cases<'a> {
    pub fn new(scenario: Option<&'a Scenario>) -> Self {
        Self { scenario, cases: Vec::new() }
    }

    /// The number of a case that shows the run, if there is one or there are fewer than `most`.
    pub fn include(&mut self, wanted: &Wanted, most: usize) -> Option<usize> {
        let scenario = self.scenario?;
        if let Some(number) = self.cases.iter().position(|case| case.shows(wanted)) {
            return Some(number);
        }
        if self.cases.len() >= most {
            return None;
        }
        let room = MAX_COMPARED.saturating_sub(self.runs());
        let others =
            if self.cases.is_empty() || room >= scenario.variants.len() { room } else { 0 };
        let names = scenario.variants.iter().map(|variant| variant.name.as_str()).enumerate();
        let names = names.filter(|(at, name)| *at < others || *name == wanted.variant);
        let point: Vec<_> = wanted.point.iter().map(|(path, to)| (path.as_str(), to)).collect();
        // Another variant may not take these settings, or may pass a limit with them.
        let runs = names.filter_map(|(at, name)| {
            let variant = match point.is_empty() {
                true => scenario.variants[at].clone(),
                false => scenario.variant_at(name, &point).ok()?,
            };
            let outcome = variant.run(wanted.seed, false).ok()?;
            Some((variant, outcome))
        });
        let Wanted { seed, point, variant, .. } = wanted;
        let case = Case {
            seed: *seed,
            point: point.clone(),
            opening: (*variant).into(),
            runs: runs.collect(),
        };
        case.shows(wanted).then(|| {
            self.cases.push(case);
            self.cases.len() - 1
        })
    }

    pub fn runs(&self) -> usize {
        self.cases.iter().map(|case| case.runs.len()).sum()
    }

    /// Replays every run, and keeps about `budget` records in all. The first case has half of it.
    pub fn record(&self, heading: &Heading, budget: usize) -> Result<Vec<Recorded>, Failure> {
        let Some(scenario) = self.scenario else { return Ok(Vec::new()) };
        let record = |(number, case): (usize, &Case)| {
            let share = match (number, self.cases.len()) {
                (0, 1) => budget / case.runs.len(),
                (0, _) => budget / 2 / case.runs.len(),
                _ => budget / 2 / (self.runs() - self.cases[0].runs.len()),
            };
            case.record(scenario, heading, share.clamp(FEWEST_RECORDS, MOST_RECORDS), number == 0)
        };
        self.cases.iter().enumerate().map(record).collect()
    }
}

impl Case {
    fn shows(&self, wanted: &Wanted) -> bool {
        let run = self.runs.iter().find(|(variant, _)| variant.name == wanted.variant);
        self.point == wanted.point
            && run.is_some_and(|(variant, outcome)| match wanted.invariant {
                Some(invariant) => violated(variant, outcome).contains(&invariant),
                None => self.seed == wanted.seed,
            })
    }

    fn record(
        &self,
        scenario: &Scenario,
        heading: &Heading,
        most: usize,
        is_first: bool,
    ) -> Result<Recorded, Failure> {
        let sets: Vec<_> = self.point.iter().map(|(path, value)| setting(path, value)).collect();
        let opening = self.runs.iter().position(|(variant, _)| variant.name == self.opening);
        let opening = opening.expect("a case holds the run that it is there for");
        let shoot = |at: usize| {
            let variant = &self.runs[at].0;
            let aborted = |abort| Failure::aborted(abort, scenario, &variant.name, self.seed);
            variant
                .excerpt(self.seed, None)
                .map(|it| staged(scenario, variant, it))
                .map_err(aborted)
        };
        let (first, first_view) = shoot(opening)?;
        let lead = first.of(scenario);
        let lead_account = Account::chapters(lead, &first_view).swap_remove(0);
        // An excerpt of a run with no violation covers the time of the opening run's.
        let first_fault = lead.trace.firings.first().map_or(Time::ZERO, |firing| firing.time);
        let shared_focus = lead.trace.violations.first().map_or(first_fault, |it| it.time);
        let take = |at: usize| {
            let own = (at != opening).then(|| shoot(at)).transpose()?;
            let (take, view) = own.as_ref().map_or((&first, &first_view), |it| (&it.0, &it.1));
            let (run, (variant, outcome)) = (take.of(scenario), &self.runs[at]);
            let mut chapters = Account::chapters(run, view);
            if at != opening {
                chapters[0] = Account::against(run, (lead, &lead_account), view);
            }
            let limit = MOST_PAGES[usize::from(!is_first || at != opening)];
            let drawn = Drawn::Few((most / RECORDS_A_PAGE).clamp(FEWEST_PAGES, limit));
            let reel = Reel::new(run, (&chapters, view), shared_focus, most, drawn);
            Ok(Take {
                variant: variant.name.clone(),
                description: variant.description.clone(),
                command: heading.replay(&variant.name, &sets, self.seed),
                violated: violated(variant, outcome),
                outcome: outcome.label.map(|label| variant.model.criteria.labels[label].name),
                packed: pack(&serde_json::to_vec(&reel).expect("a recording has a JSON form")),
            })
        };
        let takes =
            (0..self.runs.len()).into_par_iter().map(take).collect::<Result<_, Failure>>()?;
        let is_alone = self.runs.len() < scenario.variants.len();
        let only = Vec::from_iter((is_alone && !is_first).then(|| self.opening.clone()));
        let label = [only, vec![format!("seed {}", self.seed)], sets].concat().join(" · ");
        Ok(Recorded { label, opening, takes })
    }
}
