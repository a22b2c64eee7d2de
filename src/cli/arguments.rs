//! The flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use rankle_analysis::{Ending, Exploration, Method, Search, SearchPart, Shard, Shrinking, Subject};
use rankle_scenarios::{LoadError, Overrides, Scenario, Source};

use super::program::{Program, require_runnable};
use super::supervisor::{Jobs, Supervisor, was_interrupted};
use super::{Failure, ambient, host_memory};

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
        let mut overrides = self.changes.overrides();
        (overrides.ranks, overrides.nodes, overrides.ranks_per_node) =
            (self.ranks, self.nodes, self.ppn);
        overrides.executable = self.program.executable();
        if self.scenario.is_none() && self.nodes.is_none() && self.ppn.is_none() {
            overrides.nodes = self.ranks;
        }
        ambient::apply(overrides)
    }

    pub(super) fn load(&self) -> Result<Scenario, Failure> {
        let scenario = self.source()?.load(&self.overrides())?;
        host_memory::require_room(&scenario).map(|()| scenario)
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

    pub(super) fn shard(&self) -> Result<Option<Shard>, Failure> {
        if self.is_automatic() {
            return Ok(Some(Shard::from_environment(|name| std::env::var(name).ok())?));
        }
        Ok(self.shard.as_deref().map(str::parse).transpose()?)
    }
}

const SEEDS: u64 = 1000;

/// How much to search and how, and where its replay files go.
#[derive(clap::Args)]
pub(super) struct SearchArguments {
    /// How many schedules to try [default: 1000, or no limit with --time-limit or systematic]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    seeds: Option<u64>,
    /// The seed of the first schedule
    #[arg(long, value_name = "N", default_value_t = 0)]
    first_seed: u64,
    /// How schedules are chosen [default: portfolio, or systematic with --bound]
    #[arg(long, value_name = "S", value_enum)]
    strategy: Option<Strategy>,
    /// The most non-nominal decisions in a schedule of a systematic search [default: 2]
    #[arg(long, value_name = "N")]
    bound: Option<u32>,
    /// Start no schedule after this long, as in 30s or 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_limit: Option<Duration>,
    #[command(flatten)]
    pub(super) jobs: Jobs,
    /// The folder for replay files
    #[arg(long, value_name = "DIR", default_value = "rankle-out")]
    pub(super) out: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Strategy {
    /// The next three in turn
    Portfolio,
    /// Delay deliveries, completions, polls and ranks at random
    #[value(alias = "jitter")]
    Random,
    /// Make some channels slow, and delay a few single decisions
    #[value(alias = "priority")]
    Pct,
    /// Hold one rank, daemon or channel back for long
    #[value(alias = "holds")]
    Hold,
    /// Every schedule within --bound
    Systematic,
}

/// A bare number is seconds.
pub(super) fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
    humantime::parse_duration(&format!("{text}{unit}"))
}

impl SearchArguments {
    pub(super) fn search(&self, shrinking: Shrinking) -> Result<Search, Failure> {
        let method = match (self.strategy, self.bound) {
            (Some(Strategy::Systematic), None) => Method::Systematic(2),
            (Some(Strategy::Systematic) | None, Some(bound)) => Method::Systematic(bound),
            (Some(_), Some(_)) => {
                return Err(Failure::Usage("--bound is for --strategy systematic".into()));
            }
            (Some(Strategy::Portfolio) | None, None) => Method::Portfolio,
            (Some(Strategy::Random), None) => Method::Random,
            (Some(Strategy::Pct), None) => Method::Pct,
            (Some(Strategy::Hold), None) => Method::Hold,
        };
        if self.first_seed.checked_add(self.seeds.unwrap_or(SEEDS)).is_none() {
            return Err(Failure::Usage(format!(
                "--first-seed plus --seeds is at most {}",
                u64::MAX
            )));
        }
        let ends_anyway = self.time_limit.is_some() || matches!(method, Method::Systematic(_));
        let mut search =
            Search::new(self.seeds.unwrap_or(if ends_anyway { u64::MAX } else { SEEDS }));
        (search.first_seed, search.method, search.shrinking) = (self.first_seed, method, shrinking);
        Ok(search)
    }

    pub(super) fn explore<'a>(
        &self,
        search: Search,
        subject: impl Into<Subject<'a>>,
    ) -> Result<Exploration, Failure> {
        let subject = subject.into();
        let mut exploration =
            self.supervisor(search).run(self.jobs, |watch| search.explore(subject, watch))?;
        require_runnable(
            exploration.obstacle.as_ref().map(|(obstacle, cause)| (*obstacle, cause.as_str())),
        )?;
        if exploration.obstacle.is_none() {
            exploration.ending = as_asked(search, exploration.ending);
        }
        Ok(exploration)
    }

    /// The same for one shard, which also leaves its totals for `merge`.
    pub(super) fn explore_shard(
        &self,
        search: Search,
        shard: Shard,
        subject: Subject<'_>,
    ) -> Result<Exploration, Failure> {
        self.supervisor(search).run(self.jobs, |watch| {
            let mut part = SearchPart::run(search, shard, subject, watch);
            part.ending = as_asked(search, part.ending);
            part.save(&self.out)?;
            Ok(part.conclude(subject.base(), watch)?)
        })?
    }

    fn supervisor(&self, search: Search) -> Supervisor {
        Supervisor::new(
            "schedules",
            Some(search.seeds).filter(|&seeds| seeds < u64::MAX),
            self.time_limit,
        )
    }
}

/// Seeds never run out, so a search of them for a set time has done all that was asked.
fn as_asked(search: Search, ending: Ending) -> Ending {
    let is_seeded = !matches!(search.method, Method::Systematic(_));
    if ending == Ending::Unfinished && is_seeded && !was_interrupted() {
        Ending::Finished
    } else {
        ending
    }
}
