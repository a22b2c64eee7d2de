//! What the processes of a run did before its snapshot.
//!
//! A process can be copied, and a simulation cannot. So each later run simulates its start again, and a
//! tape answers for the processes. The tape also has a digest of all that they were told, so a run
//! whose start differs is found out.

use std::rc::Rc;

use rankle_sim_core::Digest;

use super::memory::Fault;
use super::output::Stream;
use super::turn::Event;

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub(super) enum Answer {
    /// What a rank wrote in its turn, and how that ended.
    Turn(Vec<(Stream, Vec<u8>)>, Event),
    /// The bytes of a read, or none for anything else that is done to a rank.
    Bytes(Result<Vec<u8>, Fault>),
}

pub(super) type Entries = Rc<[(Digest, Answer)]>;

pub(super) enum Tape {
    Off,
    Recording {
        entries: Vec<(Digest, Answer)>,
        /// Of the turn that is under way.
        output: Vec<(Stream, Vec<u8>)>,
    },
    Playing(Entries, usize),
    /// The run has asked for something else than the tape has.
    Diverged,
}

impl Tape {
    pub(super) fn recording() -> Self {
        Self::Recording { entries: Vec::new(), output: Vec::new() }
    }

    pub(super) fn is_recording(&self) -> bool {
        matches!(self, Self::Recording { .. })
    }

    /// Whether it answers in the place of the processes.
    pub(super) fn stands_in(&self) -> bool {
        matches!(self, Self::Playing(..) | Self::Diverged)
    }

    pub(super) fn play(&mut self, question: Digest) -> Option<Answer> {
        if let Self::Playing(entries, place) = self
            && let Some((_, answer)) = entries.get(*place).filter(|(asked, _)| *asked == question)
        {
            *place += 1;
            return Some(answer.clone());
        }
        *self = Self::Diverged;
        None
    }

    pub(super) fn record_output(&mut self, stream: Stream, bytes: &[u8]) {
        if let Self::Recording { output, .. } = self {
            output.push((stream, bytes.to_vec()));
        }
    }

    pub(super) fn record_turn(&mut self, question: impl FnOnce() -> Digest, event: &Event) {
        if let Self::Recording { entries, output } = self {
            entries.push((question(), Answer::Turn(std::mem::take(output), event.clone())));
        }
    }

    /// Does something to a process, or has the tape say how that went. `access` gives any bytes read.
    pub(super) fn access(
        &mut self,
        question: impl FnOnce() -> Digest,
        access: impl FnOnce() -> Result<Vec<u8>, Fault>,
    ) -> Result<Vec<u8>, Fault> {
        match self {
            Self::Off => access(),
            Self::Recording { entries, .. } => {
                let answer = access();
                entries.push((question(), Answer::Bytes(answer.clone())));
                answer
            }
            Self::Playing(..) | Self::Diverged => match self.play(question()) {
                Some(Answer::Bytes(answer)) => answer,
                _ => Err(Fault::Unmapped),
            },
        }
    }
}

/// What is asked of a rank.
pub(super) fn question(kind: &str, rank: u32, words: &[u64]) -> Digest {
    let start = Digest::default().with_bytes(kind.as_bytes()).with(rank.into());
    words.iter().fold(start, |digest, &word| digest.with(word))
}
