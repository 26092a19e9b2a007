//! Durations that vary.

use super::{
    Bands,
    time::{Time, negative, written},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::{Value, json};
use std::{borrow::Cow, cell::RefCell, f64::consts::TAU, fmt, str::FromStr, sync::Arc};

/// The standard normal distribution's 99th percentile.
pub(super) const Z_99: f64 = 2.326_347_874_040_841;

thread_local! {
    /// The lists that [`Dist::by_reference`] has set aside.
    static LISTS: RefCell<Vec<Dist>> = const { RefCell::new(Vec::new()) };
}

/// A duration that may vary from draw to draw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Dist {
    /// Always the same: `"2s"`.
    Fixed(Time),
    /// Uniform from the first to the second, both included: `"1s..5s"`.
    Uniform(Time, Time),
    /// Exponential with this mean: `"exp(2s)"`.
    Exp(Time),
    /// Log-normal with this median and 99th percentile: `"lognormal(20ms, 2s)"`.
    LogNormal(Time, Time),
    /// One of these, each as likely: `{ values = ["3ms", "2s"] }`. Never empty.
    Values(Arc<[Time]>),
    /// Within one of these bands, by its weight: `{ bands = [["0s", "1s", 99], ["1s", "5s", 1]] }`.
    Bands(Bands),
}

impl Dist {
    /// Turns one random word into a duration.
    ///
    /// Every shape takes exactly one word, so changing a distribution never shifts a later draw.
    /// `libm` gives the same bits on every platform.
    pub(crate) fn sample(&self, word: u64) -> Time {
        match self {
            Self::Fixed(time) => *time,
            Self::Uniform(low, high) => {
                *low + Time::micros(below(word, (*high - *low).as_micros() as u64 + 1) as i64)
            }
            Self::Exp(mean) => exponential(*mean, word),
            Self::LogNormal(median, p99) => log_normal(*median, *p99, word),
            Self::Values(values) => values[below(word, values.len() as u64) as usize],
            Self::Bands(bands) => bands.sample(word),
        }
    }

    /// The shortest draw.
    pub fn shortest(&self) -> Time {
        match self {
            Self::Fixed(time) | Self::Uniform(time, _) => *time,
            Self::Exp(_) | Self::LogNormal(..) => Time::ZERO,
            Self::Values(values) => values.iter().copied().min().unwrap_or_default(),
            Self::Bands(bands) => bands.ends()[0],
        }
    }

    /// The longest draw or, where there is none, one that about 1 in 10⁹ pass.
    pub fn longest(&self) -> Time {
        match self {
            Self::Fixed(time) | Self::Uniform(_, time) => *time,
            Self::Exp(mean) => (*mean * 21).min(Time::LONGEST),
            Self::LogNormal(median, p99) => {
                let spread = libm::pow(p99.as_secs() / median.as_secs(), 6.0 / Z_99);
                median.scaled(spread).min(Time::LONGEST)
            }
            Self::Values(values) => values.iter().copied().max().unwrap_or_default(),
            Self::Bands(bands) => bands.ends()[1],
        }
    }

    /// During `action`, the lists of these `samples` are written and read as their numbers. A model
    /// gets its parameters through serde, and a sweep would copy millions of values at each point.
    pub(crate) fn by_reference<'a, T>(
        samples: impl Iterator<Item = &'a Self>,
        action: impl FnOnce() -> T,
    ) -> T {
        LISTS.set(samples.cloned().collect());
        let result = action();
        LISTS.take();
        result
    }

    /// Its number among the lists that are set aside.
    fn reference(&self) -> Option<usize> {
        let is_same = |list: &Self| match (list, self) {
            (Self::Values(one), Self::Values(other)) => Arc::ptr_eq(one, other),
            (Self::Bands(one), Self::Bands(other)) => one.is_shared_with(other),
            _ => false,
        };
        LISTS.with_borrow(|lists| lists.iter().position(is_same))
    }

    /// Reads a string, or a table of `values` or `bands`, allowing negative durations.
    pub(crate) fn signed(value: Value) -> Result<Self, String> {
        let Value::Object(mut table) = value else {
            return written(value).parse();
        };
        let number = table.get("list").and_then(Value::as_u64);
        if let Some(list) = LISTS.with_borrow(|lists| lists.get(number? as usize).cloned()) {
            return Ok(list);
        }
        match (table.remove("values"), table.remove("bands")) {
            (Some(Value::Array(values)), None) if table.is_empty() && !values.is_empty() => {
                let times = values.into_iter().map(|value| written(value).parse());
                Ok(Self::Values(times.collect::<Result<_, _>>()?))
            }
            (None, Some(list)) if table.is_empty() => bands(list).map(Self::Bands),
            _ => Err(
                "measured values are a list of one or more; write { values = [\"3ms\", \"2s\"] }"
                    .into(),
            ),
        }
    }
}

fn bands(list: Value) -> Result<Bands, String> {
    let shape = "bands are [LOW, HIGH, WEIGHT] in rising order, with no overlap; \
                 write { bands = [[\"0s\", \"1s\", 99], [\"1s\", \"5s\", 1]] }";
    let list: Vec<(Value, Value, f64)> = serde_json::from_value(list).map_err(|_| shape)?;
    let band = |(low, high, weight)| Ok((written(low).parse()?, written(high).parse()?, weight));
    let bands = list.into_iter().map(band).collect::<Result<Vec<_>, String>>()?;
    Bands::new(bands).ok_or_else(|| shape.into())
}

fn exponential(mean: Time, word: u64) -> Time {
    mean.scaled(-libm::log1p(-fraction(word))).min(Time::LONGEST)
}

fn log_normal(median: Time, p99: Time, word: u64) -> Time {
    let radius = libm::sqrt(-2.0 * libm::log1p(-fraction(word)));
    let normal = radius * libm::cos(TAU * fraction(word << 40));
    let sigma = libm::log(p99.as_secs() / median.as_secs()) / Z_99;
    median.scaled(libm::exp(sigma * normal)).min(Time::LONGEST)
}

/// A number below `bound`, from one random word.
pub(super) fn below(word: u64, bound: u64) -> u64 {
    ((u128::from(word) * u128::from(bound)) >> 64) as u64
}

/// A number from 0 up to 1, from one random word.
pub(crate) fn fraction(word: u64) -> f64 {
    (word >> 11) as f64 / (1u64 << 53) as f64
}

impl From<Time> for Dist {
    fn from(time: Time) -> Self {
        Self::Fixed(time)
    }
}

impl fmt::Display for Dist {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fixed(time) => time.fmt(f),
            Self::Uniform(low, high) => write!(f, "{low}..{high}"),
            Self::Exp(mean) => write!(f, "exp({mean})"),
            Self::LogNormal(median, p99) => write!(f, "lognormal({median}, {p99})"),
            Self::Values(values) => {
                write!(f, "{} values from {} to {}", values.len(), self.shortest(), self.longest())
            }
            Self::Bands(_) => write!(f, "bands from {} to {}", self.shortest(), self.longest()),
        }
    }
}

impl FromStr for Dist {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some((low, high)) = text.split_once("..") {
            let (low, high): (Time, Time) = (low.parse()?, high.parse()?);
            if low > high {
                return Err(format!("the range `{text}` runs backwards; write \"{high}..{low}\""));
            }
            return Ok(Self::Uniform(low, high));
        }
        let Some((shape, arguments)) = text.strip_suffix(')').and_then(|call| call.split_once('('))
        else {
            return text.parse().map(Self::Fixed);
        };
        let times: Vec<Time> = arguments.split(',').map(str::parse).collect::<Result<_, _>>()?;
        match (shape.trim(), &times[..]) {
            ("exp", &[mean]) if mean > Time::ZERO => Ok(Self::Exp(mean)),
            ("lognormal", &[median, p99]) if Time::ZERO < median && median <= p99 => {
                Ok(Self::LogNormal(median, p99))
            }
            ("exp", _) => Err(format!("`{text}` needs one mean above zero; write \"exp(2s)\"")),
            ("lognormal", _) => Err(format!(
                "`{text}` needs a median above zero, then a 99th percentile no smaller; write \"lognormal(20ms, 2s)\""
            )),
            _ => Err(format!(
                "`{text}` is not a distribution; write \"1s..5s\", \"exp(2s)\" or \"lognormal(20ms, 2s)\""
            )),
        }
    }
}

impl Serialize for Dist {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.reference(), self) {
            (Some(number), _) => json!({ "list": number }).serialize(serializer),
            (_, Self::Values(values)) => json!({ "values": values }).serialize(serializer),
            (_, Self::Bands(bands)) => {
                json!({ "bands": Vec::from_iter(bands.iter()) }).serialize(serializer)
            }
            (_, other) => serializer.collect_str(other),
        }
    }
}

/// Refuses a distribution that can draw a negative time.
impl<'de> Deserialize<'de> for Dist {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Self::signed(Value::deserialize(deserializer)?).map_err(D::Error::custom)? {
            dist if dist.shortest() < Time::ZERO => {
                Err(D::Error::custom(negative(dist.shortest())))
            }
            dist => Ok(dist),
        }
    }
}

impl JsonSchema for Dist {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Distribution".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "object"], "x-type": "distribution" })
    }
}
