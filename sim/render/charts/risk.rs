//! Each variant's risk per run, per operation and per hour, on log axes.

use super::{
    page::{Page, Swatch},
    rows::{self, Column},
    scale::Scale,
};
use crate::{
    explore::{Per, RiskResult},
    render::{
        canvas::Font,
        style::{Figure, Style},
        tables::risk::{self, ASSUMPTIONS, PERS},
    },
};

pub(super) fn risk(style: &Style, page: Page, result: &RiskResult) -> Figure {
    let (palette, variants) = (style.palette(), &result.variants);
    let mut page = page.key(Swatch::Whisker, "95% interval");
    for variant in variants {
        let notes = [risk::doubts(&variant.risk, None), risk::drivers(&variant.risk)].concat();
        page.notes.extend(
            (!notes.is_empty()).then(|| format!("{}: {}", variant.heading.name, notes.join(" "))),
        );
    }
    let column = |per: Per| {
        let risks = variants.iter().map(|variant| &variant.risk);
        let ends =
            risks.clone().filter(|it| !it.is_none_found()).flat_map(|it| it.rate(per).interval);
        Column {
            title: risk::per(per, risks),
            scale: Scale::of_risks(ends),
            axis: "log scale".into(),
        }
    };
    let (panels, headings) =
        (PERS.map(column), Vec::from_iter(variants.iter().map(|it| &it.heading)));
    page.note(ASSUMPTIONS).draw(style, "risk", |canvas, area| {
        rows::draw(canvas, area, &headings, &panels, |panel, row, cell| {
            let (risk, per) = (&variants[row].risk, PERS[panel]);
            let colour = if risk.reliable { palette.violated } else { palette.muted };
            let font = Font::new(13.0, colour);
            let words = font.shorten(&risk::cell(risk, per).text, cell.width + 20.0);
            canvas.text(&words, (cell.left, cell.top + 13.0), font);
            let y = cell.inset([0.0, 25.0, 0.0, 7.0]).centre().1;
            let at = |rate: f64| (cell.left + panels[panel].scale.share(rate) * cell.width, y);
            if !risk.is_none_found() {
                canvas.whisker(risk.rate(per).interval.map(at), palette.text);
                canvas.marker(at(risk.rate(per).estimate), 0, colour);
            }
        })
    })
}
