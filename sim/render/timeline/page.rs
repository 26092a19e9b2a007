//! One page of the player: a timeline, and where its times and its marks are.

use super::{
    MOST_LANES, Panel, Room, Scene, gutter, legend::Painter, panel, panel::Reveal, shared_axis,
};
use crate::{
    render::{account::Account, canvas::Canvas, replayed::Replayed, style::Style},
    scenario::View,
};
use serde::Serialize;

/// Places are in whole pixels.
#[derive(Serialize)]
pub(crate) struct Page {
    svg: String,
    /// Times in microseconds, each with its place. Between two, time runs evenly.
    knots: Vec<(i64, i32)>,
    /// The top and the bottom of the lanes.
    lanes: [i32; 2],
    /// Each step's record with its point, and each message's with its start and its end.
    pub marks: Vec<(usize, Vec<i32>)>,
}

/// Only the account of a violation `is_numbered`.
pub(crate) fn page(
    run: Replayed,
    account: &Account,
    view: &View,
    style: &Style,
    is_numbered: bool,
) -> Page {
    let scene =
        Scene::new(run, account, view, if is_numbered { MOST_LANES } else { 2 * MOST_LANES });
    let (scenes, palette, width) =
        (std::slice::from_ref(&scene), style.palette(), f64::from(style.width));
    let axis = shared_axis(scenes, [gutter(scenes, palette), width - 4.0]);
    let panel = panel(&scene, &axis, Room { label_rows: 6, is_numbered, ..Room::AMPLE }, palette);
    let (canvas, bands) = (Canvas::new(palette), panel.bands(4.0, &[], 4.0));
    let mut painter = Painter::new(&canvas);
    panel.paint(&mut painter, 0.0, &bands, Reveal::ALL);
    let height = painter.legend((4.0, Panel::foot(&bands, 4.0)), width - 8.0) + 2.0;

    let (trace, point) =
        (run.trace, |time, node| [axis.x(time), panel.line(&bands, node)].map(|it| it as i32));
    let marks = scene
        .marks
        .iter()
        .map(|it| (it.record, point(trace.records[it.record].time, it.node).to_vec()));
    let arrows = scene.messages.iter().map(|&it| &trace.messages[it]).map(|it| {
        (
            it.record,
            [point(it.sent, it.from), point(it.ended.unwrap_or(run.outcome.end), it.to)].concat(),
        )
    });
    Page {
        knots: axis.knots.iter().map(|(time, x)| (time.as_micros(), *x as i32)).collect(),
        lanes: [bands.first().map(|it| it.top), bands.last().map(|it| it.bottom)]
            .map(|it| it.unwrap_or(0.0) as i32),
        marks: arrows.chain(marks).collect(),
        svg: canvas.finish(style, height, "Timeline"),
    }
}
