//! The window of vulnerability: how a run ends, by the event at which a fault lands.

use super::{
    canvas::{Area, Canvas, Type},
    page::{GUTTER, Page, Swatch, columns},
    scale::{Scale, extremes},
};
use crate::{
    explore::{Ending, ScanPoint, ScanResult, ScannedVariant},
    kernel::{Time, Unit},
    render::{
        style::{Colour, Figure, Palette, Style},
        tables::{self, distinct, numbers::counted},
    },
};
use std::collections::BTreeSet;

/// Up to this many points are listed one by one. More are drawn against time.
const LISTED: usize = 40;
const ROW: f64 = 22.0;

/// The endings that occur, and how each is drawn. Those with a violation have warm colours.
struct Endings(Vec<(String, Colour)>);

impl Endings {
    fn of(scan: &ScanResult, palette: &Palette) -> Self {
        let points = scan.variants.iter().flat_map(|variant| &variant.points);
        let all =
            distinct(points.map(|it| (tables::ending(&it.ending), it.ending.violated.is_empty())));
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
    let is_listed = scan.variants.iter().all(|variant| variant.points.len() <= LISTED);
    if !is_listed {
        let key = endings.0.iter().enumerate();
        page.key.extend(
            key.map(|(shape, (words, colour))| (Swatch::Marker(shape, *colour), words.clone())),
        );
    }
    let each = if is_listed { "row" } else { "mark" };
    page.note(format!(
        "Each {each} is one run, in which the fault lands just after that event. ✗ names the invariants that the run breaks."
    ))
    .draw(style, "scan", |canvas, area| {
        let across = if is_listed { columns(scan.variants.len(), area.width, 500.0) } else { 1 };
        let width = (area.width + GUTTER) / across as f64 - GUTTER;
        let mut top = area.top;
        for variants in scan.variants.chunks(across) {
            let bottoms = variants.iter().enumerate().map(|(index, variant)| {
                let place = Area::new(area.left + index as f64 * (width + GUTTER), top, width, 0.0);
                let place = Area { top: heading(canvas, place, variant), ..place };
                let draw = if is_listed { list } else { strips };
                draw(canvas, place, &variant.points, &endings)
            });
            top = bottoms.fold(top, f64::max) + 18.0;
        }
        top - 18.0
    })
}

fn heading(canvas: &Canvas, place: Area, variant: &ScannedVariant) -> f64 {
    let palette = canvas.palette;
    let (strong, small) = (Type::new(14.0, palette.text).bold(), Type::new(12.0, palette.muted));
    let name = strong.wrap(&variant.heading.name, place.width, 1);
    let top = canvas.lines(&name, (place.left, place.top), strong);
    let broken = variant.points.iter().filter(|point| !point.ending.violated.is_empty()).count();
    let summary = format!(
        "A violation at {broken} of {}. Without the {}: {}",
        counted(variant.points.len() as u64, "point"),
        variant.kind,
        tables::ending(&variant.baseline)
    );
    canvas.lines(&small.wrap(&summary, place.width, 2), (place.left, top), small) + 6.0
}

/// A row for each event. Neighbours that end alike share one block: a window.
fn list(canvas: &Canvas, place: Area, points: &[ScanPoint], endings: &Endings) -> f64 {
    let palette = canvas.palette;
    let (plain, small) = (Type::new(12.0, palette.text), Type::new(12.0, palette.muted));
    let time = |point: &ScanPoint| format!("{:#}", Time::micros(point.time_us));
    let times = small.widest(points.iter().map(time));
    let block = (plain.widest(endings.0.iter().map(|it| &it.0)) + 20.0).min(place.width * 0.42);
    let (left, split) = (place.left + times + 10.0, place.right() - block);

    let mut top = place.top;
    for window in
        points.chunk_by(|one, other| endings.look(&one.ending) == endings.look(&other.ending))
    {
        let ending = &window[0].ending;
        let colour = endings.look(ending).1;
        let words = plain.wrap(&tables::ending(ending), block - 16.0, 4);
        let words_height = words.len() as f64 * plain.line_height();
        let height = (window.len() as f64 * ROW).max(words_height + 5.0);
        let strength = if ending.violated.is_empty() { 0.07 } else { 0.16 };
        canvas.fill(
            Area { top, height, ..place }.inset([-4.0, 0.0, 0.0, 0.0]),
            palette.tint(colour, strength),
        );
        canvas.fill(Area::new(split, top, block, height), palette.tint(colour, 2.2 * strength));
        canvas.fill(Area::new(split, top, 4.0, height), colour);
        canvas.lines(&words, (split + 12.0, top + (height - words_height) / 2.0), plain);
        for (row, point) in window.iter().enumerate() {
            let y = top + (row as f64 + 0.5) * height / window.len() as f64;
            canvas.text(&time(point), (place.left + times, y), small.right());
            let event = format!("{} {}", point.node, point.text);
            canvas.text(&plain.shorten(&event, split - left - 6.0), (left, y), plain);
        }
        top += height + 2.0;
    }
    top
}

/// A row for each kind of event, with a mark at each time that it happens.
fn strips(canvas: &Canvas, place: Area, points: &[ScanPoint], endings: &Endings) -> f64 {
    let palette = canvas.palette;
    let (plain, small) = (Type::new(12.0, palette.text), Type::new(12.0, palette.muted));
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
