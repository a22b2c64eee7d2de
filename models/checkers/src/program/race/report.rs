//! Puts a race into words: the two accesses, and the synchronisation that is missing.

use std::ops::Range;
use std::rc::Rc;

use rankle_observation::{Address, Blame, Epoch, Finding, FindingKind, LocalKind, Operation};

use super::access::{Access, Agent, Conflict, Usage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// The second touches a buffer that the first still holds.
    Lent,
    Unordered(Conflict),
    /// An update meets an earlier load, which is a race unless a loop goes on to poll for the update.
    LoadOrPoll,
    /// A store is ordered before another rank's load, but not made visible to it.
    NoBarrier {
        at_writer: bool,
        at_reader: bool,
    },
    /// An operation comes after the `free` of its target.
    Freed,
}

pub(super) struct Race {
    /// In the order in which they were seen.
    pub(super) accesses: [Rc<Access>; 2],
    pub(super) cause: Cause,
    /// Where they meet: in their space, and at which address for the second.
    pub(super) bytes: Range<u64>,
    pub(super) address: u64,
}

impl Race {
    pub(super) fn finding(&self) -> Finding {
        let [old, new] = self.accesses.each_ref().map(|it| &**it);
        let message = match self.cause {
            Cause::Lent => lent(old, new),
            Cause::Freed => format!("{new} is aimed at memory that {old} has given back"),
            Cause::NoBarrier { at_writer, at_reader } => {
                let writer = at_writer.then(|| format!("{} after the store", old.rank));
                let reader = at_reader.then(|| format!("{} just before the load", new.rank));
                let callers = Vec::from_iter(writer.into_iter().chain(reader)).join(", and by ");
                format!(
                    "{new} need not see {old} to a shared window. Missing: MPI_Win_sync by {callers}"
                )
            }
            Cause::LoadOrPoll => self.unordered(Conflict::Plain),
            Cause::Unordered(conflict) => self.unordered(conflict),
        };
        let kind = if self.cause == Cause::Freed {
            FindingKind::ProgramError
        } else {
            FindingKind::DataRace
        };
        let data = Some(self.address);
        new.add_to(old.add_to(Finding::new(kind, Blame::Program, message), data), data)
    }

    fn unordered(&self, conflict: Conflict) -> String {
        let [old, new] = &self.accesses;
        let operations = [old, new].map(|it| it.operation());
        let place =
            operations.into_iter().flatten().next().map_or("a shared window".into(), |operation| {
                let byte = operation.target_buffer.locate(Address(self.address), 1);
                let element =
                    byte.map(|byte| byte / operation.target_buffer.layout.element().size());
                let element = element.filter(|&element| element > 0);
                let which =
                    element.map(|it| format!(", from element {it} of the {}", operation.function));
                format!("{}'s window{}", operation.target, which.unwrap_or_default())
            });
        let differing = |of: fn(&Operation) -> String| {
            Vec::from_iter(operations.into_iter().flatten().map(|it| of(it))).join(" and ")
        };
        let why = match conflict {
            Conflict::Plain => None,
            Conflict::Windows => Some("they go through different windows".into()),
            Conflict::Alignment => Some("their elements are not aligned with each other".into()),
            Conflict::Types => Some(format!(
                "they have {}",
                differing(|it| it.target_buffer.layout.element().name())
            )),
            Conflict::Operations => Some(format!(
                "they have {}",
                differing(|it| it.kind.op().iter().map(ToString::to_string).collect())
            )),
        };
        let why = why.map(|why| format!(", and are not atomic since {why}")).unwrap_or_default();
        format!("{old} and {new} conflict in {place}{why}. Missing: {}", missing(old, new))
    }
}

fn lent(holder: &Access, new: &Access) -> String {
    let deed = match (&new.agent, new.usage()) {
        _ if new.is_local(LocalKind::Free) => "gives back",
        (Agent::Cpu { .. }, Usage::Write) => "changes",
        (_, Usage::Write) => "writes to",
        (_, Usage::Read) => "reads",
    };
    let (function, ..) = holder.place();
    let usage = if holder.usage() == Usage::Read { "read" } else { "write" };
    let Agent::Buffer { completion, .. } = holder.agent else {
        unreachable!("only a call holds a buffer")
    };
    format!(
        "{new} {deed} a buffer that its {function} may still {usage}. Missing: {completion} between the two"
    )
}

fn missing(old: &Access, new: &Access) -> String {
    let is_under_way = |first: &Access, second: &Access| {
        let issued = first.since.borrow().own;
        first.call().is_some() && second.since.borrow().knows(issued)
    };
    let first = [(old, new), (new, old)].into_iter().find(|(one, other)| is_under_way(one, other));
    let epochs = [old, new].map(|it| it.operation().map(|it| it.epoch));
    match first.map(|(first, _)| (first, &first.agent)) {
        Some((first, Agent::Buffer { completion, .. })) => {
            format!("{completion}, to complete {first} first")
        }
        Some((first, Agent::Target(operation))) => {
            let call = match operation.epoch {
                Epoch::Fence => "MPI_Win_fence",
                Epoch::Start => "MPI_Win_complete and the target's MPI_Win_wait",
                Epoch::Lock(_) => "MPI_Win_flush or MPI_Win_unlock",
            };
            format!("{call}, to complete {first} at the target first")
        }
        _ if epochs.contains(&Some(Epoch::Fence)) => "MPI_Win_fence between the two".into(),
        _ if epochs.contains(&Some(Epoch::Start)) => {
            "the end of the exposure epoch between the two".into()
        }
        _ => "a message, a collective, an exclusive lock or an atomic flag that orders the two"
            .into(),
    }
}
