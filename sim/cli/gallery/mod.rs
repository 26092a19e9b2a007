//! `gallery`: the few figures that teach each scenario, with an index.

mod exhibit;
mod folder;
mod index;

use super::{
    Failure,
    figures::Names,
    files,
    progress::{Jobs, note},
};
use crate::{
    model::Registry,
    render::{failure::INTERRUPTED, tables::numbers::counted},
    scenario::{self, Options, Scenario},
};
use exhibit::Exhibit;
use folder::Folder;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::ExitCode,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Where the gallery is
    #[arg(default_value = "reports")]
    folder: PathBuf,
    /// Change nothing; name each stale, missing or extra file, and exit with 1 if there is one
    #[arg(long)]
    check: bool,
    /// Take only these scenarios or families, as in gc-pause,ids,'raft-*', and leave the index alone
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Draw the scenario files in this folder in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    scenarios: Option<String>,
    #[command(flatten)]
    jobs: Jobs,
}

/// A scenario, and the folder `family/name` that holds its figures.
struct Entry {
    origin: String,
    family: String,
    name: String,
}

impl Entry {
    fn folder(&self) -> String {
        format!("{}/{}", self.family, self.name)
    }
}

pub(super) fn run(args: &Args, registry: &Registry) -> Result<ExitCode, Failure> {
    let entries = chosen(entries(args)?, &args.only)?;
    let folder = Folder::open(&args.folder)?;
    let load = |entry: &Entry| Scenario::load(registry, &entry.origin, &Options::default());
    let scenarios = entries.iter().map(load).collect::<Result<Vec<_>, _>>()?;

    let exhibits = args.jobs.watch(|runner| {
        runner.expect(scenarios.iter().map(Exhibit::runs).fold(0, u64::saturating_add));
        let mut exhibits = Vec::new();
        for scenario in &scenarios {
            let exhibit = Exhibit::of(runner, scenario);
            if runner.is_interrupted() {
                return Ok(None);
            }
            exhibits.push(exhibit?);
        }
        Ok(Some(exhibits))
    })?;
    let Some(exhibits) = exhibits else {
        note(&format!("Interrupted: {} is unchanged.", args.folder.display()));
        return Ok(INTERRUPTED.into());
    };

    let mut wanted = BTreeMap::new();
    if args.only.is_empty() {
        wanted.insert(index::NAME.to_owned(), index::index(&entries, &exhibits));
    }
    for (entry, exhibit) in entries.iter().zip(exhibits) {
        let figures = exhibit.figures.into_iter();
        wanted.extend(figures.map(|it| (format!("{}/{}.svg", entry.folder(), it.name), it.svg)));
    }
    let is_in_scope = |file: &str| {
        args.only.is_empty() || entries.iter().any(|it| file.starts_with(&(it.folder() + "/")))
    };
    let differences = folder.compare(&wanted, is_in_scope);
    let size = format!(
        "{} of {}",
        counted(wanted.len() as u64, "file"),
        counted(entries.len() as u64, "scenario")
    );
    if !args.check {
        folder.mend(&wanted, &differences, registry.program())?;
    } else if !differences.is_empty() {
        let line =
            |(file, flaw): &(String, _)| format!("{flaw}: {}\n", args.folder.join(file).display());
        let lines: String = differences.iter().map(line).collect();
        files::print(&(lines + "The gallery is out of date; run this again without --check.\n"))?;
        return Ok(ExitCode::FAILURE);
    }
    files::print(&format!("{} is up to date: {size}.\n", args.folder.display()))?;
    Ok(ExitCode::SUCCESS)
}

/// A file's family is the folder that holds it.
fn entries(args: &Args) -> Result<Vec<Entry>, Failure> {
    let Some(source) = &args.scenarios else {
        let entry = |it: scenario::Builtin| Entry {
            origin: it.name.into(),
            family: it.family.into(),
            name: it.name.into(),
        };
        return Ok(scenario::builtins().into_iter().map(entry).collect());
    };
    if !Path::new(source).is_dir() {
        return Err(Failure::input(
            format!("{source} is not a folder"),
            "give --scenarios one that holds scenario files",
        ));
    }
    let mut families = BTreeMap::<String, Names>::new();
    let entry = |origin: String| {
        let path = Path::new(&origin);
        let family = path.parent().and_then(Path::file_name).unwrap_or("scenarios".as_ref());
        let family = Names::default().claim(&family.to_string_lossy()).to_lowercase();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = families.entry(family.clone()).or_default().claim(&stem);
        Entry { origin, family, name }
    };
    let mut entries: Vec<_> = scenario::expand(source)?.into_iter().map(entry).collect();
    entries.sort_by(|one, other| one.family.cmp(&other.family));
    Ok(entries)
}

fn chosen(mut entries: Vec<Entry>, patterns: &[String]) -> Result<Vec<Entry>, Failure> {
    let matches = |pattern: &str, entry: &Entry| {
        let glob = wildmatch::WildMatch::new(pattern);
        glob.matches(&entry.name) || glob.matches(&entry.family)
    };
    if let Some(idle) = patterns.iter().find(|it| !entries.iter().any(|entry| matches(it, entry))) {
        let known = entries.iter().flat_map(|entry| [entry.name.as_str(), &entry.family]);
        return Err(scenario::Problem::unknown("scenario or family", idle, known).into());
    }
    entries.retain(|entry| patterns.is_empty() || patterns.iter().any(|it| matches(it, entry)));
    Ok(entries)
}
