//! The header and the library that a C program is built with.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::header::{header, stubs};
use crate::cache;
use crate::process::linked_shim;

const LIBRARY: &str = "rankle-mpi";
/// A folder with an empty library, which gcc links in the place of ThreadSanitizer.
pub(super) const NO_RUNTIME: &str = "no-runtime";

/// A folder with `mpi.h` and the compiled shim.
#[derive(Debug, Clone)]
pub struct Installation(PathBuf);

impl Installation {
    /// The installation of this version of rankle under `cache`. The first use builds it with `compiler`.
    pub fn in_cache(cache: &Path, compiler: &OsStr) -> io::Result<Self> {
        let source = [&linked_shim(), "#include \"mpi.h\"\n", &stubs()].concat();
        let flags = ["-std=gnu11", "-O2", "-fPIC", "-U_FORTIFY_SOURCE", "-c", "shim.c"];
        let (mut compile, mut archive) = (Command::new(compiler), Command::new("ar"));
        archive.args(["rcs", &format!("lib{LIBRARY}.a"), "shim.o"]);
        let files = [
            ("mpi.h", &*header()),
            ("shim.c", &source),
            (&format!("{NO_RUNTIME}/libtsan.a"), "!<arch>\n"),
        ];
        cache::built(cache, "mpi", &files, &mut [compile.args(flags), &mut archive]).map(Self)
    }

    /// The cache that rankle itself uses: `rankle` under `XDG_CACHE_HOME`.
    pub fn default_cache() -> PathBuf {
        cache::default_folder()
    }

    /// Where the header and the library are.
    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// What the compiler needs. Two of the flags let a finding name the line of each call.
    pub fn compile_flags(&self) -> Vec<String> {
        vec![format!("-I{}", self.0.display()), "-g".into(), "-fno-optimize-sibling-calls".into()]
    }

    /// What the linker needs, after the program's own objects.
    pub fn link_flags(&self) -> Vec<String> {
        let flags = ["-Wl,--wrap=main", "-Wl,--undefined=main", "-pthread"].map(String::from);
        [format!("-L{}", self.0.display()), format!("-l{LIBRARY}")]
            .into_iter()
            .chain(flags)
            .collect()
    }
}
