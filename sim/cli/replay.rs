//! `replay`: one seed, told as a story, drawn, exported or saved.

use super::{Failure, args::Overlay, figures::FigureArgs, files, out::Out, progress::note};
use crate::{
    kernel::{Outcome, Time},
    model::Registry,
    render::{
        charts, export, report,
        story::{self, Detail, Replayed, View},
        timeline::timeline,
    },
    scenario::{Scenario, Variant, quoted},
};
use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A story
    Text,
    /// The violations, the faults and the events
    Json,
    /// Everything that happened, a JSON object a line
    Jsonl,
    /// A sequence diagram, for Markdown
    Mermaid,
    /// Trace events, for the Perfetto UI
    Perfetto,
    /// A log with vector clocks, for ShiViz
    Shiviz,
}

#[derive(clap::Args)]
pub(super) struct Args {
    /// A scenario file, a reproduction, or the name of a built-in scenario
    scenario: String,
    /// The seed to replay [default: a reproduction's own]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    overlay: Overlay,
    /// Replay every variant on this seed, not just the first
    #[arg(long, conflicts_with = "variants")]
    compare: bool,
    /// Tell every event, with nothing folded or left out
    #[arg(long)]
    all: bool,
    /// Tell every event and every message
    #[arg(long)]
    messages: bool,
    /// Show the run from this true time on, as in 29.5s
    #[arg(long, value_name = "TIME")]
    from: Option<Time>,
    /// Show the run up to this true time
    #[arg(long, value_name = "TIME")]
    to: Option<Time>,
    /// Show only this node, or these, as in 'client-*' (repeatable)
    #[arg(long = "node", value_name = "NAME", value_delimiter = ',')]
    nodes: Vec<String>,
    /// How to print the run
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also write a reproduction: a scenario file that replays this run and needs no other
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Also write the timeline and the other figures to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    figures: FigureArgs,
}

pub(super) fn run(args: Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let scenario = args.overlay.load(registry, &args.scenario)?;
    let seed = args.seed.or(scenario.replay.as_ref().map(|replay| replay.seed));
    let seed =
        seed.ok_or_else(|| Failure::input("there is no seed", "add --seed N, as `run` prints it"))?;
    let takes_all = args.compare || !args.overlay.variants.is_empty();
    let variants = if takes_all { &scenario.variants[..] } else { &scenario.variants[..1] };
    if variants.len() > 1 && (args.save.is_some() || args.format != Format::Text) {
        return Err(Failure::input("--save and --format take one run", "give --variant once"));
    }
    let view = view(&args, variants)?;
    if let Some(file) = &args.save {
        check_target(file, &args.scenario)?;
    }

    let is_brief = args.format == Format::Text && !args.all && !args.messages;
    let run = |variant: &Variant| {
        let outcome =
            if is_brief { variant.excerpt(seed, args.from) } else { variant.run(seed, true) };
        outcome.map_err(|abort| Failure::aborted(abort, &scenario, &variant.name, seed))
    };
    let outcomes = variants.iter().map(run).collect::<Result<Vec<_>, _>>()?;
    let runs = variants.iter().zip(&outcomes);
    let runs: Vec<_> = runs.map(|(variant, it)| Replayed::new(&scenario, variant, it)).collect();
    let end = outcomes.iter().map(|outcome| outcome.end).max().unwrap_or_default();
    if let Some(from) = args.from.filter(|from| *from > end) {
        return Err(Failure::input(
            format!("--from {from} is too late"),
            format!("the run ends at {end}"),
        ));
    }
    warn_of_another_digest(&scenario, &outcomes[0]);
    // A story tells these itself.
    if args.format != Format::Text {
        runs[0].warnings().iter().for_each(|warning| note(&format!("warning: {warning}")));
    }

    if let Some(file) = &args.save {
        files::write(file, variants[0].reproduction(&scenario, &outcomes[0])?)?;
        // On a device, such as standard output itself, the file must stand alone.
        if !file.is_file() {
            return Ok(ExitCode::SUCCESS);
        }
        note(&format!("Wrote {}.", file.display()));
    }
    if let Some(folder) = &args.out {
        let style = args.figures.style();
        let mut figures = vec![timeline(&runs, &view, &style, &redraw(&args, &runs))];
        figures.extend(charts::of_runs(&style, &runs));
        let report = report::of_replay(&scenario, &variants[0].name, seed, &figures, style.theme);
        Out::fill(folder, |out| {
            args.figures.save(out, "", &figures)?;
            out.write("index.html", report)
        })?;
        note(&format!("Wrote the figures and index.html to {}.", folder.display()));
    }
    let detail = match (args.messages, args.all) {
        (true, _) => Detail::Messages,
        (false, true) => Detail::Events,
        (false, false) => Detail::Brief,
    };
    files::print(&match args.format {
        Format::Text => stories(&runs, &view, detail),
        Format::Json => export::json(runs[0], &view, args.messages),
        Format::Jsonl => export::jsonl(runs[0], &view),
        Format::Mermaid => export::mermaid(runs[0], &view, detail),
        Format::Perfetto => export::perfetto(runs[0], &view),
        Format::Shiviz => export::shiviz(runs[0], &view, detail != Detail::Brief),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The command that draws the same timeline.
fn redraw(args: &Args, runs: &[Replayed]) -> String {
    let mut command = runs[0].command();
    let variants = runs[1..].iter().map(|run| ("variant", run.variant.name.clone()));
    let times = [("from", args.from), ("to", args.to)].into_iter();
    let times = times.filter_map(|(flag, time)| Some((flag, time?.to_string())));
    let nodes = args.nodes.iter().map(|node| ("node", node.clone()));
    for (flag, value) in variants.chain(times).chain(nodes) {
        command += &format!(" --{flag} {}", quoted(&value));
    }
    command + " --out DIR"
}

fn stories(runs: &[Replayed], view: &View, detail: Detail) -> String {
    let mut stories: Vec<_> = runs.iter().map(|run| story::tell(*run, view, detail)).collect();
    if detail == Detail::Brief {
        stories.push("For more, add --all or --messages; for a picture, --out DIR.\n".into());
    }
    stories.join("\n")
}

fn view(args: &Args, variants: &[Variant]) -> Result<View, Failure> {
    let from = args.from.unwrap_or(Time::ZERO);
    if from < Time::ZERO {
        return Err(Failure::input(format!("--from {from} is before the run"), "it starts at 0s"));
    }
    if let Some(to) = args.to.filter(|to| *to <= from) {
        return Err(Failure::input(format!("--to {to} is not after {from}"), "give a later time"));
    }
    for pattern in &args.nodes {
        let glob = wildmatch::WildMatch::new(pattern);
        if !variants.iter().flat_map(|it| &it.model.nodes).any(|node| glob.matches(node)) {
            let nodes = &variants[0].model.nodes;
            let more = if nodes.len() > 12 { ", …" } else { "" };
            return Err(Failure::input(
                format!("--node {pattern} matches no node"),
                format!("choose from {}{more}", nodes[..nodes.len().min(12)].join(", ")),
            ));
        }
    }
    Ok(View { from: args.from, to: args.to, nodes: args.nodes.clone() })
}

fn check_target(file: &Path, scenario: &str) -> Result<(), Failure> {
    let name = file.display();
    if file.is_dir() {
        return Err(Failure::input(format!("{name} is a folder"), "give --save a file's name"));
    }
    match (fs::canonicalize(file), fs::canonicalize(scenario)) {
        (Ok(target), Ok(source)) if target == source => Err(Failure::input(
            format!("{name} is the scenario itself"),
            "give --save another name",
        )),
        _ => Ok(()),
    }
}

/// A reproduction promises a digest only for its own seed and settings.
fn warn_of_another_digest(scenario: &Scenario, outcome: &Outcome) {
    let digest = format!("{:016x}", outcome.digest);
    if let Some(saved) = &scenario.replay
        && saved.seed == outcome.seed
        && scenario.sets.is_empty()
        && !saved.digest.is_empty()
        && saved.digest != digest
    {
        let this_version = env!("CARGO_PKG_VERSION");
        let reason = match saved.version.as_str() {
            version if version.is_empty() || version == this_version => {
                "the file or its model has changed since".into()
            }
            version => format!("it was saved by version {version:?}, and this is {this_version}"),
        };
        note(&format!(
            "warning: this is not the run that was saved: its digest is {digest}, not {:?}; {reason}",
            saved.digest
        ));
    }
}
