//! The manual's reference pages are what the program says of itself.
//! `UPDATE_BOOK=1 cargo test reference -- --include-ignored` writes them again.

use crate::{limits, support::splitbrain};
use serde_json::Value;

#[track_caller]
fn assert_page(name: &str, text: &str) {
    let path = format!("{}/book/src/reference/{name}.md", env!("CARGO_MANIFEST_DIR"));
    let text = format!(
        "<!-- Generated: UPDATE_BOOK=1 cargo test reference -- --include-ignored -->\n{}\n",
        text.trim_end()
    );
    if std::env::var_os("UPDATE_BOOK").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).is_ok_and(|saved| saved == text);
    assert!(is_current, "{path} is stale: UPDATE_BOOK=1 cargo test reference -- --include-ignored");
}

#[test]
fn models() {
    let list = splitbrain(&["list", "--format", "json"]).json();
    let mut page = "# Models\n\n`splitbrain describe MODEL` prints the same.\n\n".to_owned();
    for model in list["models"].as_array().unwrap() {
        let section =
            splitbrain(&["describe", model.as_str().unwrap(), "--format", "markdown"]).ok();
        assert!(section.contains("It leaves out:"), "{model} must say what it leaves out");
        page += &section;
    }
    assert_page("models", &page);
}

#[test]
fn commands() {
    let help = splitbrain(&["--help"]).ok();
    let mut page = format!("# Commands\n\n```text\n{help}```\n");
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        page += &format!("\n## {name}\n\n```text\n{}```\n", splitbrain(&[name, "-h"]).ok());
    }
    assert_page("commands", &page);
}

#[test]
fn keys() {
    let schema = splitbrain(&["schema"]).json();
    let row = |name: &str, key: &Value| {
        let default = key.get("default").map(|it| format!(" Default: `{it}`.")).unwrap_or_default();
        Some(format!("| `{name}` | {}{default} |\n", key["description"].as_str()?))
    };
    let mut page = String::new();
    for (heading, pointer) in [
        ("Top level", ""),
        ("`[network]`", "/properties/network"),
        ("`[link.NAME]`", "/properties/link/additionalProperties"),
        ("`[disk]`", "/properties/disk"),
        ("`[replay]`", "/properties/replay"),
        ("`[figure]`", "/properties/figure"),
        ("`[fault.NAME]`", "/properties/fault/additionalProperties"),
    ] {
        page += &format!("\n### {heading}\n\n| Key | Meaning |\n|---|---|\n");
        let keys = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap();
        page.extend(keys.iter().filter_map(|(name, key)| row(name, key)));
    }
    page += "\n| `kind` | Effect |\n|---|---|\n";
    let kinds =
        schema.pointer("/properties/fault/additionalProperties/properties/kind/oneOf").unwrap();
    page.extend(
        kinds.as_array().unwrap().iter().filter_map(|kind| row(kind["const"].as_str()?, kind)),
    );
    assert_page("keys", &page);
}

#[test]
#[ignore = "large"]
fn limits() {
    let mut page = "# Limits\n\nInput past a limit is refused with exit status 2. Each row is the answer to such \
        input, given with at most 2 GiB of memory and a minute of processor time.\n\n| Limit on | Refusal |\n|---|---|\n"
        .to_owned();
    for (what, output) in limits::refusals() {
        let message =
            output.stderr.lines().find_map(|line| line.strip_prefix("error: ")).unwrap_or_default();
        page += &format!("| {what} | {message} |\n");
        output.refused(&[if what == "Kind of file" { "regular file" } else { "limit" }]);
    }
    page += "\nA run keeps its first 100 violations of each invariant, and counts the rest. Memory does not \
        grow with the number of seeds. Figures, the report and a brief story keep about 400,000 steps of a \
        run: those around its first violation, or else its first fault, or those after `--from`. \
        `replay` with `--all`, `--messages` or a `--format` keeps the whole trace in memory, as do \
        `scan` and `shrink`.";
    assert_page("limits", &page);
}
