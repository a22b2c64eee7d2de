//! A generated operation: when it is legal beside another, and its steps.

use rankle_mpi::{Element, ReduceOp};

use super::oracle::{Cell, PERIOD, Value, expectations, slice, spread};
use super::sampler::Topic;
use super::window::Window;
use super::{Breadth, Sampler};
use crate::steps::Hint;

/// A library may make a transfer of each element that has a gap after it.
pub(super) const STRIDED_MAX: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Put,
    Get,
    Accumulate(ReduceOp),
    GetAccumulate(ReduceOp),
    FetchAndOp(ReduceOp),
    /// With the value to compare with.
    CompareAndSwap(Value),
}

/// Where an operation stands among the synchronisation calls of its phase.
#[derive(Clone, Copy, Default)]
pub(super) struct SyncPosition {
    pub(super) origin: usize,
    /// Operations of one origin with different numbers have a completion at the target between them.
    pub(super) completions: usize,
    /// How many calls of its origin before it have completed anything at any target.
    pub(super) stage: usize,
    /// Whether its epoch has an exclusive lock.
    pub(super) exclusive: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub(super) kind: Kind,
    pub(super) position: SyncPosition,
    pub(super) target: usize,
    start: usize,
    pub(super) count: usize,
    stride: usize,
    origin_stride: usize,
    result_stride: usize,
    /// The first of a pattern of this period.
    pub(super) operand: Value,
    pub(super) period: usize,
    /// What its result buffer is filled with beforehand, if anything.
    poison: Cell,
    /// Whether its origin buffer is overwritten once that is allowed. A late read of it would show.
    is_overwritten: bool,
}

impl Kind {
    /// How it combines, if it is an accumulate of any form.
    pub(super) fn op(self) -> Option<ReduceOp> {
        match self {
            Self::Put | Self::Get => None,
            Self::Accumulate(op) | Self::GetAccumulate(op) | Self::FetchAndOp(op) => Some(op),
            Self::CompareAndSwap(_) => Some(ReduceOp::Replace),
        }
    }

    pub(super) fn writes(self) -> bool {
        self != Self::Get && self.op() != Some(ReduceOp::NoOp)
    }

    pub(super) fn fetches(self) -> bool {
        !matches!(self, Self::Put | Self::Accumulate(_))
    }

    pub(super) fn can_have_request(self) -> bool {
        !matches!(self, Self::FetchAndOp(_) | Self::CompareAndSwap(_))
    }

    fn with_op(self, change: impl Fn(ReduceOp) -> ReduceOp) -> Self {
        match self {
            Self::Accumulate(op) => Self::Accumulate(change(op)),
            Self::GetAccumulate(op) => Self::GetAccumulate(change(op)),
            Self::FetchAndOp(op) => Self::FetchAndOp(change(op)),
            other => other,
        }
    }

    /// Whether the two may be under way on one element at once.
    fn mixes_with(self, other: Self) -> bool {
        match (self.op(), other.op()) {
            (Some(ours), Some(theirs)) => {
                ours == theirs || [ours, theirs].contains(&ReduceOp::NoOp)
            }
            _ => self == Self::Get && other == Self::Get,
        }
    }
}

pub(super) fn any_op(sampler: &mut Sampler, element: Element) -> ReduceOp {
    let usable = |op: &ReduceOp| op.applies_to(element) && *op != ReduceOp::NoOp;
    let common = sampler.one_in(2);
    let ops = ReduceOp::ALL.iter().copied().filter(usable);
    sampler.pick(&Vec::from_iter(
        ops.filter(|op| !common || matches!(op, ReduceOp::Sum | ReduceOp::Replace)),
    ))
}

impl Operation {
    /// Any operation on `target`, unless it has no memory. Most accumulates use `favourite`, so that
    /// they may overlap.
    pub(super) fn any(
        sampler: &mut Sampler,
        window: &Window,
        position: SyncPosition,
        target: usize,
        favourite: ReduceOp,
    ) -> Option<Self> {
        let (element, size) = (window.drawn.element, window.contents[target].len());
        let last = size.checked_sub(1)?;
        let op = if sampler.one_in(6) { any_op(sampler, element) } else { favourite };
        let fetching_op = if sampler.one_in(5) { ReduceOp::NoOp } else { op };
        let compare = Value::any(sampler, window.element);
        let kinds = [
            Kind::Put,
            Kind::Get,
            Kind::Accumulate(op),
            Kind::Accumulate(op),
            Kind::GetAccumulate(fetching_op),
            Kind::FetchAndOp(fetching_op),
            Kind::CompareAndSwap(compare),
        ];
        let can_swap = element.is_discrete() && sampler.has(Topic::Swaps);
        let kind = sampler.pick(&kinds[..if can_swap { 7 } else { 6 }]);
        let start = if sampler.one_in(2) { 0 } else { sampler.between(0, last.min(8)) };
        let (stride, origin_stride) = (sampler.pick(&[1, 1, 1, 2]), sampler.pick(&[1, 1, 1, 3]));
        let strided_max = if sampler.has(Topic::Datatypes) { STRIDED_MAX } else { 6 };
        let most = if stride * origin_stride > 1 { strided_max } else { size };
        let room = (size - start).div_ceil(stride).min(most);
        let some = match sampler.has(Topic::Thresholds) {
            true => sampler.threshold(element, room),
            false => sampler.between(0, room.min(6)),
        };
        let count = if kind.can_have_request() { sampler.pick(&[1, some, room]) } else { 1 };
        let mut operand = Value::any(sampler, window.element);
        // Products of anything else would soon be too large for a float to hold exactly.
        let is_product = kind.op() == Some(ReduceOp::Prod);
        if is_product {
            operand.number = sampler.pick(&[-1, 1]);
        }
        let is_wide = sampler.breadth == Breadth::All;
        Some(Self {
            start,
            count,
            stride,
            origin_stride,
            result_stride: if is_wide { sampler.pick(&[1, 1, origin_stride]) } else { 1 },
            period: if is_wide && !is_product { PERIOD } else { 1 },
            poison: is_wide.then(|| Value::poison(window.element)),
            ..Self::single(kind, position, target, operand)
        })
    }

    /// One element, for a polling loop.
    pub(super) fn single(
        kind: Kind,
        position: SyncPosition,
        target: usize,
        operand: Value,
    ) -> Self {
        Self {
            kind,
            position,
            target,
            start: 0,
            count: 1,
            stride: 1,
            origin_stride: 1,
            result_stride: 1,
            operand,
            period: 1,
            poison: None,
            is_overwritten: true,
        }
    }

    /// What shrinking has left of it, which is legal wherever it was. With `is_sum`, every reduction
    /// becomes a sum if it can.
    pub(super) fn shrunk(self, sampler: &mut Sampler, element: Element, is_sum: bool) -> Self {
        let change = |op| match op {
            ReduceOp::Replace | ReduceOp::NoOp => op,
            _ if is_sum && ReduceOp::Sum.applies_to(element) => ReduceOp::Sum,
            ReduceOp::MinLoc if element.pair().is_none() => ReduceOp::Min,
            ReduceOp::MaxLoc if element.pair().is_none() => ReduceOp::Max,
            _ => op,
        };
        Self {
            kind: self.kind.with_op(change),
            count: sampler.or_fewer(self.count),
            origin_stride: sampler.or_plain(self.origin_stride, 1),
            result_stride: sampler.or_plain(self.result_stride, 1),
            period: sampler.or_plain(self.period, 1),
            poison: sampler.or_plain(self.poison, None),
            is_overwritten: sampler.keeps(),
            ..self
        }
    }

    pub(super) fn elements(&self) -> impl Iterator<Item = usize> + use<> {
        (self.start..).step_by(self.stride).take(self.count)
    }

    fn touches(&self, index: usize) -> bool {
        index
            .checked_sub(self.start)
            .is_some_and(|offset| offset % self.stride == 0 && offset / self.stride < self.count)
    }

    pub(super) fn is_legal_beside(&self, other: &Self, window: &Window, breadth: Breadth) -> bool {
        let (ours, theirs) = (self.position, other.position);
        let kept_apart = if ours.origin == theirs.origin {
            ours.completions != theirs.completions
        } else {
            ours.exclusive || theirs.exclusive
        };
        let (kinds, hints) = ([self.kind, other.kind], &window.drawn.hints);
        let replaces = |it: Kind| it.op() == Some(ReduceOp::Replace);
        let swaps = kinds.iter().filter(|it| matches!(it, Kind::CompareAndSwap(_))).count();
        let needs_order =
            kinds.iter().any(|&it| it.op().is_some() && (it.fetches() || replaces(it)));
        let is_ruled_out = hints.contains(&Hint::SameOp) && self.kind.op() != other.kind.op()
            || hints.contains(&Hint::Unordered) && ours.origin == theirs.origin && needs_order
            // MPI does not say that a compare-and-swap has the same operation as `MPI_REPLACE`.
            || breadth == Breadth::All && swaps == 1 && kinds.into_iter().all(replaces);
        kept_apart || !is_ruled_out && self.kind.mixes_with(other.kind) || !self.meets(other)
    }

    fn meets(&self, other: &Self) -> bool {
        self.target == other.target && self.elements().any(|index| other.touches(index))
    }

    /// Whether the two may not be under way at once.
    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        !self.kind.mixes_with(other.kind) && self.meets(other)
    }

    fn origin(&self, id: &str) -> String {
        slice(&format!("from{id}"), self.count, self.origin_stride)
    }

    /// The steps that make its buffers, under names with `id` in them.
    pub(super) fn preparation(&self, window: &Window, id: &str) -> Vec<String> {
        let element = window.element;
        let buffer = |name: &str, count| {
            format!("Buffer(name: \"{name}{id}\", of: {element:?}, count: {count})")
        };
        let mut steps = Vec::new();
        if self.kind != Kind::Get {
            steps.push(buffer("from", self.count * self.origin_stride));
            steps.extend(self.operand.fill(&self.origin(id), self.period, element));
        }
        if let Kind::CompareAndSwap(compare) = self.kind {
            steps.push(buffer("compare", 1));
            steps.extend(compare.fill(&format!("compare{id}"), 1, element));
        }
        if self.kind.fetches() {
            steps.push(buffer("into", self.count * self.result_stride));
            steps.extend(
                self.poison.iter().flat_map(|it| it.fill(&format!("into{id}"), 1, element)),
            );
        }
        steps
    }

    /// The steps that check what it has `fetched`, and overwrite what it sent.
    pub(super) fn reuse(&self, window: &Window, id: &str, fetched: &[Cell]) -> Vec<String> {
        let results = spread(
            if self.kind.fetches() { fetched } else { &[] },
            self.result_stride,
            self.poison,
        );
        let mut steps = expectations(&format!("into{id}"), &results, window.element);
        if self.kind != Kind::Get && self.is_overwritten {
            steps.push(format!("Fill(buffer: \"from{id}\", with: 9)"));
        }
        steps
    }

    /// The step that issues it. `extra` holds any further fields.
    pub(super) fn call(&self, window: &Window, id: &str, extra: &str) -> String {
        let from = format!("from: {:?}", self.origin(id));
        let into =
            format!("into: {:?}", slice(&format!("into{id}"), self.count, self.result_stride));
        let aim = window.target_fields(self.target, self.start);
        let rest = if self.stride == 1 {
            format!("{aim}{extra}")
        } else {
            format!("{aim}, stride: {}{extra}", self.stride)
        };
        match self.kind {
            Kind::Put => format!("Put({from}, {rest})"),
            Kind::Get => format!("Get({into}, {rest})"),
            Kind::Accumulate(op) => format!("Accumulate({from}, op: {op:?}, {rest})"),
            Kind::GetAccumulate(op) => format!("GetAccumulate({from}, {into}, op: {op:?}, {rest})"),
            Kind::FetchAndOp(op) => format!("FetchAndOp({from}, {into}, op: {op:?}, {aim})"),
            Kind::CompareAndSwap(_) => {
                format!("CompareAndSwap({from}, compare: \"compare{id}\", {into}, {aim})")
            }
        }
    }
}
