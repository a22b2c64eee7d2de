//! What a transport is asked to do.

use std::fmt;
use std::rc::Rc;

use rankle_observation::Operation;
use rankle_sim_core::{Probe, Site};

use super::{Counter, Terms};
use crate::host::{Atomic, Location, OnBehalfOf, Process};

pub(super) const LANDED_AFTER_COMPLETION: Probe =
    Probe::new("a put landed after its completion was reported");
pub(super) const TORN: Probe = Probe::new("a transfer landed in two pieces");

pub(super) static WIRE: Site = Site::new("wire", "has a message delayed on its way");
pub(super) static TEAR: Site = Site::new("tear", "has the second half of a transfer delayed");

/// A remote memory access. The remote location is on the endpoint's node.
#[derive(Debug, Clone)]
pub enum Action {
    /// Writes this many bytes from a local location.
    Put(Location, u64),
    /// Reads this many bytes into a local location.
    Get(Location, u64),
    /// Updates one element, and fetches its old value into the [`Counter`].
    Atomic(Atomic),
}

impl Action {
    /// How many bytes of the remote location it touches.
    pub(super) fn len(&self) -> u64 {
        match *self {
            Self::Put(_, len) | Self::Get(_, len) => len,
            Self::Atomic(atomic) => atomic.width(),
        }
    }

    /// Its name in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Put(..) => "put",
            Self::Get(..) => "get",
            Self::Atomic(_) => "atomic",
        }
    }
}

#[derive(Clone)]
pub(super) struct Request {
    pub(super) action: Action,
    pub(super) remote: Location,
    pub(super) operation: Option<Rc<Operation>>,
    pub(super) counter: Counter,
    pub(super) terms: Option<Rc<Terms>>,
}

impl Request {
    pub(super) fn tag(&self) -> OnBehalfOf<'_> {
        self.operation.as_deref()
    }

    /// Where its landing is counted, if it is a send.
    pub(super) fn arrival(&self) -> Option<&Counter> {
        self.terms.as_ref()?.arrival.as_ref()
    }

    /// Runs the completion callback, which says `why` the request counts as complete.
    pub(super) fn complete(&self, origin: &Process, why: &str) {
        origin.note(self.tag(), || format!("sees its {self} complete: {why}"));
        self.counter.complete(origin.sim());
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.action, &self.remote) {
            _ if self.arrival().is_some() => out.write_str("send"),
            (Action::Atomic(atomic), remote) => write!(out, "{atomic} on {remote}"),
            (action, Location::Runtime(word)) => write!(out, "{} on {word}", action.name()),
            (action, _) => out.write_str(action.name()),
        }
    }
}

/// Where a transfer of `len` bytes may tear in two: near the middle, between words.
pub(super) fn tear_point(len: u64) -> Option<u64> {
    (len > 8).then(|| (len / 2).next_multiple_of(8))
}
