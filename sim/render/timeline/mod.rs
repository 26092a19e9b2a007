//! A run as a picture: a lane for each node, with what led to the violation in focus.

mod arrows;
mod axis;
mod labels;
mod lane;
mod legend;
mod panel;
mod scene;

use super::{
    canvas::{Canvas, Font},
    story::{Replayed, View},
    style::{Figure, Style},
    tables::numbers::counted,
};
use axis::Axis;
use legend::Painter;
use panel::Panel;
pub(super) use scene::Scene;

const MARGIN: f64 = 20.0;
const FEW_MESSAGES: usize = 6;
/// The width that one labelled event needs.
const EVENT_WIDTH: f64 = 70.0;
/// The width that one break, and the stretch after it, need.
const BREAK_WIDTH: f64 = 160.0;
/// The height that each lane has beyond its needs, unless the figure's height is given.
const AIR: f64 = 10.0;

/// Draws runs of one scenario and seed, one above the other. There must be at least one.
/// `command` is what draws the figure again.
pub(crate) fn timeline(runs: &[Replayed], view: &View, style: &Style, command: &str) -> Figure {
    let (palette, right) = (style.palette(), f64::from(style.width) - MARGIN);
    let scenes: Vec<_> = runs.iter().map(|run| scene(*run, view, right)).collect();
    let names = scenes.iter().flat_map(|it| it.lanes.iter().map(|&node| &it.trace.nodes[node]));
    let font = Font::new(panel::NAME, palette.text).bold();
    let gutter = (font.widest(names) + 14.0).clamp(72.0, 180.0).ceil();
    let panels: Vec<_> = scenes
        .into_iter()
        .map(|it| Panel::new(it, view, MARGIN + gutter, right, palette))
        .collect();

    let (mut canvas, mut height) =
        paint(runs, &panels, style, command, style.height.map_or(AIR, |_| 0.0));
    if let Some(wanted) = style.height.map(f64::from).filter(|wanted| *wanted > height) {
        let lanes: usize = panels.iter().map(|panel| panel.lanes.len()).sum();
        let slack = ((wanted - height) / lanes.max(1) as f64 - 1.0).max(0.0);
        (canvas, height) = (paint(runs, &panels, style, command, slack).0, wanted);
    }
    let variants: Vec<_> = runs.iter().map(|run| run.variant.name.as_str()).collect();
    let title = format!("Timeline of seed {}: {}", runs[0].outcome.seed, variants.join(", "));
    let svg = canvas.finish(style, height, &format!("{}. {title}", heading(runs[0])));
    Figure { name: "timeline".into(), title, svg }
}

/// As much of a run as reads well in `width`.
fn scene<'a>(run: Replayed<'a>, view: &View, width: f64) -> Scene<'a> {
    let breaks = |scene: &Scene| Axis::new(scene.moments.clone(), 0.0, width).breaks().count();
    // Fewer events read better than an axis that is mostly breaks.
    let most = ((width / EVENT_WIDTH) as usize).min(40);
    let mut scene = Scene::new(run, view, most, true);
    for fewer in (most * 2 / 3..most).rev().step_by(2) {
        if breaks(&scene) as f64 > width / BREAK_WIDTH {
            scene = Scene::new(run, view, fewer, true);
        }
    }
    // A few messages are not worth an axis that is out of proportion.
    let is_delivered = |&message: &usize| run.trace.messages[message].lost.is_none();
    if scene.messages.len() <= FEW_MESSAGES
        && scene.messages.iter().all(is_delivered)
        && breaks(&scene) > 1
    {
        let quiet = Scene::new(run, view, most, false);
        if breaks(&quiet) == 0 {
            return quiet;
        }
    }
    scene
}

fn heading<'a>(run: Replayed<'a>) -> &'a str {
    if run.scenario.title.is_empty() { &run.scenario.name } else { &run.scenario.title }
}

/// The picture, and its height.
fn paint(
    runs: &[Replayed],
    panels: &[Panel],
    style: &Style,
    command: &str,
    slack: f64,
) -> (Canvas, f64) {
    let (palette, right) = (style.palette(), f64::from(style.width) - MARGIN);
    let mut painter = Painter::new(palette);
    let canvas = painter.canvas.clone();
    let paragraph = |text: &str, (left, top), font: Font| {
        canvas.lines(&font.wrap(text, right - left, usize::MAX), (left, top), font).ceil()
    };
    let (strong, small) = (Font::new(14.0, palette.text).bold(), Font::new(12.0, palette.muted));
    let mut y = paragraph(heading(runs[0]), (MARGIN, 14.0), Font::new(20.0, palette.text).bold());
    for (run, panel) in runs.iter().zip(panels) {
        let (name, top) = (&run.variant.name, y + 4.0);
        let below = paragraph(name, (MARGIN, top), strong);
        let corner = match strong.width(name) < right / 3.0 {
            true => (MARGIN + strong.width(name) + 10.0, top),
            false => (MARGIN, below),
        };
        let about = format!("seed {}. {}", run.outcome.seed, run.variant.description);
        y = paragraph(&about, corner, Font::new(14.0, palette.muted));
        for (is_violated, sentence) in findings(*run, panel) {
            let colour = if is_violated { palette.violated } else { palette.held };
            y = paragraph(&sentence, (MARGIN, y + 1.0), Font::new(14.0, colour));
        }
        y = panel.paint(&mut painter, MARGIN, y + 8.0, slack);
        let hidden = run.trace.nodes.len() - panel.lanes.len();
        let hidden =
            (hidden > 0).then(|| format!("Not drawn: {}.", counted(hidden as u64, "other node")));
        for note in hidden.into_iter().chain(run.excerpt()) {
            y = paragraph(&note, (MARGIN, y), small);
        }
    }
    y = painter.legend((MARGIN, y), right - MARGIN);
    let tiny = Font::new(10.5, palette.muted);
    y = canvas.command(&tiny.wrap_command(command, right - MARGIN), (MARGIN, y + 4.0), tiny);
    (canvas, (y + 9.0).ceil())
}

/// A sentence for each invariant that was violated, and one for those that held.
fn findings(run: Replayed, panel: &Panel) -> Vec<(bool, String)> {
    let mut findings = Vec::new();
    for violation in &panel.scene.violations {
        let (name, time) = (violation.invariant, panel.axis.label(violation.time));
        let when = if violation.until > violation.time { "from" } else { "at" };
        findings.push((
            true,
            format!("✗ {name}, {when} {time}: {}.", violation.summary.trim_end_matches('.')),
        ));
    }
    for (invariant, tally) in
        run.variant.model.criteria.invariants.iter().zip(&run.outcome.invariants)
    {
        let is_drawn = panel.scene.violations.iter().any(|it| it.invariant == invariant.name);
        if tally.violations > 0 && !is_drawn {
            findings.push((true, format!("✗ {}, outside the time shown.", invariant.name)));
        }
    }
    let held: Vec<_> = run.held().map(|(invariant, _)| invariant.name).collect();
    findings.extend(
        (!held.is_empty()).then(|| (false, format!("✓ Held in this run: {}.", held.join(", ")))),
    );
    findings
}
