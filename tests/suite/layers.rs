//! Each layer imports only the layers that the manual's page on architecture allows.

use std::{fs, path::Path};

const LAYERS: [&str; 8] =
    ["kernel", "model", "checks", "scenario", "explore", "render", "models", "cli"];

fn sources(folder: &Path) -> Vec<(String, String)> {
    let read = |path: std::path::PathBuf| match path.is_dir() {
        true => sources(&path),
        false if path.extension().is_some_and(|it| it == "rs") => {
            vec![(path.display().to_string(), fs::read_to_string(&path).unwrap())]
        }
        false => Vec::new(),
    };
    let files = fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path()));
    files.filter(|(path, _)| !path.contains("tests.rs") && !path.contains("/tests/")).collect()
}

/// The first names of the paths after each `crate::`, as in `crate::{a::b, c}`.
fn imports(text: &str) -> Vec<&str> {
    fn word(path: &str) -> &str {
        path.trim_start().split(|it: char| !it.is_alphanumeric()).next().unwrap_or_default()
    }
    let mut names = Vec::new();
    for rest in text.split("crate::").skip(1) {
        names.push(word(rest));
        let mut depth = 0;
        for (at, letter) in rest.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (0, _) => break,
                (1, '{' | ',') => names.push(word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| LAYERS.contains(name));
    names
}

#[test]
fn imports_follow_the_layers() {
    assert_eq!(
        imports("use crate::{cli::{model, a}, render::b}; crate::models::c()"),
        ["cli", "render", "models"]
    );
    for (rank, layer) in LAYERS.into_iter().enumerate() {
        // Only models use `checks`: the commands know no protocol.
        let mut allowed = LAYERS[..rank.min(if layer == "models" { 3 } else { 6 })].to_vec();
        allowed.retain(|name| *name != "checks" || layer == "models");
        for (path, text) in sources(&Path::new("sim").join(layer)) {
            let stray =
                imports(&text).into_iter().find(|name| *name != layer && !allowed.contains(name));
            assert_eq!(stray, None, "{path}");
            assert!(!text.contains("madsim::") || path.ends_with("kernel/engine.rs"), "{path}");
        }
    }
}
