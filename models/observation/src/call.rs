//! MPI calls, as seen from outside the runtime.

use std::fmt;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Group, Operation, Rank, ThreadId};

/// One MPI call of one rank. `MPI_Init` is call 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId {
    /// Who called.
    pub rank: Rank,
    /// Which of its calls this is.
    pub ordinal: u32,
    /// The number of the thread that made it.
    pub thread: u8,
}

impl CallId {
    /// Whether it is `MPI_Init`.
    pub fn is_init(self) -> bool {
        self.ordinal == 1
    }

    /// The thread that made it.
    pub fn caller(self) -> ThreadId {
        ThreadId { rank: self.rank, number: self.thread }
    }

    /// The subject of this call's records in a trace.
    pub fn subject(self) -> u64 {
        u64::from(self.rank.0) << 32 | u64::from(self.ordinal)
    }
}

/// Tells communicators and windows apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContextId(pub u32);

/// What a message is matched by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Envelope {
    /// Its communicator.
    pub context: ContextId,
    /// Its sender.
    pub from: Rank,
    /// Its receiver.
    pub to: Rank,
    /// Its tag.
    pub tag: u32,
}

/// An `MPI_MODE_*` assertion: a promise that lets a synchronisation call do less.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Assertion {
    /// The matching call needs no handshake.
    NoCheck,
    /// The window was not stored to since the last synchronisation.
    NoStore,
    /// The window will not be updated until the next synchronisation.
    NoPut,
    /// This fence completes no operation.
    NoPrecede,
    /// No operation follows this fence.
    NoSucceed,
}

impl fmt::Display for Assertion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "MPI_MODE_{}", format!("{self:?}").to_uppercase())
    }
}

/// The kind of a lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::exhaustive_enums, reason = "MPI has these two")]
pub enum LockType {
    /// `MPI_LOCK_SHARED`.
    Shared,
    /// `MPI_LOCK_EXCLUSIVE`.
    Exclusive,
}

/// How far a flush completes operations.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "MPI has these two")]
pub enum Flush {
    /// At the origin.
    Local,
    /// At the target too.
    Remote,
}

/// A passive-target epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lock {
    /// The call that opened it.
    pub call: CallId,
    /// The window that it is on.
    pub window: ContextId,
    /// `None` for `MPI_Win_lock_all`.
    pub target: Option<Rank>,
    /// Shared or exclusive.
    pub kind: LockType,
    /// Whether the call asserted `MPI_MODE_NOCHECK`.
    pub no_check: bool,
}

/// A valid call, with the arguments that concern other ranks.
#[derive(Debug, Clone)]
pub enum Call {
    /// One that concerns no other rank, by the name of its function.
    Local(&'static str),
    /// One that may wait for another thread of the rank, with what that has to do.
    Thread(&'static str, &'static str),
    /// A send of any mode, by the name of its function.
    Send(&'static str, Envelope),
    /// A receive or a probe. A wildcard is `None`.
    Recv {
        /// The name of its function.
        function: &'static str,
        /// Its communicator.
        context: ContextId,
        /// The sender that it waits for.
        from: Option<Rank>,
        /// The tag that it waits for.
        tag: Option<u32>,
    },
    /// With its communicator or window, and the members of that.
    Collective(Collective, ContextId, Group),
    /// A put, a get or an accumulate.
    Access(Rc<Operation>),
    /// A wait or a test for any one of the requests that these calls made.
    Await(&'static str, Rc<[Call]>),
    /// A wait for all of them.
    AwaitAll(&'static str, Rc<[Call]>),
    /// With the group of the epoch that the call opens or closes.
    Pscw(Pscw, ContextId, Group),
    /// It opens this epoch.
    Lock(Lock),
    /// It closes this epoch.
    Unlock(Lock),
    /// `None` flushes every target.
    Flush(Flush, ContextId, Option<Rank>),
    /// `MPI_Win_sync`.
    WinSync(ContextId),
}

/// Which collective a call is.
#[expect(missing_docs, reason = "each name says it all")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Collective {
    WinCreate,
    WinAllocate,
    WinAllocateShared,
    WinCreateDynamic,
    WinFence,
    WinFree,
    Finalize,
    /// Any other, by its function, with its root if it has one.
    Named(&'static str, Option<u32>),
}

/// A call of general active-target synchronisation.
#[expect(missing_docs, reason = "each name says it all")]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pscw {
    Post {
        no_check: bool,
    },
    Start {
        no_check: bool,
    },
    Complete,
    /// `MPI_Win_wait` or `MPI_Win_test`.
    Wait(&'static str),
}

impl Collective {
    /// The name of its function.
    pub fn function(self) -> &'static str {
        match self {
            Self::WinCreate => "MPI_Win_create",
            Self::WinAllocate => "MPI_Win_allocate",
            Self::WinAllocateShared => "MPI_Win_allocate_shared",
            Self::WinCreateDynamic => "MPI_Win_create_dynamic",
            Self::WinFence => "MPI_Win_fence",
            Self::WinFree => "MPI_Win_free",
            Self::Finalize => "MPI_Finalize",
            Self::Named(function, _) => function,
        }
    }
}

impl fmt::Display for Collective {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(function, Some(root)) => write!(out, "{function} with root {root}"),
            _ => out.write_str(self.function()),
        }
    }
}

impl Lock {
    /// The name of the function that opened it.
    pub fn function(&self) -> &'static str {
        if self.target.is_some() { "MPI_Win_lock" } else { "MPI_Win_lock_all" }
    }
}

impl Flush {
    /// The name of the function that flushes `target`, or every target.
    pub fn function(self, target: Option<impl Sized>) -> &'static str {
        match (self, target) {
            (Self::Local, Some(_)) => "MPI_Win_flush_local",
            (Self::Local, None) => "MPI_Win_flush_local_all",
            (Self::Remote, Some(_)) => "MPI_Win_flush",
            (Self::Remote, None) => "MPI_Win_flush_all",
        }
    }
}

impl fmt::Display for LockType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if *self == Self::Shared { "shared" } else { "exclusive" })
    }
}

impl Call {
    /// Whether it is an operation on a window, or synchronises one.
    pub fn is_one_sided(&self) -> bool {
        match self {
            Self::Local(_) | Self::Thread(..) | Self::WinSync(_) => false,
            Self::Send(..) | Self::Recv { .. } => false,
            Self::Await(_, requests) | Self::AwaitAll(_, requests) => {
                requests.iter().any(Self::is_one_sided)
            }
            Self::Collective(kind, ..) => {
                matches!(kind, Collective::WinFence | Collective::WinFree)
            }
            _ => true,
        }
    }

    /// The window that it synchronises, if any.
    pub fn synchronises(&self) -> Option<ContextId> {
        match *self {
            Self::Collective(Collective::WinFence, window, _)
            | Self::Pscw(_, window, _)
            | Self::Lock(Lock { window, .. })
            | Self::Unlock(Lock { window, .. })
            | Self::Flush(_, window, _)
            | Self::WinSync(window) => Some(window),
            _ => None,
        }
    }

    /// Whether it is a receive or a probe that takes `message`, or waits for one that does.
    pub fn takes(&self, message: &Envelope) -> bool {
        match *self {
            Self::Await(_, ref requests) | Self::AwaitAll(_, ref requests) => {
                requests.iter().any(|request| request.takes(message))
            }
            Self::Recv { context, from, tag, .. } => {
                context == message.context && message.fits(from, tag)
            }
            _ => false,
        }
    }

    /// The name of its function.
    pub fn function(&self) -> &'static str {
        match self {
            Self::Local(function)
            | Self::Thread(function, _)
            | Self::Await(function, _)
            | Self::AwaitAll(function, _)
            | Self::Send(function, _)
            | Self::Recv { function, .. }
            | Self::Pscw(Pscw::Wait(function), ..) => function,
            Self::Collective(collective, ..) => collective.function(),
            Self::Access(operation) => operation.function,
            Self::Pscw(Pscw::Post { .. }, ..) => "MPI_Win_post",
            Self::Pscw(Pscw::Start { .. }, ..) => "MPI_Win_start",
            Self::Pscw(Pscw::Complete, ..) => "MPI_Win_complete",
            Self::Lock(lock) => lock.function(),
            Self::Unlock(Lock { target: Some(_), .. }) => "MPI_Win_unlock",
            Self::Unlock(_) => "MPI_Win_unlock_all",
            Self::Flush(depth, _, target) => depth.function(*target),
            Self::WinSync(_) => "MPI_Win_sync",
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.function())?;
        match self {
            Self::Send(_, envelope) => write!(out, " to {}", envelope.to),
            Self::Recv { from: Some(from), .. } => write!(out, " from {from}"),
            Self::Recv { from: None, .. } => out.write_str(" from MPI_ANY_SOURCE"),
            Self::Access(operation) => {
                write!(out, " of {} bytes on {}", operation.len(), operation.target)?;
                let op = operation.kind.op().filter(|_| operation.compare().is_none());
                op.map_or(Ok(()), |op| write!(out, ", with {op}"))
            }
            Self::Lock(lock) => {
                if let Some(target) = lock.target {
                    write!(out, ", {}, on {target}", lock.kind)?;
                }
                out.write_str(if lock.no_check { " with MPI_MODE_NOCHECK" } else { "" })
            }
            Self::Unlock(Lock { target: Some(target), .. }) | Self::Flush(_, _, Some(target)) => {
                write!(out, " on {target}")
            }
            _ => Ok(()),
        }
    }
}
