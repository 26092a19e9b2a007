//! The stop-the-world pauses in a JVM's unified log (`-Xlog:gc`, Java 9 and later).

use super::{
    measured::MAX_SAMPLES,
    problem::{Problem, Source},
};
use crate::kernel::Time;
use std::{sync::Arc, time::UNIX_EPOCH};

#[derive(Default)]
pub(super) struct GcLog {
    pub pauses: Vec<Time>,
    /// From the end of each pause to the start of the next. None without a time decorator.
    pub gaps: Vec<Time>,
    /// From the start of the first pause to the end of the last.
    pub span: Option<Time>,
}

pub(super) fn parse(source: &Arc<Source>) -> Result<GcLog, Problem> {
    let (mut log, mut last_end) = (GcLog::default(), None);
    for line in source.text.split(['\n', '\r']) {
        let Some((decorators, pause)) = pause(line) else { continue };
        if log.pauses.len() == MAX_SAMPLES {
            let message = format!("{} is past the limit of {MAX_SAMPLES} pauses", source.name);
            return Err(Problem::new(message, "use a part of it"));
        }
        log.pauses.push(pause);
        // The JVM writes the line as the pause ends.
        let Some(end) = decorators.split(['[', ']']).find_map(timestamp) else { continue };
        // Time runs backwards where a restarted JVM's log follows the old one's.
        let since_last = last_end.replace(end).filter(|last| *last <= end).map(|last| end - last);
        log.gaps.extend(
            since_last.map(|since_last| (since_last - pause).clamp(Time::ZERO, Time::LONGEST)),
        );
        *log.span.get_or_insert_default() += since_last.unwrap_or(pause);
    }
    if log.pauses.is_empty() {
        let help = "record it with -Xlog:gc,gc+phases:file=gc.log on Java 9 or later \
                    (ZGC logs its pauses only under gc+phases)";
        return Err(Problem::new(format!("{} holds no stop-the-world pause", source.name), help));
    }
    Ok(log)
}

/// Reads `[0.142s][info][gc] GC(0) Pause Young (Normal) 30M->30M(380M) 22.818ms`. The line that
/// announces a pause has no length, and concurrent phases are not called `Pause`.
fn pause(line: &str) -> Option<(&str, Time)> {
    let (decorators, rest) = line.split_once("GC(")?;
    let mut words = rest.split_whitespace().skip(1);
    // Generational ZGC puts `Y:` or `O:` first.
    let phase = words.find(|word| !(word.len() == 2 && word.ends_with(':')))?;
    let length = number(words.last()?.strip_suffix("ms")?, 1e3)?;
    (phase == "Pause").then_some((decorators, length.min(Time::LONGEST)))
}

/// The JVM writes decimals as its locale does.
fn number(digits: &str, micros: f64) -> Option<Time> {
    let number: f64 = digits.replace(',', ".").parse().ok()?;
    (number.is_finite() && number >= 0.0).then(|| Time::micros((number * micros).round() as i64))
}

/// Any of the decorators `uptime`, `time`, `utctime`, and those that count ms or ns.
fn timestamp(decorator: &str) -> Option<Time> {
    let decorator = decorator.trim();
    let counted = |(unit, micros)| number(decorator.strip_suffix(unit)?, micros);
    [("ms", 1e3), ("ns", 1e-3), ("s", 1e6)].into_iter().find_map(counted).or_else(|| {
        let (local, zone) =
            decorator.split_at_checked(decorator.len().checked_sub("+0000".len())?)?;
        let local = humantime::parse_rfc3339_weak(local).ok()?.duration_since(UNIX_EPOCH).ok()?;
        let zone: i64 = zone.parse().ok()?;
        Some(
            Time::micros(local.as_micros() as i64)
                - Time::secs(zone / 100 * 3_600 + zone % 100 * 60),
        )
    })
}
