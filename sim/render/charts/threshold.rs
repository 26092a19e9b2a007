//! The values that `threshold` tried, and where the rate crosses the limit.

use super::{
    axes::{Axes, Axis, Sample},
    in_words,
    page::{Page, Swatch, columns, tile},
    reading::Reading,
    scale::{Scale, extremes},
};
use crate::{
    explore::{Doubt, Point, Rate, Side, ThresholdResult, ThresholdVariant, quantity},
    kernel::Unit,
    render::{
        canvas::{Canvas, Font},
        style::{Figure, Style},
        tables,
    },
};

const SEEN: usize = 0;
const UNSEEN: usize = 4;
const STRENGTH: f64 = 0.14;
/// A risk that is this much under the limit is off the scale, which it would squash.
const DEPTH: f64 = 1e4;

pub(super) fn threshold(style: &Style, page: Page, result: &ThresholdResult) -> Figure {
    let palette = style.palette();
    let limit = tables::limit(result);
    let (unseen, rates) = match result.per {
        Some(_) => ("no violation found", tables::risk::ASSUMPTIONS),
        None => (
            "no violation: the rate is below this",
            "Rates are per run, given the faults injected.",
        ),
    };
    let tried = || result.variants.iter().flat_map(|variant| samples(result, variant));
    let mut page = page.key(Swatch::Marker(SEEN, palette.violated), "rate, with its 95% interval");
    if tried().any(|(_, sample, _)| sample.value == 0.0) {
        page = page.key(Swatch::Marker(UNSEEN, palette.held), unseen);
    }
    if tried().any(|(_, sample, _)| is_off_scale(result, sample.value)) {
        page = page.key(Swatch::Marker(UNSEEN, palette.muted), "below the scale");
    }
    page = page.key(Swatch::Dashes(palette.text), format!("the limit, {limit}")).note(format!(
        "{rates} Only the values tried are known, and those far from the limit needed fewer seeds."
    ));
    let risks =
        result.variants.iter().flat_map(|it| &it.points).filter_map(|it| it.risk.as_deref());
    let shown = || tried().filter(|(_, sample, _)| !is_off_scale(result, sample.value));
    if shown().any(|(_, sample, is_reliable)| sample.value > 0.0 && !is_reliable) {
        page = page.key(Swatch::Marker(SEEN, palette.muted), "an estimate not to rely on");
    }
    if result.variants.iter().any(|variant| variant.crossing.is_some()) {
        page = page.key(Swatch::Fill(palette.tint(palette.held, STRENGTH)), "under the limit");
    }
    if result.variants.iter().any(|variant| !variant.monotonic) {
        page = page.note("A rate that is not monotonic was seen both to rise and to fall.");
    }

    let unit = quantity(&result.from).map_or(Unit::Count, |(unit, _)| unit);
    let ends = [&result.from, &result.to].into_iter().filter_map(quantity).map(|it| it.1);
    let ends = extremes(ends.chain(tried().map(|(place, ..)| place)));
    let scale = match ends[0] > 0.0 && ends[1] > 100.0 * ends[0] {
        true => Scale::logarithmic(ends, unit),
        false => Scale::linear(ends, unit).whole_if(tried().all(|it| it.0.fract() == 0.0)),
    };
    let across = Axis::new(&in_words(&result.path), scale);
    let rates = shown().flat_map(|(_, sample, _)| sample.interval).chain([result.max_rate / 2.0]);
    let down = match result.per {
        Some(per) => {
            let title = format!("violations {}", tables::risk::per(per, risks));
            Axis::new(&title, Scale::of_risks(rates.chain([result.max_rate * 2.0])))
        }
        None => {
            let least = extremes(rates.filter(|rate| *rate > 0.0))[0].clamp(1e-12, 0.1);
            Axis::new("share of seeds", Scale::logarithmic([least, 1.0], Unit::Fraction).rounded())
        }
    };

    page.draw(style, "threshold", |canvas, area| {
        let per_row = columns(result.variants.len(), area.width, 440.0);
        tile(area, &result.variants, per_row, 360.0, |variant, tile| {
            let doubt = if variant.monotonic { "" } else { " (not monotonic)" };
            canvas.heading(&format!("{}{doubt}", variant.heading.name), tile);
            let plain = Font::new(13.0, palette.text);
            let answer = plain.wrap(&tables::answer(result, variant), tile.width, 2);
            canvas.lines(&answer, (tile.left, tile.top + 21.0), plain);
            let axes = Axes::new(canvas, tile.inset([0.0, 34.0, 0.0, 0.0]), [&across, &down]);
            panel(canvas, &axes, result, variant, ends);
        })
    })
}

/// Each value tried, with its rate and whether that is to be relied on. A risk with no violation
/// has no height, and is put at zero.
fn samples(result: &ThresholdResult, variant: &ThresholdVariant) -> Vec<(f64, Sample, bool)> {
    let sample = |point: &Point| match point.risk.as_ref().zip(result.per) {
        Some((risk, _)) if risk.doubts.contains(&Doubt::Untested) => None,
        Some((risk, per)) => {
            let Rate { estimate: value, interval } = risk.rate(per);
            Some((
                Sample { value, interval: if value > 0.0 { interval } else { [0.0; 2] } },
                risk.reliable,
            ))
        }
        None => Some((Reading::Rate(&result.invariant).sample(&point.summary)?, true)),
    };
    let place = |point: &Point| {
        let (sample, is_reliable) = sample(point)?;
        Some((quantity(&point.values[0])?.1, sample, is_reliable))
    };
    variant.points.iter().filter_map(place).collect()
}

fn is_off_scale(result: &ThresholdResult, rate: f64) -> bool {
    result.per.is_some() && rate > 0.0 && rate < result.max_rate / DEPTH
}

fn panel(
    canvas: &Canvas,
    axes: &Axes,
    result: &ThresholdResult,
    variant: &ThresholdVariant,
    ends: [f64; 2],
) {
    let palette = canvas.palette;
    let crossing = variant.crossing.as_ref();
    let crossing = crossing.and_then(|it| Some((quantity(&it.value)?.1, it.side)));
    if let Some((value, side)) = crossing {
        let end = if side == Side::AtLeast { ends[1] } else { ends[0] };
        canvas.rectangle(axes.span(value, end), palette.tint(palette.held, STRENGTH));
    }
    axes.grid();
    let y = axes.y(result.max_rate);
    canvas.dashes([(axes.area.left, y), (axes.area.right(), y)], palette.text);
    for (place, Sample { value, interval }, is_reliable) in samples(result, variant) {
        let x = axes.x(place);
        if is_off_scale(result, value) {
            canvas.marker((x, axes.area.bottom() - 6.0), UNSEEN, palette.muted);
        } else if value > 0.0 {
            let colour = if is_reliable { palette.violated } else { palette.muted };
            canvas.whisker(interval.map(|end| (x, axes.y(end))), colour);
            canvas.marker((x, axes.y(value)), SEEN, colour);
        } else {
            let y = (axes.y(interval[1]) + 4.0).min(axes.area.bottom() - 6.0);
            canvas.marker((x, y), UNSEEN, palette.held);
        }
    }
}
