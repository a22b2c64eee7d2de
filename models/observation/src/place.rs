//! Where in a program's source a finding is.

use std::fmt;
use std::path::PathBuf;

use super::Rank;

/// A line of a program. It shows as `repro.c:27`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceLine {
    /// The file, as the compiler or the interpreter names it.
    pub file: PathBuf,
    /// The line, counted from 1.
    pub line: u64,
    /// The program's function that it is in, if that is known.
    pub function: Option<String>,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.file.file_name().unwrap_or(self.file.as_os_str());
        write!(out, "{}:{}", name.display(), self.line)
    }
}

/// One of the calls or accesses that a finding involves.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// Who made it.
    pub rank: Rank,
    /// The MPI function, or else `load`, `store` or `free`.
    pub deed: &'static str,
    /// Where it is.
    pub source: SourceLine,
}

impl Place {
    /// The function that is called there, if it is one of MPI's.
    pub fn mpi_function(&self) -> Option<&'static str> {
        Some(self.deed).filter(|deed| deed.starts_with("MPI_"))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}'s {} at {}", self.rank, self.deed, self.source)
    }
}
