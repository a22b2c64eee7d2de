//! The header and the library that a C program is built with.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rankle_sim_core::Digest;

use super::header::{header, stubs};
use crate::process::SHIM;

const LIBRARY: &str = "rankle-mpi";

/// A folder with `mpi.h` and the compiled shim.
#[derive(Debug, Clone)]
pub struct Installation(PathBuf);

impl Installation {
    /// The installation of this version of rankle under `cache`. The first use builds it with `compiler`.
    pub fn in_cache(cache: &Path, compiler: &OsStr) -> io::Result<Self> {
        let (header, source) = (header(), source());
        let version = Digest::default().with_bytes(header.as_bytes()).with_bytes(source.as_bytes());
        let installation = Self(cache.join(format!("mpi-{version}")));
        if installation.0.is_dir() {
            return Ok(installation);
        }
        fs::create_dir_all(cache)?;
        let building = tempfile::tempdir_in(cache)?;
        let folder = building.path().join("installation");
        fs::create_dir(&folder)?;
        fs::write(folder.join("mpi.h"), header)?;
        fs::write(folder.join("shim.c"), source)?;
        let flags = ["-std=gnu11", "-O1", "-fPIC", "-U_FORTIFY_SOURCE", "-c", "shim.c"];
        run(Command::new(compiler).args(flags).current_dir(&folder))?;
        run(Command::new("ar")
            .args(["rcs", &format!("lib{LIBRARY}.a"), "shim.o"])
            .current_dir(&folder))?;
        match fs::rename(&folder, &installation.0) {
            // In a parallel build, another compiler may have been quicker.
            Err(cause) if !installation.0.is_dir() => Err(cause),
            _ => Ok(installation),
        }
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

fn run(command: &mut Command) -> io::Result<()> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .map_err(|cause| io::Error::other(format!("cannot run {program}: {cause}")))?;
    let failed = || {
        io::Error::other(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr)))
    };
    output.status.success().then_some(()).ok_or_else(failed)
}

fn source() -> String {
    format!("{SHIM}#include \"mpi.h\"\n{}", stubs())
}
