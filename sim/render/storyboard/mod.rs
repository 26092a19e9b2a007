//! `storyboard.svg`: the cluster at the few moments that matter, side by side.

pub(super) mod cards;
pub(super) mod frames;

use super::{
    account::{Account, Beat, Role},
    canvas::{Area, BADGE, Canvas, Font, Layer, Paint},
    captions::Captions,
    replayed::Replayed,
    story::whole_sentence,
    style::{Figure, Style},
    timeline::{MOST_LANES, Scene, step_colour},
};
use crate::{kernel::trace::Violation, scenario::View};
use cards::Card;
use frames::Frame;

const MARGIN: f64 = 20.0;
/// The least width of a frame, with the gap after it.
const COLUMN: f64 = 186.0;
const GAP: f64 = 8.0;
const PADDING: f64 = 5.0;
/// How many steps are told over one frame, beside those that the violation rests on.
const MOST_TOLD: usize = 4;

/// There must be at least one run. `command` is what draws the figure again.
pub(crate) fn storyboard(runs: &[Replayed], view: &View, style: &Style, command: &str) -> Figure {
    let (canvas, right) = (Canvas::new(style.palette()), f64::from(style.width) - MARGIN);
    let captions = Captions::new(&canvas, MARGIN, right);
    let mut y = captions.title(runs[0]);
    let (mut has_disks, mut has_logs) = (false, false);
    for (run, account) in runs.iter().zip(&Account::side_by_side(runs, view)) {
        let scene = Scene::new(*run, account, view, MOST_LANES);
        let names = scene.lanes.iter().map(|&node| &run.trace.nodes[node]);
        let left = MARGIN + (name_font(&canvas).widest(names) + 12.0).min(160.0);
        let most = ((right + GAP - left) / COLUMN) as usize;
        let frames = frames::thinned(&scene, frames::every_frame(&scene), most);
        let items = || frames.iter().flat_map(|frame| frame.nodes.iter().flatten());
        has_disks |= items().any(cards::Item::is_on_disk);
        has_logs |= items().any(|item| item.is_log);
        let width = ((right + GAP - left) / frames.len().max(3) as f64 - GAP).floor();
        let board = Board { canvas: &canvas, scene: &scene, frames: &frames, left, width };
        y = board.paint(captions.variant(*run, y) + 6.0);
        y = captions.footnotes(&scene, None, y + 2.0) + 6.0;
    }
    y = key(&canvas, y, right - MARGIN, has_disks, has_logs);
    let height = captions.command(command, style, y).max(style.height.map_or(0.0, f64::from));
    let variants: Vec<_> = runs.iter().map(|run| run.variant.name.as_str()).collect();
    let title = format!("Storyboard of seed {}: {}", runs[0].outcome.seed, variants.join(", "));
    let svg = canvas.finish(style, height, &format!("{}. {title}", runs[0].title()));
    Figure { name: "storyboard".into(), title, svg }
}

fn name_font(canvas: &Canvas) -> Font {
    Font::new(13.0, canvas.palette.text).bold()
}

fn key(canvas: &Canvas, top: f64, width: f64, has_disks: bool, has_logs: bool) -> f64 {
    let entries = [
        has_disks.then_some((None, "on disk, so it outlasts a crash")),
        has_logs.then_some((Some(false), "an entry of a log")),
        has_logs.then_some((Some(true), "one that the node knows to be committed")),
    ];
    let font = Font::new(12.0, canvas.palette.muted);
    canvas.key(entries.into_iter().flatten(), (MARGIN, top), width, font, |is_committed, (x, y)| {
        match is_committed {
            None => cards::disk(canvas, (x + 12.0, y), canvas.palette.muted),
            Some(is_committed) => {
                _ = cards::cell(canvas, Area::new(x + 2.0, y - 7.0, 22.0, 14.0), 1, is_committed)
            }
        }
    })
}

/// One run's frames. Each method paints from a top, and gives the bottom.
struct Board<'a> {
    canvas: &'a Canvas,
    scene: &'a Scene<'a>,
    frames: &'a [Frame],
    left: f64,
    width: f64,
}

impl Board<'_> {
    fn left_of(&self, frame: usize) -> f64 {
        self.left + frame as f64 * (self.width + GAP)
    }

    fn paint(&self, top: f64) -> f64 {
        let each = |paint: &dyn Fn(usize) -> f64, top: f64| {
            (0..self.frames.len()).map(paint).fold(top, f64::max)
        };
        let mut y = each(&|frame| self.heading(frame, top), top) + 4.0;
        for lane in 0..self.scene.lanes.len() {
            y = self.row(lane, y);
        }
        each(&|frame| self.verdicts(frame, y), y)
    }

    fn heading(&self, index: usize, top: f64) -> f64 {
        let (canvas, scene, frame) = (self.canvas, self.scene, &self.frames[index]);
        let (left, font) = (self.left_of(index), Font::new(12.0, canvas.palette.text));
        canvas.on(Layer::Guide).line(
            &[(left, top + 19.0), (left + self.width, top + 19.0)],
            canvas.palette.text,
            1.0,
        );
        canvas.text(&format!("at {:#}", frame.time), (left, top + 9.0), name_font(canvas));
        let steps = frame
            .beats
            .iter()
            .filter_map(|beat| if let Beat::Step(step) = beat { Some(*step) } else { None });
        let mut steps: Vec<_> = steps.collect();
        let role = |step: &usize| scene.account.steps[*step].role;
        steps.sort_by_key(|step| std::cmp::Reverse((role(step), *step)));
        steps.truncate(MOST_TOLD.max(steps.iter().filter(|it| role(it) > Role::Sequel).count()));
        steps.sort_unstable();
        steps.into_iter().fold(top + 24.0, |y, step| {
            let (records, colour) =
                (&scene.account.steps[step].records, step_colour(scene, step, canvas.palette));
            canvas.badge(step + 1, (left, y + 8.5), colour);
            let lines = |text: &str| font.wrap(text, self.width - BADGE, 8);
            let y = canvas.lines(
                &lines(&whole_sentence(scene.trace(), records)),
                (left + BADGE, y),
                font.coloured(colour),
            );
            let notes = scene.notes.iter().filter(|(record, _)| *record == records[0]);
            notes.fold(y, |y, (_, note)| {
                canvas.lines(
                    &lines(note),
                    (left + BADGE, y),
                    font.coloured(canvas.palette.series(0)),
                )
            }) + 3.0
        })
    }

    fn row(&self, lane: usize, top: f64) -> f64 {
        let (canvas, palette, node) = (self.canvas, self.canvas.palette, self.scene.lanes[lane]);
        let card = |index: usize| {
            let before = &self.frames[index.saturating_sub(1)].nodes[lane];
            Card::new(&self.frames[index].nodes[lane], before, self.width - 2.0 * PADDING, palette)
        };
        let cards: Vec<_> = (0..self.frames.len()).map(card).collect();
        let height =
            cards.iter().map(|card| card.height).fold(20.0, f64::max) + 2.0 * PADDING - 2.0;
        let name =
            name_font(canvas).shorten(&self.scene.trace().nodes[node], self.left - MARGIN - 8.0);
        canvas.text(&name, (MARGIN, top + height / 2.0), name_font(canvas));
        for (index, (card, frame)) in cards.iter().zip(self.frames).enumerate() {
            let area = Area::new(self.left_of(index), top, self.width, height);
            let fill = if frame.is_stopped[lane] {
                palette.tint(palette.series(1), 0.16)
            } else {
                palette.panel
            };
            canvas.rectangle(area, fill);
            if self.violations(index).any(|it| it.nodes.contains(&node)) {
                canvas.on(Layer::Guide).rectangle(area, Paint::stroke(palette.violated, 1.5));
            }
            card.paint(canvas, (area.left + PADDING, top + PADDING - 0.5));
        }
        top + height + 4.0
    }

    fn violations(&self, frame: usize) -> impl Iterator<Item = &Violation> {
        self.frames[frame].beats.iter().filter_map(|beat| match beat {
            Beat::Violation(index) => Some(&self.scene.trace().violations[*index]),
            Beat::Step(_) => None,
        })
    }

    fn verdicts(&self, frame: usize, top: f64) -> f64 {
        let palette = self.canvas.palette;
        let broken = self
            .violations(frame)
            .map(|it| (format!("✗ {}: {}", it.invariant, it.summary), palette.violated));
        let mended = self.scene.account.mends.iter().filter(|_| frame + 1 == self.frames.len());
        let all = broken.chain(mended.map(|name| (format!("✓ {name} holds"), palette.held)));
        all.fold(top, |y, (text, colour)| {
            let font = Font::new(12.0, colour).bold();
            self.canvas.lines(&font.wrap(&text, self.width, 10), (self.left_of(frame), y), font)
                + 2.0
        })
    }
}
