//! A connection from one rank to another, through one transport.

use std::rc::Rc;

use rankle_observation::Operation;

use super::request::Request;
use super::{
    Action, Arrival, Capabilities, CompletionEntry, CompletionQueue, Counter, Emulate, Message,
    Route, Sent, Terms, Traffic, Transport, TransportKind, emulation,
};
use crate::host::{AccessError, Location, Process};

/// The way to one peer through one transport. It comes from an address look-up.
#[derive(Clone)]
pub struct Endpoint {
    pub(super) transport: Rc<dyn Transport>,
    pub(super) route: Route,
    pub(super) emulate: Emulate,
}

impl Endpoint {
    /// The process that sends through it.
    #[inline]
    pub fn local(&self) -> &Process {
        &self.route.from
    }

    /// The process that it leads to.
    #[inline]
    pub fn peer(&self) -> &Process {
        &self.route.to
    }

    /// The same endpoint, with these operations carried by active messages.
    #[must_use]
    pub fn emulating(self, emulate: Emulate) -> Self {
        Self { emulate, ..self }
    }

    /// What its transport says of itself.
    pub fn capabilities(&self) -> Capabilities {
        self.transport.capabilities()
    }

    /// The way back, which whoever receives from this endpoint knows.
    #[must_use]
    pub fn reversed(&self) -> Self {
        let route = Route { from: self.route.to.clone(), to: self.route.from.clone() };
        Self { transport: self.transport.clone(), route, emulate: self.emulate }
    }

    /// Sends `message` to a `queue` of the peer's, in whatever order the transport keeps.
    pub fn send(self, message: Message, queue: &CompletionQueue) {
        self.send_as(Traffic::ActiveMessage, message, queue);
    }

    /// The same, but tagged messages between two processes never overtake each other.
    #[inline]
    pub fn send_tagged(self, message: Message, queue: &CompletionQueue) {
        self.send_as(Traffic::Tagged, message, queue);
    }

    #[inline]
    fn send_as(self, traffic: Traffic, message: Message, queue: &CompletionQueue) {
        let queue = queue.clone();
        self.local().note_activity();
        match self.transport.clone().send(&self.route, message.wire_bytes, traffic) {
            Sent::Planned(carrier, passage) => carrier.deliver(passage, self, message, queue),
            Sent::Unplanned(arrival) => {
                self.local().sim().clone().spawn(async move {
                    arrival.await;
                    queue.write(CompletionEntry::Received(self, message));
                });
            }
        }
    }

    /// Sends `bytes` whose meaning the caller keeps.
    pub(super) fn transmit(&self, bytes: u64, traffic: Traffic) -> Arrival {
        self.local().note_activity();
        match self.transport.clone().send(&self.route, bytes, traffic) {
            Sent::Planned(carrier, passage) => {
                Box::pin(carrier.follow(passage, self.route.clone()))
            }
            Sent::Unplanned(arrival) => arrival,
        }
    }

    /// Starts `action` on `remote`, counting it in `counter` until its completion is reported.
    /// Checkers put its memory effects down to `operation`.
    ///
    /// A counter has no room for an error, so an access that the NIC refuses aborts the job.
    pub fn start(
        &self,
        action: Action,
        remote: Location,
        operation: Option<&Rc<Operation>>,
        counter: &Counter,
    ) {
        counter.add();
        if let Err(cause) = self.check_key(&action, &remote) {
            let function = operation.map_or(action.name(), |operation| operation.function);
            let cause = format!("the NIC refused a {} on {remote}: {cause}", action.name());
            return self.local().abort(function, &cause);
        }
        let (operation, counter) = (operation.cloned(), counter.clone());
        self.issue(Request { action, remote, operation, counter, terms: None });
    }

    /// The same, with an entry in `queue` for its completion or its refusal, under `context`.
    pub fn post(
        &self,
        action: Action,
        remote: Location,
        operation: Option<&Rc<Operation>>,
        queue: &CompletionQueue,
        context: u64,
    ) {
        let (operation, counter) = (operation.cloned(), Counter::reporting_to(queue, context));
        self.post_request(
            Request { action, remote, operation, counter, terms: None },
            queue,
            context,
        );
    }

    /// The same on the RDMA NIC, which is the one transport that takes `terms`.
    pub fn post_on_terms(
        &self,
        terms: &Rc<Terms>,
        (action, remote): (Action, Location),
        operation: Option<&Rc<Operation>>,
        queue: &CompletionQueue,
        context: u64,
    ) {
        assert_eq!(self.capabilities().kind, TransportKind::Rdma, "only the NIC takes terms");
        let (operation, counter) = (operation.cloned(), Counter::reporting_to(queue, context));
        let terms = Some(terms.clone());
        self.post_request(Request { action, remote, operation, counter, terms }, queue, context);
    }

    fn post_request(&self, request: Request, queue: &CompletionQueue, context: u64) {
        let Err(cause) = self.check_key(&request.action, &request.remote) else {
            return self.issue(request);
        };
        let (origin, queue) = (self.local().clone(), queue.clone());
        self.local().sim().spawn(async move {
            origin.sim().sleep(origin.host.hold_scale * 2).await;
            origin.turn().await;
            queue.write(CompletionEntry::Transferred { context, result: Err(cause) });
        });
    }

    fn check_key(&self, action: &Action, remote: &Location) -> Result<(), AccessError> {
        let &Location::Registered(owner, address, key) = remote else { return Ok(()) };
        let region = self.local().host.regions.region(key)?;
        region.require_owner(owner)?;
        // A key is good at one NIC, through whichever process of that node it is reached.
        if !self.peer().shares_node(owner) {
            return Err(AccessError::WrongOwner(owner));
        }
        region.require_inside(address, action.len())
    }

    /// Its counter counts it already.
    fn issue(&self, request: Request) {
        let what = if request.arrival().is_some() { "send" } else { request.action.name() };
        let left_over = match self.emulate {
            Emulate::Everything => Some(request),
            Emulate::MissingOperations => self.transport.clone().start(self.route.clone(), request),
        };
        let how = if left_over.is_some() { "as an active message over" } else { "native to" };
        self.local().note_path([what, how, self.capabilities().kind.name()]);
        if let Some(request) = left_over {
            emulation::start(self.clone(), request);
        }
    }
}
