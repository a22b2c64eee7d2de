//! Reading and writing result files.

use std::io::Write;
use std::path::{Path, PathBuf};

use rankle_scenarios::Source;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The newest version of the format of manifests, points and shards.
pub(crate) const FORMAT: u32 = 1;

/// Writes `path` whole or not at all, making its folder if need be.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let write = || {
        // A link, a device or a pipe, such as /dev/stdout, must not be replaced.
        if path.symlink_metadata().is_ok_and(|it| !it.is_file()) {
            return std::fs::write(path, &contents);
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let create = |temporary: &Path| std::fs::File::create_new(temporary);
        let mut file = tempfile::Builder::new().make_in(folder, create)?;
        file.write_all(contents.as_ref())?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause| Error::Write(path.to_owned(), cause))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let text = serde_json::to_string_pretty(value)
        .map_err(|cause| Error::Write(path.to_owned(), cause.into()))?;
    write_file(path, text + "\n")
}

/// Refuses a newer format before anything else, since its fields may be unknown here.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    let unreadable =
        |cause: &dyn std::error::Error| Error::at(path, format!("cannot read it: {cause}"));
    let source = Source::read(path)?;
    let text = source.text();
    let Versioned { format } = serde_json::from_str(text).map_err(|cause| unreadable(&cause))?;
    if format > FORMAT.into() {
        return Err(Error::at(
            path,
            format!("it is in format {format}, and this rankle reads formats 1 to {FORMAT}"),
        ));
    }
    serde_json::from_str(text).map_err(|cause| unreadable(&cause))
}

/// The paths in `folder`, in order.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let paths = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> =
        paths.map_err(|cause| Error::at(folder, format!("cannot read it: {cause}")))?;
    paths.sort();
    Ok(paths)
}
