//! An account as a picture: a lane for each node, and the numbered steps that lead to the violation.
//!
//! This is the one layout. Figures, slides and the pages of the player are all painted from it.

mod arrows;
mod axis;
mod figure;
mod labels;
mod lane;
mod legend;
mod messages;
#[cfg(feature = "pages")]
mod page;
mod panel;
mod ruler;
mod scene;
mod slides;
mod spans;

pub(crate) use figure::timeline;
#[cfg(feature = "pages")]
pub(crate) use page::{Page, page};
pub(super) use panel::step_colour;
pub(super) use scene::{MOST_LANES, Scene};
pub(crate) use slides::slides;

use super::{canvas::Font, style::Palette};
use crate::kernel::Time;
use axis::Axis;
use panel::Panel;

const MARGIN: f64 = 20.0;
/// The axis keeps the bars that have steps on them in order of length, and up to this many others.
const MOST_BARS_IN_ORDER: usize = 8;

/// How much height a panel may spend.
#[derive(Clone, Copy)]
struct Room {
    label_rows: usize,
    bar_rows: usize,
    has_curves: bool,
    /// Whether each violation has its sentence over the lanes, and not just its name.
    explains: bool,
    is_numbered: bool,
}

impl Room {
    const AMPLE: Self =
        Self { label_rows: 9, bar_rows: 3, has_curves: true, explains: true, is_numbered: true };
}

/// The width that the nodes' names need.
fn gutter(scenes: &[Scene], palette: &Palette) -> f64 {
    let names = scenes.iter().flat_map(|it| it.lanes.iter().map(|&node| &it.trace().nodes[node]));
    (Font::new(panel::NAME, palette.text).bold().widest(names) + 14.0).clamp(74.0, 180.0).ceil()
}

/// One axis for all of `scenes`, between two edges.
fn shared_axis(scenes: &[Scene], edges: [f64; 2]) -> Axis {
    let moments = scenes.iter().flat_map(|scene| scene.moments.iter().copied());
    let (start, end) =
        (moments.clone().min().unwrap_or_default(), moments.clone().max().unwrap_or_default());
    let mut spans: Vec<([Time; 2], bool)> = Vec::new();
    for scene in scenes {
        let bars =
            scene.bars(start, end).into_iter().map(|(bar, is_key)| (bar.start, bar.end, is_key));
        let firings = scene.account.firings.iter().map(|&it| &scene.trace().firings[it]);
        let all = bars.chain(firings.map(|firing| (firing.time, firing.end, true)));
        spans.extend(all.filter_map(|(from, to, is_key)| {
            Some(([from, to.filter(|&to| start <= from && to <= end)?], is_key))
        }));
    }
    let is_crowded = spans.iter().filter(|it| !it.1).count() > MOST_BARS_IN_ORDER;
    let spans: Vec<_> = spans.into_iter().filter(|it| it.1 || !is_crowded).map(|it| it.0).collect();
    let usual = axis::usual_gap(scenes.iter().map(|scene| &scene.moments[..]));
    let axis = Axis::new(moments.clone().collect(), usual, &spans, edges);
    // The last steps are often the closest together, and a reader wants to see how they end.
    let limit = scenes.iter().map(|scene| scene.limit).max().unwrap_or(end);
    let tail = (end + (end - start) / 10).min(limit).max(end);
    if axis.is_linear {
        Axis::new(moments.chain([tail]).collect(), usual, &spans, edges)
    } else {
        axis
    }
}

fn panel<'a>(scene: &'a Scene<'a>, axis: &'a Axis, room: Room, palette: &Palette) -> Panel<'a> {
    Panel::new(scene, &scene.bars(axis.start(), axis.end()), axis, room, palette)
}
