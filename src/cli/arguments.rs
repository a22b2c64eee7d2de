//! The flags that several commands share.

use std::path::PathBuf;

use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use rankle_analysis::{Exploration, Search};
use rankle_scenarios::{LoadError, Overrides, Scenario, Source};

use super::Failure;

/// A scenario, and changes to it.
#[derive(clap::Args)]
pub(super) struct ScenarioArguments {
    /// A built-in name, or the path of a RON file
    #[arg(required = true)]
    scenario: Option<PathBuf>,
    /// Apply one of the scenario's variants
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// Apply one of the scenario's experiments
    #[arg(long, value_name = "NAME")]
    experiment: Option<String>,
    /// Override a field, as in cluster.fabric.latency=2us; VALUE is RON
    #[arg(long, value_name = "PATH=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// The number of ranks
    #[arg(short = 'n', long, value_name = "RANKS", value_parser = value_parser!(u32).range(1..))]
    ranks: Option<u32>,
    /// The number of nodes
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    nodes: Option<u32>,
    /// The ranks on each node
    #[arg(long, value_name = "RANKS", value_parser = value_parser!(u32).range(1..))]
    ppn: Option<u32>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (path, value) = text.split_once('=').ok_or("expected PATH=VALUE")?;
    Ok((path.trim().to_owned(), value.trim().to_owned()))
}

impl ScenarioArguments {
    pub(super) fn source(&self) -> Result<Source, LoadError> {
        self.scenario.as_ref().map_or_else(|| Ok(Source::new("default", "()")), Source::find)
    }

    pub(super) fn overrides(&self) -> Overrides {
        let mut overrides = Overrides::default();
        (overrides.variant, overrides.assignments) = (self.variant.clone(), self.set.clone());
        (overrides.ranks, overrides.nodes, overrides.ranks_per_node) =
            (self.ranks, self.nodes, self.ppn);
        overrides.experiment = self.experiment.clone();
        if self.scenario.is_none() && self.nodes.is_none() && self.ppn.is_none() {
            overrides.nodes = self.ranks;
        }
        overrides
    }

    pub(super) fn load(&self) -> Result<Scenario, LoadError> {
        self.source()?.load(&self.overrides())
    }
}

/// How much to search, and where its replay files go.
#[derive(clap::Args)]
pub(super) struct SearchArguments {
    /// How many schedules to try
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u64).range(1..))]
    seeds: u64,
    /// The seed of the first schedule
    #[arg(long, value_name = "N", default_value_t = 0)]
    first_seed: u64,
    /// How many threads to use [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The folder for replay files
    #[arg(long, value_name = "DIR", default_value = "rankle-out")]
    pub(super) out: PathBuf,
}

impl SearchArguments {
    pub(super) fn search(&self) -> Search {
        let mut search = Search::new(self.seeds);
        search.first_seed = self.first_seed;
        search
    }

    /// Runs a search on the threads asked for, with a progress bar if standard error is a terminal.
    pub(super) fn run(
        &self,
        search: impl FnOnce(&(dyn Fn(u64) + Sync)) -> Exploration + Send,
    ) -> Result<Exploration, Failure> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or(0, usize::from))
            .build()?;
        let style = ProgressStyle::with_template(
            "{wide_bar} {human_pos}/{human_len} schedules, {eta} left",
        );
        let bar =
            ProgressBar::new(self.seeds).with_style(style.unwrap_or(ProgressStyle::default_bar()));
        let exploration = pool.install(|| search(&|schedules| bar.inc(schedules)));
        bar.finish_and_clear();
        Ok(exploration)
    }
}
