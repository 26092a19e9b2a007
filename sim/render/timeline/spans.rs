//! Paints what lasts: bars, faults, the wall of a partition, and the curve of a clock.

use super::{
    lane::{BAR_ROW, BAR_TEXT, CURVE, Lane, Meaning, Span},
    legend::{AMBER, Painter, Sign},
    panel::{Band, Painting, WALL},
};
use crate::{
    kernel::{Bar, Time, trace::What},
    render::{
        account::Role,
        canvas::{Area, BADGE, Font, Layer, Paint},
        instant::readings,
        story::{faults, listed},
        style::{Colour, Palette},
    },
};

/// The palette's colours that cannot be taken for a fault's or a violation's.
const HOLDER_COLOURS: [usize; 6] = [0, 2, 3, 5, 7, 4];
const WORDS_HEIGHT: f64 = 14.0;

/// As many of the words of `text` as fit in `room`.
fn fitted(text: &str, font: Font, room: f64) -> Option<String> {
    // A number at the end tells one bar from the next.
    let ending = text
        .split_once(' ')
        .map(|it| it.1)
        .filter(|it| it.starts_with(char::is_alphabetic) && it.ends_with(char::is_numeric));
    if let Some(ending) = ending.filter(|it| font.width(it) <= room) {
        return Some(ending.into());
    }
    let cuts = text.rmatch_indices(' ');
    let cuts =
        cuts.map(|(at, _)| text[..at].trim_end_matches([',', ':', '=', ' ']).to_owned() + "…");
    let mut cuts = cuts.filter(|cut| cut.len() > 10);
    cuts.find(|it| font.width(it) <= room)
        .or_else(|| (room > 90.0).then(|| font.shorten(text, room)))
}

impl Painting<'_, '_> {
    /// Nodes that believe or are granted something have colours, in the order of the nodes.
    fn colour(&self, node: usize, palette: &Palette) -> Colour {
        let holds = |lane: &Lane, holder: usize| {
            lane.spans.iter().any(|span| match span.meaning {
                Meaning::Reported(Bar::Belief) => lane.node == holder,
                Meaning::Reported(Bar::Grant(to)) => to.index() == holder,
                _ => false,
            })
        };
        let rank =
            (0..node).filter(|&it| self.panel.lanes.iter().any(|lane| holds(lane, it))).count();
        palette.series(HOLDER_COLOURS[rank % HOLDER_COLOURS.len()])
    }

    fn area_of(&self, span: &Span, band: &Band) -> Area {
        let (left, right) = (self.x(span.start), self.x(span.end.unwrap_or(self.reveal.time)));
        Area::new(
            left,
            band.line + 6.0 + span.row as f64 * BAR_ROW,
            (right - left).max(1.5),
            BAR_ROW - 3.0,
        )
    }

    pub fn spans(&mut self, lane: &Lane, band: &Band) {
        let (palette, canvas) = (self.painter.palette, self.painter.canvas.clone());
        let has_begun = |span: &&Span| match span.mark {
            Some(mark) => self.panel.scene.marks[mark].step < self.reveal.steps,
            None => span.start <= self.reveal.now,
        };
        let spans: Vec<_> =
            lane.spans.iter().filter(has_begun).map(|it| (it, self.area_of(it, band))).collect();
        self.taken.extend(spans.iter().map(|it| it.1));
        for (span, area) in spans {
            let (sign, colour) = match span.meaning {
                Meaning::Reported(Bar::Belief) => (Sign::Belief, self.colour(lane.node, palette)),
                Meaning::Reported(Bar::Grant(to)) => {
                    (Sign::Grant, self.colour(to.index(), palette))
                }
                Meaning::Reported(Bar::Phase) => (Sign::Phase, palette.muted),
                Meaning::Conflict => (Sign::Conflict, palette.violated),
                Meaning::Stopped => (Sign::Stopped, palette.fault),
                Meaning::Fault => (Sign::Fault, palette.fault),
            };
            let ink = self.painter.area(sign, area, colour);
            if sign == Sign::Stopped {
                let wash = Paint::wash(palette.series(AMBER), 0.16);
                canvas.on(Layer::Shade).rectangle(band.between(area.left, area.right()), wash);
            }
            let font = Font::new(BAR_TEXT, ink);
            let font =
                if matches!(span.meaning, Meaning::Reported(_)) { font } else { font.bold() };
            self.words(span, area, font, Painter::inside(palette, sign, colour));
        }
    }

    /// A span's words stand inside it, or failing that, touching it.
    fn words(&mut self, span: &Span, area: Area, font: Font, fill: Colour) {
        let (panel, canvas) = (self.panel, self.painter.canvas.clone());
        let badge =
            span.mark.filter(|_| panel.room.is_numbered).map(|it| panel.scene.marks[it].step + 1);
        let lead = if badge.is_some() { BADGE + 1.0 } else { 4.0 };
        let is_over = span.mark.is_some() || span.end.is_none_or(|end| end <= self.reveal.time);
        let choices = span.words.iter().filter(|_| is_over).chain([&span.words_so_far]);
        let place =
            |left: f64, text: &str| Area::new(left, area.top + 2.0, font.width(text), WORDS_HEIGHT);
        let room = area.width - lead - 3.0;
        let inside = |text: &String| {
            (font.width(text) <= room).then(|| (place(area.left + lead, text), text.clone()))
        };
        let beside = |text: &String| {
            let places =
                [area.right() + 4.0, area.left - 4.0 - font.width(text)].map(|it| place(it, text));
            let is_free = |it: &Area| {
                panel.axis.left <= it.left
                    && it.right() <= panel.axis.right
                    && self.taken.iter().all(|other| !it.grown(3.0, 0.0).meets(other))
            };
            places.into_iter().find(is_free).filter(|_| span.is_key).map(|it| (it, text.clone()))
        };
        let cut = || fitted(&span.words_so_far, font, room).and_then(|text| inside(&text));
        let found =
            choices.clone().find_map(|text| inside(text).or_else(|| beside(text))).or_else(cut);
        if let Some(number) = badge {
            canvas.badge(number, (area.left + 1.0, area.centre().1), canvas.palette.fault);
        }
        let Some((words, text)) = found else { return };
        let is_inside = area.left < words.left && words.left < area.right();
        let (font, fill) = if is_inside {
            (font, fill)
        } else {
            (font.coloured(canvas.palette.text), canvas.palette.background)
        };
        canvas.on(Layer::Backing).rectangle(words, Paint::wash(fill, 0.9));
        canvas.text(&text, (words.left, words.centre().1), font);
        self.taken.push(words);
    }

    /// The wall's place, whether or not it has been built yet.
    pub fn wall_area(&self) -> Option<Area> {
        let scene = self.panel.scene;
        let (wall, firings) = (scene.wall?, &scene.trace().firings);
        let (start, end) = (firings[wall.firing].time, firings[wall.firing].end);
        let (left, right) = (self.x(start), self.x(end.unwrap_or(self.reveal.time)));
        Some(Area::new(
            left,
            self.bands[wall.above].top - WALL + 2.0,
            (right - left).max(2.0),
            WALL - 4.0,
        ))
    }

    pub fn wall(&mut self) {
        let (scene, axis) = (self.panel.scene, self.panel.axis);
        let (Some(wall), Some(area), trace) = (scene.wall, self.wall_area(), scene.trace()) else {
            return;
        };
        let is_start = |record: usize| matches!(trace.records[record].what, What::FaultBegan(it) if it == wall.firing);
        let step = scene.account.steps.iter().position(|step| is_start(step.records[0]));
        let firing = &trace.firings[wall.firing];
        if step.is_some_and(|it| it >= self.reveal.steps) || firing.time > axis.end() {
            return;
        }
        let (canvas, palette) = (self.painter.canvas.clone(), self.painter.palette);
        let ink = self.painter.area(Sign::Wall, area, palette.fault);
        let is_free =
            |node: &usize| !firing.fault.nodes.covers(*node) && !firing.fault.peers.covers(*node);
        let free: Vec<_> = scene.lanes.iter().copied().filter(is_free).collect();
        let caption = format!("a fault {}", faults::caption(trace, firing));
        let whole = (!free.is_empty())
            .then(|| format!("{caption}; both sides reach {}", listed(trace, &free)));
        let (font, step) =
            (Font::new(BAR_TEXT, ink).bold(), step.filter(|_| self.panel.room.is_numbered));
        let lead = if step.is_some() { BADGE } else { 0.0 };
        let rooms = [
            (area.left + 3.0, area.width - 6.0),
            (area.right() + 4.0, axis.right - area.right() - 4.0),
            (axis.left, area.left - axis.left - 4.0),
        ];
        let fits = |text: &String| {
            rooms
                .iter()
                .position(|room| font.width(text) + lead <= room.1)
                .map(|at| (at, text.clone()))
        };
        let short = "a fault cuts the network".to_owned();
        let (at, text) =
            whole.iter().chain([&caption, &short]).find_map(fits).unwrap_or_else(|| {
                let at =
                    (0..3).max_by(|&a, &b| rooms[a].1.total_cmp(&rooms[b].1)).unwrap_or_default();
                (at, font.shorten(&caption, rooms[at].1 - lead))
            });
        let (width, y) = (font.width(&text) + lead, area.centre().1);
        let left = if at == 2 { area.left - 4.0 - width } else { rooms[at].0 };
        let (fill, font) = if at == 0 {
            (palette.fault, font)
        } else {
            (palette.background, font.coloured(palette.fault))
        };
        let words = Area::new(left, y - WORDS_HEIGHT / 2.0, width, WORDS_HEIGHT);
        canvas.on(Layer::Backing).rectangle(words, fill);
        step.into_iter().for_each(|step| {
            canvas.badge(
                step + 1,
                (left, y),
                if at == 0 { palette.background } else { palette.fault },
            )
        });
        canvas.text(&text, (left + lead, y), font);
        self.taken.extend([area, words]);
    }

    /// The node's wall clock over time, with what it read at each witness.
    pub fn curve(&mut self, lane: &Lane, band: &Band, left: f64) {
        if !lane.has_curve {
            return;
        }
        let (scene, axis, trace) = (self.panel.scene, self.panel.axis, self.panel.scene.trace());
        let (canvas, palette) = (self.painter.canvas.on(Layer::Arrow), self.painter.palette);
        let area = Area::new(
            axis.left,
            band.line + lane.descent() + 4.0,
            axis.right - axis.left,
            CURVE - 12.0,
        );
        let reading =
            |records: usize, time: Time| readings(&trace.records[..records], lane.node, time).wall;
        let points: Vec<_> = axis
            .knots
            .iter()
            .flat_map(|&(time, _)| {
                let ends = [
                    trace.records.partition_point(|it| it.time < time),
                    trace.records.partition_point(|it| it.time <= time),
                ];
                ends.map(|records| (time, reading(records, time)))
            })
            .collect();
        let (low, high) = (
            points.iter().map(|it| it.1).min().unwrap_or_default(),
            points.iter().map(|it| it.1).max().unwrap_or_default(),
        );
        let place = |(time, wall): (Time, Time)| {
            (
                axis.x(time),
                area.bottom()
                    - area.height * (wall - low).as_secs() / (high - low).as_secs().max(1e-6),
            )
        };
        let so_far = points.iter().copied().filter(|it| it.0 <= self.reveal.time);
        canvas.line(&Vec::from_iter(so_far.map(place)), palette.series(0), 2.0);
        let font = Font::new(BAR_TEXT, palette.series(0));
        canvas.lines(
            &font.wrap("its wall clock", axis.left - left - 10.0, 2),
            (left + 4.0, area.top + 16.0),
            font,
        );

        let marks = scene.marks.iter().filter(|it| {
            it.node == lane.node && it.role == Role::Witness && it.step < self.reveal.steps
        });
        let time = |record: usize| trace.records[record].time;
        let marked: Vec<_> =
            marks.map(|it| (time(it.record), reading(it.record, time(it.record)))).collect();
        for (at, &(time, wall)) in marked.iter().enumerate() {
            let point = place((time, wall));
            canvas.on(Layer::Mark).dot(point, 4.0, palette.violated);
            for &earlier in marked[..at].iter().filter(|it| (it.1 - wall).abs() < Time::millis(1)) {
                canvas.dashes([place(earlier), point], palette.violated);
            }
            let (font, text) =
                (font.coloured(palette.violated), format!("reads {}", axis.label(wall)));
            let y = if point.1 - 18.0 > area.top { point.1 - 18.0 } else { point.1 + 6.0 };
            let x = (point.0 - font.width(&text) / 2.0)
                .clamp(axis.left, axis.right - font.width(&text));
            let words = Area::new(x, y, font.width(&text), WORDS_HEIGHT);
            if self.taken.iter().all(|other| !words.grown(4.0, 0.0).meets(other)) {
                canvas.on(Layer::Backing).rectangle(words, Paint::wash(palette.background, 0.8));
                canvas.text(&text, (x, words.centre().1), font);
                self.taken.push(words);
            }
        }
        self.taken.push(area);
    }
}
