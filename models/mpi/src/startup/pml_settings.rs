//! The point-to-point layers, and the ways of checking that ranks agree on one.

use std::collections::BTreeMap;

use rankle_sim_core::Time;
use serde::{Deserialize, Serialize};

/// Each rank opens every PML that is viable on its node, and keeps the one of highest priority. A
/// message reaches only a rank that chose the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PmlSettings {
    /// The PMLs that can run, as with `--mca pml`.
    pub viable: Vec<Pml>,
    /// Other lists for particular nodes, by number.
    pub viable_on: BTreeMap<u32, Vec<Pml>>,
    /// Their priorities.
    pub priorities: PmlPriorities,
    /// Opening one.
    pub open: Time,
    /// How ranks make sure that they chose alike.
    pub check: PmlCheck,
    /// Which ranks take part in that.
    pub checkers: PmlCheckers,
}

impl Default for PmlSettings {
    fn default() -> Self {
        Self {
            viable: vec![Pml::Ob1],
            viable_on: BTreeMap::new(),
            priorities: PmlPriorities::default(),
            open: Time::from_us(10_000),
            check: PmlCheck::default(),
            checkers: PmlCheckers::default(),
        }
    }
}

/// The priority of each PML.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PmlPriorities {
    /// Of `Ob1`.
    pub ob1: i32,
    /// Of `Cm`.
    pub cm: i32,
    /// Of `Ucx`.
    pub ucx: i32,
}

impl Default for PmlPriorities {
    fn default() -> Self {
        Self { ob1: 20, cm: 25, ucx: 51 }
    }
}

impl PmlPriorities {
    /// The one of `viable` that a rank keeps, unless there is none.
    pub fn choose(&self, viable: &[Pml]) -> Option<Pml> {
        let priority = |pml: &Pml| match pml {
            Pml::Ob1 => self.ob1,
            Pml::Cm => self.cm,
            Pml::Ucx => self.ucx,
        };
        viable.iter().copied().max_by_key(priority)
    }
}

/// A point-to-point layer. They differ here only in name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Pml {
    /// pml/ob1.
    Ob1,
    /// pml/cm.
    Cm,
    /// pml/ucx.
    Ucx,
}

/// Who publishes its PML, and who compares with whom.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PmlCheck {
    /// Upstream's since April 2020: `RankZero` if the modex collects data, and `EachPeer` if it
    /// fetches on demand. Under instant-on, nothing.
    #[default]
    Hybrid,
    /// Rank 0 publishes. The others ask the first rank that they have added, which under lazy
    /// add_procs is the lowest of their own node. A failed get counts as agreement.
    FirstProc,
    /// The lowest rank of each node publishes, for its node alone, and the others there read it.
    NodeLeader,
    /// The same, published for every node.
    NodeLeaderGlobal,
    /// Rank 0 publishes, and the others wait to read it.
    RankZero,
    /// Rank 0 publishes, and the others read it only if their node has it already.
    RankZeroOptional,
    /// All publish, and each compares with a peer when it adds it.
    EachPeer,
    /// The lowest rank of each node sends its choice to rank 0's daemon.
    GatherAtRoot,
    /// Nobody.
    Skipped,
}

/// The ranks that publish and compare.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PmlCheckers {
    /// All of them.
    #[default]
    All,
    /// Those that had more than one viable PML. As until April 2020.
    WithAChoice,
}
