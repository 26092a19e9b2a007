//! Timelines, measured as a real renderer sets their text in the real font.

use super::{HOSTILE, PAUSE, builtins, json};
use crate::support::{splitbrain, with_file};
use resvg::usvg::{FontdbResolver, Group, Node, Options, Rect, Resolvers, Tree, fontdb};
use std::{fs, sync::LazyLock};
use tempfile::TempDir;

static FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
    FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        for font in [dejavu::sans::regular(), dejavu::sans::bold(), dejavu::sans_mono::regular()] {
            fonts.load_font_data(font.to_vec());
        }
        fonts
    })
});

/// The folder that `replay --out` writes.
pub(super) fn drawn(args: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    splitbrain(&[&["replay", "--out", folder.path().to_str().unwrap()], args].concat()).ok();
    folder
}

pub(super) fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

pub(super) fn draw(args: &[&str]) -> String {
    read(&drawn(args), "timeline.svg")
}

pub(super) fn draw_text(scenario: &str, args: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    with_file(
        "replay",
        scenario,
        &[&["--seed", "0", "--out", folder.path().to_str().unwrap()], args].concat(),
    )
    .ok();
    fs::read_to_string(folder.path().join("timeline.svg")).unwrap()
}

pub(super) fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| node.text().unwrap_or_default().to_owned()).collect()
}

fn boxes(group: &Group, found: &mut Vec<(String, Rect)>) {
    for node in group.children() {
        match node {
            Node::Group(group) => boxes(group, found),
            Node::Text(text) => {
                found.push((text.chunks()[0].text().into(), text.abs_bounding_box()))
            }
            _ => {}
        }
    }
}

pub(super) fn typeset(svg: &str) -> Tree {
    let resolvers = Resolvers { font: &*FONTS, ..Resolvers::default() };
    Tree::from_str(svg, &Options::default(), &resolvers).unwrap()
}

/// Each label that leaves the frame or meets another.
pub(super) fn flaws(svg: &str) -> Vec<String> {
    let tree = typeset(svg);
    let mut labels = Vec::new();
    boxes(tree.root(), &mut labels);
    assert_eq!(labels.len(), texts(svg).len());
    let mut flaws = Vec::new();
    for (index, (text, area)) in labels.iter().enumerate() {
        let size = tree.size();
        if area.left() < 0.0
            || area.top() < 0.0
            || area.right() > size.width()
            || area.bottom() > size.height()
        {
            flaws.push(format!("`{text}` leaves the frame"));
        }
        for (other, other_area) in &labels[..index] {
            // A line's box has a little room above and below its letters.
            if area
                .intersect(other_area)
                .is_some_and(|both| both.width() > 0.5 && both.height() > 1.5)
            {
                flaws.push(format!("`{text}` meets `{other}`"));
            }
        }
    }
    flaws
}

#[track_caller]
pub(super) fn assert_shows(svg: &str, phrases: &[&str]) {
    assert_eq!(flaws(svg), [""; 0]);
    let text = texts(svg).join(" ");
    for phrase in phrases {
        assert!(text.contains(phrase), "no `{phrase}` in: {text}");
    }
}

#[test]
fn the_measure_sees_flaws() {
    let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="99" height="60" font-family="DejaVu Sans">
        <text y="20">overlapping</text><text x="60" y="24">the frame's edge</text></svg>"#;
    assert_eq!(flaws(svg).len(), 2);
}

#[test]
fn no_builtin_has_a_label_that_overlaps_or_is_clipped() {
    let mut found = Vec::new();
    for name in builtins() {
        let folder = drawn(&[&name, "--seed", "1"]);
        for figure in ["timeline.svg", "storyboard.svg"] {
            let svg = read(&folder, figure);
            found.extend(flaws(&svg).into_iter().map(|flaw| format!("{name}/{figure}: {flaw}")));
            assert!(svg.len() < 100_000, "{name}/{figure} takes {} bytes", svg.len());
        }
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn every_size_and_theme_is_clean() {
    for (size, theme) in
        [("640", "dark"), ("1920x1080", "light"), ("800x300", "light"), ("4000", "dark")]
    {
        for name in ["gc-pause", "redlock-clock-drift", "raft-mixed-faults"] {
            let svg = draw(&[name, "--seed", "3", "--size", size, "--theme", theme]);
            assert_eq!(flaws(&svg), [""; 0], "{name} at {size}");
            // One with many lanes grows taller, as its text does not shrink.
            let fits = (size, name) == ("1920x1080", "gc-pause");
            assert!(!fits || svg.contains("viewBox=\"0 0 1920 1080\""));
        }
    }
}

#[test]
fn broken_and_fixed_stand_together_with_the_same_bytes_each_time() {
    let svg = draw_text(PAUSE, &["--compare"]);
    let marks = ["what a node believes", "what it granted", "paused or down", "not to scale"];
    let story = [
        "pauses for 13s (gc)",
        "✗ no-lost-update",
        "which it never read",
        "is refused by the store",
    ];
    assert_shows(&svg, &[&["bare", "fenced"], &marks[..], &story[..]].concat());
    assert!(!svg.contains("lost message"), "the legend has only the marks that are used");
    assert_eq!(svg, draw_text(PAUSE, &["--compare"]));
}

/// The width of the bar in which `words` stand.
fn bar_under(svg: &str, words: &str) -> f64 {
    let document = roxmltree::Document::parse(svg).unwrap();
    let number =
        |node: roxmltree::Node, name| node.attribute(name).unwrap_or("0").parse::<f64>().unwrap();
    let label =
        document.descendants().find(|it| it.has_tag_name("text") && it.text() == Some(words));
    let [x, y] = ["x", "y"].map(|name| number(label.unwrap(), name));
    // Bars of one colour share a path, as `M left top H right V bottom H left z`.
    let outlined = document.descendants().filter(|it| it.has_attribute("stroke"));
    let shapes = outlined.filter_map(|it| it.attribute("d")).flat_map(|path| path.split('z'));
    let mut bars = shapes.filter_map(|shape| {
        let numbers = shape.strip_prefix('M')?.split([' ', 'H', 'V']).map(|it| it.parse().ok());
        <[f64; 5]>::try_from(numbers.collect::<Option<Vec<_>>>()?).ok()
    });
    let holds = |&[left, top, right, bottom, _]: &[f64; 5]| {
        (left..right).contains(&x) && (top..bottom).contains(&y)
    };
    bars.find(holds).map(|[left, _, right, ..]| right - left).unwrap()
}

#[test]
fn a_lease_has_its_length_and_ends_inside_a_longer_pause() {
    let svg = draw_text(PAUSE, &[]);
    assert!(bar_under(&svg, "lock = client-1, for 10s") < bar_under(&svg, "pauses for 13s (gc)"));
}

#[test]
fn a_partition_is_a_wall_between_its_sides() {
    let svg = draw(&["bully-split-brain"]);
    let document = roxmltree::Document::parse(&svg).unwrap();
    let height = |words: &str| -> f64 {
        let mut labels = document.descendants().filter(|it| it.has_tag_name("text"));
        let label = labels.find(|it| it.text().is_some_and(|text| text.starts_with(words)));
        label.unwrap().attribute("y").unwrap().parse().unwrap()
    };
    assert!(["node-3", "a fault cuts", "node-4"].map(height).is_sorted());
}

#[test]
fn a_run_with_no_violation_shows_its_fault() {
    let svg = draw_text(PAUSE, &["--set", "params.ttl=20s"]);
    assert_shows(&svg, &["pauses for 13s (gc)", "resumes", "✓ Held"]);
    assert!(!svg.contains('✗'));
}

#[test]
fn flags_choose_the_window_and_the_lanes() {
    let svg = draw_text(PAUSE, &["--to", "5s", "--node", "client-*"]);
    assert_shows(&svg, &["Also violated", "2 other nodes"]);
    assert!(!texts(&svg).iter().any(|text| text == "store" || text == "resumes"));
}

#[test]
fn redlock_with_five_servers_and_three_clients_is_clean() {
    for seed in ["0", "1", "2", "3", "4", "5"] {
        let svg = draw(&["redlock-clock-drift", "--seed", seed, "--set", "params.clients=3"]);
        assert_shows(&svg, &["client-3", "redis-5", "1.5× true speed"]);
    }
}

#[test]
#[ignore = "large"]
fn a_hundred_thousand_events_come_down_to_the_violation() {
    let sets =
        ["duration=60s", "fault.step.at=55s", "fault.step.by=-10ms"].map(|set| ["--set", set]);
    let args = [&["clock-rollback", "--seed", "0"], sets.as_flattened()].concat();
    assert!(json(&args)["events"].as_array().unwrap().len() > 100_000);
    let svg = draw(&args);
    assert_shows(&svg, &["✗ unique-ids", "set back 10ms"]);
    assert!(svg.len() < 40_000);
    assert!(splitbrain(&[&["replay"], &args[..]].concat()).ok().lines().count() < 50);
}

#[test]
fn hostile_text_stays_text() {
    let svg = draw(&[HOSTILE, "--seed", "0"]);
    let document = roxmltree::Document::parse(&svg).unwrap();
    for element in document.descendants().filter(roxmltree::Node::is_element) {
        assert!(["svg", "title", "rect", "path", "g", "text"].contains(&element.tag_name().name()));
    }
    assert_shows(&svg, &["<script>alert(1)</script>", "=../<i>up & 'away'", "<b>x<b>"]);
}

#[test]
fn chinese_is_wrapped_by_its_full_width() {
    let title = "垃圾回收的停顿比租约还长，两个客户端同时持有锁。".repeat(4);
    let svg = draw_text(
        &format!("title = \"{title}\"\n{}", PAUSE.replace("fault.gc", "fault.\"停顿\"")),
        &[],
    );
    let texts = texts(&svg);
    let lines: Vec<_> = texts.iter().filter(|text| title.contains(text.as_str())).collect();
    assert_eq!(lines.iter().map(|line| line.as_str()).collect::<String>(), title);
    // Each character is as wide as the title's font is high.
    assert!(lines.iter().all(|line| line.chars().count() * 20 <= 1060));
    assert!(texts.iter().any(|text| text.contains("(停顿)")));
}
