//! `threshold`: the value at which an invariant's rate crosses a limit.

use super::{
    Failure,
    args::Overlay,
    present::{Presentation, without_junit},
    progress::Jobs,
    seeds,
    sweep::refuse_if_set,
};
use crate::{
    explore::{self, Body, Heading, Results, Search, Span, seeds_to_locate, seeds_to_support},
    model::Registry,
    render::tables::numbers::grouped,
    scenario::parse_seeds,
};
use std::{ops::Range, process::ExitCode};

const MAX_SEEDS: u64 = 1_000_000;

#[derive(clap::Args)]
#[command(mut_arg("format", without_junit))]
pub(super) struct Args {
    /// A scenario file, or the name of a built-in scenario
    scenario: String,
    /// The setting, and the range to search
    #[arg(long, value_name = "PATH=FROM..TO")]
    vary: String,
    /// The highest share of runs that may violate the invariant, as 0.001 or 0.1%
    #[arg(long, value_name = "R", value_parser = parse_rate)]
    max_rate: f64,
    /// The invariant to keep [default: the model's first]
    #[arg(long, value_name = "NAME")]
    invariant: Option<String>,
    /// The most seeds to run at one value: N or A..B [default: 30 / R, and at least 1000]
    #[arg(long, value_name = "N|A..B", value_parser = parse_seeds)]
    seeds: Option<Range<u64>>,
    /// Refuse a question that needs more seeds than this at one value
    #[arg(long, value_name = "N", default_value_t = MAX_SEEDS)]
    max_seeds: u64,
    #[command(flatten)]
    overlay: Overlay,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    presentation: Presentation,
}

fn parse_rate(text: &str) -> Result<f64, String> {
    // Moving the point in the text keeps 0.7% and 0.007 the same number.
    let number = text.strip_suffix('%').map_or(text.into(), |share| format!("{}e-2", share.trim()));
    match number.parse() {
        Ok(rate) if (1e-15..1.0).contains(&rate) => Ok(rate),
        Ok(0.0) => {
            Err("no number of seeds shows a rate of zero; write a small one, as 0.1%".into())
        }
        _ => Err("write a rate from 1e-15 up to but not including 1, as 0.001 or 0.1%".into()),
    }
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let scenario = args.overlay.load(registry, &args.scenario)?;
    args.presentation.prepare(false)?;
    refuse_if_set(&scenario, &args.vary)?;
    let first = scenario.variants[0].model.criteria.invariants.first();
    let invariant = args.invariant.clone().or(first.map(|invariant| invariant.name.into()));
    let search = Search {
        span: Span::parse(&args.vary, &scenario)
            .map_err(|stop| Failure::stopped(stop, &scenario))?,
        invariant: invariant.ok_or_else(|| Failure::bare("the model has no invariant to keep"))?,
        max_rate: args.max_rate,
        seeds: choose_seeds(&args)?,
    };

    let mut flags = args.overlay.variant_flags();
    flags.extend(["--vary".into(), args.vary.clone(), "--invariant".into()]);
    flags.extend([search.invariant.clone(), "--max-rate".into(), args.max_rate.to_string()]);
    flags.extend(args.seeds.iter().flat_map(seeds::flag));
    let count = search.seeds.end - search.seeds.start;
    if count > MAX_SEEDS {
        flags.extend(["--max-seeds".into(), count.to_string()]);
    }
    let heading = Heading::new(&scenario, "threshold", &flags, search.seeds.clone());
    let threshold = args.jobs.watch(|runner| {
        explore::threshold(runner, &scenario, heading, &search)
            .map_err(|it| Failure::stopped(it, &scenario))
    })?;
    args.presentation.show(&Results::new(Body::Threshold(threshold)), &[scenario])?;
    Ok(ExitCode::SUCCESS)
}

fn choose_seeds(args: &Args) -> Result<Range<u64>, Failure> {
    let (rate, least) = (args.max_rate, seeds_to_support(args.max_rate));
    let seeds = args.seeds.clone().unwrap_or(0..seeds_to_locate(rate));
    let count = seeds.end - seeds.start;
    let [many, few, most] = [count, least, args.max_seeds].map(grouped);
    if count < least {
        return Err(Failure::input(
            format!("{many} seeds cannot show a rate under {rate}, even with no violation"),
            format!("that takes {few}"),
        ));
    }
    if count > args.max_seeds {
        return Err(Failure::input(
            format!("this needs {many} seeds at a value, which is past --max-seeds {most}"),
            format!(
                "pass --max-seeds {count}, or a higher --max-rate. With --seeds {least}, the fewest \
                 that can show a rate under {rate}, the answer is a value with no violation at all"
            ),
        ));
    }
    Ok(seeds)
}
