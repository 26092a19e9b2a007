//! The answer of `risk`.

use super::{
    BAD, Cell, DOUBTFUL, STRONG, caveats,
    grid::Grid,
    lines,
    numbers::{counted, estimate, grouped, one_in, significant},
    styled, title,
};
use crate::{
    explore::{Doubt, Per, Results, Risk, RiskResult},
    kernel::Time,
};

pub(in crate::render) const PERS: [Per; 3] = [Per::Run, Per::Operation, Per::Hour];
pub(in crate::render) const ASSUMPTIONS: &str = "Rates have 95% intervals. They follow from the scenario's faults and distributions, with every draw independent of the others.";

pub(super) fn paragraphs(results: &Results, result: &RiskResult) -> Vec<String> {
    let shard = results.shard.map_or(String::new(), |shard| format!(", shard {shard}"));
    let mut paragraphs =
        vec![title(&result.heading, &format!("risk to {}{shard}", result.invariant))];
    let mut grid = Grid::new(&[""], &columns(result.variants.iter().map(|it| &it.risk)));
    for variant in &result.variants {
        grid.push(&[&variant.heading.name], cells(&variant.risk));
    }
    paragraphs.push(grid.render());
    for variant in &result.variants {
        let (name, risk) = (&variant.heading.name, &variant.risk);
        let mut text = styled(STRONG, &format!("{name}: {}", answer(risk)));
        let precision = results.shard.is_none().then_some(result.precision);
        text.extend(
            doubts(risk, precision).iter().map(|it| styled(DOUBTFUL, &format!("  ! {it}"))),
        );
        let replay = risk.example.iter().map(|it| it.replay(&result.heading, name, &[]));
        let grounds = grounds(risk).into_iter().chain(replay.map(|it| format!("See why: {it}")));
        paragraphs.push(text + &lines(grounds.map(|line| format!("  {line}"))));
    }
    paragraphs.push(caveats(result.variants.iter().map(|it| (&it.heading, Vec::new()))));
    paragraphs.push(lines([ASSUMPTIONS.into()]));
    paragraphs
}

/// "per acquisition", if all of these risks are of that operation.
pub(in crate::render) fn per<'a>(per: Per, risks: impl IntoIterator<Item = &'a Risk>) -> String {
    match super::distinct(risks.into_iter().map(|risk| &risk.guards))[..] {
        [only] if per == Per::Operation => format!("per {only}"),
        _ => format!("per {}", per.name()),
    }
}

pub(in crate::render) fn columns<'a>(risks: impl Iterator<Item = &'a Risk> + Clone) -> Vec<String> {
    let rates = PERS.map(|it| per(it, risks.clone()));
    rates.into_iter().chain(["runs".into()]).collect()
}

pub(in crate::render) fn cell(risk: &Risk, per: Per) -> Cell {
    match risk.reliable {
        true => Cell::new(BAD, estimate(risk.rate(per))),
        false if risk.doubts.contains(&Doubt::Untested) => Cell::new(DOUBTFUL, "? untested"),
        false if risk.is_none_found() => Cell::new(DOUBTFUL, "? none found"),
        false => Cell::new(DOUBTFUL, format!("? {}", estimate(risk.rate(per)))),
    }
}

pub(in crate::render) fn cells(risk: &Risk) -> Vec<Cell> {
    PERS.map(|per| cell(risk, per)).into_iter().chain([grouped(risk.runs).into()]).collect()
}

pub(in crate::render) fn answer(risk: &Risk) -> String {
    if !risk.reliable {
        return "no figure to rely on".into();
    }
    let hours = 1.0 / risk.per_hour.estimate;
    let often = match hours {
        ..1.0 => format!("{} an hour", significant(1.0 / hours)),
        ..48.0 => format!("one in {} hours", significant(hours)),
        ..17_532.0 => format!("one in {} days", significant(hours / 24.0)),
        _ => format!("{} years", one_in(risk.rate(Per::Year).estimate).replacen('1', "one", 1)),
    };
    match risk.per_operation.estimate {
        0.95.. => format!("nearly every {}, or {often}", risk.guards),
        share => format!("about {} {}s, or {often}", one_in(share), risk.guards),
    }
}

/// Why not to rely on it, and whether it misses the `precision` that was asked for.
pub(in crate::render) fn doubts(risk: &Risk, precision: Option<f64>) -> Vec<String> {
    let doubt = |doubt: &Doubt| match doubt {
        Doubt::Untested => format!("No {} happened, so nothing was tested.", risk.guards),
        Doubt::NoViolation if risk.example.is_some() => {
            "A violation is possible, but no weighted run had one. Raise --max-seeds.".into()
        }
        Doubt::NoViolation => format!(
            "No violation was found, even with draws pushed as far as 1 in 1e13. That proves \
             nothing: plain runs bound the rate only below {} a run.",
            significant(risk.per_run.interval[1])
        ),
        Doubt::FewViolations => format!(
            "The violations are worth only {} of equal weight. Raise --max-seeds.",
            significant(risk.sums.effective_violations())
        ),
        Doubt::OneRunDominates => {
            "One run makes up over a tenth of the estimate, which may be far too low.".into()
        }
        Doubt::WeightsAreOff => "The weights do not average 1, so some runs are missed.".into(),
        Doubt::UndecidedRuns => {
            "Runs that grew too long, or whose check gave up, may hold much of the risk.".into()
        }
        Doubt::UnmeasuredCause => {
            "There may be a way to a violation that weighted runs miss. Raise --max-seeds.".into()
        }
    };
    let is_short = risk.reliable && precision.is_some_and(|wanted| risk.spread() > wanted);
    let short = is_short.then(|| {
        format!("The seeds ran out at ±{:.0}%. Raise --max-seeds for more.", 100.0 * risk.spread())
    });
    risk.doubts.iter().map(doubt).chain(short).collect()
}

/// The draws that drive it, and what the runs cannot rule out.
pub(in crate::render) fn grounds(risk: &Risk) -> Vec<String> {
    let mut grounds = drivers(risk);
    grounds.extend(frequency(risk));
    let (plain, length) = (risk.sums.plain_runs, Time::micros(risk.duration_us));
    if plain < risk.sums.runs && plain > 0 {
        grounds.push(format!(
            "Rare draws were made common, and weighted back. A cause that takes no rare draw \
             would show only in the {} of {length}.",
            counted(plain, "plain run")
        ));
    }
    grounds
}

/// What a rate per operation or per hour takes for granted of the faults that come once in a run.
pub(super) fn frequency(risk: &Risk) -> Option<String> {
    let first = risk.one_off_faults.first().filter(|_| !risk.is_none_found())?;
    Some(format!(
        "The rates per {} and per hour take “{first}” to come once in every {}. For its real \
         frequency, give it `every`.",
        risk.guards,
        Time::micros(risk.duration_us)
    ))
}

pub(in crate::render) fn drivers(risk: &Risk) -> Vec<String> {
    let drivers = risk.drivers.iter().filter(|driver| !driver.draws.is_empty());
    // Shares come from a few hundred runs, and are good to a tenth.
    let share = |share: f64| match (10.0 * share).round() {
        10.0.. => "Nearly all".into(),
        tenths => format!("About {tenths}0%"),
    };
    drivers
        .map(|it| format!("{} of it comes with {}.", share(it.share), it.draws.join(" and ")))
        .collect()
}
