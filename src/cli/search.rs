//! The flags of a search, and running one as they say.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::value_parser;
use rankle_analysis::{Ending, Exploration, Method, Search, SearchPart, Shard, Shrinking, Subject};

use super::arguments::duration;
use super::program::{FileAccess, require_runnable};
use super::supervisor::{Jobs, Supervisor, was_interrupted};
use super::{Failure, internal_error, saved};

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
    /// Stop after this long, as in 30s or 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_limit: Option<Duration>,
    #[command(flatten)]
    pub(super) jobs: Jobs,
    #[command(flatten)]
    pub(super) access: FileAccess,
    /// The folder for replay files
    #[arg(long, value_name = "DIR", default_value = saved::DEFAULT_FOLDER)]
    pub(super) out: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Strategy {
    /// The next three in turn
    Portfolio,
    /// Delay deliveries, completions, polls and ranks at random
    Random,
    /// Make some channels slow, and delay a few single decisions
    Pct,
    /// Hold one rank, daemon or channel back for long
    Hold,
    /// Every schedule within --bound
    Systematic,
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
        let mut exploration = self
            .supervisor(search, subject)
            .run(self.jobs.on(self.access.files()), |monitor| search.explore(subject, monitor))?;
        if exploration.obstacle.is_none() {
            exploration.ending = as_asked(search, exploration.ending);
        }
        runnable(exploration, &self.out)
    }

    /// The same for one shard, which also leaves its totals for `merge`.
    pub(super) fn explore_shard(
        &self,
        search: Search,
        shard: Shard,
        subject: Subject<'_>,
    ) -> Result<Exploration, Failure> {
        self.supervisor(search, subject).run(self.jobs.on(self.access.files()), |monitor| {
            let mut part = SearchPart::run(search, shard, subject, monitor);
            part.ending = as_asked(search, part.ending);
            part.save(&self.out)?;
            runnable(part.conclude(subject.base(), monitor)?, &self.out)
        })?
    }

    fn supervisor(&self, search: Search, subject: Subject<'_>) -> Supervisor {
        // A failure on a real library is of little use before it is shrunk, and that takes minutes.
        let is_hunt = subject.c_generator().is_some();
        Supervisor::new(
            "schedules",
            Some(search.seeds).filter(|&seeds| seeds < u64::MAX),
            self.time_limit,
        )
        .patient(is_hunt)
    }
}

/// Refuses the search of a program that could not be run. An internal error is saved in `out`.
pub(super) fn runnable(exploration: Exploration, out: &Path) -> Result<Exploration, Failure> {
    if let Some(error) = &exploration.internal_error {
        return Err(internal_error::save(error, out));
    }
    let obstacle = exploration.obstacle.as_ref();
    require_runnable(obstacle.map(|(obstacle, cause)| (*obstacle, cause.as_str())))?;
    Ok(exploration)
}

/// Seeds never run out, so a search of them for a set time alone has done all that was asked.
fn as_asked(search: Search, ending: Ending) -> Ending {
    let is_endless = search.seeds == u64::MAX && !matches!(search.method, Method::Systematic(_));
    if ending == Ending::Unfinished && is_endless && !was_interrupted() {
        Ending::Finished
    } else {
        ending
    }
}
