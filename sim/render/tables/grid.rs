//! Aligned columns.

use super::{BAD, DOUBTFUL, GOOD, inert};
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

/// A table wider than this goes on below, with its keys repeated.
const PAGE_WIDTH: usize = 110;
const GAP: usize = 3;

#[derive(Clone)]
pub(crate) struct Cell {
    pub style: Style,
    pub text: String,
}

impl Cell {
    pub fn new(style: Style, text: impl AsRef<str>) -> Self {
        Self { style, text: inert(text.as_ref()) }
    }

    /// Its style, as a page's class.
    pub fn tone(&self) -> &'static str {
        let tones = [(BAD, "bad"), (GOOD, "good"), (DOUBTFUL, "doubtful")];
        tones.iter().find(|(style, _)| *style == self.style).map_or("", |(_, tone)| tone)
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::new(Style::new(), text)
    }
}

/// Rows, the first of which is the header. The first `keys` columns say what each row is.
pub(super) struct Grid {
    keys: usize,
    rows: Vec<Vec<Cell>>,
}

impl Grid {
    pub fn new(keys: &[&str], columns: &[impl AsRef<str>]) -> Self {
        let header = keys.iter().map(Cell::from).chain(columns.iter().map(Cell::from));
        Self { keys: keys.len(), rows: vec![header.collect()] }
    }

    pub fn push(&mut self, keys: &[&str], cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(keys.iter().map(Cell::from).chain(cells).collect());
    }

    /// Nothing, if there are no rows or no columns beside the keys.
    pub fn render(&self) -> String {
        let width = |column: usize| self.rows.iter().map(|row| row[column].text.width()).max();
        let widths: Vec<_> =
            (0..self.rows[0].len()).map(|at| width(at).unwrap_or(0) + GAP).collect();
        let mut pages = Vec::new();
        let mut start = self.keys;
        while start < widths.len() && self.rows.len() > 1 {
            let mut used: usize = widths[..self.keys].iter().sum();
            let fitting = widths[start..].iter().take_while(|width| {
                used += **width;
                used <= PAGE_WIDTH + GAP
            });
            let end = start + fitting.count().max(1);
            let line = |row: &Vec<Cell>| {
                let cells = (0..self.keys).chain(start..end).map(|column| {
                    let Cell { style, text } = &row[column];
                    format!("{style}{text}{style:#}{}", " ".repeat(widths[column] - text.width()))
                });
                cells.collect::<String>().trim_end().to_owned() + "\n"
            };
            pages.push(self.rows.iter().map(line).collect::<String>());
            start = end;
        }
        pages.join("\n")
    }
}
