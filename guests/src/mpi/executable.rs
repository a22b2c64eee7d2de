//! A C program, and how to run it.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rankle_mpi::settings::{SettingError, ensure};
use rankle_sim_core::{Digest, Time};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::process::Linkage;

/// A program that `rankle cc` has built, or a script or a command that starts one.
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
    /// A hash of its programs' files. It is filled in when a scenario is loaded.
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
    /// It has the MPI of another version of rankle in it.
    #[error("{0} was built by another version of rankle; build it again with `rankle cc`")]
    Stale(String),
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

    /// Checks that it can be run, makes its directories absolute, and fills in its hash.
    pub fn inspect(&mut self) -> Result<(), ExecutableError> {
        self.pattern()?;
        if self.spin_limit < Time::from_us(1000) {
            return Err(ExecutableError::SpinLimit);
        }
        let others = self.other_apps.iter_mut().map(|app| (&mut app.directory, &app.path));
        for (directory, path) in [(&mut self.directory, &self.path)].into_iter().chain(others) {
            let absolute = Path::new(".").join(&directory).canonicalize();
            *directory = absolute
                .map_err(|cause| ExecutableError::Unreadable(directory.join(path), cause))?;
        }
        self.hash =
            Some(self.apps().iter().try_fold(Digest::default(), |hash, app| app.inspect(hash))?);
        Ok(())
    }

    /// Checks that it can be run with so many ranks.
    pub fn require_ranks(&self, ranks: u32) -> Result<(), SettingError> {
        ensure(ranks <= Self::RANKS_MAX, "cluster.ranks", || {
            format!("a C program has at most {} ranks, not {ranks}", Self::RANKS_MAX)
        })?;
        let firsts = Vec::from_iter(self.apps().iter().map(|app| app.first_rank).chain([ranks]));
        ensure(firsts.is_sorted_by(|one, next| one < next), "executable.other_apps", || {
            format!(
                "each program needs a first rank above that of the one before, and below {ranks}"
            )
        })
    }

    /// All of its programs, the first one included.
    pub fn apps(&self) -> Vec<App> {
        let Self { path, arguments, directory, environment, other_apps, .. } = self.clone();
        [App { first_rank: 0, path, arguments, directory, environment }]
            .into_iter()
            .chain(other_apps)
            .collect()
    }

    pub(super) fn pattern(&self) -> Result<Option<Regex>, ExecutableError> {
        let pattern = self.fail_on_output.as_deref().map(Regex::new).transpose();
        pattern.map_err(|cause| ExecutableError::Pattern(cause.to_string()))
    }
}

impl App {
    /// The file of its program.
    pub fn file(&self) -> PathBuf {
        self.find(&self.path)
    }

    fn find(&self, name: &str) -> PathBuf {
        let search = self.environment.get("PATH").map(Into::into).or(std::env::var_os("PATH"));
        let search = search.filter(|_| !name.contains('/')).unwrap_or_default();
        let mut on_path =
            std::env::split_paths(&search).map(|it| self.directory.join(it).join(name));
        let file = on_path.find(|file| file.is_file()).unwrap_or_else(|| self.directory.join(name));
        file.components().collect()
    }

    /// Adds its file to `hash`. For a wrapper, the programs that its arguments name are added too.
    fn inspect(&self, hash: Digest) -> Result<Digest, ExecutableError> {
        let (linkage, bytes) = read_program(&self.file(), &self.path)?;
        let mut hash = hash.with_bytes(&bytes);
        for name in self.arguments.iter().filter(|_| linkage == Linkage::Wrapper) {
            let file = self.find(name);
            if file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
                && let (Linkage::Shim, bytes) = read_program(&file, name)?
            {
                hash = hash.with_bytes(&bytes);
            }
        }
        Ok(hash)
    }
}

fn read_program(file: &Path, name: &str) -> Result<(Linkage, Vec<u8>), ExecutableError> {
    // A device or a pipe might never end.
    if file.metadata().is_ok_and(|it| !it.is_file()) {
        return Err(ExecutableError::Foreign(name.into()));
    }
    let bytes =
        std::fs::read(file).map_err(|cause| ExecutableError::Unreadable(file.into(), cause))?;
    let has_another_mpi =
        || bytes.starts_with(b"\x7fELF") && memchr::memmem::find(&bytes, b"MPI_Init").is_some();
    match Linkage::of(&bytes) {
        Linkage::OtherShim => Err(ExecutableError::Stale(name.into())),
        Linkage::Wrapper if has_another_mpi() => Err(ExecutableError::Foreign(name.into())),
        linkage => Ok((linkage, bytes)),
    }
}
