//! Which seeds of a scenario are worth a picture, and the pictures of them.

use super::Failure;
use crate::{
    explore::{Progress, Runner, ScenarioResult, Verdict, fewest_faults},
    kernel::{Time, plan::Plan},
    render::{
        charts,
        replayed::{Replayed, Take},
        storyboard::storyboard,
        style::{Figure, Style},
        timeline::timeline,
    },
    scenario::{Scenario, Variant, View},
};
use std::sync::Arc;

/// No more variants than this are drawn one above the other.
const MOST_STACKED: usize = 8;
/// The seed of that stack is the best of a few, which are looked for among many.
const SEEDS_COMPARED: usize = 20;
const SEEDS_SEARCHED: usize = 300;

/// Some of a scenario's variants, by number, on one seed.
pub(super) struct Cast {
    pub variants: Vec<usize>,
    pub seed: u64,
}

/// Those of the variants that `[figure]` names which were loaded.
pub(super) fn staged_variants(scenario: &Scenario) -> Vec<usize> {
    let number = |name: &String| scenario.variants.iter().position(|it| it.name == *name);
    scenario.figure.variants.iter().filter_map(number).collect()
}

impl Cast {
    /// What `[figure]` asks for, and where it is silent, the [contrast](Self::contrast).
    pub fn staged(scenario: &Scenario, run: &ScenarioResult) -> Self {
        let (contrast, variants) = (Self::contrast(run), staged_variants(scenario));
        match (variants.first(), scenario.figure.seed) {
            (Some(_), Some(seed)) => Self { variants, seed },
            (Some(&first), None) => {
                let seed = run.variants[first].summary.telling_seed().unwrap_or(contrast.seed);
                Self { variants, seed }
            }
            (None, Some(seed)) if scenario.figure.variants.is_empty() => Self { seed, ..contrast },
            (None, _) => contrast,
        }
    }

    /// The run that the player opens with: the staged one, unless only another shows a violation.
    pub fn opening(scenario: &Scenario, run: &ScenarioResult) -> Self {
        let staged = Self::staged(scenario, run);
        let is_broken = run.variants.iter().any(|variant| variant.summary.first_seed().is_some());
        let shows_it = violations(&scenario.variants[staged.variants[0]], staged.seed) > 0;
        if is_broken && !shows_it { Self::contrast(run) } else { staged }
    }

    /// The first broken variant and the first that mends it, on a seed that tells them apart.
    /// If none is broken, the first two.
    fn contrast(run: &ScenarioResult) -> Self {
        let summaries: Vec<_> = run.variants.iter().map(|variant| &variant.summary).collect();
        let mut failing = summaries.iter().enumerate();
        let Some((broken, seed)) =
            failing.find_map(|(index, it)| Some((index, it.telling_seed()?)))
        else {
            let variants = (0..summaries.len().min(2)).collect();
            return Self { variants, seed: run.heading.seed_range.start };
        };
        // In a matrix, only a variant of the same column has met the same fault.
        let column = |index: usize| run.variants[index].heading.name.split_once('/').map(|it| it.1);
        let others = (broken + 1..summaries.len()).chain(0..broken);
        let mut others =
            others.filter(|&it| !charts::is_matrix(run) || column(it) == column(broken));
        let mended = others.find_map(|other| {
            let holds = |name| {
                summaries[other].invariant(name).is_some_and(|it| it.verdict == Verdict::Held)
            };
            let mut mended = summaries[broken].invariants.iter().filter(|it| holds(&it.name));
            Some(Self { variants: vec![broken, other], seed: mended.find_map(|it| it.first_seed)? })
        });
        mended.unwrap_or(Self { variants: vec![broken], seed })
    }

    /// The variant that meets the same faults as the first, and on this seed breaks the fewest
    /// invariants, if that is fewer.
    pub fn fix(&self, scenario: &Scenario) -> Option<usize> {
        let broken = &scenario.variants[self.variants[0]];
        let alike = scenario
            .variants
            .iter()
            .enumerate()
            .filter(|it| it.1.plan.faults == broken.plan.faults);
        let (fewest, fix) = alike.map(|(index, it)| (violations(it, self.seed), index)).min()?;
        (fewest < violations(broken, self.seed)).then_some(fix)
    }

    /// Every variant, on the seed that shows most of what each of them is known to break.
    fn everyone(scenario: &Scenario, run: &ScenarioResult, seed: u64) -> Self {
        let results = run.variants.iter().zip(&scenario.variants).flat_map(|(run, variant)| {
            let results = run.summary.invariants.iter().enumerate();
            results.filter_map(move |(index, it)| {
                Some((it.violating_seeds, it.first_seed?, variant, index))
            })
        });
        // Only a seed with the rarest violation can show them all.
        let rarest = results.min_by_key(|it| it.0).into_iter();
        let seeds = rarest.flat_map(|(_, first, variant, index)| {
            let later = (first..u64::MAX).take(SEEDS_SEARCHED);
            later.filter(move |&seed| {
                variant.run(seed, false).is_ok_and(|it| it.invariants[index].violations > 0)
            })
        });
        let seeds: Vec<_> = seeds.take(SEEDS_COMPARED).collect();
        let shown =
            |seed: &u64| scenario.variants.iter().map(|it| violations(it, *seed)).sum::<usize>();
        let seed = seeds.into_iter().rev().max_by_key(shown).unwrap_or(seed);
        Self { variants: (0..scenario.variants.len()).collect(), seed }
    }

    /// Runs them again, this time with a trace, as `[figure]` and then `flags` ask.
    pub fn shoot(&self, scenario: &Scenario, flags: &View) -> Result<Footage, Failure> {
        let variants: Vec<_> = self.variants.iter().map(|&it| &scenario.variants[it]).collect();
        let staged = scenario.figure.view(&variants, self.seed);
        let (from, to) =
            if flags.has_window() { (flags.from, flags.to) } else { (staged.from, staged.to) };
        let nodes = if flags.nodes.is_empty() { staged.nodes.clone() } else { flags.nodes.clone() };
        let view = View {
            from,
            to,
            nodes,
            invariant: flags.invariant.clone().or(staged.invariant.clone()),
            ..staged
        };
        let is_shrunk = scenario.figure.is_shrunk && scenario.figure.is_about(&variants, self.seed);
        let fewest = is_shrunk.then(|| self.fewest_faults(scenario, &view)).transpose()?.flatten();
        let take = |variant: &Variant| {
            let mut take = match &fewest {
                Some((fewest, all)) if fewest.model.nodes == variant.model.nodes => {
                    let Plan { faults, settle, .. } = (*fewest.plan).clone();
                    let mut variant = variant.clone();
                    variant.plan = Arc::new(Plan { faults, settle, ..(*variant.plan).clone() });
                    variant.fault_keys.clone_from(&fewest.fault_keys);
                    let mut take = excerpt(scenario, &variant, self.seed, view.from)?;
                    take.shrunk_from = Some(*all);
                    take
                }
                _ => excerpt(scenario, variant, self.seed, view.from)?,
            };
            take = take.renamed(&view.names);
            Ok(take)
        };
        Ok(Footage {
            takes: variants.iter().map(|it| take(it)).collect::<Result<_, Failure>>()?,
            view,
        })
    }

    /// The first variant with only the firings that it needs, and how many it had. None if it
    /// violates nothing.
    fn fewest_faults(
        &self,
        scenario: &Scenario,
        view: &View,
    ) -> Result<Option<(Variant, usize)>, Failure> {
        let variant = &scenario.variants[self.variants[0]];
        let Ok(outcome) = variant.run(self.seed, false) else { return Ok(None) };
        let progress = Progress::default();
        let fewest = fewest_faults(
            &Runner::new(Some(1), &progress)?,
            variant,
            self.seed,
            view.invariant.as_deref(),
        );
        Ok(fewest.ok().map(|fewest| (fewest, outcome.fired.iter().sum::<u64>() as usize)))
    }
}

/// How many invariants a run breaks.
fn violations(variant: &Variant, seed: u64) -> usize {
    variant
        .run(seed, false)
        .map_or(0, |it| it.invariants.iter().filter(|it| it.violations > 0).count())
}

/// As much of a run as a story or a picture can use.
pub(super) fn excerpt(
    scenario: &Scenario,
    variant: &Variant,
    seed: u64,
    from: Option<Time>,
) -> Result<Take, Failure> {
    let outcome = variant
        .excerpt(seed, from)
        .map_err(|abort| Failure::aborted(abort, scenario, &variant.name, seed))?;
    Ok(Take::new(variant, outcome))
}

/// The traced runs of a cast, and how to show them.
pub(super) struct Footage {
    takes: Vec<Take>,
    pub view: View,
}

impl Footage {
    pub fn runs<'a>(&'a self, scenario: &'a Scenario) -> Vec<Replayed<'a>> {
        self.takes.iter().map(|take| take.of(scenario)).collect()
    }

    /// The timeline, the storyboard and the charts of what the runs report. `flags` are those that
    /// chose the view.
    pub fn figures(&self, scenario: &Scenario, style: &Style, flags: &str) -> Vec<Figure> {
        let runs = self.runs(scenario);
        let command = charts::redraw(&runs, flags);
        let drawn = [timeline, storyboard].map(|draw| draw(&runs, &self.view, style, &command));
        [drawn.to_vec(), charts::of_runs(style, &runs)].concat()
    }
}

/// The pictures of single seeds that `run --out` adds to its charts.
pub(super) fn of_run(
    style: &Style,
    scenario: &Scenario,
    run: &ScenarioResult,
) -> Result<Vec<Figure>, Failure> {
    let staged = Cast::staged(scenario, run);
    let mut figures = staged.shoot(scenario, &View::default())?.figures(scenario, style, "");
    let count = run.variants.len();
    let mut casts = Vec::new();
    if (staged.variants.len() + 1..=MOST_STACKED).contains(&count) {
        casts.push(("variants".into(), Cast::everyone(scenario, run, staged.seed)));
    }
    if count <= charts::MOST_ROWS || !charts::is_matrix(run) {
        casts.extend(run.variants.iter().enumerate().filter_map(|(index, variant)| {
            let cast = Cast { variants: vec![index], seed: variant.summary.first_seed()? };
            Some((format!("timeline-{}", variant.heading.name), cast))
        }));
    }
    for (name, cast) in casts {
        let footage = cast.shoot(scenario, &View::default())?;
        let runs = footage.runs(scenario);
        figures.push(Figure {
            name,
            ..timeline(&runs, &footage.view, style, &charts::redraw(&runs, ""))
        });
    }
    Ok(figures)
}
