//! The flags that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::value_parser;
use rankle_analysis::{ArrayTask, Shard};
use rankle_mpi::settings::Liberty;
use rankle_scenarios::{LoadError, Overrides, Scenario, Source, Suppression};

use super::program::Program;
use super::{Failure, ambient, output};

/// A scenario, and changes to it.
#[derive(clap::Args)]
pub(super) struct ScenarioArguments {
    /// A built-in name, or the path of a RON file
    #[arg(index = 1, required_unless_present = "command")]
    scenario: Option<PathBuf>,
    #[command(flatten)]
    changes: Changes,
    /// The number of ranks
    #[arg(short = 'n', long, value_name = "RANKS", value_parser = value_parser!(u32).range(1..))]
    ranks: Option<u32>,
    /// The number of nodes
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    nodes: Option<u32>,
    /// The ranks on each node
    #[arg(long, value_name = "RANKS", value_parser = value_parser!(u32).range(1..))]
    ppn: Option<u32>,
    #[command(flatten)]
    program: Program,
}

/// Changes to a scenario's fields.
#[derive(clap::Args)]
pub(super) struct Changes {
    /// Apply one of the scenario's variants
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// Apply one of the scenario's experiments
    #[arg(long, value_name = "NAME")]
    experiment: Option<String>,
    /// Use a named stack in place of the scenario's own; `rankle list` has them
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// Set one of Open MPI's MCA parameters, as in --mca btl tcp,self
    #[arg(long, num_args = 2, value_names = ["KEY", "VALUE"], allow_negative_numbers = true)]
    mca: Vec<String>,
    /// Override a field, as in cluster.fabric.latency=2us; VALUE is RON
    #[arg(long, value_name = "PATH=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
}

impl Changes {
    pub(super) fn overrides(&self) -> Overrides {
        let mut overrides = Overrides::default();
        (overrides.variant, overrides.assignments) = (self.variant.clone(), self.set.clone());
        (overrides.experiment, overrides.stack) = (self.experiment.clone(), self.stack.clone());
        overrides.mca =
            self.mca.as_chunks().0.iter().map(|pair: &[String; 2]| pair.clone().into()).collect();
        overrides
    }
}

pub(super) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (path, value) = text.split_once('=').ok_or("expected PATH=VALUE")?;
    Ok((path.trim().to_owned(), value.trim().to_owned()))
}

impl ScenarioArguments {
    pub(super) fn source(&self) -> Result<Source, LoadError> {
        let program = self.program.command.first();
        self.scenario.as_ref().map_or_else(
            || Ok(Source::blank(program.map_or("default", String::as_str))),
            Source::find,
        )
    }

    pub(super) fn overrides(&self) -> Overrides {
        self.overrides_beside(&[])
    }

    /// For a sweep that varies the fields at these paths.
    pub(super) fn overrides_beside(&self, varied: &[&str]) -> Overrides {
        ambient::apply(self.flags(varied))
    }

    /// The same without what the environment adds.
    pub(super) fn flags(&self, varied: &[&str]) -> Overrides {
        let mut overrides = self.changes.overrides();
        (overrides.ranks, overrides.nodes, overrides.ranks_per_node) =
            (self.ranks, self.nodes, self.ppn);
        overrides.executable = self.program.executable();
        let is_placed = self.gives_nodes(varied);
        // Without a scenario, each rank has a node.
        match (is_placed, self.sets_any(&["ranks", "n"], varied)) {
            (true, _) => {}
            (false, true) => overrides.ranks_per_node = Some(1),
            (false, false) => overrides.nodes = self.ranks,
        }
        if self.scenario.is_none() {
            overrides.liberties = ambient::liberties(&overrides, varied);
            overrides.liberties.retain(|&it| it != Liberty::SharedNodes || !is_placed);
        }
        overrides
    }

    fn sets_any(&self, names: &[&str], varied: &[&str]) -> bool {
        let paths = self.changes.set.iter().map(|it| it.0.as_str()).chain(varied.iter().copied());
        paths.map(|path| path.trim_start_matches("cluster.")).any(|it| names.contains(&it))
    }

    pub(super) fn gives_ranks(&self) -> bool {
        self.ranks.is_some() || self.sets_any(&["ranks", "n"], &[])
    }

    /// Whether a scenario, a flag or one of the `varied` fields says where the ranks run.
    pub(super) fn gives_nodes(&self, varied: &[&str]) -> bool {
        self.scenario.is_some()
            || self.nodes.or(self.ppn).is_some()
            || self.sets_any(&["cluster", "nodes", "ppn", "ranks_per_node", "node_of_rank"], varied)
    }

    pub(super) fn load(&self) -> Result<Scenario, Failure> {
        self.load_suppressing(Vec::new())
    }

    pub(super) fn load_suppressing(
        &self,
        suppressions: Vec<Suppression>,
    ) -> Result<Scenario, Failure> {
        let mut overrides = self.overrides();
        overrides.suppressions = suppressions;
        Ok(self.source()?.load(&overrides)?)
    }
}

/// This process's share of a job.
#[derive(clap::Args)]
pub(super) struct Sharding {
    /// Do only share I of N, counting from 0; `auto` asks a Slurm job array, srun or mpirun
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
}

impl Sharding {
    pub(super) fn is_automatic(&self) -> bool {
        self.shard.as_deref() == Some("auto")
    }

    /// `out` is the folder that all the shards share.
    pub(super) fn shard(&self, out: &Path) -> Result<Option<Shard>, Failure> {
        if self.is_automatic() {
            let variable = |name: &str| std::env::var(name).ok();
            let task = ArrayTask::from_environment(variable, out)?;
            if let Some(notice) = task.as_ref().and_then(ArrayTask::notice) {
                output::warn(&notice);
            }
            return Ok(Some(Shard::from_environment(variable, task.as_ref())?));
        }
        Ok(self.shard.as_deref().map(str::parse).transpose()?)
    }
}

/// A bare number is seconds.
pub(super) fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
    humantime::parse_duration(&format!("{text}{unit}"))
}
