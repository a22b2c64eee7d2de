//! A sweep's folder: whose it is, and the points that it holds.

use std::path::{Path, PathBuf};

use rankle_mpi::ModelVersion;
use rankle_sim_core::Digest;
use serde::{Deserialize, Serialize};

use super::point::Measured;
use super::{Sweep, figures};
use crate::files::{self, FORMAT};
use crate::plot::Figure;
use crate::{Error, Measurements, Output, Page, check_outputs, head};

const MANIFEST: &str = "manifest.json";
pub(super) const RESULTS: &str = "results.csv";
pub(super) const RUNS: &str = "runs.csv";
pub(super) const REPORT: &str = "report.html";

/// How a sweep begins in a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// It runs every point, in place of any that an earlier, finished run left.
    Fresh,
    /// It goes on from a run that was stopped.
    Resumed {
        /// How many points that run finished.
        done: u64,
    },
}

#[derive(Serialize, Deserialize)]
struct PointFile {
    format: u32,
    sweep: Digest,
    #[serde(default = "ModelVersion::first")]
    model: ModelVersion,
    index: u64,
    point: Measured,
}

/// Refuses `folder` if `sweep` would replace `measured` there, or anything but its own results.
pub(super) fn check(
    folder: &Path,
    sweep: &Sweep,
    measured: Option<&Measurements>,
) -> Result<(), Error> {
    require_no_other_sweep(folder, sweep)?;
    let points =
        point_paths(folder, sweep)?.into_iter().map(|path| Output::derived(path, is_point));
    check_outputs(&points.collect::<Vec<_>>(), &[])?;
    check_reports(folder, sweep, measured)
}

/// The same for the tables, the plots and the report alone.
pub(super) fn check_reports(
    folder: &Path,
    sweep: &Sweep,
    measured: Option<&Measurements>,
) -> Result<(), Error> {
    let mut outputs = vec![
        Output::derived(folder.join(RESULTS), is_table),
        Output::derived(folder.join(RUNS), is_table),
        Output::derived(folder.join(REPORT), Page::is_at),
    ];
    for name in sweep.grids.iter().flat_map(figures::possible_names) {
        outputs.extend(Figure::outputs(folder, &name));
    }
    // No other input could be taken for one of these files.
    let inputs = measured.map(|it| it.path.clone());
    check_outputs(&outputs, inputs.as_slice())
}

/// A table without rows has no header either.
fn is_table(path: &Path) -> bool {
    head(path).is_some_and(|text| {
        text.is_empty() || text.starts_with("scenario,sweep,variant,ranks,nodes,")
    })
}

/// A node that loses power may leave a point empty.
fn is_point(path: &Path) -> bool {
    head(path).is_some_and(|text| {
        let mut keys = text.lines().skip(1).filter_map(|line| line.split('"').nth(1));
        text.is_empty() || (keys.next(), keys.next()) == (Some("format"), Some("sweep"))
    })
}

/// Makes `folder`, which has passed [`check`], that of `sweep`.
pub(super) fn claim(folder: &Path, sweep: &Sweep) -> Result<(), Error> {
    let manifest = folder.join(MANIFEST);
    if manifest.exists() { Ok(()) } else { files::write_json(&manifest, sweep) }
}

/// A sweep is unfinished for as long as it lacks a point.
pub(super) fn start(folder: &Path, sweep: &Sweep) -> Result<Start, Error> {
    let paths = point_paths(folder, sweep)?;
    let done = paths.iter().filter(|path| path.exists()).count();
    let is_unfinished = folder.join(MANIFEST).exists() && (1..paths.len()).contains(&done);
    Ok(if is_unfinished { Start::Resumed { done: done as u64 } } else { Start::Fresh })
}

/// Were they only written over, a run that is stopped would leave old points among the new.
pub(super) fn remove_points(folder: &Path, sweep: &Sweep) -> Result<(), Error> {
    for path in point_paths(folder, sweep)?.into_iter().filter(|path| path.exists()) {
        path.canonicalize()
            .and_then(std::fs::remove_file)
            .map_err(|cause| Error::Write(path, cause))?;
    }
    Ok(())
}

fn require_no_other_sweep(folder: &Path, sweep: &Sweep) -> Result<(), Error> {
    let manifest = folder.join(MANIFEST);
    let refusal = |what: &str| {
        Err(Error::at(folder, format!("it holds {what}; remove it, or choose another folder")))
    };
    if manifest.exists() {
        let there: Sweep = files::read_json(&manifest)?;
        if there.model != sweep.model {
            let (theirs, ours) = (there.model, sweep.model);
            return refusal(&format!("results of model version {theirs}, and these are of {ours}"));
        }
        if there.fingerprint != sweep.fingerprint {
            return refusal("another sweep's results");
        }
        return if there.shard == sweep.shard {
            Ok(())
        } else {
            refusal(&format!("shard {} of this sweep", there.shard))
        };
    }
    match [RESULTS, RUNS, REPORT].into_iter().find(|name| folder.join(name).exists()) {
        Some(name) => refusal(&format!("a {name} that is not this sweep's")),
        None => Ok(()),
    }
}

fn point_paths(folder: &Path, sweep: &Sweep) -> Result<Vec<PathBuf>, Error> {
    Ok(sweep.entries()?.iter().map(|entry| point_path(folder, entry.index)).collect())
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
        &PointFile { format: FORMAT, sweep: sweep.fingerprint, model: sweep.model, index, point },
    )
}

pub(super) fn read_point(folder: &Path, sweep: &Sweep, index: u64) -> Result<Measured, Error> {
    let path = point_path(folder, index);
    let file: PointFile = files::read_json(&path)?;
    if (file.sweep, file.model, file.index) == (sweep.fingerprint, sweep.model, index) {
        Ok(file.point)
    } else {
        Err(Error::at(&path, "it is of another point, or of another model version"))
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
