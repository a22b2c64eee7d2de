//! Tells the checkers of a real library's MPI calls, through the profiling interface.
//!
//! A call that cannot be described, such as one on a communicator whose making was not seen, still goes
//! to the library. The checkers know only its name.

mod abi;
mod attribution;
mod calls;
mod communicators;
mod datatypes;
mod requests;
mod windows;

use std::cell::RefCell;
use std::rc::Rc;

use rankle_machine::host::Process;
use rankle_mpi::Datatype;
use rankle_observation::{Call, Collective, ContextId, Envelope, Group, Observation, Rank};
use rankle_sim_core::{Map, Site};

pub(super) use calls::{is_accountable, observed_functions};

use super::Family;
use super::rank::RealRank;
use crate::client::{Client, FromWord, Served};
use crate::job::Stage;
use crate::libfabric::Attribution;
use crate::mpi::Function;
use crate::process::{Helper, Request};
use abi::Handle;
use attribution::Ledger;
use communicators::Comm;
use windows::{Exposed, Window};

static CALL: Site = Site::new("call", "is held back, before its next MPI call,");

/// What the ranks must agree on, though each has handles of its own.
#[derive(Default)]
pub(super) struct Agreement {
    /// Each communicator and window, by its members and by how many with those came before it.
    contexts: RefCell<Map<(Vec<Rank>, u32), ContextId>>,
    exposed: RefCell<Map<(ContextId, Rank), Exposed>>,
    /// The messages that each rank has been sent, and has not been seen to receive.
    sent: RefCell<Map<Rank, Vec<Envelope>>>,
}

/// What one rank's handles stand for.
pub(super) struct Observer {
    client: Rc<Client>,
    family: Family,
    agreement: Rc<Agreement>,
    contexts_made: RefCell<Map<Vec<Rank>, u32>>,
    comms: RefCell<Map<Handle, Comm>>,
    groups: RefCell<Map<Handle, Group>>,
    datatypes: RefCell<Map<Handle, Option<Datatype>>>,
    windows: RefCell<Map<Handle, Rc<Window>>>,
    /// Requests that are complete from the start may all have one handle.
    requests: RefCell<Map<Handle, Vec<Call>>>,
    ledger: Rc<Ledger>,
}

/// One call of the program's, on its way to the library.
struct Observed<'a> {
    observer: &'a Observer,
    client: &'a Client,
    rank: &'a RealRank,
    function: &'static Function,
    request: &'a Request,
}

impl Observer {
    pub(super) fn new(client: &Rc<Client>, family: Family, agreement: &Rc<Agreement>) -> Self {
        let (contexts_made, comms, groups, datatypes, windows, requests) = Default::default();
        let (ledger, client, agreement) =
            (Rc::new(Ledger::new(client.process())), client.clone(), agreement.clone());
        Self {
            client,
            family,
            agreement,
            contexts_made,
            comms,
            groups,
            datatypes,
            windows,
            requests,
            ledger,
        }
    }

    pub(super) fn attribution(&self) -> Attribution {
        let ledger = self.ledger.clone();
        Box::new(move |transfer| ledger.attribute(transfer))
    }

    pub(super) async fn observe(
        &self,
        rank: &RealRank,
        function: &'static Function,
        request: &Request,
    ) -> Served {
        let guest = &self.client.guest;
        let is_running = guest.stage.get() == Stage::Initialized;
        // What the library or a callback calls is part of the call that it is in.
        if guest.is_in_library.get() && function.name() != "MPI_Abort" {
            return rank.forward(function, request).await;
        }
        guest.note_call(function.name(), function.activity(), request.site).await;
        guest.forget_complaints();
        let call = Observed { observer: self, client: &self.client, rank, function, request };
        if is_running || function.may_precede_init() {
            calls::describe(&call).await
        } else {
            call.opaque().await
        }
    }
}

impl Observed<'_> {
    fn process(&self) -> &Process {
        self.client.process()
    }

    fn name(&self) -> &'static str {
        self.function.name()
    }

    /// An argument, by the name that the table of functions gives it.
    fn argument<T: FromWord>(&self, name: &str) -> T {
        let place = self.function.parameter_names().position(|it| it == name);
        T::from_word(self.request.arguments[place.expect("the table has that parameter")])
    }

    /// Makes the call with nothing said to the checkers, since it concerns this rank alone.
    async fn silently(&self) -> Served {
        self.client.guest.is_in_library.set(true);
        let code = self.rank.forward(self.function, self.request).await?;
        self.client.guest.is_in_library.set(false);
        Ok(code)
    }

    /// Lets the schedule hold the rank back. From here on, the process has the number of this call.
    async fn begin(&self) {
        let process = self.process();
        process.begin_call();
        process.hold(&CALL);
        process.settle().await;
    }

    async fn enter(&self, call: &Call) -> Served {
        let process = self.process();
        process.observe(Observation::Enter(process.call(), call));
        process.charge(process.cpu().call);
        self.client.set_in_library(true);
        let code = self.rank.forward(self.function, self.request).await?;
        process.settle().await;
        Ok(code)
    }

    /// A call that has failed has done nothing.
    fn leave(&self, call: &Call, code: i64) -> Served {
        let (process, failed) = (self.process(), Call::Local(self.name()));
        let call = if code == 0 { call } else { &failed };
        self.client.set_in_library(false);
        process.observe(Observation::Return(process.call(), call));
        self.observer.ledger.settle(call);
        Ok(code)
    }

    async fn make(&self, call: Call) -> Served {
        self.begin().await;
        let code = self.enter(&call).await?;
        self.leave(&call, code)
    }

    async fn opaque(&self) -> Served {
        self.make(Call::Local(self.name())).await
    }

    async fn init(&self) -> Served {
        if self.client.guest.stage.get() != Stage::Started {
            return self.opaque().await;
        }
        let call = Call::Local(self.name());
        self.rank.begin_init();
        self.begin().await;
        let code = self.enter(&call).await?;
        self.observer.learn_world()?;
        self.rank.end_init().await?;
        self.leave(&call, code)
    }

    async fn finalize(&self) -> Served {
        let Comm { context, group } = self.observer.world()?;
        let code = self.make(Call::Collective(Collective::Finalize, context, group)).await?;
        self.client.guest.stage.set(Stage::Finalized);
        self.client.rank.note_finalized();
        Ok(code)
    }

    fn abort(&self, code: i32) -> Served {
        self.client.call(self.client.helper(Helper::FlushOutput), &[])?;
        Err(self.client.guest.abort(code).into())
    }
}
