//! A connection from one rank to another, through one transport.

use std::rc::Rc;

use rankle_observation::Operation;

use super::request::Request;
use super::{
    Action, Arrival, Capabilities, Counter, Emulate, Route, Traffic, Transport, emulation,
};
use crate::host::Location;

/// The way to one peer through one transport. It comes from an address look-up.
#[derive(Clone)]
pub struct Endpoint {
    pub(super) transport: Rc<dyn Transport>,
    pub route: Route,
    pub(super) emulate: Emulate,
}

impl Endpoint {
    /// The same endpoint, with these operations carried by active messages.
    #[must_use]
    pub fn emulating(self, emulate: Emulate) -> Self {
        Self { emulate, ..self }
    }

    pub fn capabilities(&self) -> Capabilities {
        self.transport.capabilities()
    }

    /// The way back, which whoever receives from this endpoint knows.
    pub fn reversed(&self) -> Self {
        let route = Route { from: self.route.to.clone(), to: self.route.from.clone() };
        Self { transport: self.transport.clone(), route, emulate: self.emulate }
    }

    pub fn send(&self, bytes: u64, traffic: Traffic) -> Arrival {
        self.route.from.note_activity();
        self.transport.clone().send(self.route.clone(), bytes, traffic)
    }

    /// Starts `action` on `remote`, counting it in `counter` until its completion is reported.
    /// Checkers put its memory effects down to `operation`.
    pub fn start(
        &self,
        action: Action,
        remote: Location,
        operation: Option<&Rc<Operation>>,
        counter: &Counter,
    ) {
        counter.add();
        let what = action.name();
        let request =
            Request { action, remote, operation: operation.cloned(), counter: counter.clone() };
        let left_over = match self.emulate {
            Emulate::Everything => Some(request),
            Emulate::MissingOperations => self.transport.clone().start(self.route.clone(), request),
        };
        let how = if left_over.is_some() { "as an active message over" } else { "native to" };
        self.route.from.host.witness.took([what, how, self.capabilities().kind.name()]);
        if let Some(request) = left_over {
            emulation::start(self.clone(), request);
        }
    }
}
