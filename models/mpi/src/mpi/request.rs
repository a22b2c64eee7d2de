//! Requests, and the Wait and Test families.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rankle_machine::transport::Counter;
use rankle_observation::{Call, CallId, Observation};

use super::Mpi;
use crate::comm::{Receive, Status};
use crate::error::{Error, ErrorClass, Result, require};
use crate::liberty::Liberty;

/// Something that a call has started, and that can be completed on its own.
#[derive(Debug, Clone)]
pub struct Request {
    /// None started it if it had nothing to do.
    call: Option<(CallId, Call)>,
    pub(super) counter: Counter,
    yields: Yield,
    /// Those that are completed with it. More may be added until its own counter has drained.
    parts: Option<Rc<RefCell<Vec<Request>>>>,
}

/// What a request has to say once it is complete.
#[derive(Debug, Clone)]
pub(super) enum Yield {
    Nothing,
    Message(Rc<Receive>),
    Collective(Rc<OnceCell<Error>>),
}

/// Which of several requests a wait or a test completes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quorum {
    /// Every one, or none.
    All,
    /// One that is ready.
    Any,
    /// Every one that is ready.
    Some,
}

impl Request {
    /// One that is complete from the start, as with `MPI_PROC_NULL`.
    pub fn completed() -> Self {
        Self { call: None, counter: Counter::default(), yields: Yield::Nothing, parts: None }
    }

    /// The same, but complete only once `others` are too.
    #[must_use]
    pub(super) fn and(mut self, others: impl IntoIterator<Item = Self>) -> Self {
        self.parts.get_or_insert_default().borrow_mut().extend(others);
        self
    }

    fn parts(&self) -> Vec<Self> {
        self.parts.as_ref().map_or_else(Vec::new, |parts| parts.borrow().clone())
    }

    /// The call that a wait for it waits for next.
    fn awaited(&self) -> Option<Call> {
        let part =
            self.parts().into_iter().find(|it| self.counter.is_drained() && !it.is_complete());
        part.map_or_else(|| Some(self.call.as_ref()?.1.clone()), |part| part.awaited())
    }

    /// What it got, if it is a receive that has been matched.
    pub fn status(&self) -> Option<Status> {
        if let Yield::Message(receive) = &self.yields {
            receive.status.get().copied()
        } else {
            None
        }
    }

    /// Whether a wait for it would return at once. Asking makes no progress.
    pub fn is_complete(&self) -> bool {
        self.counter.is_drained()
            && self.parts.as_ref().is_none_or(|parts| parts.borrow().iter().all(Self::is_complete))
    }

    /// Its [status](Self::status), unless it has failed.
    pub fn result(&self) -> Result<Option<Status>> {
        match (&self.yields, self.status()) {
            (Yield::Message(receive), Some(status))
                if status.bytes > receive.buffer.layout.len() =>
            {
                let (len, room) = (status.bytes, receive.buffer.layout.len());
                let cause = format!("a message of {len} bytes does not fit a buffer of {room}");
                Err(Error::program(ErrorClass::Truncate, cause).with_status(status))
            }
            (Yield::Message(receive), Some(status))
                if receive.is_exact && status.bytes < receive.buffer.layout.len() =>
            {
                let (len, room) = (status.bytes, receive.buffer.layout.len());
                let cause = format!(
                    "it takes {len} bytes into a buffer of {room}, against the info hint mpi_assert_exact_length"
                );
                Err(Error::program(ErrorClass::Count, cause).with_status(status))
            }
            (Yield::Collective(error), _) => error.get().cloned().map_or(Ok(None), Err),
            (_, status) => Ok(status),
        }
    }
}

impl Mpi {
    /// The request of the call that has just returned.
    pub(super) fn new_request(&self, call: Call, counter: Counter, yields: Yield) -> Request {
        Request { call: Some((self.process().call(), call)), counter, yields, parts: None }
    }

    /// `MPI_Grequest_start`.
    pub async fn grequest_start(&self) -> Result<Request> {
        self.open_request("MPI_Grequest_start", "to call MPI_Grequest_complete").await
    }

    /// `MPI_Grequest_complete`.
    pub fn grequest_complete(&self, request: &Request) -> Result {
        self.validate("MPI_Grequest_complete", || {
            require(!request.is_complete(), ErrorClass::Request, || "it is complete already")
        })?;
        self.close_request(request);
        Ok(())
    }

    /// Makes a request that waits for one of the rank's own threads `to_do` something.
    pub(super) async fn open_request(
        &self,
        function: &'static str,
        to_do: &'static str,
    ) -> Result<Request> {
        self.call(Call::Local(function), async || Ok(())).await?;
        let counter = Counter::default();
        counter.add();
        Ok(self.new_request(Call::Thread(function, to_do), counter, Yield::Nothing).and([]))
    }

    pub(super) fn close_request(&self, request: &Request) {
        request.counter.complete(self.process().sim());
        self.process().wake();
    }

    /// `MPI_Cancel`. It calls `on_success` at the instant when the request is withdrawn, which
    /// a send whose data has left never is.
    pub async fn cancel(&self, request: &Request, on_success: impl FnOnce()) -> Result {
        let comm = &self.world;
        let cancel = async || {
            let Some((id, call)) = &request.call else { return Ok(()) };
            let is_withdrawn = match (call, &request.yields) {
                (Call::Send(_, envelope), _) => comm.cancel_send(&request.counter, envelope.to),
                (_, Yield::Message(receive)) => comm.cancel_receive(receive),
                _ => return Err(only_completed(call)),
            };
            if is_withdrawn {
                self.process().observe(Observation::Cancelled(*id, call));
                self.process().wake();
                on_success();
            }
            Ok(())
        };
        self.call(Call::Local("MPI_Cancel"), cancel).await
    }

    /// `MPI_Request_free`. What the request stands for goes on, and the program is never told of its end.
    pub fn request_free(&self, request: &Request) -> Result {
        let Some((id, call)) = &request.call else { return Ok(()) };
        if matches!(call, Call::Collective(..) | Call::Access(_)) {
            return Err(self.fail(only_completed(call), "MPI_Request_free"));
        }
        self.disclose(Observation::Abandoned(*id));
        request.parts().iter().try_for_each(|part| self.request_free(part))
    }

    /// Tells the checkers that the program learns of the end of `request`, if it has ended.
    pub(super) fn acknowledge(&self, request: &Request) -> bool {
        let is_complete = request.is_complete();
        if is_complete && self.is_strict() {
            request.call.iter().for_each(|(id, _)| self.disclose(Observation::Completed(*id)));
            request.parts().iter().for_each(|part| _ = self.acknowledge(part));
        }
        is_complete
    }

    /// `MPI_Wait`.
    pub async fn wait(&self, request: &Request) -> Result {
        self.await_any("MPI_Wait", &[request]).await?;
        self.validate("MPI_Wait", || request.result()).map(drop)
    }

    /// `MPI_Test`.
    pub async fn test(&self, request: &Request) -> Result<bool> {
        let test = async || {
            self.process().progress().await;
            Ok(self.acknowledge(request))
        };
        let wait = Call::Await("MPI_Test", request.awaited().into_iter().collect());
        let done = self.attempt(wait, test).await?;
        self.validate("MPI_Test", || request.result()).map(|_| done)
    }

    /// `MPI_Waitall`.
    pub async fn waitall(&self, requests: &[&Request]) -> Result {
        self.wait_for("MPI_Waitall", Quorum::All, requests).await?;
        self.validate("MPI_Waitall", || requests.iter().try_for_each(|it| it.result().map(drop)))
    }

    /// Any of the Wait family, as a call of `function`. Returns the places of the requests that it
    /// has completed, each of which has its own [result](Request::result).
    pub async fn wait_for(
        &self,
        function: &'static str,
        quorum: Quorum,
        requests: &[&Request],
    ) -> Result<Vec<usize>> {
        if quorum != Quorum::All && !requests.iter().any(|it| it.is_complete()) {
            self.await_any(function, requests).await?;
        }
        self.complete(function, quorum, requests).await
    }

    /// The same for the Test family, which makes one pass of the progress engine.
    pub async fn test_for(
        &self,
        function: &'static str,
        quorum: Quorum,
        requests: &[&Request],
    ) -> Result<Vec<usize>> {
        self.make_progress(Call::Local(function)).await?;
        if quorum == Quorum::All && !requests.iter().all(|it| it.is_complete()) {
            return Ok(Vec::new());
        }
        self.complete(function, quorum, requests).await
    }

    /// A call that only makes one pass of the progress engine.
    pub(super) async fn make_progress(&self, call: Call) -> Result {
        let progress = async || {
            self.process().progress().await;
            Ok(())
        };
        self.call(call, progress).await
    }

    /// To the checkers, each request that is completed has a call of its own.
    async fn complete(
        &self,
        function: &'static str,
        quorum: Quorum,
        requests: &[&Request],
    ) -> Result<Vec<usize>> {
        let ready = (0..requests.len()).filter(|&place| requests[place].is_complete());
        let places: Vec<_> = match quorum {
            Quorum::All => (0..requests.len()).collect(),
            Quorum::Any => {
                let passed_over = self.liberties().pick(
                    Liberty::AnyRequest,
                    self.process(),
                    ready.clone().count(),
                );
                ready.skip(passed_over).take(1).collect()
            }
            Quorum::Some => ready.collect(),
        };
        for &place in &places {
            self.await_any(function, &requests[place..=place]).await?;
        }
        Ok(places)
    }

    /// So a hang is put down to the part that is missing.
    async fn await_in_turn(&self, function: &'static str, whole: &Request) -> Result {
        self.await_any(function, &[&Request { parts: None, ..whole.clone() }]).await?;
        for part in whole.parts() {
            self.await_any(function, &[&part]).await?;
        }
        Ok(())
    }

    /// Waits until one of `requests` is ready. Of several, it completes none.
    pub(super) async fn await_any(&self, function: &'static str, requests: &[&Request]) -> Result {
        let calls: Rc<[Call]> = requests.iter().filter_map(|it| it.awaited()).collect();
        if calls.is_empty() {
            return Ok(());
        }
        if let [whole @ Request { parts: Some(_), .. }] = requests {
            return Box::pin(self.await_in_turn(function, whole)).await;
        }
        let wait = async || {
            self.process().progress_until(|| requests.iter().any(|it| it.is_complete())).await;
            if let [only] = requests {
                self.acknowledge(only);
            }
            Ok(())
        };
        self.call(Call::Await(function, calls), wait).await
    }
}

fn only_completed(call: &Call) -> Error {
    let cause = format!("the request of {} must be completed by a wait or a test", call.function());
    Error::program(ErrorClass::Request, cause)
}
