//! The gallery's files: what differs from what should be there, and mending it.

use super::index;
use crate::{
    cli::{Failure, files, progress::note},
    render::style::FONT,
};
use std::{
    collections::BTreeMap,
    fmt, fs, io,
    path::{Path, PathBuf},
};

/// Figures lie at `family/name/figure.svg`.
const DEPTH: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    Stale,
    Missing,
    Extra,
}

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Stale => "stale",
            Self::Missing => "missing",
            Self::Extra => "extra",
        })
    }
}

pub(super) struct Folder {
    root: PathBuf,
    /// Paths from the root, in order.
    present: Vec<String>,
}

impl Folder {
    /// Refuses a folder whose index would replace someone's own README.
    pub fn open(root: &Path) -> Result<Self, Failure> {
        let name = root.display();
        if fs::read(root.join(index::NAME))
            .is_ok_and(|text| !text.starts_with(index::MARK.as_bytes()))
        {
            return Err(Failure::input(
                format!("{name} has a {} that is not a gallery's index", index::NAME),
                "choose another folder",
            ));
        }
        let mut present = Vec::new();
        match list(root, "", DEPTH, &mut present) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Failure::bare(format!("cannot read the folder {name}: {error}")));
            }
            _ => present.sort(),
        }
        Ok(Self { root: root.into(), present })
    }

    pub fn compare(
        &self,
        wanted: &BTreeMap<String, String>,
        is_in_scope: impl Fn(&str) -> bool,
    ) -> Vec<(String, Flaw)> {
        let differing =
            wanted.iter().filter_map(|(file, text)| match fs::read(self.root.join(file)) {
                Ok(found) if found == text.as_bytes() => None,
                Ok(_) => Some((file.clone(), Flaw::Stale)),
                Err(_) => Some((file.clone(), Flaw::Missing)),
            });
        let extra =
            self.present.iter().filter(|file| is_in_scope(file) && !wanted.contains_key(*file));
        differing.chain(extra.map(|file| (file.clone(), Flaw::Extra))).collect()
    }

    /// Of the extra files, only figures that an earlier gallery drew are removed.
    pub fn mend(
        &self,
        wanted: &BTreeMap<String, String>,
        differences: &[(String, Flaw)],
        program: &str,
    ) -> Result<(), Failure> {
        let command = format!(">{program} ");
        for (file, flaw) in differences {
            let path = self.root.join(file);
            let is_figure = || {
                file.split('/').count() == DEPTH
                    && file.ends_with(".svg")
                    && fs::read_to_string(&path)
                        .is_ok_and(|text| text.contains(FONT) && text.contains(&command))
            };
            match flaw {
                Flaw::Stale | Flaw::Missing => files::write(&path, &wanted[file])?,
                Flaw::Extra if is_figure() => {
                    fs::remove_file(&path).map_err(|error| {
                        Failure::bare(format!("cannot remove {}: {error}", path.display()))
                    })?;
                    // This fails, as it should, for a folder that still holds something.
                    path.ancestors()
                        .skip(1)
                        .take(DEPTH - 1)
                        .for_each(|it| drop(fs::remove_dir(it)));
                }
                Flaw::Extra => note(&format!(
                    "warning: {} is no part of the gallery, and --check will fail until it is moved",
                    path.display()
                )),
            }
        }
        Ok(())
    }
}

/// A link, and a folder that lies too deep, count as files. Hidden entries are left out.
fn list(folder: &Path, prefix: &str, depth: usize, found: &mut Vec<String>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        match entry.file_type()?.is_dir() && depth > 1 {
            _ if name.starts_with('.') => {}
            true => list(&entry.path(), &format!("{prefix}{name}/"), depth - 1, found)?,
            false => found.push(format!("{prefix}{name}")),
        }
    }
    Ok(())
}
