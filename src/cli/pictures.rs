//! The files that show one run.

use std::path::PathBuf;

use rankle_analysis::{Output, Story, chrome_trace, write_file};
use rankle_mpi::Outcome;

use super::Failure;
use super::output::warn;

#[derive(clap::Args)]
pub(super) struct Pictures {
    /// Write every event as Chrome JSON, which ui.perfetto.dev opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the first finding's story as an SVG sequence diagram
    #[arg(long, value_name = "FILE")]
    diagram: Option<PathBuf>,
}

impl Pictures {
    pub(super) fn are_wanted(&self) -> bool {
        self.trace.is_some() || self.diagram.is_some()
    }

    pub(super) fn outputs(&self) -> Vec<Output> {
        let trace = self.trace.iter().map(|path| Output::named("--trace", path));
        let diagram = self.diagram.iter().map(|path| Output::named("--diagram", path));
        trace.chain(diagram).collect()
    }

    pub(super) fn write(&self, outcome: &Outcome) -> Result<(), Failure> {
        if let Some(path) = &self.trace {
            write_file(path, chrome_trace(&outcome.trace))?;
        }
        match (&self.diagram, outcome.findings.first()) {
            (Some(path), Some(finding)) => {
                write_file(path, Story::new(finding, outcome).diagram())?
            }
            (Some(_), None) => warn("the run has no finding, so there is no diagram"),
            (None, _) => {}
        }
        Ok(())
    }
}
