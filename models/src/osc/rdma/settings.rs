//! The design choices of osc/rdma. Every default is sound.

use serde::{Deserialize, Serialize};

use crate::transport::Emulate;

/// Open MPI's osc/rdma.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OscRdmaSettings {
    /// What one transport must offer to carry a whole window natively.
    pub accelerated: Accelerated,
    /// The transports used when none offers that.
    pub alternates: Alternates,
    /// Which operations go over those alternates as active messages.
    pub emulate: Emulate,
    /// When ranks of a node reach each other's state, and allocated data, with the CPU.
    pub cpu_atomics: CpuAtomics,
    /// The way to a peer's state words.
    pub state_route: StateRoute,
}

/// What makes a transport fit to carry a window alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Accelerated {
    /// Native put, get and atomics, and it advertises `Delivery`. Since Open MPI 5.0.
    #[default]
    NeedsDelivery,
    /// Native put, get and atomics, whatever a completion means.
    AnyCompletion,
}

/// The transports to fall back on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Alternates {
    /// Every one that is loaded. Since Open MPI 5.0.
    #[default]
    AllLoaded,
    /// Those two, so a rank has no endpoint to itself.
    SharedMemoryAndTcp,
}

/// The `use_cpu_atomics` decision.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CpuAtomics {
    /// On one node; on several, if an accelerated transport advertises `NicAndCpu`. As 5.0 reads.
    #[default]
    OneNodeOrCoherentNic,
    /// On one node; on several, if the atomics in use advertise `NicAndCpu`. As 4.1 reads.
    OneNodeOrCoherent,
    /// Only on one node. As on main in September 2021.
    OneNode,
    /// Never.
    Never,
}

/// How state words are reached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum StateRoute {
    /// With the CPU where that is on, and otherwise through the leader of the peer's node.
    #[default]
    Leader,
    /// The same way as that peer's data, as the unmerged pull request 9400 proposed.
    WithData,
}
