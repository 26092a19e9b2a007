//! Figures from a dashboard: `{ p50 = "200ms", p99 = "2s", max = "9s" }`.

use super::{Reading, Wanted};
use crate::{
    kernel::{Bands, Dist, Time},
    scenario::{problem::Problem, setting::Setting},
};

pub(super) fn read(_: &Setting, table: &Setting, _: Wanted) -> Result<Reading, Problem> {
    let mut points = Vec::new();
    for (name, value) in table.table()? {
        points.push((percent(name, value)?, value.time()?, name, value));
    }
    points.sort_by(|one, other| one.0.total_cmp(&other.0));
    if points.last().is_none_or(|last| last.0 < 100.0) {
        let help =
            "add the longest that was seen, or a timeout that bounds it, as in max = \"60s\"";
        return Err(Problem::new(
            "the percentiles have no `max`, and the risk lies in the tail",
            help,
        ));
    }
    for pair in points.windows(2) {
        let ((earlier, shorter, other, _), (percent, time, name, value)) = (pair[0], pair[1]);
        if percent == earlier {
            return Err(value
                .key
                .problem(format!("`{name}` is the same as `{other}`"), "keep one"));
        } else if time < shorter {
            let message = format!("`{name}` is shorter than `{other}`");
            return Err(value.place.problem(message, "check their units"));
        }
    }
    let edges = [(0.0, Time::ZERO)].into_iter().chain(points.iter().map(|it| (it.0, it.1)));
    let bands = edges.zip(&points).map(|(low, high)| (low.1, high.1, high.0 - low.0));
    let bands = Bands::new(bands).expect("they rise from 0 to 100");
    let below = points.iter().rev().nth(1).map_or("zero", |point| point.2);
    let names: Vec<_> = points.iter().map(|point| point.2.as_str()).collect();
    Ok(Reading {
        between: Some(format!(
            "Between two of them draws are spread evenly, which makes long ones too common in a \
             tail that thins out. How they lie between {below} and the longest is not measured."
        )),
        ..Reading::new(Dist::Bands(bands), format!("Percentiles {}", names.join(", ")), None)
    })
}

fn percent(name: &str, value: &Setting) -> Result<f64, Problem> {
    let refuse = |why: &str, help: &str| Err(value.key.problem(format!("`{name}` {why}"), help));
    let number = name.strip_prefix(['p', 'P']).and_then(|digits| digits.parse::<f64>().ok());
    match (name, number) {
        _ if value.table().is_ok() => {
            refuse("has a point in it", "quote it, as in \"p99.9\" = \"5s\"")
        }
        ("min", _) => Ok(0.0),
        ("median", _) => Ok(50.0),
        ("max", _) => Ok(100.0),
        (_, Some(percent)) if (0.0..=100.0).contains(&percent) => Ok(percent),
        (_, Some(_)) => refuse("is not from 0 to 100", "write its point, as in \"p99.9\" = \"5s\""),
        _ => refuse("is not a percentile", "write min, p50, p99, \"p99.9\", max or the like"),
    }
}
