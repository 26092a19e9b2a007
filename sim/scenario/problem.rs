//! What is wrong with an input, and where.

use std::{fmt, ops::Range, path::PathBuf, sync::Arc};
use unicode_width::UnicodeWidthStr;

/// How much of a long line is shown on each side of the fault.
const CONTEXT_CHARS: usize = 80;

/// A file's text, or one argument's.
#[derive(Debug)]
pub(super) struct Source {
    pub name: String,
    pub text: String,
    /// What paths in it are relative to.
    pub folder: PathBuf,
}

impl Source {
    /// Text that is no file. Paths in it are relative to the working folder.
    pub fn given(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), folder: PathBuf::new() })
    }

    pub fn place(self: &Arc<Self>, span: Range<usize>) -> Place {
        Place { source: self.clone(), span }
    }

    pub fn whole(self: &Arc<Self>) -> Place {
        self.place(0..self.text.len())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Place {
    /// `message` gives the fault, then a semicolon and the likely fix.
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { message: message.into(), place: Some(self.clone()) }
    }

    /// Its first line: what stands before it, its own text there, and what follows.
    pub fn line(&self) -> [&str; 3] {
        let text = &self.source.text;
        let start = text.floor_char_boundary(self.span.start);
        let line_start = text[..start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |at| start + at);
        let end = text.floor_char_boundary(self.span.end).clamp(start, line_end);
        [&text[line_start..start], &text[start..end], &text[end..line_end]]
    }
}

/// Bad input.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    message: String,
    place: Option<Place>,
}

impl Problem {
    /// `message` gives the fault, then a semicolon and the likely fix.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None }
    }

    /// Points at `place`, unless it points somewhere already.
    pub(super) fn or_at(self, place: &Place) -> Self {
        Self { place: self.place.or_else(|| Some(place.clone())), ..self }
    }

    pub(super) fn in_variant(self, name: &str) -> Self {
        let (fault, fix) = self.message.split_once("; ").unwrap_or((&self.message, ""));
        Self { message: format!("{fault} (in variant `{name}`); {fix}"), ..self }
    }
}

/// Text from an input, made fit for a terminal.
fn shown(chars: impl Iterator<Item = char>) -> String {
    chars.map(|char| if char.is_control() { ' ' } else { char }).collect()
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (fault, fix) = self.message.split_once("; ").unwrap_or((&self.message, ""));
        write!(f, "{}", shown(fault.chars().take(600)))?;
        if let Some(place) = &self.place {
            let Source { name, text, .. } = &*place.source;
            let number =
                text[..text.floor_char_boundary(place.span.start)].matches('\n').count() + 1;
            let [before, own, after] = place.line();
            let column = before.chars().count() + 1;
            let before = shown(before.chars().skip((column - 1).saturating_sub(CONTEXT_CHARS)));
            let [own, after] = [own, after].map(|part| shown(part.chars().take(CONTEXT_CHARS)));
            let margin = " ".repeat(number.to_string().len());
            let (indent, marks) = (" ".repeat(before.width()), "^".repeat(own.width().max(1)));
            write!(f, "\n{margin}--> {name}:{number}:{column}")?;
            write!(f, "\n{number} | {before}{own}{after}\n{margin} | {indent}{marks}")?;
        }
        if !fix.is_empty() {
            write!(f, "\nhelp: {}", shown(fix.chars().take(2_000)))?;
        }
        Ok(())
    }
}

impl std::error::Error for Problem {}

/// The message for a name that is none of the `known` ones.
pub(crate) fn unknown<'a>(
    what: &str,
    given: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let fix = match crate::model::closest(given, known.iter().copied()) {
        Some(guess) => format!("did you mean `{guess}`?"),
        None if known.is_empty() => "there are none".to_owned(),
        None if known.len() > 30 => format!("the choices include {}", known[..30].join(", ")),
        None => format!("the choices are {}", known.join(", ")),
    };
    format!("there is no {what} `{given}`; {fix}")
}
