//! `threshold`: the value at which an invariant's rate crosses a limit.

use super::{
    Failure,
    args::{Overlay, invariant_or_first, parse_number},
    present::{Presentation, without_junit},
    progress::Jobs,
    risk, seeds,
    sweep::refuse_if_set,
};
use crate::{
    explore::{self, Body, Heading, Per, Results, Search, Span, seeds_to_locate, seeds_to_support},
    model::Registry,
    render::tables::numbers::grouped,
    scenario::parse_seeds,
};
use std::{ops::Range, process::ExitCode};

const MAX_SEEDS: u64 = 1_000_000;
const RATES: &str = "write a rate from 1e-15 up to but not including 1, as 0.001 or 0.1%";

#[derive(clap::Args)]
#[command(mut_arg("format", without_junit))]
pub(super) struct Args {
    /// A scenario file, or the name of a built-in scenario
    scenario: String,
    /// The setting, and the range to search
    #[arg(long, value_name = "PATH=FROM..TO")]
    vary: String,
    /// The highest rate allowed, as 0.001, 0.1% or 1e-6; of runs, unless --per says otherwise
    #[arg(long, value_name = "R", value_parser = parse_rate)]
    max_rate: f64,
    /// What the rate is of. Each value is then judged as `risk` does, which reaches rare events
    #[arg(long, value_enum)]
    per: Option<Per>,
    /// The invariant to keep [default: the model's first]
    #[arg(long, value_name = "NAME")]
    invariant: Option<String>,
    /// The most seeds to run at one value: N or A..B [default: 30 / R, and at least 1000; with --per, 200000]
    #[arg(long, value_name = "N|A..B", value_parser = parse_seeds)]
    seeds: Option<Range<u64>>,
    /// Refuse a question that needs more seeds than this at one value [default: 1000000]; with --per, spend no more
    #[arg(long, value_name = "N")]
    max_seeds: Option<u64>,
    #[command(flatten)]
    overlay: Overlay,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    presentation: Presentation,
}

fn parse_rate(text: &str) -> Result<f64, String> {
    match parse_number(text) {
        Some(rate) if (1e-15..1e15).contains(&rate) => Ok(rate),
        Some(0.0) => {
            Err("no number of seeds shows a rate of zero; write a small one, as 0.1%".into())
        }
        _ => Err(RATES.into()),
    }
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let scenario = args.overlay.load(registry, &args.scenario)?;
    args.presentation.prepare(false)?;
    refuse_if_set(&scenario, &args.vary)?;
    if args.max_rate >= 1.0 && args.per.is_none_or(Per::is_share) {
        return Err(Failure::input("only a rate --per hour or year can be 1 or more", RATES));
    }
    let (seeds, seed_flags) = match args.per {
        Some(_) => risk::budget(&scenario, args.seeds.as_ref(), args.max_seeds)?,
        None => choose_seeds(&args)?,
    };
    let search = Search {
        span: Span::parse(&args.vary, &scenario)
            .map_err(|stop| Failure::stopped(stop, &scenario))?,
        invariant: invariant_or_first(args.invariant.as_deref(), &scenario)?,
        max_rate: args.max_rate,
        per: args.per,
        seeds,
    };

    let mut flags = args.overlay.variant_flags();
    flags.extend(["--vary".into(), args.vary.clone(), "--invariant".into()]);
    flags.extend([search.invariant.clone(), "--max-rate".into(), args.max_rate.to_string()]);
    flags.extend(args.per.iter().flat_map(|per| ["--per".into(), per.name().into()]));
    flags.extend(seed_flags);
    let heading = Heading::new(&scenario, "threshold", &flags, search.seeds.clone());
    let threshold = args.jobs.watch(|runner| {
        explore::threshold(runner, &scenario, heading, &search)
            .map_err(|it| Failure::stopped(it, &scenario))
    })?;
    args.presentation.show(&Results::new(Body::Threshold(threshold)), &[scenario])?;
    Ok(ExitCode::SUCCESS)
}

/// The plain seeds to run, and the flags that ask for them again.
fn choose_seeds(args: &Args) -> Result<(Range<u64>, Vec<String>), Failure> {
    let max_seeds = args.max_seeds.unwrap_or(MAX_SEEDS);
    let (rate, least) = (args.max_rate, seeds_to_support(args.max_rate));
    let seeds = args.seeds.clone().unwrap_or(0..seeds_to_locate(rate));
    let count = seeds.end - seeds.start;
    let [many, few, most] = [count, least, max_seeds].map(grouped);
    if count < least {
        return Err(Failure::input(
            format!("{many} seeds cannot show a rate under {rate}, even with no violation"),
            format!("that takes {few}"),
        ));
    }
    if count > max_seeds {
        return Err(Failure::input(
            format!("this needs {many} seeds at a value, which is past --max-seeds {most}"),
            format!(
                "add --per run, which needs far fewer; or pass --max-seeds {count}, or a higher --max-rate. With --seeds {least}, the fewest \
                 that can show a rate under {rate}, the answer is a value with no violation at all"
            ),
        ));
    }
    let raised = (count > MAX_SEEDS).then(|| ["--max-seeds".into(), count.to_string()]);
    Ok((seeds, args.seeds.iter().map(seeds::flag).chain(raised).flatten().collect()))
}
