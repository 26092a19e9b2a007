//! A run's faults and violations, named in rows above a panel whose lower axis is true time.

use super::axes::Axes;
use crate::{
    kernel::trace::Trace,
    render::{
        canvas::{Area, Canvas, Font},
        tables::distinct,
    },
};

const ROW: f64 = 15.0;
/// Bars are pale enough for a name to stand on them.
pub(super) const FAULT_STRENGTH: f64 = 0.4;

pub(super) struct Incidents {
    /// For each kind of fault, the stretches of time in which one is in force.
    faults: Vec<(&'static str, Vec<[f64; 2]>)>,
    /// When each invariant is first broken.
    violations: Vec<(&'static str, f64)>,
}

impl Incidents {
    /// Those that begin by `end`.
    pub fn of(trace: &Trace, end: f64) -> Self {
        let firings = trace.firings.iter().filter(|firing| firing.time.as_secs() <= end);
        let stretches = |kind| {
            let mut stretches: Vec<[f64; 2]> = Vec::new();
            for firing in firings.clone().filter(|firing| firing.fault.effect.kind() == kind) {
                let from = firing.time.as_secs();
                let to = match firing.fault.effect.is_instant() {
                    true => from,
                    false => firing.end.map_or(end, |end| end.as_secs()),
                };
                match stretches.last_mut() {
                    // A gap of less than a pixel would only make the file larger.
                    Some([_, last]) if from - *last < end / 1000.0 => *last = last.max(to),
                    _ => stretches.push([from, to]),
                }
            }
            (kind, stretches)
        };
        let kinds = distinct(firings.clone().map(|firing| firing.fault.effect.kind()));
        let mut violations = Vec::new();
        for violation in trace.violations.iter().filter(|it| it.time.as_secs() <= end) {
            if violations.iter().all(|(name, _)| *name != violation.invariant) {
                violations.push((violation.invariant, violation.time.as_secs()));
            }
        }
        Self { faults: kinds.into_iter().map(stretches).collect(), violations }
    }

    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    pub fn has_violations(&self) -> bool {
        !self.violations.is_empty()
    }

    /// The room that the rows need above the panel.
    pub fn height(&self) -> f64 {
        (self.faults.len() + self.violations.len()) as f64 * ROW
    }

    /// What lies behind the panel's grid and curves.
    pub fn shade(&self, canvas: &Canvas, axes: &Axes) {
        let colour = canvas.palette.tint(canvas.palette.fault, 0.08);
        for &[from, to] in self.faults.iter().flat_map(|(_, stretches)| stretches) {
            canvas.rectangle(axes.span(from, to), colour);
        }
    }

    pub fn draw(&self, canvas: &Canvas, axes: &Axes) {
        let (palette, area) = (canvas.palette, axes.area);
        let middle = |row: usize| area.top - 4.0 - self.height() + (row as f64 + 0.5) * ROW;
        // A name stands before its mark if there is room, where nothing else can be.
        let name = |text: &str, x: f64, row: usize, font: Font| {
            let text = font.shorten(text, area.width / 2.0 + 20.0);
            match x - font.width(&text) - 6.0 >= area.left - 26.0 {
                true => canvas.text(&text, (x - 5.0, middle(row)), font.right()),
                false => canvas.text(&text, (x + 6.0, middle(row)), font),
            }
        };
        for (row, (kind, stretches)) in self.faults.iter().enumerate() {
            for &[from, to] in stretches {
                let bar = Area { top: middle(row) - 6.5, height: 13.0, ..axes.span(from, to) };
                canvas.rectangle(bar, palette.tint(palette.fault, FAULT_STRENGTH));
            }
            name(kind, axes.x(stretches[0][0]), row, Font::new(11.0, palette.text));
        }
        for (index, (invariant, time)) in self.violations.iter().enumerate() {
            let (x, row) = (axes.x(*time), self.faults.len() + index);
            canvas.line(&[(x, middle(row) - 6.0), (x, middle(row) + 6.0)], palette.violated, 1.5);
            canvas.dashes([(x, area.top), (x, area.bottom())], palette.violated);
            name(&format!("✗ {invariant}"), x, row, Font::new(11.0, palette.violated));
        }
    }
}
