//! What `shrink` achieved.

use super::{
    BAD, STRONG,
    grid::{Cell, Grid},
    lines,
    numbers::{counted, grouped},
    styled,
};
use crate::{
    explore::{Shrunk, label},
    scenario::quoted,
};

/// The sizes of the run, each with its name, before and after.
pub(crate) fn gains(
    Shrunk { before, after, messages, outcome, .. }: &Shrunk,
) -> Vec<(String, [String; 2])> {
    let mut sizes = vec![
        ("faults".into(), [before, after].map(|it| grouped(it.plan.faults.len() as u64))),
        ("duration".into(), [before, after].map(|it| it.plan.duration.to_string())),
        ("messages".into(), [*messages, outcome.messages].map(grouped)),
    ];
    for (name, was) in &before.model.params {
        let now = after.model.params.get(name).filter(|now| *now != was);
        sizes.extend(now.map(|now| (format!("params.{name}"), [was, now].map(label))));
    }
    sizes
}

/// `file` is where the reproduction was written.
pub(crate) fn shrunk(scenario: &str, shrunk: &Shrunk, file: &str) -> String {
    let Shrunk { invariant, after, outcome, runs, .. } = shrunk;
    let runs = counted(*runs, "run");
    let title = format!("{scenario} · {} · seed {} · shrunk in {runs}", after.name, outcome.seed);

    let mut sizes = Grid::new(&[""], &["before", "after"]);
    for (name, ends) in gains(shrunk) {
        sizes.push(&[&name], ends.map(Cell::from));
    }

    let settings = after.settings();
    let faults = settings["fault"].as_object().into_iter().flatten();
    let mut cause = lines(faults.map(|(name, fault)| format!("{name} = {}", label(fault))));
    if cause.is_empty() {
        cause = lines(["It takes no fault at all.".into()]);
    }
    let mut violations = outcome.trace.iter().flat_map(|trace| &trace.violations);
    if let Some(first) = violations.find(|violation| violation.invariant == *invariant) {
        cause += &styled(BAD, &format!("✗ {invariant} at {:#}: {}", first.time, first.summary));
    }

    let path = if file.starts_with('-') { format!("./{file}") } else { file.into() };
    let program = after.model.entry.program;
    let hint = lines([format!("Wrote {file}. See why: {program} replay {}", quoted(&path))]);
    [styled(STRONG, &title), sizes.render(), cause, hint].join("\n")
}
