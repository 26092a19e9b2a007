//! Charts with a row for each variant, and a panel for each thing measured.

use super::{page::columns, scale::Scale};
use crate::{
    explore::VariantHeading,
    render::canvas::{Area, Canvas, Font},
};

const LEAST_PANEL: f64 = 175.0;
const GUTTER: f64 = 38.0;
const HEAD: f64 = 26.0;
const FOOT: f64 = 44.0;
/// Descriptions are shown if this much is left for them.
const DESCRIPTION: f64 = 270.0;

pub(super) struct Column {
    pub title: String,
    pub scale: Scale,
    pub axis: String,
}

/// `cell` is given the numbers of a column and a variant. Its area's upper part has no grid, and
/// is for a line of text.
pub(super) fn draw(
    canvas: &Canvas,
    area: Area,
    variants: &[&VariantHeading],
    panels: &[Column],
    cell: impl Fn(usize, usize, Area),
) -> f64 {
    let palette = canvas.palette;
    let (strong, small) = (Font::new(14.0, palette.text).bold(), Font::new(12.0, palette.muted));
    let names = strong.widest(variants.iter().map(|it| &it.name)).min(area.width * 0.3);
    let across = columns(panels.len(), area.width - names - 3.0 * GUTTER, LEAST_PANEL);
    let bands = panels.len().div_ceil(across);
    let spare = area.width - across as f64 * (LEAST_PANEL + GUTTER) - GUTTER;
    let is_described =
        bands == 1 && spare >= DESCRIPTION && variants.iter().any(|it| !it.description.is_empty());
    let margin = if is_described { spare.min(area.width * 0.36).max(names) } else { names };

    let label = |variant: &&VariantHeading| {
        let description = if is_described { variant.description.as_str() } else { "" };
        (strong.wrap(&variant.name, margin, 2), small.wrap(description, margin, 4))
    };
    let labels: Vec<_> = variants.iter().map(label).collect();
    let text_height = |(name, description): &(Vec<String>, Vec<String>)| {
        name.len() as f64 * strong.line_height() + description.len() as f64 * small.line_height()
    };
    let share = (area.height / bands as f64 - HEAD - FOOT) / variants.len() as f64;
    let height = labels.iter().map(|it| text_height(it) + 12.0).fold(share.max(50.0), f64::max);
    let left = area.left + margin + GUTTER;
    let width = (area.right() - 16.0 - left + GUTTER) / across as f64 - GUTTER;

    let mut top = area.top;
    for (band, panels) in panels.chunks(across).enumerate() {
        let row_top = |row: usize| top + HEAD + row as f64 * height;
        let bottom = row_top(variants.len());
        for (row, label) in labels.iter().enumerate() {
            if row % 2 == 0 {
                let stripe = Area::new(area.left - 8.0, row_top(row), area.width + 16.0, height);
                canvas.rectangle(stripe, palette.panel);
            }
            let y = row_top(row) + (height - text_height(label)) / 2.0;
            let y = canvas.lines(&label.0, (area.left, y), strong);
            canvas.lines(&label.1, (area.left, y), small);
        }
        for (index, panel) in panels.iter().enumerate() {
            let left = left + index as f64 * (width + GUTTER);
            let title = strong.shorten(&panel.title, width + GUTTER - 8.0);
            canvas.text(&title, (left, top + 11.0), strong);
            let ticks = panel.scale.ticks_across(width, small);
            for (share, label) in &ticks {
                // The labels at the ends stay clear of the next panel's.
                let reach = (small.width(label) / 2.0 - 15.0).max(0.0).min(width / 2.0);
                let x = left + (share * width).clamp(reach, width - reach);
                canvas.text(label, (x, bottom + 11.0), small.centred());
            }
            let axis = small.shorten(&panel.axis, width);
            canvas.text(&axis, (left + width / 2.0, bottom + 28.0), small.centred());
            for row in 0..variants.len() {
                let inner = height.min(80.0);
                let place = Area::new(left, row_top(row) + (height - inner) / 2.0, width, inner);
                for (share, _) in &ticks {
                    let x = left + share * width;
                    let ends = [(x, place.top + 22.0), (x, place.bottom() - 2.0)];
                    canvas.line(&ends, palette.grid, 1.0);
                }
                cell(band * across + index, row, place);
            }
        }
        top = bottom + FOOT;
    }
    top
}
