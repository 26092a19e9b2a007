//! The figures show what the results hold.

use super::{Desk, assert_says, matrix, texts};
use roxmltree::{Document, Node};
use serde_json::Value;

fn results(desk: &Desk) -> Value {
    serde_json::from_slice(&std::fs::read(desk.path().join("out/results.json")).unwrap()).unwrap()
}

fn number(node: Node, attribute: &str) -> f64 {
    node.attribute(attribute).unwrap().parse().unwrap()
}

/// The `x` or `y` of the first label with this text.
fn label(document: &Document, text: &str, attribute: &str) -> f64 {
    number(
        document.descendants().find(|node| node.is_element() && node.text() == Some(text)).unwrap(),
        attribute,
    )
}

/// The numbers of each shape in a figure's paths whose commands, after its move, are `commands`.
fn shapes(document: &Document, commands: &str) -> Vec<Vec<f64>> {
    let data = document.descendants().filter_map(|node| node.attribute("d"));
    let shapes = data.flat_map(|data| data.split('M'));
    let shapes =
        shapes.filter(|shape| shape.matches(char::is_alphabetic).collect::<String>() == commands);
    let numbers = |shape: &str| {
        let shape = shape.replace(char::is_alphabetic, " ");
        shape.split_whitespace().map(|number| number.parse().unwrap()).collect()
    };
    shapes.map(numbers).collect()
}

#[test]
fn a_bar_ends_where_the_axis_reads_its_rate() {
    let desk = Desk::rollback();
    let svg = &desk.draw("run it.toml")["rates.svg"];
    let rate = crate::support::rate(&results(&desk)["scenarios"][0]["variants"][0], "unique-ids");
    assert!(0.0 < rate && rate < 1.0);
    assert_says(svg, &[&format!("✗ {:.1}%", 100.0 * rate), "✓ none", "20 seeds", "95% interval"]);
    assert_says(svg, &["The generator trusts its clock.", "splitbrain run it.toml --out DIR"]);

    let document = Document::parse(svg).unwrap();
    let (zero, half) = (label(&document, "0%", "x"), label(&document, "50%", "x"));
    let rectangles = shapes(&document, "HVHz");
    let right = rectangles.iter().find(|rectangle| rectangle[0] == zero).unwrap()[2];
    assert!((0.5 * (right - zero) / (half - zero) - rate).abs() < 0.005);
}

#[test]
fn a_curve_passes_through_its_rates_in_the_order_of_its_axis() {
    let desk = Desk::rollback();
    let figures = desk.draw("sweep it.toml --variant ignore --vary fault.step.chance=1,0,0.5");
    let points = results(&desk)["sweep"]["variants"][0]["points"].take();
    let rates = [1, 2, 0].map(|point| crate::support::rate(&points[point], "unique-ids"));

    let document = Document::parse(&figures["sweep.svg"]).unwrap();
    // A circle starts a radius left of its centre. The first is in the key.
    let markers: Vec<_> =
        shapes(&document, "aa")[1..].iter().map(|it| (it[0] + it[2], it[1])).collect();
    let height = label(&document, "0%", "y") - label(&document, "100%", "y");
    assert_eq!(rates[0], 0.0);
    for (marker, rate) in markers.iter().zip(rates) {
        assert!(((markers[0].1 - marker.1) / height - rate).abs() < 0.005);
    }
    assert_eq!([0, 2].map(|at| markers[at].0), ["0", "1"].map(|it| label(&document, it, "x")));
}

#[test]
fn a_heat_map_puts_each_rate_in_its_row_and_column() {
    let settings = ["fault.step.by=-8ms,0ms,1ms", "fault.step.chance=0,1"];
    for [first, second] in [settings, [settings[1], settings[0]]] {
        let command =
            format!("sweep it.toml --variant ignore --seeds 3 --vary {first} --vary {second}");
        let figures = Desk::rollback().draw(&command);
        let document = Document::parse(&figures["sweep.svg"]).unwrap();
        let near = |cell: &Node, text, axis| {
            (number(*cell, axis) - label(&document, text, axis)).abs() < 8.0
        };
        let mut cells = document.descendants().filter(|it| it.has_tag_name("text"));
        let cell = cells.find(|cell| near(cell, "-8ms", "x") && near(cell, "1", "y")).unwrap();
        assert_eq!(cell.text(), Some("100%"));
    }
}

#[test]
fn a_search_that_stops_early_draws_no_rate() {
    let figures = Desk::rollback().draw("run it.toml --stop-on-violation");
    assert_says(&figures["rates.svg"], &["✗ at seed", "until the first violation"]);
    assert!(!figures["rates.svg"].contains("seeds with a violation"));
}

#[test]
fn a_scan_names_its_windows() {
    let figures = Desk::rollback().draw("scan coordinator-crash --fault crash");
    assert_says(&figures["scan.svg"], &["✓ commit", "✓ abort", "✗ block", "✗ split", "(no fault)"]);
}

#[test]
fn a_matrix_has_a_verdict_for_each_invariant_in_each_cell() {
    let figures = Desk::with(&matrix(3, 2)).draw("run it.toml");
    let marks = texts(&figures["matrix.svg"]).into_iter().filter(|text| text.ends_with("ids"));
    let marks: String = marks.filter_map(|text| text.chars().next()).collect();
    // Ignoring the step breaks both; a spare id keeps ids unique but not increasing.
    assert_eq!(marks, ["✗✗", "✓✓", "✓✓", "✓✓", "✓✗", "✓✓"].concat());
    assert_says(&figures["timeline.svg"], &["design-0/fault-0", "design-1/fault-0"]);

    let large = Desk::with(&matrix(5, 4)).draw("run it.toml");
    assert!(large.contains_key("matrix.svg") && !large.contains_key("rates.svg"));
    assert!(!Desk::rollback().draw("run it.toml").contains_key("matrix.svg"));
}

#[test]
fn a_wide_matrix_fits_a_slide_and_keeps_its_details_apart() {
    let figures = Desk::with(&matrix(12, 14)).draw("run it.toml --size 1280x720");
    assert!(figures["matrix.svg"].contains("viewBox=\"0 0 1280 720\""));
    let count = |name: &str, mark| {
        texts(&figures[name]).iter().filter(|it| it.starts_with(mark) && it.len() < 30).count()
    };
    // In the 7 columns with a step, 3 rows break two invariants and 3 break one.
    let rates = texts(&figures["matrix.svg"]).into_iter().filter(|it| it.ends_with('%'));
    assert_eq!((rates.count(), count("matrix-details.svg", "✗")), (63, 63));
    assert_eq!(count("matrix.svg", "✓"), 12 * 14 - 7 * 6);
}

#[test]
fn a_matrix_says_what_its_rows_and_columns_are_unless_it_must_fit_a_slide() {
    let desk = Desk::with(
        r#"
        model = "snowflake"
        duration = "10ms"
        seeds = 1
        row.one.description = "The first. Both are plain."
        row.two.description = "The second. Both are plain."
        column.calm.description = "No fault."
        column.still.description = "None here."
        "#,
    );
    let texts = texts(&desk.draw("run it.toml")["matrix.svg"]);
    for gloss in ["one: The first.", "two: The second.", "calm: No fault.", "still: None here."] {
        assert!(texts.iter().any(|text| text == gloss), "{texts:?}");
    }
    assert!(!desk.draw("run it.toml --size 1280x720")["matrix.svg"].contains("one: The first."));
}

#[test]
fn an_axis_names_its_setting_in_words() {
    let figures = Desk::rollback().draw("sweep it.toml --seeds 2 --vary fault.step.by=-4ms,-2ms");
    assert_says(&figures["sweep.svg"], &["size of the fault “step”"]);
}

#[test]
fn the_stack_of_all_variants_shows_what_each_can_break() {
    let figures = Desk::with("").draw("run gc-pause --seeds 60");
    let texts = texts(&figures["variants.svg"]);
    let panel =
        texts.iter().skip_while(|it| *it != "write-fencing").take_while(|it| *it != "fencing");
    assert!(panel.into_iter().any(|it| it.starts_with("✗ no-lost-update")));
}
