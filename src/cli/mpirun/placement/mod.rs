//! The host of each rank, by the rules of the launcher whose command line it is.

mod hydra;
mod open_mpi;
mod slurm;

use std::collections::BTreeSet;
use std::fmt;

use rankle_guests::job::Executable;
use rankle_scenarios::Overrides;
use rankle_sim_core::Map;

use super::error::{LaunchError, Result};
use super::hosts::{Host, Slots};
use super::request::{AppContext, Dialect, Request};
use crate::cli::text::counted;

/// The size of a job that says nothing of its size or its hosts.
const DEFAULT_RANKS: u32 = 2;

/// The host of each rank of one program.
type HostOfRank = Vec<String>;

/// Where every rank runs. Nodes are numbered in the order of their lowest ranks.
pub(super) struct JobMap {
    /// Each node's name and its ranks.
    nodes: Map<String, Vec<u32>>,
    node_of_rank: Vec<u32>,
    /// The first rank of each program.
    pub(super) first_ranks: Vec<u32>,
}

impl JobMap {
    pub(super) fn new(request: &Request) -> Result<Self> {
        job_size(request.apps.iter().map(|app| u64::from(app.ranks.unwrap_or(1))).sum())?;
        let apps = match request.dialect() {
            Dialect::OpenMpi => open_mpi::place(request)?,
            Dialect::Hydra => hydra::place(request)?,
            Dialect::Slurm => vec![slurm::place(request)?],
        };
        let (nodes, node_of_rank, first_ranks) = Default::default();
        let mut map = Self { nodes, node_of_rank, first_ranks };
        for hosts in apps {
            map.first_ranks.push(map.ranks());
            hosts.into_iter().for_each(|host| map.add_rank(host));
        }
        Ok(map)
    }

    fn add_rank(&mut self, host: String) {
        let rank = self.ranks();
        let node = self.nodes.entry(host);
        self.node_of_rank.push(node.index() as u32);
        node.or_default().push(rank);
    }

    pub(super) fn ranks(&self) -> u32 {
        self.node_of_rank.len() as u32
    }

    /// Blocks are given as counts, which keeps a replay file short.
    pub(super) fn place(&self, overrides: &mut Overrides) {
        let widths: Vec<_> = self.nodes.values().map(Vec::len).collect();
        let Some((last, others)) = widths.split_last() else { return };
        let descends = self.node_of_rank.is_sorted() && widths.iter().rev().is_sorted();
        overrides.ranks = Some(self.ranks());
        if descends && widths[0] - last <= 1 {
            overrides.nodes = Some(widths.len() as u32);
        } else if descends && others.iter().all(|&width| width == widths[0]) {
            overrides.ranks_per_node = Some(widths[0] as u32);
        } else {
            overrides.node_of_rank = Some(self.node_of_rank.clone());
        }
    }
}

impl fmt::Display for JobMap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = counted(self.nodes.len() as u64, "node");
        write!(out, "job map: {} on {nodes}", counted(self.ranks(), "rank"))?;
        for (node, (host, ranks)) in self.nodes.iter().enumerate() {
            let noun = if ranks.len() == 1 { "rank" } else { "ranks" };
            let ranks: Vec<_> = ranks.iter().map(u32::to_string).collect();
            write!(out, "\n  node {node} ({host}): {noun} {}", ranks.join(", "))?;
        }
        Ok(())
    }
}

/// `ranks`, if a job can have so many.
fn job_size(ranks: u64) -> Result<u32> {
    match u32::try_from(ranks) {
        Ok(0) => Err(LaunchError::NoSlots),
        Ok(ranks) if ranks <= Executable::RANKS_MAX => Ok(ranks),
        _ => Err(LaunchError::TooManyRanks(ranks)),
    }
}

/// The hosts that `app` names. A list of hosts chooses among those of a hostfile.
fn hosts_of(app: &AppContext) -> Result<&[Host]> {
    if app.hosts.is_empty() {
        return Ok(&app.hostfile);
    }
    let in_file: BTreeSet<_> = app.hostfile.iter().map(|host| &host.name).collect();
    match app.hosts.iter().find(|host| !in_file.is_empty() && !in_file.contains(&host.name)) {
        Some(stranger) => {
            Err(LaunchError::NotInHostfile(stranger.name.clone()).at(&stranger.origin))
        }
        None => Ok(&app.hosts),
    }
}

/// Every host that the job names, in order.
fn all_hosts(request: &Request) -> Result<Vec<Host>> {
    let mut hosts = request.default_hosts.clone();
    for app in &request.apps {
        hosts.extend_from_slice(hosts_of(app)?);
    }
    match hosts.iter().find(|host| host.max_slots.is_some()) {
        Some(host) if request.dialect() != Dialect::OpenMpi => {
            Err(LaunchError::Unsupported("only Open MPI's flags heed max_slots").at(&host.origin))
        }
        _ => Ok(hosts),
    }
}

/// Hosts for a job that needs `count` and has not named them. No real host has a space in its name.
fn unnamed_hosts(count: u32) -> Vec<Host> {
    let host = |number| Host {
        name: format!("unnamed {number}"),
        slots: Slots::Listed,
        max_slots: None,
        origin: "the command line".into(),
    };
    (0..count).map(host).collect()
}

/// The node of each of `ranks` ranks, dealt `at_once` to each node in turn until it has no `room`.
fn deal(ranks: u32, room: &[u32], at_once: u32) -> Vec<usize> {
    let mut open: Vec<_> = room.iter().copied().enumerate().collect();
    let (mut dealt, mut left) = (Vec::new(), ranks);
    while left > 0 && !open.is_empty() {
        for (node, room) in &mut open {
            let taken = at_once.min(*room).min(left);
            dealt.extend(std::iter::repeat_n(*node, taken as usize));
            (*room, left) = (*room - taken, left - taken);
        }
        open.retain(|&(_, room)| room > 0);
    }
    dealt
}

/// Takes the hosts of `ranks` ranks, or else of all, from a list that has a host for each.
fn take_first(hosts: &mut HostOfRank, ranks: Option<u32>) -> Result<HostOfRank> {
    let room = hosts.len() as u64;
    let ranks = job_size(ranks.map_or(room, u64::from))?;
    if u64::from(ranks) > room {
        return Err(LaunchError::NoRoom { ranks, room });
    }
    Ok(hosts.drain(..ranks as usize).collect())
}

fn total(counts: &[u32]) -> u64 {
    counts.iter().copied().map(u64::from).sum()
}
