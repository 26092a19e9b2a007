//! The window of vulnerability: how a run ends, by the event at which a fault lands.

use super::{
    page::{Page, Swatch},
    scale::{Scale, extremes},
};
use crate::{
    explore::{Ending, ScanPoint, ScanResult, ScannedVariant},
    kernel::Unit,
    render::{
        canvas::{Area, Canvas, Font, Paint},
        style::{Colour, Figure, Palette, Style},
        tables::{self, distinct, numbers::counted},
    },
};
use std::collections::BTreeSet;

/// Up to this many points are listed one by one, or half as many in each of several tables. More
/// are drawn against time.
const LISTED: usize = 40;
const ROW: f64 = 22.0;
const LEAST_COLUMN: f64 = 105.0;
/// The least share of a table's width that its events may have.
const EVENTS_SHARE: f64 = 0.38;
const EVENTS_TITLE: &str = "The fault lands just after";

/// The endings that occur, and how each is drawn. Those with a violation have warm colours.
struct Endings(Vec<(String, Colour)>);

impl Endings {
    fn of(scan: &ScanResult, palette: &Palette) -> Self {
        let all = scan
            .variants
            .iter()
            .flat_map(|it| it.points.iter().map(|point| &point.ending).chain([&it.baseline]));
        let all = distinct(all.map(|ending| (tables::ending(ending), ending.violated.is_empty())));
        let cool = [palette.held, palette.series(0), palette.series(5), palette.muted];
        let warm = [palette.violated, palette.series(1), palette.series(3), palette.series(7)];
        let side = |is_clean: bool, colours: [Colour; 4]| {
            let words = all.iter().filter(move |it| it.1 == is_clean).map(|it| it.0.clone());
            words.zip(colours.into_iter().cycle())
        };
        Self(side(true, cool).chain(side(false, warm)).collect())
    }

    /// An ending's shape and colour.
    fn look(&self, ending: &Ending) -> (usize, Colour) {
        let words = tables::ending(ending);
        let index = self.0.iter().position(|known| known.0 == words).unwrap_or(0);
        (index, self.0[index].1)
    }
}

pub(super) fn scan(style: &Style, mut page: Page, scan: &ScanResult) -> Figure {
    let endings = Endings::of(scan, style.palette());
    let tables = tables_of(&scan.variants, f64::from(style.width));
    let is_listed =
        tables.iter().all(|table| table[0].points.len() <= LISTED / tables.len().min(2));
    if !is_listed {
        let key = endings.0.iter().enumerate();
        page.key.extend(
            key.map(|(shape, (words, colour))| (Swatch::Marker(shape, *colour), words.clone())),
        );
    }
    let each = if is_listed { "row of a column" } else { "mark" };
    page.note(format!(
        "Each {each} is one run, in which the fault lands just after that event. ✗ names the invariants that the run breaks."
    ))
    .draw(style, "scan", |canvas, area| {
        let mut top = area.top;
        if is_listed {
            for variants in &tables {
                top = table(canvas, Area { top, ..area }, variants, &endings) + 18.0;
            }
        } else {
            for variant in &scan.variants {
                top = heading(canvas, Area { top, ..area }, variant);
                top = strips(canvas, Area { top, ..area }, &variant.points, &endings) + 18.0;
            }
        }
        top - 18.0
    })
}

fn heading(canvas: &Canvas, place: Area, variant: &ScannedVariant) -> f64 {
    let palette = canvas.palette;
    let (strong, small) = (Font::new(14.0, palette.text).bold(), Font::new(12.0, palette.muted));
    let name = strong.wrap(&variant.heading.name, place.width, 1);
    let top = canvas.lines(&name, (place.left, place.top), strong);
    let broken = variant.points.iter().filter(|point| !point.ending.violated.is_empty()).count();
    let summary = format!(
        "A violation at {broken} of {}. With no fault: {}",
        counted(variant.points.len() as u64, "point"),
        tables::ending(&variant.baseline)
    );
    canvas.lines(&small.wrap(&summary, place.width, 2), (place.left, top), small) + 6.0
}

fn sentence(point: &ScanPoint) -> String {
    format!("{} {}", point.node, point.text)
}

/// Variants whose runs have the same events share a table, as far as its width allows.
fn tables_of(variants: &[ScannedVariant], width: f64) -> Vec<Vec<&ScannedVariant>> {
    let most = ((width * (1.0 - EVENTS_SHARE) / LEAST_COLUMN) as usize).max(1);
    let mut tables: Vec<Vec<&ScannedVariant>> = Vec::new();
    for variant in variants {
        let has_room = |table: &&mut Vec<&ScannedVariant>| {
            table.len() < most
                && table[0].points.iter().map(sentence).eq(variant.points.iter().map(sentence))
        };
        match tables.iter_mut().find(has_room) {
            Some(table) => table.push(variant),
            None => tables.push(vec![variant]),
        }
    }
    tables
}

/// A row for each event and a column for each variant. Neighbours that end alike share one block:
/// a window.
fn table(canvas: &Canvas, place: Area, variants: &[&ScannedVariant], endings: &Endings) -> f64 {
    let palette = canvas.palette;
    let (plain, strong) = (Font::new(12.0, palette.text), Font::new(12.0, palette.text).bold());
    let events: Vec<_> =
        variants[0].points.iter().map(sentence).chain(["(no fault)".into()]).collect();
    let count = variants.len() as f64;
    let spare = (place.width - count * 200.0).max(place.width * EVENTS_SHARE);
    let margin = (plain.widest(&events) + 16.0).max(place.width * 0.3).min(spare);
    let width = ((place.width - margin) / count).min(320.0);

    let names: Vec<_> =
        variants.iter().map(|it| strong.wrap(&it.heading.name, width - 8.0, 3)).collect();
    let top = place.top
        + names.iter().map(Vec::len).max().unwrap_or(1) as f64 * strong.line_height()
        + 6.0;
    canvas.text(EVENTS_TITLE, (place.left, top - 6.0 - strong.line_height() / 2.0), strong);
    let events: Vec<_> = events.iter().map(|event| plain.wrap(event, margin - 16.0, 2)).collect();
    let row = if events.iter().any(|lines| lines.len() > 1) { ROW + 13.0 } else { ROW };
    for (index, lines) in events.iter().enumerate() {
        let y = top + index as f64 * row;
        canvas.line(&[(place.left, y), (place.left + margin - 4.0, y)], palette.grid, 1.0);
        let padding = (row - lines.len() as f64 * plain.line_height()) / 2.0;
        canvas.lines(lines, (place.left, y + padding), plain);
    }

    for (column, (variant, name)) in variants.iter().zip(&names).enumerate() {
        let left = place.left + margin + column as f64 * width;
        let y = top - 6.0 - name.len() as f64 * strong.line_height();
        canvas.lines(name, (left + width / 2.0, y), strong.centred());
        let windows = variant
            .points
            .chunk_by(|one, other| endings.look(&one.ending) == endings.look(&other.ending));
        let windows = windows.map(|window| (&window[0].ending, window.len()));
        let mut y = top;
        for (ending, rows) in windows.chain([(&variant.baseline, 1)]) {
            let block = Area::new(left, y, width, rows as f64 * row).inset([2.0, 1.0, 2.0, 1.0]);
            window(canvas, block, ending, endings.look(ending).1);
            y += rows as f64 * row;
        }
    }
    top + events.len() as f64 * row
}

fn window(canvas: &Canvas, block: Area, ending: &Ending, colour: Colour) {
    let is_broken = !ending.violated.is_empty();
    canvas.rectangle(block, canvas.palette.tint(colour, if is_broken { 0.4 } else { 0.16 }));
    if is_broken {
        canvas.rectangle(block.inset([0.75; 4]), Paint::stroke(colour, 1.5));
    }
    let font = Font::new(12.0, canvas.palette.text).centred();
    let most = ((block.height / font.line_height()) as usize).max(1);
    let words = font.wrap(&tables::ending(ending), block.width - 8.0, most);
    let (x, y) = block.centre();
    canvas.lines(&words, (x, y - words.len() as f64 * font.line_height() / 2.0), font);
}

/// A row for each font of event, with a mark at each time that it happens.
fn strips(canvas: &Canvas, place: Area, points: &[ScanPoint], endings: &Endings) -> f64 {
    let palette = canvas.palette;
    let (plain, small) = (Font::new(12.0, palette.text), Font::new(12.0, palette.muted));
    let events = distinct(points.iter().map(|point| point.event.as_str()));
    let margin = plain.widest(&events).min(place.width * 0.3);
    let height = events.len() as f64 * ROW;
    let plot = Area { height, ..place }.inset([margin + 16.0, 0.0, 20.0, 0.0]);
    let seconds = |point: &ScanPoint| point.time_us as f64 / 1e6;
    let scale = Scale::from_zero(extremes(points.iter().map(seconds)), Unit::Seconds);

    for (share, label) in scale.ticks_across(plot.width, small) {
        let x = plot.left + share * plot.width;
        canvas.line(&[(x, plot.top), (x, plot.bottom())], palette.grid, 1.0);
        canvas.text(&label, (x, plot.bottom() + 11.0), small.centred());
    }
    canvas.text("true time of the event", (plot.centre().0, plot.bottom() + 29.0), plain.centred());
    for (row, event) in events.iter().enumerate() {
        let y = plot.top + (row as f64 + 0.5) * ROW;
        canvas.text(&plain.shorten(event, margin), (place.left + margin, y), plain.right());
        canvas.line(&[(plot.left, y), (plot.right(), y)], palette.grid, 1.0);
        // In this order the violations are drawn last, and no mark is drawn twice.
        let marks = points.iter().filter(|point| point.event == *event).map(|point| {
            (endings.look(&point.ending).0, (scale.share(seconds(point)) * plot.width) as u32)
        });
        for (shape, x) in marks.collect::<BTreeSet<_>>() {
            canvas.marker((plot.left + f64::from(x), y), shape, endings.0[shape].1);
        }
    }
    plot.bottom() + 38.0
}
