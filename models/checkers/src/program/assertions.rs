//! Whether `MPI_MODE_NOPUT` and `MPI_MODE_NOSTORE` were true, and whether a fence's ranks agree.

use std::rc::Rc;

use rankle_observation::{
    Assertion, Call, CallId, Collective, ContextId, Epoch, Finding, Map, Observation, Operation,
    Pscw, Rank,
};

use super::race::Races;
use crate::Checkers;

const FENCE: &str = "MPI_Win_fence";

/// Those that every rank of a fence gives, or none.
const UNANIMOUS: [Assertion; 2] = [Assertion::NoPrecede, Assertion::NoSucceed];

/// A window, a target, and the origin that a post names.
type Way = (ContextId, Rank, Option<Rank>);

/// The latest of each on one way, with the number of its epoch. Either may come first.
#[derive(Default)]
struct NoPut {
    promise: Option<(u32, CallId, &'static str)>,
    update: Option<(u32, Rc<Operation>)>,
}

#[derive(Default)]
pub(super) struct Assertions {
    no_puts: Map<Way, NoPut>,
    /// The fences, by window and number, that some rank has yet to enter.
    fences: Map<(ContextId, u32), Fence>,
}

#[derive(Default)]
struct Fence {
    /// Its first call, with what that gave.
    first: Option<(CallId, [bool; 2])>,
    entered: u32,
    /// An operation of the epoch that it closes.
    operation: Option<Rc<Operation>>,
}

impl Assertions {
    pub(super) fn observe(
        &mut self,
        seen: Observation<'_>,
        Checkers { epochs, waits, .. }: &Checkers,
        races: &Races,
        findings: &mut Vec<Finding>,
    ) {
        if let Observation::Enter(_, Call::Access(operation)) = seen
            && operation.epoch == Epoch::Fence
        {
            let fence =
                self.fences.entry((operation.window, epochs.number(operation) + 1)).or_default();
            fence.operation = Some(operation.clone());
            findings.extend(fence.judge());
        }
        match seen {
            Observation::Enter(_, Call::Access(operation))
                if operation.must_write() && operation.len() > 0 =>
            {
                let origin = match operation.epoch {
                    Epoch::Lock(_) => return,
                    Epoch::Fence => None,
                    Epoch::Start => Some(operation.origin()),
                };
                let way =
                    self.no_puts.entry((operation.window, operation.target, origin)).or_default();
                way.update = Some((epochs.number(operation), operation.clone()));
                findings.extend(way.judge());
            }
            Observation::Asserted(id, assertions) => {
                let call = waits.entered(id);
                let (window, function) =
                    (call.synchronises().expect("it asserts"), call.function());
                let ways = match call {
                    Call::Collective(Collective::WinFence, _, group) => {
                        let number = epochs.fences(window, id.rank).entered;
                        findings.extend(self.enter_fence(
                            (window, number),
                            group.size(),
                            id,
                            assertions,
                        ));
                        vec![(None, number)]
                    }
                    Call::Pscw(Pscw::Post { .. }, _, origins) => {
                        let posts = |origin| epochs.handshakes(window, origin, id.rank).posts;
                        origins.members().map(|origin| (Some(origin), posts(origin))).collect()
                    }
                    _ => return,
                };
                for (origin, number) in
                    ways.into_iter().filter(|_| assertions.contains(&Assertion::NoPut))
                {
                    let way = self.no_puts.entry((window, id.rank, origin)).or_default();
                    way.promise = Some((number, id, function));
                    findings.extend(way.judge());
                }
                let store = races.store_since_sync(id.rank, window);
                if let Some(store) = store.filter(|_| assertions.contains(&Assertion::NoStore)) {
                    let message = format!(
                        "{} asserts MPI_MODE_NOSTORE in {function}, but {store} has changed the window since \
                         it was last synchronised",
                        id.rank
                    );
                    findings.push(
                        store.add_to(Finding::program_error(message).involving(id, function), None),
                    );
                }
            }
            Observation::Return(id, &Call::Collective(Collective::WinFree, window, _)) => {
                self.no_puts.swap_remove(&(window, id.rank, None));
            }
            _ => {}
        }
    }

    fn enter_fence(
        &mut self,
        key: (ContextId, u32),
        ranks: u32,
        id: CallId,
        assertions: &[Assertion],
    ) -> Option<Finding> {
        let (fence, ours) =
            (self.fences.entry(key).or_default(), UNANIMOUS.map(|it| assertions.contains(&it)));
        let (other, theirs) = *fence.first.get_or_insert((id, ours));
        let broken = fence.judge();
        fence.entered += 1;
        if fence.entered == ranks {
            self.fences.swap_remove(&key);
        }
        let Some(place) = (0..ours.len()).find(|&place| ours[place] != theirs[place]) else {
            return broken;
        };
        let (giver, other) = if ours[place] { (id, other) } else { (other, id) };
        let message = format!(
            "{} asserts {} in {FENCE} and {} does not, though every rank must if one does",
            giver.rank, UNANIMOUS[place], other.rank
        );
        Some(Finding::program_error(message).involving(giver, FENCE).involving(other, FENCE))
    }
}

impl Fence {
    fn judge(&mut self) -> Option<Finding> {
        let (id, _) = self.first.filter(|(_, [no_precede, _])| *no_precede)?;
        let operation = self.operation.take()?;
        let message = format!(
            "{} asserts MPI_MODE_NOPRECEDE in {FENCE}, but {operation} precedes it",
            id.rank
        );
        Some(
            Finding::program_error(message)
                .involving(id, FENCE)
                .involving(operation.call, operation.function),
        )
    }
}

impl NoPut {
    fn judge(&mut self) -> Option<Finding> {
        let (epoch, operation) = self.update.as_ref()?;
        let (_, id, function) = self.promise.take_if(|promise| promise.0 == *epoch)?;
        let message = format!(
            "{} asserts MPI_MODE_NOPUT in {function}, but {operation} updates it in that epoch",
            id.rank
        );
        let finding = Finding::program_error(message).involving(id, function);
        Some(finding.involving(operation.call, operation.function))
    }
}
