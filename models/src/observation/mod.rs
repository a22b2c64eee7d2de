//! Everything that a checker may see: MPI calls, and memory effects tagged with the operation
//! that caused them. No setting of any protocol appears here.

mod call;
mod element;
mod finding;
mod group;
mod layout;
mod operation;
mod reduce;

pub use call::CallId;
pub(crate) use call::{Call, Collective, ContextId, Envelope, Pscw};
pub use element::Element;
pub use finding::{Blame, Finding, FindingKind};
pub use group::{Group, Rank};
pub use layout::{Address, Buffer, Layout, Run};
pub(crate) use operation::Epoch;
pub use operation::{Operation, OperationKind};
pub use reduce::ReduceOp;

/// One thing that happened.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Observation<'a> {
    /// A rank entered a valid MPI call.
    Enter(CallId, &'a Call),
    /// The call returned success.
    Return(CallId, &'a Call),
    /// A receive took this message.
    Matched(Envelope),
    Effect(&'a Effect<'a>),
    /// An operation touched application memory that is not mapped.
    Fault(&'a Operation, Rank),
}

/// A read or write of application memory on behalf of a one-sided operation.
#[derive(Debug)]
pub(crate) struct Effect<'a> {
    pub(crate) operation: &'a Operation,
    /// Whose memory it is.
    pub(crate) rank: Rank,
    pub(crate) address: Address,
    pub(crate) before: &'a [u8],
    /// What a write left there. A read has none.
    pub(crate) after: Option<&'a [u8]>,
}

/// Watches a run, and adds to `findings` when a rule is broken.
pub(crate) trait Observer {
    fn observe(&mut self, observation: Observation<'_>, findings: &mut Vec<Finding>);

    /// Nothing can run any more. If a rank is still inside a call, says why.
    fn diagnose_hang(&self) -> Option<Finding>;
}

/// Which of an operation's buffers an effect touched, and where in its packed data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Touch {
    SourceRead,
    ResultWrite(u64),
    TargetRead(u64),
    TargetWrite(u64),
    /// None of them.
    Stray,
}

impl Effect<'_> {
    pub(crate) fn len(&self) -> u64 {
        self.before.len() as u64
    }

    pub(crate) fn touch(&self) -> Touch {
        let operation = self.operation;
        let within = |rank: Rank, buffer: Option<&Buffer>| {
            buffer.filter(|_| rank == self.rank)?.locate(self.address, self.len())
        };
        let target = within(operation.target, Some(&operation.target_buffer));
        let touch = if self.after.is_some() {
            let result = || within(operation.origin(), operation.result()).map(Touch::ResultWrite);
            target.filter(|_| operation.source().is_some()).map(Touch::TargetWrite).or_else(result)
        } else {
            let source = within(operation.origin(), operation.source());
            source.map(|_| Touch::SourceRead).or(target.map(Touch::TargetRead))
        };
        touch.unwrap_or(Touch::Stray)
    }
}
