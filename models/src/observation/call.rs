//! MPI calls, as seen from outside the runtime.

use std::fmt;
use std::rc::Rc;

use super::{Group, Operation, Rank};

/// One MPI call of one rank. `MPI_Init` is call 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct CallId {
    /// Who called.
    pub rank: Rank,
    /// Which of its calls this is.
    pub ordinal: u32,
}

impl CallId {
    /// The subject of this call's records in a trace.
    pub fn subject(self) -> u64 {
        u64::from(self.rank.0) << 32 | u64::from(self.ordinal)
    }
}

/// Tells communicators and windows apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ContextId(pub(crate) u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Envelope {
    pub(crate) context: ContextId,
    pub(crate) from: Rank,
    pub(crate) to: Rank,
    pub(crate) tag: u32,
}

#[derive(Debug, Clone)]
pub(crate) enum Call {
    Init,
    Send(Envelope),
    /// A wildcard is `None`.
    Recv {
        context: ContextId,
        from: Option<Rank>,
        tag: Option<u32>,
    },
    Collective(Collective, ContextId, Group),
    Access(Rc<Operation>),
    /// With the group of the epoch that the call opens or closes.
    Pscw(Pscw, ContextId, Group),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Collective {
    Barrier,
    Allreduce,
    WinCreate,
    WinAllocate,
    WinFence,
    WinFree,
    Finalize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pscw {
    Post,
    Start,
    Complete,
    Wait,
}

impl Collective {
    pub(crate) fn function(self) -> &'static str {
        match self {
            Self::Barrier => "MPI_Barrier",
            Self::Allreduce => "MPI_Allreduce",
            Self::WinCreate => "MPI_Win_create",
            Self::WinAllocate => "MPI_Win_allocate",
            Self::WinFence => "MPI_Win_fence",
            Self::WinFree => "MPI_Win_free",
            Self::Finalize => "MPI_Finalize",
        }
    }
}

impl Pscw {
    pub(crate) fn function(self) -> &'static str {
        match self {
            Self::Post => "MPI_Win_post",
            Self::Start => "MPI_Win_start",
            Self::Complete => "MPI_Win_complete",
            Self::Wait => "MPI_Win_wait",
        }
    }
}

impl Call {
    pub(crate) fn function(&self) -> &'static str {
        match self {
            Self::Init => "MPI_Init",
            Self::Send(_) => "MPI_Send",
            Self::Recv { .. } => "MPI_Recv",
            Self::Collective(collective, ..) => collective.function(),
            Self::Access(operation) => operation.function,
            Self::Pscw(step, ..) => step.function(),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.function())?;
        match self {
            Self::Send(envelope) => write!(out, " to {}", envelope.to),
            Self::Recv { from: Some(from), .. } => write!(out, " from {from}"),
            Self::Access(operation) => {
                write!(out, " of {} bytes on {}", operation.len(), operation.target)
            }
            _ => Ok(()),
        }
    }
}
