//! Sample files: one value a line, or one column of a CSV file.

use super::{
    Filter, MAX_SAMPLES, Reading, Wanted,
    cells::{Numbers, is_blank},
    filters, go, jvm,
    layout::{Column, Layout, has_delimiter, several_columns},
    open, unit,
};
use crate::{
    kernel::{Bands, Dist, Time},
    scenario::{
        problem::{Place, Problem, Source},
        setting::Setting,
    },
};
use csv::StringRecord;
use std::{collections::BTreeSet, sync::Arc};

/// A spreadsheet's summary under the data, which would pass for a sample.
const TOTALS: [&str; 7] = ["total", "totals", "grand total", "sum", "subtotal", "average", "mean"];
/// These may be a column's ordinary values, and name a summary only in one row.
const STATISTICS: [&str; 10] =
    ["max", "maximum", "min", "minimum", "count", "median", "avg", "stdev", "std", "aggregated"];
/// How many values are offered when `where` matches none.
const MOST_OFFERED: usize = 200;

#[derive(Default)]
pub(super) struct Query<'a> {
    pub column: Option<Column<'a>>,
    pub weight: Option<Column<'a>>,
    /// The number of microseconds that a bare 1 stands for.
    pub unit: Option<f64>,
    pub decimal: Option<char>,
    pub filters: Vec<Filter>,
}

pub(super) fn read(table: &Setting, file: &Setting, _: Wanted) -> Result<Reading, Problem> {
    fn column(setting: &Setting) -> Result<Column<'_>, Problem> {
        let numbered = || setting.count(100_000).map(|number| Column::Numbered(number as usize));
        let column = setting.text().map(Column::Named).or_else(|_| numbered());
        column.map_err(|_| setting.expected("a column's name in quotes, or its number from 1"))
    }
    let mark = |setting: &Setting| match setting.text()? {
        "." => Ok('.'),
        "," => Ok(','),
        _ => Err(setting.expected("\".\" or \",\"")),
    };
    let query = Query {
        column: table.read("column", column)?,
        weight: table.read("weight", column)?,
        unit: unit(table)?,
        decimal: table.read("decimal", mark)?,
        filters: filters(table)?,
    };
    let (source, name) = open(file, "sample file")?;
    parse(&source, name, &query).map_err(|problem| of_another_kind(&source).unwrap_or(problem))
}

/// The refusal of a file that one of the other readers is for.
fn of_another_kind(source: &Source) -> Option<Problem> {
    let (what, key) = match &source.text {
        text if text.contains("_bucket{") => ("a Prometheus histogram", "prometheus"),
        text if text.contains("1/(1-Percentile)") => ("HdrHistogram's table", "hgrm"),
        _ if !jvm::stops(source).is_empty() => ("a JVM's log", "jvm_gc_log"),
        _ if !go::stops(source).is_empty() => ("a Go program's log", "go_gc_log"),
        _ => return None,
    };
    let help = format!("write {key} in place of samples");
    Some(Problem::new(format!("{} is {what}", source.name), help))
}

pub(super) fn parse(source: &Arc<Source>, name: &str, query: &Query) -> Result<Reading, Problem> {
    let layout = Layout::find(source, query.column)?;
    let index = query.column.map_or(Ok(0), |column| layout.index_of(column))?;
    let weighing = query.weight.map(|column| layout.index_of(column)).transpose()?;
    let filters =
        query.filters.iter().map(|it| Ok((layout.index_of(Column::Named(&it.name))?, it)));
    let filters: Vec<_> = filters.collect::<Result<_, Problem>>()?;
    let passes = |row: &StringRecord| {
        filters.iter().all(|(at, filter)| filter.values.iter().any(|it| row.get(*at) == Some(it)))
    };
    if query.column.is_none() && query.decimal.is_none() && !layout.has_header() {
        refuse_two_columns(&layout)?;
    }

    let [mut times, mut counts] = [query.decimal; 2].map(Numbers::new);
    let (mut values, mut weights, mut skipped) = (Vec::new(), Vec::new(), 0);
    let mut summaries = Summaries::default();
    for (row, place) in layout.body().filter(|(row, _)| passes(row)) {
        if row.iter().skip(layout.width).any(|cell| !cell.is_empty()) {
            let help = "write decimals with a point, or put the cell in quotes";
            return Err(place.problem("this row has more cells than the header", help));
        }
        let cell = |index| row.get(index).filter(|cell| !is_blank(cell));
        let Some(value) = cell(index) else {
            skipped += 1;
            continue;
        };
        summaries.see(&row, &place, |at| filters.iter().all(|filter| filter.0 != at))?;
        if values.len() == MAX_SAMPLES {
            let message = format!("this is past the limit of {MAX_SAMPLES} samples");
            return Err(place.problem(message, "use a part of the file"));
        }
        let is_a_row = || query.column.is_none() && has_delimiter(value);
        let value = times.time(value, query.unit, &place);
        values.push(value.map_err(|it| {
            if is_a_row() && query.unit.is_some() { several_columns(&place) } else { it }
        })?);
        if let Some(at) = weighing {
            let weight = cell(at).and_then(|cell| counts.number(cell, &place));
            let help = "write a number of zero or more";
            weights.push(weight.ok_or_else(|| place.problem("this row has no weight", help))?);
        }
    }
    if values.is_empty() {
        return Err(nothing_read(source, &layout, &filters, skipped));
    }
    let doubts = [times, counts].map(|column| column.finish(layout.has_semicolons()));
    let mut warnings = doubts.into_iter().collect::<Result<Vec<_>, _>>()?;
    warnings.push(summaries.finish(&values)?);

    let rows = values.len();
    let (dist, count, what) = match weighing {
        None => (Dist::Values(values.into()), Some(rows as f64), "samples".into()),
        Some(_) => {
            let total: f64 = weights.iter().sum();
            let are_counts = weights.iter().all(|weight| weight.fract() == 0.0);
            let bands = Bands::of_points(values.into_iter().zip(weights)).ok_or_else(|| {
                Problem::new(format!("the weights in {name} add up to {total}"), "check `weight`")
            })?;
            (Dist::Bands(bands), are_counts.then_some(total), format!("rows that weigh {total}"))
        }
    };
    let skipped =
        if skipped > 0 { format!(" ({skipped} blank or NaN skipped)") } else { String::new() };
    Ok(Reading {
        warnings: warnings.into_iter().flatten().map(|words| format!("{name} {words}")).collect(),
        ..Reading::new(dist, format!("{name}: {rows} {what}{skipped}"), count)
    })
}

/// With no header, `3,4500` on every line is two columns as well as one.
fn refuse_two_columns(layout: &Layout) -> Result<(), Problem> {
    let mut rows = layout.body().peekable();
    let Some((row, place)) = rows.peek().cloned() else { return Ok(()) };
    if !rows.all(|(row, _)| row[0].matches(',').count() == 1) {
        return Ok(());
    }
    Err(place.problem(
        format!("`{}` could be two columns, or one number with a decimal comma", &row[0]),
        "choose a column by its name or its number, as in column = 2, or add decimal = \",\"",
    ))
}

fn nothing_read(
    source: &Source,
    layout: &Layout,
    filters: &[(usize, &Filter)],
    blank: usize,
) -> Problem {
    for (at, Filter { name, values }) in filters.iter().filter(|_| blank == 0) {
        let mut known = BTreeSet::new();
        let mut cells = layout.body().filter_map(|(row, _)| row.get(*at).map(String::from));
        let is_found = cells.any(|cell| {
            known.extend((known.len() < MOST_OFFERED).then(|| cell.clone()));
            values.contains(&cell)
        });
        if !is_found {
            let what = format!("row with {name} =");
            return Problem::unknown(&what, &values.join(", "), known.iter().map(String::as_str));
        }
    }
    match (blank, filters) {
        (0, []) => {
            Problem::new(format!("{} holds no samples", source.name), "write one value a line")
        }
        (0, _) => Problem::new("no row matches all of `where`", "leave out one of its entries"),
        _ => Problem::new(
            format!("all {blank} values in {} are blank or NaN", source.name),
            "check `column`",
        ),
    }
}

/// Watches for a row that sums up the others.
#[derive(Default)]
struct Summaries {
    /// For each of [`STATISTICS`], how many rows name it, and the last that did.
    named: [(usize, Option<Place>); STATISTICS.len()],
    /// How many cells are filled in the last row but one, and in the last.
    filled: [usize; 2],
    last: Option<Place>,
}

impl Summaries {
    fn refusal(place: &Place) -> Problem {
        place.problem(
            "this row is a summary, not a sample",
            "delete it, or choose rows with `where`",
        )
    }

    /// A word in a column that `where` has chosen by is one that was asked for.
    fn see(
        &mut self,
        row: &StringRecord,
        place: &Place,
        is_free: impl Fn(usize) -> bool,
    ) -> Result<(), Problem> {
        for (_, cell) in row.iter().enumerate().filter(|(at, _)| is_free(*at)) {
            let is_word = |word: &&str| cell.trim_end_matches(':').eq_ignore_ascii_case(word);
            if TOTALS.iter().any(is_word) {
                return Err(Self::refusal(place));
            } else if let Some(at) = STATISTICS.iter().position(is_word) {
                self.named[at] = (self.named[at].0 + 1, Some(place.clone()));
            }
        }
        self.filled = [self.filled[1], row.iter().filter(|cell| !cell.is_empty()).count()];
        self.last = Some(place.clone());
        Ok(())
    }

    /// A last value that is the sum of the others is refused if its row lacks the labels that the
    /// one before has, and is otherwise worth a warning.
    fn finish(self, values: &[Time]) -> Result<Option<String>, Problem> {
        if let Some((_, Some(place))) = self.named.iter().find(|(rows, _)| *rows == 1) {
            return Err(Self::refusal(place));
        }
        let (Some(place), [others @ .., last]) = (self.last, values) else { return Ok(None) };
        let sum = others.iter().fold(Time::ZERO, |sum, value| sum + *value);
        // Each value may have been rounded by half a microsecond.
        let is_sum = (sum - *last).abs() <= Time::micros(others.len() as i64 / 2);
        if !is_sum || others.len() < 2 || others.contains(last) {
            Ok(None)
        } else if self.filled[1] < self.filled[0] {
            let message =
                "this row has no label and is the sum of the others, so it may be a total";
            Err(place.problem(message, "delete it or, if it is a sample, fill in its other cells"))
        } else {
            Ok(Some(format!(
                "ends with {last}, the sum of all before it. If that is a total, delete it."
            )))
        }
    }
}
