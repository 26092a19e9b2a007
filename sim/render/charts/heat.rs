//! Heat maps of a sweep over two settings.

use super::{
    axes::Axes,
    page::{Page, columns, tile},
    reading::Reading,
    scale::Scale,
    sweep::{Setting, range},
    whole_percent,
};
use crate::{
    explore::{Point, SweepResult, SweptVariant},
    render::{
        canvas::{Area, Canvas, Font},
        style::{Colour, Figure, Palette, Style},
        tables::numbers::{bound, quantity},
    },
};

/// The width of the colour bar with its labels.
const BAR: f64 = 66.0;
const NUMBER_SIZE: f64 = 10.0;

/// A map for each reading and variant. The maps of one reading share their colours.
pub(super) fn maps(
    style: &Style,
    name: &str,
    page: Page,
    sweep: &SweepResult,
    readings: &[Reading],
) -> Figure {
    let counts = [0, 1].map(|axis| sweep.axes[axis].values.len());
    // The setting with more values runs across.
    let (across, down, strides) =
        if counts[0] >= counts[1] { (0, 1, [counts[1], 1]) } else { (1, 0, [1, counts[1]]) };
    let [across, down] = [across, down].map(|axis| Setting::evenly(&sweep.axes[axis]));
    let panels =
        readings.iter().flat_map(|it| sweep.variants.iter().map(move |variant| (it, variant)));
    let panels: Vec<(&Reading, &SweptVariant)> = panels.collect();

    let samples = panels.iter().flat_map(|(reading, variant)| {
        variant.points.iter().map(move |point| (reading, reading.sample(&point.summary)))
    });
    let rates = samples.clone().filter(|(reading, _)| !matches!(reading, Reading::Mean(..)));
    let errors = rates.filter_map(|(_, sample)| sample);
    let error = errors.map(|it| (it.interval[1] - it.value).max(it.value - it.interval[0]));
    let mut page = page;
    if let Some(error) = error.reduce(f64::max) {
        let error = bound(error, 2).replace('%', "");
        page = page.note(format!(
            "Each share is within {error} percentage points, at 95% confidence. A dot marks a share of none."
        ));
    }
    if samples.clone().any(|(_, sample)| sample.is_none()) {
        page = page.note("A dash marks a point with nothing to measure.");
    }

    page.draw(style, name, |canvas, area| {
        let least = (across.order.len() as f64 * 14.0).clamp(300.0, 700.0) + 2.0 * BAR;
        let per_row = columns(sweep.variants.len().max(readings.len()), area.width, least);
        let height = (down.order.len() as f64 * 30.0).clamp(130.0, 330.0) + 76.0;
        tile(area, &panels, per_row, height, |(reading, variant), tile| {
            canvas.heading(&format!("{}: {}", variant.heading.name, reading.title()), tile);
            let tile = tile.inset([0.0, 0.0, BAR - 14.0, 0.0]);
            let axes = Axes::new(canvas, tile, [&across.axis, &down.axis]);
            let scale = Scale::from_zero(range(sweep, reading), reading.unit());
            let value = |point: &Point| reading.sample(&point.summary).map(|sample| sample.value);
            let numbers = variant.points.iter().map(|point| words(reading, value(point)));
            let widest = Font::new(NUMBER_SIZE, canvas.palette.text).widest(numbers);
            for (column, x) in across.order.iter().zip(&across.places) {
                for (row, y) in down.order.iter().zip(&down.places) {
                    let (top, bottom) = (axes.y(y + 0.5), axes.y(y - 0.5));
                    let place = Area { top, height: bottom - top, ..axes.span(x - 0.5, x + 0.5) };
                    let point = &variant.points[column * strides[0] + row * strides[1]];
                    cell(canvas, place, reading, value(point), &scale, widest);
                }
            }
            colour_bar(canvas, axes.area, reading, &scale);
        })
    })
}

/// From the background to a strong colour and on towards the text's, so that it reads in grey.
fn heat(palette: &Palette, reading: &Reading, share: f64) -> Colour {
    let hue =
        if matches!(reading, Reading::Rate(_)) { palette.violated } else { palette.series(0) };
    match share {
        ..=0.0 => palette.panel,
        // The least that is not nothing must not look like nothing.
        ..0.75 => palette.tint(hue, 0.16 + 0.84 * share / 0.75),
        _ => hue.towards(palette.text, 1.6 * (share - 0.75)),
    }
}

fn words(reading: &Reading, value: Option<f64>) -> String {
    match (value, reading) {
        (None, _) => "–".into(),
        (Some(value), Reading::Mean(_, unit)) => quantity(value, *unit),
        (Some(0.0), _) => "·".into(),
        (Some(value), _) => whole_percent(value),
    }
}

/// `widest` is the width of the map's longest number. Numbers in only the cells where they happen
/// to fit would look like a pattern.
fn cell(
    canvas: &Canvas,
    place: Area,
    reading: &Reading,
    value: Option<f64>,
    scale: &Scale,
    widest: f64,
) {
    let palette = canvas.palette;
    let fill = value.map_or(palette.background, |it| heat(palette, reading, scale.share(it)));
    let gap = if place.width.min(place.height) > 8.0 { 0.5 } else { 0.0 };
    canvas.rectangle(place.inset([gap; 4]), fill);
    let words = words(reading, value);
    let width = if words == "·" || words == "–" { 8.0 } else { widest + 2.0 };
    if place.height >= 12.0 && place.width >= width {
        canvas.text(&words, place.centre(), Font::new(NUMBER_SIZE, palette.ink_on(fill)).centred());
    }
}

fn colour_bar(canvas: &Canvas, map: Area, reading: &Reading, scale: &Scale) {
    const STEPS: u32 = 20;
    let bar = Area { left: map.right() + 10.0, width: 10.0, ..map };
    for step in 0..STEPS {
        let height = bar.height * f64::from(STEPS - step) / f64::from(STEPS);
        let share = (f64::from(step) + 0.5) / f64::from(STEPS);
        canvas.rectangle(Area { height, ..bar }, heat(canvas.palette, reading, share));
    }
    let small = Font::new(11.0, canvas.palette.muted);
    for (share, label) in scale.ticks_down(bar.height, small) {
        let at = (bar.right() + 4.0, bar.bottom() - share * bar.height);
        canvas.text(&small.shorten(&label, BAR - 4.0), at, small);
    }
}
