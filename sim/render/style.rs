//! What every figure shares: colours, size, the measuring of text, and the frame of an SVG file.
//!
//! Nothing here asks the host about its fonts, so a figure has the same bytes on every machine.

use std::fmt;
use unicode_width::UnicodeWidthChar;

/// Text is measured as DejaVu Sans. The fonts that stand in for it are about as wide, or narrower.
pub(crate) const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
pub(crate) const MONOSPACE: &str = "DejaVu Sans Mono, Menlo, Consolas, monospace";
/// The width of a character of [`MONOSPACE`], as a share of the font's size.
pub(crate) const MONOSPACE_WIDTH: f64 = 0.602;
/// How much wider bold text is, at most.
pub(crate) const BOLD: f64 = 1.16;

/// One picture.
#[derive(Clone, Debug)]
pub(crate) struct Figure {
    /// What to call its file, such as `rates`. It may hold users' text: saving it makes it safe.
    pub name: String,
    /// What it shows, for captions and alternative text.
    pub title: String,
    pub svg: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Theme {
    #[default]
    Light,
    Dark,
}

/// How figures are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Style {
    pub theme: Theme,
    pub width: u32,
    /// None lets each figure be as tall as it needs. A figure that cannot fit is taller anyway.
    pub height: Option<u32>,
}

impl Default for Style {
    fn default() -> Self {
        Self { theme: Theme::Light, width: 1100, height: None }
    }
}

/// Prints as `#rrggbb`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Colour(pub u8, pub u8, pub u8);

impl Colour {
    pub const fn hex(rgb: u32) -> Self {
        Self((rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8)
    }

    /// The colour `share` of the way from this one to `other`.
    pub fn towards(self, other: Self, share: f64) -> Self {
        let mix = |from: u8, to: u8| {
            (f64::from(from) + (f64::from(to) - f64::from(from)) * share).round() as u8
        };
        Self(mix(self.0, other.0), mix(self.1, other.1), mix(self.2, other.2))
    }

    /// How light it prints in grey, from 0 to 1.
    pub fn lightness(self) -> f64 {
        (0.299 * f64::from(self.0) + 0.587 * f64::from(self.1) + 0.114 * f64::from(self.2)) / 255.0
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }
}

/// A theme's colours, after Okabe and Ito's palette for colour-blind readers.
#[derive(Debug)]
pub(crate) struct Palette {
    pub background: Colour,
    /// A faint fill that sets a row or a lane apart.
    pub panel: Colour,
    pub grid: Colour,
    pub text: Colour,
    /// Axes, notes and other text of second rank.
    pub muted: Colour,
    pub violated: Colour,
    pub held: Colour,
    pub fault: Colour,
    /// Neighbours differ in lightness too, so that they can be told apart in grey.
    series: [Colour; 8],
}

const fn colours(rgb: [u32; 8]) -> [Colour; 8] {
    let [a, b, c, d, e, f, g, h] = rgb;
    let hex = Colour::hex;
    [hex(a), hex(b), hex(c), hex(d), hex(e), hex(f), hex(g), hex(h)]
}

const LIGHT: Palette = Palette {
    background: Colour::hex(0xffffff),
    panel: Colour::hex(0xf4f5f7),
    grid: Colour::hex(0xe1e4e8),
    text: Colour::hex(0x1b1f24),
    muted: Colour::hex(0x59626d),
    violated: Colour::hex(0xc4401a),
    held: Colour::hex(0x00795a),
    fault: Colour::hex(0xa86f00),
    series: colours([
        0x0068a8, 0xe69f00, 0x008a63, 0xd283b0, 0x3a3a3a, 0x56b4e9, 0xb84a00, 0xa3a33a,
    ]),
};

const DARK: Palette = Palette {
    background: Colour::hex(0x14171c),
    panel: Colour::hex(0x1e232b),
    grid: Colour::hex(0x2f3640),
    text: Colour::hex(0xe8ebef),
    muted: Colour::hex(0xa0a9b5),
    violated: Colour::hex(0xff7a55),
    held: Colour::hex(0x3ccba0),
    fault: Colour::hex(0xf0b53c),
    series: colours([
        0x3d9be0, 0xf5bd45, 0x16a87f, 0xe8a3cb, 0x8a8f98, 0xa5dcff, 0xe0701f, 0xe3dc62,
    ]),
};

impl Palette {
    /// The colour of the nth variant, node or curve. They repeat after eight.
    pub fn series(&self, index: usize) -> Colour {
        self.series[index % self.series.len()]
    }

    /// `colour` as a pale fill, at a `strength` from 0 (the background) to 1.
    pub fn tint(&self, colour: Colour, strength: f64) -> Colour {
        self.background.towards(colour, strength)
    }

    /// The colour of text that stands on `fill`.
    pub fn ink_on(&self, fill: Colour) -> Colour {
        let contrast = |ink: Colour| (ink.lightness() - fill.lightness()).abs();
        if contrast(self.text) >= contrast(self.background) { self.text } else { self.background }
    }
}

impl Style {
    pub fn palette(&self) -> &'static Palette {
        match self.theme {
            Theme::Light => &LIGHT,
            Theme::Dark => &DARK,
        }
    }

    /// The flags that ask for it, each with a space before it.
    pub fn flags(&self) -> String {
        let size = match self.height {
            Some(height) => format!(" --size {}x{height}", self.width),
            None if self.width == Self::default().width => String::new(),
            None => format!(" --size {}", self.width),
        };
        size + if self.theme == Theme::Dark { " --theme dark" } else { "" }
    }

    /// A whole SVG file: `body` on the theme's background, with [`FONT`] as the default.
    pub fn document(&self, height: u32, title: &str, body: &str) -> String {
        let (width, title, Palette { background, text, .. }) =
            (self.width, escape(title), self.palette());
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" role=\"img\" font-family=\"{FONT}\" fill=\"{text}\">\n\
             <title>{title}</title>\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"{background}\"/>\n{body}</svg>\n"
        )
    }
}

/// DejaVu Sans's advances from the space to the tilde, in hundredths of the font's size.
const ADVANCES: [u8; 95] = [
    32, 40, 46, 84, 64, 95, 78, 27, 39, 39, 50, 84, 32, 36, 32, 34, 64, 64, 64, 64, 64, 64, 64, 64,
    64, 64, 34, 34, 84, 84, 84, 53, 100, 68, 69, 70, 77, 63, 58, 77, 75, 29, 29, 66, 56, 86, 75,
    79, 60, 79, 69, 63, 61, 73, 68, 99, 69, 61, 69, 39, 34, 39, 84, 50, 50, 61, 63, 55, 63, 62, 35,
    63, 63, 28, 28, 58, 28, 97, 63, 61, 63, 63, 41, 52, 39, 63, 59, 82, 59, 59, 52, 64, 34, 64, 84,
];

fn advance(char: char) -> f64 {
    match (char, char.width()) {
        (' '..='~', _) => f64::from(ADVANCES[char as usize - 32]) / 100.0,
        ('·' | '’', _) => 0.32,
        ('–', _) => 0.5,
        ('…' | '—', _) | (_, Some(2..)) => 1.0,
        (_, Some(0)) => 0.0,
        ('\u{2000}'.., _) => 0.84,
        _ => 0.7,
    }
}

/// The width of one line in [`FONT`], in the unit of `size`.
pub(crate) fn text_width(text: &str, size: f64) -> f64 {
    text.chars().map(advance).sum::<f64>() * size
}

/// `text`, or as much of it as fits in `width` with an ellipsis.
pub(crate) fn shorten(text: &str, size: f64, width: f64) -> String {
    if text_width(text, size) <= width {
        return text.into();
    }
    let mut room = width - text_width("…", size);
    let fits = |char: &char| {
        room -= advance(*char) * size;
        room >= 0.0
    };
    text.chars().take_while(fits).collect::<String>().trim_end().to_owned() + "…"
}

/// Breaks `text` into lines no wider than `width`: at spaces, between Chinese characters, and
/// inside a word that is too long for a line of its own.
pub(crate) fn wrap(text: &str, size: f64, width: f64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    // Where `line` may be broken, if it must be.
    let mut seam = 0;
    for char in text.split_whitespace().collect::<Vec<_>>().join(" ").chars() {
        let is_wide = char.width() == Some(2) && !"，。、；：？！）」》".contains(char);
        if char == ' ' || is_wide {
            seam = line.len();
        }
        if !line.is_empty() && text_width(&line, size) + advance(char) * size > width {
            let rest = line.split_off(if seam > 0 { seam } else { line.len() });
            lines.push(line.trim_end().to_owned());
            (line, seam) = (rest.trim_start().to_owned(), 0);
        }
        if char != ' ' || !line.is_empty() {
            line.push(char);
        }
        // The hyphens of a name such as `no-lost-update` serve when no space does.
        if matches!(char, '-' | '_' | '/') && !line.contains(' ') && line.len() > 2 {
            seam = line.len();
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

/// `text` with a space for each character that XML cannot hold or that would break the line.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|char: char| char.is_control() || matches!(char, '\u{fffe}' | '\u{ffff}'), " ")
}

/// `text` as the content of an XML element or attribute.
pub(crate) fn escape(text: &str) -> String {
    let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#39;")];
    entities.iter().fold(printable(text), |text, (char, entity)| text.replace(char, entity))
}
