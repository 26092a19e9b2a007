//! Distributions read from files, and what must be said beside any verdict drawn from them.

use super::{
    gc_log,
    problem::Problem,
    samples,
    setting::Setting,
    text_file::{self, MIB},
};
use crate::kernel::{Dist, Time};
use std::{collections::BTreeMap, path::PathBuf, sync::Mutex};

/// The keys that say where a distribution's values come from.
pub(super) const SOURCES: [&str; 3] = ["values", "samples", "jvm_gc_log"];
const MAX_FILE: u64 = 256 * MIB;
pub(super) const MAX_SAMPLES: usize = 5_000_000;

/// Which of a GC log's two distributions a setting takes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wanted {
    Lengths,
    Gaps,
}

#[derive(Clone)]
pub(super) struct Measured {
    pub dist: Dist,
    wanted: Wanted,
    /// How many values were read from where, and over what span.
    origin: String,
    shortest: Time,
    longest: Time,
}

impl Measured {
    /// `limits` are the leases and timeouts that the longest value is compared with.
    pub fn note(&self, limits: &[(String, Time)]) -> String {
        let (origin, longest) = (&self.origin, self.longest);
        if self.wanted == Wanted::Gaps {
            return format!("{origin}, from {:#} to {longest:#}.", self.shortest);
        }
        let headroom = limits.iter().map(|(name, limit)| match *limit - longest {
            room if room > Time::ZERO => {
                format!(" {name} = {limit} leaves {room:#} of headroom above it.")
            }
            _ => format!(" {name} = {limit} leaves no headroom above it."),
        });
        format!(
            "{origin}; the longest is {longest}.{} Nothing longer can be drawn, so these results say nothing of rarer, longer ones.",
            headroom.collect::<String>()
        )
    }
}

/// The files read so far. Every variant and sweep point shares them.
#[derive(Default)]
pub(super) struct Measurements(Mutex<BTreeMap<(PathBuf, String, Wanted), Measured>>);

impl Measurements {
    /// The values of the file that `setting` names. None if it names no file.
    pub fn read(&self, setting: &Setting, wanted: Wanted) -> Result<Option<Measured>, Problem> {
        if setting.table().is_err() {
            return Ok(None);
        }
        setting.only("distribution key", &["values", "samples", "jvm_gc_log", "column", "unit"])?;
        let Some(file) = setting.get("samples").or(setting.get("jvm_gc_log")) else {
            return Ok(None);
        };
        let is_log = setting.get("samples").is_none();
        setting.only(
            "key here",
            if is_log { &["jvm_gc_log"] } else { &["samples", "column", "unit"] },
        )?;

        let name = file.text()?;
        let path = file.place.source.folder.join(name);
        let key = (path.clone(), setting.json().to_string(), wanted);
        let mut known = self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if let Some(measured) = known.get(&key) {
            return Ok(Some(measured.clone()));
        }
        let read = || {
            let source =
                text_file::read(&path, if is_log { "GC log" } else { "sample file" }, MAX_FILE)?;
            if !is_log {
                let unit = setting.read("unit", unit)?;
                let column = setting.read("column", Setting::text)?;
                return Ok((samples::parse(&source, column, unit)?, "samples", None));
            }
            let log = gc_log::parse(&source)?;
            match wanted {
                Wanted::Lengths => Ok((log.pauses, "pauses", log.span)),
                Wanted::Gaps if log.gaps.is_empty() => Err(Problem::new(
                    format!("{name} gives no gaps between pauses"),
                    "it needs two pauses or more, logged with the uptime or time decorator",
                )),
                Wanted::Gaps => Ok((log.gaps, "gaps between pauses", log.span)),
            }
        };
        let (values, what, span) = read().map_err(|problem: Problem| problem.or_at(&file.place))?;
        let span =
            span.map_or(" over an unknown span".to_owned(), |span| format!(" over {span:#}"));
        let origin = format!("{name}: {} {what}{span}", values.len());
        let dist = Dist::Values(values.into());
        let measured =
            Measured { shortest: dist.shortest(), longest: dist.longest(), dist, wanted, origin };
        known.insert(key, measured.clone());
        Ok(Some(measured))
    }
}

/// How many microseconds one of the unit is.
fn unit(setting: &Setting) -> Result<f64, Problem> {
    samples::micros_in(setting.text()?)
        .ok_or_else(|| setting.expected("\"ns\", \"us\", \"ms\", \"s\" or \"min\""))
}
