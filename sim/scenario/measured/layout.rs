//! Where a sample file's header, rows and columns are.

use super::cells::starts_as_number;
use crate::scenario::problem::{Place, Problem, Source};
use csv::{ReaderBuilder, StringRecord, Trim};
use std::{cmp::Reverse, sync::Arc};

/// How far down a header is looked for, below titles and notes.
const HEADER_ROWS: usize = 50;
const DELIMITERS: [u8; 4] = *b",;\t|";
/// The delimiter of a file whose lines are whole values.
const NONE: u8 = 0;

/// A column by its name, or by its number from 1.
#[derive(Clone, Copy)]
pub(super) enum Column<'a> {
    Named(&'a str),
    Numbered(usize),
}

pub(super) struct Layout {
    source: Arc<Source>,
    delimiter: u8,
    /// Rows before the first sample.
    skip: usize,
    header: Option<(StringRecord, Place)>,
    pub width: usize,
}

/// The rows that hold something, each with its place.
fn rows(source: &Arc<Source>, delimiter: u8) -> impl Iterator<Item = (StringRecord, Place)> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(Trim::All).delimiter(delimiter);
    // Text in memory, with rows of any length, has nothing to fail on.
    let records = builder.from_reader(source.text.as_bytes()).into_records().flatten();
    records.filter(|row| row.iter().any(|cell| !cell.is_empty())).map(|row| {
        let after_last = row.position().map_or(0, |position| position.byte() as usize);
        let start =
            source.text.len() - source.text[after_last..].trim_start_matches(['\r', '\n']).len();
        (row, source.place(start..source.text.len()))
    })
}

fn is_called(cell: &str, name: &str) -> bool {
    let (cell, name) = (cell.to_lowercase(), name.trim().to_lowercase());
    cell == name || cell.strip_prefix("# ") == Some(&name)
}

pub(super) fn several_columns(place: &Place) -> Problem {
    let help = "choose one by its name or its number, as in column = \"pause\" or column = 2";
    place.problem("the file has several columns", help)
}

/// Whether a line that is no value could be a row of cells.
pub(super) fn has_delimiter(line: &str) -> bool {
    line.trim_end_matches([',', ';']).bytes().any(|byte| DELIMITERS.contains(&byte))
}

impl Layout {
    pub fn find(source: &Arc<Source>, column: Option<Column>) -> Result<Self, Problem> {
        let top = |delimiter| {
            let rows = rows(source, delimiter).take(HEADER_ROWS).enumerate();
            rows.map(move |(above, row)| (delimiter, above, row))
        };
        let any_top = || DELIMITERS.into_iter().flat_map(top);
        let rank = |(_, above, (row, _)): &(u8, usize, (StringRecord, Place))| {
            (row[0].starts_with('#'), Reverse(row.len()), *above)
        };
        let Some((_, _, (widest, first_place))) = any_top().min_by_key(rank) else {
            return Err(Problem::new(format!("{} is empty", source.name), "it needs samples"));
        };
        let layout = |delimiter, skip: usize, width| {
            let above = skip.checked_sub(1).and_then(|above| rows(source, delimiter).nth(above));
            Self { source: source.clone(), delimiter, skip, header: above, width }
        };
        match column {
            Some(Column::Named(name)) => {
                let headers =
                    any_top().filter(|it| it.2.0.iter().any(|cell| is_called(cell, name)));
                let unknown = || Problem::unknown("column", name, &widest).or_at(&first_place);
                let (delimiter, above, (row, _)) = headers.min_by_key(rank).ok_or_else(unknown)?;
                Ok(layout(delimiter, above + 1, row.len()))
            }
            Some(Column::Numbered(number)) => {
                let values =
                    any_top().filter(|it| it.2.0.get(number - 1).is_some_and(starts_as_number));
                // A comma may be a decimal one, and the other delimiters are nothing else.
                let first = values.min_by_key(|it| {
                    (it.2.0.len() == 1, it.0 == b',', it.2.0[0].starts_with('#'), it.1)
                });
                let (delimiter, above, (row, _)) = first.ok_or_else(|| {
                    first_place
                        .problem(format!("column {number} has no numbers"), "count them from 1")
                })?;
                let found = layout(delimiter, above, row.len());
                Ok(Self {
                    width: found.header.iter().map(|it| it.0.len()).fold(row.len(), usize::max),
                    ..found
                })
            }
            None => {
                let first = top(NONE).find(|it| starts_as_number(&it.2.0[0]));
                let skip = first.as_ref().map_or(1, |it| it.1);
                let mut found = layout(NONE, skip, 1);
                found.header.take_if(|(row, _)| row[0].starts_with('#'));
                match (&found.header, first) {
                    (Some((header, place)), first)
                        if has_delimiter(&header[0])
                            && first.as_ref().is_none_or(|it| has_delimiter(&it.2.0[0])) =>
                    {
                        Err(several_columns(place))
                    }
                    _ => Ok(found),
                }
            }
        }
    }

    pub fn has_header(&self) -> bool {
        self.header.is_some()
    }

    pub fn has_semicolons(&self) -> bool {
        self.delimiter == b';'
    }

    pub fn index_of(&self, column: Column) -> Result<usize, Problem> {
        let name = match column {
            Column::Numbered(number) if number <= self.width => return Ok(number - 1),
            Column::Numbered(number) => {
                let help = format!("the file has {}", self.width);
                return Err(Problem::new(format!("there is no column {number}"), help));
            }
            Column::Named(name) => name,
        };
        let Some((header, place)) = self.header.as_ref().filter(|_| self.delimiter != NONE) else {
            let help = "add `column`, and see that the file has a header";
            return Err(Problem::new(format!("the column `{name}` cannot be found"), help));
        };
        let mut found = header.iter().enumerate().filter(|(_, cell)| is_called(cell, name));
        match (found.next(), found.next()) {
            (Some((index, _)), None) => Ok(index),
            (None, _) => Err(Problem::unknown("column", name, header).or_at(place)),
            _ => Err(place.problem(format!("two columns are named `{name}`"), "rename one")),
        }
    }

    /// The rows below the header. One that starts with `#` is a comment, unless it has as many cells
    /// as the others and no space follows the sign: `#N/A,45` is a row.
    pub fn body(&self) -> impl Iterator<Item = (StringRecord, Place)> {
        rows(&self.source, self.delimiter).skip(self.skip).filter(|(row, _)| {
            let is_like_a_row = self.width > 1 && row.len() == self.width;
            row[0].strip_prefix('#').is_none_or(|rest| is_like_a_row && !rest.starts_with(' '))
        })
    }
}
