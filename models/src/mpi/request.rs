//! Request-based operations.

use std::rc::Rc;

use super::{Mpi, Target, Window};
use crate::error::{ErrorClass, Result, require};
use crate::observation::{Call, Operation, OperationKind};
use crate::transport::Counter;

/// An operation that can be completed at the origin on its own.
#[derive(Debug, Clone)]
pub struct Request {
    operation: Rc<Operation>,
    counter: Counter,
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
        Ok(Request { operation, counter })
    }

    /// `MPI_Wait`.
    pub async fn wait(&self, request: &Request) -> Result {
        let wait = async || {
            self.process().progress_until(|| request.counter.is_drained()).await;
            Ok(())
        };
        self.call(Call::Await("MPI_Wait", request.operation.clone()), wait).await
    }

    /// `MPI_Test`.
    pub async fn test(&self, request: &Request) -> Result<bool> {
        let test = async || {
            self.process().progress().await;
            Ok(request.counter.is_drained())
        };
        self.attempt(Call::Await("MPI_Test", request.operation.clone()), test).await
    }
}
