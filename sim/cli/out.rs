//! The folder of `--out`. It ends up with one command's output, and nobody's own file is lost.
//!
//! A hidden list there has the name and the hash of each file that splitbrain wrote. A file that
//! has been changed or renamed since is its user's.

use super::{Failure, files, progress::note};
use crate::render::style::FONT;
use std::{
    collections::BTreeMap,
    fs, io,
    path::{Component, Path, PathBuf},
};

const LIST: &str = ".splitbrain-files.json";

type Hashes = BTreeMap<String, String>;

pub(super) struct Out {
    root: PathBuf,
    earlier: Hashes,
    written: Hashes,
    /// The folder that takes what is in the way, and what has gone there.
    aside: PathBuf,
    moved: Vec<String>,
}

fn hash(bytes: &[u8]) -> String {
    format!("{:x}", md5::compute(bytes))
}

impl Out {
    /// Has `write` fill the folder, and then clears out what is left of earlier output.
    pub fn fill(
        root: &Path,
        write: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let list = fs::read(root.join(LIST)).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let mut asides = (1..).map(|number| root.join(format!("aside-{number}")));
        let aside = asides.find(|it| it.symlink_metadata().is_err()).expect("numbers do not end");
        let unlisted = if list.is_none() { unlisted_output(root) } else { Vec::new() };
        let (earlier, written) = (list.unwrap_or_default(), Hashes::new());
        let mut out = Self { root: root.into(), earlier, written, aside, moved: Vec::new() };
        let result = write(&mut out);
        let result = if out.written.is_empty() { result } else { result.and(out.tidy(&unlisted)) };
        if !out.moved.is_empty() {
            let more = if out.moved.len() > 5 { ", …" } else { "" };
            let names = out.moved[..out.moved.len().min(5)].join(", ");
            note(&format!("Moved out of the way, to {}: {names}{more}", out.aside.display()));
        }
        result
    }

    /// Writes the file at `name`, a path from the folder with `/` between its parts.
    pub fn write(&mut self, name: &str, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
        let new = hash(bytes.as_ref());
        let exists = |name: &str| self.root.join(name).symlink_metadata().is_ok();
        let obstacle = match name.split_once('/') {
            Some((folder, _)) if !self.root.join(folder).is_dir() => {
                exists(folder).then_some(folder)
            }
            _ if !exists(name) => None,
            _ => {
                let found = self.hash_of(name);
                let is_ours = |it: &String| *it == new || Some(it) == self.earlier.get(name);
                (!found.as_ref().is_some_and(is_ours)).then_some(name)
            }
        };
        obstacle.map_or(Ok(()), |name| self.move_aside(name))?;
        files::write(self.root.join(name), bytes)?;
        self.written.insert(name.into(), new);
        Ok(())
    }

    /// None unless `name` is a plain file within the folder.
    fn hash_of(&self, name: &str) -> Option<String> {
        let is_within = Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
        let path = self.root.join(name);
        let is_plain = is_within && path.symlink_metadata().ok()?.is_file();
        Some(hash(&is_plain.then(|| fs::read(path))?.ok()?))
    }

    fn move_aside(&mut self, name: &str) -> Result<(), Failure> {
        let (from, to) = (self.root.join(name), self.aside.join(name));
        let attempt = || -> io::Result<()> {
            fs::create_dir_all(to.parent().unwrap_or(&self.aside))?;
            fs::rename(&from, &to)
        };
        attempt().map_err(|error| {
            Failure::bare(format!("cannot move {} out of the way: {error}", from.display()))
        })?;
        self.moved.push(name.into());
        Ok(())
    }

    fn tidy(&mut self, unlisted: &[String]) -> Result<(), Failure> {
        for name in unlisted {
            if !self.written.contains_key(name) && self.root.join(name).is_file() {
                self.move_aside(name)?;
            }
        }
        for (name, hash) in std::mem::take(&mut self.earlier) {
            let path = self.root.join(&name);
            match self.hash_of(&name) {
                Some(_) if self.written.contains_key(&name) => {}
                // Results may have taken hours, and a replay has none to put in their place.
                Some(found) if found != hash || name == "results.json" => self.move_aside(&name)?,
                Some(_) => fs::remove_file(&path).map_err(|error| {
                    Failure::bare(format!("cannot remove {}: {error}", path.display()))
                })?,
                None => continue,
            }
            // This fails, as it should, for a folder that still holds something.
            name.rsplit_once('/').map(|(folder, _)| fs::remove_dir(self.root.join(folder)));
        }
        files::write(self.root.join(LIST), format!("{:#}\n", serde_json::json!(self.written)))
    }
}

/// The results and figures beside a report that has no list, as the first release wrote it. Nothing
/// says that they are unchanged, so they are moved aside and never removed.
fn unlisted_output(root: &Path) -> Vec<String> {
    let holds = |name: &str, mark: &str| {
        fs::read_to_string(root.join(name)).is_ok_and(|text| text.contains(mark))
    };
    if !holds("index.html", "Made by splitbrain") {
        return Vec::new();
    }
    let entries = |prefix: String| {
        let found = root.join(&prefix).read_dir().into_iter().flatten().flatten();
        found.filter_map(move |entry| Some(format!("{prefix}{}", entry.file_name().to_str()?)))
    };
    // A folder with a report of its own is another command's.
    let is_part = |name: &String| {
        !root.join(name).join("index.html").exists()
            && holds("index.html", &format!("data-page=\"{name}\""))
    };
    let nested = entries(String::new()).filter(is_part).flat_map(|name| entries(name + "/"));
    let is_output = |name: &String| match name.strip_suffix(".svg").or(name.strip_suffix(".png")) {
        Some(stem) => holds(&format!("{stem}.svg"), FONT),
        None => name == "results.json",
    };
    let mut names: Vec<_> = entries(String::new()).chain(nested).filter(is_output).collect();
    names.sort();
    names
}
