//! How each metric is spread over the seeds, variant by variant.

use super::{
    Metrics,
    page::{Page, Swatch},
    rows::{self, Column},
    scale::{Scale, extremes, round_step},
};
use crate::{
    explore::{MetricResult, ScenarioResult},
    kernel::Unit,
    render::{
        canvas::{Area, Canvas, Font},
        style::{Figure, Style},
        tables::{Columns, numbers::quantity},
    },
};

const TELLING: usize = 4;
const MOST_BINS: f64 = 50.0;
const MEAN_SHAPE: usize = 2;

/// Bins of one width that every variant shares.
struct Bins {
    low: f64,
    width: f64,
    count: usize,
    /// Every value is a whole number, and stands in the middle of its unit.
    is_whole: bool,
}

pub(super) fn distributions(
    style: &Style,
    page: Page,
    run: &ScenarioResult,
    which: Metrics,
) -> Option<Figure> {
    let results = |name| run.variants.iter().filter_map(move |it| it.summary.metric(name));
    let mut names = Columns::of(run.variants.iter().map(|variant| &variant.summary)).metrics;
    if which == Metrics::Telling {
        names.retain(|name| {
            let [low, high] = extremes(results(*name).filter_map(|metric| metric.mean));
            high - low > 0.2 * high.abs().max(low.abs())
        });
        names.truncate(TELLING);
    }
    let is_idle = |name: &&str| {
        run.variants
            .iter()
            .filter_map(|it| it.summary.metric(name))
            .all(|it| it.min.unwrap_or(0.0) == 0.0 && it.max.unwrap_or(0.0) == 0.0)
    };
    let (idle, names): (Vec<_>, Vec<_>) = names.into_iter().partition(is_idle);
    if names.is_empty() {
        return None;
    }
    let page = if idle.is_empty() {
        page
    } else {
        page.note(format!("Always zero: {}.", idle.join(", ")))
    };
    let bins: Vec<_> = names.iter().map(|name| Bins::over(results(*name))).collect();
    let column = |(name, bins): (&&str, &Bins)| {
        let unit = run.variants.iter().find_map(|it| Some(it.summary.metric(name)?.unit));
        let ends = [bins.low, bins.low + bins.width * bins.count as f64];
        let scale = Scale::linear(ends, unit.unwrap_or(Unit::Count)).whole_if(bins.is_whole);
        Column { title: name.to_string(), scale, axis: "value in one run".into() }
    };
    let panels: Vec<_> = names.iter().zip(&bins).map(column).collect();
    let palette = style.palette();
    let figure = page.key(Swatch::Fill(palette.series(5)), "seeds with that value")
        .key(Swatch::Marker(MEAN_SHAPE, palette.text), "mean")
        .note("Each histogram is scaled to its tallest bar. The range in brackets is from the least value to the greatest.")
        .draw(style, "metrics", |canvas, area| {
            rows::draw(canvas, area, &run.headings(), &panels, |panel, row, cell| {
                let metric = run.variants[row].summary.metric(names[panel]);
                histogram(canvas, cell, metric, &bins[panel], &panels[panel].scale);
            })
        });
    Some(figure)
}

fn histogram(
    canvas: &Canvas,
    cell: Area,
    metric: Option<&MetricResult>,
    bins: &Bins,
    scale: &Scale,
) {
    let (palette, corner) = (canvas.palette, (cell.left, cell.top + 12.0));
    let Some(metric @ &MetricResult { mean: Some(mean), min: Some(min), max: Some(max), unit, .. }) =
        metric
    else {
        return canvas.text("no value", corner, Font::new(12.0, palette.muted));
    };
    let words = match [mean, min, max].map(|value| quantity(value, unit)) {
        [mean, ..] if min == max => format!("always {mean}"),
        [mean, min, max] => format!("{mean} ({min} to {max})"),
    };
    let font = Font::new(12.0, palette.text);
    canvas.text(&font.shorten(&words, cell.width + 22.0), corner, font);

    let track = cell.inset([0.0, 22.0, 0.0, 10.0]);
    let x = track.left + scale.share(mean) * track.width;
    canvas.marker((x, track.bottom() + 5.0), MEAN_SHAPE, palette.text);
    if min == max {
        return canvas.rectangle(Area { left: x - 2.0, width: 4.0, ..track }, palette.series(5));
    }
    let counts = bins.counts(metric, [min, max]);
    let tallest = extremes(counts.iter().copied())[1];
    let width = track.width / counts.len() as f64;
    for (index, count) in counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
        // A rare value is often the one that matters, so it stays visible.
        let height = (count / tallest * track.height).max(1.5);
        let bar =
            Area::new(track.left + index as f64 * width, track.bottom() - height, width, height);
        let gap = ((width - 14.0) / 2.0).max(0.25);
        canvas.rectangle(bar.inset([gap, 0.0, gap, 0.0]), palette.series(5));
    }
}

impl Bins {
    fn over<'a>(metrics: impl Iterator<Item = &'a MetricResult> + Clone) -> Self {
        let ends = metrics.clone().flat_map(|metric| [metric.min, metric.max]).flatten();
        let edges = metrics.clone().flat_map(|metric| metric.histogram.buckets().map(|it| it.0));
        let is_whole = metrics.clone().all(|metric| metric.unit == Unit::Count)
            && ends.clone().chain(edges).all(|value| value.fract() == 0.0);
        let [low, high] = Scale::fitted(extremes(ends), Unit::Count).ends();
        let width = round_step((high - low) / MOST_BINS);
        let (low, high, width) = match is_whole {
            true => (low - 0.5, high + 0.5, width.max(1.0)),
            false => (low, high, width),
        };
        Self { low, width, count: (((high - low) / width - 1e-6).ceil() as usize).max(1), is_whole }
    }

    /// A summary's buckets keep two digits. One that is wider than a bin is spread evenly.
    fn counts(&self, metric: &MetricResult, [min, max]: [f64; 2]) -> Vec<f64> {
        let mut counts = vec![0.0; self.count];
        let place = |value: f64| ((value - self.low) / self.width).clamp(0.0, self.count as f64);
        for (from, to, seeds) in metric.histogram.buckets() {
            let (from, to) = match self.is_whole {
                true => (from.max(min) - 0.5, (to - 1.0).max(from).min(max) + 0.5),
                false => (from.max(min), to.min(max)),
            };
            let (from, to) = (place(from) + 1e-6, place(to) - 1e-6);
            if to <= from {
                counts[(from as usize).min(self.count - 1)] += seeds as f64;
                continue;
            }
            for (bin, count) in counts.iter_mut().enumerate() {
                let overlap = to.min(bin as f64 + 1.0) - from.max(bin as f64);
                *count += seeds as f64 * overlap.max(0.0) / (to - from);
            }
        }
        counts
    }
}
