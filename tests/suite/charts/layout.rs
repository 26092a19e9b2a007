//! No label overlaps another or leaves the frame, as a real renderer sets them with the real font.

use super::{Desk, ROLLBACK, matrix};
use resvg::usvg::{self, FontdbResolver, Group, Node, Rect, fontdb};
use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
};

static FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
    FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        for font in [dejavu::sans::regular(), dejavu::sans::bold(), dejavu::sans_mono::regular()] {
            fonts.load_font_source(fontdb::Source::Binary(Arc::new(font)));
        }
        fonts
    })
});

fn labels(group: &Group, found: &mut Vec<(String, Rect)>) {
    for node in group.children() {
        match node {
            Node::Group(group) => labels(group, found),
            Node::Text(text) => {
                let ink = text
                    .flattened()
                    .bounding_box()
                    .and_then(|it| it.transform(text.abs_transform()));
                found.push((text.chunks().iter().map(|it| it.text()).collect(), ink.unwrap()));
            }
            _ => {}
        }
    }
}

fn flaws(svg: &str) -> Vec<String> {
    let resolvers = usvg::Resolvers { font: &*FONTS, ..Default::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).unwrap();
    let mut found = Vec::new();
    labels(tree.root(), &mut found);
    assert!(found.len() > 1, "no text was set");
    let (size, mut flaws) = (tree.size(), Vec::new());
    for (index, (text, ink)) in found.iter().enumerate() {
        if ink.left().min(ink.top()) < 0.0
            || ink.right() > size.width()
            || ink.bottom() > size.height()
        {
            flaws.push(format!("`{text}` leaves the frame"));
        }
        let overlapped = found[..index].iter().filter(|(_, other)| ink.intersect(other).is_some());
        flaws.extend(overlapped.map(|(other, _)| format!("`{text}` overlaps `{other}`")));
    }
    flaws
}

/// Draws at the default size and the least, and gives the names of the charts that it checked.
#[track_caller]
fn check(desk: &Desk, commands: &[&str]) -> String {
    let (mut names, mut all) = (BTreeSet::new(), Vec::new());
    for command in commands {
        for size in ["1100", "640x300"] {
            for (name, svg) in desk.draw(&format!("{command} --size {size}")) {
                if !name.starts_with("timeline") && name != "variants.svg" {
                    all.extend(
                        flaws(&svg).iter().map(|it| format!("{command}, {size}, {name}: {it}")),
                    );
                    names.insert(name.replace(".svg", ""));
                }
            }
        }
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
    Vec::from_iter(names).join(" ")
}

#[test]
fn the_check_sees_overlaps_and_clipping() {
    let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99" font-family="DejaVu Sans">
        <g transform="scale(0.5)"><text x="9" y="40">one</text><text x="15" y="43">two</text>
        <text x="190" y="80">three</text></g></svg>"#;
    assert_eq!(flaws(svg), ["`two` overlaps `one`", "`three` leaves the frame"]);
}

#[test]
fn charts_of_runs_are_tidy() {
    let commands = [
        "run it.toml",
        "run coordinator-crash --seeds 20",
        "replay virtual-nodes --seed 0 --compare",
    ];
    assert_eq!(
        check(&Desk::rollback(), &commands),
        "clocks metrics outcomes rates ring storyboard values"
    );
}

#[test]
fn charts_of_searches_are_tidy() {
    let commands = [
        "sweep it.toml --seeds 4 --vary fault.step.chance=0..1:5",
        "sweep it.toml --seeds 4 --vary params.on_rollback=ignore,refuse,wait,logical,spare-id",
        "sweep it.toml --seeds 2 --vary params.workers=1,2,4 --vary fault.step.by=-9ms..0ms:10",
        "threshold it.toml --vary fault.step.by=-4ms..0ms --max-rate 0.3 --invariant unique-ids",
        "scan it.toml --fault step --set fault.step.chance=1",
        "scan coordinator-crash --fault crash",
    ];
    assert_eq!(
        check(&Desk::rollback(), &commands),
        "scan sweep sweep-curves sweep-metrics threshold"
    );
}

#[test]
fn long_words_and_many_variants_stay_tidy() {
    let (word, words) = ("W".repeat(60), "many words ".repeat(60));
    let variant = |index| {
        format!("[variant.{index}{word}]\ndescription = '{words}'\nparams.on_rollback = 'wait'\n")
    };
    let scenario =
        ROLLBACK.replace("A clock steps back", &words) + &(0..9).map(variant).collect::<String>();
    let commands = ["run it.toml --seeds 3", "sweep it.toml --seeds 2 --vary params.workers=1,2"];
    assert!(check(&Desk::with(&scenario), &commands).contains("rates storyboard sweep"));
    assert!(check(&Desk::with(&matrix(7, 8)), &["run it.toml"]).contains("matrix"));
}
