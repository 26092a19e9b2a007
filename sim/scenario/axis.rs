//! The settings that a sweep varies, and their values.

use super::{
    problem::{Problem, Source},
    setting::{Data, Setting, typed_value},
};
use crate::kernel::Time;
use serde_json::Value;

pub(crate) const MAX_POINTS: usize = 10_000;
const DEFAULT_STEPS: u64 = 11;

/// One varied setting.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Axis {
    pub path: String,
    /// Never empty.
    pub values: Vec<Value>,
}

impl Axis {
    /// Reads `PATH=FROM..TO:STEPS` or `PATH=A,B,C`.
    pub fn parse(argument: &str) -> Result<Self, Problem> {
        let place = Source::given("--vary", argument).whole();
        let usage = "write PATH=FROM..TO:STEPS or PATH=A,B,C, as in params.ttl=5s..30s:6";
        let refuse = |message| place.problem(message, usage);
        let (path, values) =
            argument.split_once('=').ok_or_else(|| refuse("this varies nothing"))?;
        let mut depth = 0;
        let items: Vec<_> = values
            .split(|char| {
                depth += i32::from("([{".contains(char)) - i32::from(")]}".contains(char));
                char == ',' && depth == 0
            })
            .collect();
        let values = match (&items[..], values.split_once("..")) {
            ([_], Some((from, rest))) => {
                let (to, steps) = rest
                    .split_once(':')
                    .map_or((rest, Ok(DEFAULT_STEPS)), |(to, steps)| (to, steps.trim().parse()));
                let steps = steps.map_err(|_| refuse("the steps are not a whole number"))?;
                spread(&typed_value(from), &typed_value(to), steps)
            }
            _ => listed(items.into_iter().map(typed_value).collect()),
        };
        Ok(Self { path: path.trim().to_owned(), values: values.map_err(|it| it.or_at(&place))? })
    }

    /// Reads the entries of `[sweep]`, whose dotted paths may be quoted or bare.
    pub(super) fn read_all<'a>(
        prefix: &str,
        table: &'a Setting,
        axes: &mut Vec<(Self, &'a Setting)>,
    ) -> Result<(), Problem> {
        for (key, setting) in table.table()? {
            let path = format!("{prefix}{key}");
            let is_range = ["from", "to", "steps"].iter().any(|key| {
                setting.get(key).is_some_and(|end| end.table().is_err() && !end.json().is_array())
            });
            let values = match &setting.data {
                Data::Value(Value::Array(values)) => listed(values.clone()),
                Data::Table(entries) if !is_range && !entries.is_empty() => {
                    Self::read_all(&format!("{path}."), setting, axes)?;
                    continue;
                }
                _ => {
                    let shape = || {
                        setting.expected(
                            "a list of values, or { from = \"5s\", to = \"30s\", steps = 6 }",
                        )
                    };
                    setting.table().map_err(|_| shape())?;
                    setting.only("range key", &["from", "to", "steps"])?;
                    let (from, to) =
                        setting.get("from").zip(setting.get("to")).ok_or_else(shape)?;
                    let steps = setting.read("steps", |steps| steps.count(MAX_POINTS as u64))?;
                    spread(&from.json(), &to.json(), steps.unwrap_or(DEFAULT_STEPS))
                }
            };
            let values = values.map_err(|problem| problem.or_at(&setting.place))?;
            axes.push((Self { path, values }, setting));
        }
        Ok(())
    }
}

fn too_many() -> Problem {
    Problem::new("this is past the limit of 10,000 sweep points", "use fewer")
}

fn listed(values: Vec<Value>) -> Result<Vec<Value>, Problem> {
    match values.len() {
        0 => Err(Problem::new("there are no values to sweep", "list one or more")),
        1..=MAX_POINTS => Ok(values),
        _ => Err(too_many()),
    }
}

/// Evenly spaced values from `from` to `to`. Between whole numbers they are whole, unless the
/// range is 0 to 1 or 1 to 2, which is of a probability or a rate.
fn spread(from: &Value, to: &Value, steps: u64) -> Result<Vec<Value>, Problem> {
    if steps > MAX_POINTS as u64 {
        return Err(too_many());
    }
    if steps < 2 {
        return Err(Problem::new("a range needs both its ends", "use 2 steps or more"));
    }
    let micros = |end: &Value| {
        let time = end.as_str().map_or_else(|| end.to_string().parse(), str::parse);
        time.map(|time: Time| time.as_micros() as f64).map_err(Problem::from_parser)
    };
    let numbers = from.as_f64().zip(to.as_f64());
    let (low, high) = numbers.map_or_else(|| Ok::<_, Problem>((micros(from)?, micros(to)?)), Ok)?;
    if low > high {
        let message = format!("the range from {from} to {to} runs backwards");
        return Err(Problem::new(message, "swap its ends"));
    }
    let whole = from.is_i64() && to.is_i64() && (high - low > 1.0 || steps == 2);
    let value = |step: u64| -> Value {
        let exact = low + (high - low) * step as f64 / (steps - 1) as f64;
        match numbers {
            None => Time::micros(exact.round() as i64).to_string().into(),
            Some(_) if whole => (exact.round() as i64).into(),
            // Twelve digits keep 0.1 + 0.2 from showing as 0.30000000000000004.
            Some(_) => format!("{exact:.11e}").parse().unwrap_or(exact).into(),
        }
    };
    let mut values: Vec<_> = (0..steps).map(value).collect();
    values.dedup();
    Ok(values)
}
