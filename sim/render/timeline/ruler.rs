//! Paints the time axis: the times of the steps, and the length of each wait that is shortened.

use super::panel::Painting;
use crate::render::canvas::{Area, Font, Layer};

pub(super) const HEIGHT: f64 = 38.0;

impl Painting<'_, '_> {
    pub fn ruler(&mut self, top: f64) {
        let (scene, axis, palette) = (self.panel.scene, self.panel.axis, self.painter.palette);
        let (canvas, font) = (self.painter.canvas.on(Layer::Guide), Font::new(12.0, palette.muted));
        let (rule, y) = (|from, to| canvas.line(&[from, to], palette.muted, 1.0), top + 9.0);
        let mut from = axis.left;
        for (left, right, length) in axis.waits() {
            let (middle, text) = ((left + right) / 2.0, format!("{length:#}"));
            let half = font.width(&text) / 2.0 + 6.0;
            if 2.0 * half + 8.0 > right - left {
                continue;
            }
            canvas.text(&text, (middle, y), font.centred());
            rule((from, y), (middle - half, y));
            for x in [middle - half, middle + half] {
                rule((x - 2.0, y + 4.0), (x + 2.0, y - 4.0));
            }
            from = middle + half;
        }
        rule((from, y), (axis.right, y));

        let mut marks: Vec<_> = scene.marks.iter().collect();
        marks.sort_by_key(|mark| std::cmp::Reverse(mark.role));
        let steps = marks.iter().map(|mark| scene.trace().records[mark.record].time);
        let times = match axis.is_linear {
            true => axis.round_times(),
            false => scene
                .violations()
                .map(|it| scene.run.known_at(it))
                .chain(steps)
                .chain([axis.start(), axis.end()])
                .collect(),
        };
        let mut taken: Vec<Area> = Vec::new();
        for time in times.into_iter().filter(|time| (axis.start()..=axis.end()).contains(time)) {
            let (x, text) =
                (axis.x(time), if axis.is_linear { time.to_string() } else { axis.label(time) });
            let width = font.width(&text);
            let left = (x - width / 2.0).clamp(axis.left - 8.0, axis.right - width);
            let area = Area::new(left, y + 8.0, width, 14.0);
            if taken.iter().all(|other| !area.grown(8.0, 0.0).meets(other)) {
                rule((x, y), (x, y + 7.0));
                canvas.text(&text, (left, area.centre().1), font);
                taken.push(area);
            }
        }
        canvas.text("true time", (axis.left - 14.0, y), font.right());
    }
}
