//! Rates and metrics against the settings of a sweep.

use super::{
    axes::{Axes, Axis, Sample},
    heat, in_words,
    page::{Page, Swatch, columns, tile},
    reading::Reading,
    scale::{Scale, extremes},
};
use crate::{
    explore::{AxisResult, Summary, SweepResult, Verdict, label},
    kernel::Unit,
    render::{
        style::{Figure, Style},
        tables::Columns,
    },
};

/// Of two settings, the one with fewer values is also drawn as a curve for each, up to this many.
const MOST_CURVES: usize = 8;

/// A setting along an axis.
pub(super) struct Setting {
    pub axis: Axis,
    /// The numbers of its values from left to right, and where each stands.
    pub order: Vec<usize>,
    pub places: Vec<f64>,
    /// Whether there is anything between two values, for a line to pass through.
    is_continuous: bool,
}

impl Setting {
    /// Each value at an equal distance from the last.
    pub fn evenly(setting: &AxisResult) -> Self {
        let mut order: Vec<_> = (0..setting.values.len()).collect();
        let numbers = setting.numbers();
        if let Some((_, numbers)) = &numbers {
            order.sort_by(|&one, &other| numbers[one].total_cmp(&numbers[other]));
        }
        let names = order.iter().map(|&index| label(&setting.values[index])).collect();
        let axis = Axis::new(&in_words(&setting.path), Scale::named(names));
        let places = (0..order.len()).map(|place| place as f64).collect();
        Self { axis, order, places, is_continuous: numbers.is_some() }
    }

    fn new(setting: &AxisResult) -> Self {
        let even = Self::evenly(setting);
        let Some((unit, numbers)) = setting.numbers() else { return even };
        let places: Vec<_> = even.order.iter().map(|&index| numbers[index]).collect();
        let [low, high] = extremes(places.iter().copied());
        // Values such as 1, 10, 100, 1000 would pile up at one end of a linear axis.
        let middle = places[places.len() / 2];
        let is_skewed = (middle - low).min(high - middle) < (high - low) / 6.0;
        let scale = match is_skewed && places.len() > 3 {
            true if low > 0.0 && high > 10.0 * low => Scale::logarithmic([low, high], unit),
            true => {
                let title = format!("{} (not to scale)", in_words(&setting.path));
                return Self { axis: Axis { title, ..even.axis }, ..even };
            }
            false => Scale::linear([low, high], unit),
        };
        let scale = scale.whole_if(places.iter().all(|place| place.fract() == 0.0));
        Self { axis: Axis::new(&in_words(&setting.path), scale), places, ..even }
    }
}

struct Panel {
    title: String,
    down: Axis,
    curves: Vec<Vec<Option<Sample>>>,
}

fn summaries(sweep: &SweepResult) -> impl Iterator<Item = &Summary> + Clone {
    sweep.variants.iter().flat_map(|variant| &variant.points).map(|point| &point.summary)
}

/// The lowest and highest value of a reading anywhere in the sweep.
pub(super) fn range(sweep: &SweepResult, reading: &Reading) -> [f64; 2] {
    extremes(summaries(sweep).filter_map(|summary| Some(reading.sample(summary)?.value)))
}

/// Whether at some point it clearly differs from one variant to another.
fn parts_variants(sweep: &SweepResult, reading: &Reading) -> bool {
    let points = sweep.variants.first().map_or(0, |variant| variant.points.len());
    (0..points).any(|at| {
        let points = sweep.variants.iter().filter_map(|variant| variant.points.get(at));
        let [low, high] =
            extremes(points.filter_map(|it| Some(reading.sample(&it.summary)?.value)));
        high - low > 0.25 * high.abs().max(low.abs())
    })
}

/// `sweep` has the rates that move and the first metrics that do, those first that set variants
/// apart, so that a fix's price stands beside its benefit. `sweep-metrics` has every metric.
pub(super) fn figures(
    style: &Style,
    page: impl Fn(&str) -> Page,
    sweep: &SweepResult,
) -> Vec<Figure> {
    let names = Columns::of(summaries(sweep));
    let having = |verdict, name: &str| {
        summaries(sweep).filter_map(|it| it.invariant(name)).any(|it| it.verdict == verdict)
    };
    let (broken, mut held): (Vec<&str>, Vec<_>) =
        names.invariants.iter().partition(|name| having(Verdict::Violated, name));
    held.retain(|name| having(Verdict::Held, name));
    let metrics = names.metrics.iter().map(|name| Reading::mean(name, summaries(sweep)));
    let metrics: Vec<_> = metrics.collect();
    let outcomes: Vec<_> = names.outcomes.iter().map(|name| Reading::Outcome(name)).collect();

    let mut chief: Vec<_> = broken.iter().map(|name| Reading::Rate(name)).collect();
    let count = match sweep.axes.len() {
        1 => (chief.len() + 1).next_multiple_of(2).max(if chief.is_empty() { 2 } else { 4 }),
        _ => chief.len().max(1),
    };
    let movement = |reading: &Reading| {
        let [low, high] = range(sweep, reading);
        (high - low) / high.abs().max(low.abs())
    };
    let mut moving: Vec<_> = metrics.iter().filter(|metric| movement(metric) > 0.05).collect();
    moving.sort_by_key(|metric| (!parts_variants(sweep, metric), movement(metric) < 0.25));
    chief.extend(moving.into_iter().take(count - broken.len()));
    if chief.is_empty() {
        chief.extend(std::mem::take(&mut held).into_iter().map(Reading::Rate));
    }
    let noted = |mut page: Page| {
        if !broken.is_empty() {
            page = page.note("Rates are per run, given the faults injected.");
        }
        match held.is_empty() {
            true => page,
            false => page.note(format!("No violation at any point: {}.", held.join(", "))),
        }
    };

    let paths: Vec<_> = sweep.axes.iter().map(|axis| axis.path.as_str()).collect();
    let against = |what: &str| page(&format!("{what} against {}", paths.join(" and ")));
    let what = match (chief.first(), chief.last()) {
        (Some(Reading::Mean(..)), _) => "Metrics",
        (_, Some(Reading::Mean(..))) => "Violations and metrics",
        _ => "Violations",
    };
    let draw = if sweep.axes.len() == 1 { by_variant } else { heat::maps };
    let mut figures = vec![draw(style, "sweep", noted(against(what)), sweep, &chief)];
    if sweep.axes.len() == 2 {
        figures.extend(by_setting(style, noted(against(what)), sweep, &chief));
    }
    for (name, what, readings) in
        [("sweep-metrics", "Metrics", &metrics), ("sweep-outcomes", "How runs end,", &outcomes)]
    {
        figures.extend(
            (!readings.is_empty()).then(|| draw(style, name, against(what), sweep, readings)),
        );
    }
    figures
}

/// One setting: a panel for each reading, and a curve for each variant.
fn by_variant(
    style: &Style,
    name: &str,
    page: Page,
    sweep: &SweepResult,
    readings: &[Reading],
) -> Figure {
    let setting = Setting::new(&sweep.axes[0]);
    let panel = |reading: &Reading| {
        let curves = sweep.variants.iter().map(|variant| {
            setting.order.iter().map(|&at| reading.sample(&variant.points[at].summary)).collect()
        });
        Panel { title: reading.title(), down: level(sweep, reading), curves: curves.collect() }
    };
    let names = sweep.variants.iter().map(|variant| variant.heading.name.clone()).collect();
    let panels: Vec<_> = readings.iter().map(panel).collect();
    curves(style, name, page, &setting, names, &panels)
}

/// Two settings: a panel for each variant and reading, and a curve for each value of one setting.
/// Unlike a heat map, this shows the intervals.
fn by_setting(
    style: &Style,
    page: Page,
    sweep: &SweepResult,
    readings: &[Reading],
) -> Option<Figure> {
    let [first, second] = &sweep.axes[..] else { return None };
    let (along, other, strides) = match first.values.len() >= second.values.len() {
        true => (first, second, [second.values.len(), 1]),
        false => (second, first, [1, second.values.len()]),
    };
    if other.values.len() > MOST_CURVES {
        return None;
    }
    let setting = Setting::new(along);
    let mut panels = Vec::new();
    for variant in &sweep.variants {
        panels.extend(readings.iter().map(|reading| {
            let curves = (0..other.values.len()).map(|curve| {
                let points = setting.order.iter().map(|at| at * strides[0] + curve * strides[1]);
                points.map(|point| reading.sample(&variant.points[point].summary)).collect()
            });
            let title = format!("{}: {}", variant.heading.name, reading.title());
            Panel { title, down: level(sweep, reading), curves: curves.collect() }
        }));
    }
    let names = other.values.iter().map(|value| format!("{} = {}", other.path, label(value)));
    Some(curves(style, "sweep-curves", page, &setting, names.collect(), &panels))
}

fn level(sweep: &SweepResult, reading: &Reading) -> Axis {
    let samples = summaries(sweep).filter_map(|summary| reading.sample(summary));
    let ends = extremes(samples.flat_map(|sample| sample.interval));
    let [low, high] = range(sweep, reading);
    let scale = match reading {
        Reading::Mean(_, unit) if low > 0.0 && high > 200.0 * low => {
            Scale::logarithmic([low, ends[1]], *unit).rounded()
        }
        Reading::Mean(_, unit) => Scale::fitted(ends, *unit),
        _ if ends[1] > 0.5 => Scale::linear([0.0, 1.0], Unit::Fraction),
        _ => Scale::from_zero(ends, Unit::Fraction),
    };
    Axis::new(reading.axis(), scale)
}

fn curves(
    style: &Style,
    name: &str,
    mut page: Page,
    setting: &Setting,
    names: Vec<String>,
    panels: &[Panel],
) -> Figure {
    let mut note = match setting.is_continuous {
        true if names.len() > 1 => {
            "Bands are 95% intervals. Where curves coincide, their colours and markers take turns."
        }
        true => "Bands are 95% intervals.",
        false => "Whiskers are 95% intervals.",
    }
    .to_owned();
    if panels.iter().flat_map(|panel| &panel.curves).flatten().any(Option::is_none) {
        note += " A point is missing where there was nothing to measure.";
    }
    page.key
        .extend(names.into_iter().enumerate().map(|(index, name)| (Swatch::Curve(index), name)));
    page.notes.insert(0, note);
    page.draw(style, name, |canvas, area| {
        let across =
            columns(panels.len(), area.width, if panels.len() == 4 { 400.0 } else { 320.0 });
        let height = if panels.len() > across { 260.0 } else { 380.0 };
        tile(area, panels, across, height, |panel, tile| {
            canvas.heading(&panel.title, tile);
            let axes = Axes::new(canvas, tile, [&setting.axis, &panel.down]);
            axes.grid();
            match setting.is_continuous {
                true => axes.curves(&setting.places, &panel.curves),
                false => axes.clusters(&panel.curves),
            }
        })
    })
}
