//! The design choices of osc/ucx. Every default is sound.

use serde::{Deserialize, Serialize};

/// Open MPI's osc/ucx.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OscUcxSettings {
    /// How an exclusive window lock is given up.
    pub exclusive_release: ExclusiveRelease,
    /// What a lock with `MPI_MODE_NOCHECK` leaves in its record's type.
    pub nocheck_type: NoCheckType,
    /// Which hardware atomics go without the accumulate lock.
    pub hardware_atomics: HardwareAtomics,
    /// What lies between the get and the put of a get-accumulate that replaces.
    pub get_accumulate: GetAccumulate,
    /// When a blocking accumulate that took no lock waits for its put.
    pub trailing_flush: TrailingFlush,
    /// Whether a software accumulate returns before it is done.
    pub accumulate: AccumulateMode,
    /// What keeps one origin's nonblocking accumulates apart when they take no lock.
    pub overlap: Overlap,
}

/// The release of an exclusive lock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ExclusiveRelease {
    /// It subtracts what it added.
    #[default]
    Subtract,
    /// It swaps in zero, whatever readers have added meanwhile.
    StoreZero,
}

/// The lock type in the record of a `NoCheck` lock, which decides on the accumulate lock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NoCheckType {
    /// The type that was asked for.
    #[default]
    Recorded,
    /// Whatever the heap held, which the schedule decides. Zero means exclusive.
    Uninitialised,
    /// It is never trusted, so accumulates always take their lock.
    Ignored,
}

/// Hardware atomics and the accumulate lock.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum HardwareAtomics {
    /// Fetch-and-op and compare-and-swap use them, inside the lock.
    #[default]
    UnderLock,
    /// Those two use them without it.
    FetchesSkipLock,
    /// Every one-element accumulate that can uses them without it. This is the hint
    /// `acc_single_intrinsic`, by which the program promises to issue no other kind.
    SingleIntrinsic,
}

/// A get-accumulate with `MPI_REPLACE`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum GetAccumulate {
    /// A flush.
    #[default]
    FlushBetween,
    /// Nothing.
    BackToBack,
}

/// The flush at the end of a blocking accumulate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TrailingFlush {
    /// Always.
    #[default]
    Always,
    /// Only to free a bounce buffer, which `MPI_REPLACE` does not have.
    ForBounceBuffer,
    /// Never. No release did this.
    Never,
}

/// The software accumulate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum AccumulateMode {
    /// It gets, combines and puts inside the call.
    #[default]
    Blocking,
    /// It starts the get, and later progress does the rest. Never on a dynamic window.
    Nonblocking,
}

/// Overlapping nonblocking accumulates of one origin.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Overlap {
    /// A table of the address ranges in flight, and a flush when a new one meets any.
    #[default]
    Tracked,
    /// A flush before each.
    AlwaysFlush,
    /// Nothing.
    Ignored,
}
