//! Measures text and sets it: lines, keys, and the command under a figure.

use super::{Canvas, Point, snap};
use crate::render::style::{
    BOLD, Colour, MONOSPACE, MONOSPACE_WIDTH, escape, shorten, text_width, wrap,
};
use unicode_width::UnicodeWidthChar;

/// The height of a line of text, as a share of its size.
const LEADING: f64 = 1.35;
const KEY_HEIGHT: f64 = 22.0;
/// The room in a key for a mark, before its meaning.
const SWATCH: f64 = 30.0;

/// How a text is set. It is placed by the middle of its line.
#[derive(Clone, Copy)]
pub(crate) struct Font {
    size: f64,
    colour: Colour,
    is_bold: bool,
    /// SVG's name for the point of a line that is placed, unless that is its start.
    anchor: Option<&'static str>,
}

impl Font {
    pub fn new(size: f64, colour: Colour) -> Self {
        Self { size, colour, is_bold: false, anchor: None }
    }

    pub fn bold(self) -> Self {
        Self { is_bold: true, ..self }
    }

    pub fn coloured(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    pub fn centred(self) -> Self {
        Self { anchor: Some("middle"), ..self }
    }

    pub fn right(self) -> Self {
        Self { anchor: Some("end"), ..self }
    }

    pub fn line_height(&self) -> f64 {
        self.size * LEADING
    }

    /// The size of plain text that is as wide as this.
    fn measured_size(&self) -> f64 {
        if self.is_bold { self.size * BOLD } else { self.size }
    }

    pub fn width(&self, text: &str) -> f64 {
        text_width(text, self.measured_size())
    }

    pub fn widest(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f64::max)
    }

    pub fn shorten(&self, text: &str, width: f64) -> String {
        // Text that was measured to set the width must fit it, whatever the rounding.
        shorten(text, self.measured_size(), width + 0.01)
    }

    /// At most `most` lines. The last ends with an ellipsis if there was more.
    pub fn wrap(&self, text: &str, width: f64, most: usize) -> Vec<String> {
        let mut lines = wrap(text, self.measured_size(), width + 0.01);
        if lines.len() > most {
            lines.truncate(most);
            lines[most - 1] = self.shorten(&format!("{}…", lines[most - 1]), width);
        }
        lines
    }

    /// A command in monospace lines that a shell joins again.
    pub fn wrap_command(&self, command: &str, width: f64) -> Vec<String> {
        let room = width / self.size - text_width(" \\", 1.0) - 1.0;
        let advance = |char: char| if char.width() == Some(2) { 1.0 } else { MONOSPACE_WIDTH };
        let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0.0);
        // A flag stays with its value.
        let breaks = command.match_indices(" --").map(|(at, _)| at + 1);
        let breaks: Vec<_> = [0].into_iter().chain(breaks).chain([command.len()]).collect();
        for word in breaks.windows(2).map(|ends| &command[ends[0]..ends[1]]) {
            let mut ahead: f64 = word.chars().map(advance).sum();
            for char in word.chars() {
                if used > 0.0 && used + ahead.max(advance(char)) > room {
                    lines.push(std::mem::take(&mut line) + "\\");
                    used = 0.0;
                }
                line.push(char);
                (used, ahead) = (used + advance(char), 0.0);
            }
        }
        lines.push(line);
        lines
    }
}

impl Canvas {
    fn set(&self, text: &str, (x, y): Point, font: Font, attributes: &str) {
        if text.is_empty() {
            return;
        }
        let size = snap(font.size * self.scale);
        let mut style = format!("font-size=\"{size}\" fill=\"{}\"", font.colour);
        style.extend(font.is_bold.then_some(" font-weight=\"bold\""));
        style.extend(font.anchor.map(|anchor| format!(" text-anchor=\"{anchor}\"")));
        // Slide programs ignore `dy` and `dominant-baseline`, so text is placed by its baseline.
        let (x, y, text) = (snap(x * self.scale), snap(y * self.scale + 0.35 * size), escape(text));
        let element = format!("<text x=\"{x}\" y=\"{y}\"{attributes}>{text}</text>\n");
        self.sheet.borrow_mut().texts.push((style, element));
    }

    pub fn text(&self, text: &str, at: Point, font: Font) {
        self.set(text, at, font, "");
    }

    /// Text that reads from the bottom to the top.
    pub fn upright_text(&self, text: &str, (x, y): Point, font: Font) {
        self.set(
            text,
            (x, y),
            font,
            &format!(" transform=\"rotate(-90 {} {})\"", snap(x), snap(y)),
        );
    }

    /// Sets lines downwards from a top, and gives their bottom.
    pub fn lines(&self, lines: &[String], corner: Point, font: Font) -> f64 {
        self.stack(lines, corner, font, "")
    }

    /// The same, for lines from [`Font::wrap_command`].
    pub fn command(&self, lines: &[String], corner: Point, font: Font) -> f64 {
        self.stack(lines, corner, font, &format!(" font-family=\"{MONOSPACE}\""))
    }

    fn stack(&self, lines: &[String], (x, top): Point, font: Font, attributes: &str) -> f64 {
        for (index, line) in lines.iter().enumerate() {
            self.set(line, (x, top + (index as f64 + 0.5) * font.line_height()), font, attributes);
        }
        top + lines.len() as f64 * font.line_height()
    }

    /// Lists marks and their meanings in rows of `width`, and gives their bottom. `draw` is given
    /// the left middle of each mark's place.
    pub fn key<Mark>(
        &self,
        entries: impl Iterator<Item = (Mark, impl AsRef<str>)>,
        (left, top): Point,
        width: f64,
        font: Font,
        mut draw: impl FnMut(Mark, Point),
    ) -> f64 {
        let (mut x, mut bottom) = (f64::INFINITY, top);
        for (mark, meaning) in entries {
            let meaning = font.shorten(meaning.as_ref(), width - SWATCH);
            let length = SWATCH + font.width(&meaning);
            if x + length > width {
                (x, bottom) = (0.0, bottom + KEY_HEIGHT);
            }
            let y = bottom - KEY_HEIGHT / 2.0;
            draw(mark, (left + x, y));
            self.text(&meaning, (left + x + SWATCH, y), font);
            x += length + 20.0;
        }
        bottom
    }
}
