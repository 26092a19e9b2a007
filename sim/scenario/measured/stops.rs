//! From the lines of logs to the times at which a process stood still, each counted once.

use crate::kernel::Time;
use std::collections::BTreeMap;

/// Times are logged to the millisecond, and a line is written a little after what it tells.
const SLACK: Time = Time::millis(2);
/// Time that runs back by more than this belongs to another process.
const RESTART: Time = Time::millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A collector's own work, with all threads stopped.
    Pause,
    /// All the time that threads were stopped, the wait for the last of them included.
    Safepoint,
    /// One thread's wait for memory.
    Stall,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stop {
    pub kind: Kind,
    pub length: Time,
    /// When it ended, by the wall clock and since the process started.
    pub wall: Option<Time>,
    pub uptime: Option<Time>,
}

#[derive(Default)]
pub(super) struct Standstills {
    pub lengths: Vec<Time>,
    /// From the end of each to the start of the next, where the log has times.
    pub gaps: Vec<Time>,
    pub span: Option<Time>,
}

#[derive(Clone, Copy)]
struct Timed {
    kind: Kind,
    length: Time,
    end: Time,
}

/// Joins the files of one or more processes, given in any order. None if they share no clock.
pub(super) fn join(files: &[Vec<Stop>]) -> Option<Standstills> {
    let all = || files.iter().flatten();
    let timed = || all().filter(|stop| stop.wall.or(stop.uptime).is_some());
    let by_wall = timed().all(|stop| stop.wall.is_some());
    if !by_wall && timed().any(|stop| stop.uptime.is_none()) {
        return None;
    }
    let end = |stop: &Stop| if by_wall { stop.wall } else { stop.uptime };
    let mut found = Standstills::default();
    // With no times to match them by, every pause is taken to lie in one of the safepoints.
    let has_safepoints = all().any(|stop| stop.kind == Kind::Safepoint);
    let untimed =
        all().filter(|it| end(it).is_none() && !(has_safepoints && it.kind == Kind::Pause));
    found.lengths.extend(untimed.map(|stop| stop.length));

    let timed = |stop: &Stop| Some(Timed { kind: stop.kind, length: stop.length, end: end(stop)? });
    let files: Vec<Vec<_>> = files.iter().map(|it| it.iter().filter_map(timed).collect()).collect();
    let stretches =
        files.iter().flat_map(|it| it.chunk_by(|one, next| one.end - next.end < RESTART));
    for life in lives(stretches.collect()) {
        let mut last_end = None;
        for Timed { length, end, .. } in outermost(life) {
            let since_last = last_end.replace(end).map(|last| end - last);
            found.lengths.push(length);
            found.gaps.extend(since_last.map(|it| (it - length).clamp(Time::ZERO, Time::LONGEST)));
            *found.span.get_or_insert_default() += since_last.unwrap_or(length);
        }
    }
    Some(found)
}

/// Gathers the stretches of each process. Two are of different ones if they tell of the same kind
/// of thing at the same time, and the collector's log and the safepoints' may be files apart.
fn lives(stretches: Vec<&[Timed]>) -> Vec<Vec<Timed>> {
    #[derive(Default)]
    struct Life {
        first_stretch: usize,
        /// The end of the last line of the collector, and of the last safepoint.
        ends: [Option<Time>; 2],
        stops: Vec<Timed>,
    }
    let log = |stop: &Timed| usize::from(stop.kind == Kind::Safepoint);
    let mut stretches: Vec<_> = stretches.into_iter().enumerate().collect();
    stretches.sort_by_key(|(_, stretch)| stretch[0].end);
    let mut lives: Vec<Life> = Vec::new();
    for (number, stretch) in stretches {
        let starts =
            [0, 1].map(|which| stretch.iter().find(|it| log(it) == which).map(|it| it.end));
        let follows = |life: &Life| {
            starts.iter().zip(life.ends).all(|(start, end)| start.is_none() || end <= *start)
        };
        // A log may tell of thousands of restarts, and the files of one process are few.
        let index = lives.iter().take(100).position(follows).unwrap_or_else(|| {
            lives.push(Life { first_stretch: number, ..Life::default() });
            lives.len() - 1
        });
        stretch.iter().for_each(|stop| lives[index].ends[log(stop)] = Some(stop.end));
        lives[index].stops.extend(stretch);
    }
    lives.sort_by_key(|life| life.first_stretch);
    lives.into_iter().map(|life| life.stops).collect()
}

/// Those that lie in no longer one, in order: a pause lies in its safepoint, and threads that wait
/// for the same memory stall together.
fn outermost(mut stops: Vec<Timed>) -> Vec<Timed> {
    stops.sort_by_key(|stop| stop.end);
    let mut order: Vec<_> = (0..stops.len()).collect();
    let size =
        |stop: Timed| stop.length + if stop.kind == Kind::Pause { Time::ZERO } else { SLACK };
    order.sort_by_key(|&index| -size(stops[index]));
    let (mut covers, mut is_kept) = (BTreeMap::<_, Timed>::new(), vec![false; stops.len()]);
    for index in order {
        let stop = stops[index];
        let middle = stop.end - stop.length / 2;
        let mut near = covers.range(..(middle + SLACK, usize::MAX)).rev().take(4);
        is_kept[index] = !near.any(|(_, cover)| {
            middle <= cover.end + SLACK && [cover.kind, stop.kind] != [Kind::Safepoint; 2]
        });
        if is_kept[index] && stop.kind != Kind::Pause {
            covers.insert((stop.end - stop.length, index), stop);
        }
    }
    stops.into_iter().zip(is_kept).filter_map(|(stop, is_kept)| is_kept.then_some(stop)).collect()
}
