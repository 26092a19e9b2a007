//! `risk`: how likely an invariant is to break, however rare that is.

use super::{
    Failure,
    args::{Overlay, invariant_or_first, parse_number},
    files,
    present::{Presentation, without_junit},
    progress::{Jobs, note},
    seeds,
};
use crate::{
    explore::{self, Body, Heading, MOST_RUNS, PRECISION, Quest, Results, RiskResult, Shard, Stop},
    model::Registry,
    scenario::{Scenario, parse_seeds},
};
use std::{ops::Range, path::PathBuf, process::ExitCode};

/// With fewer, nothing is left to weigh after the plain runs.
const FEWEST_SEEDS: u64 = 100;

#[derive(clap::Args)]
#[command(mut_arg("format", without_junit))]
pub(super) struct Args {
    /// A scenario file, or the name of a built-in scenario
    scenario: String,
    /// The invariant whose violation is the risk [default: the model's first]
    #[arg(long, value_name = "NAME")]
    invariant: Option<String>,
    /// How far a 95% interval may reach from its estimate, as 0.1 or 10% [default: 20%]
    #[arg(long, value_name = "P", value_parser = parse_precision)]
    precision: Option<f64>,
    /// The most runs to spend on a variant [default: 200000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=1_000_000_000))]
    max_seeds: Option<u64>,
    /// The seeds that it may spend, N or A..B [default: from the scenario's first]
    #[arg(long, value_name = "N|A..B", value_parser = parse_seeds)]
    seeds: Option<Range<u64>>,
    /// Weigh only part I of N of the seeds, from 1; `merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Write a violating run to this file, as a reproduction
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    overlay: Overlay,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    presentation: Presentation,
}

fn parse_precision(text: &str) -> Result<f64, String> {
    let share = parse_number(text).filter(|share| (1e-6..=1.0).contains(share));
    share.ok_or_else(|| "write a share above zero and up to 1, as 0.1 or 10%".into())
}

/// The seeds that a risk may spend, and the flags that ask for them again.
pub(super) fn budget(
    scenario: &Scenario,
    seeds: Option<&Range<u64>>,
    most: Option<u64>,
) -> Result<(Range<u64>, Vec<String>), Failure> {
    let start = seeds.unwrap_or(&scenario.seeds).start;
    let count = seeds.iter().map(|it| it.end - it.start).chain(most).min();
    if count.is_some_and(|count| count < FEWEST_SEEDS) {
        let message = format!("a risk takes at least {FEWEST_SEEDS} seeds");
        return Err(Failure::input(message, "allow more; it stops when it has enough"));
    }
    let seeds = start..start.saturating_add(count.unwrap_or(MOST_RUNS));
    let flags = count.iter().flat_map(|_| seeds::flag(&seeds)).collect();
    Ok((seeds, flags))
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let scenario = args.overlay.load(registry, &args.scenario)?;
    args.presentation.prepare(false)?;
    args.save.iter().try_for_each(|file| files::check_target(file, "--save", &args.scenario))?;
    let invariant = invariant_or_first(args.invariant.as_deref(), &scenario)?;
    let (seeds, seed_flags) = budget(&scenario, args.seeds.as_ref(), args.max_seeds)?;

    let mut flags = args.overlay.variant_flags();
    flags.extend(["--invariant".into(), invariant.clone()].into_iter().chain(seed_flags));
    flags.extend(args.precision.iter().flat_map(|it| ["--precision".into(), it.to_string()]));
    let heading = Heading::new(&scenario, "risk", &flags, seeds.clone());
    let precision = args.precision.unwrap_or(PRECISION);
    let quest = Quest { invariant: &invariant, precision, seeds, shard: args.shard };
    let risk = args.jobs.watch(|runner| {
        explore::risk(runner, &scenario, heading, &quest)
            .map_err(|it| Failure::stopped(it, &scenario))
    })?;

    let saved = args.save.as_ref().map_or(Ok(()), |file| match reproduction(&scenario, &risk)? {
        Some(text) => files::write(file, text),
        None => {
            note(&format!("No run violated it, so {} is not written.", file.display()));
            Ok(())
        }
    });
    let results = Results { shard: args.shard, ..Results::new(Body::Risk(risk)) };
    args.presentation.show(&results, &[scenario]).and(saved).map(|()| ExitCode::SUCCESS)
}

/// Of the first variant that has an example.
fn reproduction(scenario: &Scenario, risk: &RiskResult) -> Result<Option<String>, Failure> {
    let mut variants = risk.variants.iter();
    let found = variants.find_map(|it| Some((&it.heading.name, it.risk.example.as_ref()?)));
    let Some((name, example)) = found else { return Ok(None) };
    let settings = example.settings();
    let point: Vec<_> = settings.iter().map(|(path, value)| (path.as_str(), value)).collect();
    let (variant, seed) = (scenario.variant_at(name, &point)?, example.seed);
    let aborted =
        |abort| Failure::stopped(Stop::aborted(abort, &variant, seed).at(&point), scenario);
    Ok(Some(variant.reproduction(scenario, &variant.run(seed, true).map_err(aborted)?)?))
}
