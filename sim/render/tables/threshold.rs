//! The answer of `threshold`.

use super::{
    DOUBTFUL, STRONG, caveats,
    grid::Grid,
    lines,
    numbers::{bound, counted, estimate, grouped, one_in, percent, rate},
    risk, styled, title, verdict,
};
use crate::{
    explore::{
        Crossing, Finding, Per, Point, Side, ThresholdResult, ThresholdVariant, label, setting,
    },
    kernel::Time,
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
            for Point { values, summary, risk } in &variant.points {
                let (rate, seeds) = match risk.as_ref().zip(result.per) {
                    Some((risk, per)) => (risk::cell(risk, per), risk.runs),
                    None => (verdict(summary, &result.invariant), summary.seeds),
                };
                grid.push(&[&label(&values[0])], [rate, grouped(seeds).into()]);
            }
            paragraphs.push(grid.render());
        }
    }
    let variants = result.variants.iter();
    paragraphs.push(caveats(variants.map(|it| (&it.heading, Point::summaries(&it.points)))));
    let plain = "Rates are per run, given the faults injected, with 95% intervals.";
    paragraphs.push(lines([
        if result.per.is_some() { risk::ASSUMPTIONS } else { plain }.into(),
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
        limit(result)
    )
}

/// "0.1%", "1 in 1 million acquisitions" or "0.5 a year".
pub(in crate::render) fn limit(result: &ThresholdResult) -> String {
    let Some(per) = result.per else { return percent(result.max_rate) };
    let points = result.variants.iter().flat_map(|variant| &variant.points);
    let unit = risk::per(per, points.filter_map(|point| point.risk.as_deref()));
    match per.is_share() {
        // "1 in" has two digits, which must say all that was asked for.
        true if format!("{:.9e}", 1.0 / result.max_rate)[3..].starts_with("00000000") => {
            format!("{} {}s", one_in(result.max_rate), unit.trim_start_matches("per "))
        }
        _ if result.max_rate < 0.001 => format!("{:e} {unit}", result.max_rate),
        _ => format!("{} {unit}", result.max_rate),
    }
}

pub(in crate::render) fn answer(result: &ThresholdResult, variant: &ThresholdVariant) -> String {
    let limit = limit(result);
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
    let at = |value: &Value| points.clone().find(|point| point.values[0] == *value);
    let by_rate = |one: &&Point, other: &&Point| {
        let [one, other] = [one, other].map(|it| result.rate_at(it).map_or(0.0, |it| it.estimate));
        one.total_cmp(&other)
    };
    let describe = |lead: &str, point: &Point| {
        format!("{lead} {}: {}.", label(&point.values[0]), found(result, point))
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
    grounds.extend(variant.price.iter().map(|price| {
        let [mean, most] = [price.mean_us, price.max_us].map(Time::micros);
        format!(
            "The price: when a holder crashes, the next one waits {mean:#}, and at most {most:#} in {}.",
            counted(price.seeds, "seed")
        )
    }));
    let Some(point) = failing else { return grounds };
    let (name, sets) = (&variant.heading.name, [setting(&result.path, &point.values[0])]);
    let replay = match &point.risk {
        Some(risk) => {
            grounds.extend(risk::drivers(risk));
            grounds.extend(risk::frequency(risk).filter(|_| result.per != Some(Per::Run)));
            risk.example.as_ref().map(|example| example.replay(&result.heading, name, &sets))
        }
        None => {
            let seed = point.summary.invariant(&result.invariant).and_then(|it| it.first_seed);
            seed.map(|seed| result.heading.replay(name, &sets, seed))
        }
    };
    grounds.extend(replay.map(|replay| format!("See why: {replay}")));
    grounds
}

fn found(result: &ThresholdResult, point: &Point) -> String {
    let seeds = counted(point.risk.as_ref().map_or(point.summary.seeds, |it| it.runs), "seed");
    match (point.risk.as_deref().zip(result.per), point.summary.invariant(&result.invariant)) {
        (Some((risk, _)), _) if risk.is_none_found() => {
            format!(
                "no violation in {seeds}, even with rare draws made common; that is no measured rate"
            )
        }
        (Some((risk, per)), _) => {
            let doubt = if risk.reliable { "" } else { ", which is too few to rely on" };
            format!("{} {}, from {seeds}{doubt}", estimate(risk.rate(per)), risk::per(per, [risk]))
        }
        (None, Some(invariant)) if invariant.violating_seeds > 0 => {
            let rate = rate(invariant.rate, invariant.interval);
            format!("violated in {} of {seeds}, {rate}", grouped(invariant.violating_seeds))
        }
        (None, invariant) => {
            let most = invariant.map_or(1.0, |invariant| invariant.interval[1]);
            format!("no violation in {seeds} (rate below {})", bound(most, 2))
        }
    }
}
