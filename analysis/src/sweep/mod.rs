//! Sweeps: grids of points, each measured and perhaps searched, kept in a folder as they finish.

mod crossings;
mod figures;
mod folder;
mod point;
mod results;
mod table;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rankle_guests::process::Files;
use rankle_mpi::ModelVersion;
use rankle_scenarios::{Grid, LoadError, Overrides, Point, Scenario, Source};
use rankle_sim_core::Digest;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use folder::Start;
pub use results::Results;

use crate::files::{self, FORMAT};
use crate::{Control, Error, Measurements, Monitor, Shard};
use point::Measured;

/// A sweep's manifest: all that is needed to run it again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sweep {
    format: u32,
    /// The version that ran it.
    rankle: String,
    #[serde(default = "ModelVersion::first")]
    model: ModelVersion,
    /// What the user typed, for the report.
    pub command: String,
    /// The points that this process runs.
    pub shard: Shard,
    /// Where a C program's files go. A manifest does not hold it, so that none can ask for the real ones.
    #[serde(skip)]
    pub files: Files,
    /// Covers the scenario, the grids, and the files that the first point of each grid names.
    fingerprint: Digest,
    name: String,
    about: String,
    overrides: Overrides,
    grids: Vec<Grid>,
    scenario: Source,
}

/// A point, and its place among those of all the grids.
struct Entry<'a> {
    index: u64,
    grid: &'a Grid,
    point: Point,
}

impl Sweep {
    /// Runs `grids` on the scenario of `source`, changed by `overrides`. It is refused if a variant or
    /// a plotted metric is unknown, or if no point of some grid is valid.
    pub fn new(source: Source, overrides: Overrides, grids: Vec<Grid>) -> Result<Self, Error> {
        let mut sweep = Self {
            format: FORMAT,
            rankle: env!("CARGO_PKG_VERSION").into(),
            model: ModelVersion::CURRENT,
            command: String::new(),
            shard: Shard::WHOLE,
            files: Files::Private,
            fingerprint: Digest::default(),
            name: String::new(),
            about: String::new(),
            overrides,
            grids: Vec::new(),
            scenario: source,
        };
        let identity = (&sweep.rankle, sweep.scenario.text(), &sweep.overrides, &grids);
        let mut hashed = serde_json::to_value(identity)
            .map_err(|cause| Error::Request(format!("no manifest can hold this sweep: {cause}")))?
            .to_string();
        for grid in &grids {
            point::require_metrics(&grid.plot)?;
            for variant in grid.variants.iter().filter(|&name| name != Grid::AS_IT_STANDS) {
                sweep.scenario.load(&Overrides::default().variant(variant))?;
            }
            let points = grid.points()?;
            let mut scenarios = points.iter().map(|point| sweep.load(grid, point));
            let first =
                scenarios.next().ok_or_else(|| Error::Request("a sweep has no points".into()))?;
            let valid = first.or_else(|fault| scenarios.find_map(Result::ok).ok_or(fault))?;
            (sweep.name, sweep.about) = (valid.name().into(), valid.about().into());
            hashed += &valid.to_ron();
        }
        Ok(Self { fingerprint: Digest::default().with_bytes(hashed.as_bytes()), grids, ..sweep })
    }

    /// The whole sweep that the manifest at `path` describes, whichever shard wrote it.
    pub fn from_manifest(path: &Path) -> Result<Self, Error> {
        let old: Self = files::read_json(path)?;
        let new = Self::new(old.scenario, old.overrides, old.grids)?;
        if (&new.rankle, new.model) == (&old.rankle, old.model)
            && new.fingerprint != old.fingerprint
        {
            return Err(Error::at(
                path,
                "it has been edited, or a preset or program that it names has changed",
            ));
        }
        Ok(Self { command: old.command, ..new })
    }

    fn load(&self, grid: &Grid, point: &Point) -> Result<Scenario, LoadError> {
        Ok(self.scenario.load(&grid.overrides(point, &self.overrides)?)?.with_files(self.files))
    }

    /// The points of its shard.
    fn entries(&self) -> Result<Vec<Entry<'_>>, Error> {
        let mut entries = Vec::new();
        for grid in &self.grids {
            let numbered = grid.points()?.into_iter().zip(entries.len() as u64..);
            entries.extend(numbered.map(|(point, index)| Entry { index, grid, point }));
        }
        entries.retain(|entry| self.shard.holds(entry.index));
        Ok(entries)
    }

    /// How many points its shard has.
    pub fn points(&self) -> u64 {
        self.entries().expect("its grids were checked when it was made").len() as u64
    }

    /// How it would begin in `folder`. It is refused if its files would replace `measured`, another
    /// sweep's results, or a file that rankle did not write.
    pub fn start_in(&self, folder: &Path, measured: Option<&Measurements>) -> Result<Start, Error> {
        folder::check(folder, self, measured)?;
        folder::start(folder, self)
    }

    /// Runs its points on the current rayon pool, but for those that an unfinished run left in `folder`.
    /// No more run at once than are likely to fit in `memory` bytes.
    pub fn run(&self, folder: &Path, memory: u64, monitor: &dyn Monitor) -> Result<Results, Error> {
        let (entries, threads) = (self.entries()?, rayon::current_num_threads());
        let too_large =
            |entry: &Entry<'_>| self.load(entry.grid, &entry.point).ok()?.require_room().err();
        if let Some(cause) = entries.par_iter().find_map_first(too_large) {
            return Err(Error::Request(cause.to_string()));
        }
        if self.start_in(folder, None)? == Start::Fresh {
            folder::remove_points(folder, self)?;
        }
        folder::claim(folder, self)?;
        let width = |entry: &Entry<'_>| {
            let scenario = self.load(entry.grid, &entry.point);
            let kept = folder::read_point(folder, self, entry.index);
            if kept.is_ok_and(|it| it.input == Measured::input_of(&scenario)) {
                monitor.advance();
                return None;
            }
            let footprint = scenario.map_or(1, |it| it.footprint().max(1));
            Some((memory / footprint).clamp(1, threads as u64) as usize)
        };
        let mut by_width = BTreeMap::<_, Vec<_>>::new();
        for (entry, width) in entries.iter().zip(entries.par_iter().map(width).collect::<Vec<_>>())
        {
            width.into_iter().for_each(|width| by_width.entry(width).or_default().push(entry));
        }
        let run = |entry: &&Entry<'_>| {
            let go_on = || {
                if monitor.control() == Control::Continue {
                    Ok(())
                } else {
                    Err(Error::Interrupted)
                }
            };
            go_on()?;
            let measured = Measured::new(self.load(entry.grid, &entry.point), entry.grid, monitor)?;
            go_on()?;
            monitor.advance();
            folder::write_point(folder, self, entry.index, measured)
        };
        for (width, entries) in by_width.iter().rev() {
            let run_all = || entries.par_iter().with_max_len(1).try_for_each(run);
            // A thread runs one simulation at a time, so a narrower pool is all the limit there need be.
            let narrow = (*width < threads)
                .then(|| rayon::ThreadPoolBuilder::new().num_threads(*width).build());
            let narrow = narrow
                .transpose()
                .map_err(|cause| Error::Request(format!("cannot start threads: {cause}")))?;
            narrow.map_or_else(run_all, |pool| pool.install(run_all))?;
        }
        Results::read(self, folder)
    }

    /// Joins the shards in `folders`, or in their subfolders, into `out`.
    pub fn merge(folders: &[PathBuf], out: &Path) -> Result<Results, Error> {
        let mut shards = Vec::new();
        for folder in folders {
            shards.extend(folder::shards_in(folder, out)?);
        }
        let named = shards
            .iter()
            .map(|(folder, sweep)| (folder.as_path(), sweep.shard, sweep.model, sweep.fingerprint));
        Shard::require_complete(&named.collect::<Vec<_>>())?;
        let mut points = Vec::new();
        for (folder, sweep) in &shards {
            for Entry { index, .. } in sweep.entries()? {
                let unfinished = |cause| {
                    Error::at(
                        folder,
                        format!("shard {} is unfinished; run it again ({cause})", sweep.shard),
                    )
                };
                points.push((index, folder::read_point(folder, sweep, index).map_err(unfinished)?));
            }
        }
        let whole = Self { shard: Shard::WHOLE, ..shards[0].1.clone() };
        folder::check(out, &whole, None)?;
        folder::claim(out, &whole)?;
        points
            .into_iter()
            .try_for_each(|(index, measured)| folder::write_point(out, &whole, index, measured))?;
        Results::read(&whole, out)
    }
}
