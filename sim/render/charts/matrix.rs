//! Variants named `ROW/COLUMN`, as a grid: every design against every fault.

use super::{page::Page, reading::Reading, verdict_colour, whole_percent};
use crate::{
    explore::{ScenarioResult, Summary, Verdict},
    kernel::Unit,
    render::{
        canvas::{Area, Canvas, Font, Paint},
        style::{Colour, Figure, Palette, Style, text_width},
        tables::{
            Columns, distinct,
            numbers::{bound, quantity},
        },
    },
};

const LINE: f64 = 15.0;
const PADDING: f64 = 5.0;
const LEAST_CELL: f64 = 142.0;
const LEAST_BRIEF_CELL: f64 = 74.0;
const LEAST_MARGINS: f64 = 100.0;

/// The row and column of each variant, if all are named so.
pub(in crate::render) fn places(run: &ScenarioResult) -> Option<Vec<(&str, &str)>> {
    let is_name = |name: &str| name.contains(char::is_alphanumeric);
    let names = run.variants.iter().map(|variant| variant.heading.name.split_once('/'));
    let places = names.map(|place| place.filter(|(row, column)| is_name(row) && is_name(column)));
    places.collect::<Option<Vec<_>>>().filter(|places| places.len() > 1)
}

/// What every cell shows, each with its name there.
struct Contents<'a> {
    /// Whether it leaves out the invariants that are not violated.
    is_brief: bool,
    invariants: Vec<(&'a str, String)>,
    metrics: Vec<(Reading<'a>, String)>,
}

impl Contents<'_> {
    fn line(&self) -> f64 {
        if self.is_brief { LINE - 3.0 } else { LINE }
    }
}

/// `matrix`. If that is too wide for the figure, it has only what is violated, and `matrix-details`
/// has the rest.
pub(super) fn matrices(
    style: &Style,
    page: impl Fn() -> Page,
    run: &ScenarioResult,
) -> Vec<Figure> {
    let Some(places) = places(run) else { return Vec::new() };
    let columns = distinct(places.iter().map(|place| place.1)).len();
    let whole = matrix(style, page(), run, &places, false);
    if columns as f64 * LEAST_CELL + LEAST_MARGINS <= f64::from(style.width) {
        return vec![whole];
    }
    vec![
        matrix(style, page(), run, &places, true),
        Figure { name: "matrix-details".into(), ..whole },
    ]
}

fn matrix(
    style: &Style,
    mut page: Page,
    run: &ScenarioResult,
    places: &[(&str, &str)],
    is_brief: bool,
) -> Figure {
    let rows = distinct(places.iter().map(|place| place.0));
    let columns = distinct(places.iter().map(|place| place.1));
    let palette = style.palette();
    let strong = Font::new(13.0, palette.text).bold();
    let margin = strong.widest(&rows).min(150.0) + 10.0;
    // With many columns the figure grows, as its cells cannot shrink.
    let least =
        margin + columns.len() as f64 * if is_brief { LEAST_BRIEF_CELL } else { LEAST_CELL } + 48.0;
    let style = Style { width: style.width.max(least as u32), ..*style };
    let width = (f64::from(style.width) - 48.0 - margin) / columns.len() as f64;

    let summaries = run.variants.iter().map(|variant| &variant.summary);
    let names = Columns::of(summaries.clone());
    let results = |name| summaries.clone().filter_map(move |summary| summary.invariant(name));
    let having = |verdict, name| results(name).any(|result| result.verdict == verdict);
    let (broken, mut held): (Vec<&str>, Vec<_>) =
        names.invariants.iter().partition(|name| having(Verdict::Violated, name));
    held.retain(|name| having(Verdict::Held, name));
    // The first metric that a model declares says most, and the first time is what a caller waits.
    let means = names.metrics.iter().map(|name| Reading::mean(name, summaries.clone()));
    let time = means.clone().position(|mean| mean.unit() == Unit::Seconds);
    let other = (0..names.metrics.len()).find(|index| Some(*index) != time);
    let metrics: Vec<_> = [time, other]
        .into_iter()
        .filter(|_| !is_brief)
        .filter_map(|at| means.clone().nth(at?))
        .collect();

    let full: Vec<_> =
        broken.iter().map(|it| it.to_string()).chain(metrics.iter().map(Reading::title)).collect();
    let room = width - 2.0 * PADDING - 5.0 - text_width("✗ 100%", 11.0);
    let short =
        abbreviations(&full, broken.len(), if is_brief { text_width("WWW", 11.0) } else { room });
    let meanings = short.iter().zip(&full).filter(|(short, full)| short != full);
    let meanings: Vec<_> = meanings.map(|(short, full)| format!("{short}: {full}")).collect();
    if !meanings.is_empty() {
        page = page.note(meanings.join(" · "));
    }
    let unseen =
        broken.iter().flat_map(|name| results(name)).filter(|it| it.verdict == Verdict::Held);
    let limit = unseen.map(|result| result.interval[1]).reduce(f64::max);
    let limit = limit
        .map_or(String::new(), |limit| format!(" (a rate below {} may hide)", bound(limit, 1)));
    let (mark, means) = if is_brief {
        ("In a frame:", "")
    } else {
        ("✗", " · metrics are means over the seeds")
    };
    page = page.note(format!(
        "{mark} the share of seeds with a violation, given the faults injected · ✓ no violation{limit} · ? untested{means}"
    ));
    if !held.is_empty() {
        page = page.note(format!("No violation in any cell: {}.", held.join(", ")));
    }
    // A slide has no room for these.
    if style.height.is_none() {
        page = glosses(run, places).into_iter().fold(page, Page::note);
    }
    let contents = Contents {
        is_brief,
        invariants: broken.iter().copied().zip(short.iter().cloned()).collect(),
        metrics: metrics.into_iter().zip(short[broken.len()..].iter().cloned()).collect(),
    };

    page.draw(&style, "matrix", |canvas, area| {
        // A narrow column has room for one word of its name on a line.
        let (font, seam) =
            if is_brief { (Font::new(11.0, palette.text).bold(), " ") } else { (strong, "-") };
        let title = |name: &&str| font.wrap(&name.replace('-', seam), width - 4.0, 3);
        let titles: Vec<_> = columns.iter().map(title).collect();
        let head = titles.iter().map(Vec::len).max().unwrap_or(1) as f64 * font.line_height() + 6.0;
        let lines = summaries.clone().map(|it| lines(palette, it, &contents).len()).max();
        let least = lines.unwrap_or(0).max(2) as f64 * contents.line()
            + if is_brief { 3.0 } else { 2.0 * PADDING + 3.0 };
        let height = ((area.height - head) / rows.len() as f64).max(least);
        let place = |row: usize, column: usize| {
            let (left, top) = (area.left + margin, area.top + head);
            Area::new(left + column as f64 * width, top + row as f64 * height, width, height)
        };
        for (column, title) in titles.iter().enumerate() {
            let top = area.top + head - 6.0 - title.len() as f64 * font.line_height();
            canvas.lines(title, (place(0, column).centre().0, top), font.centred());
        }
        for (row, name) in rows.iter().enumerate() {
            let lines = strong.wrap(name, margin - 10.0, 2);
            let top = place(row, 0).centre().1 - lines.len() as f64 * strong.line_height() / 2.0;
            canvas.lines(&lines, (area.left, top), strong);
        }
        for (variant, (row, column)) in run.variants.iter().zip(places) {
            let index = |names: &[&str], name| names.iter().position(|it| it == name).unwrap_or(0);
            let place = place(index(&rows, row), index(&columns, column)).inset([1.5; 4]);
            cell(canvas, place, &variant.summary, &contents);
        }
        place(rows.len(), 0).top
    })
}

/// What each row and each column is: the sentences that its cells' descriptions share, and that not
/// all cells have.
fn glosses(run: &ScenarioResult, places: &[(&str, &str)]) -> Vec<String> {
    let sentences = run.variants.iter().map(|it| it.heading.description.split_inclusive(". "));
    let sentences: Vec<Vec<_>> = sentences.map(|it| it.map(str::trim).collect()).collect();
    let gloss = |names: &[&str], name: &str| {
        let cells = sentences.iter().zip(names).filter(|it| *it.1 == name).map(|it| it.0);
        let is_own = |sentence: &&str| {
            cells.clone().all(|cell| cell.contains(sentence))
                && !sentences.iter().all(|cell| cell.contains(sentence))
        };
        let own: Vec<_> = cells.clone().next()?.iter().copied().filter(is_own).collect();
        (!own.is_empty()).then(|| format!("{name}: {}", own.join(" ")))
    };
    let (rows, columns): (Vec<_>, Vec<_>) = places.iter().copied().unzip();
    let of = |names: Vec<&str>| {
        let all = distinct(names.iter().copied()).into_iter();
        all.filter_map(|name| gloss(&names, name)).collect::<Vec<_>>()
    };
    [of(rows), of(columns)].concat()
}

/// Each name in `room`: whole, or with as many of its last words as fit, or else by its initials.
/// The first `invariants` are named by their last words, and the metrics by their first.
fn abbreviations(names: &[String], invariants: usize, room: f64) -> Vec<String> {
    let mut short: Vec<String> = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let seams = name.match_indices(['-', '_']).map(|(at, _)| at);
        let parts: Vec<_> = match index < invariants {
            // Without its first word, such a name would say the opposite.
            true if name.starts_with("no-") => Vec::new(),
            true => seams.map(|at| &name[at + 1..]).collect(),
            false => seams.rev().map(|at| &name[..at]).collect(),
        };
        let initials = name.split(['-', '_']).flat_map(|word| word.chars().next());
        let initials = initials.collect::<String>().to_uppercase();
        let choices = [name.as_str()].into_iter().chain(parts).chain([initials.as_str()]);
        let mut choices =
            choices.filter(|it| !it.is_empty() && text_width(it, 11.0) <= room).map(String::from);
        let choice = choices.find(|choice| !short.contains(choice));
        short.push(choice.unwrap_or_else(|| format!("{initials}{}", index + 1)));
    }
    short
}

fn cell(canvas: &Canvas, place: Area, summary: &Summary, contents: &Contents) {
    let palette = canvas.palette;
    let has = |verdict| summary.invariants.iter().any(|result| result.verdict == verdict);
    match (has(Verdict::Violated), has(Verdict::Held)) {
        (true, _) => {
            // The more invariants are broken, the darker the cell.
            let broken = summary.invariants.iter().filter(|it| it.verdict == Verdict::Violated);
            canvas.rectangle(
                place,
                palette.tint(palette.violated, 0.1 * broken.take(3).count() as f64),
            );
            canvas.rectangle(place.inset([0.5; 4]), Paint::stroke(palette.violated, 1.0));
        }
        (false, true) => canvas.rectangle(place, palette.tint(palette.held, 0.08)),
        (false, false) => canvas.rectangle(place, palette.panel),
    }
    let (lines, line) = (lines(palette, summary, contents), contents.line());
    let top = place.centre().1 - lines.len() as f64 * line / 2.0;
    for (index, (name, value, colour)) in lines.iter().enumerate() {
        let (font, y) = (Font::new(11.0, *colour), top + (index as f64 + 0.5) * line);
        let room = place.width - 2.0 * PADDING - font.width(value) - 2.0;
        canvas.text(&font.shorten(name, room), (place.left + PADDING, y), font);
        canvas.text(value, (place.right() - PADDING, y), font.right());
    }
}

/// What a cell says: each name, with its value and its colour.
fn lines(
    palette: &Palette,
    summary: &Summary,
    contents: &Contents,
) -> Vec<(String, String, Colour)> {
    let verdicts = contents.invariants.iter().filter_map(|(name, short)| {
        let result = summary.invariant(name)?;
        let (mark, rate) = match result.verdict {
            Verdict::Violated if summary.stopped => ('✗', String::new()),
            Verdict::Violated => ('✗', whole_percent(result.rate)),
            Verdict::Held => ('✓', String::new()),
            Verdict::Untested | Verdict::Inconclusive => ('?', String::new()),
        };
        Some((
            format!("{mark} {short}"),
            rate,
            verdict_colour(palette, summary, name).towards(palette.text, 0.25),
        ))
    });
    let means = contents.metrics.iter().map(|(reading, short)| {
        let mean = reading.sample(summary).map(|sample| quantity(sample.value, reading.unit()));
        (short.clone(), mean.unwrap_or("–".into()), palette.text)
    });
    let mut lines: Vec<_> = verdicts.chain(means).collect();
    if contents.is_brief {
        let worst =
            ["✗", "✓", "?"].into_iter().find(|mark| lines.iter().any(|it| it.0.starts_with(mark)));
        lines.retain(|it| worst.is_some_and(|mark| it.0.starts_with(mark)));
        if let Some(mark @ ("✓" | "?")) = worst {
            return vec![(mark.into(), String::new(), lines[0].2)];
        }
        // The cell's frame says that it is violated, which leaves room for what is.
        lines.iter_mut().for_each(|line| line.0 = line.0.replace("✗ ", ""));
    }
    lines
}
