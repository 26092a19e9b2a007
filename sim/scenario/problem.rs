//! What is wrong with an input, and where.

use crate::model::{Invalid, closest};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use std::{fmt, ops::Range, path::PathBuf, sync::Arc};

/// A mistake further along its line than this is named, and not shown.
const LONGEST_SHOWN: usize = 10_000;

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
    pub fn problem(&self, message: impl Into<String>, help: impl Into<String>) -> Problem {
        Problem::new(message, help).or_at(self)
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

    /// Adds the name of the place and its line, marked, to a report.
    fn show<'a>(&'a self, report: Group<'a>) -> Group<'a> {
        let (Source { name, text, .. }, [before, own, after]) = (&*self.source, self.line());
        let number = text[..text.floor_char_boundary(self.span.start)].matches('\n').count() + 1;
        let column = before.chars().count() + 1;
        // The renderer trims a line to fit, but only after laying out all its megabytes.
        if column > LONGEST_SHOWN {
            return report.element(Origin::path(name).line(number).char_column(column));
        }
        let line = format!("{before}{own:.300}{after:.300}");
        let marked = before.len()..before.len() + own.floor_char_boundary(80);
        let snippet = Snippet::source(line).path(name).line_start(number);
        report.element(snippet.annotation(AnnotationKind::Primary.span(marked)))
    }
}

/// Bad input.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    message: String,
    /// The likely fix. Empty if none is known.
    help: String,
    place: Option<Place>,
}

impl Problem {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into(), place: None }
    }

    /// One with no known fix.
    pub fn bare(message: impl Into<String>) -> Self {
        Self::new(message, "")
    }

    /// From the error of a public `FromStr` or `Deserialize`, which has room for one text only.
    pub fn from_parser(error: impl ToString) -> Self {
        let Invalid { message, help, .. } = Invalid::new("", error.to_string());
        Self::new(message, help)
    }

    /// For a name that is none of the `known` ones.
    pub fn unknown<'a>(what: &str, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let help = match closest(given, known.iter().copied()) {
            Some(guess) => format!("did you mean `{guess}`?"),
            None if known.is_empty() => "there are none".to_owned(),
            None if known.len() > 30 => format!("the choices include {}", known[..30].join(", ")),
            None => format!("the choices are {}", known.join(", ")),
        };
        Self::new(format!("there is no {what} `{given}`"), help)
    }

    /// Points at `place`, unless it points somewhere already.
    pub(super) fn or_at(self, place: &Place) -> Self {
        Self { place: self.place.or_else(|| Some(place.clone())), ..self }
    }

    pub fn reworded(self, reword: impl FnOnce(&str) -> String) -> Self {
        Self { message: reword(&self.message), ..self }
    }

    /// The text that it points into, and the bytes of it that it points at.
    pub fn span(&self) -> Option<(&str, Range<usize>)> {
        self.place.as_ref().map(|it| (it.source.text.as_str(), it.span.clone()))
    }

    /// What a terminal shows after `error: `.
    pub fn report(&self) -> String {
        let titled = |level: Level<'static>, text: String| {
            Group::with_title(level.primary_title(text.replace('\n', "␊")))
        };
        let error = titled(Level::ERROR.no_name(), format!("{:.600}", self.message));
        let mut parts = vec![self.place.iter().fold(error, |error, place| place.show(error))];
        if !self.help.is_empty() {
            parts.push(titled(Level::HELP, format!("{:.2000}", self.help)));
        }
        let parts: Vec<_> = parts.into_iter().map(|it| Renderer::plain().render(&[it])).collect();
        // The renderer lets through the C1 controls, and any control in a file's name.
        parts.join("\n").replace(|char: char| char.is_control() && char != '\n', "�")
    }
}

/// One line with no place, for clap and serde to put in errors of their own.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}{}", self.message, if self.help.is_empty() { "" } else { "; " }, self.help)
    }
}

impl std::error::Error for Problem {}
