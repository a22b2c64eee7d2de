//! The shared library that is preloaded into each rank. It needs no header of MPI, libfabric or PMIx.

use std::io;
use std::process::Command;
use std::sync::OnceLock;

use super::observer;
use crate::client::SCRATCH_BYTES;
use crate::pmi::{PMI_FD, PMIX_UNSERVED, PmixClient};
use crate::process::SHIM;
use crate::{cache, libfabric};

pub(crate) const PRELOAD_FILE: &str = "librankle-preload.so";

/// An Open MPI that embeds PMIx calls it under a prefix.
const EMBEDDED_PMIX: [&str; 2] = ["OPAL_MCA_PMIX2X_", "OPAL_MCA_PMIX3X_"];

fn source() -> String {
    let pmix = || PmixClient::FUNCTIONS.iter().chain(PMIX_UNSERVED).copied();
    let mpi = observer::observed_functions().map(|function| function.name());
    let names = mpi.chain(libfabric::EXPORTED.iter().copied()).chain(pmix());
    let renamed = EMBEDDED_PMIX
        .iter()
        .flat_map(|prefix| pmix().map(move |it| format!("FORWARD_AS({prefix}{it}, {it})\n")));
    let forwards = String::from_iter(names.map(|name| format!("FORWARD({name})\n")).chain(renamed));
    let constants = format!("enum {{ SCRATCH_BYTES = {SCRATCH_BYTES}, PMI_FD = {PMI_FD} }};\n");
    [SHIM, &constants, include_str!("../../c/preload.c"), &forwards, &libfabric::tables_in_c()]
        .concat()
}

/// Under libfabric's name and with its versions, it keeps the real one from being loaded.
fn build(cache: &std::path::Path, flags: &[&str]) -> io::Result<std::path::PathBuf> {
    let versions = String::from_iter((0..=20).map(|minor| format!("FABRIC_1.{minor} {{}};\n")));
    let mut compile = Command::new(cache::compiler());
    compile.args([
        "-std=gnu11",
        "-O1",
        "-fPIC",
        "-fno-plt",
        "-U_FORTIFY_SOURCE",
        "-fno-optimize-sibling-calls",
        "-shared",
        "-pthread",
    ]);
    compile.args(flags).args([
        "-Wl,-soname,libfabric.so.1,--version-script=versions",
        "preload.c",
        "-o",
        PRELOAD_FILE,
        "-ldl",
    ]);
    let files = [("preload.c", &*source()), ("versions", &versions)];
    cache::built(cache, "preload", &files, &mut [&mut compile])
        .map(|folder| folder.join(PRELOAD_FILE))
}

/// Its path. The first use builds it.
pub(super) fn file() -> io::Result<String> {
    static FILE: OnceLock<Result<String, String>> = OnceLock::new();
    let built = FILE.get_or_init(|| cache::loadable("its shim", |cache| build(cache, &[])));
    built.clone().map_err(io::Error::other)
}

#[test]
fn it_compiles_without_a_warning() {
    build(tempfile::tempdir().unwrap().path(), &["-Wall", "-Wextra", "-Werror"]).unwrap();
}
