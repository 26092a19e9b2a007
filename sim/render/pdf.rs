//! Figures as the pages of one PDF. Their letters are outlines, so it needs no font.
//!
//! It knows only what the canvas paints: paths in plain colours. The crates that convert any SVG
//! bring a second font stack, which the first build would wait for.

use super::png::Typeset;
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, TextStr, types::LineJoinStyle};
use resvg::{
    tiny_skia::{PathSegment, Point},
    usvg::{Group, Node, Paint, Path},
};
use std::collections::BTreeSet;

/// Points for each pixel, which makes 1280 by 720 the size of a widescreen slide.
const SCALE: f32 = 0.75;

pub(crate) fn pdf(title: &str, pages: &[Typeset]) -> Vec<u8> {
    let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
    let (catalog, tree) = (next.bump(), next.bump());
    pdf.catalog(catalog).pages(tree);
    pdf.document_info(next.bump()).title(TextStr(title));
    let mut kids = Vec::new();
    for Typeset { tree: figure, .. } in pages {
        let (width, height) = (figure.size().width() * SCALE, figure.size().height() * SCALE);
        let mut sheet = Sheet { content: Content::new(), opacities: BTreeSet::new() };
        sheet
            .content
            .transform([SCALE, 0.0, 0.0, -SCALE, 0.0, height])
            .set_line_join(LineJoinStyle::RoundJoin);
        sheet.group(figure.root());

        let (id, stream) = (next.bump(), next.bump());
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(&sheet.content.finish(), 6);
        pdf.stream(stream, &packed).filter(Filter::FlateDecode);
        let states: Vec<_> =
            sheet.opacities.iter().map(|&percent| (percent, next.bump())).collect();
        for &(percent, state) in &states {
            pdf.ext_graphics(state).non_stroking_alpha(f32::from(percent) / 100.0);
        }
        let mut page = pdf.page(id);
        page.parent(tree).media_box(Rect::new(0.0, 0.0, width, height)).contents(stream);
        let mut resources = page.resources();
        let mut named = resources.ext_g_states();
        states.iter().for_each(|(percent, state)| {
            _ = named.pair(Name(format!("A{percent}").as_bytes()), state)
        });
        kids.push(id);
    }
    pdf.pages(tree).count(kids.len() as i32).kids(kids);
    pdf.finish()
}

struct Sheet {
    content: Content,
    /// Those of its fills, in percent.
    opacities: BTreeSet<u8>,
}

fn channels(paint: &Paint) -> [f32; 3] {
    let Paint::Color(colour) = paint else { return [0.0; 3] };
    [colour.red, colour.green, colour.blue].map(|channel| f32::from(channel) / 255.0)
}

impl Sheet {
    fn group(&mut self, group: &Group) {
        let it = group.transform();
        self.content.save_state().transform([it.sx, it.ky, it.kx, it.sy, it.tx, it.ty]);
        for node in group.children() {
            match node {
                Node::Group(group) => self.group(group),
                Node::Text(text) => self.group(text.flattened()),
                Node::Path(path) => self.path(path),
                Node::Image(_) => {}
            }
        }
        self.content.restore_state();
    }

    fn path(&mut self, path: &Path) {
        let content = &mut self.content;
        if let Some(fill) = path.fill() {
            let ([red, green, blue], percent) =
                (channels(fill.paint()), (fill.opacity().get() * 100.0).round() as u8);
            content
                .set_fill_rgb(red, green, blue)
                .set_parameters(Name(format!("A{percent}").as_bytes()));
            self.opacities.insert(percent);
        }
        if let Some(stroke) = path.stroke() {
            let [red, green, blue] = channels(stroke.paint());
            content.set_stroke_rgb(red, green, blue).set_line_width(stroke.width().get());
            content.set_dash_pattern(stroke.dasharray().unwrap_or_default().iter().copied(), 0.0);
        }
        // Finer than this would only make the file larger.
        let place = |point: Point| [point.x, point.y].map(|it| (it * 50.0).round() / 50.0);
        let mut last = Point::zero();
        for segment in path.data().segments() {
            let [first, second, end] = match segment {
                PathSegment::CubicTo(first, second, end) => [first, second, end],
                PathSegment::QuadTo(middle, end) => {
                    let towards = |it: Point| {
                        Point::from_xy((it.x + 2.0 * middle.x) / 3.0, (it.y + 2.0 * middle.y) / 3.0)
                    };
                    [towards(last), towards(end), end]
                }
                PathSegment::MoveTo(end) | PathSegment::LineTo(end) => [end; 3],
                PathSegment::Close => [last; 3],
            };
            let ([a, b], [c, d], [x, y]) = (place(first), place(second), place(end));
            match segment {
                PathSegment::MoveTo(_) => content.move_to(x, y),
                PathSegment::LineTo(_) => content.line_to(x, y),
                PathSegment::Close => content.close_path(),
                _ => content.cubic_to(a, b, c, d, x, y),
            };
            last = end;
        }
        match (path.fill(), path.stroke()) {
            (Some(_), Some(_)) => content.fill_nonzero_and_stroke(),
            (Some(_), None) => content.fill_nonzero(),
            (None, Some(_)) => content.stroke(),
            (None, None) => content.end_path(),
        };
    }
}
