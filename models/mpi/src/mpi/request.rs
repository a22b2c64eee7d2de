//! Requests, and the one-sided operations that make them.

use std::rc::Rc;

use rankle_machine::transport::Counter;
use rankle_observation::{Call, OperationKind};

use super::{Mpi, Target, Window};
use crate::comm::{Receive, Status};
use crate::error::{ErrorClass, Result, require};

/// Something that a call has started, and that can be completed on its own.
#[derive(Debug, Clone)]
pub struct Request {
    pub(super) call: Call,
    pub(super) counter: Counter,
    pub(super) receive: Option<Rc<Receive>>,
}

impl Request {
    /// What it got, if it is a receive that has been matched.
    pub fn status(&self) -> Option<Status> {
        self.receive.as_ref()?.status.get().copied()
    }

    pub fn is_complete(&self) -> bool {
        self.counter.is_drained()
    }

    pub fn require_fit(&self) -> Result {
        let room = self.receive.as_ref().map_or(0, |receive| receive.buffer.layout.len());
        let len = self.status().map_or(0, |status| status.bytes);
        require(len <= room, ErrorClass::Truncate, || {
            format!("a message of {len} bytes does not fit a buffer of {room}")
        })
    }
}

impl Mpi {
    /// `MPI_Rput`, `MPI_Rget`, `MPI_Raccumulate` or `MPI_Rget_accumulate`, according to `kind`.
    pub async fn request(
        &self,
        kind: OperationKind,
        target: Target,
        Window(window): &Window,
    ) -> Result<Request> {
        let function = match kind {
            OperationKind::Put { .. } => "MPI_Rput",
            OperationKind::Get { .. } => "MPI_Rget",
            OperationKind::Accumulate { .. } => "MPI_Raccumulate",
            _ => "MPI_Rget_accumulate",
        };
        let operation = self.validate(function, || {
            require(
                kind.compare().is_none(),
                ErrorClass::Op,
                || "compare-and-swap has no request",
            )?;
            window.epochs.borrow().lock_on(None)?;
            self.operation(function, kind, target, window)
        })?;
        let start = async || match operation.len() {
            0 => Ok(Counter::default()),
            _ => window.osc.request(&operation).await,
        };
        let counter = self.call(Call::Access(operation.clone()), start).await?;
        Ok(Request { call: Call::Access(operation), counter, receive: None })
    }

    /// `MPI_Wait`.
    pub async fn wait(&self, request: &Request) -> Result {
        self.complete("MPI_Wait", request).await
    }

    /// `MPI_Test`.
    pub async fn test(&self, request: &Request) -> Result<bool> {
        let test = async || {
            self.process().progress().await;
            Ok(request.is_complete())
        };
        let done =
            self.attempt(Call::Await("MPI_Test", [request.call.clone()].into()), test).await?;
        self.validate("MPI_Test", || request.require_fit()).map(|()| done)
    }

    /// Waits for `request`, as a call of `function`.
    pub async fn complete(&self, function: &'static str, request: &Request) -> Result {
        self.await_any(function, &[request]).await?;
        self.validate(function, || request.require_fit())
    }

    /// Waits until one of `requests` can be completed at once. Of several, it completes none.
    pub async fn await_any(&self, function: &'static str, requests: &[&Request]) -> Result {
        let wait = async || {
            self.process().progress_until(|| requests.iter().any(|it| it.is_complete())).await;
            Ok(())
        };
        self.call(Call::Await(function, requests.iter().map(|it| it.call.clone()).collect()), wait)
            .await
    }

    /// A call of `function` that makes one pass of the progress engine.
    pub async fn make_progress(&self, function: &'static str) -> Result {
        let progress = async || {
            self.process().progress().await;
            Ok(())
        };
        self.call(Call::Local(function), progress).await
    }
}
