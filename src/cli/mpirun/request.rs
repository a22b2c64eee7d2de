//! What a launcher's command line asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use rankle_guests::job::Stdin;
use rankle_guests::process::Files;
use rankle_scenarios::Overrides;

use super::error::{LaunchError, Result};
use super::hosts::Host;
use super::labels::Labels;
use super::policy::{Distribution, MapBy, Mapping, Oversubscription, Ranking};
use crate::cli::junit::CiArguments;

/// Environment variables, by name.
pub(super) type Variables = BTreeMap<String, String>;

/// Whose rules place the ranks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    OpenMpi,
    Hydra,
    Slurm,
}

impl fmt::Display for Dialect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::OpenMpi => "Open MPI",
            Self::Hydra => "Hydra",
            Self::Slurm => "srun",
        })
    }
}

/// A value, and the flag or variable that gave it.
#[derive(Debug, Clone)]
pub(super) struct Given<T> {
    pub(super) value: T,
    pub(super) by: String,
}

/// One program of the job, with the flags that come just before it.
#[derive(Debug, Default)]
pub(super) struct AppContext {
    pub(super) command: Vec<String>,
    pub(super) ranks: Option<u32>,
    /// From `--host` and the like.
    pub(super) hosts: Vec<Host>,
    pub(super) hostfile: Vec<Host>,
    /// With `None`, a variable is inherited.
    pub(super) environment: BTreeMap<String, Option<String>>,
    pub(super) directory: PathBuf,
}

#[derive(Debug, Default)]
pub(super) struct Request {
    pub(super) apps: Vec<AppContext>,
    /// The stack, the MCA parameters and the assignments.
    pub(super) overrides: Overrides,
    /// For every program, unless its own says otherwise.
    pub(super) environment: BTreeMap<String, Option<String>>,
    pub(super) stdin: Stdin,
    pub(super) labels: Labels,
    pub(super) displays_map: bool,
    /// Where the files of the searched schedules go.
    pub(super) files: Files,
    pub(super) ci: CiArguments,
    pub(super) warnings: Vec<String>,

    /// The first placement flag that only one launcher has.
    pub(super) claimed: Option<Given<Dialect>>,
    /// The launcher that other flags, or the form of a hostfile, suggest.
    pub(super) hinted: Option<Dialect>,
    /// The hosts of programs that name none.
    pub(super) default_hosts: Vec<Host>,
    pub(super) open_mpi: OpenMpiPolicy,
    /// Hydra's `-ppn`.
    pub(super) processes_per_node: Option<u32>,
    pub(super) slurm: SlurmPolicy,
}

#[derive(Debug, Default)]
pub(super) struct OpenMpiPolicy {
    pub(super) mapping: Option<Given<Mapping>>,
    pub(super) ranking: Option<Ranking>,
    pub(super) oversubscription: Option<Oversubscription>,
    /// The slots of a host that states none.
    pub(super) default_slots: Option<u32>,
    /// Whether `X.a` and `X.b` are two hosts.
    pub(super) keeps_domains: bool,
}

#[derive(Debug, Default)]
pub(super) struct SlurmPolicy {
    pub(super) nodes: Option<u32>,
    pub(super) tasks_per_node: Option<Given<u32>>,
    pub(super) distribution: Option<Distribution>,
    pub(super) excluded: BTreeSet<String>,
    /// A flag that was read as Open MPI's and that srun reads otherwise, with what to write for it.
    pub(super) clash: Option<Given<&'static str>>,
}

impl Request {
    pub(super) fn dialect(&self) -> Dialect {
        self.claimed.as_ref().map(|it| it.value).or(self.hinted).unwrap_or(Dialect::OpenMpi)
    }

    /// `flag` places ranks, and only `dialect` has it.
    pub(super) fn claim(&mut self, dialect: Dialect, flag: &str) -> Result {
        let first = self.claimed.get_or_insert_with(|| Given { value: dialect, by: flag.into() });
        if first.value == dialect {
            return Ok(());
        }
        let mixed =
            LaunchError::MixedDialects((first.value, first.by.clone()), (dialect, flag.into()));
        let has_slurm = [first.value, dialect].contains(&Dialect::Slurm);
        Err(self.slurm.ambiguity().filter(|_| has_slurm).unwrap_or(mixed))
    }

    pub(super) fn map_by(&mut self, mapping: Mapping, flag: &str) -> Result {
        if mapping != Mapping::BySlot {
            self.claim(Dialect::OpenMpi, flag)?;
        }
        match &self.open_mpi.mapping {
            Some(earlier) if earlier.value != mapping => {
                return Err(LaunchError::Contradicts(earlier.by.clone()));
            }
            _ => self.open_mpi.mapping = Some(Given { value: mapping, by: flag.into() }),
        }
        Ok(())
    }

    pub(super) fn oversubscribe(&mut self, rule: Oversubscription, flag: &str) -> Result {
        self.open_mpi.oversubscription = Some(rule);
        match rule {
            Oversubscription::Allowed => Ok(()),
            Oversubscription::Forbidden => self.claim(Dialect::OpenMpi, flag),
        }
    }

    pub(super) fn apply(
        &mut self,
        MapBy { mapping, oversubscription }: MapBy,
        flag: &str,
    ) -> Result {
        mapping.map_or(Ok(()), |mapping| self.map_by(mapping, flag))?;
        oversubscription.map_or(Ok(()), |rule| self.oversubscribe(rule, flag))
    }

    pub(super) fn rank_by(&mut self, ranking: Ranking, flag: &str) -> Result {
        self.open_mpi.ranking = Some(ranking);
        self.claim(Dialect::OpenMpi, flag)
    }

    /// Whether a flag has named any host.
    pub(super) fn names_hosts(&self) -> bool {
        self.apps.iter().any(|app| !app.hosts.is_empty() || !app.hostfile.is_empty())
    }
}

impl SlurmPolicy {
    pub(super) fn ambiguity(&self) -> Option<LaunchError> {
        self.clash.as_ref().map(|it| LaunchError::Ambiguous(it.by.clone(), it.value))
    }
}
