//! The values of `--map-by`, `--rank-by` and `--distribution`.

use super::error::{LaunchError, Result, count};
use super::hostfile::read_rankfile;

pub(super) const NO_TOPOLOGY: LaunchError =
    LaunchError::Unsupported("a simulated node has no sockets or cores to count");
pub(super) const NO_LOCAL_HOST: LaunchError =
    LaunchError::Unsupported("no simulated node is the local one; leave that host out of the list");

/// The parts of a node. Whichever is named, one node is filled before the next.
#[rustfmt::skip]
const WITHIN_NODE: &[&str] = &[
    "slot", "hwthread", "core", "l1cache", "l2cache", "l3cache", "socket", "package", "numa", "board",
];

/// How many ranks each node gets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Mapping {
    BySlot,
    ByNode,
    PerNode(u32),
    /// A rank for each line of the hostfile.
    Sequential,
    /// The host of each rank.
    Rankfile(Vec<String>),
}

/// How the ranks that have been mapped are numbered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ranking {
    BySlot,
    ByNode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Oversubscription {
    Allowed,
    Forbidden,
}

/// srun's ways of spreading tasks over nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Distribution {
    Block,
    /// So many to each node in turn. With 1 it is `cyclic`.
    Plane(u32),
    /// A task for each name of the node list.
    Arbitrary,
}

/// A value of `--map-by`: a policy, which may be left out, and then its qualifiers.
#[derive(Default)]
pub(super) struct MapBy {
    pub(super) mapping: Option<Mapping>,
    pub(super) oversubscription: Option<Oversubscription>,
}

impl From<Mapping> for MapBy {
    fn from(mapping: Mapping) -> Self {
        Self { mapping: Some(mapping), oversubscription: None }
    }
}

impl MapBy {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (mut words, mut parsed) = (text.split([':', ',']), Self::default());
        let policy = words.next().unwrap_or_default().to_lowercase();
        parsed.mapping = match policy.as_str() {
            "" | "rankfile" => None,
            "node" => Some(Mapping::ByNode),
            "seq" => Some(Mapping::Sequential),
            "ppr" => Some(per_resource(words.next(), words.next())?),
            part if WITHIN_NODE.contains(&part) => Some(Mapping::BySlot),
            _ => {
                return Err(LaunchError::expected(
                    "slot, node, ppr, seq, rankfile or a part of a node",
                    text,
                ));
            }
        };
        for word in words.filter(|word| !word.is_empty()) {
            let (qualifier, value) = word.split_once('=').unwrap_or((word, ""));
            match qualifier.to_lowercase().as_str() {
                "oversubscribe" => parsed.oversubscription = Some(Oversubscription::Allowed),
                "nooversubscribe" => parsed.oversubscription = Some(Oversubscription::Forbidden),
                "file" if policy == "rankfile" => {
                    parsed.mapping = Some(Mapping::Rankfile(read_rankfile(value)?));
                }
                "span" if policy == "node" => {}
                "span" => return Err(NO_TOPOLOGY),
                "nolocal" => return Err(NO_LOCAL_HOST),
                // These bind ranks within their nodes, or concern spawned jobs.
                "pe" | "pe-list" | "hwtcpus" | "corecpus" | "ordered" | "inherit" | "noinherit" => {
                }
                _ => {
                    return Err(LaunchError::expected(
                        "a qualifier such as OVERSUBSCRIBE or PE=N",
                        word,
                    ));
                }
            }
        }
        if policy == "rankfile" && parsed.mapping.is_none() {
            return Err(LaunchError::expected("rankfile:FILE=PATH", text));
        }
        Ok(parsed)
    }
}

fn per_resource(ranks: Option<&str>, resource: Option<&str>) -> Result<Mapping> {
    let ranks = count(ranks.unwrap_or_default())?;
    match resource.unwrap_or_default().to_lowercase().as_str() {
        "node" => Ok(Mapping::PerNode(ranks)),
        part if WITHIN_NODE.contains(&part) => Err(NO_TOPOLOGY),
        other => Err(LaunchError::expected("`node` after ppr:N:", other)),
    }
}

impl Ranking {
    pub(super) fn parse(text: &str) -> Result<Self> {
        match text.to_lowercase().trim_end_matches(":fill") {
            "node" => Ok(Self::ByNode),
            "fill" => Ok(Self::BySlot),
            part if WITHIN_NODE.contains(&part) => Ok(Self::BySlot),
            policy if policy.ends_with("span") => Err(NO_TOPOLOGY),
            _ => Err(LaunchError::expected("slot, node, fill or a part of a node", text)),
        }
    }
}

impl Distribution {
    /// Only the first level concerns nodes. The others are for sockets and cores.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let unknown =
            || LaunchError::expected("block, cyclic, plane=N or arbitrary, without Pack", text);
        let levels = lower.trim_end_matches(",nopack");
        match levels.split(':').next().unwrap_or_default() {
            _ if levels.contains(',') => Err(unknown()),
            "block" | "*" => Ok(Self::Block),
            "cyclic" => Ok(Self::Plane(1)),
            "arbitrary" => Ok(Self::Arbitrary),
            other => Ok(Self::Plane(count(other.strip_prefix("plane=").ok_or_else(unknown)?)?)),
        }
    }
}
