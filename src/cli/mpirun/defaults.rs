//! What MCA parameters and environment variables tell the launcher itself. A flag wins over both.

use rankle_scenarios::mca_switch;
use rankle_sim_core::Map;

use super::error::{LaunchError, Result, count, whole_number};
use super::hostfile::{Hostfile, read_rankfile};
use super::hosts::{self, Host, Slots};
use super::policy::{
    Distribution, MapBy, Mapping, NO_LOCAL_HOST, NO_TOPOLOGY, Oversubscription, Ranking,
};
use super::request::{Dialect, Request, Variables};
use crate::cli::ambient::MCA_PREFIX;

/// Open MPI 5.0's launcher has variables of its own.
const PRTE_PREFIX: &str = "PRTE_MCA_";

/// What a parameter of the launcher stands for.
#[derive(Clone, Copy)]
enum Parameter {
    MapBy,
    Pattern,
    RankBy,
    RanksPerNode,
    RanksPerSocket,
    Rankfile,
    Hostfile,
    Hosts,
    DefaultSlots,
    Switch(Switch),
    Files,
    /// It concerns binding, spawned jobs or logging.
    Idle,
    OtherMapper,
}

#[derive(Clone, Copy)]
enum Switch {
    PerNode,
    ByNode,
    BySlot,
    Oversubscribe,
    NoOversubscribe,
    NoLocal,
    KeepDomains,
    DisplayMap,
    Tag,
    Timestamp,
}

impl Parameter {
    fn named(key: &str) -> Option<Self> {
        let of_runtime = ["orte_", "prte_"].iter().find_map(|prefix| key.strip_prefix(prefix));
        let of_mapper = ["rmaps_base_", "rmaps_default_", "rmaps_ppr_"]
            .iter()
            .find_map(|prefix| key.strip_prefix(prefix));
        Some(match of_runtime.or(of_mapper).unwrap_or(key) {
            "mapping_policy" | "schedule_policy" | "mapby" | "map_by" => Self::MapBy,
            "ranking_policy" | "rankby" | "rank_by" => Self::RankBy,
            "pattern" => Self::Pattern,
            "n_pernode" => Self::RanksPerNode,
            "n_persocket" => Self::RanksPerSocket,
            "rankfile" | "rmaps_rank_file_path" => Self::Rankfile,
            "default_hostfile" => Self::Hostfile,
            "default_dash_host" => Self::Hosts,
            "set_default_slots" => Self::DefaultSlots,
            "pernode" => Self::Switch(Switch::PerNode),
            "bynode" => Self::Switch(Switch::ByNode),
            "byslot" | "bycore" => Self::Switch(Switch::BySlot),
            "oversubscribe" => Self::Switch(Switch::Oversubscribe),
            "no_oversubscribe" => Self::Switch(Switch::NoOversubscribe),
            "no_schedule_local" => Self::Switch(Switch::NoLocal),
            "keep_fqdn_hostnames" => Self::Switch(Switch::KeepDomains),
            "display_map" | "display_devel_map" => Self::Switch(Switch::DisplayMap),
            "tag_output" => Self::Switch(Switch::Tag),
            "timestamp_output" => Self::Switch(Switch::Timestamp),
            "mca_param_files"
            | "mca_base_param_files"
            | "mca_base_param_file_prefix"
            | "mca_base_envar_file_prefix" => Self::Files,
            "verbose" | "inherit" | "cpus_per_proc" | "cpus_per_rank" if of_mapper.is_some() => {
                Self::Idle
            }
            "max_vm_size" | "set_default_slots_override" => Self::OtherMapper,
            _ if key.starts_with("rmaps") => Self::OtherMapper,
            _ => return None,
        })
    }
}

/// Completes `request`. Only the MCA parameters of the runtime stay in its overrides.
pub(super) fn apply(request: &mut Request, variables: &Variables) -> Result {
    let mut parameters = Map::default();
    for (name, value) in variables {
        if let Some(key) = name.strip_prefix(MCA_PREFIX).or(name.strip_prefix(PRTE_PREFIX)) {
            parameters.insert(key.to_owned(), (value.clone(), name.clone()));
        }
    }
    for (key, value) in std::mem::take(&mut request.overrides.mca) {
        parameters.shift_remove(&key);
        parameters.insert(key.clone(), (value, format!("--mca {key}")));
    }
    // The last is the strongest, and none replaces what is already set.
    for (key, (value, origin)) in parameters.into_iter().rev() {
        match Parameter::named(&key) {
            Some(_) if value.trim().is_empty() => {}
            Some(parameter) => {
                parameter.apply(request, value.trim(), &origin).map_err(|it| it.at(origin))?
            }
            None => request.overrides.mca.insert(0, (key, value)),
        }
    }
    apply_batch_system(request, variables)
}

impl Parameter {
    fn apply(self, request: &mut Request, value: &str, origin: &str) -> Result {
        match self {
            Self::MapBy => map_by_default(request, MapBy::parse(value)?, origin)?,
            Self::Pattern => {
                map_by_default(request, MapBy::parse(&format!("ppr:{value}"))?, origin)?
            }
            Self::RankBy if request.open_mpi.ranking.is_some() => {}
            Self::RankBy => request.rank_by(Ranking::parse(value)?, origin)?,
            Self::RanksPerNode | Self::RanksPerSocket if whole_number(value)? == 0 => {}
            Self::RanksPerNode => map_by_default(request, Mapping::PerNode(count(value)?), origin)?,
            Self::RanksPerSocket => return Err(NO_TOPOLOGY),
            Self::Rankfile => {
                map_by_default(request, Mapping::Rankfile(read_rankfile(value)?), origin)?
            }
            Self::Hostfile | Self::Hosts if has_hosts(request) || value == "none" => {}
            Self::Hostfile => request.default_hosts = Hostfile::read(value)?.hosts,
            Self::Hosts => request.default_hosts = hosts::parse_list(value, origin)?,
            Self::DefaultSlots if value.starts_with(char::is_alphabetic) => {}
            Self::DefaultSlots => {
                request.open_mpi.default_slots.get_or_insert(count(value)?);
            }
            Self::Switch(switch) => {
                if mca_switch(value)
                    .ok_or_else(|| LaunchError::expected("0, 1, false or true", value))?
                {
                    switch.turn_on(request, origin)?;
                }
            }
            Self::Files => {
                return Err(LaunchError::Unsupported(
                    "files of MCA parameters, as for --tune, are not read; give each with --mca",
                ));
            }
            Self::Idle => {}
            Self::OtherMapper => {
                return Err(LaunchError::Unsupported(
                    "it could move ranks in a way that is not modelled; use --map-by",
                ));
            }
        }
        Ok(())
    }
}

impl Switch {
    fn turn_on(self, request: &mut Request, origin: &str) -> Result {
        match self {
            Self::PerNode => map_by_default(request, Mapping::PerNode(1), origin)?,
            Self::ByNode => map_by_default(request, Mapping::ByNode, origin)?,
            Self::BySlot => map_by_default(request, Mapping::BySlot, origin)?,
            Self::Oversubscribe | Self::NoOversubscribe
                if request.open_mpi.oversubscription.is_some() => {}
            Self::Oversubscribe => request.oversubscribe(Oversubscription::Allowed, origin)?,
            Self::NoOversubscribe => request.oversubscribe(Oversubscription::Forbidden, origin)?,
            Self::NoLocal => return Err(NO_LOCAL_HOST),
            Self::KeepDomains => request.open_mpi.keeps_domains = true,
            Self::DisplayMap => request.displays_map = true,
            Self::Tag => request.labels.tag = true,
            Self::Timestamp => request.labels.timestamp = true,
        }
        Ok(())
    }
}

fn map_by_default(request: &mut Request, default: impl Into<MapBy>, origin: &str) -> Result {
    let (default, policy) = (default.into(), &request.open_mpi);
    let unset = MapBy {
        mapping: default.mapping.filter(|_| policy.mapping.is_none()),
        oversubscription: default.oversubscription.filter(|_| policy.oversubscription.is_none()),
    };
    request.apply(unset, origin)
}

fn has_hosts(request: &Request) -> bool {
    request.names_hosts() || !request.default_hosts.is_empty()
}

/// The variables of Hydra and srun, and then the allocation that the launcher runs in.
fn apply_batch_system(request: &mut Request, variables: &Variables) -> Result {
    let variable = |name: &str| variables.get(name).filter(|value| !value.is_empty());
    let hostfile = |name: &str| {
        let hosts = variable(name).map(|path| Hostfile::read(path).map(|file| file.hosts));
        hosts.transpose().map_err(|cause| cause.at(name))
    };
    let is_srun = request.dialect() == Dialect::Slurm;
    if let Some(text) =
        variable("SLURM_DISTRIBUTION").filter(|_| is_srun && request.slurm.distribution.is_none())
    {
        let distribution = Distribution::parse(text).map_err(|it| it.at("SLURM_DISTRIBUTION"))?;
        request.slurm.distribution = Some(distribution);
    }
    if has_hosts(request) {
        return Ok(());
    }
    if is_srun && let Some(hosts) = hostfile("SLURM_HOSTFILE")? {
        request.slurm.distribution.get_or_insert(Distribution::Arbitrary);
        request.default_hosts = hosts;
    } else if !is_srun && let Some(hosts) = hostfile("HYDRA_HOST_FILE")? {
        request.claim(Dialect::Hydra, "HYDRA_HOST_FILE")?;
        request.default_hosts = hosts;
    } else if let Some(list) = variable("SLURM_JOB_NODELIST").or(variable("SLURM_NODELIST")) {
        request.default_hosts = slurm_allocation(list, variable("SLURM_TASKS_PER_NODE"))?;
    } else if let Some(hosts) = hostfile("PBS_NODEFILE")? {
        let listed = |host| Host { slots: Slots::Listed, ..host };
        request.default_hosts = hosts.into_iter().map(listed).collect();
    }
    Ok(())
}

fn slurm_allocation(list: &str, tasks_per_node: Option<&String>) -> Result<Vec<Host>> {
    let origin = "SLURM_JOB_NODELIST";
    let nodes = hosts::parse_list(list, origin).map_err(|cause| cause.at(origin))?;
    let Some(tasks) = tasks_per_node else { return Ok(nodes) };
    hosts::with_tasks_per_node(nodes, tasks).map_err(|cause| cause.at("SLURM_TASKS_PER_NODE"))
}
