//! What a hunt found, or else what it tried.

use super::{
    BAD, DOUBTFUL, STRONG, lines,
    numbers::{counted, grouped},
    styled,
};
use crate::{
    explore::{Chase, Coverage, Hunted},
    scenario::Variant,
};

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(", ")
}

/// "Nothing broke in 10,000 runs", or what did.
pub(crate) fn hunt_verdict(hunted: &Hunted) -> String {
    match hunted.broken() {
        Some(invariant) => format!("✗ {invariant} broke in run {}.", grouped(hunted.effort.runs)),
        None => format!("Nothing broke in {}.", counted(hunted.effort.runs, "run")),
    }
}

pub(crate) fn hunted(scenario: &str, variant: &Variant, chase: &Chase, hunted: &Hunted) -> String {
    let shard = chase.shard.map_or(String::new(), |it| format!(" · shard {it}"));
    let title = format!("{scenario} · {} · hunt from seed {}{shard}", variant.name, chase.seed);
    let title = styled(STRONG, &title);
    if hunted.catch.is_some() {
        return title + &styled(BAD, &hunt_verdict(hunted));
    }
    let (effort, names) = (&hunted.effort, &variant.model.nodes);
    let nodes = match chase.allowed.nodes.len() == names.len() {
        true => "every node".into(),
        false => list(chase.allowed.nodes.iter().map(|&node| &names[node])),
    };
    let firings =
        list(effort.firings.iter().map(|(kind, count)| format!("{kind} × {}", grouped(*count))));
    let tested = effort.tested.iter().map(|(name, &runs)| match runs {
        0 => format!("{name} in none"),
        _ => format!("{name} in {}", grouped(runs)),
    });
    let mut tried = vec![
        format!(
            "Faults, in the first {} of each run, on {nodes}: {}.",
            variant.plan.duration,
            if firings.is_empty() { "none" } else { &firings }
        ),
        format!("Runs that put each invariant to the test: {}.", list(tested)),
    ];
    if effort.unjudged > 0 {
        tried.push(format!(
            "{} passed a limit, and had no verdict.",
            counted(effort.unjudged, "run")
        ));
    }
    tried.extend(match &hunted.coverage {
        Some(coverage) => covered(coverage, chase.seed),
        None => vec![
            format!("The runs showed {}.", counted(effort.behaviours, "different behaviour")),
            "That proves nothing: a larger --budget, another --seed, a longer duration or other --faults may break it.".into(),
        ],
    });
    title + &styled(DOUBTFUL, &hunt_verdict(hunted)) + &lines(tried)
}

fn covered(coverage: &Coverage, seed: u64) -> Vec<String> {
    let Coverage { complete, max_faults, events, lengths, placements } = coverage;
    let sets = placements.iter().enumerate().skip(1);
    let sets = sets.map(|(faults, &runs)| {
        format!("{} with {}", counted(runs, "run"), counted(faults as u64, "fault"))
    });
    let extent = format!(
        "placement of up to {}, each on one node and for {}, at the {} of seed {seed} and at those that earlier faults bring about",
        counted(*max_faults as u64, "fault"),
        lengths.join(" or "),
        counted(*events as u64, "event"),
    );
    vec![
        match complete {
            true => format!("Complete: every {extent}: {}.", list(sets)),
            false => format!("Incomplete: not every {extent}: only {}.", list(sets)),
        },
        "Other seeds, other lengths and the moments between events were not tried.".into(),
    ]
}
