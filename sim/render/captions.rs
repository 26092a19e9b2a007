//! The words around a picture of runs: the title, each variant's heading, and the notes below.

use super::{
    canvas::{Canvas, Font},
    replayed::Replayed,
    story::needs_sentence,
    style::Style,
    tables::{distinct, numbers::counted},
    timeline::Scene,
};

/// Each method writes from a top, and gives the bottom of what it wrote.
pub(super) struct Captions<'a> {
    canvas: &'a Canvas,
    left: f64,
    right: f64,
}

impl<'a> Captions<'a> {
    pub fn new(canvas: &'a Canvas, left: f64, right: f64) -> Self {
        Self { canvas, left, right }
    }

    pub fn paragraph(&self, text: &str, top: f64, font: Font) -> f64 {
        self.canvas
            .lines(&font.wrap(text, self.right - self.left, usize::MAX), (self.left, top), font)
            .ceil()
    }

    pub fn title(&self, run: Replayed) -> f64 {
        self.paragraph(&run.title(), 14.0, Font::new(20.0, self.canvas.palette.text).bold())
    }

    pub fn variant(&self, run: Replayed, top: f64) -> f64 {
        let (palette, name, top) = (self.canvas.palette, &run.variant.name, top + 4.0);
        let strong = Font::new(14.0, palette.text).bold();
        let below = self.paragraph(name, top, strong);
        let (left, top) = match strong.width(name) < self.right / 3.0 {
            true => (self.left + strong.width(name) + 10.0, top),
            false => (self.left, below),
        };
        let about = format!("seed {}. {}", run.outcome.seed, run.variant.description);
        Self { left, ..*self }.paragraph(&about, top, Font::new(14.0, palette.muted))
    }

    /// What the violation needs, what else was found, and what is not drawn, `more` among it.
    pub fn footnotes(&self, scene: &Scene, more: Option<String>, top: f64) -> f64 {
        let (run, account) = (scene.run, scene.account);
        let needs = account.violations.first().and_then(|&it| needs_sentence(&run.needs[it]));
        let shrunk = run.shrunk_from.map(|all| match run.trace.firings.len() {
            0 => "The seed's faults are not needed, and are left out.".into(),
            kept => {
                format!("The run has only {kept} of the seed's {}.", counted(all as u64, "fault"))
            }
        });
        let invariants = run.variant.model.criteria.invariants.iter().zip(&run.outcome.invariants);
        let others = invariants.filter(|(it, tally)| {
            tally.violations > 0 && scene.violations().all(|drawn| drawn.invariant != it.name)
        });
        let list = |heading: &str, names: Vec<&str>| {
            (!names.is_empty()).then(|| format!("{heading}: {}.", distinct(names).join(", ")))
        };
        let others = list("✗ Also violated in this run", others.map(|it| it.0.name).collect());
        let is_clean = run.trace.violations.is_empty() && account.mends.is_empty();
        let held = list(
            "✓ Held in this run",
            run.held().filter(|_| is_clean).map(|it| it.0.name).collect(),
        );
        let hidden = (run.trace.nodes.len() - scene.lanes.len()) as u64;
        let hidden = (hidden > 0).then(|| counted(hidden, "other node"));
        let hidden = list("Not drawn", hidden.iter().chain(&more).map(String::as_str).collect());
        let notes = [needs, shrunk, others, held, hidden, run.excerpt()].into_iter().flatten();
        self.paragraph(
            &Vec::from_iter(notes).join(" "),
            top,
            Font::new(12.0, self.canvas.palette.muted),
        )
    }

    /// Gives the height of the whole picture.
    pub fn command(&self, command: &str, style: &Style, top: f64) -> f64 {
        let tiny = Font::new(10.5, self.canvas.palette.muted);
        let lines =
            tiny.wrap_command(&(command.to_owned() + &style.flags()), self.right - self.left);
        (self.canvas.command(&lines, (self.left, top + 4.0), tiny) + 9.0).ceil()
    }
}
