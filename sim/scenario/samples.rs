//! Sample files: one value a line, or one column of a CSV file.

use super::{
    measured::MAX_SAMPLES,
    problem::{Place, Problem, Source},
};
use crate::kernel::Time;
use csv::{ReaderBuilder, StringRecord, Trim};
use std::sync::Arc;

/// How far down a header is looked for, below titles and notes.
const HEADER_ROWS: usize = 50;
const DELIMITERS: [u8; 4] = *b",;\t|";
/// A spreadsheet's summary under the data, which would pass for a sample.
const SUMMARIES: [&str; 7] =
    ["total", "totals", "grand total", "sum", "subtotal", "average", "mean"];

/// The rows that hold something, each with its place.
fn rows(source: &Arc<Source>, delimiter: u8) -> impl Iterator<Item = (StringRecord, Place)> {
    let mut builder = ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(delimiter)
        .comment(Some(b'#'));
    // Text in memory, with rows of any length, has nothing to fail on.
    let records = builder.from_reader(source.text.as_bytes()).into_records().flatten();
    records.filter(|row| row.iter().any(|cell| !cell.is_empty())).map(|row| {
        let after_last = row.position().map_or(0, |position| position.byte() as usize);
        let start =
            source.text.len() - source.text[after_last..].trim_start_matches(['\r', '\n']).len();
        (row, source.place(start..source.text.len()))
    })
}

/// `unit` is the number of microseconds that a bare 1 stands for.
pub(super) fn parse(
    source: &Arc<Source>,
    column: Option<&str>,
    unit: Option<f64>,
) -> Result<Vec<Time>, Problem> {
    let Layout { delimiter, skip, index, width } = match column {
        Some(column) => find_column(source, column)?,
        None => whole_lines(source)?,
    };
    let (mut values, mut marks) = (Vec::new(), Marks::default());
    for (row, place) in rows(source, delimiter).skip(skip) {
        if row.iter().skip(width).any(|cell| !cell.is_empty()) {
            let help = "write decimals with a point, or put the cell in quotes";
            return Err(place.problem("this row has more cells than the header", help));
        }
        if row.iter().any(|cell| {
            SUMMARIES.iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word))
        }) {
            return Err(place.problem("this row is a summary, not a sample", "delete it"));
        }
        if values.len() == MAX_SAMPLES {
            let message = format!("this is past the limit of {MAX_SAMPLES} samples");
            return Err(place.problem(message, "use a part of the file"));
        }
        let cell = row.get(index).unwrap_or_default();
        values.push(sample(cell, unit).map_err(|problem| problem.or_at(&place))?);
        marks.note(cell, &place);
    }
    // Semicolons separate the cells where a comma marks the decimals.
    if marks.has_comma || delimiter == b';' && !marks.has_point {
        marks.doubt.map_or(Ok(()), Err)?;
    }
    if values.is_empty() {
        let message = format!("{} holds no samples", source.name);
        return Err(Problem::new(message, "write one value a line"));
    }
    Ok(values)
}

/// How a column marks its decimals.
#[derive(Default)]
struct Marks {
    has_comma: bool,
    has_point: bool,
    /// About the first cell whose point could as well stand between thousands.
    doubt: Option<Problem>,
}

impl Marks {
    fn note(&mut self, cell: &str, place: &Place) {
        let number = cell.trim_end_matches(char::is_alphabetic).trim();
        match number.rsplit_once([',', '.']) {
            Some((whole, _)) if number[whole.len()..].starts_with(',') => self.has_comma = true,
            Some((whole, last)) if could_be_thousands(whole, last) => {
                self.doubt.get_or_insert_with(|| ambiguous(number, whole, last).or_at(place));
            }
            Some(_) => self.has_point = true,
            None => {}
        }
    }
}

fn could_be_thousands(whole: &str, last: &str) -> bool {
    last.len() == 3 && (1..=3).contains(&whole.len()) && whole != "0"
}

fn ambiguous(number: &str, whole: &str, last: &str) -> Problem {
    let help =
        "save the file with commas between cells, decimal points and no thousands separators";
    Problem::new(format!("`{number}` could be {whole}.{last} or {whole}{last}"), help)
}

struct Layout {
    delimiter: u8,
    /// Rows before the first sample.
    skip: usize,
    index: usize,
    width: usize,
}

fn find_column(source: &Arc<Source>, column: &str) -> Result<Layout, Problem> {
    let is_wanted = |cell: &str| cell.to_lowercase() == column.trim().to_lowercase();
    let header = |delimiter| {
        let mut top = rows(source, delimiter).take(HEADER_ROWS).enumerate();
        top.find(|(_, (row, _))| row.iter().any(is_wanted))
            .map(|(above, (row, place))| (delimiter, above, row, place))
    };
    let Some((delimiter, above, row, place)) = DELIMITERS
        .into_iter()
        .filter_map(header)
        .min_by_key(|(_, _, row, _)| usize::MAX - row.len())
    else {
        let first_rows =
            DELIMITERS.into_iter().filter_map(|delimiter| rows(source, delimiter).next());
        return Err(match first_rows.max_by_key(|(row, _)| row.len()) {
            Some((row, place)) => Problem::unknown("column", column, &row).or_at(&place),
            None => {
                Problem::new(format!("{} is empty", source.name), "it needs a header and samples")
            }
        });
    };
    match row.iter().enumerate().filter(|(_, cell)| is_wanted(cell)).collect::<Vec<_>>()[..] {
        [(index, _)] => Ok(Layout { delimiter, skip: above + 1, index, width: row.len() }),
        _ => Err(place.problem(format!("two columns are named `{column}`"), "rename one")),
    }
}

/// With no column named, a line is one value, and a first line with no digit is a header.
fn whole_lines(source: &Arc<Source>) -> Result<Layout, Problem> {
    let header = rows(source, 0).next().filter(|(row, _)| {
        !row[0].starts_with(|char: char| char.is_numeric() || "+-.".contains(char))
    });
    if let Some((row, place)) = &header
        && row[0].trim_end_matches([',', ';']).bytes().any(|byte| DELIMITERS.contains(&byte))
    {
        let help = "name one, as in column = \"pause\"";
        return Err(place.problem("the file has several columns", help));
    }
    Ok(Layout { delimiter: 0, skip: usize::from(header.is_some()), index: 0, width: 1 })
}

pub(super) fn micros_in(unit: &str) -> Option<f64> {
    // A thousand of them, so that a nanosecond is a whole number of microseconds.
    let thousand: Time = format!("1000{unit}").parse().ok()?;
    unit.chars().all(char::is_alphabetic).then(|| thousand.as_micros() as f64 / 1e3)
}

fn sample(cell: &str, unit: Option<f64>) -> Result<Time, Problem> {
    if cell.is_empty() {
        return Err(Problem::new("this row has no sample", "fill it in or delete the row"));
    }
    let digits = cell.trim_end_matches(char::is_alphabetic);
    let refuse = |why, help| Problem::new(format!("`{cell}` {why}"), help);
    let not_a_sample =
        || refuse("is not a sample", "write a number of zero or more, such as 12.5 or 12.5ms");
    let number = decimal(digits.trim())?
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or_else(not_a_sample)?;
    let micros = match &cell[digits.len()..] {
        "" => unit.ok_or_else(|| {
            refuse("has no unit", "add one beside `samples`, as in unit = \"ms\"")
        })?,
        own => micros_in(own).ok_or_else(not_a_sample)?,
    };
    match Time::micros((number * micros).round() as i64) {
        time if time > Time::LONGEST => {
            Err(refuse("is past the limit of 10 years", "check its unit"))
        }
        time => Ok(time),
    }
}

/// A number with a decimal point or comma, and perhaps the other one between thousands.
fn decimal(text: &str) -> Result<Option<f64>, Problem> {
    let Some((whole, last)) = text.rsplit_once([',', '.']).filter(|_| text.contains(',')) else {
        return Ok(text.parse().ok());
    };
    let groups: Vec<_> =
        whole.split(if text[whole.len()..].starts_with(',') { '.' } else { ',' }).collect();
    if could_be_thousands(whole, last) {
        return Err(ambiguous(text, whole, last));
    }
    let grouped = groups[1..].iter().all(|group| group.len() == 3);
    Ok(format!("{}.{last}", groups.concat()).parse().ok().filter(|_| grouped))
}
