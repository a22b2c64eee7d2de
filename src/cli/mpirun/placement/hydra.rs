//! Hydra goes round its hosts, and gives each its count of ranks on every visit.

use super::{DEFAULT_RANKS, HostOfRank, all_hosts, job_size, total, unnamed_hosts};
use crate::cli::mpirun::error::{LaunchError, Result};
use crate::cli::mpirun::hosts::{Host, LOCALHOST};
use crate::cli::mpirun::request::Request;

pub(super) fn place(request: &Request) -> Result<Vec<HostOfRank>> {
    let hosts = all_hosts(request)?;
    let (names, counts): (Vec<_>, Vec<_>) = visits(request, &hosts).into_iter().unzip();
    if total(&counts) == 0 {
        return Err(LaunchError::NoSlots);
    }
    let one_round = match request.processes_per_node {
        Some(ranks) if hosts.is_empty() => ranks.into(),
        _ => total(&counts),
    };
    let sizes = request.apps.iter().map(|app| job_size(app.ranks.map_or(one_round, u64::from)));
    let sizes = sizes.collect::<Result<Vec<_>>>()?;
    job_size(total(&sizes))?;

    // Each program goes on from where the last one stopped.
    let round = names
        .iter()
        .zip(counts)
        .flat_map(|(name, count)| std::iter::repeat_n(name, count as usize));
    let mut turns = round.cycle().cloned();
    Ok(sizes.into_iter().map(|ranks| turns.by_ref().take(ranks as usize).collect()).collect())
}

/// The hosts of one round, with their counts. Adjacent mentions of a host make one visit.
fn visits(request: &Request, hosts: &[Host]) -> Vec<(String, u32)> {
    let per_node = request.processes_per_node;
    match per_node {
        None if hosts.is_empty() => vec![(LOCALHOST.into(), DEFAULT_RANKS)],
        Some(per_node) if hosts.is_empty() => {
            let nodes =
                request.apps.iter().map(|app| app.ranks.unwrap_or(1).div_ceil(per_node)).sum();
            unnamed_hosts(nodes).into_iter().map(|host| (host.name, per_node)).collect()
        }
        _ => {
            let visit = |mentions: &[Host]| {
                let slots =
                    mentions.iter().map(|host| host.slots.or_one()).fold(0, u32::saturating_add);
                (mentions[0].name.clone(), per_node.unwrap_or(slots))
            };
            hosts.chunk_by(|one, other| one.name == other.name).map(visit).collect()
        }
    }
}
