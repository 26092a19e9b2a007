//! When a JVM stood still: from its unified log (Java 9 and later), or that of JDK 8.

use super::{
    lines,
    logs::{Format, length},
    stops::{Kind, Stop},
};
use crate::{
    kernel::Time,
    scenario::problem::{Problem, Source},
};
use std::{sync::Arc, time::UNIX_EPOCH};

pub(super) const FORMAT: Format = Format { stops, why_none, blind_spots };

const STOPPED: &str = "Total time for which application threads were stopped: ";
/// How JDK 8 opens the record of a pause. Its concurrent phases open in other ways.
const OPENINGS: [&str; 7] =
    ["GC (", "GC [", "GC--", "GC pause", "GC remark", "GC cleanup", "Full GC"];
/// No count of milliseconds since a process started is as large as this.
const EPOCH_ERA: Time = Time::secs(1_000_000_000);

pub(super) fn stops(source: &Source) -> Vec<Stop> {
    let (mut stops, mut record) = (Vec::new(), None);
    for (line, _) in lines(source) {
        if let Some((head, kind, length)) =
            pause(line).or_else(|| safepoint(line)).or_else(|| stall(line))
        {
            // The JVM writes the line as it ends.
            stops.push(stamped(head, kind, length, Time::ZERO));
            continue;
        }
        record = Record::opened_by(line).or(record);
        if let Some(end) = record.as_mut().and_then(|record| record.close(line)) {
            let head = record.take().map_or("", |record| record.head);
            stops.extend(end.map(|length| stamped(head, Kind::Pause, length, length)));
        }
    }
    stops
}

/// Reads `[0.142s][info][gc] GC(0) Pause Young (Normal) 30M->30M(380M) 22.818ms`. The line that
/// announces a pause has no length, and concurrent phases are not called `Pause`.
fn pause(line: &str) -> Option<(&str, Kind, Time)> {
    let (head, rest) = line.split_once("GC(")?;
    let mut words = rest.split_whitespace().skip(1);
    // Generational ZGC puts `Y:` or `O:` first.
    let phase = words.find(|word| !(word.len() == 2 && word.ends_with(':')))?;
    let length = length(words.last()?.strip_suffix("ms")?, 1e3)?;
    (phase == "Pause").then_some((head, Kind::Pause, length))
}

/// Reads `Safepoint "G1CollectFull", …, Total: 163 ns`, or the sentence of Java 12 and earlier.
fn safepoint(line: &str) -> Option<(&str, Kind, Time)> {
    if let Some((head, rest)) = line.split_once(STOPPED) {
        return Some((head, Kind::Safepoint, length(rest.split_once(" seconds")?.0, 1e6)?));
    }
    let (head, rest) = line.split_once("Safepoint \"")?;
    let (total, _) = rest.split_once("Total: ")?.1.split_once(" ns")?;
    Some((head, Kind::Safepoint, length(total, 1e-3)?))
}

/// Reads ZGC's `Allocation Stall (main) 2429.409ms`.
fn stall(line: &str) -> Option<(&str, Kind, Time)> {
    let (head, rest) =
        line.split_once("Allocation Stall (").or_else(|| line.split_once("Relocation Stall ("))?;
    Some((head, Kind::Stall, length(rest.rsplit_once(") ")?.1.strip_suffix("ms")?, 1e3)?))
}

/// One of JDK 8's pauses, `1.234: [GC (Allocation Failure) […] …, 0.012 secs]`. It has brackets
/// within brackets and may take many lines. Its time is that of its start.
struct Record<'a> {
    head: &'a str,
    depth: usize,
}

impl<'a> Record<'a> {
    fn opened_by(line: &'a str) -> Option<Self> {
        let (head, rest) = line.split_once('[')?;
        let has_no_cause =
            rest.strip_prefix("GC ").is_some_and(|it| it.starts_with(char::is_numeric));
        let is_pause = has_no_cause || OPENINGS.iter().any(|opening| rest.starts_with(opening));
        is_pause.then_some(Self { head, depth: 0 })
    }

    /// Once the line closes it, its length if it gives one.
    fn close(&mut self, line: &str) -> Option<Option<Time>> {
        let (end, _) = line.match_indices(['[', ']']).find(|(_, bracket)| {
            self.depth =
                if *bracket == "[" { self.depth + 1 } else { self.depth.saturating_sub(1) };
            self.depth == 0
        })?;
        let seconds = line[..end].strip_suffix(" secs").and_then(|it| it.rsplit(' ').next());
        Some(seconds.and_then(|seconds| length(seconds, 1e6)))
    }
}

/// `head` has the line's decorators, or JDK 8's stamps, and it ended this long `after` them.
fn stamped(head: &str, kind: Kind, length: Time, after: Time) -> Stop {
    let stamps = head.split(['[', ']', ' ']).filter_map(timestamp).map(|time| time + after);
    let wall = stamps.clone().find(|time| *time >= EPOCH_ERA);
    Stop { kind, length, wall, uptime: stamps.clone().find(|time| *time < EPOCH_ERA) }
}

/// A date with its zone, or a count of s, ms or ns. JDK 8 puts a colon after it, and no unit.
fn timestamp(word: &str) -> Option<Time> {
    let counted = |(unit, micros): (_, f64)| {
        let count: f64 = word.strip_suffix(unit)?.replace(',', ".").parse().ok()?;
        (0.0..1e17)
            .contains(&(count * micros))
            .then(|| Time::micros((count * micros).round() as i64))
    };
    [("ms", 1e3), ("ns", 1e-3), ("s", 1e6), (":", 1e6)].into_iter().find_map(counted).or_else(
        || {
            let word = word.trim_end_matches(':');
            let (local, zone) = word.split_at_checked(word.len().checked_sub("+0000".len())?)?;
            let local =
                humantime::parse_rfc3339_weak(local).ok()?.duration_since(UNIX_EPOCH).ok()?;
            let zone: i64 = zone.parse().ok()?;
            Some(
                Time::micros(local.as_micros() as i64)
                    - Time::secs(zone / 100 * 3_600 + zone % 100 * 60),
            )
        },
    )
}

fn blind_spots(sources: &[Arc<Source>], files: &[Vec<Stop>]) -> Vec<&'static str> {
    let says = |words: &str| sources.iter().any(|source| source.text.contains(words));
    let has = |kind| files.iter().flatten().any(|stop| stop.kind == kind);
    let mut spots = Vec::new();
    if !has(Kind::Safepoint) {
        spots.push(
            "has no safepoint lines. A JVM also stands still while its threads reach a safepoint, \
             which can take far longer than the pause. Record that with -Xlog:gc,safepoint or, on \
             JDK 8, -XX:+PrintGCApplicationStoppedTime.",
        );
    }
    let is_zgc = says("Safepoint \"Z") || says("Safepoint \"X") || says("Pause Relocate Start");
    if is_zgc && !has(Kind::Stall) && !says(" Collection (") {
        spots.push("cannot show ZGC's allocation stalls. Record them with -Xlog:gc,safepoint.");
    }
    if says("Shenandoah") || says("Pause Init Mark") {
        spots.push("cannot show how long Shenandoah holds back each thread that allocates.");
    }
    spots
}

fn why_none(source: &Arc<Source>) -> Problem {
    const RECORD: &str = "record it with -Xlog:gc,safepoint:file=gc.log or, on JDK 8, with \
                          -Xloggc:gc.log -XX:+PrintGCApplicationStoppedTime";
    let tells_of_one = |line: &str| {
        let words = ["Pause ", "Safepoint \"", STOPPED, "Stall ("];
        words.iter().any(|it| line.contains(it))
            || line.contains("[GC")
            || line.contains("[Full GC")
    };
    let refuse = |why: &str, help| Problem::new(format!("{} {why}", source.name), help);
    if !super::go::stops(source).is_empty() {
        refuse("is Go's gctrace", "write go_gc_log in place of jvm_gc_log")
    } else if source.text.contains("<verbosegc") {
        refuse("is OpenJ9's XML, which is not read", "put its pauses in a file for `samples`")
    } else if let Some((_, span)) = lines(source).find(|(line, _)| tells_of_one(line)) {
        let help = format!("keep the lines whole, with nothing added to their ends, or {RECORD}");
        source
            .place(span)
            .problem("this tells of a pause, but none has a length that can be read", help)
    } else if source.text.contains(" Collection (") {
        refuse("has ZGC's cycles, and ZGC logs its pauses under other tags", RECORD)
    } else {
        refuse("has no line that a JVM writes for a pause, a safepoint or a stall", RECORD)
    }
}
