//! What `--out` writes: the same bytes each time, and nothing outside its folder.

use super::{Desk, ROLLBACK, VARIANTS, assert_says, files_in, texts};
use crate::support::splitbrain_in;
use resvg::tiny_skia::Pixmap;
use std::fs;

#[test]
fn run_draws_the_same_figures_with_any_number_of_jobs() {
    let desk = Desk::rollback();
    let figures = desk.draw("run it.toml --jobs 1");
    let names: Vec<_> = figures.keys().map(|name| name.trim_end_matches(".svg")).collect();
    assert_eq!(
        names,
        ["clocks", "metrics", "rates", "storyboard", "timeline-ignore", "timeline", "values"]
    );
    assert!(figures == desk.draw("run it.toml --jobs 2"));
}

#[test]
fn the_command_on_a_figure_redraws_it() {
    let desk = Desk::rollback();
    for (name, svg) in desk.draw("run it.toml --seeds 5..15 --set params.workers=1 --size 2000") {
        let command = texts(&svg).pop().unwrap();
        let again =
            desk.draw(&command.strip_prefix("splitbrain ").unwrap().replace(" --out DIR", ""));
        let is_timeline = name.starts_with("timeline");
        let [again, svg] = [&again[if is_timeline { "timeline.svg" } else { &name }], &svg];
        // `replay` lists the variants after the seed.
        let picture = |svg: &str| svg.rsplit_once(">splitbrain ").unwrap().0.to_owned();
        assert!(picture(again) == picture(svg), "{name} differs");
    }
}

#[test]
fn plot_redraws_every_kind_of_results() {
    let desk = Desk::rollback();
    for (command, figure) in [
        ("run it.toml", "metrics.svg"),
        ("sweep it.toml --seeds 4 --vary fault.step.by=-4ms..0ms:3", "sweep.svg"),
        (
            "threshold it.toml --vary fault.step.by=-4ms..0ms --max-rate 0.3 --invariant unique-ids",
            "threshold.svg",
        ),
        ("scan coordinator-crash --fault crash", "scan.svg"),
    ] {
        let first = desk.draw(command);
        fs::rename(desk.path().join("out/results.json"), desk.path().join("saved.json")).unwrap();
        let again = desk.draw("plot saved.json");
        assert!(
            again.contains_key(figure) && again.iter().all(|(name, svg)| first[name] == *svg),
            "{command}"
        );
    }
}

#[test]
fn merged_shards_draw_what_one_run_draws() {
    let desk = Desk::rollback();
    for shard in ["1", "2"] {
        let part = desk.draw(&format!("run it.toml --shard {shard}/2"));
        assert_says(&part["rates.svg"], &["10 seeds", &format!("--shard {shard}/2")]);
        fs::rename(desk.path().join("out"), desk.path().join(shard)).unwrap();
    }
    let (merged, whole) = (desk.draw("merge 2 1"), desk.draw("run it.toml"));
    assert!(["rates.svg", "metrics.svg"].iter().all(|name| merged[*name] == whole[*name]));
}

#[test]
fn awkward_names_stay_text_and_inside_the_folder() {
    const TITLE: &str = "</script><b> & \"it's\" ]]>";
    let names = ["../../up", "/root", "=1+1", "</text>&\"", "a b", "A-b", "锁"];
    let variant = |name| {
        format!(
            "[variant.'{name}']\nparams.on_rollback = 'ignore'\nexpect = {{ unique-ids = 'any', increasing-ids = 'any' }}\n"
        )
    };
    let title = format!("{TITLE}\\u0007").replace('"', "\\\"");
    let desk = Desk::with(
        &(ROLLBACK.replace("A clock steps back", &title) + &names.map(variant).concat()),
    );

    for command in ["sweep it.toml --seeds 2 --vary params.workers=1,2", "run it.toml"] {
        let figures = desk.draw(command);
        figures.values().for_each(|svg| assert_says(svg, &[TITLE]));
        assert_says(figures.get("rates.svg").unwrap_or_else(|| &figures["sweep.svg"]), &names);
    }
    let files = files_in(desk.path());
    let timelines: Vec<_> =
        files.iter().filter_map(|file| file.strip_prefix("out/timeline-")).collect();
    assert_eq!(
        timelines,
        ["1-1.svg", "A-b-2.svg", "a-b.svg", "root.svg", "text.svg", "up.svg", "锁.svg"]
    );
    assert!(files.iter().all(
        |file| file == "it.toml" || file.matches('/').count() == 1 && file.starts_with("out/")
    ));
}

#[test]
fn scenarios_with_one_name_get_a_folder_each() {
    let figures = Desk::rollback().draw("run it.toml ./it.toml");
    assert!(figures.contains_key("it/rates.svg") && figures.contains_key("it-2/rates.svg"));
}

#[test]
fn png_has_the_size_and_theme_asked_for() {
    let desk = Desk::rollback();
    desk.draw("sweep it.toml --seeds 2 --vary params.workers=1,2");
    fs::rename(desk.path().join("out"), desk.path().join("saved")).unwrap();
    for (theme, is_dark) in [("light", false), ("dark", true)] {
        desk.draw(&format!("plot saved --png --size 1000x700 --theme {theme}"));
        let png = Pixmap::load_png(desk.path().join("out/sweep.png")).unwrap();
        assert_eq!((png.width(), png.height()), (2000, 1400));
        assert_eq!(png.pixel(0, 0).unwrap().red() < 128, is_dark);
        // The title is drawn.
        assert!((48..400).any(|x| (png.pixel(x, 64).unwrap().red() < 128) != is_dark));
    }
}

#[test]
fn a_glyph_that_no_font_has_is_reported() {
    let warnings = |title: &str| {
        let desk = Desk::with(&[&ROLLBACK.replace("A clock steps back", title), VARIANTS].concat());
        let args =
            ["scan", "it.toml", "--variant", "refuse", "--fault", "step", "--out", "out", "--png"];
        let output = splitbrain_in(desk.path(), &args);
        assert_eq!(output.status, 0, "{}", output.stderr);
        output.stderr
    };
    // No character is assigned to this code.
    assert!(warnings("\u{ABFFF}").contains("no font here has"));
    assert!(!warnings("Время ✓").contains("no font"));
}

#[test]
fn bad_figure_flags_are_refused() {
    let desk = Desk::rollback();
    let run = |flags: &[&str]| splitbrain_in(desk.path(), &[&["run", "it.toml"], flags].concat());
    run(&["--out", "out", "--size", "10"]).refused(&["width", "640"]);
    run(&["--out", "out", "--size", "1600x"]).refused(&["height"]);
    run(&["--theme", "dark"]).refused(&["--out"]);
    assert_eq!(files_in(desk.path()), ["it.toml"]);
}

#[test]
fn plot_survives_extreme_numbers_in_edited_results() {
    fn edit(value: &mut serde_json::Value, number: f64) {
        match value {
            serde_json::Value::Array(items) => items.iter_mut().for_each(|it| edit(it, number)),
            serde_json::Value::Object(map) => map.values_mut().for_each(|it| edit(it, number)),
            _ if value.is_f64() => *value = number.into(),
            _ => {}
        }
    }
    let desk = Desk::rollback();
    for command in [
        "run it.toml",
        "sweep it.toml --seeds 2 --vary fault.step.chance=0.1,0.9",
        "sweep it.toml --seeds 2 --vary fault.step.chance=0.1,0.9 --vary params.workers=1,2",
        "threshold it.toml --vary fault.step.chance=0.1..0.9 --max-rate 0.3 --invariant unique-ids",
    ] {
        desk.draw(command);
        let saved = fs::read(desk.path().join("out/results.json")).unwrap();
        for number in [0.0, -1.0, 1e-300, 1e300, -1e300] {
            let mut results = serde_json::from_slice(&saved).unwrap();
            edit(&mut results, number);
            fs::write(desk.path().join("edited.json"), results.to_string()).unwrap();
            let figures = desk.draw("plot edited.json --format json");
            assert!(!figures.is_empty() && figures.values().all(|svg| !texts(svg).is_empty()));
        }
    }
}
