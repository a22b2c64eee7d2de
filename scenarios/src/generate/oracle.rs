//! What a phase must leave in a window and fetch from it, wherever MPI leaves no choice.

use rankle_mpi::{Element, ReduceOp};

use super::Sampler;
use super::operation::{Kind, Operation};

/// An element: a whole number, with a location if it is a pair.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Value {
    pub(super) number: i64,
    location: i64,
}

/// A value, unless it depends on the schedule.
pub(super) type Cell = Option<Value>;

impl Value {
    pub(super) fn any(sampler: &mut Sampler, element: Element) -> Self {
        let (number, location) = (sampler.between(0, 5) as i64, sampler.between(0, 3) as i64);
        Self::from_bytes(element, &Self { number, location }.bytes(element))
    }

    fn bytes(self, element: Element) -> [u8; 32] {
        let mut bytes = [0; 32];
        element.encode(self.number, &mut bytes);
        if let Some([value, location]) = element.pair() {
            location.encode(self.location, &mut bytes[value.size() as usize..]);
        }
        bytes
    }

    fn from_bytes(element: Element, bytes: &[u8]) -> Self {
        let location = element
            .pair()
            .map_or(0, |[value, location]| location.decode(&bytes[value.size() as usize..]));
        Self { number: element.decode(bytes), location }
    }

    fn reduce(self, op: ReduceOp, operand: Self, element: Element) -> Self {
        let mut bytes = self.bytes(element);
        op.apply(element, &mut bytes[..element.size() as usize], &operand.bytes(element));
        Self::from_bytes(element, &bytes)
    }

    fn steps(
        self,
        slice: &str,
        element: Element,
        step: impl Fn(&str, i64) -> String,
    ) -> Vec<String> {
        let location = element.pair().map(|_| step(&format!("{slice}.loc"), self.location));
        [step(slice, self.number)].into_iter().chain(location).collect()
    }

    /// The steps that store it in all of `slice`.
    pub(super) fn fill(self, slice: &str, element: Element) -> Vec<String> {
        self.steps(slice, element, |slice, value| format!("Fill(buffer: {slice:?}, with: {value})"))
    }
}

/// The steps that check each known element of `buffer`.
pub(super) fn expectations(buffer: &str, cells: &[Cell], element: Element) -> Vec<String> {
    let (mut steps, mut start) = (Vec::new(), 0);
    for run in cells.chunk_by(PartialEq::eq) {
        let slice = format!("{buffer}[{start}..{}]", start + run.len());
        let expect = |slice: &str, value| format!("Expect(buffer: {slice:?}, equals: {value})");
        steps.extend(run[0].iter().flat_map(|value| value.steps(&slice, element, expect)));
        start += run.len();
    }
    steps
}

/// Applies a phase's `operations`, each origin's in its own order, and returns what each fetches.
pub(super) fn compute_values(
    operations: &[Operation],
    contents: &mut [Vec<Cell>],
    element: Element,
) -> Vec<Vec<Cell>> {
    let mut fetched: Vec<_> =
        operations.iter().map(|operation| vec![None; operation.count]).collect();
    let mut accesses = Vec::new();
    for (id, operation) in operations.iter().enumerate() {
        accesses.extend(
            operation
                .elements()
                .enumerate()
                .map(|(place, index)| ((operation.target, index), id, place)),
        );
    }
    accesses.sort_unstable();
    for accesses in accesses.chunk_by(|one, other| one.0 == other.0) {
        let (target, index) = accesses[0].0;
        let writers =
            || accesses.iter().map(|&(_, id, _)| &operations[id]).filter(|it| it.kind.writes());
        let mut cell = contents[target][index];
        for &(_, id, place) in accesses {
            let operation = &operations[id];
            fetched[id][place] = cell.filter(|_| {
                writers().all(|writer| writer.position.origin == operation.position.origin)
            });
            cell = outcome(operation, cell, element);
        }
        let order_is_immaterial = writers().next().is_none_or(|first| {
            let commutes = first.kind.op().is_some_and(|op| op != ReduceOp::Replace);
            writers().all(|it| it.position.origin == first.position.origin)
                || (commutes && writers().all(|it| it.kind.op() == first.kind.op()))
        });
        contents[target][index] = cell.filter(|_| order_is_immaterial);
    }
    fetched
}

fn outcome(operation: &Operation, old: Cell, element: Element) -> Cell {
    match (operation.kind, operation.kind.op()) {
        (Kind::CompareAndSwap(compare), _) => {
            old.map(|old| if old == compare { operation.operand } else { old })
        }
        (Kind::Put, _) | (_, Some(ReduceOp::Replace)) => Some(operation.operand),
        (_, Some(op)) => old.map(|old| old.reduce(op, operation.operand, element)),
        (_, None) => old,
    }
}
