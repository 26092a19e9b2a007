//! Which seeds of a scenario are worth a picture, and the pictures of them.

use super::Failure;
use crate::{
    explore::{ScenarioResult, Verdict},
    render::{
        charts,
        story::{Replayed, View},
        style::{Figure, Style},
        timeline::timeline,
    },
    scenario::Scenario,
};

/// No more variants than this are drawn one above the other.
const MOST_STACKED: usize = 8;

/// Some of a scenario's variants, by number, on one seed.
pub(super) struct Cast {
    pub variants: Vec<usize>,
    pub seed: u64,
}

impl Cast {
    /// The first broken variant and the first that mends it, on a seed that tells them apart.
    /// If none is broken, the first two.
    pub fn contrast(run: &ScenarioResult) -> Self {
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

    /// Runs them again, this time with a trace, and draws.
    pub fn draw<T>(
        &self,
        scenario: &Scenario,
        draw: impl FnOnce(&[Replayed]) -> T,
    ) -> Result<T, Failure> {
        let variants = self.variants.iter().map(|&index| &scenario.variants[index]);
        let outcomes = variants.clone().map(|variant| {
            let outcome = variant.excerpt(self.seed, None);
            outcome.map_err(|abort| Failure::aborted(abort, scenario, &variant.name, self.seed))
        });
        let outcomes = outcomes.collect::<Result<Vec<_>, _>>()?;
        let runs =
            variants.zip(&outcomes).map(|(variant, it)| Replayed::new(scenario, variant, it));
        Ok(draw(&runs.collect::<Vec<_>>()))
    }
}

fn timeline_of(style: &Style, runs: &[Replayed]) -> Figure {
    timeline(runs, &View::default(), style, &charts::redraw(runs))
}

/// The runs' timelines, one above the other, and the charts of what they report.
pub(super) fn of_runs(style: &Style, runs: &[Replayed]) -> Vec<Figure> {
    [vec![timeline_of(style, runs)], charts::of_runs(style, runs)].concat()
}

/// The pictures of single seeds that `run --out` adds to its charts.
pub(super) fn of_run(
    style: &Style,
    scenario: &Scenario,
    run: &ScenarioResult,
) -> Result<Vec<Figure>, Failure> {
    let contrast = Cast::contrast(run);
    let mut figures = contrast.draw(scenario, |runs| of_runs(style, runs))?;
    let count = run.variants.len();
    let mut casts = Vec::new();
    if (contrast.variants.len() + 1..=MOST_STACKED).contains(&count) {
        casts.push(("variants".into(), Cast { variants: (0..count).collect(), ..contrast }));
    }
    if count <= charts::MOST_ROWS || !charts::is_matrix(run) {
        casts.extend(run.variants.iter().enumerate().filter_map(|(index, variant)| {
            let cast = Cast { variants: vec![index], seed: variant.summary.first_seed()? };
            Some((format!("timeline-{}", variant.heading.name), cast))
        }));
    }
    for (name, cast) in casts {
        figures.push(Figure { name, ..cast.draw(scenario, |runs| timeline_of(style, runs))? });
    }
    Ok(figures)
}
