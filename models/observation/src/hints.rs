//! The info hints by which a program gives up a guarantee on its accumulates.

use super::Operation;

/// A window's `accumulate_ordering` and `accumulate_ops`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct AccumulateHints {
    /// Whether the order is waived, by what the later does and then the earlier: read or write.
    pub unordered: [[bool; 2]; 2],
    /// Whether accumulates that meet all have one operation, and not `MPI_NO_OP` besides.
    pub same_op: bool,
}

impl Operation {
    /// Whether MPI has it take effect after `earlier`, of the same origin, on an element of both.
    pub fn must_follow(&self, earlier: &Self) -> bool {
        let deeds = |it: &Self| {
            let deeds = [it.result().is_some(), it.source().is_some()];
            (0..2).filter(move |&deed| deeds[deed])
        };
        let is_kept = |later: usize| deeds(earlier).any(|it| !self.hints.unordered[later][it]);
        self.is_atomic() && earlier.is_atomic() && deeds(self).any(is_kept)
    }
}
