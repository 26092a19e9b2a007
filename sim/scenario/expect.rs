//! What a scenario asks of its results: `expect` of invariants, and `require` of metrics.

use super::{problem::Problem, setting::Setting};
use crate::kernel::{Time, Unit, criteria::Criteria};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{fmt, str::FromStr};

/// What a scenario expects of an invariant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) enum Expect {
    Violated,
    Held,
    Any,
    /// The whole 95% interval of its rate is under this percentage.
    Below(f64),
    Above(f64),
}

impl Expect {
    /// The rate that it names, where 1 is every run.
    pub fn limit(self) -> Option<f64> {
        let (Self::Below(percent) | Self::Above(percent)) = self else { return None };
        Some(percent / 100.0)
    }
}

impl TryFrom<String> for Expect {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        let words = [("violated", Self::Violated), ("held", Self::Held), ("any", Self::Any)];
        if let Some((_, expect)) = words.iter().find(|(word, _)| *word == text) {
            return Ok(*expect);
        }
        if !text.contains(|char: char| char.is_ascii_digit()) {
            let known = ["violated", "held", "any", "< 1%", "> 10%"];
            return Err(Problem::unknown("expectation", &text, known));
        }
        let rate = Relation::split(&text).and_then(|(relation, rest)| {
            Some((relation, rest.strip_suffix('%')?.trim().parse::<f64>().ok()?))
        });
        match rate {
            None => Err(Problem::new(
                format!("`{text}` is not a bound on a rate"),
                "write < or >, then a percentage, as in \"< 1%\"",
            )),
            Some((_, percent)) if !(1e-13..100.0).contains(&percent) => Err(Problem::new(
                format!("no number of seeds can decide `{text}`"),
                "write a rate between 0% and 100%, or \"held\" or \"violated\"",
            )),
            Some((relation, percent)) if relation.is_upper => Ok(Self::Below(percent)),
            Some((_, percent)) => Ok(Self::Above(percent)),
        }
    }
}

impl From<Expect> for String {
    fn from(expect: Expect) -> Self {
        match expect {
            Expect::Violated => "violated".into(),
            Expect::Held => "held".into(),
            Expect::Any => "any".into(),
            Expect::Below(percent) => format!("< {percent}%"),
            Expect::Above(percent) => format!("> {percent}%"),
        }
    }
}

/// One of `<`, `<=`, `>` and `>=`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Relation {
    is_upper: bool,
    or_equal: bool,
}

impl Relation {
    /// The relation that `text` starts with, and the rest.
    fn split(text: &str) -> Option<(Self, &str)> {
        let mut chars = text.trim().chars();
        let (sign, rest) = (chars.next().filter(|&it| "<>≤≥".contains(it))?, chars.as_str());
        let or_equal = "≤≥".contains(sign) || rest.starts_with('=');
        let relation = Self { is_upper: "<≤".contains(sign), or_equal };
        Some((relation, rest.strip_prefix('=').unwrap_or(rest).trim()))
    }
}

/// What is taken of a metric's values over the seeds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Statistic {
    Min,
    Mean,
    Max,
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Min => "min",
            Self::Mean => "mean",
            Self::Max => "max",
        })
    }
}

/// A bound on a metric, as in `max < 10s`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Bound {
    pub statistic: Statistic,
    relation: Relation,
    limit: f64,
    /// The limit as it was written, and the unit that this gives it.
    written: String,
    unit: Unit,
}

impl Bound {
    pub fn allows(&self, value: f64) -> bool {
        let Relation { is_upper, or_equal } = self.relation;
        if value == self.limit { or_equal } else { is_upper == (value < self.limit) }
    }

    /// Refuses a bound that is not in its metric's unit.
    pub(super) fn of(self, metric: &str, unit: Unit) -> Result<Self, Problem> {
        let (what, help) = match (unit, self.unit) {
            _ if unit == self.unit => return Ok(self),
            (Unit::Fraction, Unit::Count) if self.limit <= 1.0 => return Ok(self),
            (Unit::Seconds, _) => ("a time", "write its bound with a unit, as in 10s"),
            (Unit::Fraction, _) => ("a share", "write its bound as a percentage, as in 5%"),
            (Unit::Count, _) => ("a plain number", "write its bound with no unit"),
        };
        Err(Problem::new(format!("`{metric}` is {what}"), help))
    }

    /// Whether it asks something of every run, so that one run can break it for good.
    pub fn binds_each_run(&self) -> bool {
        self.statistic == if self.relation.is_upper { Statistic::Max } else { Statistic::Min }
    }
}

impl TryFrom<String> for Bound {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        let parts = [Statistic::Min, Statistic::Mean, Statistic::Max].into_iter().find_map(|it| {
            Some((it, Relation::split(text.trim().strip_prefix(&it.to_string())?)?))
        });
        let (statistic, (relation, written)) = parts.ok_or_else(|| {
            let help =
                "write min, mean or max, then <, <=, > or >=, then a value, as in \"max < 10s\"";
            Problem::new(format!("`{text}` is not a bound"), help)
        })?;
        let number =
            |text: &str| text.replace('_', "").parse().ok().filter(|it: &f64| it.is_finite());
        // Moving the point in the text keeps 0.7% and 0.007 the same number.
        let share = written.strip_suffix('%').and_then(|it| number(&format!("{}e-2", it.trim())));
        let (limit, unit) = match (share, number(written), Time::from_str(written)) {
            (Some(share), ..) => (share, Unit::Fraction),
            (_, Some(number), _) => (number, Unit::Count),
            (.., Ok(time)) => (time.as_secs(), Unit::Seconds),
            _ => {
                let help = "write one like 1500, 2.5%, 250ms or 10s, with one bound in each pair of quotes";
                return Err(Problem::new(format!("`{written}` is not a value"), help));
            }
        };
        Ok(Self { statistic, relation, limit, written: written.into(), unit })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.relation.is_upper { "<" } else { ">" };
        let equal = if self.relation.or_equal { "=" } else { "" };
        write!(f, "{} {sign}{equal} {}", self.statistic, self.written)
    }
}

impl From<Bound> for String {
    fn from(bound: Bound) -> Self {
        bound.to_string()
    }
}

/// What `expect` says of each of the model's invariants.
pub(super) fn expectations(
    settings: &Setting,
    criteria: &Criteria,
) -> Result<Vec<Option<Expect>>, Problem> {
    let names: Vec<_> = criteria.invariants.iter().map(|invariant| invariant.name).collect();
    let Some(expect) = settings.get("expect") else { return Ok(vec![None; names.len()]) };
    expect.only("invariant", &names)?;
    let read = |setting: &Setting| {
        Expect::try_from(setting.text()?.to_owned()).map_err(|why| why.or_at(&setting.place))
    };
    names.iter().map(|name| expect.read(name, read)).collect()
}

/// What `require` says of each of the model's metrics.
pub(super) fn requirements(
    settings: &Setting,
    criteria: &Criteria,
) -> Result<Vec<Vec<Bound>>, Problem> {
    let metrics = &criteria.metrics;
    let Some(require) = settings.get("require") else { return Ok(vec![Vec::new(); metrics.len()]) };
    require.only("metric", &metrics.iter().map(|metric| metric.name).collect::<Vec<_>>())?;
    let read = |name, unit| require.read(name, |setting| bounds(setting, name, unit));
    metrics.iter().map(|metric| Ok(read(metric.name, metric.unit)?.unwrap_or_default())).collect()
}

fn bounds(setting: &Setting, metric: &str, unit: Unit) -> Result<Vec<Bound>, Problem> {
    let read = |value: Value| {
        let Value::String(text) = value else {
            return Err(setting.expected("a bound such as \"max < 10s\", or a list of them"));
        };
        let bound = Bound::try_from(text).and_then(|bound| bound.of(metric, unit));
        bound.map_err(|why| why.or_at(&setting.place))
    };
    match setting.json() {
        Value::Array(list) => list.into_iter().map(read).collect(),
        one => Ok(vec![read(one)?]),
    }
}
