//! One process's share of a job that a cluster's own scheduler spreads.

mod job_array;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use rankle_mpi::ModelVersion;
use serde::{Deserialize, Serialize};

pub use job_array::ArrayTask;

use crate::Error;

/// Every `count`th piece of the work, from piece `index`. It is written `index/count`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: u64,
    count: u64,
}

/// The variables that give a process its number and the size of its job, innermost launcher first.
const LAUNCHERS: [(&str, &str); 3] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    // Not SLURM_NTASKS, which a batch script has too, though only one process runs it.
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

impl Shard {
    /// All of the work.
    pub(crate) const WHOLE: Self = Self { index: 0, count: 1 };

    fn new(index: u64, count: u64) -> Result<Self, Error> {
        if index >= count {
            return Err(Error::Request(format!(
                "there is no shard {index} of {count}; they count from 0"
            )));
        }
        Ok(Self { index, count })
    }

    /// The place that `srun` or `mpirun` has given this process, going by the environment variables
    /// that `variable` looks up. Inside a `task` of a job array, it subdivides the task's share.
    pub fn from_environment(
        variable: impl Fn(&str) -> Option<String>,
        task: Option<&ArrayTask>,
    ) -> Result<Self, Error> {
        let number = |name: &str| variable(name)?.trim().parse::<u32>().ok().map(u64::from);
        let launched = LAUNCHERS
            .iter()
            .find_map(|(index, count)| Some(Self::new(number(index)?, number(count)?)));
        let arrayed = task.map(ArrayTask::shard);
        match (arrayed, launched.transpose()?) {
            (Some(outer), Some(inner)) => Self::new(outer.index * inner.count + inner.index, outer.count * inner.count),
            (one, other) => one.or(other).ok_or_else(|| {
                Error::Request("--shard auto needs a Slurm job array, srun or mpirun, and none has set its variables".into())
            }),
        }
    }

    /// A name for its file or folder.
    pub fn label(self) -> String {
        format!("shard-{}-of-{}", self.index, self.count)
    }

    pub(crate) fn holds(self, piece: u64) -> bool {
        piece % self.count == self.index
    }

    /// Checks that `parts`, each with the identity of its job, are all of one job and one model, once.
    pub(crate) fn require_complete<J: PartialEq>(
        parts: &[(&Path, Self, ModelVersion, J)],
    ) -> Result<(), Error> {
        let Some((first, Self { count, .. }, model, job)) = parts.first() else {
            return Err(Error::Request("there are no shards to merge".into()));
        };
        let mut seen = std::collections::BTreeMap::new();
        for (path, shard, its_model, its_job) in parts {
            if its_model != model {
                let first = first.display();
                let cause = format!(
                    "it is from model version {its_model}, and {first} from version {model}; run \
                     all the shards with one rankle"
                );
                return Err(Error::at(path, cause));
            }
            if its_job != job || shard.count != *count {
                let how = if its_job == job {
                    "is split another way"
                } else {
                    "is from another sweep or search"
                };
                return Err(Error::at(path, format!("it {how} than {}", first.display())));
            }
            if let Some(other) = seen.insert(shard.index, path) {
                return Err(Error::at(
                    path,
                    format!("shard {shard} is duplicated; {} is the same", other.display()),
                ));
            }
        }
        match (0..*count).find(|index| !seen.contains_key(index)) {
            None => Ok(()),
            Some(missing) => Err(Error::Request(format!(
                "shard {missing}/{count} is missing; {} of the {count} are here",
                seen.len()
            ))),
        }
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers = text.split_once('/').and_then(|(index, count)| {
            Some((index.trim().parse().ok()?, count.trim().parse().ok()?))
        });
        let (index, count) =
            numbers.ok_or_else(|| Error::Request("a shard is written I/N, as in 0/4".into()))?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shard(variables: &str) -> Option<String> {
        shard_in(tempfile::tempdir().unwrap().path(), variables)
    }

    fn shard_in(folder: &Path, variables: &str) -> Option<String> {
        let variables = variables.replace("ARRAY", "SLURM_ARRAY_TASK");
        let variable = |name: &str| {
            variables
                .split(' ')
                .find_map(|it| it.strip_prefix(&format!("{name}=")))
                .map(String::from)
        };
        let task = ArrayTask::from_environment(variable, folder).ok()?;
        Shard::from_environment(variable, task.as_ref()).ok().map(String::from)
    }

    #[test]
    fn the_environment_gives_the_shard() {
        let array = "ARRAY_ID=5 ARRAY_MIN=1 ARRAY_MAX=7 ARRAY_COUNT=4 ARRAY_STEP=2";
        assert_eq!(shard(&format!("{array} SLURM_PROCID=0 SLURM_NTASKS=8")).unwrap(), "2/4");
        assert_eq!(
            shard(&format!("{array} SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=3")).unwrap(),
            "7/12"
        );
        assert_eq!(
            shard("PMI_RANK=3 PMI_SIZE=4 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1").unwrap(),
            "3/4"
        );
        assert_eq!(
            [shard(""), shard("ARRAY_ID=5 ARRAY_MIN=1 ARRAY_MAX=7 ARRAY_COUNT=3")],
            [None, None]
        );
    }

    #[test]
    fn resubmitted_tasks_keep_their_shards_until_a_larger_array_comes() {
        let folder = tempfile::tempdir().unwrap();
        for (id, min, max, count, shard) in [
            (1, 1, 4, 4, "0/4"),
            (2, 2, 2, 1, "1/4"),
            (3, 2, 3, 2, "2/4"),
            (4, 1, 4, 3, "3/4"),
            (2, 1, 8, 8, "1/8"),
            (3, 3, 3, 1, "2/8"),
        ] {
            let task = format!("ARRAY_ID={id} ARRAY_MIN={min} ARRAY_MAX={max} ARRAY_COUNT={count}");
            assert_eq!(shard_in(folder.path(), &task).as_deref(), Some(shard), "{task}");
        }
    }
}
