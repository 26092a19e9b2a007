//! `grade`: a score for a program, or for a file of settings.

use super::{Failure, args::Overlay, files, pictures, progress::Jobs};
use crate::{
    explore::{Heading, Runner, Stop, divergence},
    model::Registry,
    render::{
        failure::INTERRUPTED,
        grade::{self, Case},
        story::{self, Detail},
        tables,
    },
    scenario::{Scenario, Variant, View, parse_seeds},
};
use std::{ops::Range, process::ExitCode};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// JUnit XML
    Junit,
}

#[derive(clap::Args)]
pub(super) struct Args {
    /// Scenario files, folders of them, or names of exercises
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<String>,
    #[command(flatten)]
    overlay: Overlay,
    /// N for seeds 0 to N−1, or A..B with B left out [default: the scenario's]
    #[arg(long, value_name = "N|A..B", value_parser = parse_seeds)]
    seeds: Option<Range<u64>>,
    /// How to print the score
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    jobs: Jobs,
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let scenarios = args.overlay.read_all(registry, &args.scenarios)?;
    scenarios.iter().try_for_each(|scenario| args.overlay.check_program(scenario))?;
    let seeds = |scenario: &Scenario| args.seeds.clone().unwrap_or(scenario.seeds.clone());
    let all =
        || scenarios.iter().flat_map(|it| it.variants.iter().map(move |variant| (it, variant)));
    let cases = args.jobs.watch(|runner| {
        runner.expect(
            all().map(|(it, _)| seeds(it).end - seeds(it).start).fold(0, u64::saturating_add),
        );
        all()
            .map(|(it, variant)| judge(runner, it, variant, seeds(it)))
            .collect::<Result<Vec<_>, _>>()
    })?;
    files::print(&match args.format {
        Format::Text => grade::text(&cases),
        Format::Json => grade::json(&cases),
        Format::Junit => grade::junit(&cases),
    })?;
    Ok(u8::from(cases.iter().any(|case| !case.passed)).into())
}

/// A variant earns its points if it meets all that the scenario demands of it. A program that fails
/// or does not repeat loses them, and the other variants are still judged.
fn judge(
    runner: &Runner,
    scenario: &Scenario,
    variant: &Variant,
    seeds: Range<u64>,
) -> Result<Case, Failure> {
    let heading = Heading::new(scenario, "grade", &[], seeds.clone());
    let lost = |problems, seed, story| {
        let replay = heading.replay(&variant.name, &[], seed);
        Case::new(scenario, variant).lost(problems, seed, story, replay)
    };
    let summary = match runner.summarise(variant, seeds.clone()) {
        _ if runner.is_interrupted() => {
            return Err(Failure {
                message: "interrupted, so there is no score".into(),
                status: INTERRUPTED,
            });
        }
        Ok(summary) => summary,
        Err(stop @ Stop::Aborted { seed, .. }) => match Failure::stopped(stop, scenario) {
            Failure { message, status: 2 } => return Ok(lost(vec![message], seed, None)),
            bug => return Err(bug),
        },
        Err(stop) => return Err(Failure::stopped(stop, scenario)),
    };
    if let Some(found) =
        variant.model.entry.may_not_repeat().then(|| divergence(variant, seeds.start)).flatten()
    {
        let problem = story::divergence(&scenario.name, variant, &found);
        return Ok(lost(vec![problem], found.runs[0].seed, None));
    }
    let problems = Vec::from_iter(summary.unmet(false).map(|it| tables::complaint(&summary, it)));
    if problems.is_empty() {
        return Ok(Case::new(scenario, variant));
    }
    let seed = summary.unmet(false).find_map(|demand| demand.seed()).unwrap_or(seeds.start);
    let take = pictures::excerpt(scenario, variant, seed, None).ok();
    let story = take.map(|take| story::tell(take.of(scenario), &View::default(), Detail::Brief));
    Ok(lost(problems, seed, story))
}
