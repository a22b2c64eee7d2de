//! A program, and how to run it.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rankle_mpi::settings::{SettingError, ensure};
use rankle_sim_core::{Digest, Time};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::library::{Family, Library, LibraryError, Loaded};
use crate::process::Linkage;

/// A program that `rankle cc` or a real `mpicc` has built, or a script or a command that starts one.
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
    /// What those ranks read in place of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// What goes before each line of output. In it, `{rank}`, `{node}`, `{stream}` and `{time}` stand
    /// for the writer, its host name, `stdout` or `stderr`, and the simulated date as `ctime` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_prefix: Option<String>,
    /// A hash of its programs' files. It is filled in when a scenario is loaded.
    pub hash: Option<Digest>,
    /// Which MPI library it runs on.
    #[serde(skip_serializing_if = "Runtime::is_default")]
    pub runtime: Runtime,
    /// Whether it runs on rankle's without being linked with that, as Python does. It is filled in
    /// when a scenario is loaded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub preloads_model: bool,
    /// The real MPI library that it loads, if any. It is filled in when a scenario is loaded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<Library>,
    /// Whether a schedule reaches into that library's `MPI_Init`.
    #[serde(skip_serializing_if = "StartUp::is_default")]
    pub start_up: StartUp,
    /// Whether its polling loops ever give up. On a real library, only one that does not can be a hang.
    #[serde(skip_serializing_if = "Polling::is_default")]
    pub polling: Polling,
    /// A regular expression. A line of output that matches it is a `wrong-value`.
    pub fail_on_output: Option<String>,
    /// Whether it is a finding if a rank prints something else than under the nominal schedule.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub same_output: bool,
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

/// Which MPI library a program runs on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Runtime {
    /// The one that the dynamic linker finds for it, or else rankle's.
    #[default]
    Linked,
    /// rankle's, in the place of any with MPICH's ABI.
    Model,
}

impl Runtime {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// How a real library's `MPI_Init` is run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum StartUp {
    /// On the nominal schedule, and the ranks leave it together. A search forks its runs from there.
    #[default]
    Nominal,
    /// Under the schedule, like any other call.
    Searched,
}

impl StartUp {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// What is known of a program's polling loops.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Polling {
    /// One may end after so many rounds, or after some time.
    #[default]
    MayGiveUp,
    /// Each goes on until what it waits for has come.
    UntilDone,
}

impl Polling {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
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
        let (inherited, other_apps, stdin, output_prefix, library, start_up) = Default::default();
        let (path, arguments, directory, environment, hash, fail_on_output) = Default::default();
        Self {
            path,
            arguments,
            directory,
            environment,
            inherited,
            other_apps,
            stdin,
            input: None,
            output_prefix,
            hash,
            runtime: Runtime::default(),
            preloads_model: false,
            library,
            start_up,
            polling: Polling::default(),
            fail_on_output,
            same_output: false,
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
    /// It has neither rankle's MPI nor a shared library of another.
    #[error(
        "{0} was not built by `rankle cc`, and loads no MPI library; build it with `rankle cc`, or \
         with an `mpicc` that links Open MPI or MPICH as a shared library"
    )]
    Foreign(String),
    /// Its MPI library cannot be run.
    #[error("{0} cannot be run: {1}")]
    Library(String, String),
    /// It has the MPI of an older version of rankle in it.
    #[error(
        "{0} was built by an older rankle, whose MPI had another ABI; build it again with `rankle cc`"
    )]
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

    /// Checks that it can be run, makes its directories absolute, and fills in its hash and its library.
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
        let (mut hash, mut libraries) = (Digest::default(), Vec::new());
        self.preloads_model = false;
        for app in self.apps() {
            let mpi = app.inspect(&mut hash, self.runtime)?;
            self.preloads_model |= matches!(mpi, Mpi::Preloaded);
            let library = if let Mpi::Real(library) = mpi { Some(library) } else { None };
            let refusal =
                |cause: LibraryError| ExecutableError::Library(app.path.clone(), cause.to_string());
            library
                .iter()
                .try_for_each(|it| it.require_runnable(&app.environment))
                .map_err(refusal)?;
            libraries.push(library);
            if libraries[0] != libraries[libraries.len() - 1] {
                return Err(refusal(LibraryError::Mixed));
            }
        }
        (self.hash, self.library) = (Some(hash), libraries.pop().flatten());
        Ok(())
    }

    /// Whether it runs on a real MPI library.
    pub fn has_real_library(&self) -> bool {
        matches!(self.apps()[0].inspect(&mut Digest::default(), self.runtime), Ok(Mpi::Real(_)))
    }

    /// Gives all of its programs one of Open MPI's MCA parameters.
    pub fn set_mca(&mut self, key: &str, value: &str) {
        let others = self.other_apps.iter_mut().map(|app| &mut app.environment);
        for environment in others.chain([&mut self.environment]) {
            environment.insert(format!("OMPI_MCA_{key}"), value.to_owned());
        }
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

    /// Whether its own file loads a real MPI library, as that of a script or `env` does not.
    pub(super) fn loads_library(&self) -> bool {
        matches!(self.library_of(&self.file(), &self.path, Runtime::Linked), Ok(Some(Mpi::Real(_))))
    }

    fn library_of(
        &self,
        file: &Path,
        name: &str,
        runtime: Runtime,
    ) -> Result<Option<Mpi>, ExecutableError> {
        let search = self.environment.get("LD_LIBRARY_PATH").map(Into::into);
        let search = search.or(std::env::var_os("LD_LIBRARY_PATH")).unwrap_or_default();
        let folders = std::env::split_paths(&search).filter(|it| !it.as_os_str().is_empty());
        let folders = folders.map(|folder| self.directory.join(folder)).collect();
        let mpi = Library::of(file, folders).and_then(|loaded| match (loaded, runtime) {
            (Loaded::Nothing, _) => Ok(None),
            (Loaded::Real(library), Runtime::Linked) => Ok(Some(Mpi::Real(library))),
            (Loaded::Real(Library { family: Family::OpenMpi, .. }), _) => {
                Err(LibraryError::OtherAbi)
            }
            (Loaded::Real(_) | Loaded::Model, _) => {
                Library::require_no_bindings(file).map(|()| Some(Mpi::Preloaded))
            }
        });
        let is_replaced = |cause: &LibraryError| runtime == Runtime::Model && cause.has_mpich_abi();
        let mpi =
            mpi.or_else(
                |cause| if is_replaced(&cause) { Ok(Some(Mpi::Preloaded)) } else { Err(cause) },
            );
        mpi.map_err(|it| ExecutableError::Library(name.into(), it.to_string()))
    }

    /// Adds its file to `hash`, and finds its MPI library. For a wrapper, that goes for the programs
    /// that its arguments name too. A script's own words name the library if nothing else does.
    fn inspect(&self, hash: &mut Digest, runtime: Runtime) -> Result<Mpi, ExecutableError> {
        let (mpi, bytes) = self.read_program(&self.file(), &self.path, runtime)?;
        *hash = hash.with_bytes(&bytes);
        let mut mpis = Vec::from_iter(mpi);
        if mpis.is_empty() {
            for (mpi, bytes) in
                self.programs_among(self.arguments.iter().map(String::as_str), runtime)?
            {
                *hash = hash.with_bytes(&bytes);
                mpis.push(mpi);
            }
        }
        if mpis.is_empty() {
            let script = bytes.strip_prefix(b"#!").map(String::from_utf8_lossy);
            let texts =
                script.as_deref().into_iter().chain(self.arguments.iter().map(String::as_str));
            let words =
                texts.flat_map(|text| text.split(|it: char| " \t\r\n\"'`;&|()<>=".contains(it)));
            let paths = BTreeSet::from_iter(words.filter(|word| word.contains('/')));
            let named =
                paths.into_iter().filter_map(|path| self.programs_among([path], runtime).ok());
            mpis.extend(named.flatten().map(|(mpi, _)| mpi));
        }
        if mpis.is_empty() {
            let is_script = |word: &&String| word.ends_with(".py");
            let scripts = self
                .arguments
                .iter()
                .filter(is_script)
                .filter_map(|it| std::fs::read(self.directory.join(it)).ok());
            scripts.for_each(|bytes| *hash = hash.with_bytes(&bytes));
        }
        let linked = mpis.iter().position(|mpi| matches!(mpi, Mpi::Linked));
        Ok(mpis.into_iter().nth(linked.unwrap_or(0)).unwrap_or(Mpi::Preloaded))
    }

    /// The MPI programs that `words` name, each with its bytes.
    fn programs_among<'a>(
        &self,
        words: impl IntoIterator<Item = &'a str>,
        runtime: Runtime,
    ) -> Result<Vec<(Mpi, Vec<u8>)>, ExecutableError> {
        let mut programs = Vec::new();
        for name in words {
            let file = self.find(name);
            if file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
                && let (Some(mpi), bytes) = self.read_program(&file, name, runtime)?
            {
                programs.push((mpi, bytes));
            }
        }
        Ok(programs)
    }

    fn read_program(
        &self,
        file: &Path,
        name: &str,
        runtime: Runtime,
    ) -> Result<(Option<Mpi>, Vec<u8>), ExecutableError> {
        // A device or a pipe might never end.
        if file.metadata().is_ok_and(|it| !it.is_file()) {
            return Err(ExecutableError::Foreign(name.into()));
        }
        let bytes =
            std::fs::read(file).map_err(|cause| ExecutableError::Unreadable(file.into(), cause))?;
        let mpi = match Linkage::of(&bytes) {
            Linkage::Shim => Some(Mpi::Linked),
            Linkage::OtherShim => return Err(ExecutableError::Stale(name.into())),
            Linkage::Wrapper if !bytes.starts_with(b"\x7fELF") => None,
            Linkage::Wrapper => match self.library_of(file, name, runtime)? {
                None if memchr::memmem::find(&bytes, b"MPI_Init").is_some() => {
                    return Err(ExecutableError::Foreign(name.into()));
                }
                mpi => mpi,
            },
        };
        Ok((mpi, bytes))
    }
}

/// The library that a program's file has.
enum Mpi {
    /// rankle's, which it names itself.
    Linked,
    /// rankle's, which it must be given.
    Preloaded,
    Real(Library),
}
