//! One-sided operations.

use std::fmt;

use super::{Buffer, CallId, ContextId, Rank};

/// What an operation does, with the buffers that it uses at the origin.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum OperationKind {
    /// Copies `origin` into the target's window.
    Put {
        /// The data.
        origin: Buffer,
    },
    /// Copies from the target's window into `result`.
    Get {
        /// Where the data goes.
        result: Buffer,
    },
}

/// The kind of access epoch that an operation was issued in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Epoch {
    Fence,
    Start,
}

/// A one-sided call whose arguments have been found valid.
#[derive(Debug)]
#[non_exhaustive]
pub struct Operation {
    /// The call that issued it.
    pub call: CallId,
    /// What it does.
    pub kind: OperationKind,
    /// The target's rank in the window.
    pub target_rank: u32,
    /// The target's displacement, in its own unit.
    pub displacement: u64,
    /// The bytes that MPI says it touches there. A faithful protocol takes only the layout from
    /// here, and works the address out from what it knows of the peer.
    pub target_buffer: Buffer,
    pub(crate) function: &'static str,
    pub(crate) window: ContextId,
    pub(crate) target: Rank,
    pub(crate) epoch: Epoch,
}

impl Operation {
    pub(crate) fn origin(&self) -> Rank {
        self.call.rank
    }

    pub(crate) fn len(&self) -> u64 {
        self.target_buffer.layout.len()
    }

    /// The buffer whose contents go to the target.
    pub(crate) fn source(&self) -> Option<&Buffer> {
        match &self.kind {
            OperationKind::Put { origin } => Some(origin),
            OperationKind::Get { .. } => None,
        }
    }

    /// The buffer that receives the target's data.
    pub(crate) fn result(&self) -> Option<&Buffer> {
        match &self.kind {
            OperationKind::Put { .. } => None,
            OperationKind::Get { result } => Some(result),
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}'s {}", self.origin(), self.function)
    }
}
