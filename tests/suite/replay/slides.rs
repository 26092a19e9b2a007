//! `--slides`.

use super::{
    HOSTILE,
    stories::assert_in_order,
    timelines::{drawn, flaws, read, texts},
};
use resvg::{tiny_skia::Pixmap, usvg};
use std::fs;
use tempfile::TempDir;

fn slides(folder: &TempDir) -> Vec<String> {
    let names = (1..).map(|number| format!("slides/{number:02}.svg"));
    let names = names.take_while(|name| folder.path().join(name).exists());
    names.map(|name| read(folder, &name)).collect()
}

fn sentence(svg: &str) -> String {
    let document = roxmltree::Document::parse(svg).unwrap();
    document.descendants().find(|it| it.has_tag_name("title")).unwrap().text().unwrap().into()
}

/// The size of the smallest letters on the screen.
fn least_text(group: &usvg::Group) -> f32 {
    let size = |node: &usvg::Node| match node {
        usvg::Node::Group(group) => least_text(group),
        usvg::Node::Text(text) => {
            text.chunks()[0].spans()[0].font_size().get() * text.abs_transform().sy
        }
        _ => f32::INFINITY,
    };
    group.children().iter().map(size).fold(f32::INFINITY, f32::min)
}

#[track_caller]
fn assert_fit(slides: &[String], size: (f32, f32)) {
    assert!(!slides.is_empty());
    for svg in slides {
        let tree = super::timelines::typeset(svg);
        assert_eq!((tree.size().width(), tree.size().height()), size);
        assert!((15.99..40.0).contains(&least_text(tree.root())), "{}", sentence(svg));
        assert_eq!(flaws(svg), [""; 0], "{}", sentence(svg));
    }
}

#[test]
fn a_run_is_built_up_a_step_at_a_time_and_then_fixed() {
    let folder = drawn(&["gc-pause", "--slides"]);
    let slides = slides(&folder);
    assert_fit(&slides, (1280.0, 720.0));
    let told: Vec<_> = slides.iter().map(|svg| sentence(svg)).collect();
    let phrases = [
        "1. client-1 acquires",
        "pauses",
        "expires",
        "✗ mutual-exclusion",
        "✗ no-lost-update",
        "The fix: fencing",
        "refuses",
        "✓ Held",
    ];
    assert_in_order(&told.join("\n"), &phrases);

    // Nothing is given away before its turn.
    let expiry = told.iter().position(|it| it.contains("expires")).unwrap();
    let shows = |slide: usize, words: &str| texts(&slides[slide]).concat().contains(words);
    assert!(!shows(expiry - 1, "expires") && !shows(expiry, "lock = client-2"));
    assert!(shows(expiry + 1, "expires") && shows(expiry + 1, "lock = client-2"));

    let png = Pixmap::load_png(folder.path().join("slides/01.png")).unwrap();
    assert_eq!((png.width(), png.height()), (1280, 720));
    let pdf = fs::read(folder.path().join("slides.pdf")).unwrap();
    assert!(String::from_utf8_lossy(&pdf).contains(&format!("/Count {}", slides.len())));
}

#[test]
fn a_shorter_deck_leaves_no_slide_of_a_longer_one() {
    let folder = drawn(&["clock-rollback", "--slides"]);
    let (before, out) = (slides(&folder).len(), folder.path().to_str().unwrap());
    crate::support::splitbrain(&["replay", "hot-key", "--slides", "--out", out]).ok();
    let after = slides(&folder).len();
    assert!(after < before);
    assert_eq!(folder.path().join("slides").read_dir().unwrap().count(), 2 * after);
}

#[test]
#[ignore = "large"]
fn crowded_runs_and_other_sizes_keep_the_size_and_the_type() {
    for name in
        ["redis-failover", "redlock-clock-drift", "raft-old-term-commit", "coordinator-crash"]
    {
        assert_fit(&slides(&drawn(&[name, "--slides"])), (1280.0, 720.0));
    }
    let dark = ["clock-rollback", "--slides", "--size", "1920", "--theme", "dark"];
    assert_fit(&slides(&drawn(&dark)), (1920.0, 1080.0));
    let small = [HOSTILE, "--seed", "0", "--slides", "--size", "800x450"];
    assert_fit(&slides(&drawn(&small)), (800.0, 450.0));
}
