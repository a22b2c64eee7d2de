//! One-sided operations.

use std::fmt;

use super::{AccumulateHints, Buffer, CallId, ContextId, Lock, Rank, ReduceOp};

/// What an operation does, with the buffers that it uses at the origin.
#[derive(Debug, Clone)]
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
    /// Combines `origin` into the target's window, each element atomically.
    Accumulate {
        /// The operands.
        origin: Buffer,
        /// How they are combined.
        op: ReduceOp,
    },
    /// An accumulate that also fetches the old values.
    GetAccumulate {
        /// The operands. `NoOp` ignores them.
        origin: Buffer,
        /// Where the old values go.
        result: Buffer,
        /// How they are combined.
        op: ReduceOp,
    },
    /// A get-accumulate of one element.
    FetchAndOp {
        /// The operand. `NoOp` ignores it.
        origin: Buffer,
        /// Where the old value goes.
        result: Buffer,
        /// How they are combined.
        op: ReduceOp,
    },
    /// Replaces one element if it has a given value.
    CompareAndSwap {
        /// The new value.
        origin: Buffer,
        /// The value that it must have.
        compare: Buffer,
        /// Where the old value goes.
        result: Buffer,
    },
}

impl OperationKind {
    /// The buffer whose contents go to the target.
    pub fn source(&self) -> Option<&Buffer> {
        match self {
            Self::Get { .. }
            | Self::GetAccumulate { op: ReduceOp::NoOp, .. }
            | Self::FetchAndOp { op: ReduceOp::NoOp, .. } => None,
            Self::Put { origin }
            | Self::Accumulate { origin, .. }
            | Self::GetAccumulate { origin, .. }
            | Self::FetchAndOp { origin, .. }
            | Self::CompareAndSwap { origin, .. } => Some(origin),
        }
    }

    /// The buffer that receives the target's data.
    pub fn result(&self) -> Option<&Buffer> {
        match self {
            Self::Put { .. } | Self::Accumulate { .. } => None,
            Self::Get { result }
            | Self::GetAccumulate { result, .. }
            | Self::FetchAndOp { result, .. }
            | Self::CompareAndSwap { result, .. } => Some(result),
        }
    }

    /// The buffer that a compare-and-swap compares with.
    pub fn compare(&self) -> Option<&Buffer> {
        if let Self::CompareAndSwap { compare, .. } = self { Some(compare) } else { None }
    }

    /// How an accumulate of any form combines. A compare-and-swap replaces, if it does anything.
    pub fn op(&self) -> Option<ReduceOp> {
        match *self {
            Self::Put { .. } | Self::Get { .. } => None,
            Self::Accumulate { op, .. }
            | Self::GetAccumulate { op, .. }
            | Self::FetchAndOp { op, .. } => Some(op),
            Self::CompareAndSwap { .. } => Some(ReduceOp::Replace),
        }
    }
}

/// The kind of access epoch that an operation was issued in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Epoch {
    /// Between two calls of `MPI_Win_fence`.
    Fence,
    /// After `MPI_Win_start`.
    Start,
    /// Under a lock.
    Lock(Lock),
}

/// A one-sided call whose arguments have been found valid.
#[derive(Debug)]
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
    /// The name of its function.
    pub function: &'static str,
    /// The window that it is on.
    pub window: ContextId,
    /// The target's rank in `MPI_COMM_WORLD`.
    pub target: Rank,
    /// The epoch that it was issued in.
    pub epoch: Epoch,
    /// Which of its memory effects are observed.
    pub coverage: Coverage,
    /// What the origin has promised of its window's accumulates.
    pub hints: AccumulateHints,
}

/// Which of an operation's memory effects are observed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// Every one.
    Whole,
    /// Those of a NIC. A real library's own copies cannot be seen, and nor can it be told which of
    /// its other buffers are for this operation.
    Nic,
}

#[expect(clippy::len_without_is_empty, reason = "it is a size, and not a collection")]
impl Operation {
    /// Whether it has a request, by which it can be completed alone.
    pub fn has_request(&self) -> bool {
        matches!(self.function, "MPI_Rput" | "MPI_Rget" | "MPI_Raccumulate" | "MPI_Rget_accumulate")
    }

    /// The rank that issued it.
    pub fn origin(&self) -> Rank {
        self.call.rank
    }

    /// How many bytes of the window it names.
    pub fn len(&self) -> u64 {
        self.target_buffer.layout.len()
    }

    /// The buffer that it sends, if any.
    pub fn source(&self) -> Option<&Buffer> {
        self.kind.source()
    }

    /// The buffer that it fetches into, if any.
    pub fn result(&self) -> Option<&Buffer> {
        self.kind.result()
    }

    /// The value that it expects, if it is a compare-and-swap.
    pub fn compare(&self) -> Option<&Buffer> {
        self.kind.compare()
    }

    /// Whether it is an accumulate of any form.
    pub fn is_atomic(&self) -> bool {
        self.kind.op().is_some()
    }

    /// Whether it writes to the target whatever it finds there.
    pub fn must_write(&self) -> bool {
        self.source().is_some() && self.compare().is_none()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}'s {}", self.origin(), self.function)
    }
}
