//! Time in whole microseconds, and how it is written.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;
use std::{borrow::Cow, fmt, ops, str::FromStr};

/// A length of time, or a clock's reading as the length since that clock's zero.
///
/// `Display` is exact and parses back (`1.5s`); the alternate form `{:#}` rounds for reading.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// No time at all.
    pub const ZERO: Self = Self(0);
    /// 365.25 days.
    pub const YEAR: Self = Self::secs(31_557_600);
    /// The longest time that can be written. It keeps all arithmetic far from overflow.
    pub(crate) const LONGEST: Self = Self(10 * Self::YEAR.0);
    /// What every wall clock reads when a run starts: 2025-01-01, since the Unix epoch.
    pub const WALL_START: Self = Self::secs(1_735_689_600);

    /// That many microseconds.
    pub const fn micros(count: i64) -> Self {
        Self(count)
    }

    /// That many milliseconds.
    pub const fn millis(count: i64) -> Self {
        Self(count.saturating_mul(1_000))
    }

    /// That many seconds.
    pub const fn secs(count: i64) -> Self {
        Self(count.saturating_mul(1_000_000))
    }

    /// In microseconds.
    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// In whole milliseconds, rounded down.
    pub const fn as_millis(self) -> i64 {
        self.0.div_euclid(1_000)
    }

    /// In seconds, with the fraction.
    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// This time multiplied by `factor`, to the nearest microsecond.
    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as i64)
    }

    /// This time without its sign.
    pub const fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }
}

impl ops::Add for Time {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl ops::Sub for Time {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl ops::AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl ops::Neg for Time {
    type Output = Self;
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl ops::Mul<i64> for Time {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl ops::Div<i64> for Time {
    type Output = Self;
    fn div(self, divisor: i64) -> Self {
        Self(self.0 / divisor)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut micros = self.0.unsigned_abs();
        if f.alternate() && micros >= 1_000 {
            // Three significant digits, but never coarser than a second.
            let step = 10u64.pow((micros.ilog10() - 2).min(6));
            micros = (micros + step / 2) / step * step;
        }
        let (size, digits, unit) = match micros {
            1..1_000 => (1, 0, "us"),
            1_000..1_000_000 => (1_000, 3, "ms"),
            _ => (1_000_000, 6, "s"),
        };
        let sign = if self.0 < 0 { "-" } else { "" };
        let number = format!("{}.{:0digits$}", micros / size, micros % size);
        let number = number.trim_end_matches('0').trim_end_matches('.');
        f.pad(&format!("{sign}{number}{unit}"))
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl FromStr for Time {
    type Err = String;

    /// Reads `250us`, `1.5s`, `2 min`, `1m30s` or `-5ms`.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.parse::<f64>().is_ok_and(f64::is_finite) {
            return Err(format!("`{text}` has no unit; write \"{text}s\" or \"{text}ms\""));
        }
        let size = text.strip_prefix(['-', '+']).unwrap_or(text);
        if size.contains('M') {
            return Err(format!(
                "`{text}` could mean months; write units in lower case: ms, s, min"
            ));
        }
        let length = humantime::parse_duration(&size.replace('μ', "µ")).map_err(|_| {
            format!("`{text}` is not a duration; write one like \"250us\", \"1.5s\" or \"1m30s\"")
        })?;
        if length.as_micros() > Self::LONGEST.0 as u128 {
            return Err(format!("`{text}` is past the limit of 10 years; shorten it"));
        }
        if length.subsec_nanos() % 1_000 != 0 {
            return Err(format!("`{text}` is finer than a microsecond; round it"));
        }
        let time = Self(length.as_micros() as i64);
        Ok(if text.starts_with('-') { -time } else { time })
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The text of a duration. A number becomes text too, to be refused for its missing unit.
pub(super) fn written(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Refuses a negative time, which only `FromStr` reads.
impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match written(Value::deserialize(deserializer)?).parse().map_err(D::Error::custom)? {
            time if time < Self::ZERO => Err(D::Error::custom(negative(time))),
            time => Ok(time),
        }
    }
}

pub(super) fn negative(what: impl fmt::Display) -> String {
    format!("`{what}` is negative; write a duration of zero or more")
}

impl JsonSchema for Time {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "x-type": "duration" })
    }
}
