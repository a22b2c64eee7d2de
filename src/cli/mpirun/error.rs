//! Why a command line cannot be launched.

use rankle_guests::job::Executable;
use rankle_scenarios::LoadError;

use super::hosts::HOSTS_MAX;
use super::request::Dialect;
use crate::cli::Failure;

pub(super) type Result<T = (), E = LaunchError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(super) enum LaunchError {
    #[error(transparent)]
    File(#[from] LoadError),
    /// In a flag, a variable or a line of a file.
    #[error("{0}: {1}")]
    At(String, Box<Self>),

    #[error("the launcher does not know this flag")]
    UnknownFlag,
    #[error("it needs a value")]
    MissingValue,
    #[error("it takes no value")]
    UnwantedValue,
    #[error("expected {0}, not {1:?}")]
    Expected(&'static str, String),
    #[error("it is not supported, because {0}")]
    Unsupported(&'static str),
    #[error("it contradicts {0}")]
    Contradicts(String),
    #[error("{} is {}'s and {} is {}'s, and they place ranks differently; keep to one launcher", .0.1, .0.0, .1.1, .1.0)]
    MixedDialects((Dialect, String), (Dialect, String)),
    #[error("{0} means one thing to Open MPI and another to srun; write {1}")]
    Ambiguous(String, &'static str),
    #[error("no program was given to run")]
    NoProgram,
    #[error("each program of a job that has several needs its own -n")]
    NoRankCount,
    #[error("a C program has at most {} ranks, not {}", Executable::RANKS_MAX, .0)]
    TooManyRanks(u64),
    #[error("there is no rank {0} in a job of {1}")]
    NoSuchRank(u32, u32),

    #[error("it names no host")]
    NoHosts,
    #[error("no host has a slot")]
    NoSlots,
    #[error("it names more than the limit of {HOSTS_MAX} hosts")]
    TooManyHosts,
    #[error("{0:?} looks like a title; start its line with #")]
    Title(String),
    #[error("the slots of {0} were already given")]
    SlotsGivenTwice(String),
    #[error("{0} is not in the hostfile")]
    NotInHostfile(String),
    #[error(
        "Open MPI would give {0} a slot for each core, and a simulated node has no count of cores\n\
         help: add slots=N or --mca orte_set_default_slots N; for round robin, give -n with \
         --map-by node, or use Hydra's -f"
    )]
    UnknownSlots(String),
    #[error("{host} would get {ranks} ranks, and {limit} allows {most}")]
    Overfull { host: String, ranks: u32, limit: &'static str, most: u32 },
    #[error("it has room for {room} ranks, not {ranks}")]
    NoRoom { ranks: u32, room: u64 },
    #[error("it does not place rank {0}")]
    RankMissing(u32),
    #[error("rank {0} was already placed")]
    RankRepeated(u32),
}

impl LaunchError {
    pub(super) fn expected(what: &'static str, found: &str) -> Self {
        const SHOWN_MAX: usize = 80;
        Self::Expected(what, found.chars().take(SHOWN_MAX).collect())
    }

    pub(super) fn at(self, place: impl ToString) -> Self {
        Self::At(place.to_string(), Box::new(self))
    }
}

impl From<LaunchError> for Failure {
    fn from(error: LaunchError) -> Self {
        Self::Usage(error.to_string())
    }
}

pub(super) fn count(text: &str) -> Result<u32> {
    let count = text.trim().parse().ok().filter(|&it| it > 0);
    count.ok_or_else(|| LaunchError::expected("a whole number above 0", text))
}

pub(super) fn whole_number(text: &str) -> Result<u32> {
    text.trim().parse().map_err(|_| LaunchError::expected("a whole number", text))
}
