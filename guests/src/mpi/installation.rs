//! The files that a program is built with, and the library that it loads.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::{fortran, header};
use crate::cache;
use crate::process::{MPI_LIBRARY, library_shim};

/// The names of MPICH's library, upstream and in Debian. Each is an empty one that needs rankle's.
pub(crate) const ALIASES: [&str; 2] = ["libmpi.so.12", "libmpich.so.12"];

/// A folder with an empty library, which gcc links in the place of ThreadSanitizer.
pub(super) const NO_RUNTIME: &str = "no-runtime";

/// What a rank gets, unless the user has set it.
const DEFAULTS: [(&str, &str); 6] = [
    // A rank is kept on one core, and would have no second thread.
    ("OMP_NUM_THREADS", "2"),
    ("MPI4PY_MPIABI", "mpich"),
    ("PYTHONHASHSEED", "0"),
    // To write a file is to have no snapshot.
    ("PYTHONDONTWRITEBYTECODE", "1"),
    // What a rank has printed is not lost when another ends the job.
    ("PYTHONUNBUFFERED", "1"),
    ("GFORTRAN_UNBUFFERED_PRECONNECTED", "y"),
];

/// A folder with `mpi.h` and rankle's MPI library.
#[derive(Debug, Clone)]
pub struct Installation(PathBuf);

/// A folder with `mpif.h`, the Fortran modules, and a library of their procedures.
#[derive(Debug, Clone)]
pub struct FortranModules(PathBuf);

impl Installation {
    /// The installation of this version of rankle under `cache`. The first use builds it with `compiler`.
    pub fn in_cache(cache: &Path, compiler: &OsStr) -> io::Result<Self> {
        Self::build(cache, compiler, &[])
    }

    fn build(cache: &Path, compiler: &OsStr, extra_flags: &[&str]) -> io::Result<Self> {
        let names =
            format!("#define LIBRARY \"{MPI_LIBRARY}\"\n#define LAST_ALIAS \"{}\"\n", ALIASES[1]);
        // The header's constants would take the place of the symbols that the ABI has under their names.
        let source =
            [&names, &library_shim(), "#include \"mpi.h\"\n#include \"stubs.c\"\n"].concat();
        let shared = |name: &str, inputs: &[&str]| {
            let mut link = Command::new(compiler);
            link.args(["-shared", "-fPIC", &format!("-Wl,-soname,{name}"), "-o", name])
                .args(inputs);
            link
        };
        let library = |name, source, more: &[&str]| {
            shared(
                name,
                &[
                    &["-std=gnu11", "-O2", "-fno-plt", "-U_FORTIFY_SOURCE", source],
                    extra_flags,
                    more,
                ]
                .concat(),
            )
        };
        let mut commands = vec![library(MPI_LIBRARY, "library.c", &["-pthread", "-ldl"])];
        commands.extend(
            ALIASES.map(|it| shared(it, &["-Wl,--no-as-needed,-rpath,$ORIGIN", MPI_LIBRARY])),
        );
        // There are thousands, and none gains by being optimised.
        let stubs =
            ["#pragma GCC optimize(\"O0\")\n", &fortran::stubs(), &header::stubs()].concat();
        let files = [
            ("mpi.h", &*header::header()),
            ("library.c", &source),
            ("stubs.c", &stubs),
            (&format!("{NO_RUNTIME}/libtsan.a"), "!<arch>\n"),
        ];
        cache::built(cache, "mpi", &files, &mut Vec::from_iter(&mut commands)).map(Self)
    }

    /// The cache that rankle itself uses: `rankle` under `XDG_CACHE_HOME`.
    pub fn default_cache() -> PathBuf {
        cache::default_folder()
    }

    /// Where the header and the library are.
    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Has a program that is started by itself run under the command `rankle`, as a job of one rank.
    pub fn set_launcher(&self, rankle: &Path) -> io::Result<()> {
        let link = self.0.join(format!("{MPI_LIBRARY}.launcher"));
        if link.read_link().is_ok_and(|it| it == rankle) {
            return Ok(());
        }
        let new = tempfile::Builder::new()
            .make_in(&self.0, |it| std::os::unix::fs::symlink(rankle, it))?;
        Ok(new.persist(link)?)
    }

    /// What the compiler needs. Two of the flags let a finding name the line of each call.
    pub fn compile_flags(&self) -> Vec<String> {
        vec![format!("-I{}", self.0.display()), "-g".into(), "-fno-optimize-sibling-calls".into()]
    }

    /// What the linker needs, after the program's own objects.
    pub fn link_flags(&self) -> Vec<String> {
        let folder = self.0.display();
        vec![
            format!("-L{folder}"),
            "-lrankle-mpi".into(),
            format!("-Wl,-rpath,{folder}"),
            "-pthread".into(),
        ]
    }

    /// Adds to a program's `environment` what makes it load the library, whether or not it `is_linked`
    /// with that.
    pub(crate) fn set_up(
        environment: &mut BTreeMap<String, String>,
        is_linked: bool,
    ) -> io::Result<()> {
        static FOLDER: OnceLock<Result<String, String>> = OnceLock::new();
        let build = |cache: &Path| Self::in_cache(cache, &cache::compiler()).map(|it| it.0);
        let folder = FOLDER
            .get_or_init(|| cache::loadable("its MPI library", build))
            .clone()
            .map_err(io::Error::other)?;
        if !is_linked {
            let files =
                [MPI_LIBRARY].into_iter().chain(ALIASES).map(|name| format!("{folder}/{name}"));
            cache::preload(environment, files)?;
        }
        cache::put_first(environment, "LD_LIBRARY_PATH", folder);
        for (name, value) in
            DEFAULTS.into_iter().filter(|(name, _)| std::env::var_os(name).is_none())
        {
            environment.entry(name.into()).or_insert(value.into());
        }
        Ok(())
    }
}

impl FortranModules {
    /// Those of this version of rankle for `compiler`, which builds them on the first use.
    pub fn in_cache(cache: &Path, compiler: &OsStr) -> io::Result<Self> {
        let version = cache::output_of(Command::new(compiler).arg("--version"))?;
        let (mut compile, mut archive) = (Command::new(compiler), Command::new("ar"));
        compile.args(["-fPIC", "-O1", "-c", "mpi.f90"]);
        archive.args(["rcs", "librankle-fortran.a", "mpi.o"]);
        let files = [
            ("mpif.h", &*fortran::mpif_h()),
            ("mpi.f90", &fortran::modules()),
            ("compiler", &version),
        ];
        cache::built(cache, "fortran", &files, &mut [&mut compile, &mut archive]).map(Self)
    }

    /// What the compiler needs. `mpif.h` has no interfaces, so two calls may give a buffer two types.
    pub fn compile_flags(&self) -> Vec<String> {
        vec![format!("-I{}", self.0.display()), "-fallow-argument-mismatch".into()]
    }

    /// What the linker needs, before the flags of the [`Installation`].
    pub fn link_flags(&self) -> Vec<String> {
        vec![format!("-L{}", self.0.display()), "-lrankle-fortran".into()]
    }
}

#[test]
fn the_library_compiles_without_a_warning() {
    let (cache, flags) = (tempfile::tempdir().unwrap(), ["-Wall", "-Wextra", "-Werror"]);
    Installation::build(cache.path(), "cc".as_ref(), &flags).unwrap();
}
