//! The judges of a run. They depend on [`rankle_observation`] and on nothing else of rankle, so they
//! hold for a protocol that has not been written yet. They keep no copy of any window.

mod atomicity;
mod completion;
mod deadline;
mod early_access;
mod epochs;
mod exclusion;
mod excuse;
mod hang;
mod locks;
mod matching;
mod origin_buffer;
mod program;
mod progress;
mod registration;
mod stall;
mod waits;

use std::ops::Range;

use rankle_observation::{
    Blame, Finding, FindingKind, Judgement, Observation, Observer, Peek, Rank, Standstill,
};

use atomicity::Atomicity;
use completion::Completion;
use epochs::Epochs;
use exclusion::Exclusion;
use locks::Locks;
use matching::Matching;
use origin_buffer::OriginBuffers;
use program::ProgramCheckers;
use progress::Progress;
use registration::Registrations;
use waits::Waits;

/// How much is seen of a program that is to be held to all of MPI's rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    /// Its calls and their arguments, and which message each receive takes.
    Whole,
    /// Its one-sided calls, and of any other only that it is made.
    Calls,
}

/// Every checker.
pub struct Checkers {
    epochs: Epochs,
    waits: Waits,
    progress: Progress,
    matching: Matching,
    locks: Locks,
    origin_buffers: OriginBuffers,
    completion: Completion,
    atomicity: Atomicity,
    exclusion: Exclusion,
    registrations: Registrations,
    program: Option<Box<ProgramCheckers>>,
}

impl Checkers {
    /// For a job of so many ranks. With a `sight`, they also look for races, and for breaches of the
    /// rules that take more than a call's name to check.
    pub fn new(ranks: u32, sight: Option<Sight>) -> Self {
        Self {
            epochs: Epochs::default(),
            waits: Waits::new(ranks),
            progress: Progress::new(ranks),
            matching: Matching::default(),
            locks: Locks::default(),
            origin_buffers: OriginBuffers::default(),
            completion: Completion::default(),
            atomicity: Atomicity::default(),
            exclusion: Exclusion::default(),
            registrations: Registrations::default(),
            program: sight.map(|sight| Box::new(ProgramCheckers::new(ranks, sight))),
        }
    }
}

impl Observer for Checkers {
    fn observe(&mut self, observation: Observation<'_>, memory: &dyn Peek, into: &mut Judgement) {
        let findings = &mut into.findings;
        self.epochs.observe(observation);
        findings.extend(self.waits.observe(observation));
        findings.extend(self.registrations.observe(observation));
        self.progress.observe(observation);
        self.matching.observe(observation, &self.epochs, findings);
        findings.extend(self.locks.observe(observation));
        let is_news =
            |it: &Finding| !self.program.as_ref().is_some_and(|all| all.has_raced(it.calls[0]));
        findings.extend(self.origin_buffers.observe(observation, memory).filter(is_news));
        if let Observation::Effect(effect) = observation
            && let Some(epoch) = self.completion.epoch_of(effect.operation)
        {
            findings.extend(early_access::check(effect, epoch, &self.epochs));
        }
        self.completion.observe(observation, &self.epochs, findings);
        self.atomicity.observe(observation, findings);
        findings.extend(self.exclusion.observe(observation));
        findings.extend(stall::check(observation, &self.waits));
        if let Some(mut program) = self.program.take() {
            // What the program has done wrong at this instant explains whatever else has gone wrong at it.
            let others = std::mem::take(&mut into.findings);
            program.observe(observation, self, into);
            into.findings.extend(others);
            self.program = Some(program);
        }
    }

    fn standstill(&self, rank: Rank) -> Standstill {
        self.progress.standstill(rank)
    }

    fn fewest_cycles(&self) -> Option<u32> {
        self.progress.fewest_cycles()
    }

    fn watched(&self, rank: Rank) -> &[Range<u64>] {
        self.program.as_ref().map_or(&[], |program| program.watched(rank))
    }

    fn diagnose_hang(&self) -> Option<Finding> {
        hang::diagnose(self)
    }
}

/// Whoever first breaks a rule of MPI is to blame for what follows: an erroneous program is owed
/// nothing, and a program that has been given wrong data cannot be held to account. A wrong value
/// is the runtime's doing if the runtime was first, even if it was caught only later.
pub fn assign_blame(findings: &mut [Finding]) {
    let is_rule = |kind| {
        matches!(
            kind,
            FindingKind::ProgramError | FindingKind::DataRace | FindingKind::StaleRegistration
        )
    };
    // A stall loses time and nothing else.
    let mut breaches: Vec<_> =
        findings.iter_mut().filter(|it| it.kind != FindingKind::Stall).collect();
    let first = breaches.iter().find(|it| is_rule(it.kind) || it.blame == Blame::Runtime);
    if let Some(culprit) = first.map(|first| first.blame) {
        breaches.iter_mut().for_each(|finding| finding.blame = culprit);
    }
}
