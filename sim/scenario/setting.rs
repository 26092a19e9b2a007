//! Settings as a tree in which every key and value remembers where it was written.

use super::problem::{Place, Problem, Source};
use crate::kernel::Time;
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

pub(super) type Table = toml::map::Map<String, Setting>;

#[derive(Clone)]
pub(super) enum Data {
    Table(Table),
    Value(Value),
}

#[derive(Clone)]
pub(super) struct Setting {
    pub data: Data,
    pub key: Place,
    pub place: Place,
}

impl Setting {
    /// Parses a whole file.
    pub fn parse(source: &Arc<Source>) -> Result<Self, Problem> {
        let table = DeTable::parse(&source.text).map_err(|error| {
            let place = source.place(error.span().unwrap_or(0..0));
            let help = syntax_help(&place.line().concat(), error.message());
            place.problem(format!("this is not valid TOML: {}", error.message()), help)
        })?;
        let value = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        Self::from_toml(&value, source.place(0..0))
    }

    fn from_toml(value: &Spanned<DeValue>, key: Place) -> Result<Self, Problem> {
        let source = &key.source;
        let place = source.place(value.span());
        let number = |number: Option<serde_json::Number>| {
            let message = "this number is too large, infinite or not a number";
            let number = number.ok_or_else(|| place.problem(message, "write a finite one"))?;
            Ok(Data::Value(number.into()))
        };
        let data = match value.get_ref() {
            DeValue::String(text) => Data::Value(text.replace("\r\n", "\n").into()),
            DeValue::Boolean(flag) => Data::Value((*flag).into()),
            DeValue::Integer(digits) => {
                let integer = i128::from_str_radix(digits.as_str(), digits.radix());
                number(integer.ok().and_then(serde_json::Number::from_i128))?
            }
            DeValue::Float(digits) => {
                number(digits.as_str().parse().ok().and_then(serde_json::Number::from_f64))?
            }
            DeValue::Datetime(_) => {
                let help = "write a duration such as \"1m30s\", or put text in quotes";
                return Err(place.problem("no setting takes a date or a time of day", help));
            }
            DeValue::Array(items) => {
                let items = items.iter().map(|item| Ok(Self::from_toml(item, key.clone())?.json()));
                Data::Value(items.collect::<Result<_, Problem>>()?)
            }
            DeValue::Table(entries) => {
                let mut table = Table::new();
                for (name, value) in entries {
                    let setting = Self::from_toml(value, source.place(name.span()))?;
                    table.insert(name.get_ref().to_string(), setting);
                }
                Data::Table(table)
            }
        };
        Ok(Self { data, key, place })
    }

    /// The tree that holds just `value`, at `path`.
    pub fn at_path(path: &[String], value: &Value, key: &Place, place: &Place) -> Self {
        let nested =
            |name: &String, path, value| (name.clone(), Self::at_path(path, value, key, place));
        let data = match (path, value) {
            ([first, rest @ ..], _) => Data::Table(with(Table::new(), nested(first, rest, value))),
            ([], Value::Object(entries)) => Data::Table(
                entries
                    .iter()
                    .map(|(name, value)| nested(name, &[], value))
                    .fold(Table::new(), with),
            ),
            ([], _) => Data::Value(value.clone()),
        };
        Self { data, key: key.clone(), place: place.clone() }
    }

    pub fn json(&self) -> Value {
        match &self.data {
            Data::Table(table) => {
                table.iter().map(|(name, setting)| (name.clone(), setting.json())).collect()
            }
            Data::Value(value) => value.clone(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match &self.data {
            Data::Table(table) => table.get(key),
            Data::Value(_) => None,
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        match &mut self.data {
            Data::Table(table) => table.get_mut(key),
            Data::Value(_) => None,
        }
    }

    /// Keeps those of a table's entries whose key passes.
    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        if let Data::Table(table) = &mut self.data {
            table.retain(|key, _| keep(key));
        }
    }

    /// Reads the entry at `key`, if there is one.
    pub fn read<'a, T>(
        &'a self,
        key: &str,
        read: impl FnOnce(&'a Self) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        self.get(key).map(read).transpose()
    }

    /// The entries of the table at `key`; none if it is missing.
    pub fn entries(&self, key: &str) -> Result<Vec<(&String, &Self)>, Problem> {
        Ok(self.read(key, Self::table)?.into_iter().flatten().collect())
    }

    /// Says that something else should stand here.
    pub fn expected(&self, what: &str) -> Problem {
        let message = format!("`{}` cannot be {}", self.key.line()[1], self.json());
        self.place.problem(message, format!("write {what}"))
    }

    pub fn table(&self) -> Result<&Table, Problem> {
        match &self.data {
            Data::Table(table) => Ok(table),
            Data::Value(_) => {
                Err(self.expected("a table, as in [params] or [fault.NAME], with single brackets"))
            }
        }
    }

    /// Refuses any key but the `known` ones.
    pub fn only(&self, what: &str, known: &[&str]) -> Result<(), Problem> {
        match self.table()?.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            Some((key, setting)) => {
                Err(Problem::unknown(what, key, known.iter().copied()).or_at(&setting.key))
            }
            None => Ok(()),
        }
    }

    pub fn text(&self) -> Result<&str, Problem> {
        match &self.data {
            Data::Value(Value::String(text)) => Ok(text),
            _ => Err(self.expected("text in quotes")),
        }
    }

    pub fn flag(&self) -> Result<bool, Problem> {
        self.json().as_bool().ok_or_else(|| self.expected("true or false, without quotes"))
    }

    pub fn probability(&self) -> Result<f64, Problem> {
        let number = self.json().as_f64().filter(|number| (0.0..=1.0).contains(number));
        number.ok_or_else(|| self.expected("a probability from 0 to 1, such as 0.05 for 5%"))
    }

    /// A whole number from 1 to `most`.
    pub fn count(&self, most: u64) -> Result<u64, Problem> {
        let count = self.json().as_u64().filter(|count| (1..=most).contains(count));
        count.ok_or_else(|| self.expected(&format!("a whole number from 1 to the limit of {most}")))
    }

    pub fn time(&self) -> Result<Time, Problem> {
        Time::deserialize(self.json())
            .map_err(|error| Problem::from_parser(error).or_at(&self.place))
    }
}

fn with(mut table: Table, (key, setting): (String, Setting)) -> Table {
    table.insert(key, setting);
    table
}

/// A value as it is typed on a command line: TOML if it is that, and otherwise text.
pub(super) fn typed_value(text: &str) -> Value {
    let source = Source::given("", text.trim());
    let parsed = DeValue::parse(&source.text)
        .ok()
        .and_then(|value| Setting::from_toml(&value, source.whole()).ok());
    parsed.map_or_else(|| source.text.as_str().into(), |setting| setting.json())
}

/// The keys of a dotted path, which may be quoted as in TOML.
pub(crate) fn path_keys(path: &str) -> Vec<String> {
    let mut quoted = false;
    let parts = path.split(|char| {
        quoted ^= char == '"';
        char == '.' && !quoted
    });
    parts.take(8).map(|key| key.trim().trim_matches('"').to_owned()).collect()
}

fn syntax_help(line: &str, error: &str) -> &'static str {
    if line.contains(['“', '”', '‘', '’', '＂']) {
        "use straight quotes (\") in place of curly ones"
    } else if line.contains(['\u{a0}', '\u{3000}', '\u{200b}', '\u{feff}']) {
        "retype the spaces on this line: one is a special or invisible character"
    } else if line.contains('\0') {
        "save the file as UTF-8"
    } else if error.contains("duplicate") {
        "keep one of the two"
    } else if error.contains("carriage return") {
        "save the file with LF or CRLF line ends"
    } else if line.contains('\\') {
        "write a path with / or put it in single quotes"
    } else {
        "write `key = value`, with text and durations in quotes, as in ttl = \"30s\""
    }
}
