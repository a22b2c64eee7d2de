//! What a rank calls. This layer validates arguments and epochs, tells the checkers of each call,
//! and hands the work down.

mod access;
mod active_target;
mod bare;
mod buffered;
mod collective;
mod communicator;
mod epochs;
mod exposure;
mod file;
mod intercommunicator;
mod lifetime;
mod memory;
mod packing;
mod partitioned;
mod passive_target;
mod persistent;
mod point_to_point;
mod poll;
mod provider;
mod registrations;
mod request;
mod scrutiny;
mod thread;
mod topology;
mod window;

use std::rc::Rc;

use rankle_sim_core::{Site, Time};

pub use access::Target;
pub use bare::BareRank;
pub use buffered::SendBuffer;
pub use collective::{CollectiveCall, PersistentCollective};
pub use file::{AccessMode, File, FilePosition, FileTransfer, Participation, View};
pub use intercommunicator::Root;
pub(crate) use lifetime::Job;
pub use packing::Representation;
pub use partitioned::Partitioned;
pub use persistent::Persistent;
pub use point_to_point::{Destination, Message, Source};
pub use poll::Poll;
pub use provider::{Domain, RemoteKey};
pub use request::{Quorum, Request};
pub(crate) use scrutiny::Scrutiny;
pub use thread::{Mutex, Thread};
pub use window::Window;

use crate::Obstacle;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::liberty::Liberties;
use rankle_machine::host::Process;
use rankle_machine::transport::Network;
use rankle_observation::{Blame, Call, Finding, FindingKind, Observation};

static CALL: Site = Site::new("call", "is held back, before its next MPI call,");

/// One rank's MPI, between `MPI_Init` and `MPI_Finalize`.
///
/// The methods follow the MPI functions of the same names. A buffer is an address in the rank's
/// simulated memory, which the runtime reads and writes at the instants when a real one would.
#[derive(Clone)]
pub struct Mpi {
    job: Rc<Job>,
    world: Comm,
}

impl Mpi {
    /// This rank, in `MPI_COMM_WORLD`.
    pub fn rank(&self) -> u32 {
        self.world.rank()
    }

    /// The size of `MPI_COMM_WORLD`.
    pub fn size(&self) -> u32 {
        self.world.size()
    }

    /// `MPI_COMM_WORLD`.
    pub fn world(&self) -> &Comm {
        &self.world
    }

    /// The number of the node that this rank runs on.
    pub fn node(&self) -> u32 {
        self.process().node().0
    }

    /// `MPI_Wtime`.
    pub fn time(&self) -> Time {
        self.process().sim().now()
    }

    /// Spends `duration` outside MPI, where the progress engine does not run.
    pub async fn compute(&self, duration: Time) {
        self.process().sim().sleep(duration).await;
    }

    /// Counts `events` of the program's own work against the run's budget. A loop that makes no MPI
    /// call and takes no time ends only if it calls this.
    pub async fn spend(&self, events: u64) {
        self.process().sim().spend(events).await;
    }

    /// Reports one of the program's own timings, in which it moved `bytes`.
    pub fn sample(&self, duration: Time, bytes: u64) {
        let (durations, total) = &mut *self.job.samples.borrow_mut();
        durations.push(duration);
        *total = total.saturating_add(bytes);
    }

    /// Reports that the program's own check failed. The run goes on.
    pub fn wrong_value(&self, what: impl std::fmt::Display) {
        let message = format!("{}: {what}", self.process().thread_id());
        self.report(Finding::new(FindingKind::WrongValue, Blame::Program, message), "");
    }

    /// This rank's CPU and progress engine.
    pub fn process(&self) -> &Process {
        self.world.process()
    }

    fn liberties(&self) -> &Liberties {
        &self.world.messaging().liberties
    }

    fn network(&self) -> &Network {
        self.world.messaging().startup.network()
    }

    /// Makes a call that has been found valid.
    #[expect(clippy::manual_async_fn, reason = "an async fn would hold its arguments twice")]
    fn call<T>(
        &self,
        call: Call,
        body: impl AsyncFnOnce() -> Result<T>,
    ) -> impl Future<Output = Result<T>> {
        async move {
            self.enter(&call).await;
            let value = body().await.map_err(|error| self.refuse(error, &call))?;
            self.leave(&call).await;
            Ok(value)
        }
    }

    /// Makes a test, which counts as `wait` if it succeeds and as nothing if it does not.
    #[expect(clippy::manual_async_fn, reason = "an async fn would hold its arguments twice")]
    fn attempt(
        &self,
        wait: Call,
        body: impl AsyncFnOnce() -> Result<bool>,
    ) -> impl Future<Output = Result<bool>> {
        async move {
            self.enter(&wait).await;
            let done = body().await.map_err(|error| self.refuse(error, &wait))?;
            self.leave(&if done { wait } else { Call::Local(wait.function()) }).await;
            Ok(done)
        }
    }

    /// Ends a call that has failed. It has done nothing, and the program may go on.
    #[cold]
    fn refuse(&self, error: Error, call: &Call) -> Error {
        let (process, error) = (self.process(), self.fail(error, call.function()));
        self.disclose(Observation::Abandoned(process.call()));
        process.observe(Observation::Return(process.call(), &Call::Local(call.function())));
        error
    }

    async fn enter(&self, call: &Call) {
        let process = self.process();
        process.begin_call();
        process.hold(&CALL);
        process.settle().await;
        process.observe(Observation::Enter(process.call(), call));
        process.charge(process.cpu().call);
    }

    async fn leave(&self, call: &Call) {
        let process = self.process();
        process.settle().await;
        process.observe(Observation::Return(process.call(), call));
    }

    /// Puts an error from `validation` down to `function`.
    fn validate<T>(
        &self,
        function: &'static str,
        validation: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        validation().map_err(|error| self.fail(error, function))
    }

    /// Makes `error` the result of `function`. Bindings call this for the errors that they find.
    #[cold]
    pub fn fail(&self, mut error: Error, function: &'static str) -> Error {
        let is_new = error.0.function.replace(function).is_none();
        if is_new && error.is_inexcusable() {
            self.report_error(&error);
        }
        if error.0.is_limit {
            self.process().note_limit(self.describe_limit(&error));
        }
        error
    }

    /// Ends the job for an error that the program did not handle.
    pub fn abort(&self, error: &Error) {
        if error.0.is_limit {
            self.process().obstruct(Obstacle::Limit, self.describe_limit(error));
        } else if !error.is_inexcusable() {
            self.report_error(error);
        }
        self.process().sim().halt();
    }

    fn describe_limit(&self, error: &Error) -> String {
        let (rank, function) =
            (self.process().thread_id(), error.0.function.unwrap_or("allocation"));
        format!("{rank}'s {function} is valid, but cannot be simulated: {}", error.0.cause)
    }

    fn report_error(&self, error: &Error) {
        let (rank, function) = (self.process().thread_id(), error.0.function);
        let (kind, message) = match (error.0.blame, function) {
            (Blame::Runtime, Some(function)) => (
                FindingKind::RuntimeError,
                format!("the runtime refused {rank}'s valid {function}: {error}"),
            ),
            (Blame::Runtime, None) => {
                (FindingKind::RuntimeError, format!("{rank} aborted: {error}"))
            }
            (_, Some(function)) => {
                (FindingKind::ProgramError, format!("{rank}'s {function} is erroneous: {error}"))
            }
            (_, None) => (FindingKind::ProgramError, format!("{rank} aborted: {}", error.0.cause)),
        };
        self.report(Finding::new(kind, error.0.blame, message), function.unwrap_or_default());
    }

    fn report(&self, finding: Finding, function: &'static str) {
        self.process().report(finding.involving(self.process().call(), function));
    }
}
