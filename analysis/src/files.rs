//! Reading and writing result files.

use std::path::{Path, PathBuf};

use rankle_scenarios::Source;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, write_file};

/// The newest version of the format of manifests, points and shards.
pub(crate) const FORMAT: u32 = 1;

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
