//! Slides: the timeline built up a step at a time, with one sentence each, and then the fix.

use super::{
    MARGIN, MOST_LANES, Panel, Room, Scene, gutter,
    legend::{Painter, Sign},
    panel,
    panel::{Reveal, step_colour},
    shared_axis,
};
use crate::{
    kernel::Time,
    render::{
        account::{Account, Beat},
        canvas::{Area, Canvas, Font},
        replayed::Replayed,
        story::{needs_sentence, whole_sentence},
        storyboard::{
            cards::Card,
            frames::{self, Frame},
        },
        style::{Colour, Figure, Style},
    },
    scenario::View,
};

/// Slides are laid out at about this size, in which no text is under 12, and then enlarged.
const LAYOUT: (f64, f64) = (960.0, 540.0);
const LEAST_SCALE: f64 = 16.0 / 12.0;
/// The heights of the sentence over the picture, and of the key under it.
const HEAD: f64 = 92.0;
const FOOT: f64 = 26.0;
/// The width of the nodes' state, at the right of their lanes.
const STATE: f64 = 226.0;

/// What one slide says, and how far its picture has come.
struct Cue {
    reveal: Reveal,
    /// The frame whose state it shows.
    frame: usize,
    /// The number of its step.
    number: Option<usize>,
    sentence: String,
    colour: Colour,
    /// A second line.
    aside: String,
}

/// One way to fit a run on a slide.
#[derive(Clone, Copy)]
struct Fit {
    lanes: usize,
    room: Room,
    has_state: bool,
}

struct Deck<'a> {
    style: &'a Style,
    scale: f64,
    width: f64,
    height: f64,
    slides: Vec<Figure>,
}

/// The style must have a height. There must be at least one run.
pub(crate) fn slides(runs: &[Replayed], view: &View, style: &Style) -> Vec<Figure> {
    let (width, height) = (f64::from(style.width), f64::from(style.height.unwrap_or_default()));
    let scale = (width / LAYOUT.0).min(height / LAYOUT.1).max(LEAST_SCALE);
    let mut deck =
        Deck { style, scale, width: width / scale, height: height / scale, slides: Vec::new() };
    let accounts = Account::side_by_side(runs, view);
    let sentences = |index: usize| {
        accounts[index]
            .steps
            .iter()
            .map(move |step| whole_sentence(runs[index].trace, &step.records))
    };
    for (index, (run, account)) in runs.iter().zip(&accounts).enumerate() {
        // What a later run shares with the first has been told already.
        let shared = (index > 0)
            .then(|| sentences(0).zip(sentences(index)).take_while(|(a, b)| a == b).count());
        // The last of these drops lanes until it fits.
        let _ =
            fits().any(|fit| deck.add(&Scene::new(*run, account, view, fit.lanes), fit, shared));
    }
    deck.slides
}

/// From the fullest to the barest.
fn fits() -> impl Iterator<Item = Fit> {
    let fit = |lanes, label_rows, bar_rows, has_state| {
        let room = Room {
            label_rows,
            bar_rows,
            has_curves: label_rows > 1,
            explains: false,
            is_numbered: true,
        };
        Fit { lanes, room, has_state }
    };
    let rows = [(4, 3), (3, 2), (2, 2), (1, 2)];
    let roomy = [true, false]
        .into_iter()
        .flat_map(move |state| rows.map(|(labels, bars)| fit(MOST_LANES, labels, bars, state)));
    roomy.chain((1..=MOST_LANES).rev().map(move |lanes| fit(lanes, 1, 1, false)))
}

impl Deck<'_> {
    /// Adds a run's slides, unless it does not fit so.
    fn add(&mut self, scene: &Scene, fit: Fit, shared: Option<usize>) -> bool {
        let (palette, scenes) = (self.style.palette(), std::slice::from_ref(scene));
        let frames = if fit.has_state { frames::every_frame(scene) } else { Vec::new() };
        if fit.has_state && !frames::has_drawings(&frames) {
            return false;
        }
        let right = self.width - MARGIN - if fit.has_state { STATE + 8.0 } else { 0.0 };
        let left = MARGIN + gutter(scenes, palette);
        if fit.has_state && right - left < 400.0 {
            return false;
        }
        let axis = shared_axis(scenes, [left, right]);
        let panel = panel(scene, &axis, fit.room, palette);
        let card = |frames: &[Frame], frame: usize, lane: usize| {
            Card::new(
                &frames[frame].nodes[lane],
                &frames[frame.saturating_sub(1)].nodes[lane],
                STATE - 8.0,
                palette,
            )
        };
        let tallest = |lane| {
            (0..frames.len()).map(|it| card(&frames, it, lane).height + 6.0).fold(0.0, f64::max)
        };
        let least: Vec<_> = (0..scene.lanes.len()).map(tallest).collect();
        let spare = self.height - FOOT - Panel::foot(&panel.bands(HEAD, &least, 0.0), HEAD);
        if spare < 0.0 && fit.lanes > 1 {
            return false;
        }
        let slack = (spare / scene.lanes.len().max(1) as f64 - 1.0).clamp(0.0, 36.0);
        let bands = panel.bands(HEAD, &least, slack);

        let mut whole = Painter::new(&Canvas::new(palette));
        panel.paint(&mut whole, MARGIN, &bands, Reveal::ALL);
        whole
            .used
            .retain(|sign| [Sign::Belief, Sign::Grant, Sign::Lost, Sign::Conflict].contains(sign));
        for cue in self.cues(scene, shared) {
            let canvas = Canvas::scaled(palette, self.scale);
            let mut painter = Painter::new(&canvas);
            panel.paint(&mut painter, MARGIN, &bands, cue.reveal);
            for (lane, band) in
                bands.iter().enumerate().filter(|_| !frames.is_empty() && cue.reveal.steps > 0)
            {
                let area =
                    band.between(right + 8.0, right + 8.0 + STATE).inset([0.0, 1.0, 0.0, 1.0]);
                let card = card(&frames, cue.frame.min(frames.len() - 1), lane);
                canvas.rectangle(area, palette.panel);
                card.paint(&canvas, (area.left + 4.0, area.centre().1 - card.height / 2.0));
            }
            painter.used.clone_from(&whole.used);
            if self.width > 800.0 {
                painter.legend((MARGIN, self.height - FOOT - 2.0), self.width - 2.0 * MARGIN);
            }
            self.finish(canvas, scene.run, &cue);
        }
        true
    }

    fn cues(&self, scene: &Scene, shared: Option<usize>) -> Vec<Cue> {
        let (run, account, palette) = (scene.run, scene.account, self.style.palette());
        let beats = account.beats(run);
        let start = Reveal { steps: 0, violations: 0, now: -Time::LONGEST, time: scene.moments[0] };
        let mut reveal = start;
        let mut cues = Vec::new();
        for (frame, &(now, beat)) in beats.iter().enumerate() {
            // A bar is drawn on up to the next step, so that what a step begins can be seen.
            reveal.now = if frame + 1 < beats.len() { now } else { Reveal::ALL.now };
            reveal.time = beats.get(frame + 1).map_or(Reveal::ALL.time, |next| next.0);
            let (number, sentence, colour, aside) = match beat {
                Beat::Step(step) => {
                    reveal.steps += 1;
                    let records = &account.steps[step].records;
                    let notes =
                        scene.notes.iter().filter(|it| it.0 == records[0]).map(|it| it.1.as_str());
                    let aside = Vec::from_iter(notes).join(" ");
                    (
                        Some(step + 1),
                        whole_sentence(run.trace, records),
                        step_colour(scene, step, palette),
                        aside,
                    )
                }
                Beat::Violation(index) => {
                    reveal.violations += 1;
                    let violation = &run.trace.violations[index];
                    let needs = needs_sentence(&run.needs[index]).unwrap_or_default();
                    (
                        None,
                        format!("✗ {}: {}", violation.invariant, violation.summary),
                        palette.violated,
                        needs,
                    )
                }
            };
            cues.push(Cue { reveal, frame, number, sentence, colour, aside });
        }
        let plain = |reveal, frame, sentence, colour, aside| Cue {
            reveal,
            frame,
            number: None,
            sentence,
            colour,
            aside,
        };
        if let Some(shared) = shared {
            let told =
                cues.iter().take_while(|cue| cue.number.is_some_and(|it| it <= shared)).count();

            let (reveal, frame) =
                cues[..told].last().map_or((start, 0), |cue| (cue.reveal, cue.frame));
            let heading = if account.mends.is_empty() { "The same seed under" } else { "The fix:" };
            let (sentence, aside) =
                (format!("{heading} {}", run.variant.name), run.variant.description.clone());
            cues.splice(..told, [plain(reveal, frame, sentence, palette.text, aside)]);
        }
        let held = Vec::from_iter(
            run.held().map(|it| it.0.name).filter(|_| run.trace.violations.is_empty()),
        );
        let held = if account.mends.is_empty() { &held } else { &account.mends };
        if !held.is_empty() || cues.is_empty() {
            let sentence = if held.is_empty() {
                "Nothing happens here.".into()
            } else {
                format!("✓ Held in this run: {}", held.join(", "))
            };
            cues.push(plain(Reveal::ALL, usize::MAX, sentence, palette.held, String::new()));
        }
        cues
    }

    /// Writes the words at the top, and keeps the slide.
    fn finish(&mut self, canvas: Canvas, run: Replayed, cue: &Cue) {
        let (palette, number) = (canvas.palette, self.slides.len() + 1);
        let area = Area::new(MARGIN, 28.0, self.width - 2.0 * MARGIN, HEAD - 28.0);
        let small = Font::new(13.0, palette.muted);
        let heading = format!("{} · {} · seed {}", run.title(), run.variant.name, run.outcome.seed);
        canvas.text(&small.shorten(&heading, area.width), (MARGIN, 17.0), small);
        let sentence = cue.number.map_or(String::new(), |it| format!("{it}. ")) + &cue.sentence;
        let second = Font::new(14.0, palette.series(0));
        let aside = second.wrap(&cue.aside, area.width, 2);
        let room = area.height - aside.len().min(1) as f64 * second.line_height();
        let fonts = [22.0, 19.0, 16.0, 14.0].map(|size| Font::new(size, cue.colour).bold());
        let lines =
            |font: &Font| font.wrap(&sentence, area.width, (room / font.line_height()) as usize);
        let font =
            fonts.iter().find(|font| !lines(font).concat().ends_with('…')).unwrap_or(&fonts[3]);
        let y = canvas.lines(&lines(font), (MARGIN, area.top), *font);
        let left = (((area.bottom() + 4.0 - y) / second.line_height()) as usize).max(1);
        canvas.lines(&second.wrap(&cue.aside, area.width, left), (MARGIN, y), second);
        let svg = canvas.finish(self.style, self.style.height.map_or(0.0, f64::from), &sentence);
        self.slides.push(Figure { name: format!("{number:02}"), title: sentence, svg });
    }
}
