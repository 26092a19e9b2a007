//! One part of a node's state, in a form that pictures can draw without knowing the protocol.

use super::Time;
use serde::Serialize;
use std::fmt::Display;

/// How many of a log's last cells, or of a table's or a queue's first, are kept.
const LOG_CELLS: u64 = 12;
const ITEMS: usize = 4;

/// What [`Node::sketch`](super::Node::sketch) shows. The default is nothing at all.
///
/// ```
/// use splitbrain::prelude::*;
///
/// let terms = [1, 1, 2];
/// let log = Sketch::log(3, 2, |index| (terms[index as usize - 1], terms[index as usize - 1]));
/// assert_ne!(log.clone().on_disk(), log);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sketch {
    pub(crate) form: Form,
    pub(crate) is_on_disk: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "form", rename_all = "kebab-case")]
pub(crate) enum Form {
    #[default]
    Nothing,
    Text {
        text: String,
    },
    Log {
        /// How many cells come before these.
        before: u64,
        /// Each one's words and the number of its colour.
        cells: Vec<(String, u64)>,
        committed: u64,
    },
    Record {
        fields: Vec<(String, String)>,
    },
    Table {
        rows: Vec<(String, String)>,
        more: usize,
    },
    Queue {
        items: Vec<String>,
        more: usize,
    },
    /// A reading of one of the node's clocks, to which a picture counts down.
    Deadline {
        micros: i64,
        is_wall: bool,
    },
}

/// What a node's two clocks read. The wall clock is given less [`Time::WALL_START`].
#[derive(Clone, Copy)]
pub(crate) struct Readings {
    pub wall: Time,
    pub monotonic: Time,
}

fn written((name, value): (impl Display, impl Display)) -> (String, String) {
    (name.to_string(), value.to_string())
}

impl Sketch {
    fn of(form: Form) -> Self {
        Self { form, is_on_disk: false }
    }

    /// One value.
    pub fn text(value: impl Display) -> Self {
        Self::of(Form::Text { text: value.to_string() })
    }

    /// A log of `length` cells, of which the first `committed` are committed. For an index, from 1,
    /// `cell` gives a few characters and a number. Cells with one number have one colour.
    pub fn log<T: Display>(length: u64, committed: u64, cell: impl Fn(u64) -> (T, u64)) -> Self {
        let before = length.saturating_sub(LOG_CELLS);
        let cells = (before + 1..=length).map(cell).map(|(text, hue)| (text.to_string(), hue));
        Self::of(Form::Log { before, cells: cells.collect(), committed })
    }

    /// One value as its named fields, side by side.
    pub fn record(fields: impl IntoIterator<Item = (impl Display, impl Display)>) -> Self {
        Self::of(Form::Record { fields: fields.into_iter().map(written).collect() })
    }

    /// Keys and their values. Past the first few they are only counted.
    pub fn table(rows: impl IntoIterator<Item = (impl Display, impl Display)>) -> Self {
        let mut all = rows.into_iter();
        let rows = all.by_ref().take(ITEMS).map(written).collect();
        Self::of(Form::Table { rows, more: all.count() })
    }

    /// Things that wait, the next to leave first. Past the first few they are only counted.
    pub fn queue(items: impl IntoIterator<Item = impl Display>) -> Self {
        let mut all = items.into_iter();
        let items = all.by_ref().take(ITEMS).map(|item| item.to_string()).collect();
        Self::of(Form::Queue { items, more: all.count() })
    }

    /// The time that is left until the node's monotonic clock reads `deadline`.
    pub fn until(deadline: Time) -> Self {
        Self::of(Form::Deadline { micros: deadline.as_micros(), is_wall: false })
    }

    /// The time that is left until the node's wall clock reads `deadline`.
    pub fn until_wall(deadline: Time) -> Self {
        let micros = (deadline - Time::WALL_START).as_micros();
        Self::of(Form::Deadline { micros, is_wall: true })
    }

    /// Says that the node's writes so far have put this on its disk. It then stays through a crash,
    /// and a power loss takes it back to what had been synced.
    #[must_use]
    pub fn on_disk(self) -> Self {
        Self { is_on_disk: true, ..self }
    }

    /// Whether it holds things that a crash would be seen to lose.
    pub(super) fn has_contents(&self) -> bool {
        match &self.form {
            Form::Table { rows, .. } => !rows.is_empty(),
            Form::Queue { items, .. } => !items.is_empty(),
            _ => false,
        }
    }

    /// The rows of a table, or the end of a log, that `kept` lacks. Anything else stays whole.
    pub(super) fn less(&self, kept: &Self) -> Self {
        let mut lost = self.clone();
        match (&mut lost.form, &kept.form) {
            (Form::Table { rows, more }, Form::Table { rows: left, .. }) if *rows != *left => {
                rows.retain(|row| !left.contains(row));
                *more = 0;
            }
            (Form::Log { before, cells, .. }, Form::Log { before: skipped, cells: left, .. }) => {
                let is_kept = |(index, cell): &(u64, &_)| {
                    index.checked_sub(*skipped).and_then(|at| left.get(at as usize)) == Some(*cell)
                };
                let shared = (*before..).zip(cells.iter()).take_while(is_kept).count();
                *before += cells.drain(..shared).count() as u64;
            }
            _ => {}
        }
        lost
    }

    /// On one line, when the node's clocks read as given.
    pub(crate) fn words(&self, clocks: Readings) -> String {
        let list = |items: Vec<String>, more: usize| match (items.join(", "), more) {
            _ if items.is_empty() => "none".to_owned(),
            (all, 0) => all,
            (some, _) => format!("{some} and {more} more"),
        };
        let pairs = |pairs: &[(String, String)], sign: &str| {
            pairs.iter().map(|(name, value)| format!("{name}{sign}{value}")).collect()
        };
        match &self.form {
            Form::Nothing => String::new(),
            Form::Text { text } => text.clone(),
            Form::Log { before, cells, .. } => {
                let cells: String = cells.iter().map(|(text, _)| format!(" {text}")).collect();
                format!("[{}{cells} ]", if *before > 0 { "…" } else { "" })
            }
            Form::Record { fields } => list(pairs(fields, " "), 0),
            Form::Table { rows, more } => list(pairs(rows, " = "), *more),
            Form::Queue { items, more } => list(items.clone(), *more),
            &Form::Deadline { micros, is_wall } => {
                let now = if is_wall { clocks.wall } else { clocks.monotonic };
                format!("{:#}", (Time::micros(micros) - now).max(Time::ZERO))
            }
        }
    }

    /// All its text that may name a node.
    pub(super) fn texts(&mut self) -> Vec<&mut String> {
        match &mut self.form {
            Form::Nothing | Form::Deadline { .. } => Vec::new(),
            Form::Text { text } => vec![text],
            Form::Log { cells, .. } => cells.iter_mut().map(|(text, _)| text).collect(),
            Form::Record { fields: pairs } | Form::Table { rows: pairs, .. } => {
                pairs.iter_mut().flat_map(|(name, value)| [name, value]).collect()
            }
            Form::Queue { items, .. } => items.iter_mut().collect(),
        }
    }
}
