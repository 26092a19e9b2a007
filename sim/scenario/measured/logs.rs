//! A runtime's logs, from their names to the lengths of its pauses or the gaps between them.

use super::{
    MAX_FILE, MAX_SAMPLES, Reading, Wanted,
    stops::{self, Stop},
    time,
};
use crate::{
    kernel::{Dist, Time},
    scenario::{
        problem::{Problem, Source},
        setting::Setting,
        text_file::{self, MIB},
    },
};
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};
use wildmatch::WildMatch;

type StopsByFile = [Vec<Stop>];

/// One runtime's way of logging.
pub(super) struct Format {
    pub stops: fn(&Source) -> Vec<Stop>,
    /// Why a file in which no stop was found has none.
    pub why_none: fn(&Arc<Source>) -> Problem,
    /// What these files cannot show, each to read on from their name.
    pub blind_spots: fn(&[Arc<Source>], &StopsByFile) -> Vec<&'static str>,
}

pub(super) fn read(files: &Setting, wanted: Wanted, format: &Format) -> Result<Reading, Problem> {
    let names = match files.json() {
        Value::Array(names) => names,
        name => vec![name],
    };
    let names: Option<Vec<_>> = names.iter().map(Value::as_str).collect();
    let names = names.filter(|names| !names.is_empty());
    let names =
        names.ok_or_else(|| files.expected("a file's name in quotes, or a list of them"))?;
    let (mut paths, mut sources, mut size) = (Vec::new(), Vec::new(), 0);
    for name in &names {
        for path in matching(&files.place.source.folder.join(name))? {
            if paths.contains(&path) {
                continue;
            }
            let source = text_file::read(&path, "GC log", MAX_FILE)?;
            size += source.text.len() as u64;
            if size > MAX_FILE {
                let message =
                    format!("the logs are past the limit of {} MiB in all", MAX_FILE / MIB);
                return Err(Problem::new(message, "use fewer of them"));
            }
            paths.push(path);
            sources.push(source);
        }
    }
    parse(&sources, &names.join(", "), wanted, format)
}

/// The files that a name stands for. Its last part may have `*` and `?` in it.
fn matching(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    let pattern = path.file_name().unwrap_or_default().to_string_lossy();
    if !pattern.contains(['*', '?']) || path.exists() {
        return Ok(vec![path.into()]);
    }
    let (glob, folder) = (WildMatch::new(&pattern), path.with_file_name("."));
    let names = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let names = names.filter(|name| glob.matches(&name.to_string_lossy()));
    let mut paths: Vec<_> = names.map(|name| path.with_file_name(name)).collect();
    paths.sort();
    match paths.is_empty() {
        true => Err(Problem::new(format!("no file matches {}", path.display()), "check the path")),
        false => Ok(paths),
    }
}

pub(super) fn parse(
    sources: &[Arc<Source>],
    name: &str,
    wanted: Wanted,
    format: &Format,
) -> Result<Reading, Problem> {
    // A log that was pasted from a chat or a web page has spaces that do not break.
    let plain = |it: &Arc<Source>| match it.text.contains('\u{a0}') {
        true => Source::given(&it.name, it.text.replace('\u{a0}', " ")),
        false => it.clone(),
    };
    let sources = &Vec::from_iter(sources.iter().map(plain));
    let files: Vec<_> = sources.iter().map(|source| (format.stops)(source)).collect();
    let longest = sources.iter().max_by_key(|source| source.text.len());
    match (files.iter().map(Vec::len).sum(), longest) {
        (0, Some(source)) if source.text.trim().is_empty() => {
            let help = "let the process run until it has collected garbage";
            return Err(Problem::new(format!("{} is empty", source.name), help));
        }
        (0, Some(source)) => return Err((format.why_none)(source)),
        (count, _) if count > MAX_SAMPLES => {
            let message = format!("{name} is past the limit of {MAX_SAMPLES} pauses");
            return Err(Problem::new(message, "use a part of it"));
        }
        _ => {}
    }
    let found = stops::join(&files).ok_or_else(|| {
        let message =
            format!("some lines of {name} have only the date, and others only the uptime");
        Problem::new(message, "record all the logs with the same decorators")
    })?;
    let (values, what) = match wanted {
        Wanted::Lengths => (found.lengths, "pause"),
        Wanted::Gaps if found.span.is_none() => {
            let help = "record it with the uptime or time decorator, or write `every` yourself";
            return Err(Problem::new(format!("{name} has no times, and so no gaps"), help));
        }
        Wanted::Gaps if found.gaps.is_empty() => {
            let help = "record for longer, or write `every` yourself, as in \"exp(1h)\"";
            return Err(Problem::new(format!("{name} has one pause, and so no gaps"), help));
        }
        Wanted::Gaps => (found.gaps, "gap"),
    };
    let count = values.len();
    let plural = if count == 1 { "" } else { "s" };
    let between = if wanted == Wanted::Gaps { " between pauses" } else { "" };
    let span = found.span.map_or("an unknown span".into(), |span| format!("{span:#}"));
    let origin = format!("{name}: {count} {what}{plural}{between} over {span}");
    let blind_spots = (format.blind_spots)(sources, &files).into_iter();
    Ok(Reading {
        warnings: blind_spots.map(|words| format!("{name} {words}")).collect(),
        ..Reading::new(Dist::Values(values.into()), origin, Some(count as f64))
    })
}

/// A length in a log, where decimals are written as the locale has them.
pub(super) fn length(digits: &str, micros: f64) -> Option<Time> {
    time(digits.replace(',', ".").parse().ok()?, micros)
}
