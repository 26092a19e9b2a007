//! Reading a text file of bounded size.

use super::problem::{Problem, Source};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::{
    fs::{self, File},
    io::{ErrorKind, Read},
    path::Path,
    sync::Arc,
};

pub(super) const MIB: u64 = 1 << 20;

/// Reads UTF-8, or UTF-16 with its byte order mark. A name that ends in `.gz` is unpacked first.
pub(super) fn read(path: &Path, what: &str, limit: u64) -> Result<Arc<Source>, Problem> {
    let name = path.display().to_string();
    let refuse =
        |why: &str, help| Problem::new(format!("cannot read the {what} {name}: {why}"), help);
    let failed = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => refuse("there is no such file", "check the path"),
        ErrorKind::InvalidData => refuse("it is not UTF-8 text", "save it as UTF-8"),
        _ => refuse(&error.to_string(), ""),
    };
    let metadata = fs::metadata(path).map_err(failed)?;
    if !metadata.is_file() {
        return Err(refuse("it is not a regular file", "save it to one first"));
    }
    let too_large =
        || refuse(&format!("it is past the limit of {} MiB", limit / MIB), "use a smaller file");
    if metadata.len() > limit {
        return Err(too_large());
    }
    let file = File::open(path).map_err(failed)?;
    let mut bytes = match path.extension().is_some_and(|it| it == "gz") {
        true => Box::new(MultiGzDecoder::new(file)) as Box<dyn Read>,
        false => Box::new(file),
    }
    .take(limit + 1);
    let mut text = String::new();
    let mut decoder =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&mut bytes);
    let decoded = decoder.read_to_string(&mut text);
    if bytes.limit() == 0 {
        return Err(too_large());
    }
    decoded.map_err(failed)?;
    let folder = path.parent().unwrap_or(path).to_owned();
    Ok(Arc::new(Source { name, text, folder }))
}
