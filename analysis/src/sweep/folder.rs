//! A sweep's folder: whose it is, and the points that it holds.

use std::path::{Path, PathBuf};

use rankle_sim_core::Digest;
use serde::{Deserialize, Serialize};

use super::Sweep;
use super::point::Measured;
use crate::Error;
use crate::files::{self, FORMAT};

const MANIFEST: &str = "manifest.json";

#[derive(Serialize, Deserialize)]
struct PointFile {
    format: u32,
    sweep: Digest,
    index: u64,
    point: Measured,
}

/// Makes `folder` that of `sweep`, unless it holds any other results.
pub(super) fn claim(folder: &Path, sweep: &Sweep) -> Result<(), Error> {
    let manifest = folder.join(MANIFEST);
    let refusal = |what: &str| {
        Err(Error::at(folder, format!("it holds {what}; remove it, or choose another folder")))
    };
    if manifest.exists() {
        let there: Sweep = files::read_json(&manifest)?;
        if there.fingerprint != sweep.fingerprint {
            return refusal("another sweep's results");
        }
        return if there.shard == sweep.shard {
            Ok(())
        } else {
            refusal(&format!("shard {} of this sweep", there.shard))
        };
    }
    match ["results.csv", "runs.csv", "report.html"]
        .into_iter()
        .find(|name| folder.join(name).exists())
    {
        Some(name) => refusal(&format!("a {name} that is not this sweep's")),
        None => files::write_json(&manifest, sweep),
    }
}

fn point_path(folder: &Path, index: u64) -> PathBuf {
    folder.join("points").join(format!("{index:05}.json"))
}

pub(super) fn write_point(
    folder: &Path,
    sweep: &Sweep,
    index: u64,
    point: Measured,
) -> Result<(), Error> {
    files::write_json(
        &point_path(folder, index),
        &PointFile { format: FORMAT, sweep: sweep.fingerprint, index, point },
    )
}

pub(super) fn read_point(folder: &Path, sweep: &Sweep, index: u64) -> Result<Measured, Error> {
    let path = point_path(folder, index);
    let file: PointFile = files::read_json(&path)?;
    if (file.sweep, file.index) == (sweep.fingerprint, index) {
        Ok(file.point)
    } else {
        Err(Error::at(&path, "it is another point's"))
    }
}

/// The sweeps in the subfolders of `folder` but for `out`, or else the one in `folder` itself.
pub(super) fn shards_in(folder: &Path, out: &Path) -> Result<Vec<(PathBuf, Sweep)>, Error> {
    let is_out = |path: &Path| {
        path.canonicalize().is_ok_and(|path| out.canonicalize().is_ok_and(|out| path == out))
    };
    let mut folders = files::list(folder)?;
    folders.retain(|inner| inner.join(MANIFEST).exists() && !is_out(inner));
    if folders.is_empty() {
        folders.push(folder.to_owned());
    }
    folders
        .into_iter()
        .map(|folder| Ok((folder.clone(), files::read_json(&folder.join(MANIFEST))?)))
        .collect()
}
