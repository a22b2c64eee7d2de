//! Which MPI library a program loads. Files are only read, since one may have come from anyone.

use std::cell::RefCell;
use std::fmt;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use goblin::elf::Elf;
use lddtree::DependencyAnalyzer;
use rankle_sim_core::{Digest, Map};
use serde::{Deserialize, Serialize};

use crate::mpi::ALIASES;
use crate::process::MPI_LIBRARY;

/// A real MPI library, as it is installed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Library {
    /// Whose it is.
    pub family: Family,
    /// Its version, such as `4.1.4`. A stripped MPICH does not say.
    pub version: Option<String>,
    /// Its file.
    pub file: PathBuf,
    /// A hash of that.
    pub hash: Digest,
    /// Whether it can use libfabric, and through that the NIC.
    pub has_libfabric: bool,
}

/// The libraries that rankle can run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Family {
    /// Open MPI, from version 4.
    OpenMpi,
    /// MPICH with its device ch4:ofi.
    Mpich,
}

/// Why a program's library cannot be run.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum LibraryError {
    #[error("it needs {0}, which the dynamic linker would not find; set LD_LIBRARY_PATH")]
    Missing(String),
    #[error("its MPI library {} is neither Open MPI nor MPICH; one with MPICH's ABI runs under --runtime model", .0.display())]
    Unknown(PathBuf, String),
    #[error(
        "it has the ABI of Open MPI, and --runtime model needs that of MPICH; build it with `rankle cc`"
    )]
    OtherAbi,
    #[error(
        "it needs {0}, which rankle's library cannot stand in for; build it with `rankle fortran`"
    )]
    Bindings(String),
    #[error("its library is {0}, and rankle needs Open MPI 4 or later")]
    TooOld(String),
    #[error(
        "its library, {0}, does not load libfabric. Other devices, such as UCX, have threads and timers \
         that cannot be run deterministically. Use an MPICH with the device ch4:ofi, such as conda-forge's, or --runtime model"
    )]
    NoLibfabric(String),
    #[error(
        "the MCA parameter {0} names UCX, whose threads and timers cannot be run deterministically"
    )]
    Ucx(String),
    #[error("the programs of one job must all have the same MPI library")]
    Mixed,
}

impl LibraryError {
    /// Whether it is about a library that rankle's could stand in for.
    pub(crate) fn has_mpich_abi(&self) -> bool {
        matches!(self, Self::Unknown(_, name) if ALIASES.contains(&name.as_str()))
    }
}

/// What a program needs for its MPI.
#[derive(Clone)]
pub(crate) enum Loaded {
    Nothing,
    /// rankle's library, or one with MPICH's name that is nowhere to be found.
    Model,
    Real(Library),
}

type Answer = Result<Loaded, LibraryError>;

/// A program with the folders that are searched first, and what tells that a file has changed.
type Question = (PathBuf, Vec<PathBuf>);
type Stamp = Vec<Option<(u64, i64, i64)>>;

thread_local! {
    /// Each point of a sweep and each run of a search asks again.
    static ANSWERS: RefCell<Map<Question, (Stamp, Answer)>> = RefCell::default();
}

fn stamp(program: &Path, answer: &Answer) -> Stamp {
    let library = if let Ok(Loaded::Real(library)) = answer { Some(&*library.file) } else { None };
    let files = library.into_iter().chain([program]);
    files
        .map(|file| file.metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec())))
        .collect()
}

/// The C string that a symbol names.
fn string_named(elf: &Elf<'_>, bytes: &[u8], name: &str) -> Option<String> {
    let tables = [(&elf.dynsyms, &elf.dynstrtab), (&elf.syms, &elf.strtab)];
    let symbol = tables.into_iter().find_map(|(symbols, names)| {
        symbols.iter().find(|it| !it.is_import() && names.get_at(it.st_name) == Some(name))
    })?;
    let segment = elf
        .program_headers
        .iter()
        .find(|it| it.vm_range().contains(&(symbol.st_value as usize)))?;
    let start = (symbol.st_value - segment.p_vaddr + segment.p_offset) as usize;
    Some(std::ffi::CStr::from_bytes_until_nul(bytes.get(start..)?).ok()?.to_str().ok()?.to_owned())
}

/// Whether Open MPI has btl/ofi as a file of its own, in a folder near `folder`.
fn has_ofi_component(folder: &Path) -> bool {
    let places = ["openmpi", "openmpi3", "openmpi/lib/openmpi3"];
    places.iter().any(|place| folder.join(place).join("mca_btl_ofi.so").exists())
}

impl Library {
    /// The one that `program` loads, if any, with `search` as its `LD_LIBRARY_PATH`.
    pub(crate) fn of(program: &Path, search: Vec<PathBuf>) -> Answer {
        let question = (program.to_owned(), search);
        ANSWERS.with_borrow_mut(|answers| {
            if let Some((_, answer)) =
                answers.get(&question).filter(|it| it.0 == stamp(program, &it.1))
            {
                return answer.clone();
            }
            let answer = Self::find(program, &question.1);
            answers.insert(question, (stamp(program, &answer), answer.clone()));
            answer
        })
    }

    fn find(program: &Path, search: &[PathBuf]) -> Answer {
        let analyze =
            |file: &Path| DependencyAnalyzer::default().library_paths(search.into()).analyze(file);
        let Ok(tree) = analyze(program) else { return Ok(Loaded::Nothing) };
        if tree.libraries.contains_key(MPI_LIBRARY) {
            return Ok(Loaded::Model);
        }
        let is_mpi = |name: &&String| {
            ["libmpi.so", "libmpich.so", "libmpi_abi.so"].iter().any(|it| name.starts_with(it))
        };
        let Some(name) = tree.libraries.keys().filter(is_mpi).min() else {
            return Ok(Loaded::Nothing);
        };
        // The search path comes before a program's RUNPATH, though not before its RPATH.
        let has_rpath = fs::read(program)
            .is_ok_and(|it| Elf::parse(&it).is_ok_and(|elf| !elf.rpaths.is_empty()));
        let mut searched = search.iter().filter(|_| !has_rpath).map(|folder| folder.join(name));
        let file = searched
            .find_map(|it| it.canonicalize().ok())
            .or(tree.libraries[name].realpath.clone());
        if file.is_none() && ALIASES.contains(&name.as_str()) {
            return Ok(Loaded::Model);
        }
        let missing = || LibraryError::Missing(name.clone());
        let file = file.ok_or_else(missing)?;
        let bytes = fs::read(&file).map_err(|_| missing())?;
        let unknown = || LibraryError::Unknown(file.clone(), name.clone());
        let elf = Elf::parse(&bytes).ok().filter(|_| !name.contains("abi")).ok_or_else(unknown)?;
        let (family, version) = match string_named(&elf, &bytes, "ompi_version_string") {
            Some(version) => (Family::OpenMpi, Some(version)),
            None if memchr::memmem::find(&bytes, b"MPICH Version:").is_some() => {
                (Family::Mpich, string_named(&elf, &bytes, "MPII_Version_string"))
            }
            None => return Err(unknown()),
        };
        let has_libfabric = elf.libraries.iter().any(|it| it.starts_with("libfabric.so"))
            || family == Family::OpenMpi && file.parent().is_some_and(has_ofi_component);
        Ok(Loaded::Real(Self {
            family,
            version,
            hash: Digest::default().with_bytes(&bytes),
            file,
            has_libfabric,
        }))
    }

    /// MPICH's Fortran library reaches into its C one, past the ABI.
    pub(crate) fn require_no_bindings(program: &Path) -> Result<(), LibraryError> {
        let needed = DependencyAnalyzer::default()
            .analyze(program)
            .into_iter()
            .flat_map(|it| it.libraries.into_keys());
        let bindings = needed
            .filter(|name| name.starts_with("libmpifort.") || name.starts_with("libmpichfort."))
            .min();
        bindings.map_or(Ok(()), |name| Err(LibraryError::Bindings(name)))
    }

    pub(super) fn major_version(&self) -> Option<u32> {
        self.version.as_ref()?.split('.').next()?.parse().ok()
    }

    /// The start of what `MPI_Get_library_version` gives.
    pub fn version_string(&self) -> String {
        let version = self.version.as_deref().unwrap_or("unknown");
        match self.family {
            Family::OpenMpi => format!("Open MPI v{version}"),
            Family::Mpich => format!("MPICH Version: {version}"),
        }
    }
}

impl fmt::Display for Library {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.family == Family::OpenMpi { "Open MPI" } else { "MPICH" })?;
        self.version.iter().try_for_each(|version| write!(out, " {version}"))
    }
}
