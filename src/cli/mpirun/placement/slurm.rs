//! srun chooses its nodes first, and then spreads the tasks over all of them.

use rankle_sim_core::Map;

use super::{HostOfRank, all_hosts, deal, job_size, take_first, total, unnamed_hosts};
use crate::cli::mpirun::error::{LaunchError, Result};
use crate::cli::mpirun::hosts::{Host, Slots};
use crate::cli::mpirun::policy::Distribution;
use crate::cli::mpirun::request::{Request, SlurmPolicy};

pub(super) fn place(request: &Request) -> Result<HostOfRank> {
    let policy = &request.slurm;
    if let Some(ambiguity) = policy.ambiguity() {
        return Err(ambiguity);
    }
    let [app] = &request.apps[..] else {
        return Err(
            LaunchError::Unsupported("srun's heterogeneous jobs are not modelled").at("`:`")
        );
    };
    let mut hosts = all_hosts(request)?;
    let has_hosts = !hosts.is_empty();
    hosts.retain(|host| !policy.excluded.contains(&host.name));
    if has_hosts && hosts.is_empty() {
        return Err(LaunchError::NoSlots.at("--exclude"));
    }
    match policy.distribution.unwrap_or(Distribution::Block) {
        Distribution::Arbitrary => {
            if policy.nodes.is_some() || policy.tasks_per_node.is_some() {
                let counts = LaunchError::Contradicts("--nodes and --ntasks-per-node".into());
                return Err(counts.at("--distribution arbitrary"));
            }
            let mut listed = hosts.into_iter().map(|host| host.name).collect();
            take_first(&mut listed, app.ranks).map_err(|cause| cause.at("--distribution arbitrary"))
        }
        distribution => {
            let nodes = choose_nodes(policy, hosts, app.ranks)?;
            let dealt = spread(policy, &nodes, app.ranks, distribution)?;
            Ok(dealt.into_iter().map(|node| nodes[node].name.clone()).collect())
        }
    }
}

/// Each host once, and as many as `--nodes` asks for.
fn choose_nodes(policy: &SlurmPolicy, hosts: Vec<Host>, ranks: Option<u32>) -> Result<Vec<Host>> {
    let distinct: Map<_, _> = hosts.into_iter().map(|host| (host.name.clone(), host)).collect();
    let needed = match (ranks, &policy.tasks_per_node) {
        _ if !distinct.is_empty() => distinct.len() as u32,
        (Some(ranks), Some(per_node)) => ranks.div_ceil(per_node.value),
        _ => 1,
    };
    // A node beyond the count of tasks would stay empty.
    let count = job_size(policy.nodes.unwrap_or(needed).min(ranks.unwrap_or(u32::MAX)).into())?;
    Ok(distinct.into_values().chain(unnamed_hosts(count)).take(count as usize).collect())
}

/// The node of each task.
fn spread(
    policy: &SlurmPolicy,
    nodes: &[Host],
    ranks: Option<u32>,
    distribution: Distribution,
) -> Result<Vec<usize>> {
    let per_node = policy.tasks_per_node.as_ref();
    let room = |host: &Host| match (per_node, host.slots) {
        (Some(per_node), _) => Some(per_node.value),
        (None, Slots::Stated(slots)) => Some(slots),
        (None, Slots::Listed | Slots::Cores) => None,
    };
    let by_default = nodes.iter().map(|host| u64::from(room(host).unwrap_or(1))).sum();
    let ranks = job_size(ranks.map_or(by_default, u64::from))?;
    let room: Vec<_> = nodes.iter().map(|host| room(host).unwrap_or(ranks)).collect();
    if let Some(per_node) = per_node.filter(|_| total(&room) < ranks.into()) {
        return Err(LaunchError::NoRoom { ranks, room: total(&room) }.at(&per_node.by));
    }
    let at_once = if let Distribution::Plane(size) = distribution { size } else { 1 };
    let mut dealt = deal(ranks, &room, at_once);
    let overcommitted = ranks - dealt.len() as u32;
    dealt.extend(deal(overcommitted, &vec![ranks; nodes.len()], at_once));
    if distribution == Distribution::Block {
        dealt.sort_unstable();
    }
    Ok(dealt)
}
