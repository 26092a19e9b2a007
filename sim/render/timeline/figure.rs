//! `timeline.svg`: runs of one seed, one above the other on one axis.

use super::{
    MARGIN, MOST_LANES, Panel, Room, Scene, gutter, legend::Painter, panel, panel::Reveal,
    shared_axis,
};
use crate::{
    render::{
        account::Account,
        canvas::{Canvas, Font},
        captions::Captions,
        replayed::Replayed,
        style::{Figure, Style},
        tables::numbers::counted,
    },
    scenario::View,
};

/// More runs than this have an axis each, since one would have no room for all their steps.
const MOST_SHARING: usize = 4;
/// The height that each lane has beyond its needs, unless the figure's height is given.
const AIR: f64 = 8.0;

/// There must be at least one run. `command` is what draws the figure again.
pub(crate) fn timeline(runs: &[Replayed], view: &View, style: &Style, command: &str) -> Figure {
    let (palette, accounts) = (style.palette(), Account::side_by_side(runs, view));
    let scenes = runs.iter().zip(&accounts).map(|(run, it)| Scene::new(*run, it, view, MOST_LANES));
    let scenes: Vec<_> = scenes.collect();
    let edges = [MARGIN + gutter(&scenes, palette), f64::from(style.width) - MARGIN];
    let sharing = if scenes.len() > MOST_SHARING { 1 } else { scenes.len() };
    let axes: Vec<_> = scenes.chunks(sharing).map(|scenes| shared_axis(scenes, edges)).collect();
    let panels = scenes
        .iter()
        .enumerate()
        .map(|(at, it)| panel(it, &axes[at / sharing], Room::AMPLE, palette));
    let panels: Vec<_> = panels.collect();

    let (mut canvas, mut height) =
        paint(&panels, style, command, style.height.map_or(AIR, |_| 0.0));
    if let Some(wanted) = style.height.map(f64::from).filter(|wanted| *wanted > height) {
        let lanes: usize = scenes.iter().map(|scene| scene.lanes.len()).sum();
        let slack = ((wanted - height) / lanes.max(1) as f64 - 1.0).max(0.0);
        (canvas, height) = (paint(&panels, style, command, slack).0, wanted);
    }
    let variants: Vec<_> = runs.iter().map(|run| run.variant.name.as_str()).collect();
    let title = format!("Timeline of seed {}: {}", runs[0].outcome.seed, variants.join(", "));
    let svg = canvas.finish(style, height, &format!("{}. {title}", runs[0].title()));
    Figure { name: "timeline".into(), title, svg }
}

/// The picture, and its height.
fn paint(panels: &[Panel], style: &Style, command: &str, slack: f64) -> (Canvas, f64) {
    let canvas = Canvas::new(style.palette());
    let mut painter = Painter::new(&canvas);
    let captions = Captions::new(&canvas, MARGIN, f64::from(style.width) - MARGIN);
    let mut y = captions.title(panels[0].scene.run);
    for panel in panels {
        let top = captions.variant(panel.scene.run, y) + 2.0;
        let bands = panel.bands(top, &[], slack);
        panel.paint(&mut painter, MARGIN, &bands, Reveal::ALL);
        let bars = panel.bars_left_out() as u64;
        let left_out = (bars > 0).then(|| counted(bars, "bar"));
        y = captions.footnotes(panel.scene, left_out, Panel::foot(&bands, top) - 2.0) + 4.0;
    }
    y = painter.legend((MARGIN, y), f64::from(style.width) - 2.0 * MARGIN);
    if panels.iter().any(|panel| !panel.axis.is_linear) {
        let note = "Time is not to scale: long waits are shortened, and one that is clearly longer is still wider.";
        y = captions.paragraph(note, y, Font::new(12.0, canvas.palette.muted));
    }
    let height = captions.command(command, style, y);
    (canvas, height)
}
