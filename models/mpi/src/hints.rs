//! The info hints by which a program promises something, or gives up a guarantee.

use rankle_observation::AccumulateHints;

/// Those of a communicator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CommHints {
    /// `mpi_assert_no_any_source`.
    pub no_any_source: bool,
    /// `mpi_assert_no_any_tag`.
    pub no_any_tag: bool,
    /// `mpi_assert_exact_length`.
    pub exact_length: bool,
    /// `mpi_assert_allow_overtaking`.
    pub allow_overtaking: bool,
}

/// Those of a window.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct WindowHints {
    /// `no_locks`.
    pub no_locks: bool,
    /// `same_size`.
    pub same_size: bool,
    /// `same_disp_unit`.
    pub same_disp_unit: bool,
    /// `alloc_shared_noncontig`.
    pub noncontiguous: bool,
    /// `accumulate_ordering` and `accumulate_ops`.
    pub accumulates: AccumulateHints,
}
