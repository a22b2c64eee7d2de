//! Open MPI first maps each program, which gives every node a count, and then ranks it.

use std::net::IpAddr;
use std::rc::Rc;

use rankle_sim_core::Map;

use super::{
    DEFAULT_RANKS, HostOfRank, all_hosts, deal, hosts_of, job_size, take_first, total,
    unnamed_hosts,
};
use crate::cli::mpirun::error::{LaunchError, Result};
use crate::cli::mpirun::hosts::{Host, LOCALHOST, Slots};
use crate::cli::mpirun::policy::{Mapping, Oversubscription, Ranking};
use crate::cli::mpirun::request::{OpenMpiPolicy, Request};

/// All the mentions of one host.
#[derive(Clone)]
struct Node {
    name: String,
    /// `None` if that depends on its cores.
    slots: Option<u32>,
    max_slots: Option<u32>,
    origin: Rc<str>,
}

impl Node {
    fn unknown_slots(&self) -> LaunchError {
        LaunchError::UnknownSlots(self.name.clone()).at(&self.origin)
    }
}

struct Mapper<'a> {
    policy: &'a OpenMpiPolicy,
    mapping: &'a Mapping,
    /// The flag that chose the mapping.
    flag: &'a str,
    /// The ranks that each host has so far.
    used: Map<String, u32>,
}

pub(super) fn place(request: &Request) -> Result<Vec<HostOfRank>> {
    if request.apps.len() > 1 && request.apps.iter().any(|app| app.ranks.is_none()) {
        return Err(LaunchError::NoRankCount);
    }
    let (policy, hosts) = (&request.open_mpi, all_hosts(request)?);
    let (mapping, flag) =
        policy.mapping.as_ref().map_or((&Mapping::BySlot, "--map-by"), |it| (&it.value, &it.by));
    let mut mapper = Mapper { policy, mapping, flag, used: Map::default() };
    let (all_nodes, mut apps) = (mapper.merge(&hosts), Vec::new());
    // Where a list has a host for each rank, the programs take from it in turn.
    let mut in_order: HostOfRank = match mapping {
        Mapping::Rankfile(names) => names.iter().map(|name| mapper.short_name(name)).collect(),
        _ => hosts.iter().map(|host| mapper.short_name(&host.name)).collect(),
    };
    for app in &request.apps {
        let placed = match (mapping, hosts_of(app)?) {
            (Mapping::Sequential | Mapping::Rankfile(_), _) => {
                mapper.take_listed(&mut in_order, app.ranks)?
            }
            _ if hosts.is_empty() => mapper.place_without_hosts(app.ranks)?,
            (_, []) => mapper.place(&all_nodes, app.ranks)?,
            (_, own) => mapper.place(&mapper.merge(own), app.ranks)?,
        };
        placed.iter().for_each(|host| *mapper.used.entry(host.clone()).or_default() += 1);
        apps.push(placed);
    }
    all_nodes.iter().try_for_each(|node| mapper.check_limits(node))?;
    Ok(apps)
}

impl Mapper<'_> {
    fn short_name(&self, name: &str) -> String {
        let is_kept = self.policy.keeps_domains || name.parse::<IpAddr>().is_ok();
        name.split_once('.').filter(|_| !is_kept).map_or(name, |(host, _domain)| host).into()
    }

    /// A host that is named again gains slots, and its cores no longer count.
    fn merge(&self, hosts: &[Host]) -> Vec<Node> {
        let mut mentions = Map::<_, Vec<&Host>>::default();
        for host in hosts {
            mentions.entry(self.short_name(&host.name)).or_default().push(host);
        }
        let node = |(name, mentions): (String, Vec<&Host>)| Node {
            name,
            slots: match mentions[..] {
                [Host { slots: Slots::Cores, .. }] => self.policy.default_slots,
                _ => Some(mentions.iter().map(|it| it.slots.or_one()).fold(0, u32::saturating_add)),
            },
            max_slots: mentions.iter().find_map(|it| it.max_slots),
            origin: mentions[0].origin.clone(),
        };
        mentions.into_iter().map(node).filter(|node| node.slots != Some(0)).collect()
    }

    fn used(&self, node: &Node) -> u32 {
        self.used.get(&node.name).copied().unwrap_or(0)
    }

    fn free_slots(&self, node: &Node) -> Option<u32> {
        node.slots.map(|slots| slots.saturating_sub(self.used(node)))
    }

    fn take_listed(&self, in_order: &mut HostOfRank, ranks: Option<u32>) -> Result<HostOfRank> {
        if self.policy.ranking.is_some() {
            return Err(LaunchError::Contradicts(self.flag.into()).at("--rank-by"));
        }
        take_first(in_order, ranks).map_err(|cause| cause.at(self.flag))
    }

    /// Ranks share one node, unless a count for each node calls for more.
    fn place_without_hosts(&self, ranks: Option<u32>) -> Result<HostOfRank> {
        let &Mapping::PerNode(per_node) = self.mapping else {
            let ranks =
                job_size(ranks.or(self.policy.default_slots).unwrap_or(DEFAULT_RANKS).into())?;
            return Ok(vec![LOCALHOST.into(); ranks as usize]);
        };
        let mut nodes = self.merge(&unnamed_hosts(ranks.map_or(1, |it| it.div_ceil(per_node))));
        nodes.iter_mut().for_each(|node| node.slots = None);
        self.place(&nodes, ranks)
    }

    fn place(&self, nodes: &[Node], ranks: Option<u32>) -> Result<HostOfRank> {
        if nodes.is_empty() {
            return Err(LaunchError::NoSlots);
        }
        let ranks = job_size(ranks.map_or_else(|| self.capacity(nodes), |it| Ok(it.into()))?)?;
        let (counts, ranking) = match *self.mapping {
            Mapping::ByNode => (self.map_by_node(nodes, ranks), Ranking::ByNode),
            Mapping::PerNode(per_node) => {
                (self.map_per_node(nodes, ranks, per_node)?, Ranking::BySlot)
            }
            _ => (self.map_by_slot(nodes, ranks)?, Ranking::BySlot),
        };
        let at_once = match self.policy.ranking.unwrap_or(ranking) {
            Ranking::BySlot => ranks,
            Ranking::ByNode => 1,
        };
        Ok(deal(ranks, &counts, at_once).into_iter().map(|node| nodes[node].name.clone()).collect())
    }

    /// The size of a job without `-n`.
    fn capacity(&self, nodes: &[Node]) -> Result<u64> {
        let ranks_on = |node: &Node| match *self.mapping {
            Mapping::PerNode(per_node) => Ok(per_node),
            _ => node.slots.ok_or_else(|| node.unknown_slots()),
        };
        nodes.iter().map(|node| ranks_on(node).map(u64::from)).sum()
    }

    /// Each node is filled before the next, and any ranks beyond the slots are spread evenly.
    fn map_by_slot(&self, nodes: &[Node], ranks: u32) -> Result<Vec<u32>> {
        let (mut counts, mut left) = (Vec::new(), ranks);
        for node in nodes {
            // Where it cannot matter, the count of cores need not be known.
            let is_forced = left == 0 || nodes.len() == 1 || (left == 1 && self.used(node) == 0);
            let free = self.free_slots(node).or(is_forced.then_some(left));
            let taken = free.ok_or_else(|| node.unknown_slots())?.min(left);
            counts.push(taken);
            left -= taken;
        }
        deal(left, &vec![left; nodes.len()], 1).into_iter().for_each(|node| counts[node] += 1);
        Ok(counts)
    }

    /// Round robin over the nodes that have room. A job that is too large for them ignores slots.
    fn map_by_node(&self, nodes: &[Node], ranks: u32) -> Vec<u32> {
        let mut room: Vec<_> =
            nodes.iter().map(|it| self.free_slots(it).unwrap_or(ranks)).collect();
        if total(&room) < ranks.into() {
            room.fill(ranks);
        }
        tally(deal(ranks, &room, 1), nodes.len())
    }

    /// A later program passes over the nodes that are full, if it can.
    fn map_per_node(&self, nodes: &[Node], ranks: u32, per_node: u32) -> Result<Vec<u32>> {
        let share = |node| if self.free_slots(node) == Some(0) { 0 } else { per_node };
        let mut room: Vec<_> = nodes.iter().map(share).collect();
        if total(&room) < ranks.into() {
            room.fill(per_node);
        }
        if total(&room) < ranks.into() {
            return Err(LaunchError::NoRoom { ranks, room: total(&room) }.at(self.flag));
        }
        Ok(tally(deal(ranks, &room, per_node), nodes.len()))
    }

    fn check_limits(&self, node: &Node) -> Result {
        let is_strict = self.policy.oversubscription == Some(Oversubscription::Forbidden);
        let limits = [
            ("max_slots", node.max_slots),
            ("--nooversubscribe", node.slots.filter(|_| is_strict)),
        ];
        let ranks = self.used(node);
        for (limit, most) in limits {
            if let Some(most) = most.filter(|&most| ranks > most) {
                let host = node.name.clone();
                return Err(LaunchError::Overfull { host, ranks, limit, most }.at(&node.origin));
            }
        }
        Ok(())
    }
}

/// How many of `dealt` went to each of `nodes` nodes.
fn tally(dealt: Vec<usize>, nodes: usize) -> Vec<u32> {
    let mut counts = vec![0; nodes];
    dealt.into_iter().for_each(|node| counts[node] += 1);
    counts
}
