//! Standard output, and files that are written whole or not at all.

use super::Failure;
use std::{
    fs::{self, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

/// Writes to standard output, without colours unless it is a terminal. A reader that has gone,
/// as `head` does, is no failure.
pub(super) fn print(text: &str) -> Result<(), Failure> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::bare(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Refuses, before any work is done, to write a reproduction over a folder or over its scenario.
pub(super) fn check_target(file: &Path, flag: &str, scenario: &str) -> Result<(), Failure> {
    let refuse = |why, help| {
        Err(Failure::input(format!("{} is {why}", file.display()), format!("give {flag} {help}")))
    };
    match [fs::canonicalize(file).ok(), fs::canonicalize(scenario).ok()] {
        _ if file.is_dir() => refuse("a folder", "a file's name"),
        [Some(one), Some(other)] if one == other => refuse("the scenario itself", "another name"),
        _ => Ok(()),
    }
}

/// Writes a file and its folders. Whatever happens, the old file is whole until the new one is.
pub(super) fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let (path, bytes) = (path.as_ref(), bytes.as_ref());
    let attempt = || -> io::Result<()> {
        // Renaming over a device or a pipe would replace it.
        if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, bytes);
        }
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    attempt().map_err(|error| Failure::bare(format!("cannot write {}: {error}", path.display())))
}
