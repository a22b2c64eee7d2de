//! A generated operation: when it is legal beside another, and its steps.

use rankle_mpi::{Element, ReduceOp};

use super::Sampler;
use super::oracle::Value;
use super::window::Window;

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
    pub(super) operand: Value,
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
        let (element, size) = (window.element, window.contents[target].len());
        let last = size.checked_sub(1)?;
        let op = if sampler.one_in(6) { any_op(sampler, element) } else { favourite };
        let fetching_op = if sampler.one_in(5) { ReduceOp::NoOp } else { op };
        let compare = Value::any(sampler, element);
        let kinds = [
            Kind::Put,
            Kind::Get,
            Kind::Accumulate(op),
            Kind::Accumulate(op),
            Kind::GetAccumulate(fetching_op),
            Kind::FetchAndOp(fetching_op),
            Kind::CompareAndSwap(compare),
        ];
        let kind = sampler.pick(&kinds[..if element.is_discrete() { 7 } else { 6 }]);
        let start = if sampler.one_in(2) { 0 } else { sampler.between(0, last.min(8)) };
        let (stride, origin_stride) = (sampler.pick(&[1, 1, 1, 2]), sampler.pick(&[1, 1, 1, 3]));
        let room =
            (size - start).div_ceil(stride).min(if stride * origin_stride > 1 { 6 } else { size });
        let some = sampler.between(0, room.min(6));
        let count = if kind.can_have_request() { sampler.pick(&[1, some, room]) } else { 1 };
        let mut operand = Value::any(sampler, element);
        // Products of anything else would soon be too large for a float to hold exactly.
        if kind.op() == Some(ReduceOp::Prod) {
            operand.number = sampler.pick(&[-1, 1]);
        }
        Some(Self { kind, position, target, start, count, stride, origin_stride, operand })
    }

    /// One element, for a polling loop.
    pub(super) fn single(
        kind: Kind,
        position: SyncPosition,
        target: usize,
        operand: Value,
    ) -> Self {
        Self { kind, position, target, start: 0, count: 1, stride: 1, origin_stride: 1, operand }
    }

    pub(super) fn elements(&self) -> impl Iterator<Item = usize> + use<> {
        (self.start..).step_by(self.stride).take(self.count)
    }

    fn touches(&self, index: usize) -> bool {
        index
            .checked_sub(self.start)
            .is_some_and(|offset| offset % self.stride == 0 && offset / self.stride < self.count)
    }

    pub(super) fn is_legal_beside(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.position, other.position);
        let kept_apart = if ours.origin == theirs.origin {
            ours.completions != theirs.completions
        } else {
            ours.exclusive || theirs.exclusive
        };
        kept_apart || !self.clashes_with(other)
    }

    /// Whether the two may not be under way at once.
    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        self.target == other.target
            && !self.kind.mixes_with(other.kind)
            && self.elements().any(|index| other.touches(index))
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
            steps.extend(self.operand.fill(&format!("from{id}"), element));
        }
        if let Kind::CompareAndSwap(compare) = self.kind {
            steps.push(buffer("compare", 1));
            steps.extend(compare.fill(&format!("compare{id}"), element));
        }
        steps.extend(self.kind.fetches().then(|| buffer("into", self.count)));
        steps
    }

    /// The step that issues it. `extra` holds any further fields.
    pub(super) fn call(&self, window: &Window, id: &str, extra: &str) -> String {
        let from = match self.origin_stride {
            1 => format!("from: \"from{id}\""),
            stride => format!("from: \"from{id}[0..{} by {stride}]\"", self.count * stride),
        };
        let (into, aim) =
            (format!("into: \"into{id}\""), window.target_fields(self.target, self.start));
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
