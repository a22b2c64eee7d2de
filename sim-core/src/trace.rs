//! The causal trace.

use std::num::NonZeroU32;

use crate::{Actor, Time};

/// The position of a record in its trace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(NonZeroU32);

impl RecordId {
    pub(crate) fn new(index: usize) -> Self {
        let number = u32::try_from(index + 1).ok().and_then(NonZeroU32::new);
        Self(number.expect("no host has room for 2^32 records"))
    }

    /// The record's index in [`Summary::trace`](crate::Summary::trace).
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// What sort of thing a record tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecordKind {
    /// The actor began a step.
    Enter,
    /// The actor finished that step.
    Return,
    /// Something happened.
    Event,
    /// The actor set something going, and says from where in its code.
    Post,
    /// An event that read or changed the data that the model is about.
    Access,
    /// The actor came to a conclusion, or left something out, and what follows rests on that.
    Premise,
    /// The actor took a message that the step which is its object sent.
    Match,
    /// The same where it could have taken another, or one of those others.
    WildcardMatch,
    /// The strategy deviated from the nominal schedule.
    Decision,
    /// A rule was broken.
    Finding,
}

/// One thing that happened, and why. Links point to earlier records.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// When.
    pub time: Time,
    /// Who did it.
    pub actor: Actor,
    /// What sort of thing it was.
    pub kind: RecordKind,
    /// The piece of work that it belongs to, in the model's own numbering.
    pub subject: Option<u64>,
    /// The thing that it was done to, likewise.
    pub object: Option<u64>,
    /// What happened, as words that follow the actor's name.
    pub text: String,
    /// The values involved, or nothing.
    pub detail: String,
    /// The previous record of the same task, or else of the task that spawned it.
    pub cause: Option<RecordId>,
    /// The latest record of whichever task last woke this one since `cause`.
    pub woken_by: Option<RecordId>,
}

impl Record {
    /// Adds a record to the end of a finished trace. Nothing there is known to have led to it.
    pub fn append(trace: &mut Vec<Self>, actor: Actor, kind: RecordKind, text: String) -> RecordId {
        let time = trace.last().map_or(Time::ZERO, |last| last.time);
        let (subject, object, detail, cause, woken_by) = Default::default();
        trace.push(Self { time, actor, kind, subject, object, text, detail, cause, woken_by });
        RecordId::new(trace.len() - 1)
    }

    /// The text, with any detail.
    pub fn phrase(&self) -> String {
        if self.detail.is_empty() {
            self.text.clone()
        } else {
            format!("{}: {}", self.text, self.detail)
        }
    }
}

/// The links that a task's next record will carry.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Lineage {
    pub(crate) cause: Option<RecordId>,
    pub(crate) woken_by: Option<RecordId>,
}

impl Lineage {
    pub(crate) fn inherited(&self) -> Self {
        Self { cause: self.cause, woken_by: None }
    }

    /// Moves past the new record `id`, and returns its links.
    pub(crate) fn advance(&mut self, id: RecordId) -> Self {
        std::mem::replace(self, Self { cause: Some(id), woken_by: None })
    }
}
