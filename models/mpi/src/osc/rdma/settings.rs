//! The design choices of osc/rdma. Every default is sound.

use rankle_machine::transport::Emulate;
use serde::{Deserialize, Serialize};

use crate::osc::dynamic::DynamicSettings;
use crate::osc::pscw::FullPostSlot;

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
    /// How `lock_all` excludes exclusive locks, as with `--mca osc_rdma_locking_mode`.
    pub locking: Locking,
    /// What a fence with `MPI_MODE_NOPRECEDE` does.
    pub opening_fence: OpeningFence,
    /// What a post does when its slot at the origin is taken.
    pub full_post_slot: FullPostSlot,
    /// What `MPI_Win_start` does with an empty group.
    pub empty_start: EmptyStart,
    /// Which epochs `MPI_Win_flush_all` and `MPI_Win_flush_local_all` drain.
    pub flush_all: FlushAll,
    /// Whether a local flush with nothing to wait for still polls.
    pub flush_local: FlushLocal,
    /// Whether a compare-and-swap that a network atomic can do takes the accumulate lock.
    pub compare_and_swap: CompareAndSwap,
    /// The accumulates that its transport can give to the NIC.
    pub nic_operations: NicOperations,
    /// Whether atomics by active messages do `MPI_LAND`, `MPI_LOR` and `MPI_LXOR`.
    pub emulated_logic: EmulatedLogic,
    /// What network atomics fetch when a buffer or the target is not contiguous.
    pub scattered_fetch: ScatteredFetch,
    /// Dynamic windows.
    pub dynamic: DynamicSettings,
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
    /// Shared memory alone, between two or more ranks of a node. Any other window is refused, as by
    /// Open MPI 4.1 under `--mca osc rdma`.
    SharedMemoryOnly,
    /// The same, but a window that is refused goes to osc/pt2pt, as it does by default there. A sound
    /// osc/rdma stands in for that.
    SharedMemoryOrPt2pt,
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

/// The locking mode. Both are sound.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Locking {
    /// Through one word on rank 0, which exclusive lockers must also visit.
    #[default]
    TwoLevel,
    /// By a shared lock on each peer, at its first use.
    OnDemand,
}

/// A fence that has nothing to complete.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum OpeningFence {
    /// A barrier, like any other fence.
    #[default]
    Barrier,
    /// Nothing. That was a fault of osc/pt2pt, carried over to this protocol.
    Skipped,
}

/// An access epoch with no target.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum EmptyStart {
    /// It is opened like any other.
    #[default]
    OpensEpoch,
    /// It is not, so `MPI_Win_complete` fails, as in Open MPI 4.1.1.
    OpensNone,
}

/// A flush of every target.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FlushAll {
    /// All that are open.
    #[default]
    EveryEpoch,
    /// In a window of at most 256 ranks, only that of `lock_all`, as Open MPI reads.
    SkipsLockArray,
}

/// A local flush.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FlushLocal {
    /// It always polls.
    #[default]
    AlwaysProgresses,
    /// It polls only if a transfer is outstanding. That was a fault of osc/pt2pt, carried over to this protocol.
    ProgressesIfWaiting,
}

/// A native compare-and-swap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CompareAndSwap {
    /// It takes the accumulate lock.
    #[default]
    UnderLock,
    /// It skips that lock, as in Open MPI under the default `accumulate_ops` hint.
    SkipsLock,
    /// It also goes to the transport for 8 bytes that are mapped on the window's one node. There is no
    /// endpoint for those, so the rank dies. As from Open MPI 4.1.0 to 4.1.4.
    SkipsLockAndMapping,
}

/// The operations of the NIC's atomics.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NicOperations {
    /// Whichever osc/rdma asks for.
    #[default]
    All,
    /// A sum or a swap. osc/rdma asks for the others all the same, and the job is aborted, as by btl/ofi
    /// in Open MPI 4.1.
    SumAndSwap,
}

/// A logical operation that goes as an active message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum EmulatedLogic {
    /// It is done.
    #[default]
    Applied,
    /// The handler does not know it, changes nothing, and returns the operand, as in Open MPI.
    Dropped,
}

/// A fetch by network atomics that has to be unpacked.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ScatteredFetch {
    /// The old values.
    #[default]
    Unpacked,
    /// Whatever follows them in memory, as in Open MPI 4.1.
    UnpackedFromEnd,
}
