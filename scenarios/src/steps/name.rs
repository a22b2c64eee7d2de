//! Names. Each kind of thing has its own, and a name is given a slot when the program is resolved.

use serde::{Deserialize, Serialize};

pub(super) const VALUE: usize = 0;
pub(super) const BUFFER: usize = 1;
pub(super) const WINDOW: usize = 2;
pub(super) const COMM: usize = 3;
pub(super) const REQUEST: usize = 4;
pub(super) const THREAD: usize = 5;
pub(super) const MUTEX: usize = 6;
pub(super) const DOMAIN: usize = 7;
pub(super) const KINDS: [&str; 8] =
    ["value", "buffer", "window", "communicator", "request", "thread", "mutex", "domain"];

/// A name for a thing of some `KIND`, which either `DEFINES` it or refers to it. The empty name is
/// the unnamed one of its kind, or `MPI_COMM_WORLD`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Name<const KIND: usize, const DEFINES: bool> {
    pub(super) text: String,
    #[serde(skip)]
    pub(super) slot: usize,
}

pub(super) type New<const KIND: usize> = Name<KIND, true>;
pub(super) type Known<const KIND: usize> = Name<KIND, false>;

impl<const KIND: usize, const DEFINES: bool> From<&str> for Name<KIND, DEFINES> {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), slot: 0 }
    }
}

impl<const KIND: usize, const DEFINES: bool> PartialEq for Name<KIND, DEFINES> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
