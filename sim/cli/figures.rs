//! How figures look, and the files that hold them.

use super::{Failure, out::Out};
#[cfg(feature = "png")]
use crate::render::png::{SCALE, Typeset};
use crate::render::style::{Figure, Style, Theme};
use std::{collections::BTreeSet, ops::RangeInclusive};

const WIDTHS: RangeInclusive<u32> = 640..=8000;
const HEIGHTS: RangeInclusive<u32> = 300..=8000;
const SLIDE_WIDTH: u32 = 1280;
/// At four bytes each, with a suffix, this is within every file system's 255 bytes.
const LONGEST_NAME: usize = 56;

/// The command that takes these must have an argument called `out`.
#[derive(clap::Args)]
pub(super) struct FigureArgs {
    /// Write each figure as PNG too
    #[cfg(feature = "png")]
    #[arg(long, requires = "out")]
    png: bool,
    /// The size of figures in pixels: 1600, or 1600x900 [default: 1100, and as tall as needed; slides 1280x720]
    #[arg(long, value_name = "WIDTH[xHEIGHT]", requires = "out", value_parser = size)]
    size: Option<(u32, Option<u32>)>,
    /// The colours of figures [default: light]
    #[arg(long, value_enum, requires = "out")]
    theme: Option<Theme>,
}

fn size(text: &str) -> Result<(u32, Option<u32>), String> {
    let side = |text: &str, name: &str, range: RangeInclusive<u32>| {
        text.parse().ok().filter(|pixels| range.contains(pixels)).ok_or_else(|| {
            let (least, most) = range.into_inner();
            format!("the {name} must be from {least} to {most} pixels; write 1600, or 1600x900")
        })
    };
    let (width, height) = text.split_once('x').map_or((text, None), |it| (it.0, Some(it.1)));
    let height = height.map(|height| side(height, "height", HEIGHTS)).transpose()?;
    Ok((side(width, "width", WIDTHS)?, height))
}

impl FigureArgs {
    pub fn style(&self) -> Style {
        let (width, height) = self.size.unwrap_or((Style::default().width, None));
        Style { theme: self.theme.unwrap_or_default(), width, height }
    }

    /// Writes each figure as `NAME.svg` after `prefix`, and as PNG if that was asked for.
    pub fn save(&self, out: &mut Out, prefix: &str, figures: &[Figure]) -> Result<(), Failure> {
        let mut names = Names::default();
        let paths =
            figures.iter().map(|figure| (prefix.to_owned() + &names.claim(&figure.name), figure));
        let paths: Vec<_> = paths.collect();
        for (path, figure) in &paths {
            out.write(&format!("{path}.svg"), &figure.svg)?;
        }
        #[cfg(feature = "png")]
        if self.png {
            save_as_png(out, &paths, SCALE)?;
        }
        Ok(())
    }

    /// A slide has exactly the size that is given, and 16:9 where that leaves its height open.
    pub fn slide_style(&self) -> Style {
        let (width, height) = self.size.unwrap_or((SLIDE_WIDTH, None));
        Style { width, height: height.or(Some(width * 9 / 16)), ..self.style() }
    }
}

/// Writes `slides/01.svg` and on, each as PNG too, and all as `slides.pdf`.
pub(super) fn save_slides(out: &mut Out, title: &str, slides: &[Figure]) -> Result<(), Failure> {
    let paths: Vec<_> =
        slides.iter().map(|slide| (format!("slides/{}", slide.name), slide)).collect();
    for (path, slide) in &paths {
        out.write(&format!("{path}.svg"), &slide.svg)?;
    }
    #[cfg(feature = "png")]
    {
        let pages = save_as_png(out, &paths, 1.0)?;
        out.write("slides.pdf", crate::render::pdf::pdf(title, &pages))?;
    }
    #[cfg(not(feature = "png"))]
    let _ = title;
    Ok(())
}

#[cfg(feature = "png")]
fn save_as_png(
    out: &mut Out,
    figures: &[(String, &Figure)],
    scale: f32,
) -> Result<Vec<Typeset>, Failure> {
    let mut all = Vec::new();
    for (path, figure) in figures {
        let failure = |why| Failure {
            message: format!("cannot make {path}.png: {why}; this is a bug in splitbrain"),
            status: 3,
        };
        let typeset = Typeset::new(&figure.svg).map_err(failure)?;
        out.write(&format!("{path}.png"), typeset.png(scale).map_err(failure)?)?;
        all.push(typeset);
    }
    let missing: BTreeSet<_> = all.iter().flat_map(|typeset| &typeset.missing).collect();
    if !missing.is_empty() {
        let some: Vec<_> = missing.iter().take(8).map(|char| format!("{char:?}")).collect();
        super::progress::note(&format!(
            "warning: no font here has {}, so the PNG files show boxes; install one that \
             does (for Chinese, Noto Sans CJK), or use the SVG files",
            some.join(", ")
        ));
    }
    Ok(all)
}

/// Names for the entries of one folder. None leaves the folder, hides, or reads as a flag or a
/// formula, and no two are alike, even where the file system ignores case.
#[derive(Default)]
pub(super) struct Names(BTreeSet<String>);

impl Names {
    pub fn claim(&mut self, wanted: &str) -> String {
        let words = wanted.split(|char: char| !char.is_alphanumeric() && char != '_');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let stem: String = match words.is_empty() {
            true => "unnamed".into(),
            false => words.join("-").chars().take(LONGEST_NAME).collect(),
        };
        let (mut name, mut copies) = (stem.clone(), 1);
        while !self.0.insert(name.to_lowercase()) {
            copies += 1;
            name = format!("{stem}-{copies}");
        }
        name
    }
}
