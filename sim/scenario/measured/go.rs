//! The two stop-the-world phases of each collection in Go's `GODEBUG=gctrace=1`.

use super::{
    lines,
    logs::{Format, length},
    stops::{Kind, Stop},
};
use crate::scenario::problem::{Problem, Source};
use std::sync::Arc;

pub(super) const FORMAT: Format = Format {
    stops,
    why_none,
    blind_spots: |_, _| {
        vec![
            "has only the collector's two stops. The time that a goroutine spends assisting it is not in them.",
        ]
    },
};

pub(super) fn stops(source: &Source) -> Vec<Stop> {
    lines(source).filter_map(|(line, _)| collection(line)).flatten().collect()
}

/// Reads `gc 7 @0.140s 1%: 0.1+2.1+0.04 ms clock, …`, wherever in the line it starts. The time is
/// when the collection began, and the phase in the middle is concurrent.
fn collection(line: &str) -> Option<[Stop; 2]> {
    let (head, _) = line.split_once(" ms clock")?;
    let [phases, _share, start, _number, word] = head.rsplit(' ').take(5).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let start = start.strip_prefix('@')?.strip_suffix('s').filter(|_| word.ends_with("gc"))?;
    let phases: Option<Vec<_>> = phases.split('+').map(|phase| length(phase, 1e3)).collect();
    let (start, [first, concurrent, last]) = (length(start, 1e6)?, phases?.try_into().ok()?);
    let stop = |length, end| Stop { kind: Kind::Pause, length, wall: None, uptime: Some(end) };
    Some([stop(first, start + first), stop(last, start + first + concurrent + last)])
}

fn why_none(source: &Arc<Source>) -> Problem {
    let name = &source.name;
    match lines(source).find(|(line, _)| line.contains(" ms clock")) {
        Some((_, span)) => source.place(span).problem(
            "this collection does not have a time and three phases",
            "keep the lines as Go 1.6 or later writes them",
        ),
        None if !super::jvm::stops(source).is_empty() => {
            Problem::new(format!("{name} is a JVM's log"), "write jvm_gc_log in place of go_gc_log")
        }
        None => Problem::new(
            format!("{name} has no line like `gc 7 @0.140s 1%: 0.1+2.1+0.04 ms clock`"),
            "run the program with GODEBUG=gctrace=1, and keep its standard error",
        ),
    }
}
