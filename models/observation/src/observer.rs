//! What a run asks of its checkers, and what they answer.

use std::ops::Range;

use super::{Buffer, CallId, Finding, Observation, Rank};

/// Lets a checker look at a buffer that a call names.
pub trait Peek {
    /// A hash of its contents.
    fn checksum(&self, rank: Rank, buffer: &Buffer) -> u64;
}

/// What the checkers make of one observation.
#[derive(Default)]
pub struct Judgement {
    /// The rules that it breaks.
    pub findings: Vec<Finding>,
    /// What a story could say of it. Nobody wants any unless this is `Some`.
    pub pairings: Option<Vec<Pairing>>,
}

/// A message that a receive took, or could have taken.
pub struct Pairing {
    /// The call that posted the receive.
    pub receive: CallId,
    /// The call that sent the message.
    pub send: CallId,
    /// Whether the receive has a wildcard.
    pub is_wildcard: bool,
    /// Words that follow the receiver's name.
    pub text: String,
}

/// How long a job has got nowhere, as one rank sees it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Standstill {
    /// How often any rank has got anywhere.
    pub advances: u64,
    /// Whether every thread is in a call or a polling loop.
    pub is_total: bool,
    /// How often the rank has retried or polled since the latest advance.
    pub futile_rounds: u32,
    /// How often since then a lock has gone to another rank, while some rank retried it.
    pub overtakings: u32,
}

/// Watches a run, and says when a rule is broken. `()` is the observer of a run that nobody checks.
pub trait Observer {
    /// Takes in one observation. `memory` is as it is at that instant.
    fn observe(&mut self, observation: Observation<'_>, memory: &dyn Peek, into: &mut Judgement);

    /// How long the job has got nowhere.
    fn standstill(&self, _rank: Rank) -> Standstill {
        Standstill::default()
    }

    /// The fewest times that a loop which was not declared has come back to the same state, since the
    /// latest advance. There is none without such a loop.
    fn fewest_cycles(&self) -> Option<u32> {
        None
    }

    /// Says who waits for what, if any rank does.
    fn diagnose_hang(&self) -> Option<Finding> {
        None
    }

    /// A few ranges that take in all of the rank's memory in which a load or a store could race.
    fn watched(&self, _rank: Rank) -> &[Range<u64>] {
        &[]
    }
}

impl Observer for () {
    fn observe(&mut self, _: Observation<'_>, _: &dyn Peek, _: &mut Judgement) {}
}

/// How many ranges [`Observer::watched`] gives at most.
pub const WATCHED_MAX: usize = 6;
