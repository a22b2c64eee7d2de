//! The one-sided communication calls.

use std::rc::Rc;

use super::window::WindowState;
use super::{Mpi, Window};
use crate::error::{Error, ErrorClass, Result, require};
use crate::observation::{Address, Buffer, Call, CallId, Layout, Operation, OperationKind};

/// The place in a window that an operation is aimed at.
#[derive(Debug, Clone)]
pub struct Target {
    rank: u32,
    displacement: u64,
    layout: Option<Layout>,
}

impl Target {
    /// Contiguous elements from `displacement` in the part of `rank`, as many as at the origin.
    pub fn new(rank: u32, displacement: u64) -> Self {
        Self { rank, displacement, layout: None }
    }

    /// The same place, with a datatype of its own.
    #[must_use]
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout: Some(layout), ..self }
    }
}

impl Mpi {
    /// `MPI_Put`.
    pub async fn put(&self, origin: &Buffer, target: Target, window: &Window) -> Result {
        self.access("MPI_Put", OperationKind::Put { origin: origin.clone() }, target, window).await
    }

    /// `MPI_Get`.
    pub async fn get(&self, result: &Buffer, target: Target, window: &Window) -> Result {
        self.access("MPI_Get", OperationKind::Get { result: result.clone() }, target, window).await
    }

    async fn access(
        &self,
        function: &'static str,
        kind: OperationKind,
        target: Target,
        Window(window): &Window,
    ) -> Result {
        let operation =
            Rc::new(self.validate(function, || self.operation(function, kind, target, window))?);
        let start = async || match operation.len() {
            0 => Ok(()),
            _ => window.osc.access(&operation).await,
        };
        self.call(Call::Access(operation.clone()), start).await
    }

    fn operation(
        &self,
        function: &'static str,
        kind: OperationKind,
        target: Target,
        window: &WindowState,
    ) -> Result<Operation> {
        let (OperationKind::Put { origin: local } | OperationKind::Get { result: local }) = &kind;
        let (element, len) = (local.layout.element(), local.layout.len());
        let layout =
            target.layout.unwrap_or_else(|| Layout::contiguous(element, len / element.size()));
        self.require_buffer(local)?;
        require(layout.len() == len, ErrorClass::Type, || {
            format!("it has {len} bytes at the origin and {} at the target", layout.len())
        })?;
        let peer = window.comm.member(target.rank)?;
        let address = window.locate(target.rank, target.displacement, &layout)?;
        let previous = self.process().call();
        Ok(Operation {
            call: CallId { ordinal: previous.ordinal.wrapping_add(1), ..previous },
            kind,
            target_rank: target.rank,
            displacement: target.displacement,
            target_buffer: Buffer::new(address, layout),
            function,
            window: window.comm.context(),
            target: peer,
            epoch: window.epochs.borrow_mut().access(peer)?,
        })
    }
}

impl WindowState {
    fn locate(&self, rank: u32, displacement: u64, layout: &Layout) -> Result<Address> {
        let region = self.regions[rank as usize].get().ok_or_else(|| {
            Error::runtime(
                ErrorClass::Win,
                format!("rank {rank} has not yet begun to create the window"),
            )
        })?;
        let inside = if layout.is_empty() {
            Some(region.base)
        } else {
            region.locate(displacement, layout.extent())
        };
        inside.ok_or_else(|| {
            let start = displacement.saturating_mul(region.displacement_unit);
            let end = start.saturating_add(layout.extent());
            let cause = format!(
                "bytes {start}..{end} lie outside the {} of rank {rank}'s window",
                region.size
            );
            Error::program(ErrorClass::RmaRange, cause)
        })
    }
}
