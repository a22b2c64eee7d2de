//! Runs many schedules, on all cores, with a result that does not depend on how many there are.

mod causes;
mod distinct;
mod exploration;
mod part;
mod repeat;
mod shrink;
mod systematic;
mod tally;
mod workers;

use rankle_mpi::{ModelVersion, Outcome};
use rankle_scenarios::{Generator, Scenario};
use rankle_sim_core::{Interrupt, LongHold, Portfolio, Priorities, RandomDelays, Survey};
use serde::{Deserialize, Serialize};

pub use causes::Cause;
pub use distinct::Distinct;
pub use exploration::{Ending, Exploration, FindingGroup};
pub use part::SearchPart;
pub use tally::Suppressed;

use crate::Shard;

/// How schedules are chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Method {
    /// The next three in turn, by seed.
    #[default]
    Portfolio,
    /// [`RandomDelays`].
    Random,
    /// [`Priorities`].
    Pct,
    /// [`LongHold`].
    Hold,
    /// Every schedule with at most this many non-nominal decisions, under the first seed's noise.
    /// Of generated programs, it takes that seed's.
    Systematic(u32),
}

impl Method {
    fn is_seeded(self) -> bool {
        !matches!(self, Self::Systematic(_))
    }

    fn run(
        self,
        scenario: &Scenario,
        seed: u64,
        survey: &Survey,
        interrupt: &Interrupt,
    ) -> Outcome {
        scenario.run(|run| {
            let run = run.seed(seed).interrupt(interrupt);
            match self {
                Self::Portfolio => run.strategy(Portfolio::new(seed, survey)),
                Self::Random => run.strategy(RandomDelays::new(seed)),
                Self::Pct => run.strategy(Priorities::new(seed, survey)),
                Self::Hold => run.strategy(LongHold::new(seed, survey)),
                Self::Systematic(_) => run,
            }
        })
    }
}

/// Runs the nominal schedule, and notes the decisions that it meets. It is of seed 0 wherever a search
/// starts, so that a seed always means the same schedule.
fn survey(scenario: &Scenario, interrupt: &Interrupt) -> (Survey, Outcome) {
    let mut nominal = Outcome::default();
    let survey = Survey::take(|strategy| {
        nominal = scenario.run(|run| run.strategy(strategy).interrupt(interrupt))
    });
    (survey, nominal)
}

/// What is searched.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// A scenario's own program.
    One(&'a Scenario),
    /// Generated programs, with `n` seeds for each in turn: seed `s` runs program `s / n`.
    Generated(&'a Generator, u64),
}

impl<'a> From<&'a Scenario> for Subject<'a> {
    fn from(scenario: &'a Scenario) -> Self {
        Self::One(scenario)
    }
}

impl<'a> Subject<'a> {
    /// The scenario that gives it its cluster and stack.
    pub fn base(self) -> &'a Scenario {
        match self {
            Self::One(scenario) => scenario,
            Self::Generated(generator, _) => generator.base(),
        }
    }

    /// Its generator, if that writes C programs.
    pub fn c_generator(self) -> Option<&'a Generator> {
        match self {
            Self::Generated(generator, _) if generator.recipe().mpicc.is_some() => Some(generator),
            _ => None,
        }
    }

    fn seeds_per_program(self) -> u64 {
        if let Self::Generated(_, seeds) = self { seeds.max(1) } else { 1 }
    }

    fn scenario(self, seed: u64) -> Scenario {
        match self {
            Self::One(scenario) => scenario.clone(),
            Self::Generated(generator, _) => generator.program(seed / self.seeds_per_program()),
        }
    }
}

/// What is done to the schedule that is kept for each group of findings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Shrinking {
    /// It is made as small as it will go.
    #[default]
    On,
    /// Nothing, for a caller that wants only the rates.
    Off,
}

/// Whether a long job should go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// It should go on.
    Continue,
    /// It should start no more schedules, and shrink what it has.
    WrapUp,
    /// It should return what it has.
    Stop,
}

/// Follows a long job, and may end it early. `()` does neither.
pub trait Monitor: Sync {
    /// One more unit of the work is done.
    fn advance(&self) {}

    /// Asked between runs.
    fn control(&self) -> Control {
        Control::Continue
    }

    /// What stops the runs that are in progress. By default, each goes on to its end.
    fn interrupts(&self) -> Interrupts {
        Interrupts::default()
    }
}

/// For each part of a search, what stops its runs. A monitor raises them in this order.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Interrupts {
    /// The schedules themselves. It goes with [`Control::WrapUp`].
    pub schedules: Interrupt,
    /// Shrinking. It goes with [`Control::Stop`].
    pub shrinking: Interrupt,
    /// The replay that a story is told from.
    pub story: Interrupt,
}

impl Monitor for () {}

/// Which schedules to try. It runs on the current rayon pool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Search {
    /// How many, at most.
    pub seeds: u64,
    /// The seed of the first. The others follow it.
    pub first_seed: u64,
    /// How they are chosen.
    pub method: Method,
    /// Whether to stop after the first that fails.
    pub stop_at_first: bool,
    /// Whether failures are shrunk.
    pub shrinking: Shrinking,
}

impl Search {
    /// The seeds from 0 below `seeds`.
    pub fn new(seeds: u64) -> Self {
        let (method, shrinking) = Default::default();
        Self { seeds, first_seed: 0, method, stop_at_first: false, shrinking }
    }

    /// Searches `subject`.
    pub fn explore<'a>(
        &self,
        subject: impl Into<Subject<'a>>,
        monitor: &dyn Monitor,
    ) -> Exploration {
        let subject = subject.into();
        let (tally, ending) = workers::tally(self, Shard::WHOLE, subject, monitor);
        Exploration::new(tally, ModelVersion::CURRENT, ending, subject, self, monitor)
    }
}
