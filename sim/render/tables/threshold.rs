//! The answer of `threshold`.

use super::{
    DOUBTFUL, STRONG, caveats,
    grid::Grid,
    lines,
    numbers::{bound, counted, grouped, percent, rate},
    styled, title, verdict,
};
use crate::explore::{
    Crossing, Finding, InvariantResult, Point, Side, ThresholdResult, ThresholdVariant, label,
    setting,
};
use serde_json::Value;

pub(super) fn paragraphs(result: &ThresholdResult) -> Vec<String> {
    let seeds = &result.heading.seed_range;
    let seeds = counted(seeds.end.saturating_sub(seeds.start), "seed");
    let title = title(&result.heading, &format!("up to {seeds} at each value"));
    let mut paragraphs = vec![title + &lines([question(result)])];
    for variant in &result.variants {
        let mut text =
            styled(STRONG, &format!("{}: {}", variant.heading.name, answer(result, variant)));
        text += &lines(grounds(result, variant).into_iter().map(|line| format!("  {line}")));
        if !variant.monotonic && variant.finding != Finding::NotMonotonic {
            let doubt = "  ! The rate is not monotonic: it both rises and falls in this range.";
            text += &styled(DOUBTFUL, doubt);
        }
        paragraphs.push(text);
        if matches!(variant.finding, Finding::NotMonotonic | Finding::Undecided) {
            let mut grid = Grid::new(&[&result.path], &[&result.invariant, "seeds"]);
            for Point { values, summary } in &variant.points {
                let cells = [verdict(summary, &result.invariant), grouped(summary.seeds).into()];
                grid.push(&[&label(&values[0])], cells);
            }
            paragraphs.push(grid.render());
        }
    }
    let variants = result.variants.iter();
    paragraphs.push(caveats(
        variants.map(|it| (&it.heading, it.points.iter().map(|point| &point.summary).collect())),
    ));
    paragraphs.push(lines([
        "Rates are per run, given the faults injected, with 95% intervals.".into(),
        "Only the values tried are known; --format csv lists them.".into(),
    ]));
    paragraphs
}

pub(in crate::render) fn question(result: &ThresholdResult) -> String {
    format!(
        "Which {} from {} to {} keeps the rate of {} under {}?",
        result.path,
        label(&result.from),
        label(&result.to),
        result.invariant,
        percent(result.max_rate)
    )
}

pub(in crate::render) fn answer(result: &ThresholdResult, variant: &ThresholdVariant) -> String {
    let limit = percent(result.max_rate);
    match (&variant.crossing, variant.finding) {
        (Some(Crossing { value, side, .. }), _) => {
            let side = if *side == Side::AtLeast { "more" } else { "less" };
            format!("{} = {} or {side}", result.path, label(value))
        }
        (_, Finding::AlwaysBelow) => {
            format!("no crossing in this range; the rate is under {limit} at every value tried")
        }
        (_, Finding::AlwaysAbove) => {
            format!("no crossing in this range; the rate is over {limit} at every value tried")
        }
        (_, Finding::NotMonotonic) => format!(
            "the rate is not monotonic; it crosses {limit} more than once, so narrow the range"
        ),
        (_, Finding::Untested) => "untested; what the invariant guards never happened".into(),
        (_, Finding::Undecided | Finding::Crossing) => {
            format!("undecided; the rate is too close to {limit} to call, so try more --seeds")
        }
    }
}

/// The measurements that the answer rests on.
pub(in crate::render) fn grounds(
    result: &ThresholdResult,
    variant: &ThresholdVariant,
) -> Vec<String> {
    let points = variant.points.iter();
    let points =
        points.filter_map(|point| Some((point, point.summary.invariant(&result.invariant)?)));
    let at = |value: &Value| points.clone().find(|(point, _)| point.values[0] == *value);
    let by_rate = |one: &(_, &InvariantResult), other: &(_, &InvariantResult)| {
        one.1.rate.total_cmp(&other.1.rate)
    };
    let describe = |lead: &str, (point, invariant): (&Point, &InvariantResult)| {
        let seeds = counted(point.summary.seeds, "seed");
        let found = match invariant.violating_seeds {
            0 => {
                format!("no violation in {seeds} (rate below {})", bound(invariant.interval[1], 2))
            }
            count => {
                let rate = rate(invariant.rate, invariant.interval);
                format!("violated in {} of {seeds}, {rate}", grouped(count))
            }
        };
        format!("{lead} {}: {found}.", label(&point.values[0]))
    };
    let mut grounds = Vec::new();
    let failing = match (&variant.crossing, variant.finding) {
        (Some(Crossing { value, fails_at, side }), _) => {
            let failing = fails_at.as_ref().and_then(at);
            grounds.extend([at(value), failing].into_iter().flatten().map(|it| describe("At", it)));
            grounds.push(match fails_at {
                Some(other) => {
                    let (low, high) =
                        if *side == Side::AtLeast { (other, value) } else { (value, other) };
                    format!("The crossing lies between {} and {}.", label(low), label(high))
                }
                None => "No value was shown to be over the limit: the crossing, if there is one, \
                         may lie outside the range."
                    .into(),
            });
            failing
        }
        (_, Finding::AlwaysBelow) => {
            grounds.extend(points.clone().max_by(by_rate).map(|it| describe("Worst, at", it)));
            None
        }
        (_, Finding::AlwaysAbove) => {
            let best = points.clone().min_by(by_rate);
            grounds.extend(best.map(|it| describe("Best, at", it)));
            best
        }
        _ => None,
    };
    grounds.extend(failing.and_then(|(point, invariant)| {
        let sets = [setting(&result.path, &point.values[0])];
        let replay = result.heading.replay(&variant.heading.name, &sets, invariant.first_seed?);
        Some(format!("See why: {replay}"))
    }));
    grounds
}
