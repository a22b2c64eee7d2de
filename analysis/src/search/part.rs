//! One shard of a search, as a file.

use std::path::{Path, PathBuf};

use rankle_mpi::ModelVersion;
use rankle_scenarios::{Generator, Overrides, Recipe, Scenario, Source};
use serde::{Deserialize, Serialize};

use super::tally::Tally;
use super::{Ending, Exploration, Monitor, Search, Subject, workers};
use crate::files::{self, FORMAT};
use crate::{Error, Shard};

const EXTENSION: &str = ".search.json";

/// What all the shards of one search have in common.
#[derive(PartialEq, Serialize, Deserialize)]
struct Job {
    rankle: String,
    #[serde(default = "ModelVersion::first")]
    model: ModelVersion,
    search: Search,
    seeds_per_program: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recipe: Option<Recipe>,
    variant: Option<String>,
    scenario: String,
}

/// The totals of one shard of a search, or of all of them once they are merged.
#[derive(Serialize, Deserialize)]
pub struct SearchPart {
    format: u32,
    shard: Shard,
    job: Job,
    /// Why it ended.
    pub ending: Ending,
    tally: Tally,
}

impl SearchPart {
    /// Runs one shard of `search`.
    pub fn run(search: Search, shard: Shard, subject: Subject<'_>, monitor: &dyn Monitor) -> Self {
        let (tally, ending) = workers::tally(&search, shard, subject, monitor);
        let generator =
            if let Subject::Generated(generator, _) = subject { Some(generator) } else { None };
        let job = Job {
            rankle: env!("CARGO_PKG_VERSION").into(),
            model: ModelVersion::CURRENT,
            search,
            seeds_per_program: generator.map(|_| subject.seeds_per_program()),
            recipe: generator
                .map(Generator::recipe)
                .filter(|&it| *it != Recipe::default())
                .cloned(),
            variant: subject.base().variant().map(String::from),
            scenario: generator
                .map_or_else(|| subject.base().to_ron_with_variants(), Generator::base_to_ron),
        };
        Self { format: FORMAT, shard, job, ending, tally }
    }

    /// The search that it is part of.
    pub fn search(&self) -> Search {
        self.job.search
    }

    /// Writes it into `folder`, which the other shards may share.
    pub fn save(&self, folder: &Path) -> Result<PathBuf, Error> {
        let path = folder.join(self.shard.label() + EXTENSION);
        if path.exists() && files::read_json::<Self>(&path)?.job != self.job {
            return Err(Error::at(
                &path,
                "it is from another search or model version; remove it, or choose another folder",
            ));
        }
        files::write_json(&path, self).map(|()| path)
    }

    /// Joins the shards in `folders`, if they hold any. Their subfolders may hold the rest.
    pub fn merge(folders: &[PathBuf]) -> Result<Option<Self>, Error> {
        let mut paths = Vec::new();
        for folder in folders {
            paths.extend(if folder.is_file() {
                vec![folder.clone()]
            } else {
                files::list(folder)?
            });
        }
        let parts = match Self::read_complete(&paths) {
            Ok(parts) if !parts.is_empty() => parts,
            _ => {
                // A subfolder that cannot be read, such as lost+found, shows as a missing shard.
                let deeper = paths.iter().flat_map(|path| files::list(path).unwrap_or_default());
                Self::read_complete(&[paths.clone(), deeper.collect()].concat())?
            }
        };
        Ok(parts.into_iter().reduce(|all, part| Self {
            shard: Shard::WHOLE,
            ending: all.ending.max(part.ending),
            tally: all.tally.merge(part.tally),
            ..all
        }))
    }

    /// The shards among `paths`, which must be none or all of one search.
    fn read_complete(paths: &[PathBuf]) -> Result<Vec<Self>, Error> {
        let is_shard = |path: &&PathBuf| path.to_string_lossy().ends_with(EXTENSION);
        let paths: Vec<_> = paths.iter().filter(is_shard).collect();
        let parts: Vec<Self> =
            paths.iter().map(|path| files::read_json(path)).collect::<Result<_, _>>()?;
        if !parts.is_empty() {
            let named = paths
                .iter()
                .zip(&parts)
                .map(|(path, part)| (path.as_path(), part.shard, part.job.model, &part.job));
            Shard::require_complete(&named.collect::<Vec<_>>())?;
        }
        Ok(parts)
    }

    /// The scenario that was searched.
    pub fn scenario(&self) -> Result<Scenario, Error> {
        let scenario =
            Source::new("the shard's scenario", &self.job.scenario).load(&Overrides::default())?;
        let scenario = scenario.labelled(self.job.variant.clone());
        Ok(self.generator(&scenario)?.map_or(scenario, |it| it.base().clone()))
    }

    fn generator(&self, base: &Scenario) -> Result<Option<Generator>, Error> {
        let recipe =
            self.job.seeds_per_program.map(|_| self.job.recipe.clone().unwrap_or_default());
        Ok(recipe.map(|recipe| Generator::following(base, recipe)).transpose()?)
    }

    /// Shrinks its failures, which are runs of `scenario` or of programs generated for it.
    pub fn conclude(
        self,
        scenario: &Scenario,
        monitor: &dyn Monitor,
    ) -> Result<Exploration, Error> {
        let generator = self.generator(scenario)?;
        let generated = generator.as_ref().zip(self.job.seeds_per_program);
        let subject =
            generated.map_or(Subject::One(scenario), |(it, seeds)| Subject::Generated(it, seeds));
        let Job { model, search, .. } = self.job;
        Ok(Exploration::new(self.tally, model, self.ending, subject, &search, monitor))
    }
}
