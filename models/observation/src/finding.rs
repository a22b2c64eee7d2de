//! What a run can be found guilty of.

use std::fmt;

use rankle_sim_core::RecordId;
use serde::{Deserialize, Serialize};

use super::{CallId, Place, Rank};

/// The family of rules that was broken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FindingKind {
    /// A synchronisation call returned before an operation that it covers was complete.
    IncompleteAtSync,
    /// An operation reached a window before its epoch opened.
    EarlyAccess,
    /// Accumulates lost an update, fetched a wrong value or ran out of order.
    Atomicity,
    /// Accesses under conflicting locks overlapped.
    LockExclusion,
    /// A transfer used a registration whose pages had been unmapped.
    StaleRegistration,
    /// The runtime refused a valid call, or aborted.
    RuntimeError,
    /// Two accesses conflict, and MPI does not order them.
    DataRace,
    /// The program broke an MPI rule.
    ProgramError,
    /// The program's own check failed, or it exited with a status other than 0.
    WrongValue,
    /// Nothing can run, and some rank has not finished.
    Deadlock,
    /// Some rank retries or polls for ever, and none gets anywhere.
    Livelock,
    /// A rank never gets a lock, because ranks that wait for it keep taking that lock.
    Starvation,
    /// A call went on only after a time-out had expired.
    Stall,
    /// A rank of a C program died of a signal, or a rank received into memory that cannot be written.
    Crash,
    /// A rank printed something else than under the nominal schedule, and was to print the same.
    OutputDiffers,
}

impl FindingKind {
    /// Every kind.
    pub const ALL: [Self; 15] = [
        Self::IncompleteAtSync,
        Self::EarlyAccess,
        Self::Atomicity,
        Self::LockExclusion,
        Self::StaleRegistration,
        Self::RuntimeError,
        Self::DataRace,
        Self::ProgramError,
        Self::WrongValue,
        Self::Deadlock,
        Self::Livelock,
        Self::Starvation,
        Self::Stall,
        Self::Crash,
        Self::OutputDiffers,
    ];

    /// Its name in reports, such as `incomplete-at-sync`.
    pub fn name(self) -> &'static str {
        match self {
            Self::IncompleteAtSync => "incomplete-at-sync",
            Self::EarlyAccess => "early-access",
            Self::Atomicity => "atomicity",
            Self::LockExclusion => "lock-exclusion",
            Self::StaleRegistration => "stale-registration",
            Self::RuntimeError => "runtime-error",
            Self::DataRace => "data-race",
            Self::ProgramError => "program-error",
            Self::WrongValue => "wrong-value",
            Self::Deadlock => "deadlock",
            Self::Livelock => "livelock",
            Self::Starvation => "starvation",
            Self::Stall => "stall",
            Self::Crash => "crash",
            Self::OutputDiffers => "output-differs",
        }
    }

    /// Whether the job could not finish.
    pub fn is_hang(self) -> bool {
        matches!(self, Self::Deadlock | Self::Livelock | Self::Starvation)
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

/// Whose fault a finding is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Blame {
    /// The MPI library or what lies beneath it.
    Runtime,
    /// The application.
    Program,
    /// It could be either.
    Unknown,
}

impl Blame {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Runtime => "runtime",
            Self::Program => "program",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for Blame {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

/// What keeps a program from being simulated any further. It is no finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Obstacle {
    /// A rank went too long without calling MPI.
    Spin,
    /// A rank called a function that is not implemented.
    Unsupported,
    /// The host could not run it.
    Host,
    /// It asked for more than rankle can simulate, such as a larger buffer.
    Limit,
    /// The run was interrupted.
    Interrupted,
    /// An invariant of rankle's own was broken.
    Internal,
}

/// A load, a store or a `free` in a program's code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CodeSite {
    /// Who made it.
    pub rank: Rank,
    /// Which of the three it is.
    pub deed: &'static str,
    /// The address of its code.
    pub address: u64,
    /// The address of the data at fault, if that is known.
    pub data: Option<u64>,
}

/// One broken rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The family of the rule.
    pub kind: FindingKind,
    /// Whose fault it is.
    pub blame: Blame,
    /// What happened, in one sentence.
    pub message: String,
    /// The MPI function at fault, or empty. With the kind and blame, it groups findings across runs.
    pub function: &'static str,
    /// The calls involved.
    pub calls: Vec<CallId>,
    /// The program's own accesses that are involved.
    pub sites: Vec<CodeSite>,
    /// Where those calls and accesses are, in a program with debug information.
    pub places: Vec<Place>,
    /// The object, in a trace, of the runtime's word that is involved, if one is.
    pub object: Option<u64>,
    /// Where the trace, if one was kept, records the finding.
    pub record: Option<RecordId>,
}

impl Finding {
    /// One that involves no call yet.
    pub fn new(kind: FindingKind, blame: Blame, message: String) -> Self {
        let (function, calls, sites, places, object, record) = Default::default();
        Self { kind, blame, message, function, calls, sites, places, object, record }
    }

    /// The promise that was broken, in a sentence.
    pub fn guarantee(&self) -> String {
        let function =
            if self.function.is_empty() { "a synchronisation call" } else { self.function };
        match self.kind {
            FindingKind::IncompleteAtSync if self.calls.len() > 1 => {
                return format!("Once {function} returns, the operations that it completes have moved all their data.");
            }
            FindingKind::IncompleteAtSync => "An operation moves no data after the call that completes it.",
            FindingKind::EarlyAccess => "No operation touches a window before its owner opens the epoch.",
            FindingKind::Atomicity => "Accumulates are atomic for each element, and one origin's keep their order.",
            FindingKind::LockExclusion => "An exclusive lock keeps every other lock's accesses out.",
            FindingKind::StaleRegistration => "A transfer reaches the pages that are mapped at its address now.",
            FindingKind::RuntimeError => "A valid call succeeds.",
            FindingKind::DataRace => "Conflicting accesses that nothing orders have an undefined result, whatever this run gave.",
            FindingKind::OutputDiffers => "Each rank prints the same under every schedule, as --same-output asks.",
            FindingKind::ProgramError => "A program keeps MPI's rules, or else is promised nothing.",
            FindingKind::WrongValue => "The program's own checks pass under every schedule that MPI allows.",
            FindingKind::Deadlock | FindingKind::Livelock | FindingKind::Starvation => "A call returns once the calls that it depends on have been made.",
            FindingKind::Crash => "The program survives every schedule that MPI allows.",
            FindingKind::Stall => "No correct run needs a time-out to get on.",
        }
        .to_owned()
    }

    /// The program broke a rule of MPI.
    pub fn program_error(message: String) -> Self {
        Self::new(FindingKind::ProgramError, Blame::Program, message)
    }

    /// Names a call involved. The first one named is the one at fault.
    pub fn involving(mut self, call: CallId, function: &'static str) -> Self {
        if self.calls.is_empty() {
            self.function = function;
        }
        self.calls.push(call);
        self
    }
}
