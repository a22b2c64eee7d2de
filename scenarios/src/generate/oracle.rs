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

/// Values repeat after so many elements. It divides no power of two, so a misplaced fragment shows.
pub(super) const PERIOD: usize = 3;
/// Those that patterns and strides give to what a buffer holds.
const PERIODS: [usize; 5] = [1, 2, PERIOD, 2 * PERIOD, 3 * PERIOD];

impl Value {
    /// What an element holds once these are stored in it.
    pub(super) fn new(number: i64, location: i64, element: Element) -> Self {
        Self::from_bytes(element, &Self { number, location }.bytes(element))
    }

    /// What stands where nothing is to be written.
    pub(super) fn poison(element: Element) -> Self {
        Self::new(77, 77, element)
    }

    /// The element at `place` in a pattern that starts with this.
    pub(super) fn at(self, place: usize, period: usize, element: Element) -> Self {
        match (place % period) as i64 {
            0 => self,
            step => Self::new(self.number + step, self.location, element),
        }
    }

    pub(super) fn any(sampler: &mut Sampler, element: Element) -> Self {
        let (number, location) = (sampler.between(0, 5) as i64, sampler.between(0, 3) as i64);
        Self::new(number, location, element)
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

    pub(super) fn reduce(self, op: ReduceOp, operand: Self, element: Element) -> Self {
        let mut bytes = self.bytes(element);
        op.apply(element, &mut bytes[..element.size() as usize], &operand.bytes(element));
        Self::from_bytes(element, &bytes)
    }

    /// Steps of this `kind`, for the pattern that starts with it in all of `slice`.
    fn steps(
        self,
        [kind, field]: [&str; 2],
        slice: &str,
        period: usize,
        element: Element,
    ) -> Vec<String> {
        let numbers = match period {
            1 => self.number.to_string(),
            _ => format!("\"{} + i % {period}\"", self.number),
        };
        let locations = element.pair().map(|_| (".loc", self.location.to_string()));
        let parts = [("", numbers)].into_iter().chain(locations);
        parts
            .map(|(part, value)| format!("{kind}(buffer: \"{slice}{part}\", {field}: {value})"))
            .collect()
    }

    /// The steps that store that pattern.
    pub(super) fn fill(self, slice: &str, period: usize, element: Element) -> Vec<String> {
        self.steps(["Fill", "with"], slice, period, element)
    }
}

/// The first `count` elements of `buffer` that are `stride` apart.
pub(super) fn slice(buffer: &str, count: usize, stride: usize) -> String {
    format!("{buffer}[0..{} by {stride}]", count * stride)
}

/// `cells` at that `stride`, each followed by what is in the `gap`.
pub(super) fn spread(cells: &[Cell], stride: usize, gap: Cell) -> Vec<Cell> {
    cells.iter().flat_map(|&cell| [cell].into_iter().chain(vec![gap; stride - 1])).collect()
}

/// The period with which the fewest steps describe the start of `cells`, and how far it holds.
fn repetition(cells: &[Cell]) -> (usize, usize) {
    let runs = PERIODS.into_iter().rev().filter(|&period| period <= cells.len()).map(|period| {
        let repeats = cells.iter().zip(&cells[period..]).take_while(|(one, other)| one == other);
        (period, period + repeats.count())
    });
    runs.max_by_key(|(period, len)| len / period).expect("there is a cell")
}

/// The steps that check each known element of `buffer`.
pub(super) fn expectations(buffer: &str, cells: &[Cell], element: Element) -> Vec<String> {
    let (mut steps, mut start) = (Vec::new(), 0);
    while start < cells.len() {
        let (period, len) = repetition(&cells[start..]);
        let mut expect = |first: usize, stride: usize, period: usize| {
            let slice = format!("{buffer}[{first}..{} by {stride}]", start + len);
            let value = cells[first].iter();
            steps.extend(
                value.flat_map(|it| it.steps(["Expect", "equals"], &slice, period, element)),
            );
        };
        let follows =
            |place| cells[start + place] == cells[start].map(|it| it.at(place, PERIOD, element));
        let has_room = |it: Value| it.at(PERIOD - 1, PERIOD, element).number > it.number + 1;
        if period == PERIOD && cells[start].is_some_and(has_room) && (0..PERIOD).all(follows) {
            expect(start, 1, PERIOD);
        } else {
            (start..start + period).for_each(|first| expect(first, period, 1));
        }
        start += len;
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
            cell = outcome(operation, place, cell, element);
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

fn outcome(operation: &Operation, place: usize, old: Cell, element: Element) -> Cell {
    let operand = operation.operand.at(place, operation.period, element);
    match (operation.kind, operation.kind.op()) {
        (Kind::CompareAndSwap(compare), _) => {
            old.map(|old| if old == compare { operand } else { old })
        }
        (Kind::Put, _) | (_, Some(ReduceOp::Replace)) => Some(operand),
        (_, Some(op)) => old.map(|old| old.reduce(op, operand, element)),
        (_, None) => old,
    }
}
