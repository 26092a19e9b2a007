//! `gallery`, on a few small scenarios.

use super::{Desk, ROLLBACK, VARIANTS, assert_says, files_in};
use crate::support::{Output, splitbrain_in};
use std::fs;

fn desk() -> Desk {
    let desk = Desk::with("");
    let plain = [ROLLBACK, VARIANTS].concat();
    let swept =
        plain.replace("A clock steps back", "<b>|[x](y)") + "[sweep]\n'params.workers' = [1, 2]\n";
    fs::create_dir_all(desk.path().join("mine/ids")).unwrap();
    fs::write(desk.path().join("mine/ids/plain.toml"), plain).unwrap();
    fs::write(desk.path().join("mine/ids/swept.toml"), swept).unwrap();
    desk
}

fn gallery(desk: &Desk, flags: &[&str]) -> Output {
    splitbrain_in(desk.path(), &[&["gallery", "--scenarios", "mine"], flags].concat())
}

#[test]
fn the_index_links_every_figure_and_no_other() {
    let desk = desk();
    gallery(&desk, &[]).ok();
    let reports = desk.path().join("reports");
    let index = fs::read_to_string(reports.join("README.md")).unwrap();
    let mut links: Vec<_> = index.split(['(', ')']).filter(|it| it.ends_with(".svg")).collect();
    links.push("README.md");
    links.sort();
    links.dedup();
    assert_eq!(links, files_in(&reports));
    for figure in ["plain/timeline", "plain/rates", "swept/timeline", "swept/rates", "swept/sweep"]
    {
        assert!(links.contains(&format!("ids/{figure}.svg").as_str()), "no {figure}");
    }
    assert!(!links.contains(&"ids/plain/sweep.svg"));
    assert!(index.contains(r"| \<b\>\|\[x\](y) |") && !index.contains("<b>"), "{index}");
    let timeline = fs::read_to_string(reports.join("ids/plain/timeline.svg")).unwrap();
    assert_says(&timeline, &["ignore", "✗ unique-ids", "refuse"]);
}

#[test]
fn check_names_what_is_stale_missing_and_extra() {
    let desk = desk();
    let reports = desk.path().join("reports");
    assert_eq!(gallery(&desk, &["--check"]).status, 1);
    assert!(!reports.exists());
    gallery(&desk, &[]).ok();
    gallery(&desk, &["--check"]).ok();

    let scenario = desk.path().join("mine/ids/plain.toml");
    fs::write(
        &scenario,
        fs::read_to_string(&scenario).unwrap().replace("seeds = 20", "seeds = 21"),
    )
    .unwrap();
    fs::create_dir(reports.join("ids/gone")).unwrap();
    fs::rename(reports.join("ids/swept/sweep.svg"), reports.join("ids/gone/sweep.svg")).unwrap();
    let check = gallery(&desk, &["--check"]);
    assert_eq!(check.status, 1);
    for line in [
        "stale: reports/ids/plain/rates.svg",
        "missing: reports/ids/swept/sweep.svg",
        "extra: reports/ids/gone/sweep.svg",
    ] {
        assert!(check.stdout.contains(line), "no `{line}` in:\n{}", check.stdout);
    }
    assert!(!check.stdout.contains("swept/rates.svg"));

    gallery(&desk, &["--only", "pl*"]).ok();
    gallery(&desk, &["--only", "plain", "--check"]).ok();
    assert!(reports.join("ids/gone/sweep.svg").exists());
    gallery(&desk, &[]).ok();
    gallery(&desk, &["--check"]).ok();
    assert!(!reports.join("ids/gone").exists());
}

#[test]
fn files_that_it_did_not_write_are_kept() {
    let desk = desk();
    let reports = desk.path().join("reports");
    fs::create_dir_all(reports.join("ids/plain")).unwrap();
    fs::write(reports.join("ids/plain/sketch.svg"), "<svg/>").unwrap();
    fs::write(reports.join("README.md"), "My notes").unwrap();
    gallery(&desk, &[]).refused(&["README.md", "another folder"]);

    fs::rename(reports.join("README.md"), reports.join("notes.md")).unwrap();
    assert!(gallery(&desk, &[]).stderr.contains("sketch.svg is no part of the gallery"));
    assert!(reports.join("ids/plain/sketch.svg").exists() && reports.join("notes.md").exists());
}

#[test]
fn a_built_in_can_be_drawn_alone() {
    let desk = Desk::with("");
    splitbrain_in(desk.path(), &["gallery", "--only", "coordinator-crsh"])
        .refused(&["coordinator-crash"]);
    splitbrain_in(desk.path(), &["gallery", "--only", "coordinator-crash"]).ok();
    let files = files_in(&desk.path().join("reports"));
    assert!(files.iter().all(|file| file.starts_with("transactions/coordinator-crash/")));
    assert!(files.iter().any(|file| file.ends_with("/scan.svg")));
}
