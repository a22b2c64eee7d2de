//! The one-sided communication calls.

use std::rc::Rc;

use rankle_machine::transport::Counter;
use rankle_observation::{
    Buffer, Call, Coverage, Layout, Operation, OperationKind, ReduceOp, Role,
};

use super::memory::require_few_runs;
use super::request::{Request, Yield};
use super::window::WindowState;
use super::{Mpi, Window};
use crate::comm::require_op;
use crate::datatype::Datatype;
use crate::error::{Error, ErrorClass, Result, require};

/// The place in a window that an operation is aimed at.
#[derive(Debug, Clone)]
pub struct Target {
    rank: u32,
    displacement: u64,
    layout: Option<Layout>,
    /// Bytes from the displacement to where the layout's offsets count from.
    shift: i64,
}

impl Target {
    /// Contiguous elements from `displacement` in the part of `rank`, as many as at the origin.
    pub fn new(rank: u32, displacement: u64) -> Self {
        Self { rank, displacement, layout: None, shift: 0 }
    }

    /// The same place, with a layout of its own.
    #[must_use]
    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout: Some(layout), ..self }
    }

    /// The same place, as `count` of `datatype`.
    pub fn with_datatype(self, count: u64, datatype: &Datatype) -> Result<Self> {
        let (shift, layout) = datatype.layout(count)?;
        Ok(Self { layout: Some(layout), shift, ..self })
    }
}

impl Mpi {
    /// `MPI_Put`.
    pub async fn put(&self, origin: &Buffer, target: Target, window: &Window) -> Result {
        self.access(OperationKind::Put { origin: origin.clone() }, target, window).await
    }

    /// `MPI_Get`.
    pub async fn get(&self, result: &Buffer, target: Target, window: &Window) -> Result {
        self.access(OperationKind::Get { result: result.clone() }, target, window).await
    }

    /// `MPI_Accumulate`.
    pub async fn accumulate(
        &self,
        origin: &Buffer,
        target: Target,
        op: ReduceOp,
        window: &Window,
    ) -> Result {
        self.access(OperationKind::Accumulate { origin: origin.clone(), op }, target, window).await
    }

    /// `MPI_Get_accumulate`.
    pub async fn get_accumulate(
        &self,
        origin: &Buffer,
        result: &Buffer,
        target: Target,
        op: ReduceOp,
        window: &Window,
    ) -> Result {
        let (origin, result) = (origin.clone(), result.clone());
        self.access(OperationKind::GetAccumulate { origin, result, op }, target, window).await
    }

    /// `MPI_Fetch_and_op`.
    pub async fn fetch_and_op(
        &self,
        origin: &Buffer,
        result: &Buffer,
        target: Target,
        op: ReduceOp,
        window: &Window,
    ) -> Result {
        let (origin, result) = (origin.clone(), result.clone());
        self.access(OperationKind::FetchAndOp { origin, result, op }, target, window).await
    }

    /// `MPI_Compare_and_swap`.
    pub async fn compare_and_swap(
        &self,
        origin: &Buffer,
        compare: &Buffer,
        result: &Buffer,
        target: Target,
        window: &Window,
    ) -> Result {
        let (origin, compare, result) = (origin.clone(), compare.clone(), result.clone());
        self.access(OperationKind::CompareAndSwap { origin, compare, result }, target, window).await
    }

    /// Whichever of those six calls `kind` describes.
    #[expect(clippy::manual_async_fn, reason = "an async fn would hold its arguments twice")]
    pub fn access(
        &self,
        kind: OperationKind,
        target: Target,
        window: &Window,
    ) -> impl Future<Output = Result> {
        async move {
            let (first, rest) = {
                let ((kind, target), rest) = split_off_fetch(kind, target);
                (self.valid_access(kind, target, window)?, rest.map(Box::new))
            };
            self.issue(&first, window).await?;
            let Some(rest) = rest else { return Ok(()) };
            let second = self.valid_access(rest.0, rest.1, window)?;
            self.issue(&second, window).await
        }
    }

    fn valid_access(
        &self,
        kind: OperationKind,
        target: Target,
        Window(window): &Window,
    ) -> Result<Rc<Operation>> {
        let function = match kind {
            OperationKind::Put { .. } => "MPI_Put",
            OperationKind::Get { .. } => "MPI_Get",
            OperationKind::Accumulate { .. } => "MPI_Accumulate",
            OperationKind::GetAccumulate { .. } => "MPI_Get_accumulate",
            OperationKind::FetchAndOp { .. } => "MPI_Fetch_and_op",
            OperationKind::CompareAndSwap { .. } => "MPI_Compare_and_swap",
        };
        self.validate(function, || self.operation(function, kind, target, window))
    }

    async fn issue(&self, operation: &Rc<Operation>, Window(window): &Window) -> Result {
        let start = async || match operation.len() {
            0 => Ok(()),
            _ => window.osc.access(operation).await,
        };
        self.call(Call::Access(operation.clone()), start).await
    }

    /// `MPI_Rput`, `MPI_Rget`, `MPI_Raccumulate` or `MPI_Rget_accumulate`, according to `kind`.
    pub async fn request(
        &self,
        kind: OperationKind,
        target: Target,
        window: &Window,
    ) -> Result<Request> {
        let ((kind, target), rest) = split_off_fetch(kind, target);
        let request = self.issue_request(kind, target, window).await?;
        match rest {
            Some(rest) => {
                Ok(request.and([Box::pin(self.issue_request(rest.0, rest.1, window)).await?]))
            }
            None => Ok(request),
        }
    }

    async fn issue_request(
        &self,
        kind: OperationKind,
        target: Target,
        Window(window): &Window,
    ) -> Result<Request> {
        let function = match kind {
            OperationKind::Put { .. } => "MPI_Rput",
            OperationKind::Get { .. } => "MPI_Rget",
            OperationKind::Accumulate { .. } => "MPI_Raccumulate",
            OperationKind::GetAccumulate { .. }
            | OperationKind::FetchAndOp { .. }
            | OperationKind::CompareAndSwap { .. } => "MPI_Rget_accumulate",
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
        let start = async || {
            self.lend(Role::Alone, &[], &[]);
            match operation.len() {
                0 => Ok(Counter::default()),
                _ => window.osc.request(&operation).await,
            }
        };
        let counter = self.call(Call::Access(operation.clone()), start).await?;
        Ok(self.new_request(Call::Access(operation), counter, Yield::Nothing))
    }

    fn operation(
        &self,
        function: &'static str,
        mut kind: OperationKind,
        target: Target,
        window: &WindowState,
    ) -> Result<Rc<Operation>> {
        let layout = match target.layout {
            Some(layout) => trim_spare_room(&mut kind, layout),
            None => {
                let local = kind.result().or(kind.source()).expect("an operation has a buffer");
                Layout::contiguous(local.layout.element(), local.layout.count())
            }
        };
        require_few_runs(&layout)?;
        for buffer in [kind.result(), kind.source(), kind.compare()].into_iter().flatten() {
            require_few_runs(&buffer.layout)?;
            self.require_buffer(buffer)?;
            require_agreement(&buffer.layout, &layout, &kind)?;
        }
        require_defined(&kind, &layout)?;
        let peer = window.comm.member(target.rank)?;
        let exposure = &window.exposures[target.rank as usize];
        let unit = exposure.region(peer)?.displacement_unit.max(1) as i64;
        let displacement = target.displacement.checked_add_signed(target.shift.div_euclid(unit));
        let displacement = displacement
            .ok_or_else(|| Error::program(ErrorClass::RmaRange, "it starts before the window"))?;
        let layout = layout.moved_by(target.shift.rem_euclid(unit) as u64);
        let address = exposure.locate(peer, displacement, &layout)?;
        Ok(Rc::new(Operation {
            coverage: Coverage::Whole,
            hints: window.own_exposure().hints.get().accumulates,
            call: self.process().next_call(),
            epoch: window.epochs.borrow_mut().access(peer)?,
            kind,
            target_rank: target.rank,
            displacement,
            target_buffer: Buffer::new(address, layout),
            function,
            window: window.comm.context(),
            target: peer,
        }))
    }
}

type Aimed = (OperationKind, Target);

/// A get-accumulate with a short origin only fetches the rest of its target, which is a second operation.
fn split_off_fetch(kind: OperationKind, target: Target) -> (Aimed, Option<Box<Aimed>>) {
    let rest = match (&kind, kind.source(), &target.layout) {
        (OperationKind::GetAccumulate { result, .. }, Some(origin), Some(layout))
            if origin.layout.len() < layout.len() && layout.len() <= result.layout.len() =>
        {
            let len = origin.layout.len();
            let result = Buffer::new(result.address, result.layout.suffix(len));
            let fetch =
                OperationKind::GetAccumulate { origin: origin.clone(), result, op: ReduceOp::NoOp };
            Some(Box::new((fetch, target.clone().with_layout(layout.suffix(len)))))
        }
        _ => None,
    };
    ((kind, target), rest)
}

/// As with a receive, whatever takes the data may have room to spare. Returns the target's part.
fn trim_spare_room(kind: &mut OperationKind, mut target: Layout) -> Layout {
    if let Some(source) = kind.source() {
        target = target.prefix(source.layout.len());
    }
    if let OperationKind::Get { result } | OperationKind::GetAccumulate { result, .. } = kind {
        result.layout = result.layout.prefix(target.len());
    }
    target
}

fn require_agreement(origin: &Layout, target: &Layout, kind: &OperationKind) -> Result {
    require(origin.len() == target.len(), ErrorClass::Type, || {
        format!("it has {} bytes at the origin and {} at the target", origin.len(), target.len())
    })?;
    let is_combined = kind.op().is_some() && !target.is_empty();
    require(!is_combined || origin.element() == target.element(), ErrorClass::Type, || {
        format!(
            "it has {:?} at the origin and {:?} at the target",
            origin.element(),
            target.element()
        )
    })
}

fn require_defined(kind: &OperationKind, target: &Layout) -> Result {
    let (element, result) = (target.element(), kind.result().map(|result| &result.layout));
    let written = [kind.source().map(|_| target), result];
    require(
        !written.into_iter().flatten().any(Layout::overlaps_itself),
        ErrorClass::Type,
        || "it writes through a datatype that names some byte twice",
    )?;
    if let Some((source, result)) = kind.source().zip(kind.result()) {
        let disjoint = source
            .layout
            .runs()
            .all(|run| result.overlap(source.address + run.offset, run.len).next().is_none());
        require(disjoint, ErrorClass::Buffer, || "its origin and result buffers overlap")?;
    }
    let single =
        || require(target.count() == 1, ErrorClass::Type, || "it takes exactly one element");
    match *kind {
        OperationKind::Put { .. } | OperationKind::Get { .. } => Ok(()),
        OperationKind::Accumulate { op: ReduceOp::NoOp, .. } => {
            require(false, ErrorClass::Op, || "NoOp is for calls that fetch")
        }
        OperationKind::Accumulate { .. } | OperationKind::GetAccumulate { .. }
            if target.is_empty() =>
        {
            Ok(())
        }
        OperationKind::Accumulate { op, .. } | OperationKind::GetAccumulate { op, .. } => {
            require_op(op, element)
        }
        OperationKind::FetchAndOp { op, .. } => single().and(require_op(op, element)),
        OperationKind::CompareAndSwap { .. } => {
            single().and(require(element.is_discrete(), ErrorClass::Type, || {
                format!("it is not defined on {element:?}")
            }))
        }
    }
}
