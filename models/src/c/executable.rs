//! A C program, and how to run it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rankle_sim_core::{Digest, Time};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::channel::MARK;
use crate::settings::{SettingError, ensure};

/// A program that `rankle cc` has built.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Executable {
    /// Its file, from `directory`. A bare name is looked for on `PATH` first.
    pub path: String,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// Where it runs.
    pub directory: PathBuf,
    /// Variables to set, on top of rankle's own.
    pub environment: BTreeMap<String, String>,
    /// Variables that it needs from the environment of whoever runs it. No file holds their values.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub inherited: BTreeSet<String>,
    /// The job's other programs, as after each `:` of `mpirun`, in the order of their ranks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_apps: Vec<App>,
    /// Which ranks read rankle's standard input.
    #[serde(skip_serializing_if = "Stdin::is_default")]
    pub stdin: Stdin,
    /// What goes before each line of output. In it, `{rank}`, `{node}`, `{stream}` and `{time}` stand
    /// for the writer, its host name, `stdout` or `stderr`, and the simulated date as `ctime` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_prefix: Option<String>,
    /// A hash of its file. It is filled in when a scenario is loaded.
    pub hash: Option<Digest>,
    /// A regular expression. A line of output that matches it is a `wrong-value`.
    pub fail_on_output: Option<String>,
    /// How long a rank may go without calling MPI, by the wall clock.
    pub spin_limit: Time,
}

/// One of the later programs of a job that has several.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct App {
    /// It runs on the ranks from this one up to the next program's first.
    pub first_rank: u32,
    /// Its file, from `directory`. A bare name is looked for on `PATH` first.
    pub path: String,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// Where it runs.
    pub directory: PathBuf,
    /// Variables to set, on top of rankle's own. Those of the first program do not apply.
    pub environment: BTreeMap<String, String>,
}

/// Which ranks read rankle's standard input. The others read an empty one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stdin {
    /// This one.
    Rank(u32),
    /// Each reads all of it.
    All,
    /// No rank.
    Nobody,
}

impl Default for Stdin {
    fn default() -> Self {
        Self::Rank(0)
    }
}

impl Stdin {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Default for Executable {
    fn default() -> Self {
        let (inherited, other_apps, stdin, output_prefix) = Default::default();
        let (path, arguments, directory, environment, hash, fail_on_output) = Default::default();
        Self {
            path,
            arguments,
            directory,
            environment,
            inherited,
            other_apps,
            stdin,
            output_prefix,
            hash,
            fail_on_output,
            spin_limit: Time::from_secs(10),
        }
    }
}

/// Why a program cannot be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExecutableError {
    /// Its file cannot be read.
    #[error("cannot read the program {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, #[source] std::io::Error),
    /// It does not have rankle's MPI in it.
    #[error("{0} was not built by `rankle cc`; build it with `rankle cc SOURCE -o PROGRAM`")]
    Foreign(String),
    /// Its `fail_on_output` is no regular expression.
    #[error("the pattern for failing on output is not valid: {0}")]
    Pattern(String),
    /// Its `spin_limit` is under a millisecond.
    #[error("the spin limit must be at least 1ms")]
    SpinLimit,
}

impl Executable {
    /// The most ranks that a C program may have.
    pub const RANKS_MAX: u32 = 16_384;

    /// Checks that it can be run, makes its directory absolute, and fills in its hash.
    pub fn inspect(&mut self) -> Result<(), ExecutableError> {
        self.pattern()?;
        if self.spin_limit < Time::from_us(1000) {
            return Err(ExecutableError::SpinLimit);
        }
        let unreadable = |path: &Path, cause| ExecutableError::Unreadable(path.to_owned(), cause);
        let directory = Path::new(".").join(&self.directory).canonicalize();
        self.directory =
            directory.map_err(|cause| unreadable(&self.directory.join(&self.path), cause))?;
        let file = self.file();
        // A device or a pipe might never end.
        let is_special = file.metadata().is_ok_and(|it| !it.is_file());
        let bytes = if is_special { Ok(Vec::new()) } else { std::fs::read(&file) };
        let bytes = bytes.map_err(|cause| unreadable(&file, cause))?;
        if memchr::memmem::find(&bytes, MARK.as_bytes()).is_none() {
            return Err(ExecutableError::Foreign(self.path.clone()));
        }
        self.hash = Some(Digest::default().with_bytes(&bytes));
        Ok(())
    }

    /// Checks that it can be run with so many ranks.
    #[doc(hidden)]
    pub fn require_room(ranks: u32) -> Result<(), SettingError> {
        ensure(ranks <= Self::RANKS_MAX, "cluster.ranks", || {
            format!("a C program has at most {} ranks, not {ranks}", Self::RANKS_MAX)
        })
    }

    pub(super) fn file(&self) -> PathBuf {
        let search =
            std::env::var_os("PATH").filter(|_| !self.path.contains('/')).unwrap_or_default();
        let mut on_path =
            std::env::split_paths(&search).map(|it| self.directory.join(it).join(&self.path));
        on_path
            .find(|file| file.is_file())
            .unwrap_or_else(|| self.directory.join(&self.path))
            .components()
            .collect()
    }

    pub(super) fn pattern(&self) -> Result<Option<Regex>, ExecutableError> {
        let pattern = self.fail_on_output.as_deref().map(Regex::new).transpose();
        pattern.map_err(|cause| ExecutableError::Pattern(cause.to_string()))
    }
}
