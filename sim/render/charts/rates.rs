//! How often each variant breaks each invariant, and how its runs end.

use super::{
    page::{Page, Swatch},
    reading::Reading,
    rows::{self, Column},
    scale::Scale,
    verdict_colour,
};
use crate::{
    explore::{ScenarioResult, Summary, Verdict},
    kernel::Unit,
    render::{
        canvas::{Area, Canvas, Font},
        style::{Colour, Figure, Style},
        tables::{self, Columns, numbers},
    },
};

/// With more, there is no room for the variants' descriptions.
const MOST_PANELS: usize = 3;
/// Bars are pale enough for a whisker to show on them.
const STRENGTH: f64 = 0.7;

pub(super) fn rates(style: &Style, page: Page, run: &ScenarioResult) -> Figure {
    let summaries = run.variants.iter().map(|variant| &variant.summary);
    let is_tested = |name: &&str| {
        let mut results = summaries.clone().filter_map(|summary| summary.invariant(name));
        results.any(|result| result.verdict != Verdict::Untested)
    };
    let (mut shown, mut untested): (Vec<_>, Vec<_>) =
        Columns::of(summaries.clone()).invariants.into_iter().partition(is_tested);
    if shown.is_empty() {
        shown = std::mem::take(&mut untested);
    }
    // Invariants that are no part of the lesson give way to those that are.
    let is_beside = |name: &&str| {
        let mut results = summaries.clone().filter_map(|summary| summary.invariant(name));
        results.all(|result| result.verdict != Verdict::Violated && result.expected.is_none())
    };
    let mut beside = Vec::new();
    if shown.len() > MOST_PANELS && !shown.iter().all(is_beside) {
        (beside, shown) = shown.into_iter().partition(is_beside);
    }
    let palette = style.palette();
    let mut page = page;
    if summaries.clone().any(|summary| summary.first_seed().is_some() && !summary.stopped) {
        page = page
            .key(Swatch::Fill(palette.tint(palette.violated, STRENGTH)), "seeds with a violation");
    }
    page = page.key(Swatch::Whisker, "95% interval").note(
        "Rates are per run, given the faults injected. ✓ means that no seed showed a violation, \
         which bounds the rate and proves nothing.",
    );
    if !beside.is_empty() {
        page = page.note(format!("No violation in any variant: {}.", beside.join(", ")));
    }
    if !untested.is_empty() {
        page = page.note(format!("Untested in every variant: {}.", untested.join(", ")));
    }
    let panels: Vec<_> = shown.iter().map(|name| column(name.to_string())).collect();
    page.draw(style, "rates", |canvas, area| {
        rows::draw(canvas, area, &run.headings(), &panels, |panel, row, cell| {
            let (name, summary) = (shown[panel], &run.variants[row].summary);
            let colour = verdict_colour(palette, summary, name);
            let words = tables::verdict(summary, name).text;
            bar(canvas, cell, summary, &Reading::Rate(name), &words, colour);
        })
    })
}

pub(super) fn outcomes(style: &Style, page: Page, run: &ScenarioResult) -> Option<Figure> {
    let labels = Columns::of(run.variants.iter().map(|variant| &variant.summary)).outcomes;
    let panels: Vec<_> = labels.iter().map(|label| column(format!("ends {label}"))).collect();
    let colour = style.palette().series(0);
    let page = page
        .key(Swatch::Fill(style.palette().tint(colour, STRENGTH)), "seeds that end so")
        .key(Swatch::Whisker, "95% interval");
    (!labels.is_empty()).then(|| {
        page.draw(style, "outcomes", |canvas, area| {
            rows::draw(canvas, area, &run.headings(), &panels, |panel, row, cell| {
                let (reading, summary) =
                    (Reading::Outcome(labels[panel]), &run.variants[row].summary);
                let words = match reading.sample(summary) {
                    Some(sample) if sample.value > 0.0 => {
                        numbers::rate(sample.value, sample.interval)
                    }
                    Some(_) => "none".into(),
                    None => "–".into(),
                };
                bar(canvas, cell, summary, &reading, &words, colour);
            })
        })
    })
}

fn column(title: String) -> Column {
    Column {
        title,
        scale: Scale::linear([0.0, 1.0], Unit::Fraction),
        axis: "share of seeds".into(),
    }
}

fn bar(
    canvas: &Canvas,
    cell: Area,
    summary: &Summary,
    reading: &Reading,
    words: &str,
    colour: Colour,
) {
    let font = Font::new(13.0, colour);
    canvas.text(&font.shorten(words, cell.width + 20.0), (cell.left, cell.top + 13.0), font);
    let Some(sample) = reading.sample(summary) else { return };
    let track = cell.inset([0.0, 25.0, 0.0, 7.0]);
    let x = |share: f64| track.left + share.clamp(0.0, 1.0) * track.width;
    if sample.value > 0.0 {
        canvas.rectangle(
            Area { width: (x(sample.value) - track.left).max(1.5), ..track },
            canvas.palette.tint(colour, STRENGTH),
        );
    }
    canvas.whisker(sample.interval.map(|end| (x(end), track.centre().1)), canvas.palette.text);
}
