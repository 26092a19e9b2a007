//! The numbers in a sample file's cells.

use super::time;
use crate::{
    kernel::Time,
    scenario::problem::{Place, Problem},
};

/// What exports write where nothing was measured.
const BLANKS: [&str; 7] = ["", "nan", "null", "undefined", "na", "n/a", "#n/a"];

pub(super) fn is_blank(cell: &str) -> bool {
    BLANKS.iter().any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// Whether it is meant as a value, sound or not, and not as a title.
pub(super) fn starts_as_number(cell: &str) -> bool {
    cell.trim_start_matches(['+', '-', '.']).starts_with(char::is_numeric)
}

pub(super) fn micros_in(unit: &str) -> Option<f64> {
    // A thousand of them, so that a nanosecond is a whole number of microseconds.
    let thousand: Time = format!("1000{unit}").parse().ok()?;
    let is_word = !unit.is_empty() && unit.chars().all(char::is_alphabetic);
    is_word.then(|| thousand.as_micros() as f64 / 1e3)
}

/// Reads one column's numbers. In `1,250` and `1.250` the mark may be either kind: it is read as the
/// decimal one, and [`Self::finish`] asks unless the rest of the column bears that out.
#[derive(Default)]
pub(super) struct Numbers {
    /// The decimal mark, if the scenario gives it.
    given: Option<char>,
    /// Whether some cell can only have a decimal point, and whether some a decimal comma.
    has_point: bool,
    has_comma: bool,
    /// The first cell in doubt with a point, and the first with a comma.
    doubts: [Option<(String, Place)>; 2],
    has_whole: bool,
}

impl Numbers {
    pub fn new(given: Option<char>) -> Self {
        Self { given, ..Self::default() }
    }

    /// A number of zero or more.
    pub fn number(&mut self, text: &str, place: &Place) -> Option<f64> {
        let last = text.rmatch_indices(['.', ',']).next();
        let last = last.map(|(at, _)| (&text[..at], text.as_bytes()[at] as char, &text[at + 1..]));
        match last {
            _ if self.given.is_some() => {}
            Some((whole, mark, end)) if could_be_thousands(whole, end) => {
                let doubt = &mut self.doubts[usize::from(mark == ',')];
                doubt.get_or_insert_with(|| (text.into(), place.clone()));
            }
            Some((_, ',', _)) => self.has_comma = true,
            Some(_) => self.has_point = true,
            None => self.has_whole = true,
        }
        let mark = self.given.or(last.map(|it| it.1)).unwrap_or('.');
        let (whole, fraction) = text.rsplit_once(mark).unwrap_or((text, ""));
        let is_seam = |char: char| char != mark && ".,' \u{a0}\u{202f}".contains(char);
        let number: f64 = match whole.contains(is_seam) || mark == ',' {
            true if whole.split(is_seam).skip(1).any(|group| group.len() != 3) => return None,
            true => format!("{}.{fraction}", whole.replace(is_seam, "")).parse().ok()?,
            false => text.parse().ok()?,
        };
        (number.is_finite() && number >= 0.0).then_some(number)
    }

    /// A number with a unit of its own, or else in `unit`.
    pub fn time(&mut self, cell: &str, unit: Option<f64>, place: &Place) -> Result<Time, Problem> {
        let digits = cell.trim_end_matches(char::is_alphabetic);
        let refuse = |why, help| place.problem(format!("`{cell}` {why}"), help);
        let not_a_sample =
            || refuse("is not a sample", "write a number of zero or more, such as 12.5 or 12.5ms");
        let number = self.number(digits.trim(), place).ok_or_else(not_a_sample)?;
        let micros = match &cell[digits.len()..] {
            "" => unit.ok_or_else(|| {
                refuse("has no unit", "add one beside `samples`, as in unit = \"ms\"")
            })?,
            own => micros_in(own).ok_or_else(not_a_sample)?,
        };
        time(number, micros)
            .ok_or_else(|| refuse("is past the limit of 10 years", "check its unit"))
    }

    /// Refuses a column in which a mark is in doubt, or gives a warning for one in slight doubt.
    /// Semicolons separate the cells where a comma marks the decimals.
    pub fn finish(self, has_semicolons: bool) -> Result<Option<String>, Problem> {
        let [point, comma] = self.doubts;
        let is_point_clear = !self.has_comma && (self.has_point || !has_semicolons);
        let is_comma_clear = self.has_comma && !self.has_point;
        let open = point
            .iter()
            .filter(|_| !is_point_clear)
            .chain(comma.iter().filter(|_| !is_comma_clear));
        if let Some((text, place)) = open.min_by_key(|(_, place)| place.span.start) {
            let [small, large] = [".", ""].map(|mark| text.replace([',', '.'], mark));
            let help = "say what marks the decimals, as in decimal = \".\" or decimal = \",\"";
            return Err(place.problem(format!("`{text}` could be {small} or {large}"), help));
        }
        Ok(point.filter(|_| self.has_whole && !self.has_point).map(|(text, _)| {
            format!("has `{text}`, whose point was read as a decimal one. If it marks thousands, add decimal = \",\".")
        }))
    }
}

fn could_be_thousands(whole: &str, end: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    end.len() == 3
        && (1..=3).contains(&whole.len())
        && whole != "0"
        && is_digits(whole)
        && is_digits(end)
}
