//! `grade`: a score for a program, or for a file of settings.

use super::{Failure, args::Overlay, files, hunt::MOST_RUNS, pictures, progress::Jobs};
use crate::{
    explore::{self, Allowed, Chase, Heading, Runner, Stop, divergence},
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
    /// Also hunt for this many runs in each variant that passes, with faults like its own
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MOST_RUNS))]
    hunt: Option<u64>,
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
            .map(|(it, variant)| match (judge(runner, it, variant, seeds(it))?, args.hunt) {
                (case, Some(runs)) if case.passed => hunt(runner, it, variant, runs),
                (case, _) => Ok(case),
            })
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
        _ if runner.is_interrupted() => return Err(interrupted()),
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

fn interrupted() -> Failure {
    Failure { message: "interrupted, so there is no score".into(), status: INTERRUPTED }
}

/// A variant keeps its points if a hunt breaks none of the invariants of safety that must hold.
fn hunt(
    runner: &Runner,
    scenario: &Scenario,
    variant: &Variant,
    runs: u64,
) -> Result<Case, Failure> {
    let mut invariants = variant.quarry(None).unwrap_or_default();
    invariants.retain(|&at| variant.must_hold(variant.model.criteria.invariants[at].name));
    let (allowed, seed) = (Allowed::like_its_own(variant, &[])?, scenario.seeds.start);
    let chase =
        Chase { allowed, invariants, budget: [runs, u64::MAX], seed, shard: None, placing: None };
    let hunted = explore::hunt(runner, &variant.edited(|plan| plan.faults.clear()), &chase);
    let case = Case::new(scenario, variant);
    let catch = match &hunted.catch {
        _ if runner.is_interrupted() => return Err(interrupted()),
        Some(catch) => catch,
        None => return Ok(case),
    };
    let mut flags = vec![format!("--variant={}", variant.name), format!("--budget={runs}")];
    flags.extend(variant.plan.faults.is_empty().then(|| "--faults=none".into()));
    flags.extend(catch.broken.iter().map(|name| format!("--invariant={name}")));
    let again = Heading::new(scenario, "hunt", &flags, 0..0).command + " --out found.toml";
    let (problem, story) = match &catch.broken {
        Ok(invariant) => {
            let shrunk = catch.shrunk(runner).map_err(|stop| Failure::stopped(stop, scenario))?;
            let source = scenario.hunted();
            let take = pictures::excerpt(&source, &shrunk.after, catch.seed, None).ok();
            let story = take.map(|it| story::tell(it.of(&source), &View::default(), Detail::Brief));
            (format!("a hunt broke {invariant} in run {}", hunted.effort.runs), story)
        }
        Err(_) => (format!("run {} of a hunt had no outcome", hunted.effort.runs), None),
    };
    Ok(case.lost(vec![problem], catch.seed, story, again))
}
