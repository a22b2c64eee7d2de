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
mod progress;
mod registration;
mod stall;
mod waits;

use rankle_observation::{Blame, Finding, FindingKind, Observation, Observer, Peek, Rank};

use atomicity::Atomicity;
use completion::Completion;
use epochs::Epochs;
use exclusion::Exclusion;
use locks::Locks;
use matching::Matching;
use origin_buffer::OriginBuffers;
use progress::Progress;
use registration::Registrations;
use waits::Waits;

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
}

impl Checkers {
    /// For a job of so many ranks.
    pub fn new(ranks: u32) -> Self {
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
        }
    }
}

impl Observer for Checkers {
    fn observe(
        &mut self,
        observation: Observation<'_>,
        memory: &dyn Peek,
        findings: &mut Vec<Finding>,
    ) {
        self.epochs.observe(observation);
        findings.extend(self.waits.observe(observation));
        findings.extend(self.registrations.observe(observation));
        self.progress.observe(observation);
        self.matching.observe(observation, &self.epochs, findings);
        findings.extend(self.locks.observe(observation));
        findings.extend(self.origin_buffers.observe(observation, memory));
        if let Observation::Effect(effect) = observation
            && let Some(epoch) = self.completion.epoch_of(effect.operation)
        {
            findings.extend(early_access::check(effect, epoch, &self.epochs));
        }
        self.completion.observe(observation, &self.epochs, findings);
        self.atomicity.observe(observation, findings);
        findings.extend(self.exclusion.observe(observation));
        findings.extend(stall::check(observation, &self.waits));
    }

    fn futile_rounds(&self, rank: Rank) -> u32 {
        self.progress.futile_rounds(rank)
    }

    fn diagnose_hang(&self) -> Option<Finding> {
        hang::diagnose(self)
    }
}

/// Whoever first breaks a rule of MPI is to blame for what follows: an erroneous program is owed
/// nothing, and a program that has been given wrong data cannot be held to account. A wrong value
/// is the runtime's doing if the runtime was first, even if it was caught only later.
pub fn assign_blame(findings: &mut [Finding]) {
    let is_rule = |kind| matches!(kind, FindingKind::ProgramError | FindingKind::StaleRegistration);
    // A stall loses time and nothing else.
    let mut breaches: Vec<_> =
        findings.iter_mut().filter(|it| it.kind != FindingKind::Stall).collect();
    let first = breaches.iter().find(|it| is_rule(it.kind) || it.blame == Blame::Runtime);
    if let Some(culprit) = first.map(|first| first.blame) {
        breaches.iter_mut().for_each(|finding| finding.blame = culprit);
    }
}
