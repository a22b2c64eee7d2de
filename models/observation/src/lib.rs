//! Everything that a checker may see: MPI calls, memory effects tagged with the operation that
//! caused them, and waits. No setting of any protocol appears here.

mod arguments;
mod call;
mod effect;
mod element;
mod finding;
mod group;
mod hints;
mod layout;
mod local;
mod note;
mod number;
mod observer;
mod operation;
mod pages;
mod place;
mod reduce;
mod vectorised;

use std::fmt;
use std::rc::Rc;

use rankle_sim_core::{Digest, Time};

pub use rankle_sim_core::Map;

pub use arguments::{Arguments, Flow, Match, Reduction, Role, SendMode};
pub use call::{Assertion, CallId, Flush, LockType};
pub use call::{Call, Collective, ContextId, Envelope, Lock, Pscw};
pub use effect::{Effect, Touch};
pub use element::Element;
pub use finding::{Blame, CodeSite, Finding, FindingKind, Obstacle};
pub use group::ThreadId;
pub use group::{Group, Rank};
pub use hints::AccumulateHints;
pub use layout::{Address, Buffer, Layout, Mismatch, Run, Shape, Signature};
pub use local::{Exposure, LocalAccess, LocalKind};
pub use note::{Note, NoteKind};
pub use number::load_integer;
pub use observer::{Judgement, Observer, Pairing, Peek, Standstill, WATCHED_MAX};
pub use operation::{Coverage, Epoch};
pub use operation::{Operation, OperationKind};
pub use pages::{PAGE, PageEvent, RegistrationId, pages_of};
pub use place::{Place, SourceLine};
pub use reduce::ReduceOp;

/// One thing that happened.
#[derive(Debug, Clone, Copy)]
pub enum Observation<'a> {
    /// The next calls of this rank come from this address in its program.
    Calling(Rank, u64),
    /// A rank entered a valid MPI call.
    Enter(CallId, &'a Call),
    /// The call returned success. A test that succeeds returns as the wait that it stands for.
    Return(CallId, &'a Call),
    /// A receive took this message.
    Matched(Match),
    /// A probe found this message.
    Probed(Envelope),
    /// A matched probe has taken the message that it has just found, so no other probe finds that one.
    Held(Envelope),
    /// Part of a message or of a collective has reached a rank.
    Arrived,
    /// The call that has just been entered has these arguments.
    Arguments(CallId, &'a Arguments<'a>),
    /// The synchronisation call that has just been entered asserts this.
    Asserted(CallId, &'a [Assertion]),
    /// What this call started is complete, and the program is about to be told.
    Completed(CallId),
    /// The program will never be told, since the call has failed or its request has been freed.
    Abandoned(CallId),
    /// The send or the receive that this call started has been withdrawn before it was matched.
    Cancelled(CallId, &'a Call),
    /// A rank has loaded, stored or freed.
    Accessed(Rank, &'a LocalAccess),
    /// It is about to make an atomic access at this address with its CPU, or else a memory fence.
    Synchronised(Rank, Option<Address>),
    /// It has put memory into a window.
    Exposed(Rank, &'a Exposure),
    /// It has taken that memory out again.
    Withdrawn(Rank, &'a Exposure),
    /// A rank is ending the job.
    Aborting(Rank),
    /// An operation read or wrote application memory.
    Effect(&'a Effect<'a>),
    /// A NIC is about to be given its first transfer for an operation of [`Coverage::Nic`].
    Offloaded(&'a Rc<Operation>),
    /// A NIC has been given a transfer that will touch so many bytes for such an operation.
    Posted(&'a Operation, Touch, u64),
    /// The library does such an accumulate by atomics that are wider than its elements, so a write need
    /// not be an update of each element that it covers.
    Widened(&'a Operation),
    /// An operation touched application memory that is not mapped.
    Fault(&'a Operation, Rank, Address),
    /// The runtime took one of its own locks.
    Acquired(Rank, LockWord, LockType),
    /// It gave that lock up.
    Released(Rank, LockWord),
    /// It found this value in the word, and will try again.
    Retry(Rank, LockWord, u64),
    /// A call has to wait for a key of another rank's.
    LookingUp(CallId, &'a Lookup),
    /// That wait is over. If a time-out ended it: whose, and after how long.
    LookedUp(CallId, &'a Lookup, Option<(&'static str, Time)>),
    /// The program entered a polling loop.
    PollBegan(ThreadId, Loop<'a>),
    /// That loop went round once.
    PollRound(ThreadId, Round),
    /// That loop is over.
    PollEnded(ThreadId),
    /// The program has been granted `MPI_THREAD_MULTIPLE`.
    ThreadsAdmitted,
    /// The program started a thread.
    ThreadStarted,
    /// One of its threads ended.
    ThreadEnded,
    /// Pages of this rank were pinned, used or given back.
    Pages(Rank, &'a PageEvent),
}

/// A `PMIx_Get`.
#[derive(Debug, Clone)]
pub struct Lookup {
    /// The key that it asks for.
    pub key: Rc<str>,
    /// The rank that is to post the key.
    pub target: Rank,
}

impl fmt::Display for Lookup {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a PMIx_Get of {}'s key {}", self.target, self.key)
    }
}

/// How a polling loop is known.
#[derive(Debug, Clone, Copy)]
pub enum Loop<'a> {
    /// The program says that it waits for this condition.
    Declared(&'a str),
    /// A process has done nothing but poll for a while, last with this. Its loop may be finite, so
    /// only a whole cycle back to the same state counts as a round.
    Inferred(&'a str),
}

/// How a round of a polling loop compares with the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Round {
    /// It saw something new.
    Changed,
    /// It saw just the same.
    Repeated,
    /// It saw the same, but something that is under way may change that.
    Pending,
}

/// A word of the runtime's memory that ranks wait on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LockWord {
    /// Tells words apart. It is a host address, so it must not be shown or ordered by.
    pub identity: usize,
    /// The rank whose memory holds it.
    pub owner: Rank,
    /// What findings call it.
    pub name: &'static str,
}

impl LockWord {
    /// The object of its records in a trace. Words that read alike there share one.
    pub fn object(&self) -> u64 {
        Digest::default().with(self.owner.0.into()).with_bytes(self.name.as_bytes()).into()
    }
}

impl fmt::Display for LockWord {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}'s {}", self.owner, self.name)
    }
}
