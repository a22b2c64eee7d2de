//! What a program does to memory by itself, and which of that memory its windows expose.

use std::ops::Range;

use super::ContextId;

/// Loads or stores of one rank, at one place in its code.
#[derive(Debug, Clone)]
pub struct LocalAccess {
    /// What it does.
    pub kind: LocalKind,
    /// The addresses.
    pub bytes: Range<u64>,
    /// The address of its code, or 0 if it has none.
    pub site: u64,
}

/// What a [`LocalAccess`] does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LocalKind {
    /// It reads.
    Load,
    /// It reads through a `volatile` or an atomic, as a loop that polls does.
    VolatileLoad,
    /// It writes.
    Store,
    /// It gives the memory back.
    Free,
}

impl LocalKind {
    /// What a finding calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Load | Self::VolatileLoad => "load",
            Self::Store => "store",
            Self::Free => "free",
        }
    }
}

/// Memory that a rank has put into a window.
#[derive(Debug, Clone)]
pub struct Exposure {
    /// The window.
    pub window: ContextId,
    /// The addresses.
    pub bytes: Range<u64>,
    /// Of a shared window: where this rank has mapped the parts of all.
    pub segment: Option<Range<u64>>,
}
