//! What goes before each line of the program's output.

use super::error::{LaunchError, Result};

#[derive(Debug, Default)]
pub(super) struct Labels {
    /// Open MPI's `--tag-output`.
    pub(super) tag: bool,
    /// Open MPI's `--timestamp-output`.
    pub(super) timestamp: bool,
    /// Hydra's or srun's label, in the form of `Executable::output_prefix`.
    pub(super) pattern: Option<String>,
}

impl Labels {
    /// Open MPI's are as 4.1 writes them.
    pub(super) fn prefix(&self) -> Option<String> {
        let open_mpi = match (self.timestamp, self.tag) {
            (false, false) => return self.pattern.clone(),
            (false, true) => "[1,{rank}]<{stream}>:",
            (true, false) => "{time}<{stream}>:",
            (true, true) => "{time}[1,{rank}]<{stream}>:",
        };
        Some(format!("{open_mpi}{}", self.pattern.as_deref().unwrap_or_default()))
    }
}

/// The value of Hydra's `-prepend-pattern`, in the form of `Executable::output_prefix`.
pub(super) fn hydra_pattern(pattern: &str) -> Result<String> {
    let (mut prefix, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        if character != '%' {
            prefix.push(character);
            continue;
        }
        prefix += match characters.next() {
            Some('r') => "{rank}",
            Some('h') => "{node}",
            Some('t') => "{time}",
            // The job has one process group.
            Some('g') => "0",
            Some('%') => "%",
            _ => return Err(LaunchError::expected("%r, %h, %t, %g or %% in the pattern", pattern)),
        };
    }
    Ok(prefix)
}
