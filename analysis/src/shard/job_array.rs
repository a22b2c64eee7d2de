//! A task of a Slurm job array.
//!
//! Slurm tells a task that is submitted again nothing of the array that it came from. So the tasks
//! record their array in the folder that they share.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Shard;
use crate::Error;
use crate::files::{self, FORMAT};

const RECORD: &str = "slurm-array.json";

/// The task ids of `--array=first-last:step`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct JobArray {
    first: u32,
    last: u32,
    step: u32,
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    array: JobArray,
}

impl JobArray {
    fn count(self) -> u64 {
        let steps = self.last.saturating_sub(self.first).checked_div(self.step);
        u64::from(steps.unwrap_or(0)) + 1
    }

    /// The share of the task `id`, if the array has it.
    fn shard(self, id: u32) -> Option<Shard> {
        let offset = id.checked_sub(self.first)?;
        let is_member = id <= self.last && offset.checked_rem(self.step)? == 0;
        is_member.then(|| Shard { index: (offset / self.step).into(), count: self.count() })
    }

    /// Whether `count` tasks from the first of `other` to its last can all be of this array.
    fn covers(self, other: Self, count: u64) -> bool {
        let keeps_step =
            count == 1 || count != other.count() || other.step.is_multiple_of(self.step);
        keeps_step && self.shard(other.first).and(self.shard(other.last)).is_some()
    }
}

/// This process's task in a Slurm job array.
#[derive(Debug)]
pub struct ArrayTask {
    id: u32,
    shard: Shard,
    /// The record of the larger array that it was first part of.
    resubmitted_from: Option<PathBuf>,
}

impl ArrayTask {
    /// The task that the environment describes, if any. `variable` looks up its variables, and all
    /// the tasks write under `folder`.
    pub fn from_environment(
        variable: impl Fn(&str) -> Option<String>,
        folder: &Path,
    ) -> Result<Option<Self>, Error> {
        let number =
            |part: &str| variable(&format!("SLURM_ARRAY_TASK_{part}"))?.trim().parse::<u32>().ok();
        let irregular = || {
            Error::Request("the job array has gaps or no stated size, so give --shard I/N".into())
        };
        let Some(id) = number("ID") else { return Ok(None) };
        let [Some(first), Some(last), Some(count)] = ["MIN", "MAX", "COUNT"].map(number) else {
            return Err(irregular());
        };
        let array = JobArray { first, last, step: number("STEP").unwrap_or(1).max(1) };
        let count = u64::from(count);

        let path = folder.join(RECORD);
        let record: Option<Record> = path.exists().then(|| files::read_json(&path)).transpose()?;
        let earlier = record.map(|it| it.array).filter(|it| it.covers(array, count));
        if let Some(shard) = earlier.and_then(|it| it.shard(id)) {
            let resubmitted_from = (count < shard.count).then_some(path);
            return Ok(Some(Self { id, shard, resubmitted_from }));
        }
        let shard = array.shard(id).filter(|it| it.count == count).ok_or_else(irregular)?;
        files::write_json(&path, &Record { format: FORMAT, array })?;
        Ok(Some(Self { id, shard, resubmitted_from: None }))
    }

    pub(super) fn shard(&self) -> Shard {
        self.shard
    }

    /// What a user must be told, if it is taken for part of an earlier array.
    pub fn notice(&self) -> Option<String> {
        let record = self.resubmitted_from.as_ref()?.display();
        Some(format!(
            "task {} is shard {} of the array in {record}; to split the work anew, choose another folder",
            self.id, self.shard
        ))
    }
}
