//! A program to run, and whether its file has the shim.

use std::collections::BTreeMap;
use std::path::PathBuf;

use memchr::memmem;

use super::wire::{MARK_STEM, MPI_LIBRARY};

/// A command line, and where it runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program {
    /// Its file, as an absolute path.
    pub file: PathBuf,
    /// What it was called: its `argv[0]`.
    pub name: String,
    /// The arguments after that.
    pub arguments: Vec<String>,
    /// Its working folder, as an absolute path without links.
    pub directory: PathBuf,
    /// Variables to set, on top of this process's own.
    pub environment: BTreeMap<String, String>,
    /// Whether those preload the shim, and it then joins the job in this very program.
    pub takes_preloaded_shim: bool,
}

/// What a program's file shows of the shim.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    /// It is linked with it. It is started once, and its ranks are forked from there.
    Shim,
    /// It has one of an older version of rankle inside it.
    OtherShim,
    /// It has none, as a script or `env` has not. Each rank starts it anew, and it must start a
    /// program that has.
    Wrapper,
}

impl Linkage {
    /// Of the file that holds `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        let has = |text: &str| memmem::find(bytes, text.as_bytes()).is_some();
        if bytes.starts_with(b"\x7fELF") && has(MPI_LIBRARY) {
            Self::Shim
        } else if has(MARK_STEM) {
            Self::OtherShim
        } else {
            Self::Wrapper
        }
    }
}
