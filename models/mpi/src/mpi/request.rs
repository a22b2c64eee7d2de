//! Requests, and the Wait and Test families.

use std::cell::OnceCell;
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
        Self { call: None, counter: Counter::default(), yields: Yield::Nothing }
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
        Request { call: Some((self.process().call(), call)), counter, yields }
    }

    /// `MPI_Request_free`. What the request stands for goes on, and the program is never told of its end.
    pub fn request_free(&self, request: &Request) -> Result {
        let Some((id, call)) = &request.call else { return Ok(()) };
        self.validate("MPI_Request_free", || {
            require(matches!(call, Call::Send(..) | Call::Recv { .. }), ErrorClass::Request, || {
                format!("the request of {} must be completed by a wait or a test", call.function())
            })
        })?;
        self.disclose(Observation::Abandoned(*id));
        Ok(())
    }

    /// Tells the checkers that the program learns of the end of `request`, if it has ended.
    pub(super) fn acknowledge(&self, request: &Request) -> bool {
        let is_complete = request.is_complete();
        request
            .call
            .iter()
            .filter(|_| is_complete)
            .for_each(|(id, _)| self.disclose(Observation::Completed(*id)));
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
        let wait = Call::Await("MPI_Test", request.call.iter().map(|it| it.1.clone()).collect());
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

    /// Waits until one of `requests` is ready. Of several, it completes none.
    pub(super) async fn await_any(&self, function: &'static str, requests: &[&Request]) -> Result {
        let calls: Rc<[Call]> =
            requests.iter().filter_map(|it| Some(it.call.as_ref()?.1.clone())).collect();
        if calls.is_empty() {
            return Ok(());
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
